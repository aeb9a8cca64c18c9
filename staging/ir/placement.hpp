// Chooses the region in which each node is computed.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "staging/ir/graph.hpp"

namespace kiln::ir {

/// The nodes that are computed each time that one region runs.
struct Block {
  std::size_t parent = 0;
  std::size_t depth = 0;
  Value owner = {};         ///< The node whose region this is. The outermost block has none.
  bool repeats = false;     ///< Anything but a branch or the outermost block.
  bool in_element = false;  ///< Is, or lies within, a region of a collective or a `Function`.
  Values nodes;             ///< In the order of computing. Regions' parameters are not listed.
};

/// Each node lies as deep in branches as its uses allow, and outside every loop whose variables it does not use.
/// Nothing leaves a branch that is outside all element functions.
class Placement {
 public:
  /// Values for which `given` holds are not placed, and neither is what only they use.
  Placement(const Graph& graph, std::span<const Value> roots, const std::function<bool(Value)>& given = {});

  static constexpr std::size_t outermost = 0;

  const Block& operator[](std::size_t block) const { return blocks_[block]; }
  [[nodiscard]] std::size_t size() const { return blocks_.size(); }

  /// The block of a node's region.
  [[nodiscard]] std::size_t inner(Value node, std::size_t region) const { return first_inner_.at(node) + region; }

  /// The block that computes a node, or that binds a parameter.
  [[nodiscard]] std::size_t home(Value value) const { return homes_.at(value); }

 private:
  [[nodiscard]] std::size_t common_ancestor(std::size_t a, std::size_t b) const;
  [[nodiscard]] std::size_t hoisted(const Graph& graph, Value value, std::size_t latest) const;

  std::vector<Block> blocks_;
  std::unordered_map<Value, std::size_t> homes_;
  std::unordered_map<Value, std::size_t> first_inner_;
};

}  // namespace kiln::ir

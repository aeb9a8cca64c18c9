// Chooses the region in which each node is computed, which turns the graph into a tree of blocks.
//
//   generate (i) { xs[i] / sum(xs) }    is placed as    s = sum(xs);  generate (i) { xs[i] / s }
//
// The sum does not use `i`, so it leaves the element function, and is computed once. In the same way a node that only
// one side of a branch uses goes inside that side. No pass moves anything: whoever needs an order asks here.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "staging/ir/graph.hpp"
#include "staging/ir/value_map.hpp"

namespace kiln::ir {

/// The nodes that are computed each time that one region runs.
struct Block {
  std::size_t parent = 0;
  std::size_t depth = 0;
  Value owner = {};  ///< The node whose region this is. The outermost block has neither.
  const Region* region = nullptr;
  bool repeats = false;     ///< Whether it may run many times for one run of its parent. A branch does not.
  bool in_element = false;  ///< Is, or lies within, a region of a collective or a `Function`.
  Values nodes;             ///< In the order of computing. Regions' parameters are not listed.

  /// Whether it is the step of a loop that lies outside all element functions.
  [[nodiscard]] bool is_outer_loop() const { return repeats && !in_element; }
};

/// Each node lies as deep in branches as its uses allow, and outside every loop whose variables it does not use.
/// Nothing leaves a branch that is outside all element functions.
class Placement {
 public:
  /// Values for which `given` holds are not placed, and neither is what only they use.
  Placement(const Graph& graph, Span roots, const std::function<bool(Value)>& given = {});

  static constexpr std::size_t outermost = 0;

  const Block& operator[](std::size_t block) const { return blocks_[block]; }
  [[nodiscard]] std::size_t size() const { return blocks_.size(); }

  /// The block of a region, which must be the graph's own and not a copy.
  [[nodiscard]] std::size_t inner(const Region& region) const { return inner_.at(&region); }
  [[nodiscard]] const Values& nodes_in(const Region& region) const { return blocks_[inner(region)].nodes; }

  /// The block that computes a node, or that binds a parameter.
  [[nodiscard]] std::size_t home(Value value) const { return homes_.find(value).value(); }

  /// Whether `inner` is the block `outer`, or lies within it.
  [[nodiscard]] bool encloses(std::size_t outer, std::size_t inner) const {
    return common_ancestor(outer, inner) == outer;
  }

 private:
  [[nodiscard]] std::size_t common_ancestor(std::size_t a, std::size_t b) const;
  [[nodiscard]] std::size_t hoisted(const Graph& graph, Value value, std::size_t latest) const;

  std::vector<Block> blocks_;
  ValueMap<std::uint32_t> homes_;
  std::unordered_map<const Region*, std::size_t> inner_;
};

}  // namespace kiln::ir

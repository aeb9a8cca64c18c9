// Follows single fields through the nodes that have several results.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "staging/ir/graph.hpp"

namespace kiln::passes {

/// One field of a collective's elements, one value of a loop's state, or one result of a branch or call.
struct Field {
  ir::Value node = {};
  std::size_t index = 0;

  auto operator<=>(const Field&) const = default;
};

/// How many fields a node with several results has.
std::size_t field_count(const ir::Graph& graph, const ir::Node& node);

/// Whether its last operands are initial values of its fields.
bool has_initial_fields(const ir::Node& node);

/// Whether the first results of this region are the node's fields. A sort's key and a segment's start are not.
bool gives_fields(const ir::Node& node, std::size_t region);

/// The values that may become this field.
ir::Values field_sources(const ir::Graph& graph, Field field);

/// What decides all of a node's fields: extents, conditions, positions and keys.
ir::Values control_sources(const ir::Graph& graph, ir::Value value);

/// The variables that stand for this field in the node's regions.
ir::Values field_variables(const ir::Graph& graph, Field field);

class Flow {
 public:
  Flow(const ir::Graph& graph, std::span<const ir::Value> roots);

  /// All that the roots use, in ascending order.
  [[nodiscard]] const ir::Values& values() const { return values_; }

  /// The field that a `Project` or a `Variable` stands for. A filter's length and a function's parameter have none.
  [[nodiscard]] std::optional<Field> field_of(ir::Value value) const;

  /// What may become a `Variable` or a `Project`, control aside.
  [[nodiscard]] ir::Values origins(ir::Value value) const;

  /// The seeds, and every value that has one of the result among its sources.
  [[nodiscard]] std::unordered_set<ir::Value> spread(const std::function<bool(ir::Value)>& is_seed,
                                                     const std::function<ir::Values(ir::Value)>& sources) const;

 private:
  const ir::Graph& graph_;
  ir::Values values_;
  std::unordered_map<ir::Value, Field> variables_;
  std::unordered_map<ir::Value, ir::Values> arguments_;  ///< For each parameter of a function, what calls pass.
};

}  // namespace kiln::passes

// Follows values through the nodes that have several results, one field at a time (see ir/fields.hpp).
//
// A loop's second result can only be its second initial value, or the second result of its step. Knowing that, a pass
// can tell that poison in one field does not reach the others, or that a field is needed by nothing.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "staging/ir/fields.hpp"

namespace kiln::analysis {

/// One field of a collective's elements, one value of a loop's state, or one result of a branch or call.
struct Field {
  Value node = {};
  std::size_t index = 0;

  auto operator<=>(const Field&) const = default;
};

/// The values that may become this field.
Values field_sources(const Graph& graph, Field field);

/// What decides all of a node's fields: extents, conditions, positions and keys.
Values control_sources(const Graph& graph, Value value);

/// The variables that stand for this field in the node's regions.
Values field_variables(const Graph& graph, Field field);

class Flow {
 public:
  Flow(const Graph& graph, Span roots);

  /// All that the roots use, in ascending order.
  [[nodiscard]] const Values& values() const { return values_; }

  /// The field that a `Project` or a `Variable` stands for. A filter's length and a function's parameter have none.
  [[nodiscard]] std::optional<Field> field_of(Value value) const;

  /// What may become a `Variable` or a `Project`, control aside.
  [[nodiscard]] Values origins(Value value) const;

  /// The seeds, and every value that has one of the result among its sources.
  [[nodiscard]] std::unordered_set<Value> spread(const std::function<bool(Value)>& is_seed,
                                                 const std::function<Values(Value)>& sources) const;

 private:
  const Graph& graph_;
  Values values_;
  std::unordered_map<Value, Field> variables_;
  std::unordered_map<Value, Values> arguments_;  ///< For each parameter of a function, what calls pass.
};

}  // namespace kiln::analysis

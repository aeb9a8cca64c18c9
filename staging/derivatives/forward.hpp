// Forward mode. A value's *tangent* is how fast it changes when the inputs move in one direction.
//
//   y = generate (i) { sin(x[i]) }      gains      ẏ = generate (i) { ẋ[i] * cos(x[i]) }
//
// A fold, a scan or a loop gets a twin whose fields are the tangents. If these need the values so far, as they do in a
// product, the twin carries those too. The user's own operator is thus differentiated like any other code.
#pragma once

#include "staging/derivatives/activity.hpp"
#include "staging/derivatives/copying.hpp"

namespace kiln::trace::derivatives {

class Forward {
 public:
  /// The function must be prepared (see prepare.hpp).
  explicit Forward(Builder& b) : b_(b), graph_(b.graph()), active_(graph_) {}

  /// Makes a value an input. Without a tangent it is held still.
  void seed(Value value, std::optional<Value> tangent);

  /// Zeros for those that do not change.
  Values tangents(Span values);

  /// After `tangents`: whether a value changes at all.
  [[nodiscard]] bool is_active(Value value) const { return active_(value); }

 private:
  /// The node that computes the tangents of another's fields.
  struct Twin {
    Value node = {};
    std::vector<std::size_t> positions;  ///< For each active field of the original, the twin's field with its tangent.
    std::size_t width = 0;               ///< The twin's count of fields.
  };

  Value tangent(Value value);
  void visit(Value value);
  Value of_application(Value value);
  Value of_result(Value value);
  Twin twin_of(Value value);
  Values of_branch(const Node& node);
  Values of_contraction(const Node& node);
  Values of_hint(const Node& node);

  Builder& b_;
  Graph& graph_;
  Activity active_;
  std::unordered_map<Value, Value> tangents_;
  std::unordered_map<Value, Values> results_;
  std::unordered_map<Value, Twin> twins_;
};

}  // namespace kiln::trace::derivatives

// A value is *active* if it is floating and changes smoothly with an input. Only those have derivatives. In
// `select(x < 0, floor(x), x * c)`, the product and the result are active; the comparison and the floor are not.
#pragma once

#include <unordered_map>

#include "staging/ir/graph.hpp"

namespace kiln::trace::derivatives {

class Activity {
 public:
  explicit Activity(const Graph& graph) : graph_(graph) {}

  /// Declares whether a value is active, whatever it was made from.
  void declare(Value value, bool active);

  /// Works out all that these values use. Gives the active ones among those that are new to it, in ascending order.
  Values analyse(Span roots);

  /// For a node with several results, whether any is.
  [[nodiscard]] bool operator()(Value value) const;

  /// Whether a field of a collective, a branch or a loop is active.
  [[nodiscard]] bool of_field(Value node, std::size_t field) const;

 private:
  /// The values whose derivatives that of one result of a node is made from.
  [[nodiscard]] Values sources_of_result(Value whole, std::size_t result) const;
  [[nodiscard]] Values sources_of(Value value) const;

  const Graph& graph_;
  std::unordered_map<Value, bool> known_;
  std::optional<Value> oldest_;  ///< Of the inputs. Nothing before it uses one, unless through a variable.
};

}  // namespace kiln::trace::derivatives

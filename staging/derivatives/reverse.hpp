// Reverse mode. A value's *cotangent* is how much the result changes for each unit by which that value does; the
// cotangents of the inputs are the gradient. A *sweep* goes through the nodes from the last to the first. By the time
// it meets one, all its users have added to its cotangent, and it adds to those of its operands in turn.
//
// Nothing is recorded while the function runs, except in loops (see recording.hpp). A rule simply uses the values that
// it needs, and fusion decides which of them to store and which to compute again.
//
//   reverse.cpp              sweeps, scalars, branches and hints
//   reverse_collectives.cpp  element functions, folds, scans, permutes, filters, sorts and products
//   reverse_loops.cpp        loops
#pragma once

#include <unordered_set>

#include "staging/derivatives/activity.hpp"
#include "staging/derivatives/recording.hpp"
#include "staging/derivatives/terms.hpp"

namespace kiln::trace::derivatives {

/// The cotangents of the inputs, given those of the outputs. The function must be prepared (see prepare.hpp).
///
/// `outputs` are replaced by equal values that share their loops with the cotangents. With `is_chosen`, a cotangent of
/// zero is taken to mean that its output does not count, even if that is not finite.
Values pull_back(Builder& b, const Values& inputs, Values& outputs, const Values& cotangents, bool is_chosen = false);

class Reverse {
 public:
  Reverse(Builder& b, bool in_element) : b_(b), graph_(b.graph()), active_(graph_), in_element_(in_element) {}

  Values run(const Values& inputs, Values& outputs, const Values& cotangents, bool is_chosen);

 private:
  /// A cotangent that is complete.
  struct Given {
    Value value = {};
    bool is_chosen = false;
  };

  /// For each result of a node, or each output of a sweep. One that is missing is zero.
  using Givens = std::vector<std::optional<Given>>;

  struct SweepOptions {
    /// Those of the element function whose results the outputs are.
    Values counters = {};
    /// For each output, an array that holds it for all those counters, if there is one.
    std::vector<std::optional<Value>> stored = {};
    /// For an array from outside, the array to which its cotangent is to be added, if any.
    std::function<std::optional<Value>(Value array)> start = {};
  };

  // ---- reverse.cpp ----

  /// Goes back from `outputs`, as far as the inputs and the nodes that a sweep around this one has yet to meet. Gives
  /// their cotangents.
  Cotangents sweep(Values& outputs, const Givens& givens, const SweepOptions& options);

  /// A sweep whose findings are added to those of the current one.
  void descend(Values outputs, const Givens& givens, const SweepOptions& options);
  void descend(Values outputs, const Givens& givens) { descend(std::move(outputs), givens, {}); }

  /// The active nodes that a sweep from these outputs meets itself, and the active values at which it stops.
  struct Extent {
    Values nodes;
    Values boundary;
  };
  Extent extent_of_sweep(Span outputs);

  void add(Value target, Cotangent cotangent);
  void add(Value target, const Given& given) { add(target, {given.value, {}, given.is_chosen}); }
  std::optional<Given> take(Value value);
  Value leaf(Value value, bool active);

  void visit(Value value);
  void visit_application(Value value, const Given& given);
  void visit_branch(const Node& node, const Givens& givens);
  void visit_branch_in_element(const Node& node, const Givens& givens);
  void visit_hint(const Node& node, const Givens& givens);
  void visit_own_rule(const Node& node, const Givens& givens);

  // ---- reverse_collectives.cpp ----

  /// `cotangent_of` takes that of one of the node's results to that of the element's field, in terms of its counters.
  void visit_elements(const Region& element, const Givens& givens, const std::function<Value(Value)>& cotangent_of,
                      std::vector<std::optional<Value>> stored = {});
  void visit_generate(Value value, const Givens& givens);
  void visit_fold(const Node& node, const Givens& givens);
  void visit_scan(Value value, const Givens& givens);
  void visit_segments(const Node& node, const Givens& givens);
  void visit_permute(const Node& node, const Givens& givens);
  void visit_filter(const Node& node, const Givens& givens);
  void visit_sort(const Node& node, const Givens& givens);
  void visit_contraction(const Node& node, const Givens& givens);

  /// Whether each field that has a cotangent is combined by itself alone, with one of these operations.
  static bool combines_by(const Graph& graph, const Region& combine, const Givens& givens,
                          std::initializer_list<Op> ops);

  // ---- reverse_loops.cpp ----

  /// The active values from outside that a loop's step uses.
  [[nodiscard]] Values captured_by(const Node& loop) const;
  /// Whether a sweep from these outputs would meet a choice.
  [[nodiscard]] bool chooses_in(Span outputs) const;
  [[nodiscard]] bool suits_jacobian(Value loop) const;
  void record_loops(const Values& nodes, Values& outputs);
  void visit_by_jacobian(Value value, const Givens& givens);
  void visit_recorded(Value value, const Givens& givens);

  Builder& b_;
  Graph& graph_;
  Activity active_;
  bool in_element_;
  Values steps_;                       ///< The counters of the reversed loops around this point.
  std::unordered_set<Value> waiting_;  ///< The inputs, and the nodes that some running sweep has yet to meet.
  Cotangents* table_ = nullptr;        ///< That of the innermost sweep.
  std::unordered_map<Value, Givens> results_;
  std::unordered_multimap<Value, Value> late_results_;  ///< For a waiting node, results that an inner sweep has met.
  std::unordered_map<Value, Recording> recordings_;
};

}  // namespace kiln::trace::derivatives

// Derivatives are built in the graph of the trace, beside the function that they come from. Much of that work is to
// copy a part of the function with some values replaced, and to make the arrays that both modes need.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "staging/trace/builder.hpp"

namespace kiln::trace::derivatives {

using ir::Region;

/// Copies values within their own graph. Whatever needs no change stays the value that it is.
class Copy {
 public:
  /// Gives the copy of `original`, whose node is here in terms of the copies so far. Or it gives nothing, and that node
  /// is added as the rule has left it.
  using Rule = std::function<std::optional<Value>(Value original, Node& node)>;

  explicit Copy(const Builder& b) : b_(b) {}

  void replace(Value value, Value copy) { copies_[value] = copy; }

  /// Decides the copies of all results of a node. A rule that calls this gives what it returns.
  Value replace_results(Value node, Values results);

  /// Copies what `roots` use and `changes` holds for. That must hold for all users of such a value too.
  void run(Span roots, const std::function<bool(Value)>& changes, const Rule& rule);

  [[nodiscard]] Value operator()(Value value) const;
  [[nodiscard]] Values operator()(Span values) const;

 private:
  const Builder& b_;
  std::unordered_map<Value, Value> copies_;
  std::unordered_map<Value, Values> results_;
};

/// The seeds, and all that use them on the way to `roots`, other than through values for which `stops` holds.
/// A region's parameter does not count as a user of its extents: it may only be copied together with its own node.
std::unordered_set<Value> users_of(const Graph& graph, Span roots, Span seeds, const std::function<bool(Value)>& stops);

/// A value for a counter or a variable. Where `valid` is false it may be out of range, and must do no harm.
struct Binding {
  Value parameter;
  Value value;
  std::optional<Value> valid = {};
};

using Bindings = std::vector<Binding>;

Bindings bound(Span parameters, Span values, std::optional<Value> valid = {});

/// Copies of values for these bindings. Where a binding is not valid, what uses it reads nothing and takes no steps.
Values instantiate(const Builder& b, Span values, const Bindings& bindings);
Value instantiate(const Builder& b, Value value, const Bindings& bindings);

/// Whether all the bindings that a value uses are valid.
Value validity_for(const Builder& b, Value value, const Bindings& bindings);

/// A copy of a region with parameters of its own. Each region in a program needs those.
Region renewed(const Builder& b, const Region& region);

/// Adds a node whose regions may share parameters with other nodes'.
Value add_renewed(const Builder& b, Node node);

// ---- Scalars and arrays alike. A scalar is an array without extents. ----

[[nodiscard]] inline bool is_array(const Builder& b, Value x) { return b.graph()[x].type.rank > 0; }
[[nodiscard]] inline Values shape_of(const Builder& b, Value x) { return to_values(b.graph()[x].extents()); }

Value zeros_like(const Builder& b, Value x);
Value variable_like(const Builder& b, Value x);

/// Result `k` of a node, with the type and the extents of `x`.
Value result_like(const Builder& b, Value node, std::size_t k, Value x);

/// One field for each index, as an array.
Value tabulated(const Builder& b, const Values& extents, const std::function<Value(const Values& at)>& f);

/// The element at indices that are not negative, or zero beyond the end or where the guard is false.
Value element_at(const Builder& b, Value x, const Values& at, std::optional<Value> guard = {});

/// The array, cut or padded with zeros to these extents.
Value fitted(const Builder& b, Value x, const Values& extents);

/// The arrays of a region's results.
Values tabulated(const Builder& b, const Region& element);

/// The folds by `add` or `max` of a region's results, from zero.
Values reduced(const Builder& b, Op op, const Region& element);

// ---- What differs between the elements of an element function ----

/// The counters of element functions that a value uses, from the outside in.
Values element_counters(const Builder& b, Value value);

/// The greatest that a count is for any values of these counters, which are listed from the outside in.
Value longest(const Builder& b, Value count, Span counters);

}  // namespace kiln::trace::derivatives

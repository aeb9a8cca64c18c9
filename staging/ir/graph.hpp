// The nodes of a program or a kernel, with what is known about each: its free variables, and its bounds.
//
// Adding a node that the graph has already gives the old value, so `a + b` written twice is one value. Two nodes with
// regions are equal in that way only if they have the very same parameters, which two separately traced ones never do.
// The pass `merge_repeats` finds those that differ only in their parameters.
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <queue>

#include "staging/ir/interval.hpp"
#include "staging/ir/parts.hpp"
#include "staging/ir/value_table.hpp"

namespace kiln::ir {

class Graph {
 public:
  /// The node's value: that of an equal node if there is one. References to nodes stay valid.
  Value add(Node node);

  const Node& operator[](Value value) const { return entries_[index_of(value)].node; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// Whether it has a node of this kind, in use or not.
  template <class K>
  [[nodiscard]] bool holds() const {
    return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.node.is<K>(); });
  }

  Value constant(ScalarType type, Bits bits);
  Value index(Index value) { return constant(ScalarType::i64, static_cast<Bits>(value)); }
  Value boolean(bool value) { return constant(ScalarType::boolean, value ? 1 : 0); }
  Value counter(Value extent);
  Value variable(ScalarType type, Values extents = {});
  Value project(Value node, std::size_t result, ScalarType type, const Values& extents = {});

  /// The node of an operation that is not a conversion, typed from its operands. It is not yet added.
  [[nodiscard]] Node application(Op op, Values operands) const;

  [[nodiscard]] ScalarType type_of(Value value) const { return (*this)[value].type.scalar; }
  [[nodiscard]] Value extent_of(Value counter) const { return as_unary((*this)[counter]).operand; }
  [[nodiscard]] Values extents_of(Span counters) const;

  /// The node of which a value is one result, if it is a `Project` of one of these kinds. Else null.
  template <class... Kinds>
  [[nodiscard]] const Node* maker_of(Value value) const {
    const Node& node = (*this)[value];
    return node.is<Project>() && (*this)[as_project(node).whole].is<Kinds...>() ? &(*this)[as_project(node).whole]
                                                                                : nullptr;
  }

  /// The arrays that a region only copies: each of its results reads one at the region's own counters, all over it.
  /// Empty if it does anything else.
  [[nodiscard]] Values copied_by(const Region& region) const;

  /// Whether any of the values is an array.
  [[nodiscard]] bool has_arrays(Span values) const;

  /// The value of an integer or boolean constant.
  [[nodiscard]] std::optional<Index> known(Value value) const;

  /// The counters and variables that a value uses, in ascending order, without those of its own regions.
  [[nodiscard]] const Values& free_variables(Value value) const { return entries_[index_of(value)].free; }
  [[nodiscard]] Values free_variables(Span values) const;
  [[nodiscard]] bool depends_on(Value value, Value variable) const;
  [[nodiscard]] bool depends_on(Value value, Span variables) const;

  /// The least and the greatest that an integer can be.
  [[nodiscard]] const Interval& bounds(Value value) const { return entries_[index_of(value)].bounds; }

  /// Whether computing the value involves a `Check` or a `Report`.
  [[nodiscard]] bool can_fail(Value value) const { return entries_[index_of(value)].can_fail; }

  /// Everything that `roots` use, themselves and regions' parameters included, in ascending order.
  [[nodiscard]] Values reachable(Span roots) const;

  /// The user's line for a value. The passes make nodes that have none, and these borrow that of something they use.
  [[nodiscard]] Location location_of(Value value) const;

  /// Whether the result of a fold by this operator can depend on how its elements are grouped, though the operator is
  /// associative on paper. That is so for a floating sum, and not for a maximum or for integers.
  [[nodiscard]] bool grouping_matters(const Region& combine) const;

 private:
  struct Entry {
    Node node;
    Values free;
    Interval bounds;
    bool can_fail = false;
  };

  [[nodiscard]] Values find_free_variables(const Node& node, Value self) const;
  [[nodiscard]] Interval find_bounds(const Node& node) const;

  std::deque<Entry> entries_;
  ValueTable by_hash_;
};

/// A hash of a node's kind, and of those of its attributes that most often tell two nodes apart.
std::size_t hash_of_kind(const Node& node);

/// Walks from some values to what they use, and gives all that it has met, each once and in ascending order.
///
/// `follow(value, visit)` is called once for each value met, from the latest to the earliest, and calls `visit` with
/// the values to go on to. These must be earlier ones, as a node's operands are. All visits to one value then come
/// together, so the walk needs no record of where it has been. It does not recurse, however long a chain is.
template <class Follow>
Values walk(Span roots, const Follow& follow) {
  std::priority_queue<Value> pending;
  const auto visit = [&](Value earlier) { pending.push(earlier); };
  std::ranges::for_each(roots, visit);
  Values found;
  while (!pending.empty()) {
    const Value value = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == value) continue;
    found.push_back(value);
    follow(value, visit);
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace kiln::ir

// The words that nearly every line of the compiler uses. The public headers never include this file.
namespace kiln {
using ir::append, ir::each, ir::index_of, ir::joined, ir::to_values;
using ir::Graph, ir::Node, ir::Op, ir::ScalarType, ir::Span, ir::Value, ir::Values;
}  // namespace kiln

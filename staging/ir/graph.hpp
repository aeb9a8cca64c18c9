// The nodes of a program or a kernel, with what is known about each: its free variables, and its bounds.
//
// Adding a node that the graph has already gives the old value, so `a + b` written twice is one value. Two nodes with
// regions are equal in that way only if they have the very same parameters, which two separately traced ones never do.
// The pass `merge_repeats` finds those that differ only in their parameters.
#pragma once

#include <algorithm>
#include <boost/container/deque.hpp>
#include <cstdint>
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
  [[nodiscard]] std::size_t size() const { return links_.size(); }

  /// Whether it has a node of this kind, in use or not.
  template <class K>
  [[nodiscard]] bool holds() const {
    return (kinds_ >> Kind(K{}).index() & 1) != 0;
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
  [[nodiscard]] const Values& free_variables(Value value) const { return free_sets_[links_[index_of(value)].free]; }
  [[nodiscard]] Values free_variables(Span values) const;
  [[nodiscard]] bool depends_on(Value value, Value variable) const;
  [[nodiscard]] bool depends_on(Value value, Span variables) const;

  /// The least and the greatest that an integer can be.
  [[nodiscard]] const Interval& bounds(Value value) const { return entries_[index_of(value)].bounds; }

  /// Whether computing the value involves a `Check` or a `Report`.
  [[nodiscard]] bool can_fail(Value value) const { return links_[index_of(value)].can_fail; }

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
    Interval bounds;
  };

  /// What a walk through the graph asks of each node. It is small, so that it stays in the caches when nodes do not.
  struct Links {
    std::size_t end = 0;     ///< Of its stretch of `linked_`, which starts where that of the node before it ends.
    std::uint32_t free = 0;  ///< A position in `free_sets_`.
    bool can_fail = false;
  };

  /// A sequence whose items never move, and lie side by side in long runs.
  template <class T>
  using Stable = boost::container::deque<T, void, boost::container::deque_options_t<boost::container::block_size<64>>>;

  [[nodiscard]] std::uint32_t find_free_variables(const Node& node, Value self);
  [[nodiscard]] Interval find_bounds(const Node& node) const;

  Stable<Entry> entries_;
  std::vector<Links> links_;
  Values linked_;             ///< For each node in turn: what it uses, and its regions' parameters.
  Stable<Values> free_sets_;  ///< The first is empty. Most nodes share that of an operand.
  std::uint64_t kinds_ = 0;   ///< A bit for each kind that it holds.
  ValueTable by_hash_;
};

/// A hash of a node's kind, and of those of its attributes that most often tell two nodes apart.
std::size_t hash_of_kind(const Node& node);

/// Walks from some values to what they use, and gives all that it has met, each once and in ascending order.
///
/// `follow(value, visit)` is called once for each value met, from the latest to the earliest, and calls `visit` with
/// the values to go on to. These must be earlier ones, as a node's operands are. All visits to one value then come
/// together, so a short walk needs no record of where it has been. A long one keeps a bit for each value, lest a value
/// that many use fill the queue. It does not recurse, however long a chain is.
template <class Follow>
Values walk(Span roots, const Follow& follow) {
  constexpr std::size_t long_walk = 256;
  std::priority_queue<Value> pending;
  std::vector<bool> is_queued;
  const auto visit = [&](Value earlier) {
    if (index_of(earlier) < is_queued.size()) {
      if (is_queued[index_of(earlier)]) return;
      is_queued[index_of(earlier)] = true;
    }
    pending.push(earlier);
  };
  std::ranges::for_each(roots, visit);
  Values found;
  while (!pending.empty()) {
    const Value value = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == value) continue;
    found.push_back(value);
    if (found.size() == long_walk) is_queued.resize(index_of(value));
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

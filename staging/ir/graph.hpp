// A set of nodes in which equal ones merge, with what is known about each.
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <queue>
#include <span>

#include "staging/ir/interval.hpp"
#include "staging/ir/node.hpp"
#include "staging/ir/value_table.hpp"

namespace kiln::ir {

class Graph {
 public:
  /// The node's value: that of an equal node if there is one. References to nodes stay valid.
  Value add(Node node);

  const Node& operator[](Value value) const { return entries_[index_of(value)].node; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  Value constant(ScalarType type, Bits bits);
  Value index(Index value) { return constant(ScalarType::i64, static_cast<Bits>(value)); }
  Value boolean(bool value) { return constant(ScalarType::boolean, value ? 1 : 0); }
  Value counter(Value extent);
  Value variable(ScalarType type, Values extents = {});
  Value project(Value node, std::size_t result, ScalarType type, const Values& extents = {});

  /// The node of an operation that is not a conversion, typed from its operands. It is not yet added.
  [[nodiscard]] Node application(Op op, Values operands) const;

  [[nodiscard]] ScalarType type_of(Value value) const { return (*this)[value].type.scalar; }
  [[nodiscard]] Value extent_of(Value counter) const { return (*this)[counter].operands[0]; }

  /// The value of an integer or boolean constant.
  [[nodiscard]] std::optional<Index> known(Value value) const;

  /// The counters and variables that a value uses and does not bind itself, in ascending order.
  [[nodiscard]] const Values& free_variables(Value value) const { return entries_[index_of(value)].free; }
  [[nodiscard]] bool depends_on(Value value, Value variable) const;
  [[nodiscard]] bool depends_on(Value value, std::span<const Value> variables) const;

  [[nodiscard]] const Interval& bounds(Value value) const { return entries_[index_of(value)].bounds; }

  /// Whether computing the value involves a `Check` or a `Report`.
  [[nodiscard]] bool can_fail(Value value) const { return entries_[index_of(value)].can_fail; }

  /// Everything that `roots` use, themselves and regions' parameters included, in ascending order.
  [[nodiscard]] Values reachable(std::span<const Value> roots) const;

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

/// The roots and all that they lead to, in ascending order. `follow(value, visit)` calls `visit` with the values that
/// one leads to, which must be earlier ones, as its operands are. Going from the latest down, the visits to one value
/// then come together, so no record of visited values is needed.
template <class Follow>
Values walk_back(std::span<const Value> roots, const Follow& follow) {
  std::priority_queue<Value> pending(roots.begin(), roots.end());
  Values found;
  while (!pending.empty()) {
    const Value value = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == value) continue;
    found.push_back(value);
    follow(value, [&](Value earlier) { pending.push(earlier); });
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace kiln::ir

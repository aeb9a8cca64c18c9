#include "staging/ir/graph.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <iterator>
#include <unordered_set>

#include "staging/ir/operations.hpp"

namespace kiln::ir {
namespace {

/// The part of a node's kind that tells apart nodes with the same operands.
std::size_t distinction(const Node& node) {
  if (node.is<Constant>()) return node.as<Constant>().bits;
  if (node.is<Argument>()) return node.as<Argument>().position;
  if (node.is<Literal>()) return boost::hash_value(node.as<Literal>().bytes.get());
  if (node.is<Counter>()) return node.as<Counter>().serial;
  if (node.is<Variable>()) return node.as<Variable>().serial;
  if (node.is<Apply>()) return static_cast<std::size_t>(node.as<Apply>().op);
  if (node.is<Project>()) return node.as<Project>().result;
  if (node.is<Load>()) return node.as<Load>().buffer;
  return 0;
}

std::size_t hash_of(const Node& node) {
  std::size_t hash = node.kind.index();
  boost::hash_combine(hash, distinction(node));
  node.for_each_use([&](Value used) { boost::hash_combine(hash, index_of(used)); });
  for (const Region& region : node.regions) {
    for (const Value parameter : region.parameters) boost::hash_combine(hash, index_of(parameter));
  }
  return hash;
}

bool same(const Node& a, const Node& b) {
  return a.operands == b.operands && a.type == b.type && a.regions == b.regions && a.kind == b.kind;
}

}  // namespace

Value Graph::add(Node node) {
  const std::size_t hash = hash_of(node);
  if (const auto equal = by_hash_.find(hash, [&](Value other) { return same((*this)[other], node); })) return *equal;
  const auto value = static_cast<Value>(entries_.size());
  bool fails = node.is<Check, Report>();
  node.for_each_use([&](Value used) { fails = fails || can_fail(used); });
  // A counter exists only where its extent did not fail.
  fails = fails && !node.is<Counter>();
  Values free = find_free_variables(node, value);
  const Interval interval = find_bounds(node);
  entries_.push_back({std::move(node), std::move(free), interval, fails});
  by_hash_.insert(hash, value);
  return value;
}

Values Graph::find_free_variables(const Node& node, Value self) const {
  Values free;
  node.for_each_use([&](Value used) {
    const Values& more = free_variables(used);
    if (std::includes(free.begin(), free.end(), more.begin(), more.end())) return;
    Values merged;
    std::set_union(free.begin(), free.end(), more.begin(), more.end(), std::back_inserter(merged));
    free = std::move(merged);
  });
  for (const Region& region : node.regions) {
    for (const Value parameter : region.parameters) std::erase(free, parameter);
  }
  if (node.is<Counter, Variable>()) free.push_back(self);
  return free;
}

Interval Graph::find_bounds(const Node& node) const {
  const Interval any = range_of(node.type.scalar);
  if (is_floating(node.type.scalar)) return any;
  if (node.is<Constant>()) {
    const Bits bits = node.as<Constant>().bits;
    const Wide value = is_signed_integer(node.type.scalar) ? Wide{static_cast<Index>(bits)} : Wide{bits};
    return {value, value};
  }
  if (node.is<Argument>() && node.as<Argument>().is_extent) return {0, max_size};
  if (node.is<Counter>()) {
    // Tight bounds could simplify a counter out of an index, and the read would then leave a loop that runs no step.
    const Interval& extent = bounds(node.operands[0]);
    const Wide last = std::min<Wide>(extent.high, max_size) - 1;
    return {0, extent.low > 0 ? last : std::max(last, range_of(ScalarType::i16).high)};
  }
  if (node.is<Report>()) return bounds(node.operands[1]);
  if (node.is<Check>()) {
    const Interval& value = bounds(node.operands[1]);
    return {std::min<Wide>(value.low, 0), std::max<Wide>(value.high, 0)};
  }
  if (node.is<Project>() && node.type.rank == 0 && (*this)[node.operands[0]].is<Filter>()) {
    return {0, std::clamp<Wide>(bounds((*this)[node.operands[0]].operands[0]).high, 1, max_size)};
  }
  if (node.is<Apply>()) {
    std::array<Interval, 3> operands;
    std::transform(node.operands.begin(), node.operands.end(), operands.begin(), [&](Value x) { return bounds(x); });
    const Interval exact =
        exact_bounds(node.as<Apply>().op, node.type.scalar, std::span(operands).first(node.operands.size()));
    if (exact.within(any)) return exact;
  }
  return any;
}

Value Graph::constant(ScalarType type, Bits bits) { return add({Constant{bits}, {type}}); }

Value Graph::counter(Value extent) { return add({Counter{size()}, {ScalarType::i64}, {extent}}); }

Value Graph::variable(ScalarType type, Values extents) {
  const auto rank = static_cast<int>(extents.size());
  return add({Variable{size()}, {type, rank}, std::move(extents)});
}

Value Graph::project(Value node, std::size_t result, ScalarType type, const Values& extents) {
  Values operands = extents;
  operands.insert(operands.begin(), node);
  return add(
      {Project{result}, {type, static_cast<int>(extents.size())}, std::move(operands), {}, (*this)[node].location});
}

Node Graph::application(Op op, Values operands) const {
  const Form form = describe(op).form;
  ScalarType type = type_of(operands[form == Form::choice ? 1 : 0]);
  if (form == Form::comparison) type = ScalarType::boolean;
  if (form == Form::counting) type = ScalarType::i32;
  return {Apply{op}, {type}, std::move(operands)};
}

std::optional<Index> Graph::known(Value value) const {
  const Node& node = (*this)[value];
  if (!node.is<Constant>() || is_floating(node.type.scalar)) return std::nullopt;
  return static_cast<Index>(node.as<Constant>().bits);
}

bool Graph::depends_on(Value value, Value variable) const {
  const Values& free = free_variables(value);
  return std::binary_search(free.begin(), free.end(), variable);
}

bool Graph::depends_on(Value value, std::span<const Value> variables) const {
  return std::any_of(variables.begin(), variables.end(), [&](Value variable) { return depends_on(value, variable); });
}

Values Graph::reachable(std::span<const Value> roots) const {
  return walk_back(roots, [&](Value value, const auto& visit) {
    const Node& node = (*this)[value];
    node.for_each_use(visit);
    for (const Region& region : node.regions) std::ranges::for_each(region.parameters, visit);
  });
}

Location Graph::location_of(Value value) const {
  std::unordered_set<Value> seen;
  for (Values pending = {value}; !pending.empty();) {
    const Node& node = (*this)[pending.back()];
    pending.pop_back();
    if (node.location.line != 0) return node.location;
    node.for_each_use([&](Value used) {
      if (seen.insert(used).second) pending.push_back(used);
    });
  }
  return {};
}

bool Graph::grouping_matters(const Region& combine) const {
  constexpr std::array never_round = {Op::select, Op::min, Op::max, Op::fmin, Op::fmax, Op::abs, Op::negate};
  std::unordered_set<Value> seen;
  for (Values pending = combine.results; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!depends_on(value, combine.parameters) || !seen.insert(value).second) continue;
    const Node& node = (*this)[value];
    const bool computes =
        node.is<Project>() || (node.is<Apply>() && std::ranges::count(never_round, node.as<Apply>().op) == 0);
    if (computes && is_floating(node.type.scalar)) return true;
    node.for_each_use([&](Value used) { pending.push_back(used); });
  }
  return false;
}

}  // namespace kiln::ir

#include "staging/passes/algebra.hpp"

#include <algorithm>
#include <optional>

#include "staging/ir/operations.hpp"
#include "staging/shapes/indices.hpp"
#include "staging/shapes/inequalities.hpp"

namespace kiln::passes {
namespace {

using ir::Graph;
using ir::Node;
using ir::Op;
using ir::Value;
using Simpler = std::optional<Value>;

bool is_zero(const Graph& graph, Value value) {
  return graph[value].is<ir::Constant>() && graph[value].as<ir::Constant>().bits == 0;
}

Simpler folded(Graph& graph, const Node& node) {
  if (node.is_by_target()) return std::nullopt;
  ir::Operands bits = {};
  for (std::size_t k = 0; k < node.operands.size(); ++k) {
    const Node& operand = graph[node.operands[k]];
    if (!operand.is<ir::Constant>()) return std::nullopt;
    bits.at(k) = operand.as<ir::Constant>().bits;
  }
  const auto evaluate = ir::describe(node.as<ir::Apply>().op).evaluate;
  return graph.constant(node.type.scalar, evaluate(graph.type_of(node.operands[0]), node.type.scalar, bits));
}

Simpler simpler_select(Graph& graph, const Node& node) {
  const Value condition = node.operands[0];
  const Value yes = node.operands[1];
  const Value no = node.operands[2];
  if (const auto known = graph.known(condition)) return *known != 0 ? yes : no;
  if (yes == no && !graph.can_fail(condition)) return yes;
  if (graph[condition].applies(Op::logical_not))
    return apply(graph, Op::select, {graph[condition].operands[0], no, yes});
  const auto repeats = [&](Value side) {
    return graph[side].applies(Op::select) && graph[side].operands[0] == condition;
  };
  if (repeats(yes)) return apply(graph, Op::select, {condition, graph[yes].operands[1], no});
  if (repeats(no)) return apply(graph, Op::select, {condition, yes, graph[no].operands[2]});
  if (!is_zero(graph, no)) return std::nullopt;
  if (node.type.scalar == ir::ScalarType::boolean) return apply(graph, Op::logical_and, {condition, yes});
  const Node& chosen = graph[yes];
  if (!chosen.is<ir::Read, ir::Load>()) return std::nullopt;
  const bool zero_anyway = shapes::implies(graph, chosen.operands[chosen.is<ir::Read>() ? 1 : 0], condition);
  return zero_anyway ? Simpler(yes) : std::nullopt;
}

Simpler simpler_connective(Graph& graph, const Node& node) {
  const bool conjunction = node.applies(Op::logical_and);
  const Index neutral = conjunction ? 1 : 0;
  const Value a = node.operands[0];
  const Value b = node.operands[1];
  if (const auto known = graph.known(a)) return known == neutral ? b : a;
  if (a == b || graph.known(b) == neutral) return a;
  if (graph.can_fail(a)) return std::nullopt;
  if (graph.known(b)) return b;
  if (!conjunction) return std::nullopt;
  if (graph[b].applies(Op::logical_and) && graph[b].operands[0] == a) return b;
  if (graph[b].applies(Op::logical_not) && shapes::implies(graph, a, graph[b].operands[0])) return graph.boolean(false);
  return shapes::implies(graph, a, b) ? Simpler(a) : std::nullopt;
}

Simpler simpler_cast(Graph& graph, const Node& node) {
  const Value operand = node.operands[0];
  const ir::ScalarType from = graph.type_of(operand);
  if (from == node.type.scalar) return operand;
  if (!node.applies(Op::cast) || !graph[operand].applies(Op::cast) || !ir::is_integer(from)) return std::nullopt;
  const Value source = graph[operand].operands[0];
  const bool lossless = graph.bounds(source).within(ir::range_of(from));
  return lossless ? Simpler(cast(graph, node.type.scalar, source)) : std::nullopt;
}

bool is_unrounded_product(const Node& node) { return node.applies(Op::multiply) && node.is_by_target(); }

/// Where an unrounded product meets its sum, the two become one `fma`. A negation on the way moves to a factor.
Simpler fused(Graph& graph, const Node& node) {
  if (!node.applies(Op::add) && !node.applies(Op::subtract) && !node.applies(Op::negate)) return std::nullopt;
  const bool on_right = is_unrounded_product(graph[node.operands.back()]);
  const Node& product = graph[on_right ? node.operands.back() : node.operands.front()];
  if (!is_unrounded_product(product)) return std::nullopt;
  const auto negated = [&](Value x) { return apply(graph, Op::negate, {x}); };
  ir::Values operands = product.operands;
  if (on_right && !node.applies(Op::add)) operands[0] = negated(operands[0]);
  if (node.applies(Op::negate)) return graph.add({product.kind, node.type, std::move(operands), {}, node.location});
  const Value addend = on_right ? node.operands.front() : node.operands.back();
  operands.push_back(!on_right && node.applies(Op::subtract) ? negated(addend) : addend);
  return graph.add({ir::Apply{Op::fma, true}, node.type, std::move(operands), {}, node.location});
}

/// The powers that one exactly rounded operation gives.
Simpler simpler_power(Graph& graph, const Node& node) {
  const Value base = node.operands[0];
  const auto number = [&](Index x) { return cast(graph, node.type.scalar, graph.index(x)); };
  if (node.is_by_target()) return std::nullopt;
  if (node.operands[1] == number(1)) return base;
  if (node.operands[1] == number(2)) return apply(graph, Op::multiply, {base, base});
  return node.operands[1] == number(-1) ? Simpler(apply(graph, Op::divide, {number(1), base})) : std::nullopt;
}

/// The rules that keep every operand that is needed, and so its faults.
Simpler simpler_with_faults(Graph& graph, const Node& node) {
  const Value a = node.operands.front();
  const Value b = node.operands.back();
  switch (node.as<ir::Apply>().op) {
    case Op::select:
      return simpler_select(graph, node);
    case Op::logical_and:
    case Op::logical_or:
      return simpler_connective(graph, node);
    case Op::logical_not:
      return graph[a].applies(Op::logical_not) ? Simpler(graph[a].operands[0]) : std::nullopt;
    case Op::cast:
    case Op::bit_cast:
      return simpler_cast(graph, node);
    case Op::pow:
      return simpler_power(graph, node);
    case Op::add:
    case Op::multiply: {
      const Index neutral = node.applies(Op::add) ? 0 : 1;
      if (graph.known(a) == neutral) return b;
      return graph.known(b) == neutral ? Simpler(a) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

Simpler decided(Graph& graph, bool proved_true, bool proved_false) {
  return proved_true || proved_false ? Simpler(graph.boolean(proved_true)) : std::nullopt;
}

Simpler simpler_by_order(Graph& graph, const Node& node) {
  const Value a = node.operands.front();
  const Value b = node.operands.back();
  const auto at_most = [&](Value x, Value y, Index gap) { return shapes::is_at_most(graph, x, y, gap); };
  const Op op = node.as<ir::Apply>().op;
  switch (op) {
    case Op::less:
      return decided(graph, at_most(a, b, 1), at_most(b, a, 0));
    case Op::less_equal:
      return decided(graph, at_most(a, b, 0), at_most(b, a, 1));
    case Op::equal:
      return decided(graph, a == b, at_most(a, b, 1) || at_most(b, a, 1));
    case Op::not_equal:
      return decided(graph, at_most(a, b, 1) || at_most(b, a, 1), a == b);
    case Op::min:
    case Op::max:
      if (at_most(a, b, 0)) return op == Op::min ? a : b;
      return at_most(b, a, 0) ? Simpler(op == Op::min ? b : a) : std::nullopt;
    case Op::abs:
      return graph.bounds(a).low >= 0 ? Simpler(a) : std::nullopt;
    case Op::size_product:
      if (graph.bounds(graph.add(node)).low < 0) return std::nullopt;
      return apply(graph, Op::multiply, {a, b});
    default:
      return node.type.scalar == ir::ScalarType::i64 ? shapes::canonical(graph, node) : std::nullopt;
  }
}

Value simplified_application(Graph& graph, Node node) {
  if (const Simpler value = folded(graph, node)) return *value;
  if (const Simpler value = fused(graph, node)) return *value;
  if (const Simpler value = simpler_with_faults(graph, node)) return *value;
  ir::Values& operands = node.operands;
  if (std::any_of(operands.begin(), operands.end(), [&](Value x) { return graph.can_fail(x); })) {
    return graph.add(std::move(node));
  }
  if (!ir::is_floating(graph.type_of(operands[0]))) {
    if (const Simpler value = simpler_by_order(graph, node)) return *value;
  }
  if (ir::describe(node.as<ir::Apply>().op).commutative && operands[1] < operands[0])
    std::swap(operands[0], operands[1]);
  const Value value = graph.add(std::move(node));
  const ir::Interval& bounds = graph.bounds(value);
  return bounds.low == bounds.high ? graph.constant(graph.type_of(value), static_cast<ir::Bits>(bounds.low)) : value;
}

Simpler simpler_read(Graph& graph, const Node& read) {
  const ir::ScalarType type = read.type.scalar;
  if (graph.known(read.operands[1]) == 0) return graph.constant(type, 0);
  const Node& array = graph[read.operands[0]];
  const auto indices = std::span(read.operands).subspan(2);
  if (!array.is<ir::Literal>() || graph.known(read.operands[1]) != 1 ||
      !std::all_of(indices.begin(), indices.end(), [&](Value index) { return graph.known(index).has_value(); })) {
    return std::nullopt;
  }
  const auto position = static_cast<std::size_t>(graph.known(flatten(graph, indices, array.extents())).value_or(-1));
  const std::vector<std::byte>& bytes = *array.as<ir::Literal>().bytes;
  if (position >= bytes.size() / ir::size_of(type)) return std::nullopt;
  return graph.constant(type, ir::load_scalar(type, &bytes[position * ir::size_of(type)]));
}

Simpler simpler_projection(const Graph& graph, const Node& project) {
  const Node& whole = graph[project.operands[0]];
  if (!whole.is<ir::Cond>()) return std::nullopt;
  const Value yes = whole.regions[0].results[project.as<ir::Project>().result];
  const Value no = whole.regions[1].results[project.as<ir::Project>().result];
  if (const auto known = graph.known(whole.operands[0])) return *known != 0 ? yes : no;
  return yes == no && !graph.can_fail(whole.operands[0]) ? Simpler(yes) : std::nullopt;
}

bool never_reports(const Graph& graph, const Node& report) {
  const auto never_runs = [&](Value x) { return graph[x].is<ir::Counter>() && graph.known(graph.extent_of(x)) == 0; };
  return graph.known(report.operands[0]) == 0 || std::ranges::any_of(std::span(report.operands).subspan(2), never_runs);
}

/// An anchor matters only for the variables that it uses.
void reduce_anchors(const Graph& graph, ir::Values& operands) {
  ir::Values anchors;
  for (const Value anchor : std::span(operands).subspan(2)) {
    anchors.insert(anchors.end(), graph.free_variables(anchor).begin(), graph.free_variables(anchor).end());
  }
  std::erase_if(anchors, [&](Value variable) { return graph[variable].type.rank > 0; });
  std::sort(anchors.begin(), anchors.end());
  operands.resize(2);
  std::unique_copy(anchors.begin(), anchors.end(), std::back_inserter(operands));
}

}  // namespace

Value simplified(Graph& graph, Node node) {
  if (node.is<ir::Apply>()) return simplified_application(graph, std::move(node));
  Simpler simpler;
  if (node.is<ir::Read>()) simpler = simpler_read(graph, node);
  if (node.is<ir::Project>()) simpler = simpler_projection(graph, node);
  if (node.is<ir::Load>() && graph.known(node.operands[0]) == 0) simpler = graph.constant(node.type.scalar, 0);
  if (node.is<ir::Check>() && graph.known(node.operands[0]) == 1) simpler = node.operands[1];
  if (node.is<ir::Report>() && never_reports(graph, node)) simpler = node.operands[1];
  if (simpler) return *simpler;
  if (node.is<ir::Report, ir::Store>()) reduce_anchors(graph, node.operands);
  return graph.add(std::move(node));
}

Value apply(Graph& graph, Op op, ir::Values operands) {
  return simplified(graph, graph.application(op, std::move(operands)));
}

Value rounded(Graph& graph, Value value) {
  return is_unrounded_product(graph[value]) ? apply(graph, Op::multiply, graph[value].operands) : value;
}

Value cast(Graph& graph, ir::ScalarType type, Value value) {
  return simplified(graph, {ir::Apply{Op::cast}, {type}, {value}});
}

Value product(Graph& graph, std::span<const Value> extents) {
  Value size = graph.index(1);
  for (const Value extent : extents) size = apply(graph, Op::multiply, {size, extent});
  return size;
}

Value flatten(Graph& graph, std::span<const Value> indices, std::span<const Value> extents) {
  Value position = graph.index(0);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (axis > 0) position = apply(graph, Op::multiply, {position, extents[axis]});
    position = apply(graph, Op::add, {position, indices[axis]});
  }
  return position;
}

ir::Values unflatten(Graph& graph, Value position, std::span<const Value> extents) {
  ir::Values indices(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 1;) {
    indices[axis] = apply(graph, Op::modulo, {position, extents[axis]});
    position = apply(graph, Op::divide, {position, extents[axis]});
  }
  if (!indices.empty()) indices[0] = position;
  return indices;
}

ir::Values extents_of(const Graph& graph, std::span<const Value> counters) {
  ir::Values extents;
  for (const Value counter : counters) extents.push_back(graph.extent_of(counter));
  return extents;
}

}  // namespace kiln::passes

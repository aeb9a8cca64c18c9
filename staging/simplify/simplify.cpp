#include "staging/simplify/simplify.hpp"

#include <algorithm>
#include <optional>

#include "staging/simplify/indices.hpp"
#include "staging/simplify/inequalities.hpp"

namespace kiln::simplify {
namespace {

/// What a rule gives: a simpler value, or nothing if it does not apply.
using Simpler = std::optional<Value>;

Simpler only_if(bool applies, Value value) { return applies ? Simpler(value) : std::nullopt; }

bool is_zero(const Node& node) { return node.is<ir::Constant>() && node.as<ir::Constant>().bits == 0; }

Simpler simpler_select(const Builder& b, const Node& node) {
  const Graph& graph = b.graph();
  const auto [condition, yes, no] = as_select(node);
  if (yes == no && !graph.can_fail(condition)) return yes;
  if (graph[condition].applies(Op::logical_not)) return b.select(as_unary(graph[condition]).operand, no, yes);
  const auto asks_again = [&, first = condition](Value side) {
    return graph[side].applies(Op::select) && as_select(graph[side]).condition == first;
  };
  if (asks_again(yes)) return b.select(condition, as_select(graph[yes]).yes, no);
  if (asks_again(no)) return b.select(condition, yes, as_select(graph[no]).no);
  if (!is_zero(graph[no])) return std::nullopt;
  if (node.type.scalar == ScalarType::boolean) return b.both(condition, yes);
  // A read is zero by itself where its guard is false.
  const Node& chosen = graph[yes];
  if (!chosen.is<ir::Read, ir::Load>()) return std::nullopt;
  return only_if(implies(graph, chosen.is<ir::Read>() ? as_read(chosen).guard : as_load(chosen).guard, condition), yes);
}

/// For `&&` and `||`.
Simpler simpler_connective(const Builder& b, const Node& node) {
  const Graph& graph = b.graph();
  const auto [left, right] = as_binary(node);
  if (left == right) return left;
  if (graph.can_fail(left)) return std::nullopt;
  if (graph.known(right)) return right;
  if (node.applies(Op::logical_or)) return std::nullopt;
  const Node& later = graph[right];
  if (later.applies(Op::logical_and) && as_binary(later).left == left) return right;
  if (later.applies(Op::logical_not) && implies(graph, left, as_unary(later).operand)) return b.boolean(false);
  return only_if(implies(graph, left, right), left);
}

Simpler simpler_cast(const Builder& b, const Node& node) {
  const Value operand = as_unary(node).operand;
  const ScalarType from = b.type_of(operand);
  if (from == node.type.scalar) return operand;
  if (!node.applies(Op::cast) || !b.graph()[operand].applies(Op::cast) || !ir::is_integer(from)) return std::nullopt;
  const Value source = as_unary(b.graph()[operand]).operand;
  const bool lossless = b.graph().bounds(source).within(ir::range_of(from));
  return lossless ? Simpler(b.cast(node.type.scalar, source)) : std::nullopt;
}

bool is_unrounded_product(const Node& node) { return node.applies(Op::multiply) && node.is_by_target(); }

/// Where an unrounded product meets its sum, the two become one `fma`. A negation on the way moves to a factor.
Simpler fused(const Builder& b, const Node& node) {
  if (!node.applies(Op::add) && !node.applies(Op::subtract) && !node.applies(Op::negate)) return std::nullopt;
  const auto [left, right] = as_binary(node);
  const bool on_right = is_unrounded_product(b.graph()[right]);
  Node product = b.graph()[on_right ? right : left];
  if (!is_unrounded_product(product)) return std::nullopt;
  product.location = node.location;
  Value& factor = as_binary(product).left;
  if (on_right && !node.applies(Op::add)) factor = b.apply(Op::negate, {factor});
  if (!node.applies(Op::negate)) {
    product.kind = ir::Apply{.op = Op::fma, .by_target = true};
    product.operands.push_back(on_right ? left : node.applies(Op::subtract) ? b.apply(Op::negate, {right}) : right);
  }
  return b.graph().add(std::move(product));
}

/// The powers that one exactly rounded operation gives.
Simpler simpler_power(const Builder& b, const Node& node) {
  const auto [base, exponent] = as_binary(node);
  if (node.is_by_target()) return std::nullopt;
  if (exponent == b.number(base, 1)) return base;
  if (exponent == b.number(base, 2)) return b.times(base, base);
  return exponent == b.number(base, -1) ? Simpler(b.apply(Op::divide, {b.number(base, 1), base})) : std::nullopt;
}

/// The rules that are right even if an operand may be poison.
Simpler simpler_with_faults(const Builder& b, const Node& node) {
  switch (node.as<ir::Apply>().op) {
    case Op::select:
      return simpler_select(b, node);
    case Op::logical_and:
    case Op::logical_or:
      return simpler_connective(b, node);
    case Op::logical_not: {
      const Node& operand = b.graph()[as_unary(node).operand];
      return operand.applies(Op::logical_not) ? Simpler(as_unary(operand).operand) : std::nullopt;
    }
    case Op::cast:
    case Op::bit_cast:
      return simpler_cast(b, node);
    case Op::pow:
      return simpler_power(b, node);
    default:
      return std::nullopt;
  }
}

/// The rules for integers that rest on proving which operand is larger.
Simpler simpler_by_order(const Builder& b, const Node& node) {
  Graph& graph = b.graph();
  const auto [left, right] = as_binary(node);
  const auto at_most = [&](Value x, Value y) { return is_at_most(graph, x, y); };
  const auto below = [&](Value x, Value y) { return is_at_most(graph, x, y, 1); };
  const auto decided = [&](bool proved_true, bool proved_false) {
    return proved_true || proved_false ? Simpler(b.boolean(proved_true)) : std::nullopt;
  };
  const Op op = node.as<ir::Apply>().op;
  switch (op) {
    case Op::less:
      return decided(below(left, right), at_most(right, left));
    case Op::less_equal:
      return decided(at_most(left, right), below(right, left));
    case Op::equal:
      return decided(left == right, below(left, right) || below(right, left));
    case Op::not_equal:
      return decided(below(left, right) || below(right, left), left == right);
    case Op::min:
    case Op::max:
      if (at_most(left, right)) return op == Op::min ? left : right;
      return only_if(at_most(right, left), op == Op::min ? right : left);
    case Op::abs:
      return only_if(graph.bounds(left).low >= 0, left);
    case Op::size_product:
      if (graph.bounds(graph.add(node)).low < 0) return std::nullopt;
      return b.times(left, right);
    default:
      return node.type.scalar == ScalarType::i64 ? canonical(graph, node) : std::nullopt;
  }
}

Value simplified_application(const Builder& b, Node node) {
  Graph& graph = b.graph();
  if (const Simpler value = fused(b, node)) return *value;
  if (const Simpler value = simpler_with_faults(b, node)) return *value;
  if (std::ranges::any_of(node.operands, [&](Value x) { return graph.can_fail(x); })) return graph.add(std::move(node));
  const auto [left, right] = as_binary(node);
  if (!ir::is_floating(graph.type_of(left))) {
    if (const Simpler value = simpler_by_order(b, node)) return *value;
  }
  if (ir::describe(node.as<ir::Apply>().op).commutative && right < left) std::swap(left, right);
  const Value value = graph.add(std::move(node));
  const ir::Interval& bounds = graph.bounds(value);
  return bounds.low == bounds.high ? graph.constant(graph.type_of(value), static_cast<ir::Bits>(bounds.low)) : value;
}

/// A read that never happens is zero, and one of a known element of a constant array is that element.
Simpler simpler_read(const Builder& b, const Node& read) {
  Graph& graph = b.graph();
  const ScalarType type = read.type.scalar;
  const auto [array, guard, indices] = as_read(read);
  if (graph.known(guard) == 0) return b.zero(type);
  const auto is_known = [&](Value value) { return graph.known(value).has_value(); };
  if (!graph[array].is<ir::Literal>() || !is_known(guard) || !std::ranges::all_of(indices, is_known)) return {};
  const auto position = static_cast<std::size_t>(graph.known(b.flatten(indices, graph[array].extents())).value_or(-1));
  const std::vector<std::byte>& bytes = *graph[array].as<ir::Literal>().bytes;
  if (position >= bytes.size() / ir::size_of(type)) return std::nullopt;
  return graph.constant(type, ir::load_scalar(type, &bytes[position * ir::size_of(type)]));
}

/// A result of a branch whose condition is known, or whose two sides agree on that result.
Simpler simpler_projection(const Graph& graph, const Node& project) {
  const auto [whole, k] = as_project(project);
  if (!graph[whole].is<ir::Cond>()) return std::nullopt;
  const auto [condition, yes, no] = as_cond(graph[whole]);
  if (const auto known = graph.known(condition)) return (*known != 0 ? yes : no).results[k];
  return only_if(yes.results[k] == no.results[k] && !graph.can_fail(condition), yes.results[k]);
}

/// Replaces the anchors, which are the node's last operands, by the scalar variables that they use.
void reduce_anchors(const Graph& graph, Node& node, Span anchors) {
  Values variables = graph.free_variables(anchors);
  std::erase_if(variables, [&](Value variable) { return graph[variable].type.rank > 0; });
  node.operands.resize(node.operands.size() - anchors.size());
  append(node.operands, variables);
}

Simpler simpler_report(const Graph& graph, Node& node) {
  const auto [failed, value, anchors, details] = as_report(node);
  const auto never_runs = [&](Value x) { return graph[x].is<ir::Counter>() && graph.known(graph.extent_of(x)) == 0; };
  if (graph.known(failed) == 0 || std::ranges::any_of(anchors, never_runs)) return value;
  reduce_anchors(graph, node, anchors);
  return std::nullopt;
}

}  // namespace

Value Builder::add(Node node) const {
  Simpler simpler = ir::trivial_value(graph(), node);
  if (simpler) return *simpler;
  if (node.is<ir::Apply>()) return simplified_application(*this, std::move(node));
  if (node.is<ir::Read>()) simpler = simpler_read(*this, node);
  if (node.is<ir::Project>()) simpler = simpler_projection(graph(), node);
  if (node.is<ir::Load>() && graph().known(as_load(node).guard) == 0) simpler = zero(node.type.scalar);
  if (node.is<ir::Report>()) simpler = simpler_report(graph(), node);
  if (node.is<ir::Store>()) reduce_anchors(graph(), node, as_store(node).anchors);
  return simpler ? *simpler : graph().add(std::move(node));
}

Value Builder::rounded(Value value) const {
  return is_unrounded_product(graph()[value]) ? apply(Op::multiply, graph()[value].operands) : value;
}

}  // namespace kiln::simplify

#include "specialise/kernels/operators.hpp"

#include <algorithm>
#include <limits>

#include "staging/simplify/rewriter.hpp"

namespace kiln::kernels {
namespace {

std::optional<ir::Bits> identity_of(Op op, ScalarType type) {
  return ir::with_type(type, [&]<class T>(T) -> std::optional<ir::Bits> {
    using Limits = std::numeric_limits<T>;
    switch (op) {
      case Op::add:  // Only -0 leaves every floating value as it is.
        return ir::to_bits(static_cast<T>(-0.0));
      case Op::bit_or:
      case Op::bit_xor:
      case Op::logical_or:
        return 0;
      case Op::multiply:
      case Op::logical_and:
        return ir::to_bits(T{1});
      case Op::bit_and:
        return ir::to_bits(static_cast<T>(-1));
      case Op::min:
        return ir::to_bits(Limits::has_infinity ? Limits::infinity() : Limits::max());
      case Op::max:
        return ir::to_bits(Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::min());
      case Op::fmin:
      case Op::fmax:
        return ir::to_bits(Limits::quiet_NaN());
      default:
        return std::nullopt;
    }
  });
}

/// The operation, if field `k` of the result is just that of the two elements' field `k`.
std::optional<Op> field_operation(const Graph& graph, const ir::Region& combine, std::size_t k) {
  const Node& node = graph[combine.results[k]];
  const Values sides = {left_side(combine)[k], right_side(combine)[k]};
  if (!node.is<ir::Apply>() || !std::ranges::is_permutation(node.operands, sides)) return std::nullopt;
  return node.as<ir::Apply>().op;
}

/// Equal nodes merge, so an operator commutes if exchanging its elements gives the very same values.
bool is_symmetric(const Graph& graph, const ir::Region& combine) {
  Graph scratch;
  const auto stand_in = [&](Value variable) { return scratch.variable(graph.type_of(variable)); };
  Values variables = each(combine.parameters, stand_in);
  const Values outside = graph.free_variables(combine.results);
  const Values stand_ins = each(outside, stand_in);
  const auto copy = [&] {
    simplify::Rewriter rewriter(graph, scratch);
    for (std::size_t k = 0; k < outside.size(); ++k) rewriter.replace(outside[k], stand_ins[k]);
    for (std::size_t k = 0; k < variables.size(); ++k) rewriter.replace(combine.parameters[k], variables[k]);
    return rewriter(combine.results);
  };
  const Values straight = copy();
  std::rotate(variables.begin(), variables.begin() + std::ssize(combine.results), variables.end());
  return copy() == straight;
}

}  // namespace

Laws laws_of(const Graph& graph, const ir::Region& combine) {
  std::vector<Op> operations;
  std::vector<ir::Bits> identity;
  for (std::size_t k = 0; k < combine.results.size(); ++k) {
    const auto op = field_operation(graph, combine, k);
    const auto neutral = op ? identity_of(*op, graph.type_of(combine.results[k])) : std::nullopt;
    if (!op || !neutral) return {is_symmetric(graph, combine), {}, {}};
    operations.push_back(*op);
    identity.push_back(*neutral);
  }
  return {true, operations, identity};
}

Laws laws_of(const Graph& graph, const Node& fold) {
  Laws laws = laws_of(graph, as_fold(fold).combine);
  laws.commutative = laws.commutative || fold.as<ir::Fold>().commutative;
  return laws;
}

}  // namespace kiln::kernels

// Turns arithmetic on halves, which are `float16` and `bfloat16`, into arithmetic on `float`s between conversions:
//
//   a * b + c      becomes      cast<f16>(cast<f32>(cast<f16>(cast<f32>(a) * cast<f32>(b))) + cast<f32>(c))
//
// No later pass drops such a pair of casts, so each operation rounds however it is fused. What is left for a back end
// is to move and choose halves, as it does any 16 bits, and to convert them to and from `float`.
#include <algorithm>

#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

bool computes_with_halves(const Graph& graph, const Node& node) {
  if (!node.is<ir::Apply>() || node.applies(Op::select) || node.applies(Op::bit_cast)) return false;
  return ir::is_half(node.type.scalar) || ir::is_half(graph.type_of(as_binary(node).left));
}

/// The operations that only set the sign bit need no conversion, which on a GPU would lose the sign of a NaN.
std::optional<Value> on_sign_bit(const ir::Builder& b, const Node& node) {
  const auto masked = [&](Op op, Value x, ir::Bits mask) {
    return b.apply(op, {b.convert(Op::bit_cast, ScalarType::u16, x), b.graph().constant(ScalarType::u16, mask)});
  };
  const auto [x, y] = as_binary(node);
  if (node.applies(Op::negate)) return masked(Op::bit_xor, x, 0x8000);
  if (node.applies(Op::abs)) return masked(Op::bit_and, x, 0x7fff);
  if (!node.applies(Op::copysign)) return std::nullopt;
  const Value size = masked(Op::bit_and, x, 0x7fff);
  return b.apply(Op::bit_or, {size, masked(Op::bit_and, y, 0x8000)});
}

}  // namespace

ir::Program widen_halves(ir::Program&& program, const Request& /*request*/) {
  const auto changes = [&](Value value) { return computes_with_halves(program.graph, program.graph[value]); };
  if (std::ranges::none_of(program.graph.reachable(program.roots()), changes)) return std::move(program);
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    if (!changes(value)) return copies.copy(value);
    Node node = copies.translate(value);
    const ScalarType type = node.type.scalar;
    if (const auto bits = on_sign_bit(b, node)) return b.convert(Op::bit_cast, type, *bits);
    node.operands = b.computable(node.operands);
    node.type.scalar = ir::computed_as(type);
    return b.cast(type, b.add(std::move(node)));
  });
}

}  // namespace kiln::passes

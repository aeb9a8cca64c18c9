// The scalar operations that are made of several of the IR's.
#include <array>

#include "staging/trace/scalars.hpp"

namespace kiln::trace {
namespace {

Value differs(const Builder& b, Value x, Value y) { return b.apply(Op::not_equal, {x, y}); }
Value is_nonzero(const Builder& b, Value x) { return differs(b, x, b.number(x, 0)); }
Value is_negative(const Builder& b, Value x) { return b.less(x, b.number(x, 0)); }

/// The bit at position `x[1]`, in the type of `x[0]`.
Value mask(const Builder& b, const Values& x) { return apply_to_scalars(b, Op::shift_left, {b.number(x[0], 1), x[1]}); }

/// Whether a truncated division with this remainder came out above the floor.
Value rounded_up(const Builder& b, Value rest, Value divisor) {
  const Value positive = b.less(b.number(rest, 0), rest);
  const Value negative = is_negative(b, rest);
  return b.select(is_negative(b, divisor), positive, negative);
}

Values sign(const Builder& b, const Values& x) {
  const Value not_positive = b.select(is_negative(b, x[0]), b.number(x[0], -1), x[0]);
  return {b.select(b.less(b.number(x[0], 0), x[0]), b.number(x[0], 1), not_positive)};
}

Values floor_div(const Builder& b, const Values& x) {
  if (ir::is_half(b.type_of(x[0]))) return {b.cast(b.type_of(x[0]), floor_div(b, b.computable(x)).front())};
  const bool floating = ir::is_floating(b.type_of(x[0]));
  const Value rest = b.apply(floating ? Op::fmod : Op::modulo, x);
  // `floor(a / b)` would be one too large where the quotient rounds up to a whole number.
  Value whole = b.apply(Op::divide, {floating ? b.minus(x[0], rest) : x[0], x[1]});
  if (floating) whole = b.select(is_finite(b, rest), b.apply(Op::rint, {whole}), b.apply(Op::divide, x));
  return {check_divisor(b, x[1], b.select(rounded_up(b, rest, x[1]), b.minus(whole, b.number(whole, 1)), whole))};
}

Values floor_mod(const Builder& b, const Values& x) {
  const bool floating = ir::is_floating(b.type_of(x[0]));
  const Value rest = b.apply(floating ? Op::fmod : Op::modulo, x);
  const Value result = b.select(rounded_up(b, rest, x[1]), b.plus(rest, x[1]), rest);
  if (floating) return {b.apply(Op::copysign, {result, x[1]})};
  if (!ir::is_signed_integer(b.type_of(rest))) return {check_divisor(b, x[1], rest)};
  // Clamping changes nothing, but shows the range to the passes, so that an index that wraps round needs no check.
  const Value zero = b.number(rest, 0);
  const Value one = b.number(rest, 1);
  const Value raised = b.max(result, b.min(b.plus(x[1], one), zero));
  return {check_divisor(b, x[1], b.min(raised, b.max(b.minus(x[1], one), zero)))};
}

Values shift(const Builder& b, const Values& x) {
  const Value count = b.to_index(x[1]);
  const Value right = b.apply(Op::shift_right, {x[0], b.apply(Op::negate, {count})});
  return {b.select(is_negative(b, count), right, b.apply(Op::shift_left, {x[0], count}))};
}

Values rotate_right(const Builder& b, const Values& x) {
  return {b.apply(Op::rotate_left, {x[0], b.apply(Op::negate, {b.cast(ScalarType::i64, x[1])})})};
}

Values signbit(const Builder& b, const Values& x) {
  const std::size_t bytes = ir::size_of(b.type_of(x[0]));
  const ScalarType bits = bytes == 2 ? ScalarType::i16 : bytes == 4 ? ScalarType::i32 : ScalarType::i64;
  return {is_negative(b, b.convert(Op::bit_cast, bits, x[0]))};
}

Values frexp(const Builder& b, const Values& x) {
  const Value log = b.apply(Op::ilogb, x);
  const Value regular = b.both(is_finite(b, x[0]), is_nonzero(b, x[0]));
  const Value exponent = b.select(regular, b.plus(log, b.number(log, 1)), b.number(log, 0));
  return {apply_to_scalars(b, Op::ldexp, {x[0], b.apply(Op::negate, {exponent})}), exponent};
}

Values modf(const Builder& b, const Values& x) {
  const Value whole = b.apply(Op::trunc, x);
  const Value fraction = b.select(is_infinite(b, x[0]), b.number(x[0], 0), b.minus(x[0], whole));
  return {b.apply(Op::copysign, {fraction, x[0]}), whole};
}

/// The quotient keeps its sign and its lowest three bits, as in C.
Values remquo(const Builder& b, const Values& x) {
  const Value unit = magnitude(b, x[1]);
  const Value reduced = b.apply(Op::fmod, {magnitude(b, x[0]), b.times(unit, b.number(unit, 8))});
  const Value excess = b.apply(Op::divide, {b.apply(Op::remainder, {reduced, unit}), unit});
  const Value whole = b.apply(Op::rint, {b.minus(b.apply(Op::divide, {reduced, unit}), excess)});
  const Value low = b.apply(Op::fmod, {whole, b.number(whole, 8)});
  return {b.apply(Op::remainder, x), b.cast(ScalarType::i32, b.apply(Op::copysign, {low, b.times(x[0], x[1])}))};
}

using B = const Builder&;
using X = const Values&;

// clang-format off
constexpr std::array table = std::to_array<DerivedOperation>({
    {Derived::greater, "operator>", [](B b, X x) -> Values { return {b.less(x[1], x[0])}; }},
    {Derived::greater_equal, "operator>=", [](B b, X x) -> Values { return {b.at_most(x[1], x[0])}; }},
    {Derived::clamp, "clamp", [](B b, X x) -> Values { return {b.min(b.max(x[0], x[1]), x[2])}; }},
    {Derived::sign, "sign", sign},
    {Derived::floor_div, "floor_div", floor_div},
    {Derived::floor_mod, "floor_mod", floor_mod},
    {Derived::set_bit, "set_bit", [](B b, X x) -> Values { return {b.apply(Op::bit_or, {x[0], mask(b, x)})}; }},
    {Derived::clear_bit, "clear_bit",
     [](B b, X x) -> Values { return {b.apply(Op::bit_and, {x[0], b.apply(Op::bit_not, {mask(b, x)})})}; }},
    {Derived::complement_bit, "complement_bit", [](B b, X x) -> Values { return {b.apply(Op::bit_xor, {x[0], mask(b, x)})}; }},
    {Derived::test_bit, "test_bit", [](B b, X x) -> Values { return {is_nonzero(b, b.apply(Op::bit_and, {x[0], mask(b, x)}))}; }},
    {Derived::shift, "shift", shift},
    {Derived::rotate_right, "rotr", rotate_right},
    {Derived::isnan, "isnan", [](B b, X x) -> Values { return {is_nan(b, x[0])}; }},
    {Derived::isinf, "isinf", [](B b, X x) -> Values { return {is_infinite(b, x[0])}; }},
    {Derived::isfinite, "isfinite", [](B b, X x) -> Values { return {is_finite(b, x[0])}; }},
    {Derived::signbit, "signbit", signbit},
    {Derived::frexp, "frexp", frexp},
    {Derived::modf, "modf", modf},
    {Derived::remquo, "remquo", remquo},
    {Derived::to_complex, "cast", [](B b, X x) -> Values { return {x[0], b.number(x[0], 0)}; }},
    {Derived::conj, "conj", [](B b, X x) -> Values { return {x[0], b.apply(Op::negate, {x[1]})}; }},
    {Derived::norm, "norm", [](B b, X x) -> Values { return {b.plus(b.times(x[0], x[0]), b.times(x[1], x[1]))}; }},
    {Derived::arg, "arg", [](B b, X x) -> Values { return {b.apply(Op::atan2, {x[1], x[0]})}; }},
});
// clang-format on

constexpr bool table_follows_enum() {
  for (std::size_t k = 0; k < table.size(); ++k) {
    if (table[k].op != static_cast<Derived>(k)) return false;
  }
  return table.back().op == Derived::arg;
}
static_assert(table_follows_enum());

}  // namespace

const DerivedOperation& describe(Derived op) { return table.at(static_cast<std::size_t>(op)); }

}  // namespace kiln::trace

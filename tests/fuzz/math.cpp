// Every scalar operation, on operands for which all targets must agree exactly.
#include <algorithm>
#include <cmath>
#include <map>

#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {
namespace {

using enum ScalarType;
using ir::Domain;
using ir::Form;

Staged without_nan(const Staged& x) { return select(compute(Derived::isnan, {x}), number(type_of(x), 3), x); }

bool is_inexact(Op op) {
  return (op >= Op::rsqrt && op <= Op::log1p) || (op >= Op::sin && op <= Op::tgamma) ||
         (op >= Op::pow && op <= Op::hypot);
}

// An inexact function is given one of 256 arguments, and its result is floor(clamp(f) + offset).
constexpr Index result_limit = 64;
constexpr Index offsets = 512;

/// The offset that keeps all 256 results furthest from a step. That is at least 1/1024, or over 100 ulp.
Index safest_offset(const ir::Operation& operation) {
  std::vector<double> results;
  for (int k = -128; k < 128; ++k) {
    const ir::Operands operands = {ir::to_bits(operation.arity == 1 ? k / 8.0 : (k >> 4) / 2.0),
                                   ir::to_bits(((k & 15) - 8) / 2.0)};
    const auto result = ir::from_bits<double>(operation.evaluate(f64, f64, operands));
    if (!std::isnan(result)) results.push_back(std::clamp<double>(result, -result_limit, result_limit));
  }
  std::pair<double, Index> best;
  for (Index offset = 0; offset < offsets; ++offset) {
    double margin = 1;
    for (const double y : results) {
      margin = std::min(margin, std::abs(std::remainder(y + static_cast<double>(offset) / offsets, 1.0)));
    }
    best = std::max(best, {margin, offset});
  }
  return best.second;
}

Staged inexact(const ir::Operation& operation, List operands) {
  // A half has too few digits to hold the offset.
  const ScalarType type = ir::computed_as(type_of(operands[0]));
  for (Staged& x : operands) {
    const Staged whole = operation.arity == 1 ? cast(x, i8) : compute(Op::shift_right, {cast(x, i8), index(4)});
    x = compute(Op::divide, {cast(whole, type), number(type, operation.arity == 1 ? 8 : 2)});
  }
  static std::map<Op, Index> known;
  if (!known.contains(operation.op)) known[operation.op] = safest_offset(operation);
  const Staged offset = compute(Op::divide, {number(type, known[operation.op]), number(type, offsets)});
  const Staged result = compute(operation.op, operands);
  const Staged clamped = compute(Derived::clamp, {result, number(type, -result_limit), number(type, result_limit)});
  return compute(Op::floor, {compute(Op::add, {clamped, offset})});
}

/// `divided` unless the divisor is an integer 0.
Staged guard_division(Dice& dice, const Context& context, const Staged& divisor, const Staged& divided) {
  if (ir::is_floating(type_of(divisor)) || (context.may_fail && dice.one_in(2))) return divided;
  return select(compute(Op::not_equal, {divisor, number(type_of(divisor), 0)}), divided, divisor);
}

Staged any_bit_cast(Dice& dice, const Staged& x) {
  if (ir::is_half(type_of(x))) return trace::bit_cast(without_nan(x), u16, nowhere);
  if (ir::is_floating(type_of(x))) return trace::bit_cast(without_nan(x), type_of(x) == f32 ? u32 : i64, nowhere);
  if (dice.one_in(2)) return trace::bit_cast(cast(x, i16), u16, nowhere);
  const Staged mantissa = compute(Op::bit_and, {cast(x, u32), number(u32, 0x807fffff)});
  return trace::bit_cast(compute(Op::bit_or, {mantissa, number(u32, 0x41000000)}), f32, nowhere);
}

Op any_op(Dice& dice) {
  const Op last = dice.one_in(4) ? Op::fma : Op::bit_cast;
  return static_cast<Op>(dice.below(static_cast<Index>(last) + 1));
}

Staged any_complex_operation(Dice& dice, const Context& context) {
  const ScalarType type = ir::computed_as(any_type(dice, Domain::floating));
  const auto operand = [&] {
    return join({tame(any_scalar(dice.scalar(), context, type)), tame(any_scalar(dice.scalar(), context, type))});
  };
  const Staged z = compute(dice.pick({Op::add, Op::subtract, Op::multiply}), {operand(), operand()});
  return dice.pick(fields_of(compute(Derived::conj, {z})));
}

}  // namespace

Staged any_table_operation(Dice dice, const Context& context) {
  const ir::Operation& operation = ir::describe(any_op(dice));
  const Op op = operation.op;
  if (operation.form == Form::choice || op == Op::size_product) return any_complex_operation(dice, context);

  List operands = {any_scalar(dice.scalar(), context)};
  if (!ir::contains(operation.domain, type_of(operands[0])))
    operands[0] = cast(operands[0], any_type(dice, operation.domain));
  if (op == Op::cast) return cast(operands[0], any_type(dice));
  if (op == Op::bit_cast) return any_bit_cast(dice, operands[0]);
  const ScalarType second = operation.form == Form::counted ? any_type(dice, Domain::integer) : type_of(operands[0]);
  while (std::ssize(operands) < operation.arity) operands.push_back(any_scalar(dice.scalar(), context, second));

  if (is_inexact(op)) return inexact(operation, operands);
  if (op == Op::multiply) operands = {tame(operands[0]), tame(operands[1])};
  if (op == Op::copysign) operands[1] = without_nan(operands[1]);
  if (op == Op::ldexp) operands[1] = compute(Op::bit_and, {operands[1], number(second, 7)});
  const Staged result = compute(op, operands);
  return op == Op::divide || op == Op::modulo ? guard_division(dice, context, operands[1], result) : result;
}

Staged any_derived_operation(Dice dice, const Context& context) {
  const auto op = static_cast<Derived>(dice.below(static_cast<Index>(Derived::remquo) + 1));
  const Domain domain = op <= Derived::sign ? Domain::number : op < Derived::isnan ? Domain::integer : Domain::floating;
  const ScalarType type = any_type(dice, domain);
  const auto operand = [&] { return any_scalar(dice.scalar(), context, type); };
  const Staged x = operand();
  switch (op) {
    case Derived::clamp:
      return compute(op, {x, operand(), operand()});
    case Derived::sign:
    case Derived::signbit:
      return compute(op, {ir::is_floating(type) ? without_nan(x) : x});
    case Derived::floor_div:
    case Derived::floor_mod: {
      const Staged divisor = operand();
      return guard_division(dice, context, divisor, compute(op, {x, divisor}));
    }
    case Derived::isnan:
    case Derived::isinf:
    case Derived::isfinite:
    case Derived::frexp:
    case Derived::modf:
      return dice.pick(fields_of(compute(op, {x})));
    default:
      return fields_of(compute(op, {x, operand()})).front();
  }
}

}  // namespace kiln::fuzz

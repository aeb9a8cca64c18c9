// Programs that round, and laws that must hold for them all the same.
//
// Targets may differ in the last bits of an array `s` that products, sums and math functions have made. But on each
// target it has one value, whoever reads it. So `s - s` is zero by whichever routes the two sides come, and so is the
// least of `maximum(s) - s`. A law's result is such a zero, which the interpreter gives too.
//
// Every step takes numbers from -1 to 1 to numbers in that range, so nothing overflows.
#include <array>

#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {
namespace {

using trace::Reduction;

Staged times(const Staged& a, const Staged& b) { return compute(Op::multiply, {a, b}); }
Staged plus(const Staged& a, const Staged& b) { return compute(Op::add, {a, b}); }
Staged minus(const Staged& a, const Staged& b) { return compute(Op::subtract, {a, b}); }
Staged over(const Staged& a, const Staged& b) { return compute(Op::divide, {a, cast(b, type_of(a))}); }
Staged tenths(const Staged& like, Index count) { return over(number(type_of(like), count), index(10)); }

/// A formula of the operands, which are scalars or arrays of one shape.
Staged any_formula(Dice dice, const List& operands, int depth = 2) {
  const Index kind = depth == 0 ? 0 : dice.below(12);
  if (kind == 0) return dice.pick(operands);
  const auto operand = [&] { return any_formula(dice.part(), operands, depth - 1); };
  const Staged a = operand();
  switch (kind) {
    case 1:
    case 2:
      return times(a, tenths(a, 3));
    case 3:
      return times(a, operand());
    case 4:
      return plus(times(a, tenths(a, 3)), times(operand(), tenths(a, 7)));
    case 5:
      return times(minus(times(a, operand()), operand()), tenths(a, 4));
    case 6:
      return minus(tenths(a, 1), times(a, tenths(a, 9)));
    case 7:
      return over(a, plus(times(a, a), tenths(a, 11)));
    case 8:
      return compute(dice.pick({Op::sin, Op::cos, Op::tanh, Op::erf, Op::atan, Op::cbrt, Op::negate}), {a});
    case 9:
      return compute(dice.pick({Op::exp, Op::exp2, Op::expm1}), {compute(Op::negate, {compute(Op::abs, {a})})});
    case 10:
      return compute(dice.pick({Op::sqrt, Op::log1p}), {compute(Op::abs, {a})});
    default:
      return compute(Op::pow, {compute(Op::abs, {a}), tenths(a, dice.pick({20, 5, 13}))});
  }
}

int some_axis(Dice& dice, const Array& xs) { return static_cast<int>(dice.below(xs.rank())); }

/// A reduction along an axis, repeated along it so that it has the array's shape.
Staged spread(Reduction kind, const Array& xs, int axis) {
  if (xs.rank() == 1) return trace::fill(xs.extent(0).value, trace::reduce(kind, xs.value, {}, nowhere), nowhere);
  trace::Axes axes(xs.ranges.size());
  axes[axis] = xs.extent(axis).value;
  return trace::replicate(trace::reduce(kind, xs.value, axis, nowhere), axes, nowhere);
}

/// An array of the same shape, which `xs` is rounded into.
Staged any_rounding_step(Dice dice, const Array& xs) {
  const int axis = some_axis(dice, xs);
  const Staged length = xs.extent(axis).value;
  const Staged mirrored = trace::reverse(xs.value, axis, nowhere);
  switch (dice.below(8)) {
    case 1:
      return any_formula(dice.part(), {xs.value, mirrored});
    case 2:
      return over(spread(Reduction::sum, xs, axis), length);
    case 3:
      return times(xs.value, over(spread(Reduction::sum, {times(xs.value, mirrored), xs.ranges}, axis), length));
    case 4: {
      const auto add = [](const List& both) { return compute(Op::add, both); };
      return over(trace::inclusive_scan(xs.value, axis, add, nowhere), length);
    }
    case 5: {
      const auto step = [own = dice.part()](const List& state) { return any_formula(own, {state.back()}); };
      return map(xs, [&](const Staged& x) { return trace::for_loop(index(3), x, step, nowhere); }).value;
    }
    case 6:
      return any_formula(dice.part(), {xs.value});
    default:
      return map(xs, [&](const Staged& x) { return any_formula(dice.part(), {x}); }).value;
  }
}

Array any_rounded_array(Dice dice, const Context& context) {
  Array xs = any_array(dice.child(Sort::array, -3), context, dice.pick({1, 2}));
  for (int axis = 0; axis < xs.rank(); ++axis) xs = non_empty(xs, axis);
  xs = convert(convert(xs, {ScalarType::i8}), {any_type(dice, ir::Domain::floating)});
  xs.value = over(xs.value, index(131));
  for (Index left = dice.between(1, 3); left > 0; --left) xs.value = any_rounding_step(dice.part(), xs);
  return xs;
}

/// The same elements, by another way through the compiler.
Staged any_detour(Dice dice, const Array& s) {
  const int axis = some_axis(dice, s);
  const auto mirror = [&](const Staged& xs) { return trace::reverse(xs, axis, nowhere); };
  const Staged flat = trace::flatten(s.value, nowhere);
  const auto unflatten = [&](const Staged& xs) {
    return trace::reshape(xs, trace::shape_of(s.value, nowhere), nowhere);
  };
  switch (dice.below(6)) {
    case 1:
      return mirror(mirror(s.value));
    case 2:
      return unflatten(trace::gather(flat, trace::iota(trace::size_of(flat, nowhere), nowhere), nowhere));
    case 3: {
      const auto is_number = [](const List& x) { return compute(Op::equal, {x[0], x[0]}); };
      return unflatten(trace::filter(flat, is_number, nowhere));
    }
    case 4:
      return trace::for_loop(index(2), s.value, [&](const List& state) { return mirror(state.back()); }, nowhere);
    case 5: {
      const Staged cut = compute(Op::divide, {s.extent(axis).value, index(2)});
      return trace::concat(trace::take(s.value, cut, axis, nowhere), trace::drop(s.value, cut, axis, nowhere), axis,
                           nowhere);
    }
    default:
      return s.value;
  }
}

}  // namespace

Staged any_law(Dice dice, const Context& context) {
  const Array s = any_rounded_array(dice.part(), context);
  const Staged flat = trace::flatten(s.value, nowhere);
  const auto whole = [](Reduction kind, const Staged& xs) { return trace::reduce(kind, xs, {}, nowhere); };
  const auto gap = [](const Staged& a, const Staged& b) { return compute(Op::abs, {minus(a, b)}); };
  switch (dice.below(6)) {
    case 1:
      return whole(Reduction::minimum, gap(whole(Reduction::maximum, s.value), s.value));
    case 2: {
      const int axis = some_axis(dice, s);
      return spread(Reduction::minimum, {gap(spread(Reduction::maximum, s, axis), s.value), s.ranges}, axis);
    }
    case 3:
      return gap(trace::element_at(flat, whole(Reduction::argmax, flat), nowhere), whole(Reduction::maximum, s.value));
    case 4:
      return whole(Reduction::minimum, gap(s.value, trace::element_at(flat, index(0), nowhere)));
    case 5:
      return gap(trace::element_at(trace::sort(flat, nowhere), index(0), nowhere), whole(Reduction::minimum, s.value));
    default:
      return gap(s.value, any_detour(dice.part(), s));
  }
}

}  // namespace kiln::fuzz

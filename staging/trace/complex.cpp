// The textbook's formulas fail at the ends of the range: a square overflows although the quotient would not, or an
// infinity meets a zero and leaves NaN. `std::complex` follows Annex G of the C standard there, in which a number is
// *infinite* if either part is, even when the other is NaN. The operations below do the same. They choose between
// values and never branch, so that a loop over them still vectorises.
#include "staging/trace/complex.hpp"

#include <cmath>

namespace kiln::trace {
namespace {

Value over(const Builder& b, Value x, Value y) { return apply_to_scalars(b, Op::divide, {x, y}); }
Value negated(const Builder& b, Value x) { return b.apply(Op::negate, {x}); }
Value with_sign(const Builder& b, double size, Value of) { return b.apply(Op::copysign, {b.number(of, size), of}); }
Values conjugate(const Builder& b, const Values& z) { return {z[0], negated(b, z[1])}; }
bool is_single(const Builder& b, Value x) { return b.type_of(x) == ScalarType::f32; }

/// `factor` where the condition holds, and 1 elsewhere.
Value factor_if(const Builder& b, Value condition, Value like, double factor) {
  return b.select(condition, b.number(like, factor), b.number(like, 1));
}

Value has_infinite_part(const Builder& b, const Values& z) {
  return b.either(is_infinite(b, z[0]), is_infinite(b, z[1]));
}
Value has_finite_parts(const Builder& b, const Values& z) { return b.both(is_finite(b, z[0]), is_finite(b, z[1])); }

/// A real operand has no imaginary part to add, and adding a zero instead would lose the sign of -0.
Values sum_or_difference(const Builder& b, Op op, const Values& x, const Values& y) {
  const Value real = b.apply(op, {x[0], y[0]});
  if (y.size() == 1) return {real, x[1]};
  if (x.size() == 1) return {real, op == Op::add ? y[1] : negated(b, y[1])};
  return {real, b.apply(op, {x[1], y[1]})};
}

/// Each part of a product is the sum of two terms. (inf + inf i)(1 + 0 i) has inf - NaN and NaN + inf, so both parts
/// would be NaN although the product is infinite. In that case alone, an infinite term wins over a NaN.
///
/// A square can come to that only if its operand has a NaN part already. It is left plain, since iterations such as
/// z * z + c do little else, and would take twice as long.
Values product(const Builder& b, const Values& x, const Values& y) {
  Values plain = b.plain_product(x, y);
  if (x.size() == 1 || y.size() == 1 || x == y || !ir::is_floating(b.type_of(x[0]))) return plain;
  // A part with an infinite term is either NaN or that term, so it is enough to ask about the other part.
  const auto recovered = [&](Value part, Value other_part, Value first, Value second) {
    const Value term = b.select(is_nan(b, first), second, first);
    return b.select(b.both(is_nan(b, other_part), is_infinite(b, term)), term, part);
  };
  return {recovered(plain[0], plain[1], b.times(x[0], y[0]), negated(b, b.times(x[1], y[1]))),
          recovered(plain[1], plain[0], b.times(x[0], y[1]), b.times(x[1], y[0]))};
}

/// Smith's method, for finite operands. With |c| >= |d| and r = d / c, the quotient of a + b i by c + d i is
/// ((a + b r) + (b - a r) i) / (c + d r), in which nothing is squared. Scaling by powers of two, which is exact, keeps
/// the sums and the products with r inside the range.
Values finite_quotient(const Builder& b, const Values& x, const Values& y) {
  const bool single = is_single(b, x[0]);
  const double half_range = std::ldexp(1, single ? 63 : 511);
  const double most_of_range = std::ldexp(1, single ? 120 : 1000);
  const auto size = [&](const Values& z) { return b.plus(magnitude(b, z[0]), magnitude(b, z[1])); };

  const Value in_order = b.at_most(magnitude(b, y[1]), magnitude(b, y[0]));
  const Values u = b.select(in_order, x, {x[1], x[0]});
  const Values v = b.select(in_order, y, {y[1], y[0]});

  // A ratio that would underflow is held larger, and each product with it is made smaller again.
  const Value lopsided = b.less(b.times(magnitude(b, v[1]), b.number(v[1], most_of_range)), magnitude(b, v[0]));
  const Value ratio = over(b, b.times(v[1], factor_if(b, lopsided, v[1], most_of_range)), v[0]);
  const Value correction = factor_if(b, lopsided, v[1], 1 / most_of_range);
  const auto times_ratio = [&](Value part) { return b.times(b.times(part, ratio), correction); };

  // Scaling both operands alike leaves the quotient as it is: up if there is room, and down if a sum could overflow.
  const Value larger = b.select(b.less(size(x), size(y)), size(y), size(x));
  const Value scale = b.select(b.less(larger, b.number(larger, half_range)), b.number(larger, half_range),
                               factor_if(b, is_infinite(b, larger), larger, 0.5));
  const Values top = b.plain_product(u, {scale});
  const Values bottom = b.plain_product(v, {scale});

  const Value divisor = b.plus(bottom[0], times_ratio(bottom[1]));
  const Value cross = times_ratio(top[0]);
  return {over(b, b.plus(top[0], times_ratio(top[1])), divisor),
          over(b, b.select(in_order, b.minus(top[1], cross), b.minus(cross, top[1])), divisor)};
}

Values quotient(const Builder& b, const Values& x, const Values& y) {
  if (y.size() == 1) return {over(b, x[0], y[0]), over(b, x[1], y[0])};
  if (!ir::is_floating(b.type_of(y[0]))) {
    return quotient(b, b.plain_product(x, conjugate(b, y)), describe(Derived::norm).build(b, y));
  }
  const Value zero = b.number(y[0], 0);
  const auto each_part = [](const Values& z, const auto& f) { return Values{f(z[0]), f(z[1])}; };

  // Where one operand is infinite, only the direction of the quotient is left to find. It is that of x times the
  // conjugate of y, in which the infinite operand's finite part counts for nothing.
  const Values x_way = each_part(x, [&](Value part) { return b.select(is_infinite(b, part), part, zero); });
  const Values infinite = product(b, x_way, conjugate(b, y));
  const Values y_way =
      each_part(y, [&](Value part) { return b.select(is_infinite(b, part), with_sign(b, 1, part), zero); });
  const Values zeros =
      each_part(b.plain_product(x, conjugate(b, y_way)), [&](Value part) { return with_sign(b, 0, part); });

  Values result = finite_quotient(b, x, y);
  result = b.select(b.both(has_infinite_part(b, x), has_finite_parts(b, y)), infinite, result);
  result = b.select(b.both(has_finite_parts(b, x), has_infinite_part(b, y)), zeros, result);
  const Value by_zero = b.both(b.equal(y[0], zero), b.equal(y[1], zero));
  return b.select(by_zero, b.plain_product(x, {with_sign(b, infinity, y[0])}), result);
}

/// e^a (cos b + i sin b). e^a may overflow where its product with a small sine does not, so up to two large factors of
/// it are taken out, and applied to the cosine and the sine first.
Values exponential(const Builder& b, const Values& z) {
  const double largest = is_single(b, z[0]) ? 88 : 709;  // The largest whole number whose exponential is finite.
  const Value zero = b.number(z[0], 0);
  Value rest = z[0];
  Values way = {b.apply(Op::cos, {z[1]}), b.apply(Op::sin, {z[1]})};
  for (int step = 0; step < 2; ++step) {
    const Value too_large = b.less(b.number(rest, largest), rest);
    rest = b.select(too_large, b.minus(rest, b.number(rest, largest)), rest);
    way = b.plain_product(way, {factor_if(b, too_large, rest, std::exp(largest))});
  }
  const Value size = b.apply(Op::exp, {rest});
  Values result = b.plain_product(way, {size});

  // An angle that is not finite has no cosine or sine, but a size of exactly zero or infinity is still known.
  const Values without_angle = {size, b.select(b.less(z[0], zero), with_sign(b, 0, z[1]), result[1])};
  result = b.select(b.both(is_infinite(b, z[0]), b.negation(is_finite(b, z[1]))), without_angle, result);
  // A real exponent gives that same zero. Scaling it changes nothing but its derivative.
  const Value on_real_axis = b.times(z[1], b.select(is_finite(b, size), size, b.number(size, 1)));
  return {result[0], b.select(b.equal(z[1], zero), on_real_axis, result[1])};
}

}  // namespace

Values as_complex(const Builder& b, const Values& x) { return x.size() == 2 ? x : Values{x[0], b.number(x[0], 0)}; }

Values apply_to_complex(const Builder& b, Op op, const Elements& operands) {
  const Values& x = operands.front();
  const Values& y = operands.back();
  switch (op) {
    case Op::multiply:
      return product(b, x, y);
    case Op::divide:
      return quotient(b, as_complex(b, x), y);
    case Op::abs:
      return {b.apply(Op::hypot, x)};
    case Op::exp:
      return exponential(b, x);
    case Op::negate:
      return {negated(b, x[0]), negated(b, x[1])};
    default:
      return sum_or_difference(b, op, x, y);
  }
}

}  // namespace kiln::trace

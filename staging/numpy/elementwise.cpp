// Functions of single elements.
#include <cmath>

#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {
namespace {

Values log_of_sum(const Builder& b, const Elements& xs) {
  const Value x = b.computable(xs[0][0]);
  const Value y = b.computable(xs[1][0]);
  // With `max` and `abs`, the derivative would be wrong where the two are equal.
  const Values ordered = b.select(b.less(x, y), Values{y, x}, Values{x, y});
  const Value general = b.plus(ordered[0], b.apply(Op::log1p, {b.apply(Op::exp, {b.minus(ordered[1], ordered[0])})}));
  // Two equal infinities have no difference.
  return {b.cast(b.type_of(xs[0][0]), b.select(b.both(b.equal(x, y), is_infinite(b, x)), x, general))};
}

/// By repeated squaring. Of a constant exponent, only the products that it needs remain.
Value whole_power(const Builder& b, Value base, Value exponent) {
  Value result = b.number(base, 1);
  for (Index bit = 0; bit < static_cast<Index>(8 * ir::size_of(b.type_of(base))); ++bit) {
    const Value shifted = b.apply(Op::shift_right, {exponent, b.index(bit)});
    const Value is_set = b.cast(ScalarType::boolean, b.apply(Op::bit_and, {shifted, b.number(exponent, 1)}));
    result = b.select(is_set, b.times(result, base), result);
    base = b.times(base, base);
  }
  return or_fault(b, b.at_most(b.number(exponent, 0), exponent), result, "an integer has no power {}",
                  {b.to_index(exponent)});
}

Values raised(const Builder& b, const Elements& xs) {
  const Value base = xs[0][0];
  const Value exponent = xs[1][0];
  if (!ir::is_floating(b.type_of(base))) return {whole_power(b, base, exponent)};
  return {exponent == b.number(base, 2) ? b.times(base, base) : b.apply(Op::pow, {base, exponent})};
}

Values floored_remainder(const Builder& b, const Elements& xs) {
  return describe(Derived::floor_mod).build(b, {xs[0][0], xs[1][0]});
}

Values floored_quotient(const Builder& b, const Elements& xs) {
  const Value x = xs[0][0];
  const Value y = xs[1][0];
  const Value whole = describe(Derived::floor_div).build(b, {x, y}).front();
  if (!ir::is_floating(b.type_of(x))) return {whole};
  // An infinity leaves no remainder, so NumPy gives it no whole quotient either.
  return {b.select(b.both(is_infinite(b, x), is_true(b, {y})), not_a_number(b, x), whole)};
}

struct ElementwiseFunction {
  std::string_view name;
  Values (*meaning)(const Builder& b, const Elements& xs);
};

ElementwiseFunction described(Elementwise function) {
  using B = const Builder&;
  using X = const Elements&;
  // clang-format off
  switch (function) {
    case Elementwise::where: return {"np::where", [](B b, X xs) { return b.select(xs[0][0], xs[1], xs[2]); }};
    case Elementwise::maximum: return {"np::maximum", [](B b, X xs) { return Values{b.max(xs[0][0], xs[1][0])}; }};
    case Elementwise::minimum: return {"np::minimum", [](B b, X xs) { return Values{b.min(xs[0][0], xs[1][0])}; }};
    case Elementwise::clip: return {"np::clip", [](B b, X xs) { return Values{b.min(b.max(xs[0][0], xs[1][0]), xs[2][0])}; }};
    case Elementwise::square: return {"np::square", [](B b, X xs) { return apply_to_elements(b, Op::multiply, {xs[0], xs[0]}); }};
    case Elementwise::logaddexp: return {"np::logaddexp", log_of_sum};
    case Elementwise::remainder: return {"np::remainder", floored_remainder};
    case Elementwise::floor_divide: return {"np::floor_divide", floored_quotient};
    case Elementwise::power: break;
  }
  // clang-format on
  return {"np::power", raised};
}

PortValues compared_closely(const Builder& b, const Staged& first, const Staged& second, const Closeness& closeness) {
  return zipped(b, {b.open(first), b.open(second)}, [&](Elements xs) {
    for (Values& x : xs) {
      x[0] = ir::is_floating(b.type_of(x[0])) ? b.computable(x[0]) : in_double(b, x[0]);
    }
    const auto size = [&](const Values& x) { return apply_to_elements(b, Op::abs, {x}).front(); };
    const auto has_nan = [&](const Values& x) { return apply_to_elements(b, Op::not_equal, {x, x}).front(); };
    const Value scale = size(xs[1]);
    const Value allowed =
        b.plus(b.number(scale, closeness.absolute), b.times(b.number(scale, closeness.relative), scale));
    const Value near = b.both(b.at_most(size(apply_to_elements(b, Op::subtract, xs)), allowed), is_finite(b, scale));
    const Value close = b.either(near, apply_to_elements(b, Op::equal, xs).front());
    return Values{closeness.equal_nan ? b.either(close, b.both(has_nan(xs[0]), has_nan(xs[1]))) : close};
  });
}

}  // namespace

Staged apply(Elementwise function, const List& operands, Location where) {
  const ElementwiseFunction chosen = described(function);
  const Builder b(chosen.name, where);
  const Ports arrays = each(operands, [&](const Staged& x) { return b.open(x); });
  return b.wrap(zipped(b, arrays, [&](const Elements& xs) { return chosen.meaning(b, xs); }));
}

Staged round(const Staged& x, int decimals, Location where) {
  const Builder b("np::round", where);
  return through_float(b, x, [&](const Staged& wide) {
    return b.wrap(mapped(b, b.open(wide), [&](const Values& element) {
      if (decimals == 0) return Values{b.apply(Op::rint, element)};
      // Only the positive powers of ten are exact.
      const Value scale = b.number(element[0], std::pow(10.0, std::abs(static_cast<double>(decimals))));
      const Value whole = b.apply(Op::rint, {b.apply(decimals > 0 ? Op::multiply : Op::divide, {element[0], scale})});
      return Values{b.apply(decimals > 0 ? Op::divide : Op::multiply, {whole, scale})};
    }));
  });
}

Staged isclose(const Staged& x, const Staged& y, const Closeness& closeness, Location where) {
  const Builder b("np::isclose", where);
  return b.wrap(compared_closely(b, x, y, closeness));
}

Staged allclose(const Staged& x, const Staged& y, const Closeness& closeness, Location where) {
  const Builder b("np::allclose", where);
  const PortValues close = compared_closely(b, x, y, closeness);
  if (close.extents.empty()) return b.wrap(close);
  return b.wrap_element({folded(b, close.extents, Op::bit_and, b.boolean(true),
                                [&](const Values& at) { return b.read(close, at).front(); })});
}

}  // namespace kiln::trace::numpy

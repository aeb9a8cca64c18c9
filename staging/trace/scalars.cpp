#include "staging/trace/scalars.hpp"

#include <algorithm>

namespace kiln::trace {
namespace {

Value over(const Builder& b, Value x, Value y) { return apply_to_scalars(b, Op::divide, {x, y}); }

Values as_complex(const Builder& b, const Values& x) { return x.size() == 2 ? x : Values{x[0], b.number(x[0], 0)}; }

Values complex_product(const Builder& b, const Values& x, const Values& y) {
  if (x.size() == 1) return {b.times(x[0], y[0]), b.times(x[0], y[1])};
  if (y.size() == 1) return {b.times(x[0], y[0]), b.times(x[1], y[0])};
  return {b.minus(b.times(x[0], y[0]), b.times(x[1], y[1])), b.plus(b.times(x[0], y[1]), b.times(x[1], y[0]))};
}

Values complex_quotient(const Builder& b, const Values& x, const Values& y) {
  if (y.size() == 1) return {over(b, x[0], y[0]), over(b, x[1], y[0])};
  if (!ir::is_floating(b.type_of(y[0]))) {
    return complex_quotient(b, complex_product(b, x, describe(Derived::conj).build(b, y)),
                            describe(Derived::norm).build(b, y));
  }
  // Smith's method divides by the divisor's larger part first, so that no square overflows.
  const Value in_order = b.at_most(b.apply(Op::abs, {y[1]}), b.apply(Op::abs, {y[0]}));
  const Values u = b.select(in_order, x, {x[1], x[0]});
  const Values v = b.select(in_order, y, {y[1], y[0]});
  const Value ratio = over(b, v[1], v[0]);
  const Value scale = b.plus(v[0], b.times(v[1], ratio));
  const Value cross = b.times(u[0], ratio);
  return {over(b, b.plus(u[0], b.times(u[1], ratio)), scale),
          over(b, b.select(in_order, b.minus(u[1], cross), b.minus(cross, u[1])), scale)};
}

Values apply_to_complex(const Builder& b, Op op, const Elements& operands) {
  const Values x = as_complex(b, operands.front());
  const Values y = as_complex(b, operands.back());
  switch (op) {
    case Op::multiply:
      return complex_product(b, operands[0], operands[1]);
    case Op::divide:
      return complex_quotient(b, x, operands[1]);
    case Op::abs:
      return {b.apply(Op::hypot, x)};
    case Op::exp:
      return complex_product(b, {b.apply(Op::exp, {x[0]})}, {b.apply(Op::cos, {x[1]}), b.apply(Op::sin, {x[1]})});
    case Op::negate:
      return {b.apply(op, {x[0]}), b.apply(op, {x[1]})};
    default:
      return {b.apply(op, {x[0], y[0]}), b.apply(op, {x[1], y[1]})};
  }
}

Value compare_fields(const Builder& b, Op op, Values x, Values y) {
  if (x.size() != y.size()) return compare_fields(b, op, as_complex(b, x), as_complex(b, y));
  Value result = b.boolean(op == Op::equal);
  for (std::size_t k = 0; k < x.size(); ++k) {
    result = b.apply(op == Op::equal ? Op::logical_and : Op::logical_or, {result, b.apply(op, {x[k], y[k]})});
  }
  return result;
}

}  // namespace

Value check_divisor(const Builder& b, Value divisor, Value value) {
  if (ir::is_floating(b.type_of(divisor))) return value;
  return b.check(ir::Site::Kind::fault, "integer division by zero",
                 b.apply(Op::not_equal, {divisor, b.number(divisor, 0)}), value, {});
}

Value apply_to_scalars(const Builder& b, Op op, Values operands) {
  if (ir::describe(op).form == ir::Form::counted) {
    // A rotation counts modulo the width, which wrapping keeps and saturation would not.
    operands[1] = op == Op::rotate_left ? b.cast(ScalarType::i64, operands[1]) : b.to_index(operands[1]);
  }
  const Value result = b.apply(op, operands);
  return op == Op::divide || op == Op::modulo ? check_divisor(b, operands[1], result) : result;
}

Values apply_to_elements(const Builder& b, Op op, const Elements& operands) {
  if (op == Op::equal || op == Op::not_equal) return {compare_fields(b, op, operands[0], operands[1])};
  if (std::ranges::any_of(operands, [](const Values& fields) { return fields.size() == 2; })) {
    return apply_to_complex(b, op, operands);
  }
  Values scalars;
  for (const Values& fields : operands) scalars.push_back(fields.front());
  return {apply_to_scalars(b, op, std::move(scalars))};
}

PortValues select_over(const Builder& b, const Values& extents, Value condition, const PortValues& first,
                       const PortValues& second) {
  if (extents.empty()) return {{}, b.select(condition, first.fields, second.fields)};
  return b.generate(extents, [&](const Values& at) {
    const Values chosen = b.read(first, at, condition);
    return b.select(condition, chosen, b.read(second, at, b.negation(condition)));
  });
}

PortValues select_port(const Builder& b, Value condition, const PortValues& first, const PortValues& second) {
  Values extents;
  for (std::size_t k = 0; k < first.extents.size(); ++k) {
    const bool same = first.extents[k] == second.extents[k];
    extents.push_back(same ? first.extents[k] : b.select(condition, first.extents[k], second.extents[k]));
  }
  return select_over(b, extents, condition, first, second);
}

}  // namespace kiln::trace

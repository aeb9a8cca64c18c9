#include "staging/trace/scalars.hpp"

#include <algorithm>

#include "staging/trace/complex.hpp"

namespace kiln::trace {
namespace {

Value compare_fields(const Builder& b, Op op, Values x, Values y) {
  if (x.size() != y.size()) return compare_fields(b, op, as_complex(b, x), as_complex(b, y));
  Value result = b.boolean(op == Op::equal);
  for (std::size_t k = 0; k < x.size(); ++k) {
    result = b.apply(op == Op::equal ? Op::logical_and : Op::logical_or, {result, b.apply(op, {x[k], y[k]})});
  }
  return result;
}

/// An element of one side of a choice between arrays. The guard keeps the read in range, and saves a load where the
/// side is not taken. A side that is computed and has the result's shape gets none: under two guards, fusion could not
/// share the work that both sides have in common.
Values read_side(const Builder& b, const PortValues& side, const Values& at, const Values& extents, Value taken) {
  const auto is_computed = [&](Value array) { return b.graph().maker_of<ir::Generate>(array) != nullptr; };
  if (side.extents == extents && std::ranges::all_of(side.fields, is_computed)) return b.read(side, at);
  for (std::size_t k = 0; k < side.extents.size(); ++k) {
    const bool is_checked_more = side.extents[k] != extents[k] && b.graph().can_fail(side.extents[k]);
    if (is_checked_more && b.scope().in_element) taken = b.both(taken, b.less(at[k], side.extents[k]));
  }
  return b.read(side, at, taken);
}

/// `nextafter` for halves. It is the one operation that cannot go through `float`, whose step would be rounded away.
Value next_half(const Builder& b, Value from, Value towards) {
  const Value bits = b.convert(Op::bit_cast, ScalarType::u16, from);
  const auto with_bits = [&](Value x) { return b.convert(Op::bit_cast, b.type_of(from), x); };
  const Value zero = b.number(from, 0);
  const Value one = b.number(bits, 1);
  const Value grows = b.equal(b.less(from, towards), b.less(zero, from));
  const Value neighbour = with_bits(b.select(grows, b.plus(bits, one), b.minus(bits, one)));
  const Value next = b.select(b.equal(from, zero), b.apply(Op::copysign, {with_bits(one), towards}), neighbour);
  const Value stays = b.either(b.equal(from, towards), is_nan(b, towards));
  return b.select(stays, towards, b.select(is_nan(b, from), from, next));
}

}  // namespace

Value check_divisor(const Builder& b, Value divisor, Value value) {
  if (ir::is_floating(b.type_of(divisor))) return value;
  return b.check(b.site(ir::Site::Kind::fault, "integer division by zero"),
                 b.apply(Op::not_equal, {divisor, b.number(divisor, 0)}), value, {});
}

Value apply_to_scalars(const Builder& b, Op op, Values operands) {
  if (op == Op::nextafter && ir::is_half(b.type_of(operands[0]))) return next_half(b, operands[0], operands[1]);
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
  Values scalars = each(operands, [&](const Values& fields) { return fields.front(); });
  return {apply_to_scalars(b, op, std::move(scalars))};
}

PortValues select_over(const Builder& b, const Values& extents, Value condition, const PortValues& first,
                       const PortValues& second) {
  if (extents.empty()) return {{}, b.select(condition, first.fields, second.fields)};
  return b.generate(extents, [&](const Values& at) {
    const Values chosen = read_side(b, first, at, extents, condition);
    return b.select(condition, chosen, read_side(b, second, at, extents, b.negation(condition)));
  });
}

PortValues select_port(const Builder& b, Value condition, const PortValues& first, const PortValues& second) {
  Values extents;
  for (std::size_t k = 0; k < first.extents.size(); ++k) {
    // Within an element function, two extents that differ only in their checks must not come to depend on the element.
    const auto [yes, no] = std::pair(first.extents[k], second.extents[k]);
    const auto shared = yes == no || b.scope().in_element ? b.tracer().extents.shared(yes, no) : std::nullopt;
    extents.push_back(shared ? *shared : b.select(condition, yes, no));
  }
  return select_over(b, extents, condition, first, second);
}

}  // namespace kiln::trace

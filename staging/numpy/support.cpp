#include "staging/numpy/support.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "staging/trace/broadcast.hpp"

namespace kiln::trace::numpy {

std::size_t axis_among(const Builder& b, std::size_t rank, int axis) { return axis_of(b, {Values(rank), {}}, axis); }

AxisOrder axes_among(const Builder& b, std::size_t rank, AxisList axes) {
  AxisOrder found;
  for (const int axis : axes) {
    const std::size_t k = axis_among(b, rank, axis);
    if (std::ranges::count(found, k) > 0) b.reject(fmt::format("axis {} is given twice", k));
    found.push_back(k);
  }
  return found;
}

AxisOrder other_axes(std::size_t rank, const AxisOrder& listed) {
  AxisOrder others;
  for (std::size_t k = 0; k < rank; ++k) {
    if (std::ranges::count(listed, k) == 0) others.push_back(k);
  }
  return others;
}

Values with_axis(Values values, std::size_t axis, Value value) {
  values[axis] = value;
  return values;
}

Values plus_axis(Values values, std::size_t axis, Value value) {
  values.insert(values.begin() + static_cast<std::ptrdiff_t>(axis), value);
  return values;
}

Values minus_axis(Values values, std::size_t axis) {
  values.erase(values.begin() + static_cast<std::ptrdiff_t>(axis));
  return values;
}

Values of_axes(const Values& values, const AxisOrder& axes) {
  return each(axes, [&](std::size_t axis) { return values[axis]; });
}

Values to_axes(const Values& values, const AxisOrder& axes) {
  Values placed(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) placed[axes[k]] = values[k];
  return placed;
}

Value open_offset(const Builder& b, const Staged& offset) {
  return b.min(b.max(open_count(b, offset), b.index(-ir::max_size)), b.index(ir::max_size));
}

Value wrapped(const Builder& b, Value i, Value period) {
  return describe(Derived::floor_mod).build(b, {i, b.max(period, b.index(1))}).front();
}

Values zeros_as(const Builder& b, const Values& like) {
  return each(like, [&](Value field) { return b.zero(b.type_of(field)); });
}

Value is_true(const Builder& b, const Values& fields) {
  Value found = b.boolean(false);
  for (const Value field : fields) found = b.either(found, b.cast(ScalarType::boolean, field));
  return found;
}

Values widened(const Builder& b, const Values& fields) {
  return each(fields, [&](Value field) {
    const ScalarType type = b.type_of(field);
    if (ir::is_floating(type)) return field;
    return b.cast(ir::is_unsigned_integer(type) ? ScalarType::u64 : ScalarType::i64, field);
  });
}

Value or_fault(const Builder& b, Value condition, Value value, std::string_view problem, const Values& details) {
  return b.check(b.site(ir::Site::Kind::fault, fmt::format("{}: {}", b.name(), problem)), condition, value, details);
}

Staged through_float(const Builder& b, const Staged& xs, const std::function<Staged(const Staged&)>& f) {
  const ScalarType type = xs.field_types().front();
  if (!ir::is_half(type)) return f(xs);
  const Location where = b.scope().location;
  return trace::cast(f(trace::cast(xs, ScalarType::f32, where)), type, where);
}

Values element_of(const Builder& b, const PortValues& xs, const Values& at, std::optional<Value> guard) {
  if (!xs.extents.empty()) return b.read(xs, at, guard);
  return guard ? b.select(*guard, xs.fields, zeros_as(b, xs.fields)) : xs.fields;
}

PortValues viewed(const Builder& b, const PortValues& xs, const Values& extents, const ElementFunction& source) {
  return b.generate(extents, [&](const Values& at) { return element_of(b, xs, source(at)); });
}

PortValues regrouped(const Builder& b, const PortValues& xs, const Values& extents) {
  if (extents == xs.extents) return xs;
  return viewed(b, xs, extents, [&](const Values& at) { return b.unflatten(b.flatten(at, extents), xs.extents); });
}

PortValues as_vector(const Builder& b, const PortValues& xs) { return regrouped(b, xs, {b.product(xs.extents)}); }

PortValues reordered(const Builder& b, const PortValues& xs, const AxisOrder& order) {
  if (std::ranges::is_sorted(order)) return xs;
  return viewed(b, xs, of_axes(xs.extents, order), [&](const Values& at) { return to_axes(at, order); });
}

PortValues mapped(const Builder& b, const PortValues& xs, const std::function<Values(const Values&)>& f) {
  return b.generate(xs.extents, [&](const Values& at) { return f(element_of(b, xs, at)); });
}

PortValues zipped(const Builder& b, const Ports& arrays, const std::function<Values(const Elements&)>& f) {
  return b.generate(broadcast_shape(b, arrays), [&](const Values& at) {
    return f(each(arrays, [&](const PortValues& xs) { return read_stretched(b, xs, at); }));
  });
}

Lines open_lines(const Builder& b, const Staged& xs, std::optional<int> axis) {
  const PortValues array = b.open(xs);
  return axis ? Lines{array, axis_of(b, array, *axis)} : Lines{as_vector(b, array), 0};
}

Values summed(const Builder& b, const Values& extents, const ElementFunction& term) {
  const ir::Region terms = b.region(extents, term);
  const Values zeros = zeros_as(b, terms.results);
  const auto add = [&](Values left, const Values& right) {
    for (std::size_t k = 0; k < left.size(); ++k) left[k] = b.plus(left[k], right[k]);
    return left;
  };
  return b.fold({.commutative = true}, terms, zeros, b.combine(zeros, add));
}

Value folded(const Builder& b, const Values& extents, Op op, Value init,
             const std::function<Value(const Values&)>& term) {
  const ir::Region terms = b.region(extents, [&](const Values& at) { return Values{term(at)}; });
  const auto combine = [&](const Values& x, const Values& y) { return Values{b.apply(op, {x[0], y[0]})}; };
  return b.fold({.commutative = true}, terms, {init}, b.combine(Values{init}, combine)).front();
}

PortValues accumulated(const Builder& b, const Lines& lines, Op op) {
  const Location where = b.scope().location;
  const auto combine = [&](const List& sides) { return trace::apply(op, sides, where); };
  return b.open(trace::inclusive_scan(b.wrap(lines.array), static_cast<int>(lines.axis), combine, where));
}

// The answer is built from its highest bit down: a bit stays if the last position that it would cover still precedes.
// Every search thus takes the same count of steps, and none branches.
Value partition_point(const Builder& b, Value count, const std::function<Value(Value, Value)>& precedes) {
  const Value bits = b.minus(b.index(64), b.cast(ScalarType::i64, b.apply(Op::countl_zero, {count})));
  const Value step = b.graph().counter(bits);
  const Value found = b.graph().variable(ScalarType::i64);
  const Value bit = b.apply(Op::shift_left, {b.index(1), b.minus(b.minus(bits, b.index(1)), step)});
  const Value last = b.minus(b.plus(found, bit), b.index(1));
  const Value in_range = is_below(b, last, count);
  const Value next = b.select(b.both(in_range, precedes(last, in_range)), b.plus(found, bit), found);
  return b.graph().project(b.for_loop(step, {b.index(0)}, {found}, {next}), 0, ScalarType::i64);
}

PortValues diagonal_of(const Builder& b, const PortValues& xs, Value offset, int first, int second) {
  const std::size_t rank = xs.extents.size();
  const AxisOrder plane = axes_among(b, rank, std::array{first, second});
  AxisOrder order = other_axes(rank, plane);
  const Value top = b.max(b.apply(Op::negate, {offset}), b.index(0));
  const Value left = b.max(offset, b.index(0));
  const Value length = b.min(b.minus(xs.extents[plane[0]], top), b.minus(xs.extents[plane[1]], left));
  const Values extents = joined(of_axes(xs.extents, order), {b.max(length, b.index(0))});
  append(order, plane);
  return viewed(b, xs, extents, [&](const Values& at) {
    return to_axes(joined(with_axis(at, rank - 2, b.plus(at.back(), top)), {b.plus(at.back(), left)}), order);
  });
}

}  // namespace kiln::trace::numpy

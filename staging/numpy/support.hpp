// What the functions of `kiln::np` share. They add no kind of node: each is made of the core's `generate`, `read`,
// `fold` and other operations, so it fuses and runs on every target as the user's own code does.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include <kiln/detail/trace_numpy.hpp>

#include "staging/trace/scalars.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::numpy {

// ---- Axes ----

/// Axes that exist, counted from 0.
using AxisOrder = std::vector<std::size_t>;

/// One of `rank` axes, or several distinct ones. Rejects any other.
std::size_t axis_among(const Builder& b, std::size_t rank, int axis);
AxisOrder axes_among(const Builder& b, std::size_t rank, AxisList axes);

/// The axes that are not listed, ascending.
AxisOrder other_axes(std::size_t rank, const AxisOrder& listed);

// ---- Lists with a value for each axis, such as extents and indices ----

Values with_axis(Values values, std::size_t axis, Value value);
Values plus_axis(Values values, std::size_t axis, Value value);
Values minus_axis(Values values, std::size_t axis);

/// The values for these axes, in their order.
Values of_axes(const Values& values, const AxisOrder& axes);

/// The opposite: `values[k]` goes to the place `axes[k]`.
Values to_axes(const Values& values, const AxisOrder& axes);

// ---- Scalars ----

/// An integer of the user's, as an `Index`.
inline Value open_count(const Builder& b, const Staged& count) { return b.to_index(b.open_scalar(count)); }

/// The same for an offset from a diagonal, limited so that sums with extents cannot overflow.
Value open_offset(const Builder& b, const Staged& offset);

inline Value quotient(const Builder& b, Value x, Value y) { return b.apply(Op::divide, {x, y}); }
inline Value in_double(const Builder& b, Value x) { return b.cast(ScalarType::f64, x); }
inline Value not_a_number(const Builder& b, Value like) { return b.number(like, std::nan("")); }

/// Whether `0 <= i < extent`.
inline Value is_below(const Builder& b, Value i, Value extent) {
  return b.both(b.at_most(b.index(0), i), b.less(i, extent));
}

/// `i` modulo `period`, from 0 up. A period of 0 counts as 1.
Value wrapped(const Builder& b, Value i, Value period);

Values zeros_as(const Builder& b, const Values& like);

/// Whether any field is not zero.
Value is_true(const Builder& b, const Values& fields);

/// An element in the type in which NumPy sums it.
Values widened(const Builder& b, const Values& fields);

/// `value`, or else a fault that names the function. `problem` has a `{}` for each detail.
Value or_fault(const Builder& b, Value condition, Value value, std::string_view problem, const Values& details);

/// `f(xs)`. Halves go in as `float`s, and the result is rounded once, so that a function of many steps neither loses
/// digits nor overflows on its way.
Staged through_float(const Builder& b, const Staged& xs, const std::function<Staged(const Staged&)>& f);

// ---- Arrays. An element counts as an array without axes. ----

/// The element at `at`, or zeros where the guard is false.
Values element_of(const Builder& b, const PortValues& xs, const Values& at, std::optional<Value> guard = {});

/// An array of these extents, whose element at some indices is that of `xs` at `source` of them.
PortValues viewed(const Builder& b, const PortValues& xs, const Values& extents, const ElementFunction& source);

/// The same elements in row-major order, under extents with the same product.
PortValues regrouped(const Builder& b, const PortValues& xs, const Values& extents);
PortValues as_vector(const Builder& b, const PortValues& xs);

/// Axis `k` of the result is axis `order[k]` of `xs`.
PortValues reordered(const Builder& b, const PortValues& xs, const AxisOrder& order);

PortValues mapped(const Builder& b, const PortValues& xs, const std::function<Values(const Values&)>& f);

/// `f` of the elements of arrays that broadcast.
PortValues zipped(const Builder& b, const Ports& arrays, const std::function<Values(const Elements&)>& f);

/// An array and one of its axes. Where NumPy is given no axis, it takes the array as a vector.
struct Lines {
  PortValues array;
  std::size_t axis;

  [[nodiscard]] Value length() const { return array.extents[axis]; }
};

Lines open_lines(const Builder& b, const Staged& xs, std::optional<int> axis);

/// The sum of each field of `term` over all indices within `extents`.
Values summed(const Builder& b, const Values& extents, const ElementFunction& term);

/// The fold of one value by a commutative operation.
Value folded(const Builder& b, const Values& extents, Op op, Value init,
             const std::function<Value(const Values&)>& term);

/// The inclusive scan by `add` or `multiply`.
PortValues accumulated(const Builder& b, const Lines& lines, Op op);

/// Each line in ascending order.
PortValues sorted_lines(const Builder& b, const Lines& lines);

/// How many of the positions from 0 up to `count` satisfy `precedes`, which holds for the first ones only. This is a
/// binary search. `precedes` takes a position, and whether that is in range.
Value partition_point(const Builder& b, Value count, const std::function<Value(Value, Value)>& precedes);

/// `searchsorted`, of one value.
Value insertion_point(const Builder& b, const PortValues& sorted, Value x, Side side);

/// Point `i` of those that divide the way from `start` to `stop`, which are `double`s, into equal intervals.
Value spaced_evenly(const Builder& b, Value start, Value stop, Value intervals, Value i);

/// The elements of `diagonal`, for `diag` and `trace` too.
PortValues diagonal_of(const Builder& b, const PortValues& xs, Value offset, int first, int second);

}  // namespace kiln::trace::numpy

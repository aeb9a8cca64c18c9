// Arrays whose elements follow from their indices, and the loop that counts as `arange` does.
#include <algorithm>

#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {
namespace {

/// How many steps start before `stop`, where all three are `Index`es.
Value whole_steps(const Builder& b, Value start, Value stop, Value step) {
  const Value falls = b.less(step, b.index(0));
  const Value low = b.select(falls, stop, start);
  const Value high = b.select(falls, start, stop);
  // The distance may not fit in a signed integer.
  const auto as_unsigned = [&](Value x) { return b.cast(ScalarType::u64, x); };
  const Value last = quotient(b, as_unsigned(b.minus(b.minus(high, low), b.index(1))), as_unsigned(magnitude(b, step)));
  const Value count = b.plus(b.min(b.to_index(last), b.index(ir::max_size)), b.index(1));
  return b.select(b.less(low, high), count, b.index(0));
}

/// `start + i * step` in `double`, rounded twice as in NumPy, so that five steps of 0.2 from -1 come to 0. A target
/// would add the product unrounded if the sum were its only reader.
Value after_steps(const Builder& b, Value start, Value step, Value i) {
  const Value way = b.times(in_double(b, i), step);
  return b.select(b.equal(way, b.number(way, 0)), start, b.plus(way, start));
}

/// `tril`, or else `triu`.
Staged triangle(const Builder& b, const Staged& xs, const Staged& offset, bool lower) {
  const PortValues source = b.open(xs);
  const Value diagonal = open_offset(b, offset);
  return b.wrap(b.generate(source.extents, [&](const Values& at) {
    const Value own = b.minus(at.back(), at[at.size() - 2]);
    const Value kept = lower ? b.at_most(own, diagonal) : b.at_most(diagonal, own);
    return b.select(kept, b.read(source, at), zeros_as(b, source.fields));
  }));
}

}  // namespace

Value spaced_evenly(const Builder& b, Value start, Value stop, Value intervals, Value i) {
  const Value last = b.max(intervals, b.index(1));
  const Value step = quotient(b, b.minus(stop, start), in_double(b, last));
  return b.select(b.equal(i, last), stop, after_steps(b, start, step, i));
}

Staged full(std::string_view name, const Staged& shape, const Staged& element, Location where) {
  const Builder b(name, where);
  const Values extents = validate(b, b.to_indices(b.open(shape).fields));
  return b.wrap(b.generate(extents, [&](const Values& /*at*/) { return b.open(element).fields; }));
}

Staged arange(const Staged& start, const Staged& stop, const Staged& step, ScalarType type, Location where) {
  const Builder b("np::arange", where);
  Values given = {b.open_scalar(start), b.open_scalar(stop), b.open_scalar(step)};
  const bool exact = std::ranges::none_of(given, [&](Value x) { return ir::is_floating(b.type_of(x)); });
  for (Value& x : given) x = exact ? b.to_index(x) : in_double(b, x);
  const Value first = given[0];
  const Value stride = given[2];

  Value count = b.max(given[1], b.number(first, 0));
  Value sound = b.apply(Op::not_equal, {stride, b.number(stride, 0)});
  if (!exact) {
    const Value steps = b.apply(Op::ceil, {quotient(b, b.minus(given[1], first), stride)});
    sound = b.both(sound, b.negation(is_nan(b, steps)));
    count = b.max(b.cast(ScalarType::i64, steps), b.index(0));
  } else if (first != b.index(0) || stride != b.index(1)) {
    count = whole_steps(b, first, given[1], stride);
  } else if (b.graph().bounds(given[1]).within({0, ir::max_size})) {
    count = given[1];  // The same value, so that `arange(xs.size())` is known to be as long as `xs`.
  }
  const Values extents = validate(b, constrain(b, sound, {count}, "the step is 0, or a bound is NaN", {}));
  return b.wrap(b.generate(extents, [&](const Values& at) {
    return Values{b.cast(type, exact ? b.plus(b.times(at[0], stride), first) : after_steps(b, first, stride, at[0]))};
  }));
}

Staged for_in(const Staged& start, const Staged& stop, Index stride, const Staged& state, Body step, Location where) {
  const Builder b("for_in", where);
  if (stride == 0) b.reject("a range's step must not be 0");
  const Value first = open_count(b, start);
  const Value limit = open_count(b, stop);
  // A plain difference lets the passes prove more about the counter. If it is negative, the loop takes no step.
  const Value distance = stride < 0 ? b.minus(first, limit) : first == b.index(0) ? limit : b.minus(limit, first);
  const Value count = stride == 1 || stride == -1 ? distance : whole_steps(b, first, limit, b.index(stride));
  const auto counted_step = [&](const List& arguments) {
    const Value i = b.plus(first, b.times(b.open_scalar(arguments[0]), b.index(stride)));
    return step({b.wrap_element({i}), arguments[1]});
  };
  return trace::for_loop(b.wrap_element({count}), state, counted_step, where);
}

Staged linspace(const Staged& start, const Staged& stop, const Staged& count, bool endpoint, ScalarType type,
                Location where) {
  const Builder b("np::linspace", where);
  const Value first = in_double(b, b.open_scalar(start));
  const Value last = in_double(b, b.open_scalar(stop));
  const Values extents = validate(b, {open_count(b, count)});
  const Value intervals = endpoint ? b.minus(extents[0], b.index(1)) : extents[0];
  return b.wrap(b.generate(extents, [&](const Values& at) {
    return Values{b.cast(type, spaced_evenly(b, first, last, intervals, at[0]))};
  }));
}

Staged eye(const Staged& rows, const Staged& columns, const Staged& offset, const Staged& one, Location where) {
  const Builder b("np::eye", where);
  const Values unit = b.open(one).fields;
  const Value diagonal = open_offset(b, offset);
  return b.wrap(b.generate(validate(b, {open_count(b, rows), open_count(b, columns)}), [&](const Values& at) {
    return b.select(b.equal(b.minus(at[1], at[0]), diagonal), unit, zeros_as(b, unit));
  }));
}

Staged tril(const Staged& xs, const Staged& offset, Location where) {
  return triangle(Builder("np::tril", where), xs, offset, true);
}

Staged triu(const Staged& xs, const Staged& offset, Location where) {
  return triangle(Builder("np::triu", where), xs, offset, false);
}

Staged diag(const Staged& xs, const Staged& offset, Location where) {
  const Builder b("np::diag", where);
  const PortValues source = b.open(xs);
  const Value diagonal = open_offset(b, offset);
  if (source.extents.size() == 2) return b.wrap(diagonal_of(b, source, diagonal, 0, 1));
  const Value side = b.plus(source.extents[0], magnitude(b, diagonal));
  return b.wrap(b.generate(validate(b, {side, side}), [&](const Values& at) {
    return b.read(source, {b.min(at[0], at[1])}, b.equal(b.minus(at[1], at[0]), diagonal));
  }));
}

Staged meshgrid(const List& vectors, Indexing indexing, Location where) {
  const Builder b("np::meshgrid", where);
  const Ports sources = each(vectors, [&](const Staged& xs) { return b.open(xs); });
  AxisOrder along = other_axes(sources.size(), {});
  if (indexing == Indexing::xy && along.size() > 1) std::swap(along[0], along[1]);
  const Values extents = validate(b, to_axes(each(sources, [](const PortValues& xs) { return xs.extents[0]; }), along));
  Ports grids;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    grids.push_back(viewed(b, sources[k], extents, [&](const Values& at) { return Values{at[along[k]]}; }));
  }
  return b.wrap(grids);
}

}  // namespace kiln::trace::numpy

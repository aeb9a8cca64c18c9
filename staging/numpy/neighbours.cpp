// Functions that combine each element of a line with those before it or around it.
#include <fmt/format.h>

#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {
namespace {

Staged cumulative(const Builder& b, const Staged& xs, std::optional<int> axis, Op op) {
  const Lines lines = open_lines(b, xs, axis);
  const PortValues terms = mapped(b, lines.array, [&](const Values& x) { return widened(b, x); });
  return b.wrap(accumulated(b, {terms, lines.axis}, op));
}

/// The sums of `xs[i] * ys[j]` for each value of `i + j`. `rounds_up` moves the results of `same` on by one where they
/// cannot be centred.
PortValues convolved(const Builder& b, const PortValues& xs, const PortValues& ys, Overlap mode, Value rounds_up) {
  const Value m = xs.extents[0];
  const Value n = ys.extents[0];
  const Value taps = b.min(m, n);
  const Value margin = b.minus(taps, b.index(1));
  Value first = b.index(0);
  Value length = b.plus(b.max(m, n), margin);
  if (mode == Overlap::same) {
    first = quotient(b, b.select(rounds_up, taps, margin), b.index(2));
    length = b.max(m, n);
  } else if (mode == Overlap::valid) {
    first = margin;
    length = b.minus(b.max(m, n), margin);
  }
  const Values extents =
      constrain(b, b.less(b.index(0), taps), {length}, "a vector of shape {} or {} is empty", {xs.extents, ys.extents});
  return b.generate(extents, [&](const Values& at) {
    const Value total = b.plus(at[0], first);
    // The fold runs over the shorter vector.
    const Values sums = summed(b, {taps}, [&](const Values& tap) {
      const Value across = b.minus(total, tap[0]);
      const Value overlaps = mode == Overlap::valid ? b.boolean(true) : is_below(b, across, b.max(m, n));
      const Value i = b.select(b.less(m, n), tap[0], across);
      const Value j = b.select(b.less(m, n), across, tap[0]);
      // Where they do not overlap both factors are zero, so that an infinity in one does no harm.
      return b.plain_product(b.computable(b.read(xs, {i}, overlaps)), b.computable(b.read(ys, {j}, overlaps)));
    });
    return each(sums, [&](Value sum) { return b.cast(b.type_of(xs.fields.front()), sum); });
  });
}

}  // namespace

Staged cumsum(const Staged& xs, std::optional<int> axis, Location where) {
  return cumulative(Builder("np::cumsum", where), xs, axis, Op::add);
}

Staged cumprod(const Staged& xs, std::optional<int> axis, Location where) {
  return cumulative(Builder("np::cumprod", where), xs, axis, Op::multiply);
}

Staged diff(const Staged& xs, int order, int axis, Location where) {
  const Builder b("np::diff", where);
  if (order < 0) b.reject(fmt::format("the order is {}, and must not be negative", order));
  Lines lines = open_lines(b, xs, axis);
  const Op op = b.type_of(lines.array.fields[0]) == ScalarType::boolean ? Op::not_equal : Op::subtract;
  for (int round = 0; round < order; ++round) {
    const Value length = b.max(b.minus(lines.length(), b.index(1)), b.index(0));
    lines.array = b.generate(with_axis(lines.array.extents, lines.axis, length), [&](const Values& at) {
      const Values next = b.read(lines.array, with_axis(at, lines.axis, b.plus(at[lines.axis], b.index(1))));
      return apply_to_elements(b, op, {next, b.read(lines.array, at)});
    });
  }
  return b.wrap(lines.array);
}

Staged convolve(const Staged& xs, const Staged& ys, Overlap mode, Location where) {
  const Builder b("np::convolve", where);
  return b.wrap(convolved(b, b.open(xs), b.open(ys), mode, b.boolean(false)));
}

Staged correlate(const Staged& xs, const Staged& ys, Overlap mode, Location where) {
  const Builder b("np::correlate", where);
  const PortValues signal = b.open(xs);
  const PortValues pattern = b.open(ys);
  const PortValues mirrored = b.generate(pattern.extents, [&](const Values& at) {
    const Values y = b.read(pattern, {b.minus(b.minus(pattern.extents[0], b.index(1)), at[0])});
    return y.size() == 1 ? y : describe(Derived::conj).build(b, y);
  });
  // NumPy swaps the vectors if the second is longer, and then reverses the result.
  return b.wrap(convolved(b, signal, mirrored, mode, b.less(signal.extents[0], pattern.extents[0])));
}

}  // namespace kiln::trace::numpy

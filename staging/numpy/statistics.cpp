// The reductions that must take care of rounding or overflow: means, spreads, lengths and sums of exponentials.
//
// Data with a large offset, such as 10⁶ ± 1, is the hard case. Its sum needs more digits than its type has, and what
// is rounded away is just the part that varies.
#include "staging/derivatives/hints.hpp"
#include "staging/numpy/reducer.hpp"

namespace kiln::trace::numpy {
namespace {

/// A number as `double`s that add up to it, and that each have spare digits, so that a sum of millions of them rounds
/// little or not at all. A `float` has those digits once it is converted. A `double` is cut into the leading half of
/// its digits and the rest.
Values roomy_parts(const Builder& b, Value x) {
  if (b.type_of(x) == ScalarType::f32) return {in_double(b, x)};
  const Value mask = b.graph().constant(ScalarType::u64, ~ir::Bits{0} << 27);
  const Value bits = b.apply(Op::bit_and, {b.convert(Op::bit_cast, ScalarType::u64, x), mask});
  const Value leading = b.convert(Op::bit_cast, ScalarType::f64, bits);
  return {leading, b.minus(x, leading)};
}

/// The total of such parts. What is left of an infinity without its leading digits is NaN, and does not count.
Value rejoined(const Builder& b, Span parts) {
  if (parts.size() == 1) return parts[0];
  const Value total = b.plus(parts[0], parts[1]);
  return b.select(is_nan(b, total), parts[0], total);
}

PortValues group_means(const Builder& b, const Reducer& reducer) {
  const Values& like = reducer.array().fields;
  return reducer.each_group([&](const Values& group) {
    const Values sums = reducer.sum(group, [&](const Values& x) {
      Values parts;
      for (const Value field : x) append(parts, roomy_parts(b, field));
      return parts;
    });
    const std::size_t width = sums.size() / like.size();
    Values means;
    for (std::size_t k = 0; k < like.size(); ++k) {
      const Value total = rejoined(b, Span(sums).subspan(k * width, width));
      means.push_back(b.cast(b.type_of(like[k]), quotient(b, total, in_double(b, reducer.count()))));
    }
    return means;
  });
}

Value sum_of_squares(const Builder& b, Span fields) {
  const Value first = b.times(fields[0], fields[0]);
  return fields.size() == 1 ? first : b.plus(first, b.times(fields[1], fields[1]));
}

/// `variance`, or its root. A second pass sums the squared distances from the mean. That mean is rounded, which makes
/// them too large; the sum of the distances themselves tells by how much.
Staged spread_of(const Builder& b, const Staged& xs, const Over& over, const Staged& ddof, bool root) {
  const Reducer reducer(b, b.open(xs), over);
  const PortValues means = group_means(b, reducer);
  const Value count = in_double(b, reducer.count());
  const Value zero = b.number(count, 0);
  const Value divisor = b.max(b.minus(count, in_double(b, b.open_scalar(ddof))), zero);
  return reducer.finish(reducer.each_group([&](const Values& group) {
    const Values centre = element_of(b, means, group);
    Values sums = reducer.sum(group, [&](Values x) {
      for (std::size_t k = 0; k < x.size(); ++k) x[k] = in_double(b, b.minus(x[k], centre[k]));
      return joined(x, {sum_of_squares(b, x)});
    });
    const Value excess = quotient(b, sum_of_squares(b, Span(sums).first(centre.size())), count);
    const Value corrected = b.minus(sums.back(), excess);
    const Value squares = b.select(is_finite(b, corrected), b.max(corrected, zero), sums.back());
    const Value result = quotient(b, squares, divisor);
    return Values{b.cast(b.type_of(centre[0]), root ? b.apply(Op::sqrt, {result}) : result)};
  }));
}

/// The greatest element of each group. Taking it from them all keeps their exponentials from overflowing. Any other
/// number would give the same results on paper, so derivatives need not pass through it.
PortValues group_peaks(const Builder& b, const Reducer& reducer) {
  const Value least = b.number(reducer.array().fields.front(), -infinity);
  return reducer.each_group(
      [&](const Values& group) { return Values{derivatives::constant(b, reducer.fold(group, Op::max, least))}; });
}

}  // namespace

Staged mean(const Staged& xs, const Over& over, Location where) {
  const Builder b("np::mean", where);
  return through_float(b, xs, [&](const Staged& wide) {
    const Reducer reducer(b, b.open(wide), over);
    return reducer.finish(group_means(b, reducer));
  });
}

Staged variance(const Staged& xs, const Over& over, const Staged& ddof, Location where) {
  const Builder b("np::var", where);
  return through_float(b, xs, [&](const Staged& wide) { return spread_of(b, wide, over, ddof, false); });
}

Staged standard_deviation(const Staged& xs, const Over& over, const Staged& ddof, Location where) {
  const Builder b("np::std", where);
  return through_float(b, xs, [&](const Staged& wide) { return spread_of(b, wide, over, ddof, true); });
}

Staged norm(const Staged& xs, const Over& over, Location where) {
  const Builder b("np::norm", where);
  return through_float(b, xs, [&](const Staged& wide) {
    const Reducer reducer(b, b.open(wide), over);
    return reducer.finish(reducer.each_group([&](const Values& group) {
      return Values{
          b.apply(Op::sqrt, reducer.sum(group, [&](const Values& x) { return Values{sum_of_squares(b, x)}; }))};
    }));
  });
}

Staged logsumexp(const Staged& xs, const Over& over, Location where) {
  const Builder b("np::logsumexp", where);
  return through_float(b, xs, [&](const Staged& wide) {
    const Reducer reducer(b, b.open(wide), over);
    const PortValues peaks = group_peaks(b, reducer);
    return reducer.finish(reducer.each_group([&](const Values& group) {
      const Value peak = element_of(b, peaks, group).front();
      const Value shift = b.zero_unless(is_finite(b, peak), peak);
      const Values total = reducer.sum(
          group, [&](const Values& x) { return Values{in_double(b, b.apply(Op::exp, {b.minus(x[0], shift)}))}; });
      return Values{b.plus(b.apply(Op::log, {b.cast(b.type_of(peak), total[0])}), shift)};
    }));
  });
}

Staged softmax(const Staged& xs, AxisList axes, Location where) {
  const Builder b("np::softmax", where);
  return through_float(b, xs, [&](const Staged& wide) {
    const Reducer inputs(b, b.open(wide), {axes});
    const Values& extents = inputs.array().extents;
    const PortValues peaks = group_peaks(b, inputs);
    const PortValues powers = b.generate(extents, [&](const Values& at) {
      const Value peak = element_of(b, peaks, inputs.group_of(at)).front();
      return Values{b.apply(Op::exp, {b.minus(b.read(inputs.array(), at).front(), peak)})};
    });
    const Reducer terms(b, powers, {axes});
    const PortValues totals = terms.each_group([&](const Values& group) { return terms.sum(group, std::identity{}); });
    return b.wrap(b.generate(extents, [&](const Values& at) {
      return Values{quotient(b, b.read(powers, at).front(), element_of(b, totals, terms.group_of(at)).front())};
    }));
  });
}

}  // namespace kiln::trace::numpy

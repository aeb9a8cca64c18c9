// `median` and `quantile`, which find the element of some rank without moving any.
//
// Each element has a *key*, an unsigned integer in the elements' order. The key of rank r is the greatest number that
// has at most r keys below it. Its digits are found from the highest down: one pass over the data counts the keys below
// each choice for the next digit, and the greatest choice whose count is at most r is right. So the work is a fixed
// number of folds, and needs no memory beside the results.
#include "staging/numpy/reducer.hpp"

namespace kiln::trace::numpy {
namespace {

/// One more bit makes the passes fewer, and doubles the counters that each keeps.
constexpr Index digit_bits = 3;

/// For each group, the key that has this rank. The counters are of type `counter`.
Staged search_keys(const Builder& b, const Reducer& reducer, Value rank, ScalarType counter) {
  const ScalarType type =
      b.type_of(reducer.array().fields.front()) == ScalarType::f32 ? ScalarType::u32 : ScalarType::u64;
  const auto width = static_cast<Index>(8 * ir::size_of(type));
  const Index digits = (width + digit_bits - 1) / digit_bits;
  const auto add_digit = [&](const List& arguments) {
    // The last digit may overlap the one before it. Its choices that are too great then fail the count.
    const Value done = b.times(b.open_scalar(arguments[0]), b.index(digit_bits));
    const Value shift = b.max(b.minus(b.index(width - digit_bits), done), b.index(0));
    const Value unit = b.apply(Op::shift_left, {b.graph().constant(type, 1), shift});
    const PortValues prefixes = b.open(arguments[1]);
    return b.wrap(reducer.each_group([&](const Values& group) {
      Value found = element_of(b, prefixes, group).front();
      Values choices;
      for (ir::Bits digit = 1; digit < ir::Bits{1} << digit_bits; ++digit) {
        choices.push_back(b.plus(found, b.times(b.graph().constant(type, digit), unit)));
      }
      const Values below = reducer.sum(group, [&](const Values& x) {
        const Value key = ordered_bits(b, x[0]);
        return each(choices, [&](Value choice) { return b.cast(counter, b.less(key, choice)); });
      });
      for (const Value count : below) {
        found = b.plus(found, b.times(b.cast(type, b.at_most(count, b.cast(counter, rank))), unit));
      }
      return Values{found};
    }));
  };
  const PortValues zeros = reducer.each_group([&](const Values& /*group*/) { return Values{b.zero(type)}; });
  return trace::for_loop(b.wrap_element({b.index(digits)}), b.wrap(zeros), add_digit, b.scope().location);
}

/// Counters that are no wider than the keys keep the vector registers full, but hold only so many elements.
PortValues keys_of_rank(const Builder& b, const Reducer& reducer, Value rank) {
  const auto narrow = [&](const List& /*none*/) { return search_keys(b, reducer, rank, ScalarType::i32); };
  const auto wide = [&](const List& /*none*/) { return search_keys(b, reducer, rank, ScalarType::i64); };
  if (b.type_of(reducer.array().fields.front()) == ScalarType::f64) return b.open(wide({}));
  const Value fits = b.at_most(reducer.count(), b.index(std::numeric_limits<std::int32_t>::max()));
  return b.open(trace::cond(b.wrap_element({fits}), narrow, wide, b.scope().location));
}

/// From the element of some rank and the next one, to a result.
using Blend = std::function<Value(Value low, Value high)>;

/// `blend` in each group, or NaN if the group holds one or is empty.
PortValues blended_at_rank(const Builder& b, const Reducer& reducer, Value rank, const Blend& blend) {
  const PortValues keys = keys_of_rank(b, reducer, rank);
  const Value like = reducer.array().fields.front();
  const Values init = {b.number(like, -infinity), b.number(like, infinity), b.index(0)};
  const auto combine = [&](const Values& x, const Values& y) {
    return Values{b.max(x[0], y[0]), b.min(x[1], y[1]), b.plus(x[2], y[2])};
  };
  return reducer.each_group([&](const Values& group) {
    // A last pass finds the greatest element up to the key, the least beyond it, and the count of the former.
    const Value key = element_of(b, keys, group).front();
    const ir::Region elements = b.region(reducer.folded_extents(), [&](const Values& within) {
      const Value x = reducer.element(group, within).front();
      return b.select(b.at_most(ordered_bits(b, x), key), Values{x, init[1], b.index(1)}, Values{init[0], x, init[2]});
    });
    const Values found = b.fold({.commutative = true}, elements, init, b.combine(init, combine));
    const Value next_rank = b.min(b.plus(rank, b.index(1)), b.minus(reducer.count(), b.index(1)));
    const Value high = b.select(b.less(next_rank, found[2]), found[0], found[1]);
    // All three are used whatever is chosen. A fault in the data is then sure to count, so no fold has to carry it.
    const Value has_nan = b.apply(Op::bit_or, {is_nan(b, found[0]), is_nan(b, found[1])});
    const Value undefined = b.apply(Op::bit_or, {has_nan, b.equal(found[2], b.index(0))});
    return Values{b.select(undefined, not_a_number(b, like), blend(found[0], high))};
  });
}

/// Where a quantile lies: a fraction of the way from the element of some rank to the next.
struct QuantilePlace {
  Value rank;
  Value fraction;
  /// Whether `q` was between 0 and 1. Only the result carries that fault, which keeps it out of the loop.
  Value is_sound;
};

QuantilePlace place_of_quantile(const Builder& b, Value given, Value count) {
  const Value q = in_double(b, given);
  const Value is_share = b.both(b.at_most(b.number(q, 0), q), b.at_most(q, b.number(q, 1)));
  const Value last = b.max(b.minus(count, b.index(1)), b.index(0));
  const Value place = b.times(b.zero_unless(is_share, q), in_double(b, last));
  const Value whole = b.apply(Op::floor, {place});
  return {b.cast(ScalarType::i64, whole), b.minus(place, whole), is_share};
}

/// Goes from the nearer end, so that the result cannot pass the other.
Value interpolated(const Builder& b, Value low, Value high, const QuantilePlace& place) {
  const Value t = b.cast(b.type_of(low), place.fraction);
  const Value gap = b.minus(high, low);
  const Value from_low = b.plus(low, b.times(gap, t));
  const Value from_high = b.minus(high, b.times(gap, b.minus(b.number(t, 1), t)));
  const Value between = b.select(b.less(t, b.number(t, 0.5)), from_low, from_high);
  return b.select(b.equal(t, b.number(t, 0)), low, between);
}

Values checked_quantile(const Builder& b, Value result, const QuantilePlace& place) {
  return {or_fault(b, place.is_sound, result, "q must lie between 0 and 1", {})};
}

/// A few selections cost as much as a sort, so a vector of quantiles shares one.
PortValues several_quantiles(const Builder& b, const Reducer& reducer, const PortValues& shares) {
  const PortValues sorted = sorted_lines(b, reducer.as_lines());
  const Value last = b.minus(reducer.count(), b.index(1));
  const auto rank = std::ssize(shares.extents);
  return b.generate(validate(b, joined(shares.extents, reducer.kept_extents())), [&](const Values& at) {
    const auto place = place_of_quantile(b, b.read(shares, {at.begin(), at.begin() + rank}).front(), reducer.count());
    const auto of_rank = [&](Value i) {
      return b.read(sorted, joined({at.begin() + rank, at.end()}, {i}), is_below(b, i, reducer.count())).front();
    };
    const Value high = of_rank(b.min(b.plus(place.rank, b.index(1)), last));
    const Value undefined = b.either(is_nan(b, of_rank(last)), b.less(last, b.index(0)));
    const Value result = interpolated(b, of_rank(place.rank), high, place);
    return checked_quantile(b, b.select(undefined, not_a_number(b, high), result), place);
  });
}

}  // namespace

Staged median(const Staged& xs, const Over& over, Location where) {
  const Builder b("np::median", where);
  return through_float(b, xs, [&](const Staged& wide) {
    const Reducer reducer(b, b.open(wide), over);
    const Value last = b.minus(reducer.count(), b.index(1));
    const Value is_odd = b.equal(b.apply(Op::modulo, {last, b.index(2)}), b.index(0));
    return reducer.finish(blended_at_rank(b, reducer, quotient(b, last, b.index(2)), [&](Value low, Value high) {
      return b.select(is_odd, low, b.times(b.plus(low, high), b.number(low, 0.5)));
    }));
  });
}

Staged quantile(const Staged& xs, const Staged& q, const Over& over, Location where) {
  const Builder b("np::quantile", where);
  return through_float(b, xs, [&](const Staged& wide) {
    const Reducer reducer(b, b.open(wide), over);
    if (q.rank() > 0) return reducer.finish(several_quantiles(b, reducer, b.open(q)));
    const QuantilePlace place = place_of_quantile(b, b.open_scalar(q), reducer.count());
    const PortValues results = blended_at_rank(
        b, reducer, place.rank, [&](Value low, Value high) { return interpolated(b, low, high, place); });
    return reducer.finish(
        mapped(b, results, [&](const Values& result) { return checked_quantile(b, result[0], place); }));
  });
}

}  // namespace kiln::trace::numpy

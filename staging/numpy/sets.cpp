// Functions that look for elements: by a filter, or by a binary search in a sorted vector.
#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {
namespace {

/// The positions below `count` at which `holds` is true.
PortValues positions_where(const Builder& b, Value count, const std::function<Value(Value)>& holds) {
  const auto keep = [&](const List& position) { return b.wrap_element({holds(b.open_scalar(position[0]))}); };
  return b.open(trace::filter(b.wrap(b.generate({count}, std::identity{})), keep, b.scope().location));
}

/// All elements in ascending order, and the position at which each run of equal ones starts.
struct EqualRuns {
  EqualRuns(const Builder& b, const Staged& xs, bool equal_nan) : sorted(sorted_lines(b, open_lines(b, xs, {}))) {
    starts = positions_where(b, sorted.extents[0], [&](Value i) {
      const Value follows = b.less(b.index(0), i);
      const Value before = b.read(sorted, {b.minus(i, b.index(1))}, follows).front();
      const Value differs = b.apply(Op::not_equal, {before, b.read(sorted, {i}).front()});
      // Only NaNs come after a NaN.
      return b.either(b.negation(follows), equal_nan ? b.both(differs, b.negation(is_nan(b, before))) : differs);
    });
    values = viewed(b, sorted, starts.extents, [&](const Values& at) { return b.read(starts, at); });
  }

  PortValues sorted;
  PortValues starts;
  PortValues values;
};

}  // namespace

Value insertion_point(const Builder& b, const PortValues& sorted, Value x, Side side) {
  return partition_point(b, sorted.extents[0], [&](Value i, Value in_range) {
    const Value there = b.read(sorted, {i}, in_range).front();
    const Value precedes = side == Side::left ? b.less(there, x) : b.at_most(there, x);
    if (!ir::is_floating(b.type_of(x))) return precedes;
    // NaNs lie at the end, and count as equal.
    return b.either(precedes, side == Side::left ? b.both(is_nan(b, x), b.negation(is_nan(b, there))) : is_nan(b, x));
  });
}

Staged unique(const Staged& xs, Location where) {
  const Builder b("np::unique", where);
  return b.wrap(EqualRuns(b, xs, true).values);
}

Staged unique_counts(const Staged& xs, Location where) {
  const Builder b("np::unique_counts", where);
  const EqualRuns runs(b, xs, false);
  const PortValues counts = b.generate(runs.starts.extents, [&](const Values& at) {
    const Value next = b.plus(at[0], b.index(1));
    const Value has_next = b.less(next, runs.starts.extents[0]);
    const Value end = b.select(has_next, b.read(runs.starts, {next}, has_next).front(), runs.sorted.extents[0]);
    return Values{b.minus(end, b.read(runs.starts, at).front())};
  });
  return b.wrap(Ports{runs.values, counts});
}

Staged searchsorted(const Staged& sorted, const Staged& values, Side side, Location where) {
  const Builder b("np::searchsorted", where);
  const PortValues table = b.open(sorted);
  return b.wrap(
      mapped(b, b.open(values), [&](const Values& x) { return Values{insertion_point(b, table, x[0], side)}; }));
}

Staged nonzero(const Staged& xs, Location where) {
  const Builder b("np::nonzero", where);
  const PortValues source = b.open(xs);
  const PortValues found = positions_where(b, b.product(source.extents), [&](Value i) {
    return is_true(b, b.read(source, b.unflatten(i, source.extents)));
  });
  if (source.extents.size() == 1) return b.wrap(found);
  const PortValues indices = mapped(b, found, [&](const Values& i) { return b.unflatten(i[0], source.extents); });
  return b.wrap(each(indices.fields, [&](Value along) { return PortValues{indices.extents, {along}}; }));
}

Staged isin(const Staged& xs, const Staged& members, Location where) {
  const Builder b("np::isin", where);
  const PortValues table = sorted_lines(b, open_lines(b, members, {}));
  return b.wrap(mapped(b, b.open(xs), [&](const Values& x) {
    const Value i = insertion_point(b, table, x[0], Side::left);
    const Value exists = is_below(b, i, table.extents[0]);
    return Values{b.both(exists, b.equal(b.read(table, {i}, exists).front(), x[0]))};
  }));
}

Staged interp(const Staged& x, const Staged& xp, const Staged& fp, const List& outside, Location where) {
  const Builder b("np::interp", where);
  PortValues places = b.open(xp);
  const PortValues heights = b.open(fp);
  const Values common = equate(b, places.extents, heights.extents, "the points have shapes {} and {}, which differ",
                               {places.extents, heights.extents});
  places.extents = constrain(b, b.less(b.index(0), common[0]), common, "there must be at least one point", {});
  const Value last = b.minus(places.extents[0], b.index(1));
  const auto at = [&](const PortValues& points, Value i) {
    return b.read(points, {i}, is_below(b, i, places.extents[0])).front();
  };
  const Value before = !outside.empty() ? b.open_scalar(outside[0]) : at(heights, b.index(0));
  const Value after = outside.size() > 1 ? b.open_scalar(outside[1]) : at(heights, last);

  return b.wrap(mapped(b, b.open(x), [&](const Values& element) {
    const Value point = element[0];
    const Value next = insertion_point(b, places, point, Side::right);
    const Value i = b.minus(next, b.index(1));
    const Value low = at(heights, i);
    const Value high = at(heights, next);
    const Value slope = quotient(b, b.minus(high, low), b.minus(at(places, next), at(places, i)));
    Value height = b.plus(b.times(slope, b.minus(point, at(places, i))), low);
    // Where an infinity makes that NaN, the line may still have a height as seen from its other end, or be level.
    height = b.select(is_nan(b, height), b.plus(b.times(slope, b.minus(point, at(places, next))), high), height);
    height = b.select(b.either(b.equal(point, at(places, i)), b.equal(low, high)), low, height);
    height = b.select(b.less(at(places, last), point), after, b.select(b.equal(next, b.index(0)), before, height));
    return Values{b.select(is_nan(b, point), point, height)};
  }));
}

}  // namespace kiln::trace::numpy

// Counting elements into bins, which is a `permute` by addition.
#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {
namespace {

/// `entry` takes each index within `extents` to the fields of a weight and then its bin, which is -1 for none.
PortValues tallied(const Builder& b, Value bins, const Values& extents, const ElementFunction& entry) {
  const ir::Region entries = b.region(extents, entry);
  const Values zeros = zeros_as(b, minus_axis(entries.results, entries.results.size() - 1));
  const auto add = [&](const Values& x, const Values& y) { return apply_to_elements(b, Op::add, {x, y}); };
  const ir::Region empty = b.region(Values{bins}, [&](const Values& /*bin*/) { return Values(zeros); });
  return b.project(b.permute(entries, b.combine(zeros, add), empty), zeros, {bins});
}

PortValues counted_in_bins(const Builder& b, Value bins, const PortValues& xs,
                           const std::function<Value(Value)>& bin_of) {
  return tallied(b, bins, xs.extents, [&](const Values& at) {
    const Value bin = bin_of(b.read(xs, at).front());
    return Values{b.index(1), b.select(is_below(b, bin, bins), bin, b.index(-1))};
  });
}

Ports histogram_between(const Builder& b, const PortValues& xs, const PortValues& edges) {
  const Value pairs = b.max(b.minus(edges.extents[0], b.index(1)), b.index(0));
  const Value ascend = folded(b, {pairs}, Op::bit_and, b.boolean(true), [&](const Values& at) {
    return b.negation(b.less(b.read(edges, {b.plus(at[0], b.index(1))}).front(), b.read(edges, at).front()));
  });
  const Value last = b.read(edges, {pairs}, b.less(pairs, edges.extents[0])).front();
  const PortValues counts = counted_in_bins(b, pairs, xs, [&](Value x) {
    return b.minus(b.select(b.equal(x, last), pairs, insertion_point(b, edges, x, Side::right)), b.index(1));
  });
  const auto checked = [&](const Values& count) {
    return Values{or_fault(b, ascend, count[0], "the edges must ascend", {})};
  };
  return {mapped(b, counts, checked), edges};
}

/// The outer edges of equal bins, as `double`s.
std::pair<Value, Value> outer_edges(const Builder& b, const PortValues& xs, const List& range) {
  const auto outermost = [&](Op op, double init, double if_empty) {
    const Value found = folded(b, xs.extents, op, b.number(xs.fields[0], init),
                               [&](const Values& at) { return b.read(xs, at).front(); });
    const Value wide = in_double(b, found);
    return b.select(b.equal(b.product(xs.extents), b.index(0)), b.number(wide, if_empty), wide);
  };
  const Value low = range.empty() ? outermost(Op::min, infinity, 0) : in_double(b, b.open_scalar(range[0]));
  const Value high = range.empty() ? outermost(Op::max, -infinity, 1) : in_double(b, b.open_scalar(range[1]));
  const Value sound = b.both(b.both(is_finite(b, low), is_finite(b, high)), b.at_most(low, high));
  const Value margin = or_fault(b, sound, b.zero_unless(b.equal(low, high), b.number(low, 0.5)),
                                "the range must be finite, and must ascend", {});
  return {b.minus(low, margin), b.plus(high, margin)};
}

Ports histogram_of_equal_bins(const Builder& b, const PortValues& xs, Value given, const List& range) {
  const Value bins = constrain(b, b.both(b.less(b.index(0), given), b.less(given, b.index(ir::max_size))), {given},
                               "{} is no count of bins", {{given}})
                         .front();
  const std::pair<Value, Value> outer = outer_edges(b, xs, range);
  const ScalarType type =
      ir::computed_as(b.type_of(xs.fields[0])) == ScalarType::f32 ? ScalarType::f32 : ScalarType::f64;
  const PortValues edges = b.generate({b.plus(bins, b.index(1))}, [&](const Values& at) {
    return Values{b.cast(type, spaced_evenly(b, outer.first, outer.second, bins, at[0]))};
  });
  const Value low = b.cast(type, outer.first);
  const Value high = b.cast(type, outer.second);
  const Value scale = b.cast(type, quotient(b, in_double(b, bins), b.minus(outer.second, outer.first)));
  const Value last = b.max(b.minus(bins, b.index(1)), b.index(0));
  const PortValues counts = counted_in_bins(b, bins, xs, [&](Value element) {
    const Value x = b.cast(type, element);
    const auto edge = [&](Value i) { return b.read(edges, {i}, b.at_most(i, bins)).front(); };
    // Rounding may put the estimate one bin off, so the edges have the last word.
    const Value estimate = b.min(b.max(b.cast(ScalarType::i64, b.times(b.minus(x, low), scale)), b.index(0)), last);
    const Value next = b.plus(estimate, b.index(1));
    const Value bin = b.select(b.less(x, edge(estimate)), b.minus(estimate, b.index(1)),
                               b.select(b.at_most(edge(next), x), b.min(next, last), estimate));
    return b.select(b.both(b.at_most(low, x), b.at_most(x, high)), bin, b.index(-1));
  });
  return {counts, edges};
}

}  // namespace

Staged bincount(const Staged& xs, const std::optional<Staged>& weights, const Staged& minlength, Location where) {
  const Builder b("np::bincount", where);
  const PortValues numbers = b.open(xs);
  const PortValues added = weights ? b.open(*weights) : PortValues{{}, {b.index(1)}};
  const Values extents =
      !weights ? numbers.extents
               : equate(b, numbers.extents, added.extents, "shapes {} and {} differ", {numbers.extents, added.extents});
  const auto bin_at = [&](const Values& at) { return b.to_index(b.read(numbers, at).front()); };
  const Value least = validate(b, {open_count(b, minlength)}).front();
  const Value needed = folded(b, extents, Op::max, least, [&](const Values& at) {
    const Value bin = bin_at(at);
    return b.plus(or_fault(b, is_below(b, bin, b.index(ir::max_size)), bin, "there is no bin {}", {bin}), b.index(1));
  });
  const Value bins = validate(b, {needed}).front();
  return b.wrap(tallied(b, bins, extents, [&](const Values& at) {
    return joined(element_of(b, added, at), {b.select(is_below(b, bin_at(at), bins), bin_at(at), b.index(-1))});
  }));
}

Staged histogram(const Staged& xs, const Staged& bins, const List& range, Location where) {
  const Builder b("np::histogram", where);
  const PortValues data = as_vector(b, b.open(xs));
  if (bins.rank() > 0) return b.wrap(histogram_between(b, data, b.open(bins)));
  return b.wrap(histogram_of_equal_bins(b, data, open_count(b, bins), range));
}

}  // namespace kiln::trace::numpy

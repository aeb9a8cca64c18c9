#include "staging/derivatives/restating.hpp"

#include <algorithm>

#include "staging/trace/scalars.hpp"

namespace kiln::trace::derivatives {
namespace {

Values all_but_last(Values values) {
  values.pop_back();
  return values;
}

/// A region's results at a row-major position among its counters.
Values at_position(const Builder& b, const Region& element, Value position) {
  const Values at = b.unflatten(position, b.graph().extents_of(element.parameters));
  return instantiate(b, element.results, bound(element.parameters, at));
}

/// A scan that starts afresh at each *head*. `element` gives the fields and then whether they are a head's.
Values scanned_in_runs(const Builder& b, Value count, const ElementFunction& element,
                       const std::function<Values(const Values&, const Values&, Value valid)>& op) {
  return all_but_last(scanned(b, {count}, 0, element, [&](const Values& left, const Values& right) {
    const Values together = op(all_but_last(left), all_but_last(right), b.negation(right.back()));
    return joined(b.select(right.back(), all_but_last(right), together),
                  {b.apply(Op::bit_or, {left.back(), right.back()})});
  }));
}

}  // namespace

Values combined(const Builder& b, const Region& combine, const Values& left, const Values& right,
                std::optional<Value> valid) {
  return instantiate(b, combine.results, bound(combine.parameters, joined(left, right), valid));
}

Values scanned(const Builder& b, const Values& extents, std::size_t axis, const ElementFunction& element,
               const Operator& op) {
  const Region elements = b.region(extents, element);
  const Value node = b.scan({.axis = axis}, elements, {}, b.combine(elements.results, op));
  return b.project(node, elements.results, extents).fields;
}

Values restated_fold(const Builder& b, const Node& fold) {
  const auto parts = as_fold(fold);
  const Values initial = to_values(parts.initial);
  const Value i = b.graph().counter(b.product(parts.extents));
  const Values element = at_position(b, parts.element, i);
  if (element_counters(b, b.graph().extent_of(i)).empty()) {
    const Value scan = b.scan({.exclusive = true}, {{i}, element}, initial, renewed(b, parts.combine));
    return b.project(scan, initial, {}, initial.size()).fields;
  }
  const Values state = b.variables_like(initial);
  return b.project(b.for_loop(i, initial, state, combined(b, parts.combine, state, element)), initial).fields;
}

// Each segment but the first marks the place where it starts, and an element's number is the count of marks so far.
Value segment_numbers(const Builder& b, const Node& fold) {
  const auto parts = as_segmented_fold(fold);
  const auto sum = [&](const Values& x, const Values& y) { return Values{b.plus(x[0], y[0])}; };
  const Region marks = b.region(Values{parts.segments}, [&](const Values& at) {
    const Value start = at_position(b, parts.start, at[0]).front();
    const Value counts = b.both(parts.guard, b.both(b.less(b.index(0), at[0]), b.less(start, parts.count)));
    return Values{b.index(1), b.select(counts, start, b.index(-1))};
  });
  const Region none = b.region(Values{parts.count}, [&](const Values& /*at*/) { return Values{b.index(0)}; });
  const Value marked = b.permute(marks, b.combine(none.results, sum), none);
  const PortValues counts = b.project(marked, none.results, {parts.count});
  return scanned(b, {parts.count}, 0, [&](const Values& at) { return b.read(counts, at); }, sum).front();
}

Values restated_segments(const Builder& b, const Node& fold) {
  const auto parts = as_segmented_fold(fold);
  const Values initial = to_values(parts.initial);
  const Value numbers = segment_numbers(b, fold);
  const auto element = [&](const Values& at) {
    const Value has_earlier = b.less(b.index(0), at[0]);
    const Value earlier = b.read(numbers, Values{b.minus(at[0], b.index(1))}, has_earlier);
    const Value is_head = b.negation(b.both(has_earlier, b.equal(earlier, b.read(numbers, at))));
    const Values own = at_position(b, parts.element, at[0]);
    return joined(b.select(is_head, combined(b, parts.combine, initial, own, is_head), own), {is_head});
  };
  const PortValues runs = {{},
                           scanned_in_runs(b, parts.count, element, [&](const Values& x, const Values& y, Value valid) {
                             return combined(b, parts.combine, x, y, valid);
                           })};
  const Value starts = tabulated(b, parts.start).front();
  const auto last_of_run = [&](const Values& at) {
    const Value next = b.plus(at[0], b.index(1));
    const Value has_next = b.less(next, parts.segments);
    const Value end = b.select(has_next, b.read(starts, {&next, 1}, has_next), parts.count);
    const Value has_elements = b.both(parts.guard, b.less(b.read(starts, at), end));
    return b.select(has_elements, b.read(runs, {b.minus(end, b.index(1))}, has_elements), initial);
  };
  return b.generate({parts.segments}, last_of_run).fields;
}

Values restated_permute(const Builder& b, const Node& permute) {
  const auto parts = as_permute(permute);
  const Value count = b.product(as_collective(permute).extents);
  const Values extents = b.graph().extents_of(parts.defaults.parameters);
  const PortValues defaults = {extents, tabulated(b, parts.defaults)};
  const Region elements =
      b.region(Values{count}, [&](const Values& at) { return at_position(b, parts.element, at[0]); });
  const Values record = b.variables_like(elements.results);
  const PortValues sorted = b.project(b.sort(elements, {record, {ordered_bits(b, record.back())}}), record, {count});

  // Whether the neighbour on one side goes to another place.
  const auto ends_run = [&](Value k, Index side) {
    const Value other = b.plus(k, b.index(side));
    const Value exists = b.both(b.at_most(b.index(0), other), b.less(other, count));
    const Value own = b.read(sorted.fields.back(), {&k, 1});
    return b.negation(b.both(exists, b.equal(own, b.read(sorted.fields.back(), {&other, 1}, exists))));
  };
  const auto element = [&](const Values& at) {
    const Values own = b.read(sorted, at);
    const Value is_head = ends_run(at[0], -1);
    const Value meets_default = b.both(is_head, b.at_most(b.index(0), own.back()));
    const Values old = b.read(defaults, b.unflatten(own.back(), extents), meets_default);
    const Values first = combined(b, parts.combine, all_but_last(own), old, meets_default);
    return joined(b.select(meets_default, first, all_but_last(own)), {is_head});
  };
  // A permute's operator takes the newer element first.
  const PortValues runs = {{},
                           scanned_in_runs(b, count, element, [&](const Values& old, const Values& fresh, Value valid) {
                             return combined(b, parts.combine, fresh, old, valid);
                           })};
  const Region last_of_runs = b.region(Values{count}, [&](const Values& at) {
    return joined(b.read(runs, at), {b.select(ends_run(at[0], 1), b.read(sorted.fields.back(), at), b.index(-1))});
  });
  const Region overwrite = b.combine(runs.fields, [](const Values& fresh, const Values& /*old*/) { return fresh; });
  return b.project(b.permute(last_of_runs, overwrite, b.elements_of(defaults)), runs.fields, extents).fields;
}

}  // namespace kiln::trace::derivatives

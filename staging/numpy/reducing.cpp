// The reductions that are one fold.
#include "staging/numpy/reducer.hpp"

namespace kiln::trace::numpy {
namespace {

PortValues group_sums(const Builder& b, const Reducer& reducer) {
  return reducer.each_group(
      [&](const Values& group) { return reducer.sum(group, [&](const Values& x) { return widened(b, x); }); });
}

/// `min` or `max`.
Staged extreme_of(const Builder& b, const Staged& xs, const Over& over, Op op) {
  Reducer reducer(b, b.open(xs), over);
  reducer.require_elements();
  const Value like = reducer.array().fields.front();
  const double least = b.type_of(like) == ScalarType::boolean ? 0 : -infinity;
  const Value init = b.number(like, op == Op::min ? infinity : least);
  return reducer.finish(reducer.each_group([&](const Values& group) { return Values{reducer.fold(group, op, init)}; }));
}

/// `argmin` or `argmax`.
Staged place_of_extreme(const Builder& b, const Staged& xs, const Over& over, Reduction kind) {
  Reducer reducer(b, b.open(xs), over);
  reducer.require_elements();
  const Location where = b.scope().location;
  if (over.axes.size() > 1) {
    return reducer.finish(b.open(trace::reduce(kind, b.wrap(reducer.as_lines().array), -1, where)));
  }
  const std::optional<int> axis = over.axes.empty() ? std::nullopt : std::optional(over.axes.front());
  return reducer.finish(b.open(trace::reduce(kind, b.wrap(reducer.array()), axis, where)));
}

/// `all` or `any`.
Staged verdict_of(const Builder& b, const Staged& xs, const Over& over, Op op) {
  const Reducer reducer(b, b.open(xs), over);
  const auto truth = [&](const Values& x) { return Values{is_true(b, x)}; };
  return reducer.finish(reducer.each_group(
      [&](const Values& group) { return Values{reducer.fold(group, op, b.boolean(op == Op::bit_and), truth)}; }));
}

}  // namespace

Staged sum(const Staged& xs, const Over& over, Location where) {
  const Builder b("np::sum", where);
  const Reducer reducer(b, b.open(xs), over);
  return reducer.finish(group_sums(b, reducer));
}

Staged prod(const Staged& xs, const Over& over, Location where) {
  const Builder b("np::prod", where);
  const Reducer reducer(b, b.open(xs), over);
  const auto multiply = [&](const Values& x, const Values& y) { return apply_to_elements(b, Op::multiply, {x, y}); };
  return reducer.finish(reducer.each_group([&](const Values& group) {
    const ir::Region factors = b.region(
        reducer.folded_extents(), [&](const Values& within) { return widened(b, reducer.element(group, within)); });
    const Values one = with_axis(zeros_as(b, factors.results), 0, b.number(factors.results[0], 1));
    return b.fold({.commutative = true}, factors, one, b.combine(one, multiply));
  }));
}

Staged min(const Staged& xs, const Over& over, Location where) {
  return extreme_of(Builder("np::min", where), xs, over, Op::min);
}

Staged max(const Staged& xs, const Over& over, Location where) {
  return extreme_of(Builder("np::max", where), xs, over, Op::max);
}

Staged argmin(const Staged& xs, const Over& over, Location where) {
  return place_of_extreme(Builder("np::argmin", where), xs, over, Reduction::argmin);
}

Staged argmax(const Staged& xs, const Over& over, Location where) {
  return place_of_extreme(Builder("np::argmax", where), xs, over, Reduction::argmax);
}

Staged any(const Staged& xs, const Over& over, Location where) {
  return verdict_of(Builder("np::any", where), xs, over, Op::bit_or);
}

Staged all(const Staged& xs, const Over& over, Location where) {
  return verdict_of(Builder("np::all", where), xs, over, Op::bit_and);
}

Staged count_nonzero(const Staged& xs, const Over& over, Location where) {
  const Builder b("np::count_nonzero", where);
  const Reducer reducer(b, mapped(b, b.open(xs), [&](const Values& x) { return Values{is_true(b, x)}; }), over);
  return reducer.finish(group_sums(b, reducer));
}

Staged diagonal_sum(const Staged& xs, const Staged& offset, int first, int second, Location where) {
  const Builder b("np::trace", where);
  const Reducer reducer(b, diagonal_of(b, b.open(xs), open_offset(b, offset), first, second), {std::array{-1}});
  return reducer.finish(group_sums(b, reducer));
}

}  // namespace kiln::trace::numpy

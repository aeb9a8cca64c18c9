#include "staging/numpy/reducer.hpp"

#include <algorithm>

namespace kiln::trace::numpy {

Reducer::Reducer(const Builder& b, PortValues xs, const Over& over)
    : b_(b), xs_(std::move(xs)), keepdims_(over.keepdims) {
  const std::size_t rank = xs_.extents.size();
  folded_ = over.axes.empty() ? other_axes(rank, {}) : axes_among(b, rank, over.axes);
  std::ranges::sort(folded_);
  order_ = kept_ = other_axes(rank, folded_);
  append(order_, folded_);
}

void Reducer::require_elements() {
  Value& first = xs_.extents[folded_.front()];
  first = constrain(b_, b_.less(b_.index(0), count()), {first}, "an array of shape {} has no element to give",
                    {xs_.extents})
              .front();
}

Values Reducer::element(const Values& group, const Values& within) const {
  return b_.read(xs_, to_axes(joined(group, within), order_));
}

Values Reducer::sum(const Values& group, const Term& term) const {
  return summed(b_, folded_extents(), [&](const Values& within) { return term(element(group, within)); });
}

Value Reducer::fold(const Values& group, Op op, Value init, const Term& term) const {
  return folded(b_, folded_extents(), op, init,
                [&](const Values& within) { return term(element(group, within)).front(); });
}

Lines Reducer::as_lines() const {
  const PortValues lines = b_.generate(joined(kept_extents(), {count()}), [&](const Values& at) {
    return element(minus_axis(at, kept_.size()), b_.unflatten(at.back(), folded_extents()));
  });
  return {lines, kept_.size()};
}

Staged Reducer::finish(const PortValues& results) const {
  if (!keepdims_) return b_.wrap(results);
  const std::size_t leading = results.extents.size() - kept_.size();
  Values extents = results.extents;
  for (const std::size_t k : folded_) extents = plus_axis(extents, leading + k, b_.index(1));
  const AxisOrder restored = each(folded_, [&](std::size_t k) { return leading + k; });
  const AxisOrder old = other_axes(extents.size(), restored);
  return b_.wrap(viewed(b_, results, extents, [&](const Values& at) { return of_axes(at, old); }));
}

}  // namespace kiln::trace::numpy

// The same elements in another arrangement. Each function is a `Generate` around a `Read`.
#include <algorithm>

#include "staging/numpy/support.hpp"
#include "staging/trace/broadcast.hpp"

namespace kiln::trace::numpy {
namespace {

/// `wanted`, with its one -1 replaced by the extent that gives this size, if any does.
Values with_inferred_extent(const Builder& b, Values wanted, Value size) {
  const auto unknown = std::ranges::find(wanted, b.index(-1));
  if (unknown == wanted.end()) return wanted;
  if (std::ranges::count(wanted, b.index(-1)) > 1) b.reject("only one extent may be -1");
  *unknown = b.index(1);
  const Value others = checked_size(b, wanted);
  *unknown = b.select(b.less(b.index(0), others), quotient(b, size, others), b.index(-1));
  return wanted;
}

/// The element at `at`, whose index on one axis is the user's and so is checked.
Values read_checked(const Builder& b, const PortValues& xs, const Values& at, std::size_t axis) {
  const Value i = b.cast(ScalarType::i64, at[axis]);
  const Value in_range = is_below(b, i, xs.extents[axis]);
  const Value exists = b.both(in_range, is_within(b, minus_axis(at, axis), minus_axis(xs.extents, axis)));
  return each(b.read(xs, with_axis(at, axis, i), exists), [&](Value field) {
    return or_fault(b, in_range, field, "index {} is out of range for extent {}", {i, xs.extents[axis]});
  });
}

}  // namespace

Staged reshape(const Staged& xs, const Staged& shape, Location where) {
  const Builder b("np::reshape", where);
  const PortValues source = b.open(xs);
  const Value size = b.product(source.extents);
  const Values given = b.to_indices(b.open(shape).fields);
  const Values wanted = with_inferred_extent(b, given, size);
  if (wanted == source.extents) return b.wrap(source);
  return b.wrap(regrouped(b, source,
                          constrain(b, b.equal(checked_size(b, wanted), size), wanted,
                                    "an array of shape {} cannot take the shape {}", {source.extents, given})));
}

Staged ravel(const Staged& xs, Location where) {
  const Builder b("np::ravel", where);
  return b.wrap(as_vector(b, b.open(xs)));
}

Staged transpose(const Staged& xs, AxisList order, Location where) {
  const Builder b("np::transpose", where);
  const PortValues source = b.open(xs);
  if (!order.empty()) return b.wrap(reordered(b, source, axes_among(b, source.extents.size(), order)));
  AxisOrder backwards = other_axes(source.extents.size(), {});
  std::ranges::reverse(backwards);
  return b.wrap(reordered(b, source, backwards));
}

Staged flip(const Staged& xs, AxisList axes, Location where) {
  const Builder b("np::flip", where);
  const PortValues source = b.open(xs);
  const std::size_t rank = source.extents.size();
  const AxisOrder flipped = axes.empty() ? other_axes(rank, {}) : axes_among(b, rank, axes);
  return b.wrap(viewed(b, source, source.extents, [&](Values at) {
    for (const std::size_t k : flipped) at[k] = b.minus(b.minus(source.extents[k], b.index(1)), at[k]);
    return at;
  }));
}

Staged swapaxes(const Staged& xs, int first, int second, Location where) {
  const Builder b("np::swapaxes", where);
  const PortValues source = b.open(xs);
  AxisOrder order = other_axes(source.extents.size(), {});
  std::swap(order[axis_of(b, source, first)], order[axis_of(b, source, second)]);
  return b.wrap(reordered(b, source, order));
}

Staged moveaxis(const Staged& xs, AxisList from, AxisList to, Location where) {
  const Builder b("np::moveaxis", where);
  const PortValues source = b.open(xs);
  const std::size_t rank = source.extents.size();
  AxisOrder moved = axes_among(b, rank, from);
  AxisOrder places = axes_among(b, rank, to);
  append(moved, other_axes(rank, moved));
  append(places, other_axes(rank, places));
  AxisOrder order(rank);
  for (std::size_t k = 0; k < rank; ++k) order[places[k]] = moved[k];
  return b.wrap(reordered(b, source, order));
}

Staged expand_dims(const Staged& xs, AxisList axes, Location where) {
  const Builder b("np::expand_dims", where);
  const PortValues source = b.open(xs);
  const std::size_t rank = source.extents.size() + axes.size();
  const AxisOrder old = other_axes(rank, axes_among(b, rank, axes));
  Values extents(rank, b.index(1));
  for (std::size_t k = 0; k < old.size(); ++k) extents[old[k]] = source.extents[k];
  return b.wrap(viewed(b, source, extents, [&](const Values& at) { return of_axes(at, old); }));
}

Staged squeeze(const Staged& xs, AxisList axes, Location where) {
  const Builder b("np::squeeze", where);
  const PortValues source = b.open(xs);
  const AxisOrder dropped = axes_among(b, source.extents.size(), axes);
  const AxisOrder kept = other_axes(source.extents.size(), dropped);
  Value single = b.boolean(true);
  for (const std::size_t k : dropped) single = b.both(single, b.equal(source.extents[k], b.index(1)));
  const auto checked = [&](const Values& values) {
    return constrain(b, single, values, "an array of shape {} has an extent other than 1 there", {source.extents});
  };
  if (kept.empty()) {
    // An element has no extent to carry the check, so its index does.
    return b.wrap_element(b.read(source, checked(zeros_as(b, source.extents)), single));
  }
  return b.wrap(b.generate(checked(of_axes(source.extents, kept)), [&](const Values& at) {
    Values indices = zeros_as(b, source.extents);
    for (std::size_t k = 0; k < kept.size(); ++k) indices[kept[k]] = at[k];
    return b.read(source, indices, single);
  }));
}

Staged broadcast_to(const Staged& xs, const Staged& shape, Location where) {
  const Builder b("np::broadcast_to", where);
  const PortValues source = b.open(xs);
  const Values wanted = validate(b, b.to_indices(b.open(shape).fields));
  const std::size_t added = wanted.size() - source.extents.size();
  Value fits = b.boolean(true);
  for (std::size_t k = 0; k < source.extents.size(); ++k) {
    if (source.extents[k] == wanted[added + k]) continue;
    fits =
        b.both(fits, b.either(b.equal(source.extents[k], b.index(1)), b.equal(source.extents[k], wanted[added + k])));
  }
  const Values extents = constrain(b, fits, wanted, "shape {} cannot be stretched to {}", {source.extents, wanted});
  return b.wrap(b.generate(extents, [&](const Values& at) {
    Values indices;
    for (std::size_t k = 0; k < source.extents.size(); ++k) {
      const Value stretches =
          source.extents[k] == wanted[added + k] ? b.boolean(false) : b.equal(source.extents[k], b.index(1));
      indices.push_back(b.select(stretches, b.index(0), at[added + k]));
    }
    return source.extents.empty() ? source.fields : b.read(source, indices, fits);
  }));
}

Staged diagonal(const Staged& xs, const Staged& offset, int first, int second, Location where) {
  const Builder b("np::diagonal", where);
  return b.wrap(diagonal_of(b, b.open(xs), open_offset(b, offset), first, second));
}

Staged roll(const Staged& xs, const Staged& shift, std::optional<int> axis, Location where) {
  const Builder b("np::roll", where);
  const Lines lines = open_lines(b, xs, axis);
  const Value places = wrapped(b, open_count(b, shift), lines.length());
  const PortValues rolled = viewed(b, lines.array, lines.array.extents, [&](const Values& at) {
    const Value from = b.minus(at[lines.axis], places);
    return with_axis(at, lines.axis, b.select(b.less(from, b.index(0)), b.plus(from, lines.length()), from));
  });
  return b.wrap(regrouped(b, rolled, b.open(xs).extents));
}

Staged take(const Staged& xs, const Staged& positions, std::optional<int> axis, Location where) {
  const Builder b("np::take", where);
  const Lines lines = open_lines(b, xs, axis);
  const PortValues from = b.open(positions);
  const auto first = static_cast<std::ptrdiff_t>(lines.axis);
  Values extents = minus_axis(lines.array.extents, lines.axis);
  extents.insert(extents.begin() + first, from.extents.begin(), from.extents.end());
  if (!from.extents.empty() && lines.array.extents.size() > 1) extents = validate(b, extents);
  return b.wrap(b.generate(extents, [&](Values at) {
    const auto own = at.begin() + first;
    const Value position = element_of(b, from, Values(own, own + std::ssize(from.extents))).front();
    at.erase(own, own + std::ssize(from.extents));
    return read_checked(b, lines.array, plus_axis(at, lines.axis, position), lines.axis);
  }));
}

Staged take_along_axis(const Staged& xs, const Staged& positions, int axis, Location where) {
  const Builder b("np::take_along_axis", where);
  const PortValues source = b.open(xs);
  const PortValues from = b.open(positions);
  const std::size_t k = axis_of(b, source, axis);
  // Only the other axes must agree.
  const PortValues outline = {with_axis(source.extents, k, from.extents[k]), source.fields};
  return b.wrap(b.generate(broadcast_shape(b, {outline, from}), [&](const Values& at) {
    Values indices = at;
    for (std::size_t other = 0; other < at.size(); ++other) {
      if (b.graph().known(unchecked(b, source.extents[other])) == 1) indices[other] = b.index(0);
    }
    return read_checked(b, source, with_axis(indices, k, read_stretched(b, from, at).front()), k);
  }));
}

}  // namespace kiln::trace::numpy

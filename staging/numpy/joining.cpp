// Larger arrays from smaller ones, and back.
#include <fmt/format.h>

#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {
namespace {

Ports open_operands(const Builder& b, const List& arrays) {
  if (arrays.empty()) b.reject("there must be at least one array");
  return each(arrays, [&](const Staged& xs) { return b.open(xs); });
}

/// The element of the part that holds `position`. Part `k` starts at `starts[k]`, and the last of those is the end.
/// `within` gives the indices in a part, from the position in it.
Values read_part(const Builder& b, const Ports& parts, const Values& starts, Value position,
                 const std::function<Values(Value)>& within) {
  Values chosen;
  for (std::size_t k = parts.size(); k-- > 0;) {
    const Value before_end = k + 1 == parts.size() ? b.boolean(true) : b.less(position, starts[k + 1]);
    const Value inside = k == 0 ? before_end : b.both(b.at_most(starts[k], position), before_end);
    const Values indices = within(b.minus(position, starts[k]));
    const Values own = indices.empty() ? parts[k].fields : b.read(parts[k], indices, inside);
    chosen = chosen.empty() ? own : b.select(before_end, own, chosen);
  }
  return chosen;
}

/// `repeat`, with a count for each slice.
PortValues repeated_unevenly(const Builder& b, const Lines& lines, const PortValues& counts) {
  const Values length = equate(b, {lines.length()}, counts.extents, "an axis of extent {} cannot take {} counts",
                               {{lines.length()}, counts.extents});
  const PortValues checked = b.generate(length, [&](const Values& at) {
    const Value count = b.to_index(b.read(counts, at).front());
    return Values{or_fault(b, is_below(b, count, b.index(ir::max_size)), count, "{} is no count of copies", {count})};
  });
  const PortValues ends = accumulated(b, {checked, 0}, Op::add);
  const Value total = summed(b, length, [&](const Values& at) { return b.read(checked, at); }).front();
  return b.generate(validate(b, with_axis(lines.array.extents, lines.axis, total)), [&](const Values& at) {
    const Value from = partition_point(b, length[0], [&](Value i, Value in_range) {
      return b.at_most(b.read(ends, {i}, in_range).front(), at[lines.axis]);
    });
    return b.read(lines.array, with_axis(at, lines.axis, from), is_below(b, from, length[0]));
  });
}

/// The position within an axis whose element `pad` shows at position `i`, which may lie outside it.
Value padded_from(const Builder& b, Padding mode, Value i, Value extent) {
  const Value last = b.minus(extent, b.index(1));
  if (mode == Padding::constant) return i;
  if (mode == Padding::edge) return b.min(b.max(i, b.index(0)), last);
  if (mode == Padding::wrap) return wrapped(b, i, extent);
  // There and back again is one period. `symmetric` shows the ends twice, and `reflect` once.
  const Value period = b.times(mode == Padding::reflect ? last : extent, b.index(2));
  const Value phase = wrapped(b, i, period);
  return b.min(phase, b.minus(mode == Padding::reflect ? period : b.minus(period, b.index(1)), phase));
}

}  // namespace

Staged concatenate(const List& arrays, int axis, Location where) {
  const Builder b("np::concatenate", where);
  const Ports parts = open_operands(b, arrays);
  const std::size_t k = axis_of(b, parts.front(), axis);
  Values common = parts.front().extents;
  Values starts = {b.index(0)};
  for (const PortValues& part : parts) {
    common = equate(b, common, with_axis(part.extents, k, common[k]), "shapes {} and {} differ on another axis",
                    {parts.front().extents, part.extents});
    starts.push_back(b.plus(starts.back(), part.extents[k]));
  }
  return b.wrap(b.generate(validate(b, with_axis(common, k, starts.back())), [&](const Values& at) {
    return read_part(b, parts, starts, at[k], [&](Value i) { return with_axis(at, k, i); });
  }));
}

Staged stack(const List& arrays, int axis, Location where) {
  const Builder b("np::stack", where);
  const Ports parts = open_operands(b, arrays);
  Values common = parts.front().extents;
  const std::size_t k = axis_among(b, common.size() + 1, axis);
  Values starts = {b.index(0)};
  for (const PortValues& part : parts) {
    common = equate(b, common, part.extents, "shapes {} and {} differ", {parts.front().extents, part.extents});
    starts.push_back(b.index(std::ssize(starts)));
  }
  return b.wrap(b.generate(validate(b, plus_axis(common, k, starts.back())), [&](const Values& at) {
    return read_part(b, parts, starts, at[k], [&](Value /*zero*/) { return minus_axis(at, k); });
  }));
}

Staged split(const Staged& xs, std::size_t sections, int axis, Location where) {
  const Builder b("np::split", where);
  const Lines lines = open_lines(b, xs, axis);
  const Value count = b.index(static_cast<Index>(sections));
  const Value divides = b.equal(b.apply(Op::modulo, {lines.length(), count}), b.index(0));
  const Value length = constrain(b, divides, {quotient(b, lines.length(), count)},
                                 fmt::format("shape {{}} has no {} equal parts along axis {}", sections, lines.axis),
                                 {lines.array.extents})
                           .front();
  Ports parts;
  for (std::size_t part = 0; part < sections; ++part) {
    const Value start = b.times(b.index(static_cast<Index>(part)), length);
    parts.push_back(viewed(b, lines.array, with_axis(lines.array.extents, lines.axis, length),
                           [&](const Values& at) { return with_axis(at, lines.axis, b.plus(at[lines.axis], start)); }));
  }
  return b.wrap(parts);
}

Staged tile(const Staged& xs, const Staged& counts, Location where) {
  const Builder b("np::tile", where);
  const PortValues source = b.open(xs);
  const Values given = validate(b, b.to_indices(b.open(counts).fields));
  const std::size_t rank = std::max(source.extents.size(), given.size());
  const std::size_t added = rank - source.extents.size();
  const Values copies = joined(Values(rank - given.size(), b.index(1)), given);
  Values extents = copies;
  for (std::size_t k = added; k < rank; ++k) {
    const Value extent = source.extents[k - added];
    extents[k] = copies[k] == b.index(1) ? extent : b.apply(Op::size_product, {extent, copies[k]});
  }
  return b.wrap(viewed(b, source, validate(b, extents), [&](const Values& at) {
    Values indices;
    for (std::size_t k = added; k < rank; ++k) {
      indices.push_back(copies[k] == b.index(1) ? at[k] : b.apply(Op::modulo, {at[k], source.extents[k - added]}));
    }
    return indices;
  }));
}

Staged repeat(const Staged& xs, const Staged& counts, std::optional<int> axis, Location where) {
  const Builder b("np::repeat", where);
  const Lines lines = open_lines(b, xs, axis);
  if (counts.rank() > 0) return b.wrap(repeated_unevenly(b, lines, b.open(counts)));
  const Value copies = validate(b, {open_count(b, counts)}).front();
  const Value length = b.apply(Op::size_product, {lines.length(), copies});
  return b.wrap(
      viewed(b, lines.array, validate(b, with_axis(lines.array.extents, lines.axis, length)),
             [&](const Values& at) { return with_axis(at, lines.axis, quotient(b, at[lines.axis], copies)); }));
}

Staged pad(const Staged& xs, const List& widths, Padding mode, const Staged& constant, Location where) {
  const Builder b("np::pad", where);
  const PortValues source = b.open(xs);
  const Values given = each(widths, [&](const Staged& width) { return open_count(b, width); });
  const auto width = [&](std::size_t axis, std::size_t end) { return given[(2 * axis + end) % given.size()]; };

  Values extents = source.extents;
  Value has_elements = b.boolean(true);
  for (std::size_t k = 0; k < extents.size(); ++k) {
    const Value added = b.plus(width(k, 0), width(k, 1));
    const Value sound =
        b.both(is_below(b, width(k, 0), b.index(ir::max_size)), is_below(b, width(k, 1), b.index(ir::max_size)));
    if (mode != Padding::constant) {
      has_elements = b.both(has_elements, b.either(b.less(b.index(0), extents[k]), b.equal(added, b.index(0))));
    }
    extents[k] = constrain(b, sound, {b.plus(extents[k], added)}, "a width in {} is negative or too large",
                           {{width(k, 0), width(k, 1)}})
                     .front();
  }
  extents = constrain(b, has_elements, extents, "an array of shape {} has no element to pad with", {source.extents});

  return b.wrap(b.generate(validate(b, extents), [&](Values at) {
    Value inside = has_elements;
    for (std::size_t k = 0; k < at.size(); ++k) {
      if (width(k, 0) == b.index(0) && width(k, 1) == b.index(0)) continue;
      at[k] = padded_from(b, mode, b.minus(at[k], width(k, 0)), source.extents[k]);
      if (mode == Padding::constant) inside = b.both(inside, is_below(b, at[k], source.extents[k]));
    }
    const Values own = b.read(source, at, inside);
    return mode == Padding::constant ? b.select(inside, own, b.open(constant).fields) : own;
  }));
}

}  // namespace kiln::trace::numpy

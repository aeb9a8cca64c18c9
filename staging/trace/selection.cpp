#include "staging/trace/selection.hpp"

#include <algorithm>

#include "staging/trace/broadcast.hpp"

namespace kiln::trace {
namespace {

using From = Bound::From;

bool is_mask(const Builder& b, const PortValues& entry) { return b.type_of(entry.fields[0]) == ScalarType::boolean; }

/// A bound of a range, clamped as NumPy does: from 0 to the extent, or for a falling range from -1 to the last place.
Value clamped_bound(const Builder& b, const Bound& bound, Value extent, bool falls) {
  const Value zero = b.index(0);
  const Value least = b.index(falls ? -1 : 0);
  const Value most = falls ? b.plus(extent, least) : extent;
  if (bound.from == From::omitted) return most;
  const Value offset = b.to_index(b.open_scalar(bound.offset));
  if (bound.from == From::end) return b.min(b.max(b.minus(extent, b.max(offset, zero)), zero), most);
  if (offset == zero && !falls) return zero;
  return b.select(b.less(offset, zero), b.max(b.plus(offset, extent), least), b.min(offset, most));
}

Value position_at(const Builder& b, const Bound& bound, Value extent) {
  if (bound.from == From::omitted) return extent;
  const Value offset = b.open_scalar(bound.offset);
  return bound.from == From::end ? b.minus(extent, b.to_index(offset)) : offset;
}

/// The fields that `fields_at` gives for the places where a mask is true, in row-major order.
PortValues where_true(const Builder& b, const PortValues& mask, const Values& extents,
                      const std::function<Values(Value position, const Values& at)>& fields_at) {
  const ir::Region element = b.region(Values{b.product(extents)}, [&](const Values& position) {
    const Values at = b.unflatten(position[0], extents);
    return joined(fields_at(position[0], at), b.read(mask, at));
  });
  const Span fields = Span(element.results).first(element.results.size() - 1);
  const Value node = b.filter(element);
  return b.project(node, fields, {b.graph().project(node, fields.size(), ScalarType::i64)});
}

}  // namespace

Selection::Selection(const Builder& b, const PortValues& xs, const Entries& entries)
    : b_(b), array_extents_(xs.extents), check_(b) {
  b.tracer().extents.note_valid(xs.extents);
  for (const Entry& entry : entries) add(entry);
  while (lines_.size() < array_extents_.size()) add({});
}

void Selection::add(const Entry& entry) {
  is_whole_ = is_whole_ && entry.kind == Entry::Kind::all;
  const std::size_t axis = lines_.size();
  switch (entry.kind) {
    case Entry::Kind::new_axis:
      return extents_.push_back(b_.index(1));
    case Entry::Kind::all:
      lines_.push_back({b_.index(0), extents_.size()});
      return extents_.push_back(array_extents_[axis]);
    case Entry::Kind::position:
      positions_.push_back(check_.add(position_at(b_, entry.first, array_extents_[axis]), array_extents_, axis));
      return lines_.push_back({positions_.back()});
    case Entry::Kind::range:
      return add_range(entry, array_extents_[axis]);
    case Entry::Kind::array:
      return add_array(b_.open(entry.first.offset));
  }
}

void Selection::add_range(const Entry& entry, Value extent) {
  if (entry.step == 0) b_.reject("the step of a range cannot be 0");
  const Index step = std::clamp(entry.step, -ir::max_size, ir::max_size);
  const bool falls = step < 0;
  const Value start = clamped_bound(b_, entry.first, extent, falls);
  const bool to_the_front = falls && entry.stop.from == From::omitted;
  const Value stop = to_the_front ? b_.index(-1) : clamped_bound(b_, entry.stop, extent, falls);

  const auto [low, high] = falls ? std::pair(stop, start) : std::pair(start, stop);
  Value length = low == b_.index(0) && !falls ? high : b_.max(b_.minus(high, low), b_.index(0));
  if (const Index stride = std::abs(step); stride > 1)
    length = b_.apply(Op::divide, {b_.plus(length, b_.index(stride - 1)), b_.index(stride)});
  lines_.push_back({start, extents_.size(), step});
  extents_.push_back(unstretchable(b_, length));
}

void Selection::add_array(const PortValues& entry) {
  listing_ = {entry, {}, lines_.size(), extents_.size()};
  if (is_mask(b_, entry)) {
    const Values covered = to_values(Span(array_extents_).subspan(lines_.size(), entry.extents.size()));
    listing_->mask_extents = masked_extents(b_, covered, entry);
    listing_->positions =
        where_true(b_, entry, listing_->mask_extents, [](Value position, const Values&) { return Values{position}; });
  }
  lines_.resize(lines_.size() + std::max<std::size_t>(listing_->mask_extents.size(), 1), {b_.index(0)});
  append(extents_, listing_->positions.extents);
}

Selection::Place Selection::place_of(const Values& at) const {
  const auto index_along = [&](const Line& line) {
    return line.follows ? b_.plus(line.start, b_.times(at[*line.follows], b_.index(line.step))) : line.start;
  };
  Place place = {each(lines_, index_along), check_};
  if (!listing_) return place;
  const auto& [positions, mask_extents, axis, part_axis] = *listing_;
  const Value position = b_.read(positions.fields[0], Span(at).subspan(part_axis, positions.extents.size()));
  if (mask_extents.empty()) {
    place.indices[axis] = place.check.add(position, array_extents_, axis);
  } else {
    std::ranges::copy(b_.unflatten(position, mask_extents), &place.indices[axis]);
  }
  return place;
}

std::optional<PortValues> lone_mask(const Builder& b, const PortValues& xs, const Entries& entries) {
  if (entries.size() != 1 || entries[0].kind != Entry::Kind::array) return std::nullopt;
  const PortValues entry = b.open(entries[0].first.offset);
  return is_mask(b, entry) && entry.extents.size() == xs.extents.size() ? std::optional(entry) : std::nullopt;
}

Values masked_extents(const Builder& b, const Values& extents, const PortValues& mask) {
  return equate(b, extents, mask.extents, "a mask of shape {} does not fit the extents {}", {mask.extents, extents});
}

Staged subscript(const Staged& xs, const Entries& entries, Location where) {
  const Builder b("indexing", where);
  const PortValues source = b.open(xs);
  if (const auto mask = lone_mask(b, source, entries)) {
    const auto element = [&](Value /*position*/, const Values& at) { return b.read(source, at); };
    return b.wrap(where_true(b, *mask, masked_extents(b, source.extents, *mask), element));
  }
  const Selection part(b, source, entries);
  if (part.is_whole()) return b.wrap(source);
  const bool may_grow = part.has_array_of_positions() && part.extents().size() > 1 && !b.scope().in_element;
  return b.wrap(b.generate(may_grow ? validate(b, part.extents()) : part.extents(), [&](const Values& at) {
    const auto [indices, check] = part.place_of(at);
    return check.read(source, indices);
  }));
}

}  // namespace kiln::trace

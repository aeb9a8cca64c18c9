#include "staging/trace/broadcast.hpp"

#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

constexpr std::string_view how_to_stretch =
    "an extent stretches only if it is a plain 1, as from newaxis, keepdims or shape(n, 1); drop this one with a "
    "position, and add newaxis";

bool stretches(const Builder& b, Value extent) { return b.graph().known(unchecked(b, extent)) == 1; }

/// The last `count` of the values.
std::span<Value> last_of(Values& values, std::size_t count) { return std::span(values).last(count); }

Values meet(const Builder& b, const Values& first, const Values& second) {
  Values left = first.size() < second.size() ? second : first;
  Values right = left;
  const std::size_t shared = std::min(first.size(), second.size());
  const auto sides = ranges::views::zip(Span(first).last(shared), Span(second).last(shared));
  for (std::size_t axis = left.size() - shared; const auto& [x, y] : sides) {
    left[axis] = stretches(b, x) && !stretches(b, y) ? y : x;
    right[axis] = stretches(b, y) ? left[axis] : y;
    ++axis;
  }
  const Values extents = equate(b, left, right, "shapes {} and {} differ", {first, second}, how_to_stretch);
  // A column and a row make more elements than either has.
  const bool grows = left != first && right != second;
  return grows && !b.scope().in_element ? validate(b, extents) : extents;
}

}  // namespace

Values broadcast_shape(const Builder& b, const Ports& ports) {
  Values extents;
  for (const PortValues& port : ports) {
    if (!port.extents.empty()) extents = extents.empty() ? port.extents : meet(b, extents, port.extents);
  }
  return extents;
}

Values fitted(const Builder& b, const PortValues& xs, const Values& extents) {
  Values own = extents;
  const std::span<Value> aligned = last_of(own, xs.extents.size());
  for (auto&& [extent, given] : ranges::views::zip(aligned, xs.extents)) {
    if (!stretches(b, given)) extent = given;
  }
  return equate(b, extents, own, "an array of shape {} does not stretch to {}", {xs.extents, extents}, how_to_stretch);
}

Values read_stretched(const Builder& b, const PortValues& xs, const Values& at) {
  if (xs.extents.empty()) return xs.fields;
  Values indices = to_values(Span(at).last(xs.extents.size()));
  Value guard = b.boolean(true);
  for (auto&& [index, extent] : ranges::views::zip(indices, xs.extents)) {
    const bool runs_over_it = b.graph()[index].is<ir::Counter>() && b.graph().extent_of(index) == extent;
    if (runs_over_it || !stretches(b, extent)) continue;
    index = b.index(0);
    guard = b.both(guard, b.less(index, extent));  // The 1 is 0 if a check on it has failed.
  }
  return b.read(xs, indices, guard);
}

PortValues broadcast_to(const Builder& b, const PortValues& xs, const Values& extents) {
  if (xs.extents == extents) return xs;
  return b.generate(fitted(b, xs, extents), [&](const Values& at) { return read_stretched(b, xs, at); });
}

Value unstretchable(const Builder& b, Value extent) {
  return stretches(b, extent) ? b.graph().add(b.graph().application(Op::max, {extent, extent})) : extent;
}

}  // namespace kiln::trace

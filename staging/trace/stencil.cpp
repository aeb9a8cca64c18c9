// Stencils. Each read compares its index with just the edge that it can cross, so back ends can peel the boundary.
#include <fmt/format.h>

#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

/// `(i + offset) mod period`, for `i` within the period. The one division does not depend on `i`.
Value advance(const Builder& b, Value i, Index offset, Value period) {
  const Value rest = b.apply(Op::modulo, {b.index(offset), period});
  const Value moved = b.plus(i, offset < 0 ? b.plus(rest, period) : rest);
  return b.select(b.less(moved, period), moved, b.minus(moved, period));
}

Value mirrored(const Builder& b, Value i, Index offset, Value extent) {
  const Value period = b.max(b.times(b.minus(extent, b.index(1)), b.index(2)), b.index(1));
  const Value phase = advance(b, i, offset, period);
  return b.min(phase, b.minus(period, phase));
}

struct Neighbour {
  Value index;
  Value valid;  ///< Whether `index` is in range.
};

Neighbour neighbour(const Builder& b, Boundary boundary, Value i, Index offset, Value extent) {
  const Value always = b.boolean(true);
  if (offset == 0) return {i, always};
  const Value moved = b.plus(i, b.index(offset));
  if (boundary == Boundary::clamp) {
    return {offset < 0 ? b.max(moved, b.index(0)) : b.min(moved, b.minus(extent, b.index(1))), always};
  }
  const Value inside = offset < 0 ? b.at_most(b.index(0), moved) : b.less(moved, extent);
  if (boundary == Boundary::constant) return {moved, inside};
  const Value beyond = boundary == Boundary::wrap ? advance(b, i, offset, extent) : mirrored(b, i, offset, extent);
  return {b.select(inside, moved, beyond), always};
}

}  // namespace

Staged stencil(const List& arrays, Body f, Location where) {
  const Builder b("stencil", where);
  const Ports sources = each(arrays, [&](const Staged& array) { return b.open(array); });
  return b.wrap(b.generate(intersect(b, sources), [&](const Values& at) { return b.run(f, {at}); }));
}

Staged read_window(const Window& window, std::span<const Index> offsets, Location where) {
  const Builder b("stencil", where);
  const PortValues source = b.open(window.array);
  Values indices = b.open(window.centre).fields;
  Value valid = b.boolean(true);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Index radius = window.extents[axis] / 2;
    if (offsets[axis] < -radius || offsets[axis] > radius) {
      b.reject(fmt::format("offset {} on axis {} is outside the window, which reaches from {} to {}", offsets[axis],
                           axis, -radius, radius));
    }
    const Neighbour next = neighbour(b, window.boundary, indices[axis], offsets[axis], source.extents[axis]);
    indices[axis] = next.index;
    valid = b.both(valid, next.valid);
  }
  const Values element = b.read(source, indices, valid);
  if (window.boundary != Boundary::constant) return b.wrap_element(element);
  return b.wrap_element(b.select(valid, element, b.open(window.outside).fields));
}

}  // namespace kiln::trace

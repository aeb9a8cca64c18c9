// Broadcasting: how arrays of different shapes meet in one operation.
//
//   [m, n] + [n]      is [m, n]     shapes align at their last axes, and an axis that is missing *stretches*
//   [m, 1] + [n]      is [m, n]     so does one whose extent is a plain 1 while tracing
//
// An extent that only turns out to be 1, such as an argument's, never stretches. A kernel for all sizes would otherwise
// have to ask at each read, or mean something else than the kernel for these sizes.
#pragma once

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// The shape in which the ports meet, with checks on the extents that must be equal.
Values broadcast_shape(const Builder& b, const Ports& ports);

/// `extents`, with checks that `xs` stretches to them. It has no more axes than they.
Values fitted(const Builder& b, const PortValues& xs, const Values& extents);

/// The element of `xs` at an index into a shape that it stretches to.
Values read_stretched(const Builder& b, const PortValues& xs, const Values& at);

PortValues broadcast_to(const Builder& b, const PortValues& xs, const Values& extents);

/// The same extent, but one that does not stretch even if it is the constant 1.
Value unstretchable(const Builder& b, Value extent);

}  // namespace kiln::trace

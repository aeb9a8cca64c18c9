// What other operations need of updates.
#pragma once

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// `xs` with `slice` at position `i` of its first axis. `i` is a counter over that axis, and the other extents agree.
PortValues with_slice(const Builder& b, const PortValues& xs, Value i, const PortValues& slice);

/// Whether the host may be unable to compute a position without waiting for the device.
bool comes_from_data(const Graph& graph, Span positions);

}  // namespace kiln::trace

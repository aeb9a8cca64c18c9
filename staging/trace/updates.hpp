// What other operations need of updates.
#pragma once

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// `xs` with `slice` at position `i` of its first axis. `i` is a counter over that axis, and the other extents agree.
PortValues with_slice(const Builder& b, const PortValues& xs, Value i, const PortValues& slice);

}  // namespace kiln::trace

// Copies values within their own graph, with other values for some variables. Unlike `simplify::substitute`, it leaves
// all else as it was, which is what tracing needs.
#pragma once

#include "staging/ir/builder.hpp"

namespace kiln::ir {

/// Copies of `values`, with each of the counters and variables in `from` replaced by its partner in `to`.
Values substitute_plainly(const Builder& b, Span values, Span from, Span to);

}  // namespace kiln::ir

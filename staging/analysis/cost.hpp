// A rough measure of work, in simple operations such as an addition. Fusion and unrolling weigh their choices by it.
#pragma once

#include "staging/ir/graph.hpp"

namespace kiln::analysis {

/// The steps that are assumed for a loop of unknown length.
inline constexpr Index unknown_steps = 256;

/// Roughly the simple operations needed for `values` once. Addresses are free. With `variables`, only what depends
/// on one of them counts.
Index cost_of(const Graph& graph, Span values, Span variables = {});

/// The steps of a fold or a loop: exact if they are known, and saturating.
Index steps_of(const Graph& graph, const Node& loop);

}  // namespace kiln::analysis

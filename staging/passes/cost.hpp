// A rough measure of work.
#pragma once

#include <span>

#include "staging/ir/graph.hpp"

namespace kiln::passes {

/// The steps that are assumed for a loop of unknown length.
inline constexpr Index unknown_steps = 256;

/// Roughly the simple operations needed for `values` once. Addresses are free. With `variables`, only what depends
/// on one of them counts.
Index cost_of(const ir::Graph& graph, std::span<const ir::Value> values, std::span<const ir::Value> variables = {});

/// The steps of a fold or a loop: exact if they are known, and saturating.
Index steps_of(const ir::Graph& graph, const ir::Node& loop);

}  // namespace kiln::passes

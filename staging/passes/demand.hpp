// Finds the collectives whose faults are certain to matter.
#pragma once

#include <unordered_set>

#include "staging/ir/placement.hpp"
#include "staging/passes/flow.hpp"

namespace kiln::passes {

/// The collectives that may report a fault in an element at once, instead of handing poison on: no `select`, branch or
/// loop that may be skipped stands between them and a root, and no `While` could spin on the zero that replaces the
/// faulty value.
std::unordered_set<ir::Value> find_eager(const ir::Graph& graph, const Flow& flow, const ir::Placement& placement,
                                         std::span<const ir::Value> roots);

}  // namespace kiln::passes

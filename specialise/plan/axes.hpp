// Merges the axes of an index space.
#pragma once

#include "staging/ir/graph.hpp"

namespace kiln::plan {

/// Replaces neighbouring counters by one, wherever the results use them only as one row-major position.
void merge_axes(ir::Graph& graph, ir::Region& region);

}  // namespace kiln::plan

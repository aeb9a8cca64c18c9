// Merges the axes of an index space. `m[i * n + j]` over `i` and `j` is just `m[p]` over one long axis, which needs no
// division to find a thread's place, and leaves no ragged end in each row.
#pragma once

#include "staging/ir/graph.hpp"

namespace kiln::kernels {

/// Replaces neighbouring counters by one, wherever the results use them only as one row-major position.
void merge_axes(Graph& graph, ir::Region& region);

}  // namespace kiln::kernels

// Finds the stretch of an axis that is far from its edges, where a stencil needs no boundary conditions:
//
//   xs[max(i - 1, 0)] + xs[min(i + 1, n - 1)]     is     xs[i - 1] + xs[i + 1]     for 1 <= i < n - 1
//
// Each comparison of the counter with a bound changes its outcome at one point. The interior keeps to the longer side.
#pragma once

#include <optional>

#include "staging/ir/graph.hpp"

namespace kiln::kernels {

struct Interior {
  Value begin = {};  ///< 0 <= begin <= end <= extent. Neither uses the counter.
  Value end = {};
  Values values;  ///< The same values, valid and simpler for `begin <= counter < end`.
};

/// Empty if nothing would be simpler. The bounds use no variables but those in `outer`.
std::optional<Interior> find_interior(Graph& graph, Span values, Value counter, Span outer = {});

}  // namespace kiln::kernels

// Which way a loop walks through memory. A kernel is shaped for one way, so work that goes the other way would slow it.
#pragma once

#include "staging/ir/placement.hpp"

namespace kiln::analysis {

/// A fold of more steps than this is worth sharing out between threads.
inline constexpr Index long_fold_steps = 64;

/// The long folds that are part of each element of a collective, in the order of computing.
Values long_folds(const Graph& graph, const ir::Placement& placement, Value collective);

/// Whether a collective goes down the columns of some array: one of its reads moves far with each step along the
/// collective's last axis. That is so for the fold in `sum(m, 0)` and for `transpose(m)`, and not for `sum(m, 1)`.
bool goes_down_columns(const Graph& graph, const ir::Placement& placement, Value collective);

}  // namespace kiln::analysis

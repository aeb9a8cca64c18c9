// Gives a map that is compiled for all sizes further *versions*, for when one of its axes turns out to be short.
//
// The usual code runs its vectors along the last axis, or along a row's folds. On rows of 3 it would spend nearly all
// its time in starting and ending them. A version for short rows puts a row in each lane instead:
//
//   for each row i, column j: store m[i, j] / fold (k) { m[i, k] }
//
// becomes
//
//   for each row i:   total = fold (k) { m[i, k] };   loop (j) { store m[i, j] / total }
#pragma once

#include <optional>
#include <vector>

#include <kiln/schedule.hpp>

#include "specialise/kernels/kernel.hpp"

namespace kiln::cpu {

struct ShortVersion {
  Value applies = {};  ///< Whether the axes are short enough.
  kernels::Map map;    ///< It does the same if they are, and its extents are bounded accordingly.
};

/// None if the sizes that matter are known. The first that applies is the one to take.
std::vector<ShortVersion> versions_for_short_axes(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule);

/// The same for the elements of a kernel's own collective with one axis, if they have folds of their own that may be
/// short.
std::optional<ShortVersion> version_for_short_folds(Graph& graph, const ir::Region& element,
                                                    const CpuSchedule& schedule);

}  // namespace kiln::cpu

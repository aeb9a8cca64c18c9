// When the CPU gives each lane several elements. kernels/unrolling.hpp does the copying.
#pragma once

#include <vector>

#include <kiln/schedule.hpp>

#include "specialise/kernels/kernel.hpp"

namespace kiln::cpu {

/// Replaces short last axes by copies of the stores, so that the lanes run along a longer one.
kernels::Map unroll_short_axes(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule);

/// Maps that together do the same. If neighbouring rows share many loads, as a stencil's do, the first does several
/// rows at once, and a second does the rows that are left over.
std::vector<kernels::Map> join_rows(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule);

/// The same, unless neighbours within a row share their work. The first map then does several of those at once.
std::vector<kernels::Map> join_neighbours(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule);

/// Element regions whose folds, one after the other, make this fold. If its element is small, the first combines
/// several neighbours at a time, so that the accumulators are touched less often, and a second has those left over.
/// Neighbours that share their work are grouped too.
std::vector<ir::Region> group_elements(Graph& graph, const Node& fold);

}  // namespace kiln::cpu

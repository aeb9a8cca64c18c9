// Rewrites that give each lane several elements.
#pragma once

#include <vector>

#include <kiln/detail/cpu_schedule.hpp>

#include "specialise/plan/kernel.hpp"

namespace kiln::cpu {

/// Replaces short last axes by copies of the stores, so that the lanes run along a longer one.
plan::Map unroll_short_axes(ir::Graph& graph, plan::Map map, const CpuSchedule& schedule);

/// Maps that together do the same. If neighbouring rows share many loads, as a stencil's do, the first does several
/// rows at once, and a second does the rows that are left over.
std::vector<plan::Map> join_rows(ir::Graph& graph, const plan::Map& map);

/// Element regions whose folds, one after the other, make this fold. If its element is small, the first combines
/// several neighbours at a time, so that the accumulators are touched less often, and a second has those left over.
std::vector<ir::Region> group_elements(ir::Graph& graph, const ir::Node& fold);

}  // namespace kiln::cpu

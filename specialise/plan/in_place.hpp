// Finds the results that may be written over an argument.
#pragma once

#include <vector>

#include "specialise/plan/groups.hpp"

namespace kiln::plan {

/// See `runtime::ResultBinding::may_replace`. The grouping is that of the outermost block.
std::vector<std::size_t> replaceable_parameters(const ir::Program& program, const Division& division,
                                                const Grouping& grouping, std::size_t result);

}  // namespace kiln::plan

// Finds the results that are made in their own memory from an earlier step on, and those that may be written over an
// argument.
#pragma once

#include <optional>
#include <vector>

#include "specialise/plan/groups.hpp"

namespace kiln::plan {

/// The earliest array that a kernel makes and that only updates then turn into this one, which may be that array
/// itself. Nothing if there is none. Here and below, the grouping is that of the outermost block.
std::optional<Value> first_version(const Division& division, const Grouping& grouping, Value array);

/// See `runtime::ResultBinding::may_replace`. `written` are the arrays that a kernel writes to the result's memory.
std::vector<std::size_t> replaceable_parameters(const ir::Program& program, const Division& division,
                                                const Grouping& grouping, std::size_t result, const Values& written);

}  // namespace kiln::plan

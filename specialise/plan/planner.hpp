// From a traced program to a plan and its kernels.
#pragma once

#include <kiln/schedule.hpp>

#include "specialise/kernels/backend.hpp"
#include "specialise/runtime/plan.hpp"
#include "staging/passes/pipeline.hpp"

namespace kiln::plan {

/// Optimises the program for the request, and gives its kernels to the back end, whose `source()` then goes with the
/// plan. It asks the device nothing, but `request.obstacle` may. Throws a `ShapeError` that the sizes make certain.
runtime::Plan make_plan(const ir::Program& program, const passes::Request& request, kernels::Backend& backend);

}  // namespace kiln::plan

// Hands one kernel to the back end, and writes the steps that run it.
#pragma once

#include "specialise/plan/backend.hpp"
#include "specialise/plan/extract.hpp"

namespace kiln::plan {

void launch(Extracted extracted, ir::Location origin, Backend& backend, Host& host, runtime::Plan& plan);

}  // namespace kiln::plan

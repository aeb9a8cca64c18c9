// The one change that both the interpreter and the compiler make to a traced program.
#pragma once

#include <optional>

#include "staging/ir/program.hpp"

namespace kiln::passes {

/// The program with its sums of halves made in `float`, or nothing if it has none.
std::optional<ir::Program> accumulate_in_float(const ir::Program& program);

}  // namespace kiln::passes

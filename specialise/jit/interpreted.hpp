// The reference interpreter as an executable.
#pragma once

#include <memory>

#include "specialise/runtime/executable.hpp"
#include "staging/passes/pipeline.hpp"

namespace kiln::jit {

/// It refuses arguments that do not fit `sizes`.
std::shared_ptr<const runtime::Executable> make_interpreted(std::shared_ptr<const ir::Program> program,
                                                            passes::Sizes sizes);

}  // namespace kiln::jit

// Writes a loop of the Plan as one C++ function. The executor needs about a quarter of a microsecond to take a small
// loop round once, which is longer than a kernel needs for a thousand elements. The function does the same in a few
// instructions, and calls its kernels directly, so the compiler can inline the small ones.
//
// It works on the executor's own registers and slots, and does only what is common. At any other step, such as one
// that needs new memory, calls a library or throws, it returns. The executor takes that step, and calls it again from
// the next. So the Plan means the same with the function or without it.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "specialise/runtime/plan.hpp"

namespace kiln::cpu {

/// The value of a register that never changes.
using ConstantIn = std::function<std::optional<ir::Bits>(runtime::Register)>;

/// Lists the loops that are worth it in `plan.loops`, and gives their code. Their names begin with `stem`.
std::string compile_loops(runtime::Plan& plan, const ConstantIn& constant_in, Index most_steps,
                          const std::string& stem);

}  // namespace kiln::cpu

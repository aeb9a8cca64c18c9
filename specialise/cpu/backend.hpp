// The CPU target: plain C++ whose loops the host compiler vectorises, on the threads of `runtime::CpuHost`.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/schedule.hpp>

#include "specialise/kernels/backend.hpp"

namespace kiln::cpu {

std::unique_ptr<kernels::Backend> make_backend(const Schedule& schedule, bool fast_math);

/// What makes g++ or clang turn a module into a shared object for `-march=architecture`. The command is
/// `c++ SOURCE -o IMAGE FLAGS`: the flags name libraries, so they come after the source.
std::vector<std::string> compiler_flags(bool fast_math, std::string_view architecture = "native");

}  // namespace kiln::cpu

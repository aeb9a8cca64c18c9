// Running several compilers at once.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace kiln::jit {

/// The cores that this process may use; at least 1.
std::size_t core_count();

/// Runs the jobs, in order, on the calling thread and one more for each further core. If any throws, so does this, once
/// none is running.
void run_on_all_cores(std::span<const std::function<void()>> jobs);

}  // namespace kiln::jit

// The CPU's peers. Each function gives those of its kind for a problem, if there are any.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/benchmarks/platform.hpp"

namespace kiln::bench {

using Run = std::function<void()>;

/// Makes a peer's `run`, for the workloads whose names start with its key.
using Makers = std::map<std::string, std::function<Run(const Problem&)>>;

/// The maker of a peer that prepares nothing.
template <void (&Solve)(const Problem&)>
Run directly(const Problem& problem) {
  return [problem] { Solve(problem); };
}

/// OpenMP loops with SIMD, written by hand and built with `-O3 -march=native -ffast-math`.
Makers hand_written();

/// Thrust's OpenMP system, built the same way.
Makers with_thrust();

Makers with_standard_library();

}  // namespace kiln::bench

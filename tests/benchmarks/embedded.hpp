// The sizes at which embedded kernels are held against specialised ones.
#pragma once

#include "tests/benchmarks/workloads.hpp"

namespace kiln::bench {

inline constexpr Index embedded_side = 2048;
inline constexpr Index embedded_length = embedded_side * embedded_side;

}  // namespace kiln::bench

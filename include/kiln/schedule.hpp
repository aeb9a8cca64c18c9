// The numbers that steer planning. They change speed, never results beyond rounding.
#pragma once

#include <kiln/detail/cpu_schedule.hpp>
#include <kiln/detail/cuda_schedule.hpp>

namespace kiln {

/// Plain data, and part of a kernel's identity in the caches. A number out of its range is an `Error` that names it,
/// whichever target the kernel is for.
struct Schedule {
  /// The most work, in simple operations for each element, that is repeated to avoid storing an array. At least 0.
  Index recompute_limit = 48;
  /// Computes every index in 64 bits, even where 32 are proved to be enough.
  bool wide_indices = false;
  CpuSchedule cpu = {};
  CudaSchedule cuda = {};

  bool operator==(const Schedule&) const = default;
};

}  // namespace kiln

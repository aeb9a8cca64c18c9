// Stops the kernels that the host has launched for steps past the end of a `while_loop`. See runtime/lookahead.hpp.
#pragma once

#include "specialise/cuda/prelude/hardware.cuh"

namespace kiln {

/// Whether this step of the loop does not run. Without a marker, the host knows that it does.
///
/// All threads of a launch give one answer, as the marker changes only in a step whose condition is false. After that
/// step no kernel has written a condition, so none is read.
KILN_FUNCTION bool is_past_the_end(u32* marker, const u8* condition, u32 step) {
  if (marker == nullptr) return false;
  if (*marker != 0) return true;
  if (*condition != 0) return false;
  if (blockIdx.x == 0 && threadIdx.x == 0) *marker = step;
  return true;
}

}  // namespace kiln

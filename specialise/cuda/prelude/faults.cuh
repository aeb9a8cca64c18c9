// How a kernel reports a fault. The thread goes on, so it still reaches every barrier and publishes its tile.
#pragma once

#include "specialise/cuda/prelude/hardware.cuh"

namespace kiln {

/// `runtime::FaultRecord`
struct FaultRecord {
  u32 site;
  i64 details[16];
};

}  // namespace kiln

/// Only the first report is kept. The host reads it after the kernel has ended.
template <class... Details>
KILN_FUNCTION void report(kiln::FaultRecord* faults, i64 site, Details... details) {
  if (atomicCAS(&faults->site, 0U, u32(site) + 1) != 0) return;
  [[maybe_unused]] int next = 0;
  ((faults->details[next++] = details), ...);
}

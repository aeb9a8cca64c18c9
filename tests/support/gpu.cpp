#include "tests/support/gpu.hpp"

#include "specialise/runtime/devices.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::test {

bool gpu_is_emulated() {
  static const bool no_real_one = runtime::gpus().empty();
  return no_real_one;
}

void provide_gpu() {
  if (gpu_is_emulated()) simt::install();
}

}  // namespace kiln::test

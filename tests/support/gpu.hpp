// The CUDA target of a test program: a real GPU where there is one, else the emulator.
#pragma once

namespace kiln::test {

/// Installs the emulator unless there is a real GPU. Every Boost.Test program starts with this.
void provide_gpu();

bool gpu_is_emulated();

}  // namespace kiln::test

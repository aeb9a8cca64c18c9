// What the doctor finds out about the machine. Each function gives a line or two of text, or throws.
#pragma once

#include <string>

#include <kiln/options.hpp>

namespace kiln::doctor {

std::string describe_kiln();
std::string describe_system();
std::string describe_processor();

/// The environment variables that steer kiln, its compilers or its libraries, and are set.
std::string describe_settings();

/// The compiler of CPU kernels, which this tries out.
std::string describe_compiler();

/// A line for each GPU. It throws the reason if there is none.
std::string describe_gpus();

/// NVRTC's version, and what it compiles for on the default GPU.
std::string describe_nvrtc();

/// Whether the GPUs are played by something other than NVIDIA's driver, as in kiln's own tests.
bool gpus_are_emulated();

/// Compares a `matmul` with the interpreter's, and names the BLAS that kiln has loaded for it.
std::string check_blas(Target target);

}  // namespace kiln::doctor

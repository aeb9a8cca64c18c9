// The CUDA target: self-contained CUDA C++, whose kernels are lambdas over the algorithms in `prelude/`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <kiln/schedule.hpp>

#include "specialise/kernels/backend.hpp"

namespace kiln::cuda {

/// The source is the same with and without `fast_math`, which acts through `nvrtc_flags`. Throws an `Error` if a
/// number of the schedule is outside its range.
std::unique_ptr<kernels::Backend> make_backend(const Schedule& schedule, bool fast_math);

/// NVRTC's options for a module, all but `--gpu-architecture`.
std::vector<std::string> nvrtc_flags(bool fast_math);

}  // namespace kiln::cuda

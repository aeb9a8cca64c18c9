// The steps of `specialise` that the tuner takes too.
#pragma once

#include <functional>
#include <string>

#include "specialise/jit/planning.hpp"
#include "specialise/runtime/compiled.hpp"

namespace kiln::jit {

/// Calls `make` with options whose target is not `automatic`. If it fails on a GPU that was not asked for, and that
/// turns out to be of no use, it is called again for the CPU.
detail::ErasedKernel on_usable_target(const Options& options,
                                      const std::function<detail::ErasedKernel(const Options&)>& make);

/// Compiles a plan's source, unless the cache on disk has it. `device` is null if the kernel is for `options.arch`, and
/// so may never run here. `origin` is for the profile.
runtime::Compiled::Parts build(Planned planned, const Options& options, runtime::Device* device,
                               const std::string& origin);

}  // namespace kiln::jit

// From a program to a plan and its source, for one of the compiled targets. Both modes come through here.
#pragma once

#include <string>
#include <vector>

#include <kiln/options.hpp>

#include "specialise/runtime/device.hpp"
#include "specialise/tuning/choices.hpp"
#include "staging/passes/pipeline.hpp"

namespace kiln::jit {

struct Planned {
  runtime::Plan plan;
  std::string source;
  std::vector<std::string> kernel_names = {};  ///< In the order in which tuned choices list them.
};

/// `dynamic` for every extent.
passes::Sizes all_sizes(const ir::Signature& signature);

/// Throws a `ShapeError` unless there is an entry of the right rank for each array parameter.
passes::Sizes checked_sizes(const ir::Signature& signature, const Sizes& sizes, ir::Location origin);

/// The target is `cpu` or `cuda`. Writes what `KILN_DUMP` asks for. Without a device, libraries give way to their
/// fallbacks. `options.tuning` is not read: a file's choices come as `advice`, and are ignored with a note if they were
/// made for other kernels than the plan has.
Planned plan_for(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                 runtime::Device* device = nullptr, const tuning::Advice& advice = {});

/// Like `plan_for` without a device, but for one that has BLAS, and a library of Fourier transforms if `has_fft`.
Planned plan_with_blas(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                       bool has_fft = true, const tuning::Advice& advice = {});

/// For tests: has `plan_for` verify the program after each pass.
void verify_passes(bool on);

}  // namespace kiln::jit

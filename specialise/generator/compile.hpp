// From a traced program to its package.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <kiln/options.hpp>

#include "specialise/runtime/embedded/package.hpp"
#include "specialise/tuning/file.hpp"
#include "staging/passes/pipeline.hpp"

namespace kiln::generator {

struct Request {
  std::string name;
  std::vector<passes::Sizes> variants;
  Options options;
  std::vector<int> capabilities;  ///< The GPUs to build for, ascending, as 90 for sm_90. There may be none.
  /// Each device for which this has choices gets a build of its own, before the one that serves all others.
  std::optional<tuning::TuningFile> tuning = {};
  std::string function = {};  ///< How that file knows the program.
};

/// Plans every variant for each target, and then compiles them all, on all cores.
runtime::Package build_package(const ir::Program& program, const Request& request);

}  // namespace kiln::generator

// From a traced program to its package.
#pragma once

#include <string>
#include <vector>

#include <kiln/options.hpp>

#include "specialise/runtime/embedded/package.hpp"
#include "staging/passes/pipeline.hpp"

namespace kiln::generator {

struct Request {
  std::string name;
  std::vector<passes::Sizes> variants;
  Options options;
  std::vector<int> capabilities;  ///< The GPUs to build for, ascending, as 90 for sm_90. There may be none.
};

/// Plans every variant for each target, and then compiles them all, on all cores.
runtime::Package build_package(const ir::Program& program, const Request& request);

}  // namespace kiln::generator

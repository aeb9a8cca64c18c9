// Runs a plan: the same code for kernels that were compiled a moment ago and for those built into the program.
#pragma once

#include <memory>

#include "specialise/runtime/call.hpp"

namespace kiln::runtime {

/// What a plan needs on one device.
struct Loaded {
  std::unique_ptr<Module> module;
  std::shared_ptr<Storage> literals;  ///< Null if it has none.
};

/// Takes the call from its arguments to its `finish`.
void execute(const std::shared_ptr<const Plan>& plan, const Loaded& loaded, Call& call);

}  // namespace kiln::runtime

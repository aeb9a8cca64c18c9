// Runs one launch.
#pragma once

#include "tests/simt/memory.hpp"
#include "tests/simt/module.hpp"
#include "tests/simt/traffic.hpp"

namespace kiln::simt {

struct Launch {
  const Module* module = nullptr;
  const interface::Entry* entry = nullptr;
  interface::Word blocks = 0;
  interface::Word threads = 0;
  void** parameters = nullptr;
  int device = 0;
};

/// Runs the threads as fibers: a few blocks at once, and blocks, warps and lanes in an order that changes from launch
/// to launch but not from run to run. Throws a `Violation`. One launch may run at a time.
void run_grid(const Launch& launch, Memory& memory, Traffic& traffic);

}  // namespace kiln::simt

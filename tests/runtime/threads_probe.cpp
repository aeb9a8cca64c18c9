// OpenMP reads its environment when a process starts, so the tests of those settings run this program. It prints one
// line: the threads that kiln would use, the same inside a parallel region, the cores on which a helper may run, and a
// sum that a global's destructor computes after `main`.
#include <omp.h>
#include <sched.h>

#include <atomic>
#include <iostream>
#include <thread>

#include "specialise/runtime/host/threads.hpp"
#include "tests/runtime/programs.hpp"

namespace {

using namespace kiln;

struct SumsAtExit {
  ~SumsAtExit() { std::cout << ' ' << run(test::total, std::vector(3'000'000, 1)); }
} const sums_at_exit;

/// The caller's task lasts until a helper has run the other one.
int cores_of_helper() {
  if (runtime::available_threads() == 1) return 0;
  std::atomic<int> count = 0;
  const auto look = [&, caller = std::this_thread::get_id()] {
    cpu_set_t cores = {};
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // The helper's cores are set just after its start.
    sched_getaffinity(0, sizeof cores, &cores);
    if (std::this_thread::get_id() != caller) count = CPU_COUNT(&cores);
    while (count == 0) std::this_thread::yield();
  };
  runtime::deal(2, 2, [](const void* f, Index /*task*/) { (*static_cast<decltype(&look)>(f))(); }, &look);
  return count;
}

}  // namespace

int main() {
  Index nested = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) nested = runtime::available_threads();
  std::cout << runtime::available_threads() << ' ' << nested << ' ' << cores_of_helper();
  return run(test::total, std::vector(3'000'000, 2)) == 6'000'000 ? 0 : 1;
}

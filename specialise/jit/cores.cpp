#include "specialise/jit/cores.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace kiln::jit {

std::size_t core_count() { return std::max(std::thread::hardware_concurrency(), 1U); }

void run_on_all_cores(std::span<const std::function<void()>> jobs) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t job = next++; job < jobs.size(); job = next++) jobs[job]();
  };
  std::vector<std::future<void>> helpers;
  // Where the system has no more threads to give, a helper is deferred, and then finds no work left.
  while (helpers.size() + 1 < std::min(core_count(), jobs.size())) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace kiln::jit

// Ways for a test to steer the CPU target's threads.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "specialise/runtime/host/threads.hpp"
#include "tests/support/threads.hpp"

namespace kiln::test {

inline void deal(Index threads, Index count, const std::function<void(Index)>& f) {
  const auto run = [](const void* closure, Index task) { (*static_cast<decltype(&f)>(closure))(task); };
  runtime::deal(threads, count, run, &f);
}

/// Whether so many threads come to a loop at once, within half a minute. Each that comes calls `visit`.
inline bool all_meet(Index threads, const std::function<void()>& visit = [] {}) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  std::atomic<Index> arrived = 0;
  std::atomic<Index> met = 0;
  deal(threads, threads, [&](Index /*task*/) {
    visit();
    ++arrived;
    while (arrived < threads && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    if (arrived == threads) ++met;
  });
  return met == threads;
}

}  // namespace kiln::test

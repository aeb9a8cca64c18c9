// A program that uses a little of everything, and a process that has not seen it before.
#pragma once

#include "specialise/jit/memory_cache.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"

namespace kiln::test {

/// Two kernels, with temporaries, a constant array, checks and a loop that replays as a graph.
struct Typical {
  static constexpr int right_answer = 10 + 100 * 20 + 10'000 * 30;

  explicit Typical(Target where)
      : target(where),
        turn(compile([](Ints xs, Ints indices) { return rotations(gather(xs, indices), 5); }, {.target = where})),
        weigh(specialise([](Ints xs) { return sum(xs * use(vector_of({1, 100, 10'000}))); }, {3}, {.target = where})) {}

  [[nodiscard]] int operator()() const {
    constexpr std::array values = {30, 20, 10};
    constexpr std::array indices = {1, 0, 2};
    const Stream stream(target);
    const auto xs = to_device(values, stream);
    const DeviceVector<int> out({3}, target);
    for (int round = 0; round < 2; ++round) turn.on(stream).into(out, xs, indices);
    const Vector<int> back = to_host(device_view(out.data(), 3));
    return weigh(back);
  }

  Target target;
  Kernel<Vector<int>(Vector<int>, Vector<int>)> turn;
  Kernel<int(Vector<int>)> weigh;
};

/// Gives back all that kiln keeps for later.
inline void forget_everything() {
  jit::memory_cache().clear();
  trim_memory();
}

/// Empty caches, and an empty folder to compile in.
struct ColdStart {
  ColdStart() { forget_everything(); }

  Folder cache;
  Folder scratch;
  Folder tools;
  Setting cache_setting{"KILN_CACHE_DIR", cache.path()};
  Setting scratch_setting{"TMPDIR", scratch.path()};
};

inline bool is_large_run() { return std::getenv("KILN_TEST_LARGE") != nullptr; }

}  // namespace kiln::test

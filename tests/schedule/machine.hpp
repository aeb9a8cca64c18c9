// Three unequal emulated GPUs, and the functions that the scheduler's tests share.
#pragma once

#include <kiln/scheduler.hpp>

#include "tests/runtime/posing.hpp"

namespace kiln::test {

struct ThreeGpus : Posing {
  ThreeGpus()
      : Posing({.gpus = {{.name = "small", .multiprocessors = 1, .memory_bytes = 1 << 20},
                         {.name = "large", .multiprocessors = 4},
                         {.name = "slow", .clock_khz = 300'000, .memory_bytes = 1 << 26}}}) {}
};

/// The machine's devices with these budgets, in order. Those beyond the list are left out.
inline std::vector<DeviceInfo> with_budgets(const std::vector<std::size_t>& budgets) {
  std::vector<DeviceInfo> chosen = devices();
  chosen.resize(budgets.size());
  for (std::size_t k = 0; k < chosen.size(); ++k) chosen[k].budget_bytes = budgets[k];
  return chosen;
}

using Word = std::uint32_t;
using Words = std::vector<Word>;
using StagedWords = Code<Vector<Word>>;

inline constexpr auto mix = [](StagedWords xs, StagedWords ys, Code<Word> k) { return xs * k + reverse(ys); };
inline constexpr auto split = [](StagedWords xs, Code<Word> k) { return std::pair(xs + k, sum(xs)); };
/// Faults unless `by` is 0.
inline constexpr auto shifted = [](StagedWords xs, Code<Index> by) { return gather(xs, iota(xs.size()) + by); };

/// `mix` in a plain loop.
inline Words mixed(std::span<const Word> xs, std::span<const Word> ys, Word k) {
  Words result(xs.size());
  for (std::size_t i = 0; i < xs.size(); ++i) result[i] = xs[i] * k + ys[xs.size() - 1 - i];
  return result;
}

}  // namespace kiln::test

// Runs pieces of work in child processes, so that a crash or a hang in one costs only its own answer.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace kiln::doctor {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// It gives its answer as text, or throws.
using Task = std::function<std::string()>;

struct Outcome {
  enum class Kind : std::uint8_t {
    answered,
    failed,       ///< The task threw, crashed, or took longer than any one task may.
    out_of_time,  ///< The deadline for all tasks came first.
  };

  Kind kind = Kind::out_of_time;
  std::string text;  ///< The answer, or else what went wrong.
};

struct Limits {
  Seconds each;
  Clock::time_point deadline;
};

/// Runs up to `at_once` tasks side by side, each in a fork of this process, and gives their outcomes in order.
std::vector<Outcome> run_isolated(std::span<const Task> tasks, const Limits& limits, std::size_t at_once);

inline Outcome run_isolated(const Task& task, const Limits& limits) { return run_isolated({&task, 1}, limits, 1)[0]; }

}  // namespace kiln::doctor

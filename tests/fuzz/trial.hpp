// Runs random programs on the compiled targets, and holds what they give against the interpreter.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <kiln/options.hpp>

#include "tests/fuzz/sample.hpp"

namespace kiln::fuzz {

/// A recipe, which is written from the seed if there is one.
struct Case {
  Recipe recipe = {};
  std::optional<std::uint64_t> seed = {};

  Sample sample();
};

enum class Outcome : std::uint8_t {
  same_values,
  same_error,   ///< The program must fail, and does on every target.
  spare_fault,  ///< A target reported a fault that no result needs, as it may for an array's element.
  // Failures:
  wrong_values,
  missed_error,
  false_error,  ///< Also a broken invariant, and code that does not compile.
  crash,
  hang,
};

inline constexpr std::array outcome_names = {"same values",  "same error",  "spare fault", "wrong values",
                                             "missed error", "false error", "crash",       "hang"};

/// Plain data, so that it outlives the process that tried the program.
struct Verdict {
  Outcome outcome = Outcome::same_values;
  Target target = Target::automatic;  ///< Where it went wrong; `automatic` if in tracing.
  std::array<char, 3000> message = {};

  [[nodiscard]] bool failed() const { return outcome >= Outcome::wrong_values; }
};

/// A verdict for each case. They share one run of each compiler, in a child process; if that fails, crashes or hangs,
/// it is repeated for fewer cases. The caller must have started no threads.
std::vector<Verdict> try_cases(std::span<Case> cases, const Build& build, std::span<const Target> targets);

}  // namespace kiln::fuzz

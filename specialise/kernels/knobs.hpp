// The table of *knobs*: the numbers of a `Schedule`. Validation, the tuner, the random programs and the page
// docs/knobs.md all read it, so a new knob needs a member of `Schedule` and a row in knobs.cpp, and nothing else.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/schedule.hpp>

namespace kiln::kernels {

struct Knob {
  struct Range {
    Index least = 1;
    Index most = 0;
    bool power_of_two = false;
  };

  std::string_view name;  ///< As it is written after `schedule.`
  Index (*get)(const Schedule&);
  void (*set)(Schedule&, Index);
  Range range;
  /// The kernel shapes of its target that it steers, by the names that `Report::shapes` gives them. None means all.
  std::vector<std::string_view> shapes;
  std::vector<Index> candidates;  ///< Other values that are worth timing.
  std::vector<Index> for_tests;   ///< Values so low that even small arrays lie on both sides of them.

  /// The range in words, such as "a power of two from 32 to 1024".
  [[nodiscard]] std::string allowed() const;
};

std::span<const Knob> knobs();

/// Null if there is none of this name.
const Knob* find_knob(std::string_view name);

/// Throws an `Error` that names the first number which is out of its range.
void validate(const Schedule& schedule);

}  // namespace kiln::kernels

// The fold of all the elements so far, for scans and permutes.
//
// Adding a million floats to one total loses most of each: 0.1f is far below the last digit of 100,000. So elements are
// folded in short runs, and the runs are combined pairwise, as a binary counter carries. Their order is kept.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "staging/reference/values.hpp"

namespace kiln::reference {

class RunningFold {
 public:
  using Fields = std::vector<Scalar>;

  /// Writes the operator's result for an earlier and a later element. The result may be either of them.
  using Combine = std::function<void(const Scalar* earlier, const Scalar* later, Scalar* result)>;

  /// The elements of a run. They are folded from first to last, as a plain loop would.
  static constexpr Index run_length = 256;

  /// An operator that does not round needs no runs.
  RunningFold(const Combine& combine, bool rounds) : combine_(&combine), rounds_(rounds) {}

  void append(std::span<const Scalar> element);

  /// There must be at least one element.
  const Fields& total();

 private:
  /// The fold of some whole runs, and of all the elements up to their end.
  struct Level {
    Fields own;
    Fields up_to;
  };

  void close_run();

  const Combine* combine_;
  bool rounds_;
  Index count_ = 0;
  Fields run_;
  std::vector<Level> levels_;
  Fields total_;
};

}  // namespace kiln::reference

// Copies a function into the plain form that the rules of both modes take.
//
// - It has no checks. A failed one gives zero, without poison. So a fault on the side that a `select` does not take
//   cannot leak into a derivative. The faults that do count are taken from the original: see `transforms.cpp`.
// - It prints nothing, since the original does.
// - The arrays in a loop's state keep their shapes. Those that would not are padded to the largest that they get.
// - Where an update writes one place several times, only the last of them is left, so that it is known which one
// counts.
// - A loop under `checkpoint` is a loop over blocks of steps.
#pragma once

#include "staging/derivatives/copying.hpp"

namespace kiln::trace::derivatives {

struct Prepared {
  Values outputs;
  std::vector<bool> had_checks;  ///< For each output, whether the original can be poison where this is not.
};

/// The function goes from `inputs` to `outputs`, and its nodes are those from `first` on.
Prepared prepare(Builder& b, Value first, Span inputs, Span outputs);

/// The count of steps that a `While` takes.
Value count_steps(const Builder& b, Node loop);

/// Whether an operator just gives its left element, as that of an assignment does.
bool overwrites(const Region& combine);

}  // namespace kiln::trace::derivatives

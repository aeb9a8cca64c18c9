// The simplifier. It is no pass of its own: the passes build every node through it, so each leaves a simple program.
//
//   select(true, a, b)          is   a
//   (i + 1) * n - n             is   i * n      index arithmetic has one form, so that equal indices are one value
//   i < n, for a counter i < n  is   true       which is what removes checks of bounds
//
// A rule never drops an operand that could be poison, and never changes how a floating operation rounds.
#pragma once

#include "staging/ir/builder.hpp"

namespace kiln::simplify {

class Builder final : public ir::Builder {
 public:
  using ir::Builder::Builder;

  Value add(Node node) const override;

  /// The value as memory would hold it. Only a product that waits for its sum (see `Apply::by_target`) changes.
  Value rounded(Value value) const;
};

}  // namespace kiln::simplify

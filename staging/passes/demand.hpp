// Finds how surely the results need each array, which decides how cheaply its faults can be handled.
//
// In `sum(gather(xs, ks))`, a bad index is certain to reach the result, so the kernel can report it on the spot. In
// `select(mask, gather(xs, ks), ys)` the mask may throw the faulty element away, so the fault has to travel with it.
#pragma once

#include <unordered_set>

#include "staging/analysis/flow.hpp"
#include "staging/ir/placement.hpp"
#include "staging/ir/program.hpp"

namespace kiln::passes {

/// A fault in an element is handled in one of three ways. From the cheapest to the dearest: it is reported at once; it
/// spoils the whole array, which takes one record; or the element keeps a record of its own.
struct Demand {
  /// The collectives that report at once. No `select`, branch or loop that may be skipped stands between them and a
  /// result, and no `While` could run for ever on the zero that replaces the faulty value.
  std::unordered_set<Value> eager;

  /// The loops and branches, and the arrays that a loop reads from outside, for which one record is enough. Their
  /// arrays may turn out not to be needed, but no `select` chooses among their elements.
  std::unordered_set<Value> spoiled_whole;
};

Demand find_demand(const ir::Program& program, const analysis::Flow& flow, const ir::Placement& placement);

}  // namespace kiln::passes

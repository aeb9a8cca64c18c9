// What the CPU's choice of loops depends on.
#pragma once

#include <optional>

#include <kiln/schedule.hpp>

#include "specialise/kernels/accesses.hpp"

namespace kiln::cpu {

using kernels::accesses_along;
using kernels::step_of;
using kernels::uses_until;
using kernels::varying_with;

/// The product of the counters' extents, if it is constant.
std::optional<Index> known_size(const Graph& graph, Span counters);

/// Whether a node is one that a vectorised loop cannot hold: a loop, or a call of a function that loops or reports.
bool breaks_vectors(const Graph& graph, const Node& node);

/// Whether a loop's step does nothing but arithmetic. It may then also run in a lane that has finished, to no effect.
bool can_speculate(const Graph& graph, const ir::Region& step);

/// Whether a loop is a *search*: what one step reads decides where the next reads, as in a binary search or along a
/// linked list. Alone it waits for each load in turn. Loops within its step, and stores, rule it out.
bool is_search(const Graph& graph, const Node& loop);

/// Whether a fold that varies with `counter` is better run for many of its values side by side than for one at a time.
bool folds_side_by_side(const Graph& graph, const Node& fold, Value counter);

/// How the elements along one counter go through their nested folds and loops.
struct LaneShape {
  Index width = 1;            ///< The most that are worked on together.
  bool side_by_side = false;  ///< Whether some nested fold or loop has an element in each lane.
  bool folds = false;         ///< Whether there is a nested fold.

  /// The elements that a thread must be given at once.
  [[nodiscard]] Index together() const { return side_by_side ? width : 1; }
};

LaneShape choose_lanes(const Graph& graph, Span values, Value counter, const CpuSchedule& schedule);

/// How one fold uses vectors. An operator that commutes has `width` running totals, the *accumulators*, which take the
/// elements in turn. Any other keeps their order: it computes a tile of `width`, and combines neighbours in a tree.
struct FoldShape {
  bool in_order = false;
  Index width = 1;
};

/// `element` is the fold's own, or one that `group_elements` has made of it.
FoldShape choose_fold(const Graph& graph, const Node& fold, const CpuSchedule& schedule,
                      const ir::Region* element = nullptr);

/// An upper bound on the size of a record with fields like these.
Index record_bytes(const Graph& graph, Span fields);

/// A count that suits elements of 4 bytes, halved as often as is needed to keep these within `slack` times the memory.
Index scaled(Index count, Index bytes, Index slack);

}  // namespace kiln::cpu

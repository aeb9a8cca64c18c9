// What the CPU's choice of loops depends on.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include <kiln/detail/cpu_schedule.hpp>

#include "staging/ir/graph.hpp"

namespace kiln::cpu {

using Span = std::span<const ir::Value>;

/// What `roots` use, in ascending order. Values for which `stop` holds are listed, but not what only they use.
ir::Values uses_until(const ir::Graph& graph, Span roots, const std::function<bool(ir::Value)>& stop);

/// The values among `roots` and their uses that depend on one of `variables`, or lie within a node that does.
ir::Values varying_with(const ir::Graph& graph, Span roots, Span variables);

/// The variables that some of `values` use.
ir::Values free_variables(const ir::Graph& graph, Span values);

/// The product of the counters' extents, if it is constant.
std::optional<Index> known_size(const ir::Graph& graph, Span counters);

/// How far a value moves as a counter steps, if that is a constant. Other variables are taken to stand still.
std::optional<Index> step_of(const ir::Graph& graph, ir::Value value, ir::Value counter);

/// Whether a node is one that a vectorised loop cannot hold: a loop, or a call of a function that loops or reports.
bool breaks_vectors(const ir::Graph& graph, const ir::Node& node);

/// Whether a loop's step may also run, to no effect, in a lane that has finished.
bool can_speculate(const ir::Graph& graph, const ir::Region& step);

/// Whether a fold that varies with `counter` is better run for many of its values side by side than for one at a time.
bool folds_side_by_side(const ir::Graph& graph, const ir::Node& fold, ir::Value counter);

/// How the elements along one counter go through their nested folds and loops.
struct LaneShape {
  Index width = 1;            ///< The most that are worked on together.
  bool side_by_side = false;  ///< Whether some nested fold or loop has an element in each lane.
  bool folds = false;         ///< Whether there is a nested fold.
};

LaneShape choose_lanes(const ir::Graph& graph, Span values, ir::Value counter, const CpuSchedule& schedule);

/// An upper bound on the size of a record with fields like these.
Index record_bytes(const ir::Graph& graph, Span fields);

/// A count that suits elements of 4 bytes, halved as often as is needed to keep these within `slack` times the memory.
Index scaled(Index count, Index bytes, Index slack);

}  // namespace kiln::cpu

// What back ends ask about a kernel when they choose its shape, and the rewrites that both use.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "specialise/plan/kernel.hpp"
#include "staging/passes/cost.hpp"
#include "staging/passes/rewriter.hpp"

namespace kiln::plan {

// Unrolling is `substitute` at `i`, `i + 1` and so on: equal loads then merge, and neighbouring ones differ in their
// constant term.
using passes::cost_of;
using passes::substitute;

/// What is known about a `combine` region.
struct Algebra {
  bool commutative = false;
  /// For each field, the one operation that combines it, if every field is combined alone like that.
  std::optional<std::vector<ir::Op>> operations;
  /// A neutral element, known whenever `operations` is. It may be used as padding.
  std::optional<std::vector<ir::Bits>> identity;
};

Algebra algebra_of(const ir::Graph& graph, const ir::Region& combine);
Algebra algebra_of(const ir::Graph& graph, const ir::Node& fold);

/// The stretch of one axis over which no boundary condition, clamp or bounds check along it applies.
struct Interior {
  ir::Value begin = {};  ///< 0 <= begin <= end <= extent. Neither uses the counter.
  ir::Value end = {};
  ir::Values values;  ///< The same values, valid and simpler for `begin <= counter < end`.
};

/// Empty if nothing would be simpler. The bounds use no variables but those in `outer`.
std::optional<Interior> find_interior(ir::Graph& graph, std::span<const ir::Value> values, ir::Value counter,
                                      std::span<const ir::Value> outer = {});

/// How the loads under some values move as one counter steps.
struct Accesses {
  std::size_t fixed = 0;       ///< Not at all.
  std::size_t contiguous = 0;  ///< By a small constant: neighbours, forwards or backwards, or the fields of records.
  std::size_t strided = 0;     ///< By a large or unknown distance, the same at each step.
  std::size_t irregular = 0;   ///< In any other way.
};

Accesses accesses_along(const ir::Graph& graph, std::span<const ir::Value> values, ir::Value counter);

/// A `Map` seen as rows: the folds that run once for each row, and then the stores along it.
struct Rows {
  ir::Values axes;     ///< The leading axes, which choose the row. None for a whole-array fold.
  ir::Values columns;  ///< The other axes. None if each row stores one element.
  ir::Values folds;  ///< In the order of their dependence. They use no column, and lie outside all loops and branches.
};

/// Empty if the map has no fold outside its loops and branches. A `repeated` fold does not count: one thread does it.
std::optional<Rows> find_rows(const ir::Graph& graph, const Map& map);

}  // namespace kiln::plan

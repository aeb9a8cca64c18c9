// Finds the arrays whose elements already lie in another array, at even distances.
//
//   t = generate (i, j) { a[j + 1, i] }     where a has 10 columns, is a *view* of a: t[i, j] lies at 10 + i + 10 j
//
// Transpositions, slices, reshapes and replications are views, and so are most chains of them. Fusion has no need to
// know that, since it inlines them anyway. A library does: given these numbers, it can do without a copy.
#pragma once

#include <vector>

#include "staging/ir/graph.hpp"
#include "staging/simplify/polynomial.hpp"

namespace kiln::passes {

/// Positions count elements of `source`, in row-major order. They mean nothing if the view is empty.
struct View {
  ir::PortValues source;
  Values extents;                             ///< The view's own.
  simplify::Polynomial first;                 ///< The position of its first element.
  std::vector<simplify::Polynomial> strides;  ///< For each of its axes, how far one step moves the position.
  std::vector<std::size_t> outermost_moved;   ///< For each of its axes, the first axis of `source` that a step moves.

  /// Whether a run of neighbouring elements that covers these axes is sure to be no longer than `distance`.
  [[nodiscard]] bool run_fits_in(const Graph& graph, const std::vector<std::size_t>& axes,
                                 const simplify::Polynomial& distance) const;
};

/// The ways in which an array can be read from memory, the best first. The last is usually as a view of itself. None
/// needs more elements to be computed than the array has.
std::vector<View> views_of(Graph& graph, Span fields);

}  // namespace kiln::passes

// Finds the folds that a map makes once for each row. A softmax is one map, whose stores use two such folds:
//
//   for each row i:   top = fold (j) { m[i, j] };   total = fold (j) { exp(m[i, j] - top) }
//     for each column j:   store exp(m[i, j] - top) / total
//
// A back end can then share out each fold among threads, where it would otherwise run it anew for each element.
#pragma once

#include <optional>

#include "specialise/kernels/kernel.hpp"

namespace kiln::kernels {

struct Rows {
  Values axes;     ///< The leading axes, which choose the row. None for a whole-array fold.
  Values columns;  ///< The other axes. None if each row stores one element.
  Values folds;    ///< In the order of their dependence. They use no column, and lie outside all loops and branches.
};

/// Empty if the map has no fold outside its loops and branches. A `repeated` fold does not count: one thread does it.
std::optional<Rows> find_rows(const Graph& graph, const Map& map);

}  // namespace kiln::kernels

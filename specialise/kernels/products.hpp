// Finds the folds that are like a product of matrices, so that a back end can *tile* them.
//
//   for each i, j:   store relu(fold (k) { a[i, k] * b[k, j] } + bias[j])
//
// Here `a[i, k]` is the same for every `j`, and `b[k, j]` for every `i`. So a *tile* of 6 by 64 results needs only 70
// numbers for each step of the fold, where its results one by one would load 768. Nothing in this rests on `*` and `+`:
// min-plus products, all distances between two sets of points, and convolutions with channels have the same form.
#pragma once

#include <optional>
#include <vector>

#include "specialise/kernels/kernel.hpp"

namespace kiln::kernels {

/// A fold whose element is plain arithmetic, only `Apply` nodes, on some *operands* and on values that are the same for
/// all rows, columns and steps. Its extents, its initial fields and its operator are the same for all rows and columns,
/// and the operator is plain arithmetic too. So a tile may run over the edge of the result, with any operands there.
///
/// The operands themselves may hold anything, such as guarded loads, checks and folds. They must be computed only for
/// rows, columns and steps that exist.
struct ProductFold {
  Value fold = {};
  Values left;   ///< The operands that use no column.
  Values right;  ///< The others, which use no row.
};

/// The three lists of axes share out the map's, and each keeps the map's order. A tile's rows are neighbours in the
/// row-major order of all `rows`, and likewise its columns.
struct Product {
  Values batches;  ///< Those that both sides may use.
  Values rows;     ///< At least one.
  Values columns;  ///< At least one. The last is the map's last axis, unless that is a batch's.
  /// At least one. They lie outside all loops and branches, none uses another, and none is `repeated`. What the map
  /// does with their results may be anything, other folds included.
  std::vector<ProductFold> folds;
};

/// It judges the form alone. Whether the sizes are worth tiles is for the back end to say.
std::optional<Product> find_product(const Graph& graph, const Map& map);

/// Those of the folds outside all loops and branches of `values` that are products over these rows and columns.
std::vector<ProductFold> products_over(const Graph& graph, Span values, Span rows, Span columns);

/// The same values, with the checks in their products' elements moved into the operands. For all sizes, a user's
/// `a(i, k) * b(k, j)` checks that `k` is within `b`. That is the same for all `i`, so one row can check for them all.
Values move_checks_to_operands(Graph& graph, Span values);

/// Whether a fold is a product over any of its free counters.
bool is_product(const Graph& graph, Value fold);

}  // namespace kiln::kernels

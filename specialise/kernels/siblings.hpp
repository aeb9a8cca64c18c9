// Folds over one index space become one fold of all their fields, so that they share a pass over the data:
//
//   sum(xs), maximum(xs)     becomes     fold (i) { xs[i], xs[i] } by ((a, b), (c, d)) { a + c, max(b, d) }
#pragma once

#include "staging/ir/graph.hpp"

namespace kiln::kernels {

/// Collects the operators and initial values of several folds.
class MergedFold {
 public:
  void add(Span initial, const ir::Region& combine, bool commutative);

  [[nodiscard]] bool empty() const { return initial_.empty(); }

  /// The fields of one fold of them all, in the order of adding.
  Values build(Graph& graph, ir::Region element) const;

 private:
  Values initial_;
  Values left_;
  Values right_;
  Values combined_;
  bool commutative_ = true;
};

/// The same values, with the independent folds among those outside all loops and branches merged.
Values merge_sibling_folds(Graph& graph, Values values);

}  // namespace kiln::kernels

// Folds over one index space become one fold of all their fields, so that they share a pass over the data.
#pragma once

#include "staging/ir/graph.hpp"

namespace kiln::plan {

/// Collects the operators and initial values of several folds.
class FoldParts {
 public:
  void add(std::span<const ir::Value> initial, const ir::Region& combine, bool commutative);

  [[nodiscard]] bool empty() const { return initial_.empty(); }

  /// The fields of one fold of them all, in the order of adding.
  ir::Values build(ir::Graph& graph, ir::Region element) const;

 private:
  ir::Values initial_;
  ir::Values left_;
  ir::Values right_;
  ir::Values combined_;
  bool commutative_ = true;
};

/// The same values, with the independent folds among those outside all loops and branches merged.
ir::Values merge_sibling_folds(ir::Graph& graph, ir::Values values);

}  // namespace kiln::plan

// Proves a condition from others that are known to hold, as `i - 1 >= 0 && i + 1 < n` from `!(i == 0 || i == n - 1)`.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "staging/simplify/polynomial.hpp"

namespace kiln::simplify {

class Facts {
 public:
  /// Nodes are added to the graph, to compare narrower integers as indices.
  explicit Facts(Graph& graph) : graph_(graph) {}

  /// Notes that a condition has this value.
  void assume(Value condition, bool truth);

  /// Whether the condition is sure to have this value. "False" only means "not proved".
  bool prove(Value condition, bool truth = true);

 private:
  /// `right - left`, for a comparison of integers.
  std::optional<Polynomial> difference_of(const Node& comparison);

  bool prove_non_negative(const Polynomial& goal);
  void sharpen();

  Graph& graph_;
  std::set<std::pair<Value, bool>> known_;
  std::vector<Polynomial> non_negative_;
  std::vector<Polynomial> non_zero_;
  int budget_ = 256;  ///< Bounds the work, and so the depth of recursion.
};

}  // namespace kiln::simplify

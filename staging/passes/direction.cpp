#include "staging/passes/direction.hpp"

#include <algorithm>

#include "staging/passes/cost.hpp"
#include "staging/shapes/polynomial.hpp"

namespace kiln::passes {
namespace {

using ir::Value;
using shapes::Polynomial;

/// Whether a read moves evenly as the counter steps, and by more than the fields of a record would.
bool strides(const ir::Graph& graph, const ir::Node& read, Value counter) {
  constexpr Index widest_record = 16;
  const auto extents = graph[read.operands[0]].extents();
  Polynomial distance;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const auto step = Polynomial::of(graph, read.operands[axis + 2]).stride(graph, counter);
    if (!step) return false;
    distance = (distance * Polynomial::of(graph, extents[axis])) + *step;
  }
  const auto known = distance.as_constant();
  return !known || *known < -widest_record || *known > widest_record;
}

}  // namespace

ir::Values long_folds(const ir::Graph& graph, const ir::Placement& placement, Value collective) {
  ir::Values folds = placement[placement.inner(collective, 0)].nodes;
  std::erase_if(folds,
                [&](Value x) { return !graph[x].is<ir::Fold>() || steps_of(graph, graph[x]) <= long_fold_steps; });
  return folds;
}

bool goes_down_columns(const ir::Graph& graph, const ir::Placement& placement, Value collective) {
  const Value counter = graph[collective].regions[0].parameters.back();
  return std::ranges::any_of(placement[placement.inner(collective, 0)].nodes, [&](Value value) {
    return graph[value].is<ir::Read>() && strides(graph, graph[value], counter);
  });
}

}  // namespace kiln::passes

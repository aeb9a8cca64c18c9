#include "staging/analysis/direction.hpp"

#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/analysis/cost.hpp"
#include "staging/simplify/polynomial.hpp"

namespace kiln::analysis {
namespace {

using simplify::Polynomial;

/// Whether a read moves evenly as the counter steps, and by more than the fields of a record would.
bool strides(const Graph& graph, const Node& read, Value counter) {
  constexpr Index widest_record = 16;
  const auto [array, guard, indices] = as_read(read);
  Polynomial distance;
  for (const auto& [index, extent] : ranges::views::zip(indices, graph[array].extents())) {
    const auto step = Polynomial::of(graph, index).stride(graph, counter);
    if (!step) return false;
    distance = (distance * Polynomial::of(graph, extent)) + *step;
  }
  const auto known = distance.as_constant();
  return !known || *known < -widest_record || *known > widest_record;
}

}  // namespace

Values long_folds(const Graph& graph, const ir::Placement& placement, Value collective) {
  Values folds = placement.nodes_in(as_collective(graph[collective]).element);
  std::erase_if(folds,
                [&](Value x) { return !graph[x].is<ir::Fold>() || steps_of(graph, graph[x]) <= long_fold_steps; });
  return folds;
}

bool goes_down_columns(const Graph& graph, const ir::Placement& placement, Value collective) {
  const ir::Region& element = as_collective(graph[collective]).element;
  return std::ranges::any_of(placement.nodes_in(element), [&](Value value) {
    return graph[value].is<ir::Read>() && strides(graph, graph[value], element.parameters.back());
  });
}

}  // namespace kiln::analysis

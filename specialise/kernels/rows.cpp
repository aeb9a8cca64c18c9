#include "specialise/kernels/rows.hpp"

#include <algorithm>

#include "staging/ir/placement.hpp"

namespace kiln::kernels {

std::optional<Rows> find_rows(const Graph& graph, const Map& map) {
  const ir::Placement placement(graph, map.results);
  // For each fold, how many leading axes it needs.
  std::vector<std::pair<Value, std::ptrdiff_t>> folds;
  for (const Value value : placement[ir::Placement::outermost].nodes) {
    if (!graph[value].is<ir::Fold>() || graph[value].as<ir::Fold>().repeated) continue;
    const auto last =
        std::find_if(map.axes.rbegin(), map.axes.rend(), [&](Value axis) { return graph.depends_on(value, axis); });
    folds.emplace_back(value, map.axes.rend() - last);
  }
  if (folds.empty()) return std::nullopt;
  // Rows end where columns are left to share a fold's result. Folds that use a column belong to the elements.
  std::ptrdiff_t leading = 0;
  for (const auto& fold : folds) {
    if (fold.second < std::ssize(map.axes)) leading = std::max(leading, fold.second);
  }
  if (leading == 0) leading = std::ssize(map.axes);
  Rows rows = {{map.axes.begin(), map.axes.begin() + leading}, {map.axes.begin() + leading, map.axes.end()}, {}};
  for (const auto& [fold, needed] : folds) {
    if (needed <= leading) rows.folds.push_back(fold);
  }
  return rows;
}

}  // namespace kiln::kernels

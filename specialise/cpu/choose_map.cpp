// Chooses the shape of a map.
#include <algorithm>

#include "specialise/cpu/rewrites.hpp"
#include "specialise/cpu/shapes.hpp"
#include "specialise/cpu/short_axes.hpp"
#include "staging/analysis/cost.hpp"
#include "staging/ir/placement.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cpu {
namespace {

/// Looks for loads that go down columns as the last axis steps, and along rows as another does.
std::optional<InBlocks> find_transposition(const Graph& graph, Span axes, Span stores) {
  constexpr std::size_t most_blocks = 16;
  const auto is_long = [&](Value axis) { return graph.bounds(graph.extent_of(axis)).high >= 8; };
  if (axes.size() < 2 || !is_long(axes.back())) return {};
  const auto breaks = [&](Value value) { return breaks_vectors(graph, graph[value]); };
  const ir::Placement placement(graph, stores);
  for (const Value axis : axes.first(axes.size() - 1)) {
    Values loads = placement[ir::Placement::outermost].nodes;
    std::erase_if(loads, [&](Value value) {
      const Span load(&value, 1);
      return !graph[value].is<ir::Load>() || std::ranges::any_of(varying_with(graph, load, axes), breaks) ||
             accesses_along(graph, load, axes.back()).strided == 0 || accesses_along(graph, load, axis).contiguous == 0;
    });
    if (is_long(axis) && !loads.empty() && loads.size() <= most_blocks)
      return InBlocks{axis, loads, record_bytes(graph, loads) <= 4 ? 64 : 32};
  }
  return {};
}

/// Whether threads may share a row's folds. That decides how the folds are grouped, and so how they round. It must
/// therefore rest on the sizes alone, and never on the count of threads.
bool may_be_few(std::optional<Index> rows, const CpuSchedule& schedule) { return rows.value_or(0) < schedule.few_rows; }

Space choose_space(const Graph& graph, const CpuSchedule& schedule, Span axes, Span stores) {
  const LaneShape lanes = choose_lanes(graph, stores, axes.back(), schedule);
  if (const auto blocks = lanes.folds ? std::nullopt : find_transposition(graph, axes, stores)) return *blocks;
  const std::optional<Index> size = known_size(graph, axes);
  return InLanes{lanes, lanes.folds && may_be_few(size ? std::optional(*size / lanes.together()) : size, schedule)};
}

std::optional<Shared> find_shared(Graph& graph, const kernels::Rows& rows, Span stores) {
  constexpr Index longest_row = 1 << 14;
  constexpr Index least_cost = 12;
  if (rows.columns.size() != 1 || known_size(graph, rows.columns).value_or(ir::max_size) > longest_row) return {};
  const Values stored = varying_with(graph, stores, rows.columns);
  std::optional<Shared> best;
  Index best_cost = least_cost;
  for (const Value fold : rows.folds) {
    const auto [extents, element] = as_collective(graph[fold]);
    if (!std::ranges::equal(extents, graph.extents_of(rows.columns))) continue;
    const Values body = varying_with(graph, element.results, element.parameters);
    const auto is_plain = [&](Value value) { return graph[value].is<ir::Apply, ir::Load, ir::Counter>(); };
    if (!std::ranges::all_of(body, is_plain)) continue;
    // The fold's values at the stores' own counter. Those that the stores compute too are then the very same nodes.
    const Values twins = simplify::substitute(graph, body, element.parameters, rows.columns);
    for (std::size_t k = body.size(); k-- > 0;) {
      if (!std::ranges::binary_search(stored, twins[k]) || !ir::is_floating(graph.type_of(body[k]))) continue;
      const Index cost = analysis::cost_of(graph, Span(twins).subspan(k, 1), rows.columns);
      if (cost > best_cost) best = {fold, body[k], twins[k]};
      best_cost = std::max(best_cost, cost);
      break;
    }
  }
  return best;
}

std::variant<PlainMap, FoldedRows> choose_part(Graph& graph, const CpuSchedule& schedule, const kernels::Map& map) {
  const std::optional<kernels::Rows> rows = kernels::find_rows(graph, map);
  if (!rows || rows->columns.empty()) return PlainMap{map, choose_space(graph, schedule, map.axes, map.results)};
  return FoldedRows{map, *rows, choose_space(graph, schedule, rows->columns, map.results),
                    find_shared(graph, *rows, map.results), may_be_few(known_size(graph, rows->axes), schedule)};
}

}  // namespace

Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Map& map) {
  Graph& graph = kernel.graph;
  if (map.axes.empty()) {
    const auto rows = kernels::find_rows(graph, map);
    return {Whole{map.results,
                  rows ? std::optional(choose_fold(graph, graph[rows->folds.front()], schedule)) : std::nullopt}};
  }
  if (map.results.empty()) return {};
  if (auto tiled = choose_tiles(graph, map, schedule)) return {std::move(*tiled)};
  const kernels::Map unrolled = unroll_short_axes(graph, map, schedule);
  Versions versions;
  for (const kernels::Map& part : join_neighbours(graph, unrolled, schedule))
    versions.usual.push_back(choose_part(graph, schedule, part));
  for (const auto& [applies, version] : versions_for_short_axes(graph, unrolled, schedule)) {
    const InLanes space = {choose_lanes(graph, version.results, version.axes.back(), schedule)};
    versions.short_ones.emplace_back(applies, PlainMap{version, space});
  }
  if (!versions.short_ones.empty()) return {std::move(versions)};
  return each(versions.usual,
              [](const auto& part) { return std::visit([](const auto& x) { return Shape(x); }, part); });
}

}  // namespace kiln::cpu

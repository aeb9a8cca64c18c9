#include "specialise/cpu/short_axes.hpp"

#include <algorithm>

#include "specialise/cpu/queries.hpp"
#include "specialise/kernels/unrolling.hpp"
#include "staging/ir/placement.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cpu {
namespace {

/// The map for extents that are at most `limit`.
ShortVersion with_short(Graph& graph, const kernels::Map& map, const Values& extents, Index limit) {
  const simplify::Builder b(graph);
  simplify::Rewriter bounded(graph, graph);
  Value applies = graph.boolean(true);
  for (const Value extent : extents) {
    bounded.replace(extent, b.min(extent, graph.index(limit)));
    applies = b.both(applies, b.less(extent, graph.index(limit + 1)));
  }
  return {applies, kernels::elements_of(bounded.copy_region({map.axes, map.results}))};
}

/// The last axis becomes a loop inside each element. Its state is just what it has stored, so that it has results.
void loop_over_last_axis(Graph& graph, kernels::Map& map) {
  const ir::Builder b(graph);
  const Values initial = each(map.results, [&](Value store) { return b.zero(graph.type_of(store)); });
  const Values state = each(map.results, [&](Value store) { return graph.variable(graph.type_of(store)); });
  map.results = b.project(b.for_loop(map.axes.back(), initial, state, map.results), initial).fields;
  map.axes.pop_back();
}

// A larger element outweighs the start of a row, and would take long to compile twice.
constexpr std::size_t largest_body = 256;

bool may_be_short(const Graph& graph, Value extent) {
  return !graph.known(extent) && graph.free_variables(extent).empty() && !graph.can_fail(extent);
}

/// The extents that keep a map's folds from running side by side, unless they are known to be short.
Values lengths_of_folds(const Graph& graph, const kernels::Map& map) {
  Values lengths;
  const ir::Placement placement(graph, map.results);
  for (const Value value : placement[ir::Placement::outermost].nodes) {
    const Node& node = graph[value];
    const auto row =
        std::find_if(map.axes.rbegin(), map.axes.rend(), [&](Value x) { return graph.depends_on(value, x); });
    if (row == map.axes.rend() || !node.is<ir::Fold>() || node.as<ir::Fold>().repeated ||
        folds_side_by_side(graph, node, *row)) {
      continue;
    }
    append(lengths, as_fold(node).extents);
  }
  std::erase_if(lengths, [&](Value extent) { return !may_be_short(graph, extent); });
  ir::sort_uniquely(lengths);
  return lengths;
}

}  // namespace

std::optional<ShortVersion> version_for_short_folds(Graph& graph, const ir::Region& element,
                                                    const CpuSchedule& schedule) {
  if (schedule.short_row == 0 || element.parameters.size() != 1 ||
      graph.free_variables(element.results) != element.parameters ||
      varying_with(graph, element.results, element.parameters).size() > largest_body) {
    return {};
  }
  const kernels::Map map = kernels::elements_of(element);
  const Values lengths = lengths_of_folds(graph, map);
  return lengths.empty() ? std::nullopt : std::optional(with_short(graph, map, lengths, schedule.short_row));
}

std::vector<ShortVersion> versions_for_short_axes(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule) {
  constexpr std::size_t largest_plain_body = 48;
  const Values body = varying_with(graph, map.results, map.axes);
  if (schedule.short_row == 0 || body.size() > largest_body) return {};
  const Value last = graph.extent_of(map.axes.back());
  const bool last_may_be_short = map.axes.size() > 1 && may_be_short(graph, last);
  const bool has_loops = std::ranges::any_of(body, [&](Value value) { return breaks_vectors(graph, graph[value]); });
  const Values lengths = lengths_of_folds(graph, map);

  std::vector<ShortVersion> versions;
  if (!lengths.empty()) {
    versions.push_back(with_short(graph, map, lengths, schedule.short_row));
    if (last_may_be_short && std::ranges::count(lengths, last) > 0) loop_over_last_axis(graph, versions.back().map);
  }
  if (has_loops || body.size() > largest_plain_body || map.axes.size() < 2) return versions;
  // Without folds a row is quicker to start, so it must be shorter to gain.
  const Index limit = std::max<Index>(schedule.short_row / 4 - 1, 1);
  if (last_may_be_short) {
    versions.push_back(with_short(graph, map, {last}, limit));
    loop_over_last_axis(graph, versions.back().map);
  }
  // A transposition with few rows cannot fill its square blocks.
  const Value before = map.axes[map.axes.size() - 2];
  if (may_be_short(graph, graph.extent_of(before)) &&
      accesses_along(graph, map.results, map.axes.back()).strided != 0 &&
      accesses_along(graph, map.results, before).contiguous != 0) {
    versions.push_back(with_short(graph, map, {graph.extent_of(before)}, limit));
  }
  return versions;
}

}  // namespace kiln::cpu

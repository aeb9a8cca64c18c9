#include "specialise/cpu/short_axes.hpp"

#include <algorithm>

#include "specialise/cpu/queries.hpp"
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

}  // namespace

std::vector<ShortVersion> versions_for_short_axes(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule) {
  // A larger element outweighs the start of a row, and would take long to compile twice.
  constexpr std::size_t largest_body = 256;
  constexpr std::size_t largest_plain_body = 48;
  const std::size_t size = varying_with(graph, map.results, map.axes).size();
  if (schedule.short_row == 0 || size > largest_body) return {};
  const auto may_be_short = [&](Value extent) {
    return !graph.known(extent) && graph.free_variables(extent).empty() && !graph.can_fail(extent);
  };
  const Value last = graph.extent_of(map.axes.back());
  const bool last_may_be_short = map.axes.size() > 1 && may_be_short(last);

  Values lengths;
  bool has_loops = false;
  const ir::Placement placement(graph, map.results);
  for (const Value value : placement[ir::Placement::outermost].nodes) {
    const Node& node = graph[value];
    const auto row =
        std::find_if(map.axes.rbegin(), map.axes.rend(), [&](Value x) { return graph.depends_on(value, x); });
    if (row == map.axes.rend() || !breaks_vectors(graph, node)) continue;
    has_loops = true;
    if (!node.is<ir::Fold>() || node.as<ir::Fold>().repeated || folds_side_by_side(graph, node, *row)) continue;
    std::ranges::copy_if(as_fold(node).extents, std::back_inserter(lengths), may_be_short);
  }
  ir::sort_uniquely(lengths);

  std::vector<ShortVersion> versions;
  if (!lengths.empty()) {
    versions.push_back(with_short(graph, map, lengths, schedule.short_row));
    if (last_may_be_short && std::ranges::count(lengths, last) > 0) loop_over_last_axis(graph, versions.back().map);
  }
  if (has_loops || size > largest_plain_body || map.axes.size() < 2) return versions;
  // Without folds a row is quicker to start, so it must be shorter to gain.
  const Index limit = std::max<Index>(schedule.short_row / 4 - 1, 1);
  if (last_may_be_short) {
    versions.push_back(with_short(graph, map, {last}, limit));
    loop_over_last_axis(graph, versions.back().map);
  }
  // A transposition with few rows cannot fill its square blocks.
  const Value before = map.axes[map.axes.size() - 2];
  if (may_be_short(graph.extent_of(before)) && accesses_along(graph, map.results, map.axes.back()).strided != 0 &&
      accesses_along(graph, map.results, before).contiguous != 0) {
    versions.push_back(with_short(graph, map, {graph.extent_of(before)}, limit));
  }
  return versions;
}

}  // namespace kiln::cpu

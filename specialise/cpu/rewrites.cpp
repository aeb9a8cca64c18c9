#include "specialise/cpu/rewrites.hpp"

#include <algorithm>

#include "specialise/cpu/queries.hpp"
#include "specialise/kernels/unrolling.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cpu {
namespace {

/// The most nodes that unrolling may make.
constexpr Index unrolled_size = 768;

/// Maps that together do the same: one for cells of `count` points along an axis, and one for any that are left over.
std::vector<kernels::Map> in_cells(Graph& graph, const kernels::Map& map, Index count, std::size_t axis) {
  std::vector<kernels::Map> parts = {kernels::unroll(graph, map, count, axis)};
  if (auto rest = kernels::left_over(graph, map, count, axis)) parts.push_back(std::move(*rest));
  return parts;
}

}  // namespace

kernels::Map unroll_short_axes(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule) {
  return kernels::unroll_short_axes(graph, map, [&](const kernels::Elements& last) {
    const Index size = std::ssize(varying_with(graph, last.results, last.axes));
    return std::min(schedule.unroll_limit, unrolled_size / std::max<Index>(size, 1));
  });
}

std::vector<kernels::Map> join_rows(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule) {
  // With fewer loads than this for each element, memory is the limit anyway.
  constexpr Index many_loads = 9;
  const Index rows = schedule.stencil_rows;
  if (map.axes.size() < 2) return {map};
  const std::size_t axis = map.axes.size() - 2;
  const Values body = varying_with(graph, map.results, Span(map.axes).last(2));
  if (std::ssize(body) * rows > unrolled_size || graph.bounds(graph.extent_of(map.axes[axis])).high < rows ||
      std::ranges::any_of(body, [&](Value value) { return breaks_vectors(graph, graph[value]); })) {
    return {map};
  }
  const auto [alone, together] = kernels::count_shared_loads(graph, map, axis, rows, {axis + 1});
  if (alone < many_loads || 3 * together > 2 * rows * alone) return {map};
  return in_cells(graph, map, rows, axis);
}

std::vector<kernels::Map> join_neighbours(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule) {
  const Index count = kernels::neighbours_sharing_work(graph, map);
  return count > 1 ? in_cells(graph, map, count, map.axes.size() - 1) : join_rows(graph, map, schedule);
}

std::vector<ir::Region> group_elements(Graph& graph, const Node& fold) {
  constexpr Index widest_group = 8;
  constexpr Index group_size = 320;
  const auto [extents, initial, element, combine] = as_fold(fold);
  const Values body = joined(varying_with(graph, element.results, element.parameters),
                             varying_with(graph, combine.results, combine.parameters));
  const auto is_plain = [&](Value value) { return graph[value].is<ir::Apply, ir::Load, ir::Counter, ir::Variable>(); };
  if (extents.size() != 1 || !std::ranges::all_of(body, is_plain)) return {element};
  const ir::Interval& extent = graph.bounds(extents.front());
  Index count = widest_group;
  while (count > 1 && (count * std::ssize(body) > group_size || count > extent.high)) count /= 2;
  count = std::max(extent.low < 0 ? 1 : count, kernels::neighbours_sharing_work(graph, kernels::elements_of(element)));
  if (count == 1) return {element};

  const kernels::Elements groups = kernels::unroll(graph, kernels::elements_of(element), count);
  const std::size_t fields = element.results.size();
  Values total = to_values(Span(groups.results).first(fields));
  for (std::size_t next = fields; next < groups.results.size(); next += fields) {
    append(total, Span(groups.results).subspan(next, fields));
    total = simplify::substitute(graph, combine.results, combine.parameters, total);
  }
  std::vector<ir::Region> regions = {{groups.axes, total}};
  if (const auto rest = kernels::left_over(graph, kernels::elements_of(element), count, 0))
    regions.push_back({rest->axes, rest->results});
  return regions;
}

}  // namespace kiln::cpu

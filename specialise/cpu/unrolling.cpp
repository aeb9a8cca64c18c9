#include "specialise/cpu/unrolling.hpp"

#include <algorithm>

#include "specialise/cpu/queries.hpp"
#include "specialise/plan/analysis.hpp"
#include "staging/passes/algebra.hpp"

namespace kiln::cpu {
namespace {

using ir::Op;

/// The most nodes that unrolling may make.
constexpr Index unrolled_size = 768;

/// The stores with `axis` at `first`, and at the next positions.
ir::Values repeat(ir::Graph& graph, Span stores, ir::Value axis, ir::Value first, Index count) {
  ir::Values copies;
  for (Index k = 0; k < count; ++k) {
    const ir::Value position = passes::apply(graph, Op::add, {first, graph.index(k)});
    std::ranges::copy(plan::substitute(graph, stores, {&axis, 1}, {&position, 1}), std::back_inserter(copies));
  }
  return copies;
}

/// An axis as whole groups of positions, and the rest.
struct Split {
  ir::Value group;
  ir::Value group_start;
  ir::Value rest;
  ir::Value rest_position;
  bool has_rest;
};

Split split_axis(ir::Graph& graph, ir::Value axis, Index group_length) {
  const auto apply = [&](Op op, ir::Value a, ir::Value b) { return passes::apply(graph, op, {a, b}); };
  const ir::Value length = graph.index(group_length);
  const ir::Value groups = apply(Op::divide, graph.extent_of(axis), length);
  const ir::Value left = apply(Op::modulo, graph.extent_of(axis), length);
  const ir::Value group = graph.counter(groups);
  const ir::Value rest = graph.counter(left);
  return {group, apply(Op::multiply, group, length), rest, apply(Op::add, apply(Op::multiply, groups, length), rest),
          graph.known(left) != 0};
}

Index count_loads(const ir::Graph& graph, Span stores, Span axis) {
  return std::ranges::count_if(varying_with(graph, stores, axis), [&](ir::Value v) { return graph[v].is<ir::Load>(); });
}

}  // namespace

plan::Map unroll_short_axes(ir::Graph& graph, plan::Map map, const CpuSchedule& schedule) {
  while (map.axes.size() > 1) {
    const Span last = Span(map.axes).last(1);
    const Index extent = known_size(graph, last).value_or(0);
    if (extent == 0 || extent > schedule.unroll_limit) break;
    if (std::ssize(varying_with(graph, map.stores, last)) * extent > unrolled_size) break;
    map.stores = repeat(graph, map.stores, last[0], graph.index(0), extent);
    map.axes.pop_back();
  }
  return map;
}

std::vector<plan::Map> join_rows(ir::Graph& graph, const plan::Map& map) {
  constexpr Index rows = 4;
  // With fewer loads than this for each element, memory is the limit anyway.
  constexpr Index many_loads = 9;
  if (map.axes.size() < 2) return {map};
  const std::size_t place = map.axes.size() - 2;
  const Span columns = Span(map.axes).last(1);
  const ir::Value extent = graph.extent_of(map.axes[place]);
  const ir::Values body = varying_with(graph, map.stores, Span(map.axes).last(2));
  const Index loads = count_loads(graph, map.stores, columns);
  if (loads < many_loads || std::ssize(body) * rows > unrolled_size || graph.bounds(extent).high < rows ||
      std::ranges::any_of(body, [&](ir::Value value) { return breaks_vectors(graph, graph[value]); })) {
    return {map};
  }

  const Split split = split_axis(graph, map.axes[place], rows);
  plan::Map joined = {map.axes, repeat(graph, map.stores, map.axes[place], split.group_start, rows)};
  joined.axes[place] = split.group;
  if (3 * count_loads(graph, joined.stores, columns) > 2 * rows * loads) return {map};
  if (!split.has_rest) return {joined};
  plan::Map rest = {map.axes, repeat(graph, map.stores, map.axes[place], split.rest_position, 1)};
  rest.axes[place] = split.rest;
  return {joined, rest};
}

std::vector<ir::Region> group_elements(ir::Graph& graph, const ir::Node& fold) {
  constexpr Index widest_group = 8;
  constexpr Index group_size = 320;
  const ir::Region& element = fold.regions[0];
  const ir::Region& combine = fold.regions[1];
  ir::Values body = varying_with(graph, element.results, element.parameters);
  std::ranges::copy(varying_with(graph, combine.results, combine.parameters), std::back_inserter(body));
  const auto is_plain = [&](ir::Value value) {
    return graph[value].is<ir::Apply, ir::Load, ir::Counter, ir::Variable>();
  };
  if (element.parameters.size() != 1 || !std::ranges::all_of(body, is_plain)) return {element};
  const ir::Value counter = element.parameters[0];
  const ir::Interval& extent = graph.bounds(graph.extent_of(counter));
  Index count = widest_group;
  while (count > 1 && (count * std::ssize(body) > group_size || count > extent.high)) count /= 2;
  if (count == 1 || extent.low < 0) return {element};

  const Split split = split_axis(graph, counter, count);
  const ir::Values members = repeat(graph, element.results, counter, split.group_start, count);
  const std::size_t fields = element.results.size();
  ir::Values total(members.begin(), members.begin() + std::ssize(element.results));
  for (std::size_t next = fields; next < members.size(); next += fields) {
    std::ranges::copy(Span(members).subspan(next, fields), std::back_inserter(total));
    total = plan::substitute(graph, combine.results, combine.parameters, total);
  }
  std::vector<ir::Region> regions = {{{split.group}, total}};
  if (split.has_rest)
    regions.push_back({{split.rest}, repeat(graph, element.results, counter, split.rest_position, 1)});
  return regions;
}

}  // namespace kiln::cpu

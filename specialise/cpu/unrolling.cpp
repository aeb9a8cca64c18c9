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

  const auto apply = [&](Op op, ir::Value a, ir::Value b) { return passes::apply(graph, op, {a, b}); };
  const ir::Value groups = apply(Op::divide, extent, graph.index(rows));
  plan::Map joined = map;
  joined.axes[place] = graph.counter(groups);
  joined.stores =
      repeat(graph, map.stores, map.axes[place], apply(Op::multiply, joined.axes[place], graph.index(rows)), rows);
  if (3 * count_loads(graph, joined.stores, columns) > 2 * rows * loads) return {map};

  const ir::Value left = apply(Op::modulo, extent, graph.index(rows));
  if (graph.known(left) == 0) return {joined};
  plan::Map rest = map;
  rest.axes[place] = graph.counter(left);
  const ir::Value done = apply(Op::multiply, groups, graph.index(rows));
  rest.stores = repeat(graph, map.stores, map.axes[place], apply(Op::add, done, rest.axes[place]), 1);
  return {joined, rest};
}

}  // namespace kiln::cpu

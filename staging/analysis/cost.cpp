#include "staging/analysis/cost.hpp"

#include <algorithm>

namespace kiln::analysis {
namespace {

constexpr Index read_cost = 2;
constexpr Index ceiling = Index{1} << 30;

/// Visits what a region's results use from outside it, which is paid for once however often the region runs.
void visit_invariants(const Graph& graph, const ir::Region& region, const auto& visit) {
  Values bound = region.parameters;
  ir::walk(region.results, [&](Value value, const auto& visit_inside) {
    const Node& node = graph[value];
    if (!graph.depends_on(value, bound)) return visit(value);
    if (node.is<ir::Read, ir::Load>()) return;
    for (const ir::Region& nested : node.regions) append(bound, nested.parameters);
    node.for_each_use(visit_inside);
  });
}

}  // namespace

Index steps_of(const Graph& graph, const Node& loop) {
  if (loop.is<ir::While>()) return unknown_steps;
  Index steps = 1;
  for (const Value counter : counters_of(loop)) {
    const Index extent = graph.known(graph.extent_of(counter)).value_or(unknown_steps);
    steps = std::min(steps * std::clamp<Index>(extent, 0, ceiling), ceiling);
  }
  return steps;
}

// It recurses only as deep as loops are nested.
Index cost_of(const Graph& graph, Span values, Span variables) {
  Index cost = 0;
  ir::walk(values, [&](Value value, const auto& visit) {
    if (!variables.empty() && !graph.depends_on(value, variables)) return;
    const Node& node = graph[value];
    if (node.is<ir::Read, ir::Load, ir::Store>()) {
      cost += read_cost;
      if (node.is<ir::Store>()) visit(as_store(node).value);
      return;
    }
    std::ranges::for_each(node.operands, visit);
    if (node.is<ir::Apply>()) cost += ir::describe(node.as<ir::Apply>().op).cost;
    if (node.is<ir::Report>()) return;
    const Index steps = node.is<ir::Fold, ir::For, ir::While>() ? steps_of(graph, node) : 1;
    for (const ir::Region& region : node.regions) {
      if (!region.parameters.empty())
        cost += steps * std::max<Index>(cost_of(graph, region.results, region.parameters), 1);
      cost = std::min(cost, ceiling);
      visit_invariants(graph, region, visit);
    }
  });
  return cost;
}

}  // namespace kiln::analysis

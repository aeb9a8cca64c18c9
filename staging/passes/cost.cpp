#include "staging/passes/cost.hpp"

#include <algorithm>
#include <unordered_set>

#include "staging/ir/operations.hpp"

namespace kiln::passes {
namespace {

using ir::Value;

constexpr Index read_cost = 2;
constexpr Index ceiling = Index{1} << 30;

/// Pushes what a region's results use from outside it, which is paid for once.
void push_invariants(const ir::Graph& graph, const ir::Region& region, ir::Values& pending) {
  ir::Values inside = region.results;
  ir::Values bound = region.parameters;
  std::unordered_set<Value> seen;
  while (!inside.empty()) {
    const Value value = inside.back();
    inside.pop_back();
    if (!seen.insert(value).second) continue;
    const ir::Node& node = graph[value];
    if (!graph.depends_on(value, bound)) {
      pending.push_back(value);
    } else if (!node.is<ir::Read, ir::Load>()) {
      for (const ir::Region& nested : node.regions)
        bound.insert(bound.end(), nested.parameters.begin(), nested.parameters.end());
      node.for_each_use([&](Value used) { inside.push_back(used); });
    }
  }
}

}  // namespace

Index steps_of(const ir::Graph& graph, const ir::Node& loop) {
  if (loop.is<ir::While>()) return unknown_steps;
  Index steps = 1;
  for (const Value parameter : loop.regions[0].parameters) {
    if (!graph[parameter].is<ir::Counter>()) break;
    const Index extent = graph.known(graph.extent_of(parameter)).value_or(unknown_steps);
    steps = std::min(steps * std::clamp<Index>(extent, 0, ceiling), ceiling);
  }
  return steps;
}

// It recurses only as deep as loops are nested.
Index cost_of(const ir::Graph& graph, std::span<const Value> values, std::span<const Value> variables) {
  Index cost = 0;
  ir::Values pending(values.begin(), values.end());
  std::unordered_set<Value> seen;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second || (!variables.empty() && !graph.depends_on(value, variables))) continue;
    const ir::Node& node = graph[value];
    if (node.is<ir::Read, ir::Load, ir::Store>()) {
      cost += read_cost;
      if (node.is<ir::Store>()) pending.push_back(node.operands[1]);
      continue;
    }
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    if (node.is<ir::Apply>()) cost += ir::describe(node.as<ir::Apply>().op).cost;
    if (node.is<ir::Report>()) continue;
    const Index steps = node.is<ir::Fold, ir::For, ir::While>() ? steps_of(graph, node) : 1;
    for (const ir::Region& region : node.regions) {
      if (!region.parameters.empty())
        cost += steps * std::max<Index>(cost_of(graph, region.results, region.parameters), 1);
      cost = std::min(cost, ceiling);
      push_invariants(graph, region, pending);
    }
  }
  return cost;
}

}  // namespace kiln::passes

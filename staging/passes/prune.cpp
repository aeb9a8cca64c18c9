#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/flow.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Value;
using ir::Values;
using Mask = std::vector<bool>;

bool has_prunable_fields(const Node& node) { return node.is_collective() || node.is<ir::Cond, ir::For, ir::While>(); }

struct Liveness {
  std::vector<bool> values;
  std::unordered_map<Value, Mask> fields;
};

Liveness find_liveness(const ir::Graph& graph, const Flow& flow, Values pending) {
  Liveness live = {std::vector<bool>(graph.size()), {}};
  const auto need_field = [&](Field field) {
    Mask& mask = live.fields.try_emplace(field.node, field_count(graph, graph[field.node])).first->second;
    if (mask[field.index]) return;
    mask[field.index] = true;
    append(pending, field_sources(graph, field));
    append(pending, field_variables(graph, field));
  };
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (live.values[ir::index_of(value)]) continue;
    live.values[ir::index_of(value)] = true;
    const Node& node = graph[value];
    const bool prunable = has_prunable_fields(node);
    if (prunable) {
      live.fields.try_emplace(value, field_count(graph, node));
      append(pending, control_sources(graph, value));
      if (node.is<ir::While>()) need_field({value, 0});
    } else {
      node.for_each_use([&](Value used) { pending.push_back(used); });
      if (const auto field = flow.field_of(value)) need_field(*field);
    }
    for (const ir::Region& region : node.regions) {
      std::copy_if(region.parameters.begin(), region.parameters.end(), std::back_inserter(pending),
                   [&](Value parameter) { return !prunable || graph[parameter].is<ir::Counter>(); });
    }
  }
  return live;
}

/// Applies the mask to the values from `first` on.
void keep(Values& values, std::size_t first, const Mask& mask) {
  Values kept;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (k < first || k >= first + mask.size() || mask[k - first]) kept.push_back(values[k]);
  }
  values = std::move(kept);
}

Node without_dead_fields(Node node, const Mask& mask) {
  const std::size_t count = mask.size();
  if (has_initial_fields(node)) keep(node.operands, node.operands.size() - count, mask);
  for (std::size_t k = 0; k < node.regions.size(); ++k) {
    ir::Region& region = node.regions[k];
    if (gives_fields(node, k)) keep(region.results, 0, mask);
    if (node.is<ir::For, ir::While>()) keep(region.parameters, region.parameters.size() - count, mask);
    if (node.is_collective() && k == 1) {
      keep(region.parameters, count, mask);
      keep(region.parameters, 0, mask);
    }
  }
  return node;
}

/// A scan's totals, and a filter's length, follow the arrays.
std::size_t renumbered(std::size_t result, const Mask& mask) {
  const auto kept_before = [&](std::size_t end) {
    return static_cast<std::size_t>(std::count(mask.begin(), mask.begin() + static_cast<std::ptrdiff_t>(end), true));
  };
  return result < mask.size() ? kept_before(result) : kept_before(mask.size()) + kept_before(result - mask.size());
}

/// A filter of which only the length is left is a sum.
Node as_count(ir::Graph& graph, Node filter) {
  Value& kept = filter.regions[0].results[0];
  kept = cast(graph, ir::ScalarType::i64, kept);
  const Values sides = {graph.variable(ir::ScalarType::i64), graph.variable(ir::ScalarType::i64)};
  filter.regions.push_back({sides, {apply(graph, ir::Op::add, sides)}});
  filter.operands.push_back(graph.index(0));
  filter.kind = ir::Fold{true};
  return filter;
}

}  // namespace

ir::Program prune(const ir::Program& program, const Request& /*request*/) {
  const Values roots = interface_of(program);
  const Flow flow(program.graph, roots);
  const Liveness live = find_liveness(program.graph, flow, roots);
  ir::Program pruned;
  Copies copies(program.graph, pruned.graph);
  for (const Value value : flow.values()) {
    if (!live.values[ir::index_of(value)]) continue;
    Node node = program.graph[value];
    if (has_prunable_fields(node)) node = without_dead_fields(std::move(node), live.fields.at(value));
    if (node.is<ir::Project>() && has_prunable_fields(program.graph[node.operands[0]])) {
      node.kind = ir::Project{renumbered(node.as<ir::Project>().result, live.fields.at(node.operands[0]))};
    }
    node = copies.translate(std::move(node));
    if (node.is<ir::Filter>() && node.field_count() == 0) node = as_count(pruned.graph, std::move(node));
    copies[value] = copies.add(std::move(node));
  }
  copy_interface(program, pruned, [&](Value value) { return copies[value]; });
  return pruned;
}

}  // namespace kiln::passes

// Drops the fields that nothing needs, and with them the work that only they used. If only the first result is taken:
//
//   for (i, a, b) { (a + xs[i], b * sin(a)) }      becomes      for (i, a) { a + xs[i] }
//
// Other needless nodes need no pass, since a copy of a program has only what its results use.
#include <algorithm>
#include <iterator>
#include <range/v3/view/zip.hpp>
#include <unordered_map>

#include "staging/analysis/flow.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

using Mask = std::vector<bool>;

bool has_prunable_fields(const Node& node) { return node.is_collective() || node.is<ir::Cond, ir::For, ir::While>(); }

struct Liveness {
  std::vector<bool> values;
  std::unordered_map<Value, Mask> fields;
};

Liveness find_liveness(const Graph& graph, const analysis::Flow& flow, Values pending) {
  Liveness live = {std::vector<bool>(graph.size()), {}};
  const auto need_field = [&](analysis::Field field) {
    Mask& mask = live.fields.try_emplace(field.node, fields_of(graph, graph[field.node]).count).first->second;
    if (mask[field.index]) return;
    mask[field.index] = true;
    append(pending, analysis::field_sources(graph, field));
    append(pending, analysis::field_variables(graph, field));
  };
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (live.values[index_of(value)]) continue;
    live.values[index_of(value)] = true;
    const Node& node = graph[value];
    const bool prunable = has_prunable_fields(node);
    if (prunable) {
      live.fields.try_emplace(value, fields_of(graph, node).count);
      append(pending, analysis::control_sources(graph, value));
      if (node.is<ir::While>()) need_field({value, 0});
    } else {
      node.for_each_use([&](Value used) { pending.push_back(used); });
      if (const auto field = flow.field_of(value)) need_field(*field);
    }
    for (const ir::Region& region : node.regions) {
      std::ranges::copy_if(region.parameters, std::back_inserter(pending),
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

Node without_dead_fields(const Node& original, const ir::Fields& fields, const Mask& mask) {
  Node node = original;
  if (!fields.initial.empty()) keep(node.operands, node.operands.size() - fields.count, mask);
  for (auto&& [use, region] : ranges::views::zip(fields.regions, node.regions)) {
    if (use.gives) keep(region.results, 0, mask);
    const std::size_t count = region.parameters.size();
    for (std::size_t copy = 1; copy <= use.copies; ++copy) keep(region.parameters, count - copy * fields.count, mask);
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
Value as_count(const ir::Builder& b, const Node& filter) {
  const auto [extent, element, keep] = as_filter(filter);
  const ir::Region ones = {element.parameters, {b.cast(ScalarType::i64, keep)}};
  const ir::Region sum =
      b.combine(ones.results, [&](const Values& x, const Values& y) { return Values{b.plus(x[0], y[0])}; });
  return as_project(b.graph()[b.fold({.commutative = true}, ones, {b.index(0)}, sum, filter.location).front()]).whole;
}

}  // namespace

ir::Program prune(ir::Program&& program, const Request& /*request*/) {
  const Values roots = interface_of(program);
  const analysis::Flow flow(program.graph, roots);
  const Liveness live = find_liveness(program.graph, flow, roots);
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    if (!live.values[index_of(value)]) return Value{};
    const Node& original = program.graph[value];
    Node node = has_prunable_fields(original)
                    ? without_dead_fields(original, fields_of(program.graph, original), live.fields.at(value))
                    : original;
    if (node.is<ir::Project>() && has_prunable_fields(program.graph[as_project(node).whole])) {
      node.kind = ir::Project{renumbered(as_project(node).result, live.fields.at(as_project(node).whole))};
    }
    node = copies.translate(std::move(node));
    const bool only_counts = node.is<ir::Filter>() && fields_of(b.graph(), node).count == 0;
    return only_counts ? as_count(b, node) : b.add_copy(std::move(node));
  });
}

}  // namespace kiln::passes

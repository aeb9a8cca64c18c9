#include "staging/passes/flow.hpp"

#include <unordered_map>

namespace kiln::passes {

using ir::Node;
using ir::Value;
using ir::Values;

bool has_initial_fields(const Node& node) {
  return node.is<ir::Fold, ir::SegmentedFold, ir::For, ir::While>() ||
         (node.is<ir::Scan>() && node.as<ir::Scan>().exclusive);
}

bool gives_fields(const Node& node, std::size_t region) {
  return region + 1 < node.regions.size() || !node.is<ir::Sort, ir::SegmentedFold>();
}

std::size_t field_count(const ir::Graph& graph, const Node& node) {
  if (node.is_collective()) return node.field_count();
  if (node.is<ir::LibraryCall>()) return node.as<ir::LibraryCall>().result_count();
  return (node.is<ir::Call>() ? graph[node.operands[0]] : node).regions[0].results.size();
}

Values field_sources(const ir::Graph& graph, Field field) {
  const Node& node = graph[field.node];
  if (node.is<ir::Call>()) return {graph[node.operands[0]].regions[0].results[field.index]};
  Values sources;
  if (has_initial_fields(node)) sources.push_back(std::span(node.operands).last(field_count(graph, node))[field.index]);
  for (std::size_t k = 0; k < node.regions.size(); ++k) {
    if (gives_fields(node, k)) sources.push_back(node.regions[k].results[field.index]);
  }
  return sources;
}

Values control_sources(const ir::Graph& graph, Value value) {
  const Node& node = graph[value];
  if (node.is<ir::While>()) return field_sources(graph, {value, 0});
  if (node.is<ir::Call>()) return {node.operands[1]};
  Values sources = node.operands;
  if (has_initial_fields(node)) sources.resize(sources.size() - field_count(graph, node));
  if (node.is<ir::Permute, ir::Filter>()) sources.push_back(node.regions[0].results.back());
  if (node.is<ir::Sort, ir::SegmentedFold>()) sources.push_back(node.regions.back().results[0]);
  return sources;
}

Values field_variables(const ir::Graph& graph, Field field) {
  const Node& node = graph[field.node];
  if (node.is<ir::For, ir::While>()) return {node.regions[0].parameters[field.index + (node.is<ir::For>() ? 1 : 0)]};
  if (node.is<ir::Sort>()) return {node.regions[1].parameters[field.index]};
  if (!node.is<ir::Fold, ir::Scan, ir::SegmentedFold, ir::Permute>()) return {};
  const Values& parameters = node.regions[1].parameters;
  return {parameters[field.index], parameters[node.field_count() + field.index]};
}

Flow::Flow(const ir::Graph& graph, std::span<const Value> roots) : graph_(graph), values_(graph.reachable(roots)) {
  for (const Value value : values_) {
    const Node& node = graph[value];
    if (node.is<ir::Call>()) {
      const Values& parameters = graph[node.operands[0]].regions[0].parameters;
      for (std::size_t k = 0; k < parameters.size(); ++k) arguments_[parameters[k]].push_back(node.operands[k + 2]);
    } else if (node.is_collective() || node.is<ir::For, ir::While>()) {
      for (std::size_t k = 0; k < field_count(graph, node); ++k) {
        for (const Value variable : field_variables(graph, {value, k})) variables_.emplace(variable, Field{value, k});
      }
    }
  }
}

std::optional<Field> Flow::field_of(Value value) const {
  const Node& node = graph_[value];
  if (!node.is<ir::Project>()) {
    const auto field = variables_.find(value);
    return field == variables_.end() ? std::nullopt : std::optional(field->second);
  }
  const Node& whole = graph_[node.operands[0]];
  const std::size_t count = field_count(graph_, whole);
  const std::size_t result = node.as<ir::Project>().result;
  if (whole.is<ir::Filter>() && result == count) return std::nullopt;
  return Field{node.operands[0], result % count};
}

Values Flow::origins(Value value) const {
  if (const auto field = field_of(value)) return field_sources(graph_, *field);
  const auto passed = arguments_.find(value);
  return passed == arguments_.end() ? Values{} : passed->second;
}

std::unordered_set<Value> Flow::spread(const std::function<bool(Value)>& is_seed,
                                       const std::function<Values(Value)>& sources) const {
  Values pending;
  for (const Value value : values_) {
    if (is_seed(value)) pending.push_back(value);
  }
  std::unordered_set<Value> reached(pending.begin(), pending.end());
  if (reached.empty()) return reached;
  std::unordered_map<Value, Values> users;
  for (const Value value : values_) {
    for (const Value source : sources(value)) users[source].push_back(value);
  }
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    for (const Value user : users[value]) {
      if (reached.insert(user).second) pending.push_back(user);
    }
  }
  return reached;
}

}  // namespace kiln::passes

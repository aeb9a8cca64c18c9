#include "staging/analysis/flow.hpp"

#include <range/v3/view/zip.hpp>

namespace kiln::analysis {

Values field_sources(const Graph& graph, Field field) {
  const ir::Fields fields = fields_of(graph, graph[field.node]);
  Values sources;
  if (!fields.initial.empty()) sources.push_back(fields.initial[field.index]);
  for (const auto& [region, copies, gives] : fields.regions) {
    if (gives) sources.push_back(region->results[field.index]);
  }
  return sources;
}

Values control_sources(const Graph& graph, Value value) {
  const Node& node = graph[value];
  if (node.is<ir::While>()) return {as_while(node).starts, as_while(node).goes_on};
  if (node.is<ir::Call>()) return {as_call(node).guard};
  const ir::Fields fields = fields_of(graph, node);
  Values sources(node.operands.begin(), node.operands.end() - std::ssize(fields.initial));
  append(sources, fields.steering);
  return sources;
}

Values field_variables(const Graph& graph, Field field) {
  const ir::Fields fields = fields_of(graph, graph[field.node]);
  Values variables;
  for (const auto& [region, copies, gives] : fields.regions) {
    const Span all = Span(region->parameters).last(copies * fields.count);
    for (std::size_t k = field.index; k < all.size(); k += fields.count) variables.push_back(all[k]);
  }
  return variables;
}

Flow::Flow(const Graph& graph, Span roots) : graph_(graph), values_(graph.reachable(roots)) {
  for (const Value value : values_) {
    const Node& node = graph[value];
    if (node.is<ir::Call>()) {
      const auto [function, guard, arguments] = as_call(node);
      for (const auto& [parameter, argument] :
           ranges::views::zip(as_function(graph[function]).body.parameters, arguments))
        arguments_[parameter].push_back(argument);
    }
    for (std::size_t k = 0, count = fields_of(graph, node).count; k < count; ++k) {
      for (const Value variable : field_variables(graph, {value, k})) variables_.emplace(variable, Field{value, k});
    }
  }
}

std::optional<Field> Flow::field_of(Value value) const {
  const Node& node = graph_[value];
  if (!node.is<ir::Project>()) {
    const auto field = variables_.find(value);
    return field == variables_.end() ? std::nullopt : std::optional(field->second);
  }
  const auto [whole, result] = as_project(node);
  const std::size_t count = fields_of(graph_, graph_[whole]).count;
  if (graph_[whole].is<ir::Filter>() && result == count) return std::nullopt;
  return Field{whole, result % count};  // An exclusive scan gives each field twice: as an array, and as a total.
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

}  // namespace kiln::analysis

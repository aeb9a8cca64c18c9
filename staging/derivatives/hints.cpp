#include "staging/derivatives/hints.hpp"

#include "staging/ir/copier.hpp"

namespace kiln::trace::derivatives {

Values hinted(const ir::Builder& b, ir::Hint::Role role, const Values& given, const Values& sources,
              std::vector<ir::Region> regions) {
  Graph& graph = b.graph();
  const ir::Hint hint = {role, given.size(), role == ir::Hint::Role::input ? graph.size() : 0};
  const Value node = b.add({hint, {}, joined(given, sources), std::move(regions)});
  std::size_t next = 0;
  return each(given, [&](Value x) { return graph.project(node, next++, b.type_of(x), to_values(graph[x].extents())); });
}

Value input(const ir::Builder& b, Value x) { return hinted(b, ir::Hint::Role::input, {x}).front(); }

Value constant(const ir::Builder& b, Value x) { return hinted(b, ir::Hint::Role::constant, {x}).front(); }

Value like(const ir::Builder& b, Value stored, Value computed) {
  return hinted(b, ir::Hint::Role::like, {constant(b, stored)}, {computed}).front();
}

ir::Program without_hints(ir::Program program) {
  const Graph& graph = program.graph;
  const auto given_by_hint = [&](Value value) -> std::optional<Value> {
    const Node* const hint = graph.maker_of<ir::Hint>(value);
    return hint != nullptr ? std::optional(as_hint(*hint).given[as_project(graph[value]).result]) : std::nullopt;
  };
  const Values used =
      ir::walk(joined(program.roots(), flattened(program.parameters)), [&](Value value, const auto& visit) {
        if (const auto given = given_by_hint(value)) return visit(*given);
        graph[value].for_each_use(visit);
        for (const ir::Region& region : graph[value].regions) std::ranges::for_each(region.parameters, visit);
      });

  ir::Program plain;
  const ir::Builder b(plain.graph);
  ir::Copier copies(graph, b);
  for (const Value value : used) {
    const auto given = given_by_hint(value);
    copies[value] = given ? copies[*given] : copies.copy(value);
  }
  const auto copy_port = [&](const ir::PortValues& port) {
    return ir::PortValues{copies(port.extents), copies(port.fields)};
  };
  plain.signature = program.signature;
  plain.parameters = each(program.parameters, copy_port);
  plain.results = each(program.results, copy_port);
  for (const Value check : program.requirements) {
    if (plain.graph[copies[check]].kind == graph[check].kind) plain.requirements.push_back(copies[check]);
  }
  plain.effects = copies(program.effects);
  plain.libraries = program.libraries;
  plain.hinted = std::make_shared<const ir::Program>(std::move(program));
  return plain;
}

}  // namespace kiln::trace::derivatives

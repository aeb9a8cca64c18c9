#include "staging/passes/copy.hpp"

namespace kiln::passes {

Values interface_of(const ir::Program& program) { return joined(program.roots(), flattened(program.parameters)); }

void copy_interface(const ir::Program& source, ir::Program& target, const std::function<Value(Value)>& copy) {
  const auto copy_port = [&](const ir::PortValues& port) {
    return ir::PortValues{each(port.extents, copy), each(port.fields, copy)};
  };
  target.signature = source.signature;
  target.libraries = source.libraries;
  append(target.sites, source.sites);
  target.parameters = each(source.parameters, copy_port);
  for (const Value requirement : source.requirements) {
    // A check that is sure to pass has become its value, which is no requirement.
    const Value copied = copy(requirement);
    const Node& original = source.graph[requirement];
    if (!original.is<ir::Check>() || target.graph[copied].kind == original.kind) target.requirements.push_back(copied);
  }
  std::erase_if(target.requirements, [&](Value requirement) { return !target.graph.can_fail(requirement); });
  target.effects = each(source.effects, copy);
  target.results = each(source.results, copy_port);
}

ir::Program copy_program(const ir::Program& source, const Rule& rule) {
  ir::Program target;
  const simplify::Builder b(target.graph);
  ir::Copier copies(source.graph, b);
  for (const Value value : source.graph.reachable(interface_of(source))) copies[value] = rule(value, copies, b);
  copy_interface(source, target, [&](Value value) { return copies[value]; });
  return target;
}

}  // namespace kiln::passes

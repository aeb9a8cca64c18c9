#include "staging/passes/copy.hpp"

#include <algorithm>

#include "staging/ir/operations.hpp"
#include "staging/passes/algebra.hpp"

namespace kiln::passes {

using ir::Value;
using ir::Values;

void copy_interface(const ir::Program& source, ir::Program& target, const std::function<Value(Value)>& copy) {
  const auto copy_all = [&](Values values) {
    std::transform(values.begin(), values.end(), values.begin(), copy);
    return values;
  };
  target.signature = source.signature;
  append(target.sites, source.sites);
  for (const auto& port : source.parameters)
    target.parameters.push_back({copy_all(port.extents), copy_all(port.fields)});
  for (const Value requirement : source.requirements) {
    // A check that is sure to pass has become its value, which is no requirement.
    const Value copied = copy(requirement);
    const ir::Node& original = source.graph[requirement];
    if (!original.is<ir::Check>() || target.graph[copied].kind == original.kind) target.requirements.push_back(copied);
  }
  std::erase_if(target.requirements, [&](Value requirement) { return !target.graph.can_fail(requirement); });
  for (const auto& port : source.results) target.results.push_back({copy_all(port.extents), copy_all(port.fields)});
}

Values interface_of(const ir::Program& program) {
  Values values = program.roots();
  for (const ir::PortValues& port : program.parameters) {
    append(values, port.extents);
    append(values, port.fields);
  }
  return values;
}

Values Copies::operator()(std::span<const Value> values) {
  Values copies;
  for (const Value value : values) copies.push_back((*this)[value]);
  return copies;
}

ir::Node Copies::translate(ir::Node node) {
  node.operands = (*this)(node.operands);
  for (ir::Region& region : node.regions) region = {(*this)(region.parameters), (*this)(region.results)};
  return node;
}

Value Copies::add(ir::Node node) {
  if (node.is<ir::Counter>()) return target_.counter(node.operands[0]);
  if (node.is<ir::Variable>()) return target_.variable(node.type.scalar, std::move(node.operands));
  return simplified(target_, std::move(node));
}

bool is_dense(const ir::Port& port) {
  return port.fields.size() == 1 && port.stride == ir::size_of(port.fields[0].type);
}

Value read(ir::Graph& graph, Value array, std::span<const Value> indices) {
  Values operands = {array, graph.boolean(true)};
  append(operands, indices);
  return simplified(graph, {ir::Read{}, {graph.type_of(array)}, std::move(operands)});
}

Values generate(ir::Graph& graph, std::span<const Value> extents, ir::Location location,
                const std::function<Values(const Values& counters)>& element, std::string_view stored_because) {
  const Values shape(extents.begin(), extents.end());
  Values counters;
  for (const Value extent : extents) counters.push_back(graph.counter(extent));
  Values fields = element(counters);
  const Value node = graph.add({ir::Generate{stored_because}, {}, shape, {{counters, fields}}, location});
  for (std::size_t k = 0; k < fields.size(); ++k) fields[k] = graph.project(node, k, graph.type_of(fields[k]), shape);
  return fields;
}

}  // namespace kiln::passes

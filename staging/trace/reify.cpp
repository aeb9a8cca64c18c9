// Traces a whole function into a program.
#include <algorithm>
#include <ostream>

#include "staging/analysis/inner_arrays.hpp"
#include "staging/derivatives/hints.hpp"
#include "staging/ir/printer.hpp"
#include "staging/trace/effects.hpp"

namespace kiln::trace {
namespace {

Ports add_arguments(Graph& graph, const std::vector<ir::Port>& ports, Location where) {
  Ports arguments;
  std::size_t position = 0;
  for (const ir::Port& port : ports) {
    PortValues& values = arguments.emplace_back();
    for (int axis = 0; axis < port.rank; ++axis) {
      values.extents.push_back(graph.add({ir::Argument{position++, true}, {ScalarType::i64}, {}, {}, where}));
    }
    for (const ir::Field& field : port.fields) {
      values.fields.push_back(
          graph.add({ir::Argument{position++}, {field.type, port.rank}, values.extents, {}, where}));
    }
  }
  return arguments;
}

ir::Port struct_layout(const Graph& graph, const PortValues& values) {
  const auto aligned = [](std::size_t offset, std::size_t unit) { return (offset + unit - 1) / unit * unit; };
  ir::Port port = {.rank = static_cast<int>(values.extents.size()), .stride = 0, .fields = {}};
  std::size_t alignment = 1;
  for (const Value field : values.fields) {
    const std::size_t size = ir::size_of(graph.type_of(field));
    port.fields.push_back({graph.type_of(field), aligned(port.stride, size)});
    port.stride = port.fields.back().offset + size;
    alignment = std::max(alignment, size);
  }
  port.stride = std::max(aligned(port.stride, alignment), std::size_t{1});
  return port;
}

/// Only placement tells what really stays inside an element function: whatever is the same for all elements leaves.
void check_inner_arrays(const ir::Program& program) {
  const ir::Placement placement(program.graph, program.roots());
  for (const Value value : analysis::nodes_to_lift(program.graph, placement)) {
    if (const auto obstacle = analysis::obstacle_to_lifting(program.graph, placement, value))
      reject(*obstacle, program.graph[value].location);
  }
}

}  // namespace

std::shared_ptr<const ir::Program> reify(ir::Signature signature, Body f, Location where) {
  Tracer tracer(where);
  const Builder b("reify", where);
  ir::Program& program = tracer.program;
  program.parameters = add_arguments(program.graph, signature.parameters, where);
  const List arguments = each(program.parameters, [&](const PortValues& parameter) { return b.wrap(parameter); });
  program.results = b.open_all(f(arguments));
  const Effects& effects = tracer.effects.front();
  if (effects.lines) program.effects.push_back(*effects.lines);
  if (asserts(b, effects)) program.effects.push_back(effects.sound);

  if (signature.results.empty()) {
    for (const PortValues& result : program.results) signature.results.push_back(struct_layout(program.graph, result));
  }
  program.signature = std::move(signature);
  if (program.graph.holds<ir::Hint>()) program = derivatives::without_hints(std::move(program));
  if (tracer.has_nested_regions) check_inner_arrays(program);
  return std::make_shared<const ir::Program>(std::move(program));
}

std::shared_ptr<const ir::Program> reify(const PortLayout* ports, std::size_t parameter_count, std::size_t result_count,
                                         Body f, Location where) {
  ir::Signature signature;
  for (std::size_t k = 0; k < parameter_count + result_count; ++k) {
    const auto [rank, stride, fields, field_count] = ports[k];
    (k < parameter_count ? signature.parameters : signature.results)
        .push_back({rank, stride, {fields, fields + field_count}});
  }
  return reify(std::move(signature), f, where);
}

std::ostream& print(std::ostream& out, const ir::Program& program) { return out << ir::print(program); }

}  // namespace kiln::trace

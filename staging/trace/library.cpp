#include "staging/trace/library.hpp"

#include <kiln/detail/trace_library.hpp>

#include "staging/trace/shapes.hpp"

namespace kiln::trace {

Ports call_or_fall_back(const Builder& b, ir::LibraryCall call, const Ports& arguments,
                        const std::vector<Values>& result_extents, const std::optional<Ports>& fallback) {
  if (b.scope().in_element) {
    if (!fallback) b.reject("a library without a fallback cannot be called inside an element function");
    return *fallback;
  }
  Values operands;
  for (const PortValues& port : arguments) operands = joined(joined(std::move(operands), port.extents), port.fields);
  for (const Values& extents : result_extents) operands = joined(std::move(operands), extents);
  const auto results_of = [&](Value node) {
    Ports ports;
    std::size_t next = 0;
    for (const ir::Port& layout : call.signature.results) {
      PortValues& port = ports.emplace_back(PortValues{result_extents[ports.size()], {}});
      for (const ir::Field& field : layout.fields)
        port.fields.push_back(b.graph().project(node, next++, field.type, port.extents));
    }
    return ports;
  };
  call.has_fallback = fallback.has_value();
  Ports results = results_of(b.add({call, {}, std::move(operands)}));
  if (!fallback) return results;

  const auto branch = [](const Ports& ports) {
    ir::Region region;
    for (const PortValues& port : ports) region.results = joined(std::move(region.results), port.fields);
    return region;
  };
  const Value usable = b.add({ir::Usable{call.library}, {ScalarType::boolean}});
  return results_of(b.add({ir::Cond{}, {}, {usable}, {branch(results), branch(*fallback)}}));
}

Staged call_library(std::string_view name, std::shared_ptr<runtime::Library> library, ir::Signature signature,
                    const ir::Program* fallback, const Staged& result_shapes, const List& arguments, Location where) {
  std::optional<Staged> staged;
  if (fallback != nullptr) staged = call_program(*fallback, arguments, where);
  const Builder b("library_call", where);
  const std::optional<Ports> alternative = staged ? std::optional(b.open_all(*staged)) : std::nullopt;

  const Values all = b.to_indices(b.open(result_shapes).fields);
  std::vector<Values> shapes;
  for (auto next = all.begin(); const ir::Port& port : signature.results) {
    Values extents = validate(b, {next, next + port.rank});
    next += port.rank;
    if (alternative) {
      const Values& made = (*alternative)[shapes.size()].extents;
      extents = equate(b, extents, made, "the result is to have shape {}, but the fallback gives {}", {extents, made});
    }
    shapes.push_back(std::move(extents));
  }
  const Ports ports = b.open_all(join_ports(arguments, where));
  return b.wrap(call_or_fall_back(b, {{std::string(name), std::move(library)}, std::move(signature)}, ports, shapes,
                                  alternative));
}

}  // namespace kiln::trace

// Calls of array functions from outside.

#include <kiln/detail/trace_library.hpp>

#include "staging/trace/shapes.hpp"

namespace kiln::trace {

namespace {

/// The library's results, or the fallback's wherever the library cannot be used.
Ports call_or_fall_back(const Builder& b, const ir::LibraryCall& call, const ir::LibraryParts& parts,
                        const std::optional<Ports>& fallback) {
  const auto results_of = [&](Value node) {
    Ports ports;
    std::size_t next = 0;
    for (const ir::Port& layout : call.signature.results) {
      PortValues& port = ports.emplace_back(PortValues{parts.result_extents[ports.size()], {}});
      for (const ir::Field& field : layout.fields)
        port.fields.push_back(b.graph().project(node, next++, field.type, port.extents));
    }
    return ports;
  };
  Ports results = results_of(b.library_call(call, parts));
  if (!fallback) return results;

  const auto fields_of = [](const Ports& ports) {
    Values fields;
    for (const PortValues& port : ports) append(fields, port.fields);
    return fields;
  };
  const Value usable = b.add({ir::Usable{call.library}, {ScalarType::boolean}});
  return results_of(b.cond(usable, fields_of(results), fields_of(*fallback)));
}

}  // namespace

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
  if (b.scope().in_element) {
    if (!alternative) b.reject("a library without a fallback cannot be called inside an element function");
    return b.wrap(*alternative);
  }
  const ir::LibraryName named = {std::string(name), b.tracer().number_of(std::move(library))};
  return b.wrap(
      call_or_fall_back(b, {named, std::move(signature), alternative.has_value()}, {ports, shapes}, alternative));
}

}  // namespace kiln::trace

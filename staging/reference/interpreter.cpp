#include "staging/reference/interpreter.hpp"

#include <kiln/error.hpp>

#include "staging/passes/accumulate_in_float.hpp"
#include "staging/reference/machine.hpp"

namespace kiln::reference {
namespace {

/// One result port, independent of the machine and of the inputs.
struct Result {
  std::vector<Index> extents;
  std::vector<Column> fields;
};

Result take_result(const Machine& machine, const ir::PortValues& values, const ir::Port& layout) {
  Result result;
  for (const Value extent : values.extents) result.extents.push_back(machine.index(extent));
  for (std::size_t k = 0; k < values.fields.size(); ++k) {
    if (layout.rank > 0) {
      result.fields.push_back(machine.column(values.fields[k]).owned());
    } else {
      result.fields.emplace_back(layout.fields[k].type, result.extents).set(0, machine.scalar(values.fields[k]));
    }
  }
  return result;
}

void write(const Result& result, const ir::Port& layout, void* memory) {
  for (std::size_t k = 0; k < result.fields.size() && count_of(result.extents) > 0; ++k)
    result.fields[k].write_to(static_cast<std::byte*>(memory) + layout.fields[k].offset, layout.stride);
}

std::vector<Result> compute(const ir::Program& program, std::span<const Input> inputs) {
  const Listing listing(program);
  Poison poison = 0;
  {
    Machine machine(program, listing, inputs);
    poison = machine.run();
    std::vector<Result> results;
    for (std::size_t port = 0; poison == 0 && port < program.results.size(); ++port) {
      results.push_back(take_result(machine, program.results[port], program.signature.results[port]));
    }
    if (poison == 0) return results;
  }
  Machine(program, listing, inputs, poison).run();
  throw InternalError("a fault did not recur; the arguments changed while the interpreter ran");
}

}  // namespace

void interpret(const ir::Program& program, std::span<const Input> inputs, const Allocate& allocate) {
  const std::optional<ir::Program> widened = passes::accumulate_in_float(program);
  const std::vector<Result> results = compute(widened ? *widened : program, inputs);
  std::vector<void*> memory;
  memory.reserve(results.size());
  for (std::size_t port = 0; port < results.size(); ++port) memory.push_back(allocate(port, results[port].extents));
  for (std::size_t port = 0; port < results.size(); ++port)
    write(results[port], program.signature.results[port], memory[port]);
}

}  // namespace kiln::reference

// Scalars and control.
#include "staging/reference/machine.hpp"

#include <kiln/error.hpp>

#include "staging/ir/library.hpp"

namespace kiln::reference {

using ir::index_of;
using ir::Value;

Machine::Machine(const ir::Program& program, const Listing& listing, std::span<const Input> inputs, Poison fatal)
    : program_(program),
      listing_(listing),
      scalars_(listing.register_count),
      columns_(listing.register_count),
      fatal_(fatal) {
  for (std::size_t k = 0; k < program.graph.size(); ++k) {
    const ir::Node& node = program.graph[static_cast<Value>(k)];
    if (node.is<ir::Constant>()) scalars_[k].bits = node.as<ir::Constant>().bits;
  }
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    const auto [data, extents] = inputs[port];
    const ir::Port& layout = program.signature.parameters[port];
    const ir::PortValues& values = program.parameters[port];
    for (std::size_t k = 0; k < extents.size(); ++k)
      scalars_[index_of(values.extents[k])].bits = ir::to_bits(extents[k]);
    for (std::size_t k = 0; k < layout.fields.size(); ++k) {
      const auto [type, offset] = layout.fields[k];
      const std::byte* first = data == nullptr ? nullptr : static_cast<const std::byte*>(data) + offset;
      if (extents.empty()) {
        scalars_[index_of(values.fields[k])].bits = ir::load_scalar(type, first);
      } else {
        columns_[index_of(values.fields[k])] = Column(type, extents, first, layout.stride);
      }
    }
  }
}

Poison Machine::run() {
  run_block(0);
  const ir::Values roots = program_.roots();
  for (const Value root : std::span(roots).subspan(program_.requirements.size())) {
    const Poison poison = program_.graph[root].type.rank > 0 ? column(root).any_poison() : scalar(root).poison;
    if (poison != 0) return poison;
  }
  return 0;
}

void Machine::run_block(std::size_t block) {
  Scalar* const registers = scalars_.data();
  for (const Instruction& step : listing_.blocks[block]) {
    switch (step.code) {
      case Instruction::Code::strict: {
        const Scalar& a = registers[step.operands[0]];
        const Scalar& b = registers[step.operands[1]];
        const Scalar& c = registers[step.operands[2]];
        registers[step.target] = {step.evaluate(step.operand_type, step.node->type.scalar, {a.bits, b.bits, c.bits}),
                                  first_of(a.poison, first_of(b.poison, c.poison))};
        continue;
      }
      case Instruction::Code::choice:
        registers[step.target] = choose(step);
        continue;
      case Instruction::Code::read:
        registers[step.target] = read(*step.node);
        break;
      case Instruction::Code::other:
        execute(step);
        break;
    }
    for (const std::size_t dead : step.dead) columns_[dead] = {};
  }
}

void Machine::execute(const Instruction& step) {
  const ir::Node& node = *step.node;
  if (node.is<ir::Check>()) {
    scalars_[step.target] = check(step);
  } else if (node.is<ir::Project>()) {
    copy(step.target, step.first_result + node.as<ir::Project>().result, node.type.rank > 0);
  } else if (node.is<ir::Literal>()) {
    const ir::ScalarType type = node.type.scalar;
    columns_[step.target] =
        Column(type, shape_of(node.operands).extents, node.as<ir::Literal>().bytes->data(), ir::size_of(type));
  } else if (node.is<ir::Cond>()) {
    branch(step);
  } else if (node.is<ir::For, ir::While>()) {
    loop(step);
  } else if (node.is<ir::Call>()) {
    call(step);
  } else if (node.is<ir::Usable>()) {
    scalars_[step.target] = {};
  } else if (node.is<ir::LibraryCall>()) {
    if (!node.as<ir::LibraryCall>().has_fallback) ir::raise_unavailable(node, "the interpreter calls no libraries");
  } else if (node.is_collective()) {
    run_collective(step);
  } else if (!node.is<ir::Function>()) {
    throw InternalError("the interpreter runs traced programs, and this one has been lowered");
  }
}

Scalar Machine::choose(const Instruction& step) const {
  const Scalar& condition = scalars_[step.operands[0]];
  const bool holds = condition.bits != 0;
  std::size_t chosen = holds ? 1 : 2;
  if (step.node->applies(ir::Op::logical_and)) chosen = holds ? 1 : 0;
  if (step.node->applies(ir::Op::logical_or)) chosen = holds ? 0 : 1;
  const Scalar& value = scalars_[step.operands[chosen]];
  return {value.bits, first_of(condition.poison, value.poison)};
}

Scalar Machine::read(const ir::Node& node) const {
  const Column& array = column(node.operands[0]);
  const Scalar& guard = scalar(node.operands[1]);
  if (guard.bits == 0) return {0, guard.poison};
  const std::span<const Index> extents = array.extents();
  Poison poison = guard.poison;
  Index position = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Value i = node.operands[axis + 2];
    if (index(i) < 0 || index(i) >= extents[axis]) throw InternalError("a read's guard admitted an index out of range");
    poison = first_of(poison, scalar(i).poison);
    position = position * extents[axis] + index(i);
  }
  const Scalar element = array.get(position);
  return {element.bits, first_of(poison, element.poison)};
}

Scalar Machine::check(const Instruction& step) {
  const ir::Values& operands = step.node->operands;
  const Scalar& condition = scalar(operands[0]);
  if (condition.poison != 0) return {0, condition.poison};
  if (condition.bits != 0) return scalar(operands[1]);
  if (++failures_ == fatal_ || step.is_requirement) {
    ir::raise(step.node->as<ir::Check>().site, shape_of(Span(operands).subspan(2)).extents);
  }
  return {0, failures_};
}

void Machine::copy(std::size_t to, std::size_t from, bool is_array) {
  if (is_array) {
    columns_[to] = columns_[from];
  } else {
    scalars_[to] = scalars_[from];
  }
}

void Machine::give_results(const Instruction& step, Span values, Poison spoiled) {
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::size_t result = step.first_result + k;
    copy(result, index_of(values[k]), program_.graph[values[k]].type.rank > 0);
    scalars_[result].poison = first_of(spoiled, scalars_[result].poison);
    columns_[result].spoil(spoiled);
  }
}

/// Goes through the loop's results, since one variable's new value may be another's old one.
void Machine::assign(Span variables, Span values, const Instruction& through) {
  give_results(through, values, 0);
  for (std::size_t k = 0; k < variables.size(); ++k) {
    copy(index_of(variables[k]), through.first_result + k, program_.graph[variables[k]].type.rank > 0);
  }
}

void Machine::branch(const Instruction& step) {
  const Scalar condition = scalar(step.node->operands[0]);
  give_results(step, run_region(step, condition.bits != 0 ? 0 : 1), condition.poison);
}

void Machine::loop(const Instruction& step) {
  const bool counts = step.node->is<ir::For>();
  const Span parameters = step.node->regions[0].parameters;
  const Span state = parameters.subspan(counts ? 1 : 0);
  assign(state, Span(step.node->operands).last(state.size()), step);
  const Scalar& control = scalar(counts ? step.node->operands[0] : state[0]);
  for (Index i = 0; control.poison == 0 && (counts ? i < static_cast<Index>(control.bits) : control.bits != 0); ++i) {
    if (counts) scalars_[index_of(parameters[0])] = {ir::to_bits(i)};
    assign(state, run_region(step, 0), step);
  }
  give_results(step, state, control.poison);
}

void Machine::call(const Instruction& step) {
  const ir::Values& operands = step.node->operands;
  const ir::Region& body = program_.graph[operands[0]].regions[0];
  const Scalar guard = scalar(operands[1]);
  if (guard.bits == 0 || guard.poison != 0) {
    for (std::size_t k = 0; k < body.results.size(); ++k) scalars_[step.first_result + k] = {0, guard.poison};
    return;
  }
  for (std::size_t k = 0; k < body.parameters.size(); ++k)
    scalars_[index_of(body.parameters[k])] = scalar(operands[k + 2]);
  run_block(step.first_block);
  give_results(step, body.results, 0);
}

}  // namespace kiln::reference

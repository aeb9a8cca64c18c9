// Scalars and control.
#include "staging/reference/machine.hpp"

#include <kiln/error.hpp>

namespace kiln::reference {

Machine::Machine(const ir::Program& program, const Listing& listing, std::span<const Input> inputs, Poison fatal)
    : program_(program),
      listing_(listing),
      scalars_(listing.register_count),
      columns_(listing.register_count),
      has_run_(listing.blocks.size()),
      fatal_(fatal) {
  for (std::size_t k = 0; k < program.graph.size(); ++k) {
    const Node& node = program.graph[static_cast<Value>(k)];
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
  const Values roots = program_.roots();
  for (const Value root : std::span(roots).subspan(program_.requirements.size())) {
    const Poison poison = program_.graph[root].type.rank > 0 ? column(root).any_poison() : scalar(root).poison;
    if (poison != 0) return poison;
  }
  return 0;
}

void Machine::free_arrays(std::span<const std::size_t> registers) {
  for (const std::size_t dead : registers) columns_[dead] = {};
}

void Machine::run_block(std::size_t block, std::size_t first) {
  Scalar* const registers = scalars_.data();
  for (const Instruction& step : std::span(listing_.blocks[block].instructions).subspan(first)) {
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
    free_arrays(step.dead);
  }
}

void Machine::execute(const Instruction& step) {
  const Node& node = *step.node;
  const auto wrap_literal = [&](const ir::Literal& literal) {
    const ScalarType type = node.type.scalar;
    columns_[step.target] = Column(type, shape_of(node.extents()).extents, literal.bytes->data(), ir::size_of(type));
  };
  const auto refuse_library = [&](const ir::LibraryCall& call) {
    if (!call.has_fallback) ir::raise_unavailable(node, "the interpreter calls no libraries");
  };
  for (std::size_t k = 0; k < node.regions.size(); ++k) has_run_[step.first_block + k] = false;
  // clang-format off
  ir::match(node, wrap_literal, refuse_library,
      [&](const ir::Check&) { scalars_[step.target] = check(step); },
      [&](const ir::Project& x) { copy(step.target, step.first_result + x.result, node.type.rank > 0); },
      [&](const ir::Generate&) { generate(step); },
      [&](const ir::Fold&) { fold(step); },
      [&](const ir::Scan&) { scan(step); },
      [&](const ir::SegmentedFold&) { fold_segments(step); },
      [&](const ir::Permute&) { permute(step); },
      [&](const ir::Filter&) { filter(step); },
      [&](const ir::Sort&) { sort(step); },
      [&](const ir::Contraction&) { contract(step); },
      [&](const ir::Cond&) { branch(step); },
      [&](ir::Loop) { loop(step); },
      [&](const ir::Call&) { call(step); },
      [&](const ir::Print&) { scalars_[step.target] = print(node); },
      [&](const ir::Usable&) { scalars_[step.target] = {}; },
      // These are in their registers already, or are done by `run_block` or by a `Call`.
      [](ir::AnyOf<ir::Constant, ir::Argument, ir::Counter, ir::Variable, ir::Apply, ir::Read, ir::Function>) {},
      [](ir::AnyOf<ir::Report, ir::Load, ir::Store, ir::Hint>) {
        throw InternalError("the interpreter runs traced programs, and this one has been lowered");
      });
  // clang-format on
}

Scalar Machine::choose(const Instruction& step) const {
  const Scalar& condition = scalars_[step.operands[0]];
  const bool holds = condition.bits != 0;
  std::size_t chosen = holds ? 1 : 2;
  if (step.node->applies(Op::logical_and)) chosen = holds ? 1 : 0;
  if (step.node->applies(Op::logical_or)) chosen = holds ? 0 : 1;
  const Scalar& value = scalars_[step.operands[chosen]];
  return {value.bits, first_of(condition.poison, value.poison)};
}

Scalar Machine::read(const Node& node) const {
  const auto read = as_read(node);
  const Column& array = column(read.array);
  const Scalar& guard = scalar(read.guard);
  if (guard.bits == 0) return {0, guard.poison};
  const std::span<const Index> extents = array.extents();
  Poison poison = guard.poison;
  Index position = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Value i = read.indices[axis];
    if (index(i) < 0 || index(i) >= extents[axis]) throw InternalError("a read's guard admitted an index out of range");
    poison = first_of(poison, scalar(i).poison);
    position = position * extents[axis] + index(i);
  }
  const Scalar element = array.get(position);
  return {element.bits, first_of(poison, element.poison)};
}

Scalar Machine::check(const Instruction& step) {
  const auto check = as_check(*step.node);
  const Scalar& condition = scalar(check.condition);
  if (condition.poison != 0) return {0, condition.poison};
  if (condition.bits != 0) return scalar(check.value);
  if (++failures_ == fatal_ || step.is_requirement) ir::raise(check.site, shape_of(check.details).extents);
  return {0, failures_};
}

Scalar Machine::print(const Node& node) const {
  const auto [site, earlier, details] = as_print(node);
  if (const Poison poison = shape_of(node.operands).poison; poison != 0) return {scalar(earlier).bits, poison};
  if (fatal_ == 0)
    ir::print_line(site, shape_of(details).extents, index(earlier));  // Else the first run has printed it.
  return {scalar(earlier).bits + 1};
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
void Machine::assign(Span variables, Span values, const Instruction& through, std::span<const std::size_t> dead) {
  give_results(through, values, 0);
  free_arrays(dead);
  for (std::size_t k = 0; k < variables.size(); ++k) {
    scalars_[index_of(variables[k])] = scalars_[through.first_result + k];
    columns_[index_of(variables[k])] = std::move(columns_[through.first_result + k]);
  }
}

void Machine::branch(const Instruction& step) {
  const auto cond = as_cond(*step.node);
  const Scalar condition = scalar(cond.condition);
  give_results(step, run_region(step, condition.bits != 0 ? cond.yes : cond.no), condition.poison);
  free_arrays(listing_.blocks[step.first_block + (condition.bits != 0 ? 0 : 1)].given);
}

void Machine::loop(const Instruction& step) {
  const bool counts = step.node->is<ir::For>();
  const auto [initial, state, body] = as_loop(*step.node);
  assign(state, initial, step, step.taken);
  const Scalar& control = scalar(counts ? as_for(*step.node).count : as_while(*step.node).going);
  for (Index i = 0; control.poison == 0 && (counts ? i < static_cast<Index>(control.bits) : control.bits != 0); ++i) {
    if (counts) scalars_[index_of(as_for(*step.node).counter)] = {ir::to_bits(i)};
    assign(state, run_region(step, body), step, listing_.blocks[step.first_block].given);
  }
  give_results(step, state, control.poison);
  for (const Value variable : state) columns_[index_of(variable)] = {};
}

void Machine::call(const Instruction& step) {
  const auto call = as_call(*step.node);
  const ir::Region& body = as_function(program_.graph[call.function]).body;
  const Scalar guard = scalar(call.guard);
  if (guard.bits == 0 || guard.poison != 0) {
    for (std::size_t k = 0; k < body.results.size(); ++k) scalars_[step.first_result + k] = {0, guard.poison};
    return;
  }
  for (std::size_t k = 0; k < body.parameters.size(); ++k)
    scalars_[index_of(body.parameters[k])] = scalar(call.arguments[k]);
  run_block(step.first_block);
  give_results(step, body.results, 0);
}

}  // namespace kiln::reference

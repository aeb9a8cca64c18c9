// The Writer's nodes that have regions, each in its plain sequential form.
#include <fmt/format.h>

#include "specialise/emit/writer.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::emit {

using ir::Node;
using ir::Value;

std::vector<std::string> Writer::declare_state(std::span<const Value> like, std::span<const Value> initial) {
  std::vector<std::string> state;
  for (std::size_t k = 0; k < like.size(); ++k) {
    state.push_back(fresh("s"));
    line(fmt::format("{} {}{};", ir::name_of(graph().type_of(like[k])), state.back(),
                     initial.empty() ? "" : " = " + name(initial[k])));
  }
  return state;
}

// Regions see their state as constant copies, so assigning in turn is as good as assigning at once.
void Writer::assign(std::span<const std::string> targets, std::span<const Value> values) {
  compute(values);
  for (std::size_t k = 0; k < targets.size(); ++k) line(fmt::format("{} = {};", targets[k], name(values[k])));
}

void Writer::write_counting(Value counter, Value count, const std::function<void()>& body) {
  const std::string index = fresh("k");
  block(fmt::format("for ({0} {1} = 0; {1} < {2}; ++{1})", type(counter), index, name(count)), [&] {
    bind(counter, index);
    body();
  });
}

void Writer::write_fold(Value value) {
  const Node& fold = graph()[value];
  const auto initial = std::span(fold.operands).last(fold.field_count());
  std::vector<std::string> state = declare_state(initial, initial);
  write_fold_axis(fold, 0, state);
  bind_results(value, std::move(state));
}

void Writer::write_fold_axis(const Node& fold, std::size_t axis, std::span<const std::string> state) {
  const ir::Region& element = fold.regions[0];
  const ir::Region& combine = fold.regions[1];
  if (axis < element.parameters.size()) {
    if (axis > 0) hoist(element.results);
    write_counting(element.parameters[axis], fold.operands[axis], [&] { write_fold_axis(fold, axis + 1, state); });
    return;
  }
  compute(element.results);
  for (std::size_t k = 0; k < state.size(); ++k) {
    define(combine.parameters[k], state[k]);
    bind(combine.parameters[state.size() + k], exact(element.results[k]));
  }
  assign(state, combine.results);
}

void Writer::write_loop(Value value) {
  const Node& loop = graph()[value];
  const ir::Region& step = loop.regions[0];
  const auto initial = std::span(loop.operands).last(step.results.size());
  const auto variables = std::span(step.parameters).last(step.results.size());
  std::vector<std::string> state = declare_state(initial, initial);
  const auto body = [&] {
    for (std::size_t k = 0; k < state.size(); ++k) define(variables[k], state[k]);
    assign(state, step.results);
  };
  if (loop.is<ir::For>()) {
    write_counting(step.parameters[0], loop.operands[0], body);
  } else {
    block(fmt::format("while ({})", state[0]), body);
  }
  bind_results(value, std::move(state));
}

void Writer::write_cond(Value value) {
  const Node& cond = graph()[value];
  std::vector<std::string> results = declare_state(cond.regions[0].results, {});
  block(fmt::format("if ({})", name(cond.operands[0])), [&] { assign(results, cond.regions[0].results); });
  block("else", [&] { assign(results, cond.regions[1].results); });
  bind_results(value, std::move(results));
}

std::string Writer::record_of(std::span<const Value> values) const {
  std::vector<std::string_view> types;
  for (const Value value : values) types.push_back(ir::name_of(graph().type_of(value)));
  return fmt::format("kiln::Record<{}>", fmt::join(types, ", "));
}

void Writer::write_function(Value value) {
  const Node& function = graph()[value];
  const ir::Region& body = function.regions[0];
  const std::string& foreign = function.as<ir::Function>().foreign_name;
  std::vector<std::string> names;
  std::vector<std::string> parameters;
  for (const Value parameter : body.parameters) {
    names.push_back(fresh("p"));
    parameters.push_back(fmt::format("{} {}", type(parameter), names.back()));
  }
  const auto write_body = [&] {
    std::vector<std::string> results;
    if (dialect_.foreign_calls && !foreign.empty()) {
      results.push_back(
          fmt::format("{}(::{}({}))", ir::name_of(graph().type_of(body.results[0])), foreign, fmt::join(names, ", ")));
    } else {
      for (std::size_t k = 0; k < names.size(); ++k) bind(body.parameters[k], names[k]);
      compute(body.results);
      for (const Value result : body.results) results.push_back(exact(result));
    }
    line(fmt::format("return {}{{{}}};", record_of(body.results), fmt::join(results, ", ")));
  };
  std::string lambda = fresh("subroutine");
  block(fmt::format("const auto {} = [&]({})", lambda, fmt::join(parameters, ", ")), write_body, ";");
  bind(value, std::move(lambda));
}

void Writer::write_call(Value value) {
  const ir::Values& operands = graph()[value].operands;
  const ir::Values& results = graph()[operands[0]].regions[0].results;
  std::vector<std::string> arguments;
  for (const Value argument : std::span(operands).subspan(2)) arguments.push_back(name(argument));
  std::string call = fmt::format("{}({})", name(operands[0]), fmt::join(arguments, ", "));
  if (graph().known(operands[1]) != 1)
    call = fmt::format("{} ? {} : {}{{}}", name(operands[1]), call, record_of(results));
  const std::string record = fresh("r");
  line(fmt::format("auto {} = {};", record, call));
  std::vector<std::string> fields;
  for (std::size_t k = 0; k < results.size(); ++k) fields.push_back(fmt::format("kiln::get<{}>({})", k, record));
  bind_results(value, std::move(fields));
}

void Writer::write_report(Value value) {
  const Node& report = graph()[value];
  block(fmt::format("if (__builtin_expect({}, 0))", name(report.operands[0])), [&] {
    compute(report.regions[0].results);
    std::vector<std::string> details;
    for (const Value detail : report.regions[0].results) details.push_back(exact(detail));
    line(fmt::format("report(faults, {});", fmt::join(details, ", ")));
  });
  bind(value, name(report.operands[1]));
}

}  // namespace kiln::emit

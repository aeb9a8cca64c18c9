// The Writer's nodes that have regions, each in its plain sequential form.
#include <fmt/format.h>

#include "specialise/emit/writer.hpp"
#include "specialise/plan/analysis.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::emit {

using ir::Node;
using ir::Value;

namespace {

/// A long floating sum is made of runs of this many elements, so that its rounding errors do not pile up.
constexpr Index fold_run = 1024;

/// The copies of a repeated fold must agree, even if only some know that it is short.
bool needs_runs(const ir::Graph& graph, const Node& fold) {
  ir::Interval steps = {1, 1};
  for (const Value counter : fold.regions[0].parameters) steps = steps * graph.bounds(graph.extent_of(counter));
  return (steps.high > fold_run || fold.as<ir::Fold>().repeated) && graph.grouping_matters(fold.regions[1]);
}

}  // namespace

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
  if (axis == element.parameters.size()) return write_fold_step(fold, state);
  if (axis > 0) hoist(element.results);
  if (axis + 1 == element.parameters.size() && needs_runs(graph(), fold)) {
    if (const auto identity = plan::algebra_of(graph(), fold).identity) return write_fold_runs(fold, *identity, state);
  }
  write_counting(element.parameters[axis], fold.operands[axis], [&] { write_fold_axis(fold, axis + 1, state); });
}

void Writer::write_fold_step(const Node& fold, std::span<const std::string> state) {
  const ir::Region& combine = fold.regions[1];
  for (std::size_t k = 0; k < state.size(); ++k) define(combine.parameters[k], state[k]);
  combine_next(fold);
  assign(state, combine.results);
}

void Writer::write_fold_runs(const Node& fold, std::span<const ir::Bits> identity, std::span<const std::string> state) {
  const ir::Region& combine = fold.regions[1];
  const Value counter = fold.regions[0].parameters.back();
  const std::string count = name(fold.operands[fold.regions[0].parameters.size() - 1]);
  const std::string first = fresh("first");
  block(fmt::format("for (i64 {0} = 0; {0} < {1}; {0} += {2})", first, count, fold_run), [&] {
    std::vector<std::string> run;
    for (const ir::Bits neutral : identity) {
      const ir::ScalarType type = graph().type_of(combine.results[run.size()]);
      line(fmt::format("{} {} = {};", ir::name_of(type), run.emplace_back(fresh("s")), literal(type, neutral)));
    }
    const std::string index = fresh("k");
    block(fmt::format("for ({0} {1} = {0}({2}), end = {0}(kiln::min<i64>({2} + {3}, {4})); {1} < end; ++{1})",
                      type(counter), index, first, fold_run, count),
          [&] {
            bind(counter, index);
            write_fold_step(fold, run);
          });
    for (std::size_t k = 0; k < state.size(); ++k) {
      define(combine.parameters[k], state[k]);
      bind(combine.parameters[state.size() + k], run[k]);
    }
    assign(state, combine.results);
  });
}

void Writer::combine_next(const Node& fold) {
  const ir::Region& element = fold.regions[0];
  const ir::Region& combine = fold.regions[1];
  compute(element.results);
  for (std::size_t k = 0; k < combine.results.size(); ++k) {
    bind(combine.parameters[combine.results.size() + k], exact(element.results[k]));
    const Node& product = graph()[element.results[k]];
    if (!product.applies(ir::Op::multiply) || !product.is_by_target()) continue;
    compute(product.operands);
    define(combine.results[k], fmt::format("kiln::multiply_add({}, {}, {})", name(product.operands[0]),
                                           name(product.operands[1]), name(combine.parameters[k])));
  }
  compute(combine.results);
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

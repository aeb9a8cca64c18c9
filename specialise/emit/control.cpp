// The Writer's nodes that have regions, each in its plain sequential form.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "specialise/emit/writer.hpp"
#include "specialise/kernels/operators.hpp"

namespace kiln::emit {

namespace {

/// A long floating sum is made of runs of this many elements, so that its rounding errors do not pile up.
constexpr Index fold_run = 1024;

/// The copies of a repeated fold must agree, even if only some know that it is short.
bool needs_runs(const Graph& graph, const Node& fold) {
  ir::Interval steps = {1, 1};
  for (const Value extent : as_fold(fold).extents) steps = steps * graph.bounds(extent);
  return (steps.high > fold_run || fold.as<ir::Fold>().repeated) && graph.grouping_matters(as_fold(fold).combine);
}

}  // namespace

std::vector<std::string> Writer::declare_state(Span like, bool initialised) {
  return each(like, [&](Value value) {
    std::string variable = fresh("s");
    print("{} {}{};", ir::name_of(graph().type_of(value)), variable, initialised ? " = " + name(value) : "");
    return variable;
  });
}

// Regions see their state as constant copies, so assigning in turn is as good as assigning at once.
void Writer::assign(std::span<const std::string> targets, Span values) {
  compute(values);
  for (std::size_t k = 0; k < targets.size(); ++k) print("{} = {};", targets[k], name(values[k]));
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
  const Span initial = as_fold(fold).initial;
  std::vector<std::string> state = declare_state(initial, true);
  write_fold_axis(fold, 0, state);
  bind_results(value, std::move(state));
}

void Writer::write_fold_axis(const Node& fold, std::size_t axis, std::span<const std::string> state) {
  const ir::Region& element = as_fold(fold).element;
  if (axis == element.parameters.size()) return write_fold_step(fold, state);
  if (axis > 0) hoist(element.results);
  if (axis + 1 == element.parameters.size() && needs_runs(graph(), fold)) {
    if (const auto identity = kernels::laws_of(graph(), fold).identity) return write_fold_runs(fold, *identity, state);
  }
  write_counting(element.parameters[axis], as_fold(fold).extents[axis],
                 [&] { write_fold_axis(fold, axis + 1, state); });
}

void Writer::write_fold_step(const Node& fold, std::span<const std::string> state) {
  const ir::Region& combine = as_fold(fold).combine;
  for (std::size_t k = 0; k < state.size(); ++k) define(left_side(combine)[k], state[k]);
  combine_next(fold);
  assign(state, combine.results);
}

void Writer::write_fold_runs(const Node& fold, std::span<const ir::Bits> identity, std::span<const std::string> state) {
  const ir::Region& combine = as_fold(fold).combine;
  const Value counter = counters_of(fold).back();
  const std::string count = name(as_fold(fold).extents.back());
  const std::string first = fresh("first");
  block(fmt::format("for (i64 {0} = 0; {0} < {1}; {0} += {2})", first, count, fold_run), [&] {
    std::vector<std::string> run;
    for (const ir::Bits neutral : identity) {
      const ScalarType type = graph().type_of(combine.results[run.size()]);
      print("{} {} = {};", ir::name_of(type), run.emplace_back(fresh("s")), literal(type, neutral));
    }
    const std::string index = fresh("k");
    block(fmt::format("for ({0} {1} = {0}({2}), end = {0}(kiln::min<i64>({2} + {3}, {4})); {1} < end; ++{1})",
                      type(counter), index, first, fold_run, count),
          [&] {
            bind(counter, index);
            write_fold_step(fold, run);
          });
    for (std::size_t k = 0; k < state.size(); ++k) {
      define(left_side(combine)[k], state[k]);
      bind(right_side(combine)[k], run[k]);
    }
    assign(state, combine.results);
  });
}

void Writer::combine_next(const Node& fold) {
  const auto [extents, initial, element, combine] = as_fold(fold);
  compute(element.results);
  for (std::size_t k = 0; k < combine.results.size(); ++k) {
    bind(right_side(combine)[k], exact(element.results[k]));
    const Node& product = graph()[element.results[k]];
    if (!product.applies(Op::multiply) || !product.is_by_target()) continue;
    compute(product.operands);
    define(combine.results[k],
           call("kiln::multiply_add", {listed(names_of(product.operands)), name(left_side(combine)[k])}));
  }
  compute(combine.results);
}

void Writer::write_loop(Value value) {
  const Node& loop = graph()[value];
  const auto parts = as_loop(loop);
  std::vector<std::string> state = declare_state(parts.initial, true);
  const auto body = [&] {
    for (std::size_t k = 0; k < state.size(); ++k) define(parts.state[k], state[k]);
    assign(state, parts.step.results);
  };
  if (loop.is<ir::For>()) {
    write_counting(as_for(loop).counter, as_for(loop).count, body);
  } else {
    block(fmt::format("while ({})", state[0]), body);
  }
  bind_results(value, std::move(state));
}

void Writer::write_cond(Value value) {
  const auto cond = as_cond(graph()[value]);
  std::vector<std::string> results = declare_state(cond.yes.results, false);
  block(fmt::format("if ({})", name(cond.condition)), [&] { assign(results, cond.yes.results); });
  block("else", [&] { assign(results, cond.no.results); });
  bind_results(value, std::move(results));
}

void Writer::write_function(Value value) {
  const Node& function = graph()[value];
  const ir::Region& body = as_function(function).body;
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
    print("return {}{{{}}};", record_type(body.results), fmt::join(results, ", "));
  };
  std::string lambda = fresh("subroutine");
  block(fmt::format("const auto {} = [&]({})", lambda, fmt::join(parameters, ", ")), write_body, ";");
  bind(value, std::move(lambda));
}

void Writer::write_call(Value value) {
  const auto [function, guard, arguments] = as_call(graph()[value]);
  std::string results = call(name(function), {listed(names_of(arguments))});
  if (graph().known(guard) != 1) {
    results =
        fmt::format("{} ? {} : {}{{}}", name(guard), results, record_type(as_function(graph()[function]).body.results));
  }
  const std::string record = fresh("r");
  print("auto {} = {};", record, results);
  bind_record(value, record);
}

void Writer::write_report(Value value) {
  const auto report = as_report(graph()[value]);
  block(fmt::format("if (__builtin_expect({}, 0))", name(report.failed)), [&] {
    compute(report.details.results);
    invoke("report", {"faults", listed(each(report.details.results, [&](Value detail) { return exact(detail); }))});
  });
  bind(value, name(report.value));
}

}  // namespace kiln::emit

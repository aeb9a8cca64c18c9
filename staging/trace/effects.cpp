#include "staging/trace/effects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/scope_exit.hpp>

#include "staging/ir/substitution.hpp"

namespace kiln::trace {
namespace {

/// A scalar's bits as an `Index`, which is how a site takes its details.
Value as_detail(const Builder& b, Value x) {
  const ScalarType type = b.type_of(x);
  if (ir::is_floating(type)) x = b.convert(Op::bit_cast, ir::unsigned_type(ir::size_of(type)), x);
  return b.cast(ScalarType::i64, x);
}

/// What a message needs of a value: an element's fields, or an array's extents and its first elements.
Values details_of(const Builder& b, const PortValues& value) {
  Values scalars = value.extents.empty() ? value.fields : value.extents;
  for (Index position = 0; !value.extents.empty() && position < ir::max_printed_elements; ++position) {
    const Value exists = b.less(b.index(position), b.product(value.extents));
    append(scalars, b.read(value, b.unflatten(b.index(position), value.extents), exists));
  }
  return each(scalars, [&](Value x) { return as_detail(b, x); });
}

struct Message {
  ir::Site site;
  Values details;
};

Message message_with(const Builder& b, std::string_view text, const List& values) {
  Message message = {b.site(ir::Site::Kind::assertion, std::string(text)), {}};
  for (const Staged& staged : values) {
    message.site.shown.push_back({staged.rank(), staged.field_types()});
    append(message.details, details_of(b, b.open(staged)));
  }
  try {
    ir::text_of(message.site, std::vector<Index>(message.details.size()));
  } catch (const fmt::format_error& error) {
    b.reject(
        fmt::format("the text {:?} does not fit its {} values ({}); give it a {{}} for each, and double other braces",
                    text, values.size(), error.what()));
  }
  return message;
}

/// The fold of a boolean over all values of the counters that it uses.
Value fold_truth(const Builder& b, Op op, Value truth, const Values& counters) {
  const ir::Region element = b.region(b.graph().extents_of(counters), [&](const Values& fresh) {
    return ir::substitute_plainly(b, {&truth, 1}, counters, fresh);
  });
  const Values initial = {b.boolean(op == Op::bit_and)};
  const auto combine = [&](const Values& x, const Values& y) { return Values{b.apply(op, {x[0], y[0]})}; };
  return b.fold({.commutative = true}, element, initial, b.combine(initial, combine))[0];
}

/// The count of lines after the host has run the printing of each element that has any.
Value replayed(const Builder& b, const Effects& once, const Values& counters) {
  Graph& graph = b.graph();
  const Values extents = graph.extents_of(counters);
  const Value filter = b.filter(b.region(Values{b.product(extents)}, [&](const Values& position) {
    return joined(position, ir::substitute_plainly(b, {&once.prints, 1}, counters, b.unflatten(position[0], extents)));
  }));
  const Value count = graph.project(filter, 1, ScalarType::i64);
  const Value positions = graph.project(filter, 0, ScalarType::i64, {count});

  const Value before = lines_so_far(b);
  const Value k = graph.counter(b.min(count, b.minus(b.index(ir::max_printed_lines + 1), before)));
  const Value lines = graph.variable(ScalarType::i64);
  const Values next = ir::substitute_plainly(b, {&*once.lines, 1}, joined(counters, {*once.first_line}),
                                             joined(b.unflatten(b.read(positions, {&k, 1}), extents), {lines}));
  return graph.project(b.for_loop(k, {before}, {lines}, next), 0, ScalarType::i64);
}

}  // namespace

std::pair<Ports, Effects> recorded(const Builder& b, const std::function<Ports()>& trace) {
  std::deque<Effects>& stack = b.tracer().effects;
  stack.push_back({b.boolean(true), b.boolean(false)});
  BOOST_SCOPE_EXIT_ALL(&) { stack.pop_back(); };
  Ports results = trace();
  return {std::move(results), stack.back()};
}

bool asserts(const Builder& b, const Effects& effects) { return effects.sound != b.boolean(true); }

Value both_sound(const Builder& b, Value first, Value second) {
  if (first == b.boolean(true) || first == second) return second;
  return second == b.boolean(true) ? first : b.apply(Op::bit_and, {first, second});
}

Value lines_so_far(const Builder& b) {
  Effects& effects = b.tracer().effects.back();
  if (!effects.first_line)
    effects.first_line = b.tracer().effects.size() == 1 ? no_lines(b.graph()) : b.graph().variable(ScalarType::i64);
  return effects.lines.value_or(*effects.first_line);
}

// A builder would fold this to a constant.
Value no_lines(Graph& graph) { return graph.add(graph.application(Op::max, {graph.index(0), graph.index(0)})); }

bool is_no_lines(const Graph& graph, Value value) {
  const auto is_zero = [&](Value operand) { return graph.known(operand) == 0; };
  return graph[value].applies(Op::max) && std::ranges::all_of(graph[value].operands, is_zero);
}

void repeat_effects(const Builder& b, const Effects& once, const Values& parameters) {
  if (!asserts(b, once) && !once.lines) return;
  const auto is_counter = [&](Value parameter) { return b.graph()[parameter].is<ir::Counter>(); };
  if (parameters.empty() || !std::ranges::all_of(parameters, is_counter)) {
    b.reject(
        "an operator cannot print or require, since a target may group its work in any way; do so in a map over the "
        "elements, or in a for_loop");
  }
  Effects& effects = b.tracer().effects.back();
  if (asserts(b, once))
    effects.sound = both_sound(b, effects.sound, fold_truth(b, Op::bit_and, once.sound, parameters));
  if (!once.lines) return;
  effects.prints = b.either(effects.prints, fold_truth(b, Op::bit_or, once.prints, parameters));
  effects.lines = replayed(b, once, parameters);
}

void print_line(std::string_view text, const List& values, Location where) {
  const Builder b("print", where);
  auto [site, details] = message_with(b, text, values);
  const Value before = lines_so_far(b);
  const Value after = b.add({ir::Print{std::move(site)}, {ScalarType::i64}, joined({before}, details)});

  // Nothing is printed after an assertion has failed. Past the limit, the values are not even computed.
  Effects& effects = b.tracer().effects.back();
  const Value has_room = b.at_most(before, b.index(ir::max_printed_lines));
  const Value acts = b.both(b.both(b.scope().reached, has_room), effects.sound);
  effects.lines = b.graph().project(b.cond(acts, {after}, {before}), 0, ScalarType::i64);
  effects.prints = b.either(effects.prints, b.scope().reached);
}

void require(const Staged& condition, std::string_view text, const List& values, Location where) {
  const Builder b("require", where);
  auto [site, details] = message_with(b, text, values);
  if (details.size() > ir::max_details)
    b.reject(fmt::format("the message shows {} numbers, and the limit is {}", details.size(), ir::max_details));
  const Value holds =
      b.open_scalar(condition.rank() == 0 ? condition : reduce(Reduction::all_of, condition, {}, where));
  const Value checked =
      b.check(std::move(site), b.either(b.negation(b.scope().reached), holds), b.boolean(true), details);
  Effects& effects = b.tracer().effects.back();
  effects.sound = both_sound(b, effects.sound, checked);
}

}  // namespace kiln::trace

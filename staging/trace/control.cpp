// Branches and loops. State and results list each array's extents, as scalars, before its fields.
#include <algorithm>

#include "staging/trace/effects.hpp"
#include "staging/trace/loops.hpp"
#include "staging/trace/scalars.hpp"

namespace kiln::trace {
namespace {

bool has_arrays(const Ports& ports) {
  return std::ranges::any_of(ports, [](const PortValues& port) { return !port.extents.empty(); });
}

/// Ports of the same types, whose values come from `make(type, extents)` in the order of `flattened`.
template <class Make>
Ports ports_like(const Builder& b, Ports ports, Make make) {
  for (PortValues& port : ports) {
    for (Value& extent : port.extents) extent = make(ScalarType::i64, Values{});
    for (Value& field : port.fields) field = make(b.type_of(field), port.extents);
  }
  return ports;
}

Ports state_like(const Builder& b, const Ports& like) {
  return ports_like(b, like, [&](ScalarType type, const Values& extents) { return b.graph().variable(type, extents); });
}

/// Ports like these, with the values of a flat list.
Staged wrap_like(const Builder& b, const Ports& like, const Values& values) {
  auto next = values.begin();
  return b.wrap(ports_like(b, like, [&](ScalarType /*type*/, const Values& /*extents*/) { return *next++; }));
}

Scope scope_around(const Builder& b, const Ports& state) { return has_arrays(state) ? b.loop_scope() : b.scope(); }

/// What one side of a branch gives, and the program's effects after it.
struct Side {
  Ports results;
  Effects effects;
};

/// Outside element functions each side starts from the effects before the branch, which then chooses between theirs.
/// That keeps their work inside it. Within an element function they just follow one another, each under its condition.
Side trace_side(const Builder& b, Value condition, Body f) {
  Effects& effects = b.tracer().effects.back();
  const Effects before = effects;
  Side side = {b.run(b.guarded(b.scope(), condition), f, {}), effects};
  if (!b.scope().in_element) effects = {before.sound, before.prints, effects.first_line, before.lines};
  return side;
}

Value branch_with_effects(const Builder& b, Value choice, const Side& first, const Side& second) {
  Values yes = flattened(first.results);
  Values no = flattened(second.results);
  if (b.scope().in_element) return b.cond(choice, yes, no);
  Effects& effects = b.tracer().effects.back();
  const std::size_t count = yes.size();
  const bool checks = first.effects.sound != second.effects.sound;
  const bool prints = first.effects.lines != second.effects.lines;
  for (const auto& [side, results] : {std::pair(&first.effects, &yes), std::pair(&second.effects, &no)}) {
    if (checks) results->push_back(side->sound);
    if (prints) results->push_back(side->lines.value_or(*effects.first_line));
  }
  const Value node = b.cond(choice, yes, no);
  effects.sound = checks ? b.graph().project(node, count, ScalarType::boolean) : first.effects.sound;
  if (prints) effects.lines = b.graph().project(node, yes.size() - 1, ScalarType::i64);
  return node;
}

Value ask(const Builder& b, const Scope& scope, Body keep_going, const Ports& state) {
  return b.run(scope, keep_going, {state}).front().fields.front();
}

}  // namespace

Staged cond(const Staged& condition, Body then, Body otherwise, Location where) {
  const Builder b("cond", where);
  const Value choice = b.open_scalar(condition);
  Side first = trace_side(b, choice, then);
  const Side second = trace_side(b, b.negation(choice), otherwise);
  Ports& results = first.results;
  if (b.scope().in_element && has_arrays(results)) {
    for (std::size_t k = 0; k < results.size(); ++k) results[k] = select_port(b, choice, results[k], second.results[k]);
    return b.wrap(results);
  }
  const Value node = branch_with_effects(b, choice, first, second);
  const Values yes = flattened(results);
  const Values no = flattened(second.results);
  Values extents;
  for (const PortValues& port : results) append(extents, port.extents);
  std::size_t next = 0;
  return b.wrap(ports_like(b, results, [&](ScalarType type, const Values& own_extents) {
    // An extent that both sides share stays the value that it was, so that later shapes are known to agree with it.
    const std::size_t k = next++;
    const auto shared =
        std::ranges::count(extents, yes[k]) > 0 ? b.tracer().extents.shared(yes[k], no[k]) : std::nullopt;
    if (shared && yes[k] == no[k]) return yes[k];
    const Value result = b.graph().project(node, k, type, own_extents);
    if (shared) b.tracer().extents.note_checked(result, *shared, false);
    return result;
  }));
}

Staged while_loop(const Staged& state, Body keep_going, Body step, Location where) {
  const Builder b("while_loop", where);
  const Ports initial = b.open_all(state);
  const Scope around = scope_around(b, initial);
  const Value starts = b.both(around.reached, ask(b, around, keep_going, initial));

  const Value going = b.graph().variable(ScalarType::boolean);
  const Ports current = state_like(b, initial);
  const Scope inside = b.guarded(around, going);
  const auto [next, effects] = recorded(b, [&] {
    const Ports after = b.run(inside, step, {current});
    return Ports{{{}, joined({ask(b, inside, keep_going, after)}, flattened(after))}};
  });
  const TracedLoop loop = {
      {}, joined({starts}, flattened(initial)), joined({going}, flattened(current)), flattened(next)};
  const Values last = add_loop(b, loop, effects);
  return wrap_like(b, initial, {last.begin() + 1, last.end()});
}

Staged for_loop(const Staged& count, const Staged& state, Body step, Location where) {
  const Builder b("for_loop", where);
  const Value steps = b.to_index(b.open_scalar(count));
  const Ports initial = b.open_all(state);
  const Value i = loop_counter(b, steps);
  const Ports current = state_like(b, initial);
  Scope inside = b.guarded(scope_around(b, initial), b.less(b.index(0), steps));
  // If the elements come to take the steps together, some will have finished before others.
  if (is_uneven(b, steps)) inside = b.guarded(inside, b.less(i, steps));
  const auto [next, effects] = recorded(b, [&] { return b.run(inside, step, {Ports{{{}, {i}}}, current}); });
  return wrap_like(b, initial, add_loop(b, {i, flattened(initial), flattened(current), flattened(next)}, effects));
}

}  // namespace kiln::trace

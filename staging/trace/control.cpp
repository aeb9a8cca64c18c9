// Branches and loops. State and results list each array's extents, as scalars, before its fields.
#include <algorithm>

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

Staged results_of(const Builder& b, Value node, const Ports& like, std::size_t first = 0) {
  return b.wrap(ports_like(b, like, [&](ScalarType type, const Values& extents) {
    return b.graph().project(node, first++, type, extents);
  }));
}

/// The scope around a loop. An array loop is computed outside element functions, whose conditions it must not use.
Scope loop_scope(const Builder& b, const Ports& state) {
  Scope scope = b.scope();
  if (has_arrays(state)) scope.reached = scope.reached_outside;
  return scope;
}

Value ask(const Builder& b, const Scope& scope, Body keep_going, const Ports& state) {
  return b.run(scope, keep_going, {state}).front().fields.front();
}

}  // namespace

Staged cond(const Staged& condition, Body then, Body otherwise, Location where) {
  const Builder b("cond", where);
  const Value choice = b.open_scalar(condition);
  Ports first = b.run(b.guarded(b.scope(), choice), then, {});
  const Ports second = b.run(b.guarded(b.scope(), b.negation(choice)), otherwise, {});
  if (b.scope().in_element && has_arrays(first)) {
    for (std::size_t k = 0; k < first.size(); ++k) first[k] = select_port(b, choice, first[k], second[k]);
    return b.wrap(first);
  }
  return results_of(b, b.cond(choice, flattened(first), flattened(second)), first);
}

Staged while_loop(const Staged& state, Body keep_going, Body step, Location where) {
  const Builder b("while_loop", where);
  const Ports initial = b.open_all(state);
  const Scope around = loop_scope(b, initial);
  const Value starts = b.both(around.reached, ask(b, around, keep_going, initial));

  const Value going = b.graph().variable(ScalarType::boolean);
  const Ports current = state_like(b, initial);
  const Scope inside = b.guarded(around, going);
  const Ports next = b.run(inside, step, {current});
  const Value loop = b.while_loop(joined({starts}, flattened(initial)), joined({going}, flattened(current)),
                                  joined({ask(b, inside, keep_going, next)}, flattened(next)));
  return results_of(b, loop, initial, 1);
}

Staged for_loop(const Staged& count, const Staged& state, Body step, Location where) {
  const Builder b("for_loop", where);
  const Value steps = b.to_index(b.open_scalar(count));
  const Ports initial = b.open_all(state);
  const Value i = b.graph().counter(steps);
  const Ports current = state_like(b, initial);
  const Scope inside = b.guarded(loop_scope(b, initial), b.less(b.index(0), steps));
  const Ports next = b.run(inside, step, {Ports{{{}, {i}}}, current});
  return results_of(b, b.for_loop(i, flattened(initial), flattened(current), flattened(next)), initial);
}

}  // namespace kiln::trace

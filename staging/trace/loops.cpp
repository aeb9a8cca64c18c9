// A loop over arrays inside an element function is later run for all elements at once, with one more axis on its state
// (see passes/batch.cpp). For that its arrays must keep their shapes, and a count that differs between elements must
// become a condition. Both are settled here, so that the interpreter has the same rule and the same error.
#include "staging/trace/loops.hpp"

#include <algorithm>
#include <range/v3/view/zip.hpp>
#include <unordered_map>

#include "staging/analysis/inner_arrays.hpp"
#include "staging/ir/substitution.hpp"
#include "staging/trace/effects.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

bool is_inner_variable(const Builder& b, Value variable) { return index_of(variable) >= b.scope().outside_nodes; }

Values parameters_of(const TracedLoop& loop) { return loop.counter ? joined({*loop.counter}, loop.state) : loop.state; }

/// Whether the loop uses a variable of an element function, so that it cannot leave it.
bool stays_in_element(const Builder& b, const TracedLoop& loop) {
  if (!b.scope().in_element) return false;
  const Values own = parameters_of(loop);
  return std::ranges::any_of(b.graph().free_variables(joined(joined(own, loop.initial), loop.next)),
                             [&](Value x) { return is_inner_variable(b, x) && std::ranges::count(own, x) == 0; });
}

bool holds_inner_arrays(const Builder& b, const TracedLoop& loop) {
  bool found = false;
  ir::walk(loop.next, [&](Value value, const auto& visit) {
    const Values& free = b.graph().free_variables(value);
    if (found || free.empty() || !is_inner_variable(b, free.back())) return;
    found = analysis::needs_memory(b.graph(), b.graph()[value]);
    b.graph()[value].for_each_use(visit);
  });
  return found;
}

/// The positions in the state of the extents of its arrays.
std::vector<std::size_t> extents_in_state(const Graph& graph, const TracedLoop& loop) {
  Values extents;
  for (const Value variable : loop.state) append(extents, graph[variable].extents());
  std::vector<std::size_t> positions;
  for (std::size_t k = 0; k < loop.state.size(); ++k) {
    if (std::ranges::count(extents, loop.state[k]) > 0) positions.push_back(k);
  }
  return positions;
}

/// A copy of a loop with new parameters, in whose step the state at the `fixed` positions is its initial value.
TracedLoop renewed(const Builder& b, const TracedLoop& loop, const std::vector<std::size_t>& fixed,
                   std::optional<Value> counter) {
  Graph& graph = b.graph();
  TracedLoop copy = {counter, loop.initial, {}, {}};
  std::unordered_map<Value, Value> seen_as;
  const auto as_seen = [&](Value x) { return seen_as.contains(x) ? seen_as.at(x) : x; };
  if (counter) seen_as[*loop.counter] = *counter;
  for (std::size_t k = 0; k < loop.state.size(); ++k) {
    copy.state.push_back(graph.variable(graph.type_of(loop.state[k]), each(graph[loop.state[k]].extents(), as_seen)));
    seen_as[loop.state[k]] = std::ranges::count(fixed, k) > 0 ? loop.initial[k] : copy.state[k];
  }
  copy.next = ir::substitute_plainly(b, loop.next, parameters_of(loop), each(parameters_of(loop), as_seen));
  for (const std::size_t k : fixed) copy.next[k] = copy.state[k];
  return copy;
}

std::optional<Value> fresh_counter(const Builder& b, const TracedLoop& loop) {
  return loop.counter ? std::optional(b.graph().counter(b.graph().extent_of(*loop.counter))) : std::nullopt;
}

/// The same loop, for all elements of an element function to take together. Its state may gain values at the front.
TracedLoop evened(const Builder& b, const TracedLoop& loop, const std::vector<std::size_t>& extents) {
  Graph& graph = b.graph();
  const bool counts_unevenly = loop.counter && is_uneven(b, graph.extent_of(*loop.counter));
  const bool has_arrays = graph.has_arrays(loop.state);
  if (!has_arrays && !(counts_unevenly && holds_inner_arrays(b, loop))) return loop;

  TracedLoop even =
      renewed(b, loop, extents, counts_unevenly ? graph.variable(ScalarType::i64) : fresh_counter(b, loop));
  for (auto&& [variable, next] : ranges::views::zip(even.state, even.next)) {
    next =
        with_kept_shape(b, {to_values(graph[next].extents()), {next}}, to_values(graph[variable].extents())).fields[0];
  }
  if (counts_unevenly) {
    const Value count = graph.extent_of(*loop.counter);
    const Value after = b.plus(*even.counter, b.index(1));
    even = {std::nullopt, joined({b.less(b.index(0), count), b.index(0)}, even.initial),
            joined({graph.variable(ScalarType::boolean), *even.counter}, even.state),
            joined({b.less(after, count), after}, even.next)};
  }
  if (!even.counter) even.initial[0] = b.both(b.scope().reached, even.initial[0]);
  return even;
}

Values add_node(const Builder& b, const TracedLoop& traced) {
  Graph& graph = b.graph();
  const std::vector<std::size_t> extents = extents_in_state(graph, traced);
  const TracedLoop loop = stays_in_element(b, traced) ? evened(b, traced, extents) : traced;
  const Value node = loop.counter ? b.for_loop(*loop.counter, loop.initial, loop.state, loop.next)
                                  : b.while_loop(loop.initial, loop.state, loop.next);

  // An extent that the loop leaves alone stays the value that it was, so that later shapes are known to agree with it.
  std::unordered_map<Value, Value> last;
  const auto at_the_end = [&](Value x) { return last.contains(x) ? last.at(x) : x; };
  const std::size_t added = loop.state.size() - traced.state.size();
  for (std::size_t k = added; k < loop.state.size(); ++k) {
    const Value variable = loop.state[k];
    const bool is_kept = loop.next[k] == variable && std::ranges::count(extents, k - added) > 0;
    last[variable] = is_kept
                         ? loop.initial[k]
                         : graph.project(node, k, graph.type_of(variable), each(graph[variable].extents(), at_the_end));
  }
  // One that is only checked in the loop is the same too, unless it is poison.
  for (const std::size_t k : extents) {
    if (b.tracer().extents.shared(traced.state[k], traced.next[k]) == traced.state[k])
      b.tracer().extents.note_checked(at_the_end(loop.state[added + k]), traced.initial[k], false);
  }
  return each(Span(loop.state).subspan(added), at_the_end);
}

}  // namespace

Value loop_counter(const Builder& b, Value count) {
  const Value counter = b.graph().counter(count);
  b.tracer().loop_counters.insert(counter);
  return counter;
}

Values add_loop(const Builder& b, TracedLoop loop, const Effects& effects) {
  const std::size_t count = loop.state.size();
  const bool in_element = b.scope().in_element;
  Effects& outer = b.tracer().effects.back();
  if (effects.lines && in_element) {
    // Only the host will run this copy. It prints, and the loop itself only tells whether it would.
    TracedLoop printing = loop;
    printing.carry(lines_so_far(b), *effects.first_line, *effects.lines);
    const Value after = add_node(b, renewed(b, printing, {}, fresh_counter(b, printing))).back();
    outer.lines = b.graph().project(b.cond(b.scope().reached, {after}, {printing.initial.back()}), 0, ScalarType::i64);
    const Value prints = b.graph().variable(ScalarType::boolean);
    loop.carry(b.boolean(false), prints, b.either(prints, effects.prints));
  } else if (effects.lines) {
    loop.carry(lines_so_far(b), *effects.first_line, *effects.lines);
  }
  if (asserts(b, effects)) {
    const Value sound = b.graph().variable(ScalarType::boolean);
    loop.carry(b.boolean(true), sound, both_sound(b, sound, effects.sound));
    if (!loop.counter) loop.next[0] = b.both(effects.sound, loop.next[0]);
  }

  Values results = add_node(b, loop);
  if (effects.lines && in_element) outer.prints = b.either(outer.prints, b.both(b.scope().reached, results[count]));
  if (effects.lines && !in_element) outer.lines = results[count];
  if (asserts(b, effects))
    outer.sound = both_sound(b, outer.sound, b.either(b.negation(b.scope().reached), results.back()));
  results.resize(count);
  return results;
}

bool is_uneven(const Builder& b, Value value) {
  return b.scope().in_element && std::ranges::any_of(b.graph().free_variables(value), [&](Value variable) {
           return is_inner_variable(b, variable) && !b.tracer().loop_counters.contains(variable);
         });
}

PortValues with_kept_shape(const Builder& b, const PortValues& next, const Values& extents) {
  if (next.extents == extents) return next;
  const Values common = equate(b, extents, next.extents, "the state must keep its shape here, but {} becomes {}",
                               {extents, next.extents});
  return b.generate(extents, [&](const Values& at) { return b.read(next, at, is_within(b, at, common)); });
}

}  // namespace kiln::trace

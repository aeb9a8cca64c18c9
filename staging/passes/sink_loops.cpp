// Moves a loop over arrays into their elements, if each element's next value needs no other element:
//
//   for (t, xs) { generate (i) { f(xs[i], t) } }     becomes     generate (i) { for (t, x) { f(x, t) } }
//
// Many independent systems, stepped together as NumPy's user would, then take one kernel in all, and their state stays
// in registers or the cache. Before, each step was a kernel and a pass over memory.
#include <algorithm>
#include <map>

#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

/// What makes one array of the next state.
const Node& maker_of_next(const Graph& graph, Value next) { return graph[as_project(graph[next]).whole]; }

Value element_of_next(const Graph& graph, Value next) {
  return as_collective(maker_of_next(graph, next)).element.results[as_project(graph[next]).result];
}

/// The reads of the state in one array's next element, or nothing if that needs more than the state at its own place.
/// A step that can fail stays as it is, since its faults would come in another order.
std::optional<Values> own_reads(const Graph& graph, const Node& loop, Value next) {
  const auto [initial, state, step] = as_loop(loop);
  const Span place = counters_of(maker_of_next(graph, next));
  Values reads;
  bool is_plain = true;
  ir::walk(Values{element_of_next(graph, next)}, [&, state = state, &step = step](Value value, const auto& visit) {
    const Node& node = graph[value];
    if (!graph.depends_on(value, step.parameters) && !graph.depends_on(value, place)) return;
    if (node.is<ir::Read>() && std::ranges::count(state, as_read(node).array) > 0) {
      is_plain = is_plain && std::ranges::equal(as_read(node).indices, place) && graph.known(as_read(node).guard) == 1;
      reads.push_back(value);
    } else {
      is_plain = is_plain && node.is<ir::Apply, ir::Read, ir::Counter>();
      node.for_each_use(visit);
    }
  });
  return is_plain ? std::optional(reads) : std::nullopt;
}

bool can_sink(const Graph& graph, const Node& loop) {
  const ir::Region& step = as_loop(loop).step;
  const Span state = as_loop(loop).state;
  return !state.empty() && std::ranges::all_of(step.results, [&](Value next) {
    return graph.maker_of<ir::Generate>(next) != nullptr &&
           std::ranges::equal(graph[next].extents(), graph[state.front()].extents()) && own_reads(graph, loop, next);
  });
}

/// The arrays that the loop ends with.
Values sink(const ir::Builder& b, const Node& loop) {
  Graph& graph = b.graph();
  const Span arrays = as_loop(loop).state;
  const auto element = [&](const Values& place) {
    const Values initial = b.read({{}, to_values(as_loop(loop).initial)}, place);
    const Values state = b.variables_like(initial);
    const Values results = each(as_loop(loop).step.results, [&](Value next) {
      const Values reads = own_reads(graph, loop, next).value();
      const Values held = each(reads, [&](Value read) {
        return state[std::ranges::find(arrays, as_read(graph[read]).array) - arrays.begin()];
      });
      const Values from = joined(reads, to_values(counters_of(maker_of_next(graph, next))));
      return simplify::substitute(graph, Values{element_of_next(graph, next)}, from, joined(held, place)).front();
    });
    return b.project(b.for_loop(as_for(loop).counter, initial, state, results), initial).fields;
  };
  const ir::Location where = maker_of_next(graph, as_loop(loop).step.results.front()).location;
  const ir::Generate kind = {.stored_because = "its elements are the results of a loop"};
  return b.generate(to_values(graph[arrays.front()].extents()), element, where, kind).fields;
}

}  // namespace

ir::Program sink_loops(ir::Program&& program, const Request& /*request*/) {
  const Graph& graph = program.graph;
  const auto sinks = [&](Value value) { return graph[value].is<ir::For>() && can_sink(graph, graph[value]); };
  if (!graph.holds<ir::For>() || std::ranges::none_of(graph.reachable(program.roots()), sinks)) {
    return std::move(program);
  }
  std::map<Value, Values> results;
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    const Node& node = graph[value];
    if (node.is<ir::Project>() && results.contains(as_project(node).whole))
      return results.at(as_project(node).whole)[as_project(node).result];
    if (!node.is<ir::For>()) return copies.copy(value);
    const Node loop = copies.translate(value);
    return can_sink(b.graph(), loop) ? (results[value] = sink(b, loop)).front() : copies.copy(value);
  });
}

}  // namespace kiln::passes

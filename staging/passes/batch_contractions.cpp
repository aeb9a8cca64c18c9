// Takes each `Contraction` out of its element function, where no library could compute it. The counters that it uses
// become further indices, so that `vmap` of a product is one batched product:
//
//   generate (n, i, j) { contraction a[n][i, k] b[k, j] [i, j] }      becomes      c = contraction a[n, i, k] b[k, j]
//                                                                                  generate (n, i, j) { c[n, i, j] }
//
// One that cannot leave, or of which only a part is read, is spelled out as folds where it stands.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "staging/analysis/inner_arrays.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/lifting.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

/// A library spoils all its results with any poison, where a fault in one element's factors must stay that element's.
bool checks_each_element(const Graph& graph, Value contraction, const Values& counters) {
  bool found = false;
  ir::walk({&contraction, 1}, [&](Value value, const auto& visit) {
    if (!graph.can_fail(value) || graph.free_variables(value).empty()) return;
    found = found || (graph[value].is<ir::Check>() && graph.depends_on(value, counters));
    graph[value].for_each_use(visit);
  });
  return found;
}

std::unordered_set<Value> partly_read_contractions(const Graph& graph, const Values& values) {
  std::unordered_set<Value> found;
  for (const Value value : values) {
    if (!graph[value].is<ir::Read>() || graph.maker_of<ir::Contraction>(as_read(graph[value]).array) == nullptr)
      continue;
    const auto is_counter = [&](Value index) { return graph[index].is<ir::Counter>(); };
    if (!std::ranges::all_of(as_read(graph[value]).indices, is_counter))
      found.insert(as_project(graph[as_read(graph[value]).array]).whole);
  }
  return found;
}

bool can_leave(const Graph& graph, const ir::Placement& placement, Value value, const Values& counters) {
  const auto is_even = [&](Value extent) { return analysis::inner_variables(graph, placement, extent).empty(); };
  const std::size_t rank = graph[value].as<ir::Contraction>().rank;
  return rank > 0 && rank + counters.size() <= max_rank && analysis::are_plain_counters(graph, placement, counters) &&
         graph[placement[placement.home(value)].owner].is_collective() &&
         std::ranges::all_of(joined(graph.extents_of(counters), to_values(as_contraction(graph[value]).extents)),
                             is_even) &&
         !checks_each_element(graph, value, counters);
}

/// An element of an inner array. If that only rearranges another, it is read from there, so that BLAS can see through.
Value read_through(const ir::Builder& b, Value array, const Values& at) {
  Graph& graph = b.graph();
  const Node* const generate = graph.maker_of<ir::Generate>(array);
  if (generate == nullptr || graph.free_variables(array).empty()) return b.read(array, at);
  const ir::Region& element = as_collective(*generate).element;
  const Node& field = graph[element.results[as_project(graph[array]).result]];
  if (!field.is<ir::Read>() || graph.known(as_read(field).guard) != 1 ||
      graph.depends_on(as_read(field).array, element.parameters))
    return b.read(array, at);
  return read_through(b, as_read(field).array,
                      simplify::substitute(graph, as_read(field).indices, element.parameters, at));
}

Values batched(const ir::Builder& b, const Node& node, const Values& counters) {
  Graph& graph = b.graph();
  ir::Contraction kind = node.as<ir::Contraction>();
  const auto for_all_elements = [&](Span fields, std::vector<std::size_t>& axes) {
    for (std::size_t& index : axes) index += counters.size();
    Values used;
    for (std::size_t k = counters.size(); k-- > 0;) {
      if (!std::ranges::binary_search(graph.free_variables(fields), counters[k])) continue;
      used.insert(used.begin(), counters[k]);
      axes.insert(axes.begin(), k);
    }
    if (used.empty()) return to_values(fields);
    const Values own = b.counters(graph[fields.front()].extents());
    const Values element = each(fields, [&](Value field) { return read_through(b, field, own); });
    const auto at = [&](const Values& fresh) { return simplify::substitute(graph, element, joined(used, own), fresh); };
    return b.generate(graph.extents_of(joined(used, own)), at, node.location).fields;
  };
  const auto [extents, left, right] = as_contraction(node);
  const Values all_left = for_all_elements(left, kind.left);
  const Values all_right = for_all_elements(right, kind.right);
  const Values own_shape = to_values(extents.first(kind.rank));
  kind.rank += counters.size();
  Node whole =
      ir::Builder::contraction(kind, joined(graph.extents_of(counters), to_values(extents)), all_left, all_right);
  whole.location = node.location;
  const ir::PortValues all = b.project(b.add(std::move(whole)), left, joined(graph.extents_of(counters), own_shape));
  return b.generate(
              own_shape, [&](const Values& at) { return b.read(all, joined(counters, at)); }, node.location)
      .fields;
}

}  // namespace

ir::Program batch_contractions(ir::Program&& program, const Request& /*request*/) {
  const Graph& graph = program.graph;
  if (!graph.holds<ir::Contraction>()) return std::move(program);
  const ir::Placement placement(graph, program.roots());
  const Values values = graph.reachable(program.roots());
  const auto is_inner = [&](Value x) {
    return graph[x].is<ir::Contraction>() && placement[placement.home(x)].in_element;
  };
  if (std::ranges::none_of(values, is_inner)) return std::move(program);

  const std::unordered_set<Value> partly_read = partly_read_contractions(graph, values);
  std::unordered_map<Value, Values> arrays;
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    const Node& node = graph[value];
    if (node.is<ir::Project>() && arrays.contains(as_project(node).whole))
      return arrays.at(as_project(node).whole)[as_project(node).result];
    if (!is_inner(value)) return add_without_rows(b, copies.translate(value));
    const Values counters = analysis::inner_variables(graph, placement, value);
    arrays[value] = !partly_read.contains(value) && can_leave(graph, placement, value, counters)
                        ? batched(b, copies.translate(node), copies(counters))
                        : b.spell_out(copies.translate(node)).fields;
    return Value{};
  });
}

}  // namespace kiln::passes

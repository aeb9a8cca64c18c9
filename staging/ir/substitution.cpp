#include "staging/ir/substitution.hpp"

#include <range/v3/view/zip.hpp>
#include <unordered_map>
#include <unordered_set>

namespace kiln::ir {

Values substitute_plainly(const Builder& b, Span values, Span from, Span to) {
  const Graph& graph = b.graph();
  std::unordered_map<Value, Value> copies;
  for (const auto& [old, fresh] : ranges::views::zip(from, to)) copies[old] = fresh;

  // A node that is copied gets new parameters, so whatever uses those is copied too.
  std::unordered_set<Value> changed(from.begin(), from.end());
  const auto changes = [&](Value value) {
    return std::ranges::any_of(graph.free_variables(value), [&](Value variable) { return changed.contains(variable); });
  };
  const Values met = walk(values, [&](Value value, const auto& visit) {
    if (copies.contains(value) || !changes(value)) return;
    graph[value].for_each_use(visit);
    for (const Region& region : graph[value].regions) {
      changed.insert(region.parameters.begin(), region.parameters.end());
      std::ranges::for_each(region.parameters, visit);
    }
  });

  const auto copy_of = [&](Value value) { return copies.contains(value) ? copies.at(value) : value; };
  for (const Value value : met) {
    if (copies.contains(value) || !changes(value)) continue;
    Node node = graph[value];
    node.operands = each(node.operands, copy_of);
    for (Region& region : node.regions) region = {each(region.parameters, copy_of), each(region.results, copy_of)};
    copies[value] = b.add_copy(std::move(node));
  }
  return each(values, copy_of);
}

}  // namespace kiln::ir

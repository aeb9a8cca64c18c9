#include "specialise/plan/siblings.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "specialise/plan/analysis.hpp"
#include "staging/ir/placement.hpp"
#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"

namespace kiln::plan {

using ir::Value;
using ir::Values;
using passes::append;

void FoldParts::add(std::span<const Value> initial, const ir::Region& combine, bool commutative) {
  append(initial_, initial);
  append(left_, std::span(combine.parameters).first(initial.size()));
  append(right_, std::span(combine.parameters).last(initial.size()));
  append(combined_, combine.results);
  commutative_ = commutative_ && commutative;
}

Values FoldParts::build(ir::Graph& graph, ir::Region element) const {
  Values operands = passes::extents_of(graph, element.parameters);
  append(operands, initial_);
  ir::Region combine = {left_, combined_};
  append(combine.parameters, right_);
  const Value fold =
      graph.add({ir::Fold{commutative_}, {}, std::move(operands), {std::move(element), std::move(combine)}});
  Values fields;
  for (std::size_t k = 0; k < initial_.size(); ++k)
    fields.push_back(graph.project(fold, k, graph.type_of(initial_[k])));
  return fields;
}

namespace {

/// Whether some load of a fold moves far with each step. In one loop with a fold whose loads do not, one would suffer.
bool has_strided_loads(const ir::Graph& graph, const ir::Node& fold) {
  return accesses_along(graph, fold.regions[0].results, fold.regions[0].parameters.back()).strided != 0;
}

/// Folds with the same extents, variables and direction, and equally many folds before them: none of these uses
/// another.
Values find_siblings(const ir::Graph& graph, const Values& values) {
  const ir::Placement placement(graph, values);
  std::unordered_map<Value, std::size_t> depths;
  std::map<std::tuple<std::size_t, Values, Values, bool>, Values> classes;
  for (const Value value : graph.reachable(values)) {
    const ir::Node& node = graph[value];
    std::size_t depth = 0;
    node.for_each_use([&](Value used) { depth = std::max(depth, depths[used]); });
    if (node.is<ir::Fold>() && placement.home(value) == ir::Placement::outermost) {
      const Values extents = passes::extents_of(graph, node.regions[0].parameters);
      if (!node.as<ir::Fold>().repeated)
        classes[{depth, extents, graph.free_variables(value), has_strided_loads(graph, node)}].push_back(value);
      ++depth;
    }
    depths[value] = depth;
  }
  const auto several =
      std::find_if(classes.begin(), classes.end(), [](const auto& entry) { return entry.second.size() > 1; });
  return several == classes.end() ? Values{} : several->second;
}

}  // namespace

Values merge_sibling_folds(ir::Graph& graph, Values values) {
  // Each round copies the kernel, so their number is limited.
  constexpr int most_rounds = 8;
  for (int round = 0; round < most_rounds; ++round) {
    const Values siblings = find_siblings(graph, values);
    if (siblings.empty()) break;
    ir::Region element;
    for (const Value counter : graph[siblings[0]].regions[0].parameters)
      element.parameters.push_back(graph.counter(graph.extent_of(counter)));
    FoldParts parts;
    Values old_fields;
    for (const Value sibling : siblings) {
      const ir::Node& fold = graph[sibling];
      const auto initial = std::span(fold.operands).last(fold.field_count());
      append(element.results,
             substitute(graph, fold.regions[0].results, fold.regions[0].parameters, element.parameters));
      parts.add(initial, fold.regions[1], algebra_of(graph, fold).commutative);
      for (std::size_t k = 0; k < initial.size(); ++k)
        old_fields.push_back(graph.project(sibling, k, graph.type_of(initial[k])));
    }
    values = substitute(graph, values, old_fields, parts.build(graph, std::move(element)));
  }
  return values;
}

}  // namespace kiln::plan

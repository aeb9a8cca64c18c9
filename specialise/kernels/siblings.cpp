#include "specialise/kernels/siblings.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "specialise/kernels/accesses.hpp"
#include "specialise/kernels/operators.hpp"
#include "specialise/kernels/products.hpp"
#include "staging/ir/placement.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::kernels {

void MergedFold::add(Span initial, const ir::Region& combine, bool commutative) {
  append(initial_, initial);
  append(left_, left_side(combine));
  append(right_, right_side(combine));
  append(combined_, combine.results);
  commutative_ = commutative_ && commutative;
}

Values MergedFold::build(Graph& graph, ir::Region element) const {
  return ir::Builder(graph).fold({commutative_}, std::move(element), initial_, {joined(left_, right_), combined_});
}

namespace {

/// Whether some load of a fold moves far with each step. In one loop with a fold whose loads do not, one would suffer.
bool has_strided_loads(const Graph& graph, const Node& fold) {
  return accesses_along(graph, as_fold(fold).element.results, counters_of(fold).back()).strided != 0;
}

/// Folds with the same extents, variables and direction, and equally many folds before them. None uses another.
Values find_siblings(const Graph& graph, const Values& values) {
  const ir::Placement placement(graph, values);
  std::unordered_map<Value, std::size_t> depths;
  std::map<std::tuple<std::size_t, Values, Values, bool>, Values> classes;
  for (const Value value : graph.reachable(values)) {
    const Node& node = graph[value];
    std::size_t depth = 0;
    node.for_each_use([&](Value used) { depth = std::max(depth, depths[used]); });
    if (node.is<ir::Fold>() && placement.home(value) == ir::Placement::outermost) {
      const Values extents = to_values(as_fold(node).extents);
      // A product's tile is as large as the registers allow, so more fields would only make it smaller.
      if (!node.as<ir::Fold>().repeated && !is_product(graph, value))
        classes[{depth, extents, graph.free_variables(value), has_strided_loads(graph, node)}].push_back(value);
      ++depth;
    }
    depths[value] = depth;
  }
  const auto several = std::ranges::find_if(classes, [](const auto& entry) { return entry.second.size() > 1; });
  return several == classes.end() ? Values{} : several->second;
}

}  // namespace

Values merge_sibling_folds(Graph& graph, Values values) {
  // Each round copies the kernel, so their number is limited.
  constexpr int most_rounds = 8;
  for (int round = 0; round < most_rounds; ++round) {
    const Values siblings = find_siblings(graph, values);
    if (siblings.empty()) break;
    const ir::Builder b(graph);
    ir::Region element = {b.counters(as_fold(graph[siblings.front()]).extents), {}};
    MergedFold parts;
    Values old_fields;
    for (const Value sibling : siblings) {
      const auto fold = as_fold(graph[sibling]);
      append(element.results,
             simplify::substitute(graph, fold.element.results, fold.element.parameters, element.parameters));
      parts.add(fold.initial, fold.combine, laws_of(graph, graph[sibling]).commutative);
      append(old_fields, b.project(sibling, fold.initial).fields);
    }
    values = simplify::substitute(graph, values, old_fields, parts.build(graph, std::move(element)));
  }
  return values;
}

}  // namespace kiln::kernels

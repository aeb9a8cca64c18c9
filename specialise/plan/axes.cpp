#include "specialise/plan/axes.hpp"

#include <algorithm>

#include "staging/passes/algebra.hpp"
#include "staging/passes/rewriter.hpp"

namespace kiln::plan {
namespace {

std::ptrdiff_t count_divisions(const ir::Graph& graph, const ir::Values& values, std::span<const ir::Value> counters) {
  const ir::Values all = graph.reachable(values);
  return std::count_if(all.begin(), all.end(), [&](ir::Value value) {
    const ir::Node& node = graph[value];
    return (node.applies(ir::Op::divide) || node.applies(ir::Op::modulo)) && node.type.scalar == ir::ScalarType::i64 &&
           graph.depends_on(value, counters);
  });
}

}  // namespace

void merge_axes(ir::Graph& graph, ir::Region& region) {
  ir::Values& counters = region.parameters;
  for (std::size_t inner = counters.size(); inner-- > 1;) {
    const auto pair = std::span(counters).subspan(inner - 1, 2);
    const ir::Values extents = passes::extents_of(graph, pair);
    const ir::Value merged = graph.counter(passes::product(graph, extents));
    ir::Values results = passes::substitute(graph, region.results, pair, passes::unflatten(graph, merged, extents));
    if (count_divisions(graph, results, {&merged, 1}) > count_divisions(graph, region.results, pair)) continue;
    region.results = std::move(results);
    counters[inner - 1] = merged;
    counters.erase(counters.begin() + static_cast<std::ptrdiff_t>(inner));
  }
}

}  // namespace kiln::plan

#include "specialise/kernels/axes.hpp"

#include <algorithm>

#include "staging/simplify/rewriter.hpp"

namespace kiln::kernels {
namespace {

std::ptrdiff_t count_divisions(const Graph& graph, const Values& values, Span counters) {
  const Values all = graph.reachable(values);
  return std::ranges::count_if(all, [&](Value value) {
    const Node& node = graph[value];
    return (node.applies(Op::divide) || node.applies(Op::modulo)) && node.type.scalar == ScalarType::i64 &&
           graph.depends_on(value, counters);
  });
}

}  // namespace

void merge_axes(Graph& graph, ir::Region& region) {
  const simplify::Builder b(graph);
  Values& counters = region.parameters;
  for (std::size_t inner = counters.size(); inner-- > 1;) {
    const auto pair = std::span(counters).subspan(inner - 1, 2);
    const Values extents = graph.extents_of(pair);
    const Value merged = graph.counter(b.product(extents));
    Values results = simplify::substitute(graph, region.results, pair, b.unflatten(merged, extents));
    if (count_divisions(graph, results, {&merged, 1}) > count_divisions(graph, region.results, pair)) continue;
    region.results = std::move(results);
    counters[inner - 1] = merged;
    counters.erase(counters.begin() + static_cast<std::ptrdiff_t>(inner));
  }
}

}  // namespace kiln::kernels

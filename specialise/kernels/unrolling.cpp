#include "specialise/kernels/unrolling.hpp"

#include <algorithm>

#include "specialise/kernels/accesses.hpp"
#include "staging/analysis/cost.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::kernels {

Values repeat(Graph& graph, Span values, Value axis, Value first, Index count) {
  Values copies;
  for (Index k = 0; k < count; ++k) {
    const Value position = simplify::Builder(graph).plus(first, graph.index(k));
    append(copies, simplify::substitute(graph, values, {&axis, 1}, {&position, 1}));
  }
  return copies;
}

Elements unroll(Graph& graph, const Elements& elements, std::span<const Index> counts) {
  const simplify::Builder b(graph);
  Elements cells = {elements.axes, {}};
  Values from;
  std::vector<Values> points = {{}};
  for (std::size_t axis = 0; axis < counts.size(); ++axis) {
    if (counts[axis] == 1) continue;
    from.push_back(elements.axes[axis]);
    const Value count = b.index(counts[axis]);
    cells.axes[axis] = graph.counter(b.apply(Op::divide, {graph.extent_of(from.back()), count}));
    const Value first = b.times(cells.axes[axis], count);
    std::vector<Values> finer;
    for (const Values& point : points) {
      for (Index k = 0; k < counts[axis]; ++k) finer.push_back(joined(point, {b.plus(first, b.index(k))}));
    }
    points = std::move(finer);
  }
  if (from.empty()) return elements;
  for (const Values& point : points) append(cells.results, simplify::substitute(graph, elements.results, from, point));
  return cells;
}

Elements unroll(Graph& graph, const Elements& elements, Index count, std::optional<std::size_t> axis) {
  std::vector<Index> counts(elements.axes.size(), 1);
  if (count > 1) counts.at(axis.value_or(counts.size() - 1)) = count;
  return unroll(graph, elements, counts);
}

std::optional<Elements> left_over(Graph& graph, const Elements& elements, Index count, std::size_t axis) {
  const simplify::Builder b(graph);
  const Values sides = {graph.extent_of(elements.axes[axis]), b.index(count)};
  const Value left = b.apply(Op::modulo, sides);
  if (graph.known(left) == 0) return std::nullopt;
  Elements rest = {elements.axes, {}};
  rest.axes[axis] = graph.counter(left);
  const Value position = b.plus(b.times(b.apply(Op::divide, sides), b.index(count)), rest.axes[axis]);
  rest.results = repeat(graph, elements.results, elements.axes[axis], position, 1);
  return rest;
}

Elements unroll_short_axes(Graph& graph, Elements elements, const std::function<Index(const Elements&)>& longest) {
  while (elements.axes.size() > 1) {
    const Value last = elements.axes.back();
    const Index length = graph.known(graph.extent_of(last)).value_or(0);
    if (length < 1 || length > longest({{last}, elements.results})) break;
    elements.results = repeat(graph, elements.results, last, graph.index(0), length);
    elements.axes.pop_back();
  }
  return elements;
}

Index neighbours_sharing_work(Graph& graph, const Elements& elements) {
  constexpr Index least_cost = 64;
  constexpr Index most_cost = 1024;  // Of all the neighbours together. Longer code takes too long to compile.
  if (elements.axes.empty()) return 1;
  const auto cost_of = [&](const Elements& some) {
    return analysis::cost_of(graph, some.results, Span(some.axes).last(1));
  };
  const auto is_plain = [&](Value value) { return graph[value].is<ir::Apply, ir::Load, ir::Store, ir::Counter>(); };
  const auto repeats = [&](Value value) {
    const Index divisor = graph[value].applies(Op::divide) ? graph.known(as_binary(graph[value]).right).value_or(0) : 0;
    return divisor == 2 || divisor == 4;
  };
  const Values body = varying_with(graph, elements.results, Span(elements.axes).last(1));
  if (!std::ranges::any_of(body, repeats) || !std::ranges::all_of(body, is_plain)) return 1;
  Index best = 1;
  Index cost_of_each = cost_of(elements);
  if (cost_of_each < least_cost || cost_of_each > most_cost) return 1;
  for (const Index count : {2, 4}) {
    if (graph.bounds(graph.extent_of(elements.axes.back())).high < count) break;
    const Index together = cost_of(unroll(graph, elements, count));
    const bool saves_a_quarter = 4 * together <= 3 * count * cost_of_each;
    if (!saves_a_quarter || together > most_cost) continue;
    best = count;
    cost_of_each = together / count;
  }
  return best;
}

std::pair<Index, Index> count_shared_loads(Graph& graph, const Elements& elements, std::size_t axis, Index count,
                                           std::initializer_list<std::size_t> moving) {
  const auto loads_of = [&](const Elements& some) {
    return std::ranges::count_if(loads_varying_with(graph, some.results, some.axes), [&](Value load) {
      return std::ranges::all_of(moving, [&](std::size_t k) { return graph.depends_on(load, some.axes[k]); });
    });
  };
  const Index alone = loads_of(elements);
  return {alone, alone < 2 ? alone * count : loads_of(unroll(graph, elements, count, axis))};
}

}  // namespace kiln::kernels

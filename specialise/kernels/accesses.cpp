#include "specialise/kernels/accesses.hpp"

#include <algorithm>
#include <cstdlib>

#include "staging/simplify/polynomial.hpp"

namespace kiln::kernels {

Values uses_until(const Graph& graph, Span roots, const std::function<bool(Value)>& stop) {
  return ir::walk(roots, [&](Value value, const auto& visit) {
    if (!stop(value)) graph[value].for_each_use(visit);
  });
}

Values varying_with(const Graph& graph, Span roots, Span variables) {
  Values outer = graph.free_variables(roots);
  std::erase_if(outer, [&](Value variable) { return std::ranges::count(variables, variable) != 0; });
  const auto fixed = [&](Value value) { return std::ranges::includes(outer, graph.free_variables(value)); };
  Values values = uses_until(graph, roots, fixed);
  std::erase_if(values, fixed);
  return values;
}

Values loads_varying_with(const Graph& graph, Span roots, Span variables) {
  Values loads = varying_with(graph, roots, variables);
  std::erase_if(loads, [&](Value value) { return !graph[value].is<ir::Load>(); });
  return loads;
}

std::optional<Index> step_of(const Graph& graph, Value value, Value counter) {
  if (!graph.depends_on(value, counter)) return 0;
  const auto stride = simplify::Polynomial::of(graph, value).stride(graph, counter);
  const auto step = stride ? stride->as_constant() : std::nullopt;
  return step && -ir::max_size <= *step && *step <= ir::max_size ? step : std::nullopt;
}

std::optional<Index> byte_step_of(const Graph& graph, Value access, Value counter) {
  const auto step = step_of(graph, offset_of(graph[access]), counter);
  return step ? std::optional(std::abs(*step) * bytes_of(graph, access)) : std::nullopt;
}

std::pair<Value, Index> without_constant(const Graph& graph, Value offset) {
  const Node& node = graph[offset];
  const bool adds = node.applies(Op::add);
  const auto shift = adds || node.applies(Op::subtract) ? graph.known(as_binary(node).right) : std::nullopt;
  return shift ? std::pair(as_binary(node).left, adds ? *shift : -*shift) : std::pair(offset, Index{0});
}

Index bytes_of(const Graph& graph, Value scalar) { return static_cast<Index>(ir::size_of(graph.type_of(scalar))); }

Accesses accesses_along(const Graph& graph, Span values, Value counter) {
  constexpr Index widest_record = 16;
  Accesses accesses;
  for (const Value value : graph.reachable(values)) {
    if (!graph[value].is<ir::Load>()) continue;
    const auto stride = simplify::Polynomial::of(graph, offset_of(graph[value])).stride(graph, counter);
    const auto step = stride ? stride->as_constant() : std::nullopt;
    if (!stride) {
      ++accesses.irregular;
    } else if (step == 0) {
      ++accesses.fixed;
    } else if (step && -widest_record <= *step && *step <= widest_record) {
      ++accesses.contiguous;
    } else {
      ++accesses.strided;
    }
  }
  return accesses;
}

}  // namespace kiln::kernels

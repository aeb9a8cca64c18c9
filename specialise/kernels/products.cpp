#include "specialise/kernels/products.hpp"

#include <algorithm>

#include "specialise/kernels/accesses.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::kernels {
namespace {

Values outermost_folds(const Graph& graph, Span values) {
  Values folds = ir::Placement(graph, values)[ir::Placement::outermost].nodes;
  std::erase_if(folds, [&](Value value) { return !graph[value].is<ir::Fold>(); });
  return folds;
}

/// Two axes can be a row and a column if the fold's loads use each of them, but no load uses both.
std::optional<Product> share_out_axes(const Graph& graph, Value fold, Span axes) {
  const Values loads = loads_varying_with(graph, as_fold(graph[fold]).element.results, counters_of(graph[fold]));
  const auto meet = [&](Value axis, Span others) {
    return std::ranges::any_of(
        loads, [&](Value load) { return graph.depends_on(load, axis) && graph.depends_on(load, others); });
  };
  const auto apart_from = [&](Span others) {
    Values apart = to_values(axes);
    std::erase_if(apart, [&](Value axis) { return !meet(axis, axes) || meet(axis, others); });
    return apart;
  };
  for (auto column = axes.rbegin(); column != axes.rend(); ++column) {
    const Values rows = meet(*column, axes) ? apart_from({&*column, 1}) : Values{};
    if (rows.empty()) continue;
    Product product = {to_values(axes), rows, apart_from(rows), {}};
    for (const Value axis : joined(rows, product.columns)) std::erase(product.batches, axis);
    return product;
  }
  return std::nullopt;
}

std::optional<ProductFold> split_element(const Graph& graph, Value value, Span rows, Span columns) {
  const Node& node = graph[value];
  if (node.as<ir::Fold>().repeated || counters_of(node).empty()) return std::nullopt;
  const ir::Region& element = as_fold(node).element;
  const ir::Region& combine = as_fold(node).combine;
  const Values places = joined(to_values(rows), to_values(columns));
  const auto varies = [&](Value part) { return graph.depends_on(part, places); };
  const auto is_arithmetic = [&](Value part) { return graph[part].is<ir::Apply, ir::Variable>(); };
  if (std::ranges::any_of(joined(node.operands, combine.results), varies) ||
      !std::ranges::all_of(varying_with(graph, combine.results, combine.parameters), is_arithmetic)) {
    return std::nullopt;
  }
  const auto uses_both = [&](Value part) { return graph.depends_on(part, rows) && graph.depends_on(part, columns); };
  // A product that is added without being rounded must stay with its sum.
  const auto is_in_step = [&](Value part) {
    return uses_both(part) || (graph[part].applies(Op::multiply) && graph[part].is_by_target());
  };
  ProductFold product = {value, {}, {}};
  bool mixes = false;
  for (const Value part : uses_until(graph, element.results, std::not_fn(is_in_step))) {
    if (is_in_step(part)) {
      if (!graph[part].is<ir::Apply>()) return std::nullopt;
      mixes = mixes || uses_both(part);
    } else if (graph.depends_on(part, columns)) {
      product.right.push_back(part);
    } else if (graph.depends_on(part, rows) || graph.depends_on(part, element.parameters)) {
      product.left.push_back(part);
    }
  }
  return mixes ? std::optional(std::move(product)) : std::nullopt;
}

}  // namespace

std::vector<ProductFold> products_over(const Graph& graph, Span values, Span rows, Span columns) {
  std::vector<ProductFold> products;
  for (const Value fold : outermost_folds(graph, values)) {
    if (auto product = split_element(graph, fold, rows, columns)) products.push_back(std::move(*product));
  }
  return products;
}

std::optional<Product> find_product(const Graph& graph, const Map& map) {
  if (map.axes.size() < 2) return std::nullopt;
  for (const Value fold : outermost_folds(graph, map.results)) {
    std::optional<Product> product = share_out_axes(graph, fold, map.axes);
    if (!product || !split_element(graph, fold, product->rows, product->columns)) continue;
    product->folds = products_over(graph, map.results, product->rows, product->columns);
    return product;
  }
  return std::nullopt;
}

bool is_product(const Graph& graph, Value fold) {
  const std::optional<Product> product = share_out_axes(graph, fold, graph.free_variables(fold));
  return product && split_element(graph, fold, product->rows, product->columns);
}

}  // namespace kiln::kernels

#include "specialise/kernels/products.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "specialise/kernels/accesses.hpp"
#include "staging/ir/placement.hpp"
#include "staging/simplify/rewriter.hpp"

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

// ---- Checks ----

/// Copies values within their graph, and goes no further than those that are `kept`. `edit` is given each other node
/// with its uses already copied, and gives its copy.
Values edited(Graph& graph, Span values, const std::function<bool(Value)>& kept, const std::function<Value(Node)>& edit,
              std::unordered_map<Value, Value> copies = {}) {
  const auto copy_of = [&](Value value) { return copies.contains(value) ? copies.at(value) : value; };
  for (const Value value : uses_until(graph, values, kept)) {
    if (kept(value)) continue;
    Node node = graph[value];
    node.operands = each(node.operands, copy_of);
    for (ir::Region& region : node.regions) region.results = each(region.results, copy_of);
    copies[value] = edit(std::move(node));
  }
  return each(values, copy_of);
}

/// Whether a condition that has this outcome at some row and column also has it at that row and the first column, or
/// at that column and the first row.
bool shows_at_an_edge(const Graph& graph, Value condition, bool outcome, const Product& product) {
  const auto uses = [&](Value value, Span axes) { return graph.depends_on(value, axes); };
  if (!uses(condition, product.rows) || !uses(condition, product.columns)) return true;
  const Node& node = graph[condition];
  if (node.applies(Op::logical_not)) return shows_at_an_edge(graph, as_unary(node).operand, !outcome, product);
  if (!node.applies(Op::logical_or) && !node.applies(Op::logical_and)) return false;
  const bool one_decides = node.applies(Op::logical_or) == outcome;
  const auto is_uniform = [&](Value side) { return !uses(side, product.rows) && !uses(side, product.columns); };
  return (one_decides || std::ranges::any_of(node.operands, is_uniform)) &&
         std::ranges::all_of(node.operands,
                             [&](Value side) { return shows_at_an_edge(graph, side, outcome, product); });
}

/// An operand that also makes these checks, with the other side's axes at their first position.
Value with_checks(Graph& graph, Value operand, const Values& checks, const Values& other_axes) {
  for (const Value check : simplify::substitute(graph, checks, other_axes, Values(other_axes.size(), graph.index(0)))) {
    if (!graph[check].is<ir::Report>()) continue;
    Node report = graph[check];
    as_report(report).value = operand;
    report.type = graph[operand].type;
    operand = graph.add(std::move(report));
  }
  return operand;
}

/// The fold with its checks in its operands, if that makes it a product.
std::optional<Value> with_checks_moved(Graph& graph, Value fold) {
  Values axes = graph.free_variables(fold);
  std::erase_if(axes, [&](Value variable) { return !graph[variable].is<ir::Counter>(); });
  const std::optional<Product> product = share_out_axes(graph, fold, axes);
  if (!product) return std::nullopt;
  const auto ends_step = [&](Value value) {
    return !graph[value].is<ir::Apply, ir::Report>() || !graph.depends_on(value, product->rows) ||
           !graph.depends_on(value, product->columns);
  };
  Node node = graph[fold];
  Values& element = as_fold(node).element.results;
  Values by_row;
  Values by_column;
  element = edited(graph, element, ends_step, [&](Node part) {
    if (!part.is<ir::Report>() || !shows_at_an_edge(graph, as_report(part).failed, true, *product))
      return graph.add(std::move(part));
    const Value failed = as_report(part).failed;
    const Value checked = std::exchange(as_report(part).value, graph.boolean(false));
    part.type = {ScalarType::boolean};
    const Value check = graph.add(std::move(part));
    if (graph.depends_on(failed, product->rows)) by_row.push_back(check);
    if (graph.depends_on(failed, product->columns) || !graph.depends_on(failed, product->rows))
      by_column.push_back(check);
    return checked;
  });
  const std::optional<ProductFold> split = split_element(graph, graph.add(node), product->rows, product->columns);
  if (!split) return std::nullopt;
  const Values operands = joined(split->left, split->right);
  element = edited(
      graph, element,
      [&](Value value) { return std::ranges::count(operands, value) > 0 || !graph[value].is<ir::Apply>(); },
      [&](Node part) { return graph.add(std::move(part)); },
      {{split->left.front(), with_checks(graph, split->left.front(), by_row, product->columns)},
       {split->right.front(), with_checks(graph, split->right.front(), by_column, product->rows)}});
  return graph.add(std::move(node));
}

}  // namespace

Values move_checks_to_operands(Graph& graph, Span values) {
  // A counter cannot be given another extent, so whatever an extent is made of stays as it is.
  Values counters = graph.reachable(values);
  std::erase_if(counters, [&](Value value) { return !graph[value].is<ir::Counter>(); });
  const Values in_extents = graph.reachable(counters);
  const auto kept = [&](Value value) {
    return !graph.can_fail(value) || std::ranges::binary_search(in_extents, value);
  };
  return edited(graph, values, kept, [&](Node node) {
    const Value value = graph.add(std::move(node));
    return graph[value].is<ir::Fold>() ? with_checks_moved(graph, value).value_or(value) : value;
  });
}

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

// Makes sums of halves, which are `float16` and `bfloat16`, keep their running totals in `float`.
//
// A float16 that has reached 2048 no longer changes when 1 is added, so a long sum would stall there:
//
//   fold (i) { xs[i] } by (a, b) { a + b }
//
// becomes
//
//   cast<f16> of fold (i) { cast<f32>(xs[i]) } by (a, b) { a + b }
//
// This holds for folds, scans and permutes, whoever made them, and for products as for sums. It is part of what a
// program means, so the interpreter applies it too. Minima and maxima keep their values and only save conversions.
#include "staging/passes/accumulate_in_float.hpp"

#include <algorithm>
#include <array>

#include "staging/ir/fields.hpp"
#include "staging/passes/copy.hpp"

namespace kiln::passes {
namespace {

/// The operator of a node that has one.
template <ir::SomeNode N>
auto* operator_of(N& node) {
  if (node.template is<ir::Permute>()) return &as_permute(node).combine;
  if (node.template is<ir::SegmentedFold>()) return &as_segmented_fold(node).combine;
  return node.template is<ir::Fold, ir::Scan>() ? &as_fold(node).combine : nullptr;
}

/// The operation with which an operator accumulates a field of halves, if it does so and nothing else looks at them. It
/// may stand in a choice whose other side is the later element, as in a scan that starts afresh in each segment.
std::optional<Op> accumulation_of(const Graph& graph, const ir::Region& combine, std::size_t field) {
  constexpr std::array accumulating = {Op::add, Op::multiply, Op::min, Op::max, Op::fmin, Op::fmax};
  const Node* node = &graph[combine.results[field]];
  if (!ir::is_half(node->type.scalar)) return std::nullopt;
  const Values sides = {left_side(combine)[field], right_side(combine)[field]};
  Values others = combine.results;
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(field));
  if (node->applies(Op::select) && as_select(*node).yes == sides.back()) {
    others.push_back(as_select(*node).condition);
    node = &graph[as_select(*node).no];
  }
  if (!node->is<ir::Apply>() || !std::ranges::is_permutation(node->operands, sides) ||
      std::ranges::any_of(others, [&](Value other) { return graph.depends_on(other, sides); })) {
    return std::nullopt;
  }
  const Op op = node->as<ir::Apply>().op;
  return std::ranges::count(accumulating, op) > 0 ? std::optional(op) : std::nullopt;
}

void widen_field(const ir::Builder& b, Node& node, std::size_t field, Op op) {
  const auto widen = [&](Value& x) { x = b.computable(x); };
  const std::size_t initial_count = fields_of(b.graph(), node).initial.size();
  if (initial_count > 0) widen(std::span(node.operands).last(initial_count)[field]);
  widen(as_collective(node).element.results[field]);
  if (node.is<ir::Permute>()) widen(as_permute(node).defaults.results[field]);

  auto& [parameters, results] = *operator_of(node);
  const Value earlier = parameters[field] = b.graph().variable(ScalarType::f32);
  const Value later = parameters[results.size() + field] = b.graph().variable(ScalarType::f32);
  const Value total = b.apply(op, {earlier, later});
  const Node& old = b.graph()[results[field]];
  results[field] = old.applies(Op::select) ? b.select(as_select(old).condition, later, total) : total;
}

}  // namespace

std::optional<ir::Program> accumulate_in_float(const ir::Program& program) {
  const Graph& source = program.graph;
  const auto is_total = [&](Value value) {
    const Node& node = source[value];
    const ir::Region* const combine = node.is<ir::Project>() ? operator_of(source[as_project(node).whole]) : nullptr;
    // An exclusive scan gives its fields twice: as arrays, and as the total.
    return combine != nullptr && accumulation_of(source, *combine, as_project(node).result % combine->results.size());
  };
  const Values values = source.reachable(interface_of(program));
  if (std::ranges::none_of(values, is_total)) return std::nullopt;

  ir::Program target;
  const ir::Builder b(target.graph);
  ir::Copier copies(source, b);
  for (const Value value : values) {
    Node node = copies.translate(value);
    const ir::Region* const combine = operator_of(source[value]);
    for (std::size_t k = 0; combine != nullptr && k < combine->results.size(); ++k) {
      if (const auto op = accumulation_of(source, *combine, k)) widen_field(b, node, k, *op);
    }
    if (is_total(value)) {
      node.type.scalar = ScalarType::f32;
      copies[value] = b.cast_each(source.type_of(value), b.add(std::move(node)), source.location_of(value));
    } else {
      copies[value] = b.add_copy(std::move(node));
    }
  }
  copy_interface(program, target, [&](Value value) { return copies[value]; });
  return target;
}

}  // namespace kiln::passes

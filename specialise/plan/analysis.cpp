#include "specialise/plan/analysis.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "staging/ir/operations.hpp"
#include "staging/ir/placement.hpp"
#include "staging/shapes/polynomial.hpp"

namespace kiln::plan {
namespace {

using ir::Op;
using ir::Value;

std::optional<ir::Bits> identity_of(Op op, ir::ScalarType type) {
  return ir::with_type(type, [&]<class T>(T) -> std::optional<ir::Bits> {
    using Limits = std::numeric_limits<T>;
    switch (op) {
      case Op::add:  // Only -0 leaves every floating value as it is.
        return ir::to_bits(static_cast<T>(-0.0));
      case Op::bit_or:
      case Op::bit_xor:
      case Op::logical_or:
        return 0;
      case Op::multiply:
      case Op::logical_and:
        return ir::to_bits(T{1});
      case Op::bit_and:
        return ir::to_bits(static_cast<T>(-1));
      case Op::min:
        return ir::to_bits(Limits::has_infinity ? Limits::infinity() : Limits::max());
      case Op::max:
        return ir::to_bits(Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::min());
      case Op::fmin:
      case Op::fmax:
        return ir::to_bits(Limits::quiet_NaN());
      default:
        return std::nullopt;
    }
  });
}

/// The operation, if field `k` of the result is just that of the two elements' field `k`.
std::optional<Op> field_operation(const ir::Graph& graph, const ir::Region& combine, std::size_t k) {
  const ir::Node& node = graph[combine.results[k]];
  const ir::Values sides = {combine.parameters[k], combine.parameters[combine.results.size() + k]};
  if (!node.is<ir::Apply>() ||
      !std::is_permutation(node.operands.begin(), node.operands.end(), sides.begin(), sides.end())) {
    return std::nullopt;
  }
  return node.as<ir::Apply>().op;
}

/// Equal nodes merge, so an operator commutes if exchanging its elements gives the very same values.
bool is_symmetric(const ir::Graph& graph, const ir::Region& combine) {
  ir::Graph scratch;
  ir::Values variables;
  for (const Value parameter : combine.parameters) variables.push_back(scratch.variable(graph.type_of(parameter)));
  ir::Values outside;
  for (const Value result : combine.results) {
    const ir::Values& free = graph.free_variables(result);
    outside.insert(outside.end(), free.begin(), free.end());
  }
  ir::Values stand_ins;
  for (const Value variable : outside) stand_ins.push_back(scratch.variable(graph.type_of(variable)));
  const auto copy = [&] {
    passes::Rewriter rewriter(graph, scratch);
    for (std::size_t k = 0; k < outside.size(); ++k) rewriter.replace(outside[k], stand_ins[k]);
    for (std::size_t k = 0; k < variables.size(); ++k) rewriter.replace(combine.parameters[k], variables[k]);
    return rewriter(combine.results);
  };
  const ir::Values straight = copy();
  std::rotate(variables.begin(), variables.begin() + std::ssize(combine.results), variables.end());
  return copy() == straight;
}

}  // namespace

Algebra algebra_of(const ir::Graph& graph, const ir::Region& combine) {
  std::vector<Op> operations;
  std::vector<ir::Bits> identity;
  for (std::size_t k = 0; k < combine.results.size(); ++k) {
    const auto op = field_operation(graph, combine, k);
    const auto neutral = op ? identity_of(*op, graph.type_of(combine.results[k])) : std::nullopt;
    if (!op || !neutral) return {is_symmetric(graph, combine), {}, {}};
    operations.push_back(*op);
    identity.push_back(*neutral);
  }
  return {true, operations, identity};
}

Algebra algebra_of(const ir::Graph& graph, const ir::Node& fold) {
  Algebra algebra = algebra_of(graph, fold.regions[1]);
  algebra.commutative = algebra.commutative || fold.as<ir::Fold>().commutative;
  return algebra;
}

Accesses accesses_along(const ir::Graph& graph, std::span<const Value> values, Value counter) {
  constexpr Index widest_record = 16;
  Accesses accesses;
  for (const Value value : graph.reachable(values)) {
    if (!graph[value].is<ir::Load>()) continue;
    const auto stride = shapes::Polynomial::of(graph, graph[value].operands[1]).stride(graph, counter);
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

std::optional<Rows> find_rows(const ir::Graph& graph, const Map& map) {
  const ir::Placement placement(graph, map.stores);
  // For each fold, how many leading axes it needs.
  std::vector<std::pair<Value, std::ptrdiff_t>> folds;
  for (const Value value : placement[ir::Placement::outermost].nodes) {
    if (!graph[value].is<ir::Fold>() || graph[value].as<ir::Fold>().repeated) continue;
    const auto last =
        std::find_if(map.axes.rbegin(), map.axes.rend(), [&](Value axis) { return graph.depends_on(value, axis); });
    folds.emplace_back(value, map.axes.rend() - last);
  }
  if (folds.empty()) return std::nullopt;
  // Rows end where columns are left to share a fold's result. Folds that use a column belong to the elements.
  std::ptrdiff_t leading = 0;
  for (const auto& fold : folds) {
    if (fold.second < std::ssize(map.axes)) leading = std::max(leading, fold.second);
  }
  if (leading == 0) leading = std::ssize(map.axes);
  Rows rows = {{map.axes.begin(), map.axes.begin() + leading}, {map.axes.begin() + leading, map.axes.end()}, {}};
  for (const auto& [fold, needed] : folds) {
    if (needed <= leading) rows.folds.push_back(fold);
  }
  return rows;
}

}  // namespace kiln::plan

#include "specialise/cpu/queries.hpp"

#include <algorithm>
#include <unordered_map>

#include "specialise/plan/analysis.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::cpu {
namespace {

/// The lanes of the widest vector of floats. Fewer elements than this gain little from standing side by side.
constexpr Index vector_lanes = 16;

/// The loads that a fold repeats.
ir::Values loads_of(const ir::Graph& graph, const ir::Node& fold) {
  ir::Values loads = varying_with(graph, fold.regions[0].results, fold.regions[0].parameters);
  std::erase_if(loads, [&](ir::Value value) { return !graph[value].is<ir::Load>(); });
  return loads;
}

std::size_t scattered(const plan::Accesses& accesses) { return accesses.strided + accesses.irregular; }

std::optional<Index> step_of_sum(const ir::Graph& graph, const ir::Node& node,
                                 const std::function<std::optional<Index>(ir::Value)>& step) {
  if (!node.is<ir::Apply>() || node.type.scalar != ir::ScalarType::i64) return {};
  const std::optional<Index> left = step(node.operands.front());
  const std::optional<Index> right = step(node.operands.back());
  if (!left || !right) return {};
  ir::Wide result = 0;
  if (node.applies(ir::Op::add)) {
    result = ir::Wide{*left} + *right;
  } else if (node.applies(ir::Op::subtract)) {
    result = ir::Wide{*left} - *right;
  } else if (node.applies(ir::Op::negate)) {
    result = -ir::Wide{*left};
  } else if (node.applies(ir::Op::multiply) && (graph.known(node.operands[0]) || graph.known(node.operands[1]))) {
    result = ir::Wide{*left} * graph.known(node.operands[1]).value_or(0) +
             ir::Wide{*right} * graph.known(node.operands[0]).value_or(0);
  } else {
    return {};
  }
  return -ir::max_size < result && result < ir::max_size ? std::optional(static_cast<Index>(result)) : std::nullopt;
}

}  // namespace

ir::Values uses_until(const ir::Graph& graph, Span roots, const std::function<bool(ir::Value)>& stop) {
  return ir::walk_back(roots, [&](ir::Value value, const auto& visit) {
    if (!stop(value)) graph[value].for_each_use(visit);
  });
}

ir::Values varying_with(const ir::Graph& graph, Span roots, Span variables) {
  ir::Values outer = free_variables(graph, roots);
  std::erase_if(outer, [&](ir::Value variable) { return std::ranges::count(variables, variable) != 0; });
  const auto fixed = [&](ir::Value value) { return std::ranges::includes(outer, graph.free_variables(value)); };
  ir::Values values = uses_until(graph, roots, fixed);
  std::erase_if(values, fixed);
  return values;
}

ir::Values free_variables(const ir::Graph& graph, Span values) {
  ir::Values all;
  for (const ir::Value value : values) std::ranges::copy(graph.free_variables(value), std::back_inserter(all));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::optional<Index> known_size(const ir::Graph& graph, Span counters) {
  ir::Wide size = 1;
  for (const ir::Value counter : counters) {
    const std::optional<Index> extent = graph.known(graph.extent_of(counter));
    if (!extent) return {};
    size = std::clamp<ir::Wide>(size * *extent, 0, ir::max_size);
  }
  return static_cast<Index>(size);
}

std::optional<Index> step_of(const ir::Graph& graph, ir::Value value, ir::Value counter) {
  const auto still = [&](ir::Value use) { return !graph.depends_on(use, counter); };
  std::unordered_map<ir::Value, std::optional<Index>> steps;
  const auto opaque = [&](ir::Value use) { return still(use) || graph.type_of(use) != ir::ScalarType::i64; };
  for (const ir::Value use : uses_until(graph, std::span(&value, 1), opaque)) {
    if (use == counter) {
      steps[use] = 1;
    } else {
      steps[use] = still(use) ? 0 : step_of_sum(graph, graph[use], [&](ir::Value operand) { return steps[operand]; });
    }
  }
  return steps[value];
}

bool breaks_vectors(const ir::Graph& graph, const ir::Node& node) {
  if (!node.is<ir::Call>()) return node.is<ir::Fold, ir::For, ir::While>();
  return std::ranges::any_of(graph.reachable(std::span(node.operands).first(1)), [&](ir::Value value) {
    return graph[value].is<ir::Fold, ir::For, ir::While, ir::Report, ir::Load>();
  });
}

bool can_speculate(const ir::Graph& graph, const ir::Region& step) {
  return std::ranges::none_of(varying_with(graph, step.results, step.parameters), [&](ir::Value value) {
    return graph[value].is<ir::Load, ir::Store, ir::Report>() || breaks_vectors(graph, graph[value]);
  });
}

bool folds_side_by_side(const ir::Graph& graph, const ir::Node& fold, ir::Value counter) {
  const ir::Values& axes = fold.regions[0].parameters;
  const auto varies = [&](ir::Value axis) { return graph.depends_on(graph.extent_of(axis), counter); };
  if (axes.empty() || fold.as<ir::Fold>().repeated || std::ranges::any_of(axes, varies)) return false;
  if (known_size(graph, axes).value_or(vector_lanes) < vector_lanes) return true;
  const ir::Values loads = loads_of(graph, fold);
  const plan::Accesses across = plan::accesses_along(graph, loads, counter);
  const plan::Accesses along = plan::accesses_along(graph, loads, axes.back());
  const bool few = graph.known(graph.extent_of(counter)).value_or(vector_lanes) < vector_lanes;
  if (few && across.contiguous == 0) return false;
  return scattered(across) == 0 || scattered(across) < scattered(along);
}

LaneShape choose_lanes(const ir::Graph& graph, Span values, ir::Value counter, const CpuSchedule& schedule) {
  LaneShape shape{.width = schedule.lanes};
  const ir::Values varying = varying_with(graph, values, std::span(&counter, 1));
  bool diverges = false;
  Index streamed_bytes = 0;
  for (const ir::Value value : varying) {
    const ir::Node& node = graph[value];
    shape.folds |= node.is<ir::Fold>();
    if (node.is<ir::Fold>() && folds_side_by_side(graph, node, counter)) {
      shape.side_by_side = true;
      if (plan::accesses_along(graph, loads_of(graph, node), counter).contiguous != 0) {
        streamed_bytes += record_bytes(graph, node.regions[1].results);
      }
    }
    const bool masked = node.is<ir::While>() && can_speculate(graph, node.regions[0]);
    diverges |= masked;
    shape.side_by_side |= masked || node.is<ir::For>();
  }
  // Folds down columns read memory best in long runs. A large body has too many values to hold that many lanes of.
  constexpr std::size_t small_body = 256;
  if (streamed_bytes != 0 && varying.size() < small_body) shape.width = scaled(2 * schedule.tile, streamed_bytes, 1);
  if (diverges) shape.width = schedule.loop_lanes;
  const ir::Wide longest = graph.bounds(graph.extent_of(counter)).high;
  shape.width = static_cast<Index>(std::clamp<ir::Wide>(longest, 1, shape.width));
  return shape;
}

Index record_bytes(const ir::Graph& graph, Span fields) {
  std::size_t widest = 1;
  for (const ir::Value field : fields) widest = std::max(widest, ir::size_of(graph.type_of(field)));
  return static_cast<Index>(widest * std::max<std::size_t>(fields.size(), 1));
}

Index scaled(Index count, Index bytes, Index slack) {
  for (Index room = 4 * slack; room < bytes && count > 1; room *= 2) count /= 2;
  return count;
}

}  // namespace kiln::cpu

#include "specialise/cpu/queries.hpp"

#include <algorithm>
#include <bit>

#include "specialise/cpu/products.hpp"
#include "specialise/cpu/turned_rows.hpp"
#include "specialise/kernels/operators.hpp"

namespace kiln::cpu {
namespace {

/// The lanes of the widest vector of floats. Fewer elements than this gain little from standing side by side.
constexpr Index vector_lanes = 16;

/// The loads that a fold repeats.
Values loads_of(const Graph& graph, const Node& fold) {
  return kernels::loads_varying_with(graph, as_fold(fold).element.results, counters_of(fold));
}

std::size_t scattered(const kernels::Accesses& accesses) { return accesses.strided + accesses.irregular; }

}  // namespace

std::optional<Index> known_size(const Graph& graph, Span counters) {
  ir::Wide size = 1;
  for (const Value counter : counters) {
    const std::optional<Index> extent = graph.known(graph.extent_of(counter));
    if (!extent) return {};
    size = std::clamp<ir::Wide>(size * *extent, 0, ir::max_size);
  }
  return static_cast<Index>(size);
}

bool breaks_vectors(const Graph& graph, const Node& node) {
  if (!node.is<ir::Call>()) return node.is<ir::Fold, ir::For, ir::While>();
  return std::ranges::any_of(graph.reachable({&as_call(node).function, 1}), [&](Value value) {
    return graph[value].is<ir::Fold, ir::For, ir::While, ir::Report, ir::Load>();
  });
}

bool can_speculate(const Graph& graph, const ir::Region& step) {
  return std::ranges::none_of(varying_with(graph, step.results, step.parameters), [&](Value value) {
    return graph[value].is<ir::Load, ir::Store, ir::Report>() || breaks_vectors(graph, graph[value]);
  });
}

bool is_search(const Graph& graph, const Node& loop) {
  const auto [initial, state, step] = as_loop(loop);
  // The processor runs ahead by itself through state that only counts.
  Values unforeseen;
  for (std::size_t k = 0; k < state.size(); ++k) {
    const Node& next = graph[step.results[k]];
    const auto is_steady = [&, own = state[k], &all = step.parameters](Value x) {
      return x == own || !graph.depends_on(x, all);
    };
    const bool counts =
        (next.applies(Op::add) || next.applies(Op::subtract)) && std::ranges::all_of(next.operands, is_steady);
    if (!counts) unforeseen.push_back(state[k]);
  }
  bool jumps = false;
  for (const Value value : varying_with(graph, step.results, step.parameters)) {
    const Node& node = graph[value];
    if (node.is<ir::Store>() || breaks_vectors(graph, node)) return false;
    jumps = jumps || (node.is<ir::Load>() && graph.depends_on(offset_of(node), unforeseen));
  }
  return jumps;
}

bool folds_side_by_side(const Graph& graph, const Node& fold, Value counter) {
  const Span axes = counters_of(fold);
  const auto varies = [&](Value axis) { return graph.depends_on(graph.extent_of(axis), counter); };
  if (axes.empty() || fold.as<ir::Fold>().repeated || std::ranges::any_of(axes, varies)) return false;
  if (known_size(graph, axes).value_or(vector_lanes) < vector_lanes || folds_a_product(graph, fold, counter))
    return true;
  // A fold whose length is not known has a large cost for each start, so a bound is enough to show it to be short.
  const auto is_short = [&](Value axis) { return graph.bounds(graph.extent_of(axis)).high <= 4 * vector_lanes; };
  if (!known_size(graph, axes) && std::ranges::all_of(axes, is_short)) return true;
  Values loads = loads_of(graph, fold);
  const kernels::Accesses along = accesses_along(graph, loads, axes.back());
  const bool few = graph.known(graph.extent_of(counter)).value_or(vector_lanes) < vector_lanes;
  // Short rows are turned, after which their loads are no obstacle.
  std::erase_if(loads, [&](Value load) {
    return !few && std::ranges::any_of(graph.free_variables(load), [&](Value step) {
      return step != counter && walks_short_row(graph, load, step, counter);
    });
  });
  const kernels::Accesses across = accesses_along(graph, loads, counter);
  if (few && across.contiguous == 0) return false;
  return scattered(across) == 0 || scattered(across) < scattered(along);
}

LaneShape choose_lanes(const Graph& graph, Span values, Value counter, const CpuSchedule& schedule) {
  LaneShape shape{.width = schedule.lanes};
  const Values varying = varying_with(graph, values, std::span(&counter, 1));
  bool diverges = false;
  bool walks_rows = false;
  Index streamed_bytes = 0;
  for (const Value value : varying) {
    const Node& node = graph[value];
    shape.folds |= node.is<ir::Fold>();
    if (node.is<ir::Fold>() && folds_side_by_side(graph, node, counter)) {
      shape.side_by_side = true;
      if (accesses_along(graph, loads_of(graph, node), counter).contiguous != 0) {
        streamed_bytes += record_bytes(graph, as_fold(node).initial);
      }
    }
    const bool masked = node.is<ir::While>() && can_speculate(graph, as_loop(node).step);
    diverges |= masked;
    shape.side_by_side |= masked || node.is<ir::For>() || (node.is<ir::While>() && is_search(graph, node));
    if (node.is<ir::For>()) {
      const ir::Region& step = as_loop(node).step;
      const Values loads = kernels::loads_varying_with(graph, step.results, counters_of(node));
      walks_rows |= accesses_along(graph, loads, counter).strided > 0 &&
                    accesses_along(graph, loads, as_for(node).counter).contiguous > 0;
    }
  }
  // Folds down columns read memory best in long runs. A large body has too many values to hold that many lanes of.
  constexpr std::size_t small_body = 256;
  if (streamed_bytes != 0 && varying.size() < small_body) shape.width = scaled(2 * schedule.tile, streamed_bytes, 1);
  if (const std::vector<ShortRows> rows = find_short_rows(graph, values, counter); !rows.empty()) {
    shape.width = std::min(schedule.lanes, most_lanes_for(graph, rows));
  } else if (walks_rows && streamed_bytes == 0) {
    // Where each lane walks along a row of its own, a line of each row must stay in the cache.
    shape.width = std::min(shape.width, vector_lanes);
  }
  if (diverges) shape.width = schedule.loop_lanes;
  const ir::Wide longest = graph.bounds(graph.extent_of(counter)).high;
  shape.width = static_cast<Index>(std::clamp<ir::Wide>(longest, 1, shape.width));
  return shape;
}

FoldShape choose_fold(const Graph& graph, const Node& fold, const CpuSchedule& schedule, const ir::Region* element) {
  const Index bytes = record_bytes(graph, as_fold(fold).initial);
  const Value counter = (element != nullptr ? *element : as_fold(fold).element).parameters.back();
  // One copy of a repeated fold may know more about its length than another does.
  const ir::Wide longest = fold.as<ir::Fold>().repeated ? ir::max_size : graph.bounds(graph.extent_of(counter)).high;
  const auto at_most = [&](Index count) { return static_cast<std::uint64_t>(std::clamp<ir::Wide>(longest, 1, count)); };
  if (!kernels::laws_of(graph, fold).commutative)
    return {true, static_cast<Index>(at_most(scaled(schedule.tile, bytes, 2)))};
  return {false, static_cast<Index>(std::bit_floor(at_most(scaled(schedule.accumulators, bytes, 4))))};
}

Index record_bytes(const Graph& graph, Span fields) {
  std::size_t widest = 1;
  for (const Value field : fields) widest = std::max(widest, ir::size_of(graph.type_of(field)));
  return static_cast<Index>(widest * std::max<std::size_t>(fields.size(), 1));
}

Index scaled(Index count, Index bytes, Index slack) {
  for (Index room = 4 * slack; room < bytes && count > 1; room *= 2) count /= 2;
  return count;
}

}  // namespace kiln::cpu

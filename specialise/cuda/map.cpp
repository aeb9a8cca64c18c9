// Chooses a map's shape. The plain one deals out packs of neighbouring elements.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"

namespace kiln::cuda {
namespace {

/// A short last axis becomes part of the element, like the fields of a record.
Elements unroll_short_axes(Lowering& lowering, Elements stores) {
  ir::Graph& graph = lowering.graph();
  while (stores.axes.size() > 1) {
    const ir::Value last = stores.axes.back();
    const Index length = lowering.extent(last).known().value_or(0);
    const Index affordable = lowering.most_copies(cost_of(graph, {{last}, stores.results}));
    if (length < 1 || length > std::min(lowering.schedule().unroll_limit, affordable)) break;
    ir::Values results;
    for (Index k = 0; k < length; ++k) {
      const ir::Values copy = plan::substitute(graph, stores.results, {{last}}, {{graph.index(k)}});
      results.insert(results.end(), copy.begin(), copy.end());
    }
    stores.axes.pop_back();
    stores.results = std::move(results);
  }
  return stores;
}

bool has_uneven_loop(const ir::Graph& graph, const Elements& stores) {
  return std::ranges::any_of(graph.reachable(stores.results), [&](ir::Value value) {
    const ir::Node& node = graph[value];
    return (node.is<ir::While>() && graph.depends_on(value, stores.axes)) ||
           (node.is<ir::For>() && graph.depends_on(node.operands[0], stores.axes));
  });
}

void lower_flat(Lowering& lowering, const Elements& stores, Packing packing, Index threads, const Size& when) {
  constexpr Index most_blocks = (Index{1} << 31) - 1;
  constexpr Index spread = 128;  // Blocks that a short map should have before each thread takes more.
  const Size count = lowering.count(stores.axes);
  packing = shallower_for(packing, count, threads * spread);
  while (threads > 32 && count.most() <= threads / 2) threads /= 2;
  const Size blocks = count.pieces_of(threads * packing.per_thread()).at_most(most_blocks);
  lowering.launch({"flat", blocks, threads, when}, [&](Writer& writer) {
    const std::string source = declare_source(lowering, writer, stores, packing, {});
    writer.print("kiln::map({}, {}, kiln::whole_grid<{}>());", source,
                 writer.pass("count", count, lowering.index_type(count)), threads);
  });
}

}  // namespace

void lower(Lowering& lowering, const plan::Map& map) {
  const CudaSchedule& schedule = lowering.schedule();
  if (const auto rows = plan::find_rows(lowering.graph(), map)) return lower_rows(lowering, *rows, map.stores);
  const Elements stores = unroll_short_axes(lowering, {map.axes, map.stores});
  if (has_uneven_loop(lowering.graph(), stores)) {
    if (stores.axes.size() > 1) return lower_patches(lowering, stores);
    return lower_flat(lowering, stores, choose_width(lowering, stores, 1), schedule.loop_threads, lowering.always());
  }
  const Size transposed = lower_transposition(lowering, stores);
  if (transposed.known() == 1 || (transposed.known() == 0 && lower_stencil(lowering, stores))) return;
  lower_flat(lowering, stores, choose_packing(lowering, stores, schedule.map_bytes), schedule.threads, !transposed);
}

}  // namespace kiln::cuda

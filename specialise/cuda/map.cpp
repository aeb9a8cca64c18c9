// Chooses a map's shape, and writes the plain one.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "specialise/kernels/unrolling.hpp"

namespace kiln::cuda {
namespace {

/// Whether elements run loops whose lengths differ. A warp then takes as long as its slowest lane.
bool has_uneven_loop(const Graph& graph, const Elements& stores) {
  return std::ranges::any_of(graph.reachable(stores.results), [&](Value value) {
    const Node& node = graph[value];
    return (node.is<ir::While>() && graph.depends_on(value, stores.axes)) ||
           (node.is<ir::For>() && graph.depends_on(as_for(node).count, stores.axes));
  });
}

Flat choose_flat(const Sizing& sizing, const Elements& stores, Packing packing, Index threads, const Size& when) {
  constexpr Index most_blocks = (Index{1} << 31) - 1;
  const Size count = sizing.count(stores.axes);
  packing = shallower_for(packing, count, threads * sizing.schedule().map_blocks);
  while (threads > warp && count.most() <= threads / 2) threads /= 2;
  return {
      {"flat", count.pieces_of(threads * packing.per_thread()).at_most(most_blocks), threads, when}, stores, packing};
}

Shapes choose_for_folds(const Sizing& sizing, const kernels::Rows& rows, const kernels::Map& map) {
  auto [shapes, untiled] = choose_product(sizing, map);
  if (untiled.known() == 0) return shapes;
  for (Shape& shape : choose_rows(sizing, rows, map.results)) {
    std::optional<Size>& when = std::visit([](auto& x) -> Grid& { return x.grid; }, shape).when;
    when = when.value_or(sizing.always()) && untiled;
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

}  // namespace

Shapes choose(const Sizing& sizing, const kernels::Map& map) {
  const CudaSchedule& schedule = sizing.schedule();
  if (const auto rows = kernels::find_rows(sizing.graph(), map)) return choose_for_folds(sizing, *rows, map);
  const Elements stores = kernels::unroll_short_axes(sizing.graph(), map, [&](const Elements& last) {
    return std::min(schedule.unroll_limit, sizing.most_copies(last));
  });
  if (has_uneven_loop(sizing.graph(), stores)) {
    if (stores.axes.size() > 1) return {choose_patches(sizing, stores)};
    return {choose_flat(sizing, stores, choose_width(sizing, stores, 1), schedule.loop_threads, sizing.always())};
  }
  const auto flat = [&](const Size& when) {
    return choose_flat(sizing, stores, choose_packing(sizing, stores, schedule.map_bytes), schedule.threads, when);
  };
  if (const auto transposed = choose_transposed(sizing, stores)) return {*transposed, flat(!*transposed->grid.when)};
  const Shapes stencils = choose_stencil(sizing, stores);
  return stencils.empty() ? Shapes{flat(sizing.always())} : stencils;
}

void write(Lowering& lowering, const Flat& shape) {
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.invoke("kiln::map",
                  {writer.declare_source(shape.stores, shape.packing), writer.pass_count(shape.stores.axes),
                   call(instance("kiln::whole_grid", {shape.grid.threads}), {})});
  });
}

}  // namespace kiln::cuda

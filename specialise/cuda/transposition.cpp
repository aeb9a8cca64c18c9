// Maps that read along another axis than they write: those loads pass through a square tile in shared memory.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"

namespace kiln::cuda {
namespace {

using ir::Value;

/// Loads that are contiguous along `axis`, and far apart along the last one.
ir::Values crossing_loads(const ir::Graph& graph, const Elements& stores, Value axis) {
  constexpr Index near = 64;
  ir::Values loads = leading_loads(graph, stores);
  std::erase_if(loads, [&](Value load) {
    const Index down = step_of(graph, load, axis).value_or(0);
    return down == 0 || down > near || step_of(graph, load, stores.axes.back()).value_or(near + 1) <= near;
  });
  return loads;
}

Size lower_tiles(Lowering& lowering, const Elements& stores, Value down, const ir::Values& loads) {
  const CudaSchedule& schedule = lowering.schedule();
  const Value across = stores.axes.back();
  const Index bytes = 4 * words_of(lowering.graph(), loads);
  const Index affordable = lowering.most_copies(cost_of(lowering.graph(), stores));
  Index side = std::clamp<Index>(power_below(schedule.transpose_side), 8, schedule.threads);
  while (side > 8 && (side * (side + 1) * bytes > shared_bytes || side * side > schedule.threads * affordable))
    side /= 2;
  if (side * (side + 1) * bytes > shared_bytes) return !lowering.always();
  const Index threads = std::min(schedule.threads, side * side);

  const Size height = lowering.extent(down);
  const Size width = lowering.extent(across);
  ir::Values batch(stores.axes.begin(), stores.axes.end() - 1);
  std::erase(batch, down);
  const Size blocks = lowering.count(batch) * height.pieces_of(side) * width.pieces_of(side);
  const Size when = height.at_most(width) >= schedule.transpose_least;
  lowering.launch({"transposed", blocks, threads, when}, [&](Writer& writer) {
    lowering.use(Prelude::tiles);
    const std::string_view index = lowering.index_type(height.at_least(width));
    writer.line("u32 block = blockIdx.x;");
    for (const auto& [name, extent] : {std::pair("left", width), std::pair("top", height)}) {
      writer.print("const {0} {1} = {0}(kiln::take_index(block, {2})) * {3};", index, name,
                   writer.pass("tiles", extent.pieces_of(side)), side);
    }
    writer.split(batch, "block", "u32");
    writer.hoist(stores.results);
    const std::string fetched = writer.declare_record(loads, "Fetched");
    const ir::Values place = {down, across};
    const std::string fetch =
        writer.lambda("fetch", place, "", [&] { writer.print("return {}{};", fetched, writer.record(loads)); });
    const std::string finish = writer.lambda("finish", place, fetched + " fetched", [&] {
      writer.open(loads, "fetched");
      writer.compute(stores.results);
    });
    const std::string rows = writer.pass("height", height, index);
    writer.print("kiln::transpose_tile<{}, {}>(top, left, {}, {}, {}, {});", threads, side, rows,
                 writer.pass("width", width, index), fetch, finish);
  });
  return when;
}

}  // namespace

Size lower_transposition(Lowering& lowering, const Elements& stores) {
  for (std::size_t axis = stores.axes.size(); axis-- > 1;) {
    const Value down = stores.axes[axis - 1];
    const ir::Values loads = crossing_loads(lowering.graph(), stores, down);
    if (!loads.empty()) return lower_tiles(lowering, stores, down, loads);
  }
  return !lowering.always();
}

}  // namespace kiln::cuda

// Maps that read along another axis than they write. See `transpose_tile` in prelude/tiles.cuh.
#include <algorithm>
#include <tuple>

#include "specialise/cuda/shapes.hpp"
#include "specialise/kernels/accesses.hpp"

namespace kiln::cuda {
namespace {

/// Loads that are contiguous along `axis`, and along the last one are far apart or step over all of `axis`.
Values crossing_loads(const Graph& graph, const Elements& stores, Value axis) {
  constexpr Index near = 64;
  Values loads = leading_loads(graph, stores);
  std::erase_if(loads, [&](Value load) {
    const Index down = kernels::byte_step_of(graph, load, axis).value_or(0);
    const Index along = kernels::byte_step_of(graph, load, stores.axes.back()).value_or(near + 1);
    const bool interleaves = along > down && graph.bounds(graph.extent_of(axis)).high * down <= along;
    return down == 0 || down > near || (along <= near && !interleaves);
  });
  return loads;
}

/// The axes that choose a plane: all but the last and `down`.
Values planes_of(const Elements& stores, Value down) {
  Values planes(stores.axes.begin(), stores.axes.end() - 1);
  std::erase(planes, down);
  return planes;
}

std::optional<Transposed> choose_tiles(const Sizing& sizing, const Elements& stores, Value down, const Values& loads) {
  const CudaSchedule& schedule = sizing.schedule();
  const auto fits = [bytes = 4 * sizing.words_of(loads)](Index side) {
    return ((side * side) + std::max(side, warp)) * bytes <= shared_bytes;
  };
  const Index most_elements = schedule.threads * sizing.most_copies(stores);
  Index side = std::clamp<Index>(power_below(schedule.transpose_side), 8, schedule.threads);
  while (side > 8 && (!fits(side) || side * side > most_elements)) side /= 2;

  const Size height = sizing.extent(down);
  const Size width = sizing.extent(stores.axes.back());
  // Where there are few rows, a tile is as much wider. A plain map would go through the whole input for each row.
  const Size rows = height.power_above().at_most(side);
  const Size columns = sizing.size(side * side) / rows;
  const Size blocks = sizing.count(planes_of(stores, down)) * height.pieces_of(rows) * width.pieces_of(columns);
  const Size suits =
      width >= schedule.transpose_least && height > 1 && !(height < schedule.transpose_least && width < columns);
  const Grid grid = {"transposed", blocks, std::min(schedule.threads, side * side), suits};
  return fits(side) && grid.may_run() ? std::optional(Transposed{grid, stores, down, loads, side, rows, columns})
                                      : std::nullopt;
}

}  // namespace

std::optional<Transposed> choose_transposed(const Sizing& sizing, const Elements& stores) {
  for (std::size_t axis = stores.axes.size(); axis-- > 1;) {
    const Value down = stores.axes[axis - 1];
    const Values loads = crossing_loads(sizing.graph(), stores, down);
    if (!loads.empty()) return choose_tiles(sizing, stores, down, loads);
  }
  return std::nullopt;
}

void write(Lowering& lowering, const Transposed& shape) {
  const Values place = {shape.down, shape.stores.axes.back()};
  const Size height = lowering.extent(place.front());
  const Size width = lowering.extent(place.back());
  const std::string_view index = lowering.index_type(height.at_least(width));
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::tiles);
    writer.line("u32 block = blockIdx.x;");
    for (const auto& [name, extent, side] :
         {std::tuple("left", width, shape.columns), std::tuple("top", height, shape.rows)}) {
      const std::string tiles = writer.pass("tiles", extent.pieces_of(side));
      writer.print("const {0} {1} = {0}(kiln::take_index(block, {2})) * {3};", index, name, tiles,
                   writer.pass("side", side));
    }
    writer.split(planes_of(shape.stores, shape.down), "block", "u32");
    writer.hoist(shape.stores.results);
    const std::string fetched = writer.declare_record(shape.loads, "Fetched");
    const std::string fetch =
        writer.lambda("fetch", place, "", [&] { writer.print("return {};", writer.record(shape.loads, fetched)); });
    const std::string finish = writer.lambda("finish", place, fetched + " fetched", [&] {
      writer.unpack(shape.loads, "fetched");
      writer.compute(shape.stores.results);
    });
    writer.invoke(instance("kiln::transpose_tile", {shape.grid.threads, shape.side * shape.side, shape.side}),
                  {writer.pass("side", shape.rows), "top", "left", writer.pass("height", height, index),
                   writer.pass("width", width, index), fetch, finish});
  });
}

}  // namespace kiln::cuda

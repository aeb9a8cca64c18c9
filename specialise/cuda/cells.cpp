// Maps in which a block covers a rectangle of the last two axes, and each thread a *cell* of several elements.
//
// A cell is the element function unrolled. Equal loads merge, so a stencil's window stays in registers as it slides,
// and the loads along each of its rows join. Cells at the far edges, and views that are not aligned, go one by one.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "specialise/kernels/unrolling.hpp"

namespace kiln::cuda {
namespace {

/// The cells along each axis, the last of which may be partial.
std::vector<Size> cell_counts(const Sizing& sizing, const Elements& stores, const std::vector<Index>& counts) {
  std::vector<Size> cells;
  for (std::size_t axis = 0; axis < counts.size(); ++axis)
    cells.push_back(sizing.extent(stores.axes[axis]).pieces_of(counts[axis]));
  return cells;
}

/// Lays the grid's threads out over the last two axes, at most `side_by_side` along the last unless the other is short.
Cells choose_cells(const Sizing& sizing, Grid grid, const Elements& stores, const std::vector<Index>& counts,
                   Index side_by_side) {
  const std::vector<Size> cells = cell_counts(sizing, stores, counts);
  const Size block = sizing.size(grid.threads);
  const Size tallest = cells[cells.size() - 2].power_above().at_most(grid.threads);
  std::vector<Size> threads(cells.size(), sizing.size(1));
  threads.back() = cells.back().power_above().at_most(std::min(side_by_side, grid.threads)).at_least(block / tallest);
  threads[threads.size() - 2] = block / threads.back();
  for (std::size_t axis = 0; axis < cells.size(); ++axis)
    grid.blocks = grid.blocks * cells[axis].pieces_of(threads[axis]);
  return {grid, stores, counts, threads};
}

/// Declares the cell's position along each axis, and ends the threads that have none.
std::vector<std::string> locate(Lowering& lowering, Writer& writer, const std::vector<Size>& cells,
                                const std::vector<Size>& threads) {
  std::vector<std::string> places(cells.size());
  writer.line("u32 block = blockIdx.x, thread = threadIdx.x;");
  for (std::size_t axis = cells.size(); axis-- > 0;) {
    const std::string_view index = lowering.index_type(cells[axis]);
    const std::string blocks = writer.pass("blocks", cells[axis].pieces_of(threads[axis]));
    std::string place = axis == 0 ? "block" : fmt::format("kiln::take_index(block, {})", blocks);
    if (threads[axis].known() != 1) {
      place = fmt::format("{0}({1}) * {2} + kiln::take_index(thread, {2})", index, place,
                          writer.pass("threads", threads[axis]));
    }
    places[axis] = writer.fresh("cell");
    writer.print("const {} {} = {};", index, places[axis], place);
    if ((cells[axis] % threads[axis]).known() != 0) {
      writer.print("if ({} >= {}) return;", places[axis], writer.pass("cells", cells[axis], index));
    }
  }
  return places;
}

void write_one_by_one(Lowering& lowering, Writer& writer, const Cells& cells, const std::vector<std::string>& places,
                      std::size_t axis) {
  const Elements& stores = cells.stores;
  if (axis == places.size()) return writer.compute(stores.results);
  const auto rest = [&](const std::string& position) {
    writer.define(stores.axes[axis], position);
    write_one_by_one(lowering, writer, cells, places, axis + 1);
  };
  if (cells.counts[axis] == 1) return rest(places[axis]);
  const Size extent = lowering.extent(stores.axes[axis]);
  const std::string_view index = lowering.index_type(extent);
  const std::string at = writer.fresh("at");
  const std::string first = fmt::format("{}({}) * {}", index, places[axis], cells.counts[axis]);
  writer.line("#pragma unroll 1");
  writer.block(fmt::format("for ({0} {1} = {2}; {1} < kiln::min({2} + {3}, {4}); ++{1})", index, at, first,
                           cells.counts[axis], writer.pass("extent", extent, index)),
               [&] { rest(at); });
}

/// False if there are only whole cells, and they are sure to be aligned.
bool write_whole_cells(Lowering& lowering, Writer& writer, const Cells& cells, const std::vector<std::string>& places) {
  const Elements cell = kernels::unroll(lowering.graph(), cells.stores, cells.counts);
  const std::string whole =
      writer.lambda("whole", cell.axes, "", [&] { writer.joining([&] { writer.compute(cell.results); }); });
  Conditions conditions = writer.take_alignment();
  for (std::size_t axis = 0; axis < places.size(); ++axis) {
    const Size extent = lowering.extent(cells.stores.axes[axis]);
    if ((extent % cells.counts[axis]).known() == 0) continue;
    conditions.push_back(fmt::format(
        "{} < {}", places[axis], writer.pass("whole_cells", extent / cells.counts[axis], lowering.index_type(extent))));
  }
  return writer.return_if(conditions, call(whole, {emit::listed(places)}));
}

}  // namespace

Shapes choose_stencil(const Sizing& sizing, const Elements& stores) {
  const CudaSchedule& schedule = sizing.schedule();
  const std::size_t rank = stores.axes.size();
  if (rank < 2) return {};
  const auto shares_loads = [&](std::size_t axis) {
    const auto [alone, in_pairs] = kernels::count_shared_loads(sizing.graph(), stores, axis, 2, {axis, rank - 1});
    return in_pairs < 2 * alone;
  };
  // The first-level cache serves neighbours within the block's rectangle, so the axis before it gains most.
  std::size_t axis = rank > 2 ? rank - 3 : 0;
  while (axis < rank - 1 && !shares_loads(axis)) ++axis;
  if (axis == rank - 1) return {};

  // Merged loads make a cell cheaper than its elements.
  const Index affordable = 2 * sizing.most_copies(stores);
  const auto cells_of = [&](std::string_view shape, Index width, Index rows, const Size& when) {
    std::vector<Index> counts(rank, 1);
    counts.back() = width;
    const auto height = static_cast<Index>(std::min<ir::Wide>(sizing.extent(stores.axes[axis]).most(), rows));
    counts[axis] = std::max<Index>(std::min(height, affordable / width), 1);
    return choose_cells(sizing, {shape, sizing.size(1), schedule.threads, when}, stores, counts,
                        power_below(schedule.stencil_width));
  };
  const Index width = choose_width(sizing, stores).width;
  const Size wide = width > 1 ? (sizing.extent(stores.axes.back()) % width).equals(0) : !sizing.always();
  return {cells_of("stencil", width, schedule.stencil_rows, wide),
          cells_of("narrow_stencil", 1, 2 * schedule.stencil_rows, !wide)};
}

// Elements that lie close together tend to have loops of like length, as in a picture of the Mandelbrot set.
Cells choose_patches(const Sizing& sizing, const Elements& stores) {
  const Grid grid = {"patches", sizing.size(1), sizing.schedule().loop_threads};
  return choose_cells(sizing, grid, stores, std::vector<Index>(stores.axes.size(), 1), sizing.schedule().patch_width);
}

void write(Lowering& lowering, const Cells& shape) {
  lowering.launch(shape.grid, [&](Writer& writer) {
    const auto places = locate(lowering, writer, cell_counts(lowering, shape.stores, shape.counts), shape.threads);
    const bool unrolled = std::ranges::max(shape.counts) > 1;
    if (!unrolled || write_whole_cells(lowering, writer, shape, places))
      write_one_by_one(lowering, writer, shape, places, 0);
  });
}

}  // namespace kiln::cuda

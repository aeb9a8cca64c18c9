// Maps in which a block covers a rectangle of the last two axes, and each thread a *cell* of several elements.
//
// A cell is the element function unrolled. Equal loads merge, so a stencil's window stays in registers as it slides,
// and the loads along each of its rows join. Cells at the far edges, and views that are not aligned, go one by one.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"

namespace kiln::cuda {
namespace {

struct Cells {
  std::string_view shape;
  std::vector<Index> counts;  ///< Along each axis.
  Index threads = 0;
  Index side_by_side = 0;  ///< The most threads along the last axis.
};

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

void write_one_by_one(Lowering& lowering, Writer& writer, const Elements& stores, const Cells& cells,
                      const std::vector<std::string>& places, std::size_t axis) {
  if (axis == places.size()) return writer.compute(stores.results);
  const auto rest = [&](const std::string& position) {
    writer.define(stores.axes[axis], position);
    write_one_by_one(lowering, writer, stores, cells, places, axis + 1);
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
bool write_whole_cells(Lowering& lowering, Writer& writer, const Elements& stores, const Cells& cells,
                       const std::vector<std::string>& places) {
  const Elements cell = unroll(lowering.graph(), stores, cells.counts);
  const std::string whole =
      writer.lambda("whole", cell.axes, "", [&] { writer.joining([&] { writer.compute(cell.results); }); });
  std::string condition = writer.take_alignment();
  for (std::size_t axis = 0; axis < places.size(); ++axis) {
    const Size extent = lowering.extent(stores.axes[axis]);
    if ((extent % cells.counts[axis]).known() == 0) continue;
    condition += fmt::format(" && {} < {}", places[axis],
                             writer.pass("whole_cells", extent / cells.counts[axis], lowering.index_type(extent)));
  }
  writer.print("{}{}({});", condition == "true" ? "" : fmt::format("if ({}) return ", condition), whole, join(places));
  return condition != "true";
}

void lower_cells(Lowering& lowering, const Elements& stores, const Cells& cells, const Size& when) {
  std::vector<Size> counts;
  for (std::size_t axis = 0; axis < stores.axes.size(); ++axis) {
    counts.push_back(lowering.extent(stores.axes[axis]).pieces_of(cells.counts[axis]));
  }
  const Size block = lowering.size(cells.threads);
  const Size tallest = counts[counts.size() - 2].power_above().at_most(cells.threads);
  std::vector<Size> threads(counts.size(), lowering.size(1));
  threads.back() =
      counts.back().power_above().at_most(std::min(cells.side_by_side, cells.threads)).at_least(block / tallest);
  threads[threads.size() - 2] = block / threads.back();
  Size blocks = lowering.size(1);
  for (std::size_t axis = 0; axis < counts.size(); ++axis) blocks = blocks * counts[axis].pieces_of(threads[axis]);

  lowering.launch({cells.shape, blocks, cells.threads, when}, [&](Writer& writer) {
    const std::vector<std::string> places = locate(lowering, writer, counts, threads);
    const bool unrolled = std::ranges::max(cells.counts) > 1;
    if (unrolled && !write_whole_cells(lowering, writer, stores, cells, places)) return;
    write_one_by_one(lowering, writer, stores, cells, places, 0);
  });
}

/// Whether a thread that takes two rows along this axis needs fewer loads than two threads.
bool rows_share_loads(ir::Graph& graph, const Elements& stores, std::size_t axis) {
  const auto loads_along = [&](const Elements& elements) {
    return std::ranges::count_if(body_of(graph, elements), [&](ir::Value value) {
      return graph[value].is<ir::Load>() && graph.depends_on(value, elements.axes[axis]) &&
             graph.depends_on(value, elements.axes.back());
    });
  };
  const auto alone = loads_along(stores);
  if (alone < 2) return false;
  std::vector<Index> counts(stores.axes.size(), 1);
  counts[axis] = 2;
  return loads_along(unroll(graph, stores, counts)) < 2 * alone;
}

}  // namespace

bool lower_stencil(Lowering& lowering, const Elements& stores) {
  const CudaSchedule& schedule = lowering.schedule();
  const std::size_t rank = stores.axes.size();
  if (rank < 2) return false;
  // The first-level cache serves neighbours within the block's rectangle, so the axis before it gains most.
  std::size_t axis = rank > 2 ? rank - 3 : 0;
  while (axis < rank - 1 && !rows_share_loads(lowering.graph(), stores, axis)) ++axis;
  if (axis == rank - 1) return false;

  // Merged loads make a cell cheaper than its elements.
  const Index affordable = 2 * lowering.most_copies(cost_of(lowering.graph(), stores));
  const auto lower_at = [&](std::string_view shape, Index width, Index rows, const Size& when) {
    Cells cells = {shape, std::vector<Index>(rank, 1), schedule.threads, power_below(schedule.stencil_width)};
    cells.counts.back() = width;
    const auto height = static_cast<Index>(std::min<ir::Wide>(lowering.extent(stores.axes[axis]).most(), rows));
    cells.counts[axis] = std::max<Index>(std::min(height, affordable / width), 1);
    lower_cells(lowering, stores, cells, when);
  };
  const Index width = choose_width(lowering, stores).width;
  const Size wide = width > 1 ? (lowering.extent(stores.axes.back()) % width).equals(0) : !lowering.always();
  lower_at("stencil", width, schedule.stencil_rows, wide);
  lower_at("narrow_stencil", 1, 2 * schedule.stencil_rows, !wide);
  return true;
}

void lower_patches(Lowering& lowering, const Elements& stores) {
  constexpr Index patch_width = 8;
  const Cells cells = {"patches", std::vector<Index>(stores.axes.size(), 1), lowering.schedule().loop_threads,
                       patch_width};
  lower_cells(lowering, stores, cells, lowering.always());
}

}  // namespace kiln::cuda

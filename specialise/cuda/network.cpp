// Sorts of short rows. See prelude/network.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "specialise/kernels/accesses.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cuda {
namespace {

constexpr Index run = 8;  ///< The places for each thread.

Size rows_of(const Sizing& sizing, const kernels::Sort& sort) {
  return sizing.count(Span(sort.element.parameters).first(sort.element.parameters.size() - 1));
}

std::string_view item_for(Index key_bytes) {
  if (key_bytes == 8) return "kiln::WideItem";
  return key_bytes == 4 ? "kiln::NarrowItem<u64>" : "kiln::NarrowItem<u32>";
}

}  // namespace

Network choose_network(const Sizing& sizing, const kernels::Sort& sort) {
  const Size rows = rows_of(sizing, sort);
  const Size length = sizing.extent(sort.element.parameters.back());
  const auto longest = static_cast<Index>(std::min<ir::Wide>(length.most(), sizing.schedule().sorted_row));
  const Index needed = std::max(*sizing.size(longest).power_above().known() / run, warp);
  const Size padded = length.at_most(longest).power_above();
  Index threads = std::max(needed, sizing.schedule().threads);
  while (threads > needed && (rows * padded).most() <= threads * run / 2) threads /= 2;
  const Size blocks = rows.pieces_of(sizing.size(threads * run) / padded).only_if(length > 0);
  return {{"network", blocks, threads, !(length > sizing.schedule().sorted_row)}, &sort, padded};
}

void write(Lowering& lowering, const Network& shape) {
  const kernels::Sort& sort = *shape.sort;
  Graph& graph = lowering.graph();
  const Span axes = sort.element.parameters;
  const Size rows = rows_of(lowering, sort);
  const std::string_view index = lowering.index_type(rows);
  const Value key = simplify::substitute(graph, sort.key.results, sort.key.parameters, sort.element.results).front();
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::network);
    const auto locate = [&](std::string_view column) {
      if (sort.has_rows()) writer.define(axes.front(), "row");
      writer.define(axes.back(), column);
    };
    writer.hoist(sort.element.results);
    const std::string key_at = writer.lambda("key", fmt::format("{} row, int column", index), [&] {
      locate("column");
      writer.print("return {};", call(ir::name_of(graph.type_of(key)), {writer(key)}));
    });
    const std::string element = writer.declare_record(sort.element.results);
    const std::string store = writer.declare_stores("store", sort.store, element);
    const std::string move = writer.lambda("move", fmt::format("{} row, int from, int to", index), [&] {
      locate("from");
      writer.invoke(store, {sort.has_rows() ? "row, to" : "to", writer.record(sort.element.results, element)});
    });
    writer.invoke(instance("kiln::sort_rows", {shape.grid.threads, run, item_for(kernels::bytes_of(graph, key))}),
                  {writer.pass("rows", rows, index), writer.pass("length", lowering.extent(axes.back())),
                   writer.pass("padded", shape.padded), key_at, move});
  });
}

}  // namespace kiln::cuda

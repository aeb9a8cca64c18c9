// An element function as the `Source` of prelude/source.cuh: how far to unroll it, and its stages.
#pragma once

#include "specialise/cuda/lowering.hpp"

namespace kiln::cuda {

/// Values at each point of some counters, the last one fastest.
struct Elements {
  ir::Values axes;
  ir::Values results;
};

/// The nodes that are computed once for each element: not before all of them, nor in its loops and branches.
ir::Values body_of(const ir::Graph& graph, const Elements& elements);

/// The loads of the body that come after no loop, branch or report, and so can start first.
ir::Values leading_loads(const ir::Graph& graph, const Elements& elements);

/// The bytes by which a load or store moves at each step of a counter, forwards or backwards, if that is constant.
std::optional<Index> step_of(const ir::Graph& graph, ir::Value access, ir::Value counter);

/// At least 1.
Index cost_of(const ir::Graph& graph, const Elements& elements);

/// The results of a cell of `counts` points along each axis, in row-major order. The new axes count whole cells.
Elements unroll(ir::Graph& graph, const Elements& elements, std::span<const Index> counts);

/// The same along the last axis alone.
Elements unroll(ir::Graph& graph, const Elements& elements, Index width);

/// How a thread takes elements: `depth` packs of `width` at a time.
struct Packing {
  Index width = 1;
  Index depth = 1;
  bool joins = false;  ///< Whether a pack has accesses to join.

  [[nodiscard]] Index per_thread() const { return width * depth; }
};

/// The width, up to `widest`, at which neighbouring elements fill 16-byte accesses. The depth is 1.
Packing choose_width(Lowering& lowering, const Elements& elements, Index widest = 16);

/// That width, and a depth at which a thread has about `bytes` of loads in flight.
Packing choose_packing(Lowering& lowering, const Elements& elements, Index bytes);

/// The same packing, no deeper than it takes for `threads` to cover `count` elements.
Packing shallower_for(Packing packing, const Size& count, Index threads);

/// A few blocks that each go through many elements, because each has something to set up and to merge.
struct LongBlocks {
  Packing packing;
  Index threads = 0;
  Size blocks;
};

LongBlocks choose_long_blocks(Lowering& lowering, const Elements& elements);

/// What a stage gives for each element: the first `fields` results as a `record`, with the next as its tag if there is
/// a `tag_type`. Without a record it gives nothing. Any other results are stores.
struct Yield {
  std::string record = {};
  std::size_t fields = 0;
  std::string_view tag_type = {};

  [[nodiscard]] std::string type() const;
};

/// Declares a `Source` and gives its name. It is aligned only if all earlier joins are too.
std::string declare_source(Lowering& lowering, Writer& writer, const Elements& elements, const Packing& packing,
                           const Yield& yield);

}  // namespace kiln::cuda

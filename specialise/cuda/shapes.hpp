// The *shapes* of CUDA kernels: the ways in which blocks and threads can share a kernel's work.
//
// A kernel becomes code in two steps. `choose` looks at it and at the schedule, and gives a shape: a value that holds
// every decision, and that `describe` can print. `write` then spells that value out, and decides nothing. The algorithm
// that the code calls lies in prelude/.
//
// Where the best shape depends on sizes that are not known yet, `choose` gives several. The host then launches the one
// whose condition, `Grid::when`, holds.
#pragma once

#include <variant>

#include "specialise/cuda/lowering.hpp"
#include "specialise/kernels/operators.hpp"
#include "specialise/kernels/products.hpp"
#include "specialise/kernels/rows.hpp"

namespace kiln::cuda {

// ---- Maps ----

/// Deals out packs of neighbouring elements.
struct Flat {
  Grid grid;
  Elements stores;
  Packing packing;
};

/// A block covers a rectangle of the last two axes, and each thread a *cell* of several elements.
struct Cells {
  Grid grid;
  Elements stores;
  std::vector<Index> counts;  ///< The elements of a cell along each axis.
  std::vector<Size> threads;  ///< Those of a block along each axis.
};

/// Loads that run down the columns of the result pass through a tile in shared memory.
struct Transposed {
  Grid grid;
  Elements stores;
  Value down = {};  ///< The axis along which those loads are contiguous.
  Values loads;
  Index side = 0;  ///< Of a square tile. Every tile has that one's area.
  Size rows;
  Size columns;
};

// ---- Maps with folds along their rows ----

/// One walk along a row: a fold, or the stores that use the folds.
struct Pass {
  Elements elements;
  Size count;
  std::optional<Value> fold = {};
  kernels::Laws laws = {.commutative = true};
  Packing packing = {};
};

/// A *team* of threads in a block shares each row, and where rows are few, the teams of several blocks do.
struct Teams {
  Grid grid;
  kernels::Rows rows;
  Values stores;
  std::vector<Pass> passes;
  bool across = false;  ///< Whether neighbouring threads take neighbouring rows, and not neighbours in one row.
  Size size;            ///< The threads in a team.
  Size parts;           ///< The blocks that share a row.
  Size status_words;    ///< The workspace through which those pass on their totals.
  std::string_view index;
};

/// Each pass reads the row from memory.
struct Streamed : Teams {};

/// The row stays in the team's registers. The passes' own packing is for views that are not aligned.
struct Resident : Teams {
  Packing packing;
};

/// All rows fold the same array, which passes through shared memory. A team is one thread.
struct Tiled : Teams {
  Values loads;
  Index unrolled = 1;
};

// ---- Maps whose folds are like a product of matrices ----

/// A block takes a tile of the result, whose operands pass through shared memory. Each thread keeps a cell of it.
struct ProductTiles {
  /// The rows of a tile, or its columns.
  struct Side {
    Index cell = 1;
    Index threads = 1;

    [[nodiscard]] Index length() const { return cell * threads; }
  };

  /// How one fold goes through its steps.
  struct Walk {
    bool in_runs = false;           ///< Whether it adds short runs first, and then the runs.
    bool left_along_steps = false;  ///< Whether the left operands of neighbouring steps are neighbours in memory.
    bool right_along_steps = false;
  };

  Grid grid;
  kernels::Product product;
  Values stores;
  Side rows;
  Side columns;
  Size parts;         ///< The blocks that share the steps of a tile.
  Size status_words;  ///< The workspace through which those pass on their totals.
  Index depth = 1;    ///< The steps in shared memory at once.
  Index unrolled_steps = 1;
  Index unrolled_rows = 1;  ///< Of a cell, while it is stored.
  std::string_view index = {};
  std::vector<Walk> walks = {};  ///< One for each fold.
};

// ---- The other collectives ----

/// A scan whose element and stores use the same counters, without an outer axis that is 1 long.
struct ScanWork {
  kernels::Scan scan;
  Elements element;
  Values prefix;  ///< The variables of `stores`.
  Values stores;
  std::optional<Value> starts_row = {};  ///< Whether an element does, if there are several rows.
};

/// Rows are one long scan that starts afresh at each, so any length of row fills the machine.
struct RowScan {
  Grid grid;
  ScanWork work;
  Packing packing;
};

/// Neighbouring threads take neighbouring columns.
struct ColumnScan {
  Grid grid;
  ScanWork work;
  Index run = 1;  ///< The steps down a column that one thread takes.
  Size width;     ///< The columns in a tile.
  Size tiles_down;
};

struct FilterTiles {
  Grid grid;
  const kernels::Filter* filter = nullptr;
  Packing packing;
};

struct Balanced {
  Grid grid;
  const kernels::SegmentedFold* fold = nullptr;
  Index run = 1;  ///< The elements and ends of segments for each thread.
};

/// Updates the target atomically: directly, or through each block's own copies of it, its *bins*.
struct Updates {
  Grid grid;
  const kernels::Scatter* scatter = nullptr;
  Packing packing;
  kernels::Laws laws;
  Index capacity = 0;  ///< The bins in a block; 0 if it has none.
  Size copies;         ///< How often the target fits in them.
};

/// What moves in each pass of a sort is an *item*: the element if it is narrow, and else its key and its position.
struct Radix {
  Grid grid;
  Grid counting;       ///< The launch that first counts the digits.
  kernels::Sort sort;  ///< With one axis for all elements.
  Elements items;
  Packing packing;        ///< While counting.
  bool indirect = false;  ///< Whether an item holds a position.
  bool kept = false;      ///< Whether counting stores the items, as they are too costly to compute twice.
  Index passes = 1;
  Index run = 1;  ///< The items for each thread.
  /// If there are rows, their length. The passes after the key's own then sort by the row.
  std::optional<Value> length = {};
  Index key_passes = 1;
};

/// A block sorts whole rows, by a sorting network.
struct Network {
  Grid grid;
  const kernels::Sort* sort = nullptr;
  Size padded;  ///< The places for each row: a power of two.
};

using Shape = std::variant<Flat, Cells, Transposed, Streamed, Resident, Tiled, ProductTiles, RowScan, ColumnScan,
                           FilterTiles, Balanced, Updates, Radix, Network>;
using Shapes = std::vector<Shape>;

Shapes choose(const Sizing& sizing, const kernels::Map& map);
Shapes choose(const Sizing& sizing, const kernels::Scan& scan);
Shapes choose(const Sizing& sizing, const kernels::Filter& filter);
Shapes choose(const Sizing& sizing, const kernels::SegmentedFold& fold);
Shapes choose(const Sizing& sizing, const kernels::Scatter& scatter);
Shapes choose(const Sizing& sizing, const kernels::Sort& sort);

// The parts of the choice for a map. Those that may not suit it then give nothing.
Shapes choose_rows(const Sizing& sizing, const kernels::Rows& rows, const Values& stores);
Shapes choose_stencil(const Sizing& sizing, const Elements& stores);
Cells choose_patches(const Sizing& sizing, const Elements& stores);
std::optional<Transposed> choose_transposed(const Sizing& sizing, const Elements& stores);

/// Also gives the condition under which none of these shapes runs, and the map needs another.
std::pair<Shapes, Size> choose_product(const Sizing& sizing, const kernels::Map& map);

/// Its condition is that the rows are short enough.
Network choose_network(const Sizing& sizing, const kernels::Sort& sort);

/// A few blocks that each go through many elements, because each has something to set up and to merge.
std::pair<Grid, Packing> choose_long_blocks(const Sizing& sizing, std::string_view shape, const Elements& elements);

/// The shape's name, a colon, and its numbers.
std::string describe(const Shape& shape);

void write(Lowering& lowering, const Flat& shape);
void write(Lowering& lowering, const Cells& shape);
void write(Lowering& lowering, const Transposed& shape);
void write(Lowering& lowering, const Streamed& shape);
void write(Lowering& lowering, const Resident& shape);
void write(Lowering& lowering, const Tiled& shape);
void write(Lowering& lowering, const ProductTiles& shape);
void write(Lowering& lowering, const RowScan& shape);
void write(Lowering& lowering, const ColumnScan& shape);
void write(Lowering& lowering, const FilterTiles& shape);
void write(Lowering& lowering, const Balanced& shape);
void write(Lowering& lowering, const Updates& shape);
void write(Lowering& lowering, const Radix& shape);
void write(Lowering& lowering, const Network& shape);

}  // namespace kiln::cuda

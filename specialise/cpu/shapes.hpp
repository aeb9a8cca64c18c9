// The *shapes* of CPU kernels: the ways in which threads and the lanes of vectors can share a kernel's work.
//
// As on a GPU, `choose` gives values that hold the decisions, `describe` prints one, and `write` spells it out as a
// call of its algorithm in prelude/. A kernel with several shapes runs them one after another.
#pragma once

#include <variant>
#include <vector>

#include "specialise/cpu/products.hpp"
#include "specialise/cpu/writer.hpp"
#include "specialise/kernels/backend.hpp"
#include "specialise/kernels/operators.hpp"
#include "specialise/kernels/rows.hpp"

namespace kiln::cpu {

// ---- Maps ----

/// Threads take stretches of the index space, and the lanes of a vector take neighbours along the last axis.
struct InLanes {
  LaneShape lanes;
  bool few_rows = false;  ///< Whether threads may share an element's folds, as there could be too few elements.
};

/// Loads that run down the columns of the result are read in square blocks, which are then turned.
struct InBlocks {
  Value axis = {};  ///< The one along which those loads are contiguous.
  Values loads;
  Index side = 0;
};

using Space = std::variant<InLanes, InBlocks>;

/// A map without axes: the fold of a whole array, or work on scalars.
struct Whole {
  Values stores;
  std::optional<FoldShape> fold;
};

struct PlainMap {
  kernels::Map map;
  Space space;
};

/// A costly value that one of a row's folds and its stores both need for each column, as `exp` is in a softmax.
struct Shared {
  Value fold = {};
  Value in_fold = {};
  Value in_stores = {};
};

/// A thread takes whole rows, so that a row is still in its cache when the stores read it again after its folds.
struct FoldedRows {
  kernels::Map map;
  kernels::Rows rows;
  Space columns;
  std::optional<Shared> shared;
  bool few_rows = false;  ///< Whether threads may share a row instead.
};

/// A map for all sizes, with versions for short axes: see short_axes.hpp.
struct Versions {
  std::vector<std::pair<Value, PlainMap>> short_ones;  ///< Each with the condition under which it is taken.
  std::vector<std::variant<PlainMap, FoldedRows>> usual;
};

// ---- The other collectives ----

/// A thread of a scan or a filter works on a *chunk* of tiles in its cache, and then hands its total to the next.
struct Chunk {
  Index tile = 0;
  Index tiles = 0;
};

/// Along the last axis.
struct RowScan {
  const kernels::Scan* scan = nullptr;
  Chunk chunk;
  std::optional<kernels::Laws> in_registers;  ///< The operator's, if vectors have an instruction for each field.
  Index short_row = 0;                        ///< Rows up to this long go through a tile together.
};

/// Along another axis, with a column in each lane.
struct LaneScan {
  const kernels::Scan* scan = nullptr;
  Index width = 0;
};

struct Segments {
  const kernels::SegmentedFold* fold = nullptr;
  Index tile = 0;
};

struct Filtering {
  const kernels::Filter* filter = nullptr;
  Chunk chunk;
};

/// Each thread sorts a batch of rows at a time, or all share one long row.
struct SortedRows {
  const kernels::Sort* sort = nullptr;
  ir::Region element;  ///< The sort's own, with one axis for all elements if that needs no division.
  ir::Region store;    ///< Likewise.
  Index batch = 0;     ///< The elements of a batch, unless one row is longer.
  Index element_bytes = 0;
};

/// Each thread updates its own copy of a small target. Updates of a large one go in batches, under locks.
struct Updates {
  const kernels::Scatter* original = nullptr;
  /// The same with its sums of floats made in double precision, since one place may get millions of updates.
  kernels::Scatter widened;
  std::vector<std::size_t> sums;  ///< The fields that are wider there.
  Index tile = 0;
  Index batch = 0;
  Value copies = {};  ///< Of the target. The host computes this, and 0 means none.
  Value many = {};    ///< Whether there are enough updates for a sum of floats to stall.
};

using Shape = std::variant<Whole, PlainMap, FoldedRows, TiledMap, Versions, RowScan, LaneScan, Segments, Filtering,
                           SortedRows, Updates>;
using Shapes = std::vector<Shape>;

Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Map& map);
Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Scan& scan);
Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::SegmentedFold& fold);
Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Scatter& scatter);
Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Filter& filter);
Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Sort& sort);

/// The shape's name, a colon, and its numbers.
std::string describe(const Shape& shape);

// The code runs on the threads of `team`.
void write(Writer& out, const Whole& shape);
void write(Writer& out, const PlainMap& shape);
void write(Writer& out, const FoldedRows& shape);
void write(Writer& out, const Versions& shape);
void write(Writer& out, const RowScan& shape);
void write(Writer& out, const LaneScan& shape);
void write(Writer& out, const Segments& shape);
void write(Writer& out, const Filtering& shape);
void write(Writer& out, const SortedRows& shape);
void write(Writer& out, const Updates& shape);

}  // namespace kiln::cpu

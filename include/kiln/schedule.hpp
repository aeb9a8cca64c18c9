// The *knobs*: the numbers that steer planning. They change speed, and never results beyond rounding. docs/knobs.md
// lists them with their ranges.
#pragma once

#include <kiln/detail/vocabulary.hpp>

namespace kiln {

/// Counts of elements are for narrow ones, and shrink as the elements grow.
struct CpuSchedule {
  /// The least work, in simple operations, that is worth giving to a thread.
  Index task_work = 1 << 18;
  /// With fewer rows than this, threads share each row's folds and scans instead of taking whole rows.
  Index few_rows = 32;
  /// A map's last axes up to this long are unrolled.
  Index unroll_limit = 16;
  /// The elements that go through a nested fold or loop side by side.
  Index lanes = 256;
  /// The elements that go through a `while_loop` side by side, in which all wait for the slowest.
  Index loop_lanes = 64;
  /// The elements that wait in the first-level cache between two loops.
  Index tile = 1024;
  /// The elements that a thread scans or filters before it needs its predecessor's total. At most 2¹⁴ tiles.
  Index chunk = 1 << 14;
  /// The independent chains in a fold whose operator commutes.
  Index accumulators = 64;
  /// The longest chain of one accumulator, which bounds the rounding error.
  Index chain = 256;
  /// The most elements in a scatter's target of which each thread keeps a copy.
  Index private_target = 1 << 18;
  /// The most bytes that are sorted from the last digit to the first; more are split by the first digit.
  Index sort_bytes = 1 << 20;
  /// Results of at least this many bytes are written past the caches.
  Index streaming_bytes = 1 << 25;
  /// The rows of a large stencil that are computed together, so that they share their loads.
  Index stencil_rows = 4;
  /// The rows and the columns of a product that a thread works on at a time, and the steps whose operands it copies.
  Index product_rows = 192;
  Index product_columns = 256;
  Index product_depth = 128;
  /// A product is tiled only if it has at least this many rows and columns, or if the sizes are not known.
  Index product_least = 4;
  /// A `matmul` of matrices with at most this many multiplications is tiled by kiln, and not given to BLAS. Without a
  /// fast BLAS all are, unless this is 0.
  Index small_product = 1 << 21;
  /// Code for all sizes has a version of its own for rows up to this long; 0 for none.
  Index short_row = 32;
  /// A loop of the host with at most this many steps in its Plan becomes one compiled function.
  Index compiled_loop = 2048;

  bool operator==(const CpuSchedule&) const = default;
};

/// Counts of threads shrink where elements are so wide that shared memory would not hold them.
struct CudaSchedule {
  /// The threads in a block.
  Index threads = 256;
  /// The threads in a block for elements with a `while_loop`, where a block lasts as long as its slowest thread.
  Index loop_threads = 128;
  /// The threads in a block of a `permute`, where each block has its own bins.
  Index scatter_threads = 512;
  /// The most work, in simple operations, that unrolling gives one thread at a time.
  Index unroll_work = 1024;
  /// A map's last axes up to this long are unrolled.
  Index unroll_limit = 8;
  /// The bytes that a thread of a map loads at once.
  Index map_bytes = 64;
  /// The bytes that a thread of a fold or a `permute` loads at once.
  Index fold_bytes = 128;
  /// The bytes that a thread of a scan or filter holds.
  Index scan_bytes = 128;
  /// The bytes that a thread of a sort holds.
  Index sort_bytes = 96;
  /// The elements and ends of segments for each thread of a segmented fold.
  Index segment_run = 15;
  /// The rows that a thread of a stencil computes.
  Index stencil_rows = 4;
  /// The threads side by side in a stencil's block.
  Index stencil_width = 32;
  /// The side of a transposition's tile.
  Index transpose_side = 64;
  /// With an axis shorter than this, a transposition is a plain map.
  Index transpose_least = 16;
  /// Rows of a known length up to this many bytes stay in registers between their folds and the map that uses them.
  Index resident_bytes = 32768;
  /// The most neighbouring columns that a block folds.
  Index column_width = 128;
  /// With this many rows, a fold over an array that all rows read goes through shared memory.
  Index many_rows = 16384;
  /// The blocks for each multiprocessor at which a long fold is cut no further.
  Index fold_blocks = 24;
  /// The blocks for each multiprocessor in a `permute`.
  Index scatter_blocks = 6;
  /// The least rounds of loads for which a fold or a `permute` takes another block.
  Index block_rounds = 4;
  /// The shared memory for a block's copies of a `permute`'s target.
  Index bin_bytes = 40960;
  /// The nanoseconds between two looks at what another block has yet to publish.
  Index backoff = 100;
  /// With more arguments than this, or than 512, a kernel reads them from memory.
  Index most_parameters = 512;
  /// The width of the patch of elements that a warp takes, where each element runs a loop of its own length.
  Index patch_width = 8;
  /// The blocks that a short map should have before each thread takes more elements.
  Index map_blocks = 128;
  /// The most steps down a column that one thread of a scan takes.
  Index column_run = 16;
  /// The most steps of a `while_loop` that the host launches before it looks whether the loop has ended.
  Index steps_ahead = 64;
  /// The most rows, and columns, of a product that one thread keeps in its registers.
  Index product_cell = 8;
  /// The steps of a product's fold whose operands lie in shared memory at once.
  Index product_depth = 8;
  /// With fewer rows or columns than this, a product is not tiled.
  Index product_least = 8;
  /// The fewest steps of a product's fold that are worth a block of their own.
  Index product_steps = 512;
  /// Rows up to this long are each sorted within one block.
  Index sorted_row = 4096;

  bool operator==(const CudaSchedule&) const = default;
};

/// Plain data, and part of a kernel's identity in the caches. A number out of its range is an `Error` that names it,
/// whichever target the kernel is for.
struct Schedule {
  /// The most work, in simple operations for each element, that is repeated to avoid storing an array.
  Index recompute_limit = 48;
  /// Computes every index in 64 bits, even where 32 are proved to be enough.
  bool wide_indices = false;
  CpuSchedule cpu = {};
  CudaSchedule cuda = {};
  /// A fold of up to this many steps inside an element function is written out as plain arithmetic.
  Index unrolled_steps = 8;

  bool operator==(const Schedule&) const = default;
};

}  // namespace kiln

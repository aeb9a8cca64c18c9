#pragma once

#include <kiln/detail/vocabulary.hpp>

namespace kiln {

/// Every number is from 1 to 2²⁰. Counts of threads are powers of two from 32 to 1024, and shrink where elements are
/// so wide that shared memory would not hold them.
struct CudaSchedule {
  /// The threads in a block.
  Index threads = 256;
  /// The same for elements with a `while_loop`, where a block lasts as long as its slowest thread.
  Index loop_threads = 128;
  /// The same for a `permute`, where each block has its own bins.
  Index scatter_threads = 512;
  /// The most work, in simple operations, that unrolling gives one thread at a time.
  Index unroll_work = 1024;
  /// A map's last axes up to this long are unrolled.
  Index unroll_limit = 8;
  /// The bytes that a thread of a map loads at once.
  Index map_bytes = 64;
  /// The same for a fold or a `permute`.
  Index fold_bytes = 128;
  /// The bytes that a thread of a scan or filter holds.
  Index scan_bytes = 128;
  /// The same for a sort.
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
  /// The same for a `permute`.
  Index scatter_blocks = 6;
  /// The least rounds of loads for which a fold or a `permute` takes another block.
  Index block_rounds = 4;
  /// The shared memory for a block's copies of a `permute`'s target.
  Index bin_bytes = 40960;
  /// The nanoseconds between two looks at what another block has yet to publish.
  Index backoff = 100;
  /// With more arguments than this, or than 512, a kernel reads them from memory.
  Index most_parameters = 512;

  bool operator==(const CudaSchedule&) const = default;
};

}  // namespace kiln

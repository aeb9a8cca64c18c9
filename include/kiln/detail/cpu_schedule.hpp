#pragma once

#include <kiln/detail/vocabulary.hpp>

namespace kiln {

/// Every number is at least 1, and those that size a buffer on a thread's stack have a limit too. Counts of elements
/// are for narrow ones, and shrink as the elements grow.
struct CpuSchedule {
  /// The least work, in simple operations, that is worth giving to a thread.
  Index task_work = 1 << 18;
  /// With fewer rows than this, threads share each row's folds and scans instead of taking whole rows.
  Index few_rows = 32;
  /// Folds and last axes up to this long are unrolled.
  Index unroll_limit = 16;
  /// The elements that go through a nested fold or loop side by side. At most 2¹².
  Index lanes = 256;
  /// The same for a `while_loop`, in which all wait for the slowest. At most 2¹².
  Index loop_lanes = 64;
  /// The elements that wait in the first-level cache between two loops. At most 2¹⁶.
  Index tile = 1024;
  /// The elements that a thread scans or filters before it needs its predecessor's total. At most 2¹⁹, and
  /// at most 2¹⁴ tiles.
  Index chunk = 1 << 14;
  /// The independent chains in a fold whose operator commutes.
  Index accumulators = 64;
  /// The longest such chain, which bounds the rounding error. At most 2⁴⁸.
  Index chain = 256;
  /// The most elements in a scatter's target of which each thread keeps a copy.
  Index private_target = 1 << 18;
  /// The most bytes that are sorted from the last digit to the first; more are split by the first digit.
  Index sort_bytes = 1 << 20;
  /// Results of at least this many bytes are written past the caches.
  Index streaming_bytes = 1 << 25;

  bool operator==(const CpuSchedule&) const = default;
};

}  // namespace kiln

// The threads of the CPU target.
#pragma once

#include <kiln/detail/vocabulary.hpp>

namespace kiln::runtime {

/// How many threads a call from this thread may use, itself included. It is the count that an OpenMP parallel region
/// would get here, so `OMP_NUM_THREADS`, `OMP_THREAD_LIMIT` and `omp_set_num_threads` apply to kiln too.
Index available_threads();

/// Calls `run(closure, task)` once for each task below `count`, on the calling thread and at most `threads - 1` others,
/// and returns when all are done.
///
/// Tasks start in ascending order, so one may wait for an earlier one. It must never wait for a later one, since the
/// caller may have to run them all by itself.
void deal(Index threads, Index count, void (*run)(const void* closure, Index task), const void* closure) noexcept;

}  // namespace kiln::runtime

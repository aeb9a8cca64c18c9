// Loads that pass through shared memory, because other threads than their users can make them better.
#pragma once

#include "specialise/cuda/prelude/operators.cuh"

namespace kiln {

/// Covers a square of `Side` from (`top`, `left`). Lanes run down its columns to `fetch(y, x)`, and along its rows to
/// `finish(y, x, fetched)`, so that both are coalesced.
template <int Threads, int Side, class I, class Fetch, class Finish>
KILN_FUNCTION void transpose_tile(I top, I left, I height, I width, const Fetch& fetch, const Finish& finish) {
  constexpr int pitch = Side + 1;  // Odd, so that a column lies in distinct banks too.
  constexpr int lines = Threads / Side;
  __shared__ SharedArray<decltype(fetch(top, left)), Side * pitch> tile;
  const auto within = [](I at, I extent) KILN_LAMBDA { return extent % Side == 0 ? at : min(at, extent - 1); };
  const int fast = thread_index() % Side;
  const int slow = thread_index() / Side;
#pragma unroll
  for (int k = 0; k < Side; k += lines) {
    tile.set(fast * pitch + slow + k, fetch(within(top + fast, height), within(left + slow + k, width)));
  }
  __syncthreads();
  if (within(left + fast, width) != left + fast) return;
#pragma unroll
  for (int k = 0; k < Side; k += lines) {
    const I y = top + slow + k;
    if (within(y, height) == y) finish(y, left + fast, tile[(slow + k) * pitch + fast]);
  }
}

/// Each thread folds its own elements in order, and the block makes each `fetch(j)` once for all of them.
/// `step(j, fetched, total)` gives the total with one more element.
template <int Threads, int Unrolled, class Op, class I, class Fetch, class Step, class R>
KILN_FUNCTION void fold_through_tiles(const Op& op, I count, const Fetch& fetch, const Step& step, R& result) {
  __shared__ Words<decltype(fetch(count))> tile[Threads];
  for (I first = 0; first < count; first += Threads) {
    const int filled = count % Threads == 0 ? Threads : int(min(count - first, I(Threads)));
    if (thread_index() < filled) store_words(tile[thread_index()], fetch(first + thread_index()));
    __syncthreads();
    // A total for each tile, where that costs nothing, keeps long floating sums accurate.
    R total = Op::padded ? op.identity : result;
#pragma unroll Unrolled
    for (int k = 0; k < filled; ++k) total = step(first + k, load_words(tile[k]), total);
    result = Op::padded ? op(result, total) : total;
    __syncthreads();
  }
}

}  // namespace kiln

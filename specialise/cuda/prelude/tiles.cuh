// Loads that pass through shared memory, because other threads than their users can make them better.
#pragma once

#include "specialise/cuda/prelude/operators.cuh"

namespace kiln {

/// Covers `Area` elements in `rows` rows from (`top`, `left`). Lanes run down the tile's columns to `fetch(y, x)`, and
/// along its rows to `finish(y, x, fetched)`, so that both are coalesced. `rows` is a power of two, at most `MostRows`.
template <int Threads, int Area, int MostRows, class I, class Fetch, class Finish>
KILN_FUNCTION void transpose_tile(int rows, I top, I left, I height, I width, const Fetch& fetch,
                                  const Finish& finish) {
  __shared__ SharedArray<decltype(fetch(top, left)), Area + (MostRows > 32 ? MostRows : 32)> tile;
  const int columns = Area >> countr_zero(rows);
  const int pitch =
      columns + max(32 >> countr_zero(rows), 1);  // So that a warp's part of a column lies in distinct banks.
  const auto within = [](I at, I extent, int side)
                          KILN_LAMBDA { return (extent & (side - 1)) == 0 ? at : min(at, extent - 1); };
  const int thread = int(threadIdx.x % Threads);
#pragma unroll
  for (int k = 0; k < Area; k += Threads) {
    const int y = thread & (rows - 1);
    const int x = (thread >> countr_zero(rows)) + (k >> countr_zero(rows));
    tile.set(y * pitch + x, fetch(within(top + y, height, rows), within(left + x, width, columns)));
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Area; k += Threads) {
    const int y = (thread >> countr_zero(columns)) + (k >> countr_zero(columns));
    const int x = (thread & (columns - 1)) + (k & (columns - 1));
    if (within(top + y, height, rows) == top + y && within(left + x, width, columns) == left + x)
      finish(top + y, left + x, tile[y * pitch + x]);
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

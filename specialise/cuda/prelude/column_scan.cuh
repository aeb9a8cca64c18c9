// Scans along an axis that is not the last, in one pass.
//
// Neighbouring threads take neighbouring columns. A tile is `columns_per_tile` wide, and is cut into slices of `Run`
// steps, one for each thread. Each column of tiles is its own chain of look-backs.
#pragma once

#include "specialise/cuda/prelude/statuses.cuh"

namespace kiln {

/// `element(column, step)` and `store(column, step, prefix)`. `columns_per_tile` is a power of two.
template <int Threads, int Run, bool Rounds, class Op, class I, class Element, class Store>
KILN_FUNCTION void scan_columns(const Op& op, I columns, I steps, int columns_per_tile, const Element& element,
                                const Store& store, u64* workspace) {
  using R = typename Op::Value;
  __shared__ SharedArray<R, Threads> totals;
  const int thread = thread_index();
  const int shift = countr_zero(columns_per_tile);
  const int height = (Threads >> shift) * Run;
  const u32 tiles_across = u32((columns + columns_per_tile - 1) >> shift);
  u32 tile_down = steps > height ? take_ticket(workspace) : blockIdx.x;
  const I column = (I(take_index(tile_down, tiles_across)) << shift) + (thread & (columns_per_tile - 1));
  const I first = I(tile_down) * height + (thread >> shift) * Run;
  const auto real = [&](int k) KILN_LAMBDA { return column < columns && first + k < steps; };

  R values[Run];
#pragma unroll
  for (int k = 0; k < Run; ++k) values[k] = element(min(column, columns - 1), min(first + k, steps - 1));
#pragma unroll
  for (int k = 1; k < Run; ++k) {
    if (real(k)) values[k] = op(values[k - 1], values[k]);
  }

  R up_to = values[Run - 1];
  totals.set(thread, up_to);
  __syncthreads();
  for (int distance = columns_per_tile; distance < Threads; distance *= 2) {
    if (thread >= distance && real(Run - 1)) up_to = op(totals[thread - distance], up_to);
    __syncthreads();
    totals.set(thread, up_to);
    __syncthreads();
  }

  // No slice needs the last one's total, so its place passes on what comes before the tile.
  const int last_slice = thread | (Threads - columns_per_tile);
  if (thread == last_slice && column < columns && steps > height) {
    using Totals = Chain<R, Rounds>;
    using Published = Status<typename Totals::Link>;
    const i64 pitch = i64(columns) * Published::words;
    u64* slot = workspace + ticket_words + tile_down * pitch + i64(column) * Published::words;
    const bool followed = first + Run < steps;
    if (followed) Published{Totals::start(up_to), tile_down == 0 ? running_total : own_total}.publish(slot);
    if (tile_down > 0) {
      const auto [found, tiles, recent] = look_back_alone<Rounds>(op, slot, pitch);
      const int from = int(tile_down) - tiles;
      if (followed)
        Published{Totals::after(op, found, from, recent, int(tile_down), up_to), running_total}.publish(slot);
      totals.set(thread, Totals::before(op, found, from, recent));
    }
  }
  __syncthreads();

  if (!real(0)) return;
  Partial<R> prefix = tile_down > 0 ? Partial<R>{totals[last_slice], true} : op.nothing();
  if (thread >= columns_per_tile) prefix = op.merge(prefix, totals[thread - columns_per_tile]);
#pragma unroll
  for (int k = 0; k < Run; ++k) {
    if (real(k)) store(column, first + k, op.extend(prefix, values[k]));
  }
}

}  // namespace kiln

// Segmented folds, balanced however uneven the segments are.
//
// Think of one list of the elements with a mark after each segment. A block takes an equal tile of that list, scans
// its elements, and stores a result at each of its marks. It publishes the total after its last mark, and the block
// that ends a segment folds those totals of the tiles that the segment crossed, always in the same grouping.
#pragma once

#include "specialise/cuda/prelude/statuses.cuh"

namespace kiln {

/// The marks that lie before a place in the list. A whole warp searches, 32 ways at each step.
template <class I, class End>
KILN_FUNCTION I marks_before(I place, I segments, const End& end_of) {
  I low = 0;
  I high = min(segments, place);
  while (low < high) {
    const I step = (high - low + 31) / 32;
    const I probe = low + (lane_index() + 1) * step - 1;
    low += popcount(ballot(probe < high && end_of(probe) + probe < place)) * step;
    high = min(high, low + step - 1);
  }
  return low;
}

/// An inclusive scan of the first `filled` values that starts afresh at each head. Each thread takes `Run` in a row.
template <int Threads, int Run, class Op, class Values>
KILN_FUNCTION void scan_runs(const Op& op, Values& values, const bool* heads, int filled) {
  using Item = Tagged<typename Op::Value, bool>;
  const auto restart = restarting(op);
  const int first = thread_index() * Run;
  Item items[Run];
  Item total = {};
#pragma unroll
  for (int k = 0; k < Run; ++k) {
    if (first + k < filled) {
      const Item item = {values[first + k], heads[first + k]};
      total = k == 0 ? item : restart(total, item);
    }
    items[k] = total;
  }
  const Partial<Item> prefix = before_thread<Threads>(restart, total, (filled + Run - 1) / Run);
#pragma unroll
  for (int k = 0; k < Run; ++k) {
    if (first + k < filled) values.set(first + k, restart.extend(prefix, items[k]).value);
  }
}

/// `Run` is odd, so that the threads' runs start in distinct banks.
template <int Threads, int Run, class Op, class Elements, class I, class Start, class Store>
KILN_FUNCTION void fold_segments(const Op& op, const Elements& source, I count, I segments,
                                 const typename Op::Value& initial, const Start& start_of, const Store& store,
                                 u64* workspace) {
  using R = typename Op::Value;
  constexpr int size = Threads * Run;
  __shared__ SharedArray<R, size> values;
  __shared__ bool heads[size];
  __shared__ I bounds[2];
  const auto end_of = [&](I segment) KILN_LAMBDA { return segment + 1 < segments ? I(start_of(segment + 1)) : count; };
  const auto slot = [&](I tile) KILN_LAMBDA { return workspace + ticket_words + i64(tile) * Status<R>::words; };
  const int thread = thread_index();
  const I tile = take_ticket(workspace);
  const I begin = tile * size;
  const I end = min(begin + size, count + segments);

  for (int side = warp_index(); side < 2; side += Threads / 32) {
    const I marks = marks_before(side == 0 ? begin : end, segments, end_of);
    if (lane_index() == 0) bounds[side] = marks;
  }
#pragma unroll
  for (int k = 0; k < Run; ++k) heads[k * Threads + thread] = false;
  __syncthreads();
  const I first_segment = bounds[0];
  const I open_segment = bounds[1];
  const I first = begin - first_segment;
  const int filled = int(end - open_segment - first);

  if (filled > 0) {
    const auto stage = [&](int at) KILN_LAMBDA { return source.one(first + min(at, filled - 1)); };
    R loaded[Run];
    in_flight<Run>(stage, thread, Threads,
                   [&](int k, const auto& compute) KILN_LAMBDA { loaded[k] = compute().values[0]; });
#pragma unroll
    for (int k = 0; k < Run; ++k) values.set(k * Threads + thread, loaded[k]);
    for (I segment = first_segment + thread; segment < open_segment; segment += Threads) {
      const I next = end_of(segment);
      if (start_of(segment) < next && next - first < filled) heads[next - first] = true;
    }
    __syncthreads();
    scan_runs<Threads, Run>(op, values, heads, filled);
    __syncthreads();
    if (thread == 0 && end < count + segments) Status<R>{values[filled - 1], own_total}.publish(slot(tile));
  }

  Partial<R> carried = op.nothing();
  if (warp_index() == 0 && first_segment < open_segment) {
    for (I from = (I(start_of(first_segment)) + first_segment) / size; from < tile; from += 32) {
      const I crossed = from + lane_index();
      const Partial<R> total = crossed < tile ? Partial<R>{await<R>(slot(crossed)).value, true} : op.nothing();
      carried = op.merge(carried, across_lanes(op, total, 1, 32));
    }
  }
  for (I segment = first_segment + thread; segment < open_segment; segment += Threads) {
    const I next = end_of(segment);
    Partial<R> total = segment == first_segment ? carried : op.nothing();
    if (next > max(I(start_of(segment)), first)) total = op.merge(total, values[int(next - first) - 1]);
    store(segment, op.after(initial, total));
  }
}

}  // namespace kiln

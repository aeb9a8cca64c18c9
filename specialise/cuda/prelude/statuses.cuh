// How the blocks of one launch pass values to each other, through a workspace that starts as zeros.
//
// Each 64-bit word of a *status* carries a flag beside its piece of the value, and is written and read whole. A reader
// that finds the same flag in every word has the value that was published with it, so no fence is needed, whatever
// the value's width. A block waits only for blocks with an earlier ticket, which have started and so will finish.
#pragma once

#include "specialise/cuda/prelude/operators.cuh"

namespace kiln {

/// The words of a workspace before its statuses. They keep the tickets out of the cache lines that are polled.
constexpr int ticket_words = 16;

/// Numbers the blocks in the order in which they start. A lone block needs no workspace.
KILN_FUNCTION u32 take_ticket(u64* counter) {
  __shared__ u32 ticket;
  if (gridDim.x == 1) return 0;
  if (thread_index() == 0) ticket = u32(atomicAdd(counter, 1ULL));
  __syncthreads();
  return ticket;
}

template <class R>
struct Status {
  static constexpr int words = word_count<R>;

  R value;
  u32 flag;

  KILN_FUNCTION void publish(u64* slot) const {
    const Words<R> pieces = words_of(value);
#pragma unroll
    for (int k = 0; k < words; ++k) store_relaxed(slot + k, u64(flag) << 32 | pieces.words[k]);
  }

  /// The flag is 0 if the words are from different publications.
  KILN_FUNCTION static Status read(const u64* slot) {
    Words<R> pieces;
    u32 common = 0;
#pragma unroll
    for (int k = 0; k < words; ++k) {
      const u64 word = load_relaxed(slot + k);
      pieces.words[k] = u32(word);
      common = k == 0 || common == u32(word >> 32) ? u32(word >> 32) : 0;
    }
    return {pieces.value(), common};
  }
};

/// A count of elements in memory, which leaves room for the flag in one word.
template <>
struct Status<i64> {
  static constexpr int words = 1;

  i64 value;
  u32 flag;

  KILN_FUNCTION void publish(u64* slot) const { store_relaxed(slot, u64(flag) << 56 | u64(value)); }

  KILN_FUNCTION static Status read(const u64* slot) {
    const u64 word = load_relaxed(slot);
    return {i64(word << 8 >> 8), u32(word >> 56)};
  }
};

/// Waits for a flag above `stale`.
template <class R>
KILN_FUNCTION Status<R> await(const u64* slot, u32 stale = 0) {
  for (;;) {
    const Status<R> status = Status<R>::read(slot);
    if (status.flag > stale) return status;
    pause(KILN_BACKOFF);
  }
}

/// The flags of a look-back: first a tile publishes its own total, and then that of all tiles up to it.
constexpr u32 own_total = 1;
constexpr u32 running_total = 2;

/// What comes before a tile, found by one whole warp from 32 earlier tiles at a time. Nobody needs the last tile's
/// `total`, which may be junk.
template <class Op, class R>
KILN_FUNCTION Partial<R> look_back(const Op& op, u64* statuses, int tile, const R& total, const Partial<R>& initial) {
  const auto slot = [&](int at) KILN_LAMBDA { return statuses + i64(at) * Status<R>::words; };
  const bool publishes = lane_index() == 0 && tile != int(gridDim.x) - 1;
  Partial<R> prefix = tile == 0 ? initial : op.nothing();
  if (tile > 0) {
    if (publishes) Status<R>{total, own_total}.publish(slot(tile));
    u32 complete = 0;
    for (int at = tile - 32 + lane_index(); complete == 0; at -= 32) {
      const Status<R> status = at >= 0 ? await<R>(slot(at)) : Status<R>{op.identity, 0};
      complete = ballot(status.flag == running_total);
      const bool needed = complete >> lane_index() <= 1;
      prefix = op.merge(across_lanes(op, needed ? Partial<R>{status.value, true} : op.nothing(), 1, 32), prefix);
    }
  }
  if (publishes) Status<R>{op.extend(prefix, total), running_total}.publish(slot(tile));
  return prefix;
}

/// The same by one thread, for a tile that is not the first, in one of many chains whose statuses are `pitch` words
/// apart. Flags count from `stale`, so that a later launch can use the statuses again without clearing them.
template <class Op, class I>
KILN_FUNCTION typename Op::Value look_back_alone(const Op& op, const u64* own_slot, I pitch, u32 stale = 0) {
  using R = typename Op::Value;
  const u64* slot = own_slot - pitch;
  Status<R> status = await<R>(slot, stale);
  R prefix = status.value;
  while (status.flag != stale + running_total) {
    slot -= pitch;
    status = await<R>(slot, stale);
    prefix = op(status.value, prefix);
  }
  return prefix;
}

}  // namespace kiln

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

/// How running totals pass from tile to tile. For an exact operator, each is the one before it and the tile's own.
template <class R, bool Rounds>
struct Chain {
  using Link = R;  ///< What a tile publishes.

  KILN_FUNCTION static Link start(const R& total) { return total; }
  KILN_FUNCTION static R recent(const Link& link) { return link; }

  /// The running total of the tile `from` is `found`. `recent` is its recent part with the totals of the tiles since.
  template <class Op>
  KILN_FUNCTION static R before(const Op& /*op*/, const Link& /*found*/, int /*from*/, const R& recent) {
    return recent;
  }

  /// The running total of `tile`, whose own is `total`.
  template <class Op>
  KILN_FUNCTION static Link after(const Op& op, const Link& /*found*/, int /*from*/, const R& recent, int /*tile*/,
                                  const R& total) {
    return op(recent, total);
  }
};

/// Where the operator rounds, such a chain would pile up one error for each tile. So tiles form runs, and a running
/// total has two parts: that of the earlier runs, and the recent one. They are joined only once in each run.
template <class R>
struct Chain<R, true> {
  static constexpr int run = 256;

  struct Link {
    R recent;
    R early;  ///< Junk in the first run.
  };

  KILN_FUNCTION static Link start(const R& total) { return {total, total}; }
  KILN_FUNCTION static R recent(const Link& link) { return link.recent; }

  template <class Op>
  KILN_FUNCTION static R before(const Op& op, const Link& found, int from, const R& recent) {
    return from < run ? recent : op(found.early, recent);
  }

  template <class Op>
  KILN_FUNCTION static Link after(const Op& op, const Link& found, int from, const R& recent, int tile,
                                  const R& total) {
    return from / run == tile / run ? Link{op(recent, total), found.early}
                                    : Link{total, before(op, found, from, recent)};
  }
};

/// What comes before a tile, found by one whole warp from 32 earlier tiles at a time. Nobody needs the last tile's
/// `total`, which may be junk.
template <bool Rounds = false, class Op, class R>
KILN_FUNCTION Partial<R> look_back(const Op& op, u64* statuses, int tile, const R& total, const Partial<R>& initial) {
  using Totals = Chain<R, Rounds>;
  using Link = typename Totals::Link;
  const auto slot = [&](int at) KILN_LAMBDA { return statuses + i64(at) * Status<Link>::words; };
  const bool publishes = lane_index() == 0 && tile != int(gridDim.x) - 1;
  if (tile == 0) {
    if (publishes) Status<Link>{Totals::start(op.extend(initial, total)), running_total}.publish(slot(0));
    return initial;
  }
  if (publishes) Status<Link>{Totals::start(total), own_total}.publish(slot(tile));
  Partial<R> recent = op.nothing();
  Link found;
  int from = tile + lane_index();
  u32 complete = 0;
  while (complete == 0) {
    from -= 32;
    const Status<Link> status = from >= 0 ? await<Link>(slot(from)) : Status<Link>{Totals::start(op.identity), 0};
    found = status.value;
    complete = ballot(status.flag == running_total);
    const bool needed = complete >> lane_index() <= 1;
    recent = op.merge(across_lanes(op, needed ? Partial<R>{Totals::recent(found), true} : op.nothing(), 1, 32), recent);
  }
  if constexpr (Rounds) {
    const int nearest = 31 - countl_zero(complete);
    found.early = from_lane(found.early, nearest);
    from += nearest - lane_index();
  }
  if (publishes)
    Status<Link>{Totals::after(op, found, from, recent.value, tile, total), running_total}.publish(slot(tile));
  return {Totals::before(op, found, from, recent.value), true};
}

/// What one thread has found by looking back, in the terms of `Chain`.
template <class R, bool Rounds>
struct Behind {
  typename Chain<R, Rounds>::Link found;
  int tiles;  ///< How far back `found` lay.
  R recent;
};

/// Looks back by one thread, for a tile that is not the first, in one of many chains whose statuses are `pitch` words
/// apart. Flags count from `stale`, so that a later launch can use the statuses again without clearing them.
template <bool Rounds = false, class Op, class I>
KILN_FUNCTION auto look_back_alone(const Op& op, const u64* slot, I pitch, u32 stale = 0) {
  using R = typename Op::Value;
  using Totals = Chain<R, Rounds>;
  auto status = await<typename Totals::Link>(slot -= pitch, stale);
  R recent = Totals::recent(status.value);
  int tiles = 1;
  for (; status.flag != stale + running_total; ++tiles) {
    status = await<typename Totals::Link>(slot -= pitch, stale);
    recent = op(Totals::recent(status.value), recent);
  }
  return Behind<R, Rounds>{status.value, tiles, recent};
}

}  // namespace kiln

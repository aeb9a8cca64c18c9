// Scan and filter in one pass over memory.
//
// A block takes a tile, and each warp a stretch of it, which it keeps in registers: in round `u`, each lane has one
// pack. While a block holds its tile, its first warp looks back over earlier tiles for what comes before.
#pragma once

#include "specialise/cuda/prelude/statuses.cuh"

namespace kiln {

template <int Threads, class Elements, class I>
struct Tile {
  static constexpr int width = Elements::width;
  static constexpr int rounds = Elements::depth;
  static constexpr int per_warp = 32 * width * rounds;
  static constexpr int size = Threads / 32 * per_warp;

  /// There must be at least one element.
  KILN_FUNCTION Tile(const Elements& source, I count, u64* workspace) : index(int(take_ticket(workspace))) {
    const int offset = warp_index() * per_warp + lane_index() * width;
    filled = count % size == 0 ? size : int(min(count - I(index) * size, I(size)));
    first = I(index) * size + offset;
    remaining = filled - offset;
    wide = source.aligned && filled == size;
  }

  KILN_FUNCTION bool is_last() const { return index == int(gridDim.x) - 1; }
  KILN_FUNCTION bool has(int round, int k) const { return filled == size || round * 32 * width + k < remaining; }
  KILN_FUNCTION I position(int round, int k) const { return first + (round * 32 * width + k); }

  /// Places past the end get copies of the last element.
  template <class Packs>
  KILN_FUNCTION void load(const Elements& source, I count, Packs& packs) const {
    if (wide) {
      in_flight<rounds>(source.wide, I(Unsigned<I>(first) / width), 32,
                        [&](int round, const auto& compute) KILN_LAMBDA { packs[round] = compute(); });
      return;
    }
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
      for (int k = 0; k < width; ++k) packs[round].values[k] = source[min(position(round, k), count - 1)];
    }
  }

  int index;
  int filled;
  int remaining;  ///< The tile's elements from this thread's first onwards.
  I first;
  bool wide;
};

/// Scans a warp's stretch in place, and gives its total if it is full.
template <class Op, class Place, class R, int Width, int Rounds>
KILN_FUNCTION R scan_stretch(const Op& op, const Place& tile, Pack<R, Width> (&packs)[Rounds]) {
  R total = op.identity;
#pragma unroll
  for (int round = 0; round < Rounds; ++round) {
    const auto real = [&](int k) KILN_LAMBDA { return Op::padded || tile.has(round, k); };
    R(&values)[Width] = packs[round].values;
#pragma unroll
    for (int k = 1; k < Width; ++k) {
      if (real(k)) values[k] = op(values[k - 1], values[k]);
    }
    R& last = values[Width - 1];
    last = scan_lanes(op, last, real(Width - 1));
    if (round > 0 && real(Width - 1)) last = op(total, last);
    if constexpr (Width > 1) {
      R before = from_below(last, 1);
      if (lane_index() == 0) before = total;
#pragma unroll
      for (int k = 0; k < Width - 1; ++k) {
        if ((round > 0 || lane_index() > 0) && real(k)) values[k] = op(before, values[k]);
      }
    }
    total = from_lane(last, 31);
  }
  return total;
}

/// Turns a stretch's inclusive prefixes into exclusive ones.
template <class R, int Width, int Rounds>
KILN_FUNCTION void shift_stretch(Pack<R, Width> (&packs)[Rounds], R carried) {
#pragma unroll
  for (int round = 0; round < Rounds; ++round) {
    R(&values)[Width] = packs[round].values;
    const R last = values[Width - 1];
    if (lane_index() < 31) carried = last;
#pragma unroll
    for (int k = Width - 1; k > 0; --k) values[k] = values[k - 1];
    values[0] = from_lane(carried, (lane_index() + 31) % 32);
    carried = last;
  }
}

/// `store_wide(p, pack)` and `store_one(position, pack)` mirror the source's stages. An exclusive scan has an
/// `initial` value, and calls `finish(total)` once. `Rounds` says whether the operator does.
template <int Threads, bool Exclusive, bool Rounds, class Op, class Elements, class I, class StoreWide, class StoreOne,
          class Finish>
KILN_FUNCTION void scan(const Op& op, const Elements& source, I count, const typename Op::Value& initial,
                        const StoreWide& store_wide, const StoreOne& store_one, const Finish& finish, u64* workspace) {
  using R = typename Op::Value;
  if (count == 0) {
    if (Exclusive && thread_index() == 0) finish(initial);
    return;
  }
  const Tile<Threads, Elements, I> tile(source, count, workspace);
  Pack<R, Elements::width> packs[Elements::depth];
  tile.load(source, count, packs);
  const R stretch = scan_stretch(op, tile, packs);
  const Partial<R> prefix =
      before_warp<Threads>(op, stretch, tile.filled / tile.per_warp, [&](const R& total) KILN_LAMBDA {
        return look_back<Rounds>(op, workspace + ticket_words, tile.index, total,
                                 Exclusive ? Partial<R>{initial, true} : op.nothing());
      });

  Partial<R> grand_total = {initial, false};
#pragma unroll
  for (int round = 0; round < tile.rounds; ++round) {
#pragma unroll
    for (int k = 0; k < tile.width; ++k) {
      R& value = packs[round].values[k];
      if (Op::padded || tile.has(round, k)) value = op.extend(prefix, value);
      if (Exclusive && tile.is_last() && tile.position(round, k) == count - 1) grand_total = {value, true};
    }
  }
  if constexpr (Exclusive) {
    if (grand_total.present) finish(grand_total.value);
    shift_stretch(packs, prefix.value);
  }

  if (tile.wide) {
#pragma unroll
    for (int round = 0; round < tile.rounds; ++round) {
      store_wide(I(Unsigned<I>(tile.first) / tile.width) + round * 32, packs[round]);
    }
    return;
  }
#pragma unroll
  for (int round = 0; round < tile.rounds; ++round) {
#pragma unroll
    for (int k = 0; k < tile.width; ++k) {
      if (tile.has(round, k)) store_one(tile.position(round, k), Pack<R, 1>{{packs[round].values[k]}});
    }
  }
}

/// Each warp packs its kept elements into shared memory, and writes them out side by side once it knows where.
template <int Threads, class Elements, class I, class Store, class Finish>
KILN_FUNCTION void filter(const Elements& source, I count, const Store& store, const Finish& finish, u64* workspace) {
  using Place = Tile<Threads, Elements, I>;
  using Candidate = decltype(source[count]);
  __shared__ SharedArray<decltype(Candidate::value), Place::size> kept;
  if (count == 0) {
    if (thread_index() == 0) finish(0);
    return;
  }
  const Place tile(source, count, workspace);
  Pack<Candidate, Place::width> packs[Place::rounds];
  tile.load(source, count, packs);

  const int stretch = warp_index() * Place::per_warp;
  int kept_count = 0;
#pragma unroll
  for (int round = 0; round < Place::rounds; ++round) {
    int own = 0;
#pragma unroll
    for (int k = 0; k < Place::width; ++k) {
      bool& keep = packs[round].values[k].tag;
      keep = keep && tile.has(round, k);
      own += keep;
    }
    const int up_to = scan_lanes(addition<int>(), own);
    int next = stretch + kept_count + up_to - own;
#pragma unroll
    for (int k = 0; k < Place::width; ++k) {
      if (packs[round].values[k].tag) kept.set(next++, packs[round].values[k].value);
    }
    kept_count += from_lane(up_to, 31);
  }

  const auto sum = addition<I>();
  const I first = before_warp<Threads>(sum, I(kept_count), Threads / 32, [&](I total) KILN_LAMBDA {
                    const Partial<I> prefix =
                        look_back(sum, workspace + ticket_words, tile.index, total, sum.nothing());
                    if (tile.is_last() && lane_index() == 0) finish(prefix.value + total);
                    return prefix;
                  }).value;
#pragma unroll 4
  for (int k = lane_index(); k < kept_count; k += 32) store(first + k, kept[stretch + k]);
}

}  // namespace kiln

// Sorts short rows, each within one block, in one launch and with no workspace.
//
// A *sorting network* is a fixed list of pairs of places, each of which it puts in order. This one is Batcher's bitonic
// sort. It merges sorted stretches of 1, 2, 4 and more places: it pairs each place of a stretch with its mirror image
// in the next, and then pairs places at half that distance, a quarter, and so on down to neighbours.
//
// Each thread keeps `Run` neighbouring places in its registers. So near pairs lie within a thread, farther ones within
// a warp, and only the farthest pass through shared memory. What moves is an *item*, a key with its column, which makes
// the sort stable. A row is padded to a power of two, with keys that sort last.
#pragma once

#include "specialise/cuda/prelude/words.cuh"

namespace kiln {

/// A key and its column, which is below 2^16, as one integer. One comparison then orders two of them.
template <class Bits>
struct NarrowItem {
  KILN_FUNCTION static NarrowItem of(Bits key, int column) { return {key << 16 | u32(column)}; }
  KILN_FUNCTION u32 column() const { return u32(bits) % (1 << 16); }
  KILN_FUNCTION bool operator<(const NarrowItem& other) const { return bits < other.bits; }

  Bits bits;
};

/// The widest keys leave no room for that.
struct WideItem {
  KILN_FUNCTION static WideItem of(u64 key, int column) { return {u32(key >> 32), u32(key), u32(column)}; }
  KILN_FUNCTION u64 key() const { return u64(high) << 32 | low; }
  KILN_FUNCTION u32 column() const { return place; }
  KILN_FUNCTION bool operator<(const WideItem& other) const {
    return key() < other.key() || (key() == other.key() && place < other.place);
  }

  u32 high;
  u32 low;
  u32 place;
};

/// Orders the places `k` and `k ^ flipped` of a thread, for each `k`.
template <class Item, int Run>
KILN_FUNCTION void order_own(Item (&items)[Run], int flipped) {
#pragma unroll
  for (int k = 0; k < Run; ++k) {
    if ((k ^ flipped) < k) continue;
    const Item first = items[k];
    const Item second = items[k ^ flipped];
    const bool swaps = second < first;
    items[k] = swaps ? Item(second) : Item(first);
    items[k ^ flipped] = swaps ? Item(first) : Item(second);
  }
}

/// Orders each of a thread's places with that of the thread `thread ^ flipped`: the same one, or its `Mirrored` one.
template <bool Mirrored, int Threads, class Item, int Run>
KILN_FUNCTION void order_with_partner(Item (&items)[Run], int flipped, u32 (&shared)[Run][Threads]) {
  const int partner = thread_index() ^ flipped;
  Words<Item> others[Run];
  if (Threads == 32 || flipped < 32) {
#pragma unroll
    for (int k = 0; k < Run; ++k) others[k] = words_of(from_partner(items[k], flipped));
  } else {
#pragma unroll
    for (int word = 0; word < word_count<Item>; ++word) {
#pragma unroll
      for (int k = 0; k < Run; ++k) shared[k][thread_index()] = words_of(items[k]).words[word];
      __syncthreads();
#pragma unroll
      for (int k = 0; k < Run; ++k) others[k].words[word] = shared[k][partner];
      __syncthreads();
    }
  }
#pragma unroll
  for (int k = 0; k < Run; ++k) {
    const Item other = others[Mirrored ? Run - 1 - k : k].value();
    if ((other < items[k]) == (thread_index() < partner)) items[k] = other;
  }
}

/// Sorts each stretch of `padded` places.
template <int Threads, class Item, int Run>
KILN_FUNCTION void sort_stretches(Item (&items)[Run], int padded, u32 (&shared)[Run][Threads]) {
  const auto order_nearer = [&](int farthest) KILN_LAMBDA {
#pragma unroll
    for (int distance = Run / 2; distance > 0; distance /= 2) {
      if (distance <= farthest) order_own(items, distance);
    }
  };
#pragma unroll
  for (int size = 2; size <= Run; size *= 2) {
    if (size > padded) return;
    order_own(items, size - 1);
    order_nearer(size / 4);
  }
#pragma unroll 1
  for (int threads = 2; threads * Run <= padded; threads *= 2) {
    order_with_partner<true>(items, threads - 1, shared);
#pragma unroll 1
    for (int distance = threads / 4; distance > 0; distance /= 2) order_with_partner<false>(items, distance, shared);
    order_nearer(Run / 2);
  }
}

/// `key(row, column)` gives a key, and `move(row, from, to)` stores the element of one column in another. `padded` is
/// the least power of two that holds `length`, and is at most `Threads * Run`.
template <int Threads, int Run, class Item, class I, class KeyAt, class Move>
KILN_FUNCTION void sort_rows(I rows, int length, int padded, const KeyAt& key, const Move& move) {
  using Key = decltype(key(rows, 0));
  __shared__ u32 shared[Run][Threads];
  const int shift = countr_zero(padded);
  const I first_row = I(blockIdx.x) * (Threads * Run >> shift);
  const int own_rows = int(min(rows - first_row, I(Threads * Run >> shift)));

  // A key may start at any place of its row, so neighbouring threads load neighbouring columns.
  Item items[Run];
  const int sharing = max(padded / Run, 1);
#pragma unroll
  for (int k = 0; k < Run; ++k) {
    const int row = (thread_index() * Run + k) >> shift;
    const int column = (k * sharing + (thread_index() & (sharing - 1))) & (padded - 1);
    items[k] = Item::of(row < own_rows && column < length ? key(first_row + row, column) : Key(~Key(0)), column);
  }
  sort_stretches(items, padded, shared);

  // Through shared memory, neighbouring threads get to store neighbouring columns too.
  const auto column_at = [&](int place) KILN_LAMBDA {
    return &shared[place % Run][(place / Run + place % Run * (32 / Run)) % Threads];
  };
#pragma unroll
  for (int k = 0; k < Run; ++k) *column_at(thread_index() * Run + k) = items[k].column();
  __syncthreads();
#pragma unroll 4
  for (int position = thread_index(); position < own_rows * length; position += Threads) {
    int row = position;
    const int column = take_index(row, length);
    move(first_row + row, int(*column_at((row << shift) + column)), column);
  }
}

}  // namespace kiln

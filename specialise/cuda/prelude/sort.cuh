// A stable radix sort, a byte at a time from the lowest, that reads and writes each item once for each byte.
//
// One launch counts the digits of all passes. In a pass, a block sorts its tile by the digit in shared memory, finds
// where each digit's items go by a look-back for each digit, and writes them out in runs.
#pragma once

#include "specialise/cuda/prelude/statuses.cuh"

namespace kiln {

/// Also the threads in a block of a pass: each looks after one digit.
constexpr int radix = 256;

/// The workspace holds a ticket counter for each pass, each pass's count of each digit, and then the statuses.
template <int Passes>
struct SortWorkspace {
  u64* words;

  KILN_FUNCTION u64* tickets(int pass) const { return words + pass; }
  KILN_FUNCTION u64* counts() const { return words + ticket_words; }
  KILN_FUNCTION u64* statuses() const { return counts() + Passes * radix; }
};

template <class Key>
KILN_FUNCTION u32 digit_of(Key key, int pass) {
  return u32(key >> 8 * pass) % radix;
}

/// Sorts by the key, and then by the row. Each pass is stable, so each row keeps the order of its keys.
template <int KeyPasses>
struct KeyInRow {
  u64 key;
  u64 row;
};

template <int KeyPasses>
KILN_FUNCTION u32 digit_of(KeyInRow<KeyPasses> both, int pass) {
  return pass < KeyPasses ? digit_of(both.key, pass) : digit_of(both.row, pass - KeyPasses);
}

/// Also calls `keep(position, item)` for each item.
template <int Threads, int Passes, class Elements, class I, class KeyOf, class Keep>
KILN_FUNCTION void count_digits(const Elements& source, I count, const KeyOf& key_of, const Keep& keep,
                                SortWorkspace<Passes> workspace) {
  __shared__ u32 counts[Passes * radix];
  for (int k = thread_index(); k < Passes * radix; k += Threads) counts[k] = 0;
  __syncthreads();
  for_each_element(source, count, whole_grid<Threads>(), [&](I position, const auto& item) KILN_LAMBDA {
    keep(position, item);
    const auto key = key_of(item);
#pragma unroll
    for (int pass = 0; pass < Passes; ++pass) atomicAdd(&counts[pass * radix + digit_of(key, pass)], 1U);
  });
  __syncthreads();
  for (int k = thread_index(); k < Passes * radix; k += Threads) {
    if (counts[k] != 0) atomicAdd(workspace.counts() + k, u64(counts[k]));
  }
}

/// The place in the tile of each lane's item: after those of lower lanes with its digit, and of earlier calls.
KILN_FUNCTION int claim_place(u32* next_places, u32 digit) {
  const u32 peers = lanes_with_byte(digit);
  const int leader = 31 - countl_zero(peers);
  u32 first = 0;
  if (lane_index() == leader) first = atomicAdd(&next_places[digit], u32(popcount(peers)));
  return int(word_from_lane(first, leader)) + popcount(peers & ((1U << lane_index()) - 1));
}

/// `with_load(use)` calls `use` with a lambda from a position to its item, and `with_store(use)` with one that stores
/// an item at a position. That lets one kernel serve all passes, and choose its memory outside its loops.
template <int Run, class Item, int Passes, class I, class KeyOf, class WithLoad, class WithStore>
KILN_FUNCTION void sort_pass(int pass, I count, const KeyOf& key_of, const WithLoad& with_load,
                             const WithStore& with_store, SortWorkspace<Passes> workspace) {
  constexpr int warps = radix / 32;
  constexpr int size = radix * Run;
  __shared__ u32 places[warps][radix];
  __shared__ SharedArray<Item, size> sorted;
  __shared__ I shifts[radix];
  const auto digit = [&](const Item& item) KILN_LAMBDA { return digit_of(key_of(item), pass); };
  const int thread = thread_index();
  const int tile = int(take_ticket(workspace.tickets(pass)));
  const I begin = I(tile) * size;
  const int filled = int(min(count - begin, I(size)));
  const int first = warp_index() * 32 * Run + lane_index();
  u32* own_places = places[warp_index()];

  Item items[Run];
  with_load([&](const auto& load) KILN_LAMBDA {
    if (filled == size) {
#pragma unroll
      for (int k = 0; k < Run; ++k) items[k] = load(begin + first + 32 * k);
    } else {
#pragma unroll
      for (int k = 0; k < Run; ++k) items[k] = load(begin + min(first + 32 * k, filled - 1));
    }
  });
  // Places past the end take the last digit. They then come after all items, and no later tile sees their count.
  const auto own_digit = [&](int k) KILN_LAMBDA { return 32 * k < filled - first ? digit(items[k]) : radix - 1; };
#pragma unroll
  for (auto& of_warp : places) of_warp[thread] = 0;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Run; ++k) atomicAdd(&own_places[own_digit(k)], 1U);
  __syncthreads();

  // Counting before ranking lets later tiles have this one's totals early.
  const auto sum = addition<I>();
  const u32 stale = u32(pass) * running_total;
  u64* slot = workspace.statuses() + i64(tile) * radix + thread;
  u32 total = 0;
#pragma unroll
  for (const auto& of_warp : places) total += of_warp[thread];
  I before_tile = 0;
  if (tile == 0) before_tile = before_thread<radix>(sum, I(workspace.counts()[pass * radix + thread])).value;
  Status<I>{before_tile + I(total), stale + (tile == 0 ? running_total : own_total)}.publish(slot);
  const u32 start = before_thread<radix>(addition<u32>(), total).value;
  u32 next = start;
#pragma unroll
  for (auto& of_warp : places) {
    const u32 own = of_warp[thread];
    of_warp[thread] = next;
    next += own;
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < Run; ++k) sorted.set(claim_place(own_places, own_digit(k)), items[k]);
  if (tile > 0) {
    before_tile = look_back_alone(sum, slot, radix, stale).recent;
    Status<I>{before_tile + I(total), stale + running_total}.publish(slot);
  }
  shifts[thread] = before_tile - I(start);
  __syncthreads();

  with_store([&](const auto& store) KILN_LAMBDA {
#pragma unroll 4
    for (int place = thread; place < filled; place += radix) {
      const Item item = sorted[place];
      store(shifts[digit(item)] + place, item);
    }
  });
}

/// Passes go back and forth between two arrays. The first reads the source, unless `count_digits` has kept its items
/// in `even`, and the last calls `store`.
template <int Run, bool Kept, int Passes, class Elements, class I, class KeyOf, class Store, class Item>
KILN_FUNCTION void sort(int pass, const Elements& source, I count, const KeyOf& key_of, const Store& store,
                        Words<Item>* even, Words<Item>* odd, SortWorkspace<Passes> workspace) {
  const Words<Item>* from = pass % 2 == 0 ? even : odd;
  Words<Item>* to = pass % 2 == 0 ? odd : even;
  const auto with_load = [&](const auto& use) KILN_LAMBDA {
    if constexpr (!Kept) {
      if (pass == 0) return use([&](I position) KILN_LAMBDA { return source[position]; });
    }
    use([&](I position) KILN_LAMBDA { return load_words(from[position]); });
  };
  const auto with_store = [&](const auto& use) KILN_LAMBDA {
    if (pass == Passes - 1) return use(store);
    use([&](I position, const Item& item) KILN_LAMBDA { store_words(to[position], item); });
  };
  sort_pass<Run, Item>(pass, count, key_of, with_load, with_store, workspace);
}

}  // namespace kiln

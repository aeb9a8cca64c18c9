// Atomic updates of elements of any type, and scatters that gather their updates in shared memory first.
#pragma once

#include "specialise/cuda/prelude/operators.cuh"

namespace kiln {

// ---- One field, in shared or global memory ----

// clang-format off
template <class T> KILN_FUNCTION void atomic_min(T* at, T x) { atomicMin(at, x); }
template <class T> KILN_FUNCTION void atomic_max(T* at, T x) { atomicMax(at, x); }
template <class T> KILN_FUNCTION void atomic_bit_and(T* at, T x) { atomicAnd(reinterpret_cast<Unsigned<T>*>(at), Unsigned<T>(x)); }
template <class T> KILN_FUNCTION void atomic_bit_or(T* at, T x) { atomicOr(reinterpret_cast<Unsigned<T>*>(at), Unsigned<T>(x)); }
template <class T> KILN_FUNCTION void atomic_bit_xor(T* at, T x) { atomicXor(reinterpret_cast<Unsigned<T>*>(at), Unsigned<T>(x)); }
// clang-format on

template <class T>
KILN_FUNCTION void atomic_add(T* at, T x) {
  if constexpr (is_floating<T>) {
    atomicAdd(at, x);
  } else {
    atomicAdd(reinterpret_cast<Unsigned<T>*>(at), Unsigned<T>(x));
  }
}

/// Updates field `K`, which the operator combines without the others. It compares bits, so a NaN equals itself, and it
/// swaps a narrow field within the word that holds it.
template <int K, class Op, class T, class R>
KILN_FUNCTION void update_by_swapping(const Op& op, T* at, const R& update) {
  const int skew = sizeof(T) < 4 ? int(reinterpret_cast<u64>(at) % 4) : 0;
  auto* word = reinterpret_cast<Ring<T>*>(reinterpret_cast<char*>(at) - skew);
  const Ring<T> mask = Ring<T>(Unsigned<T>(-1)) << 8 * skew;
  Ring<T> seen = *static_cast<volatile Ring<T>*>(word);
  for (;;) {
    R old = update;
    get<K>(old) = bit_cast<T>(Unsigned<T>(seen >> 8 * skew));
    const R updated = op(update, old);
    const Ring<T> wanted = (seen & ~mask) | Ring<T>(bit_cast<Unsigned<T>>(get<K>(updated))) << 8 * skew;
    if (wanted == seen) return;
    const Ring<T> found = atomicCAS(word, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

// ---- Whole elements, under a lock ----

constexpr u32 unused = 0;
constexpr u32 unlocked = 1;
constexpr u32 locked = 2;

/// Runs `act(first_use)` alone. It acts inside the loop, so the holder never has to wait for its warp to meet again.
template <bool Global, class Act>
KILN_FUNCTION void with_lock(u32* lock, const Act& act) {
  const auto fence = []() KILN_LAMBDA { Global ? __threadfence() : __threadfence_block(); };
  for (bool done = false; !done;) {
    const u32 state = atomicExch(lock, locked);
    done = state != locked;
    if (done) {
      fence();
      act(state == unused);
      fence();
      atomicExch(lock, unlocked);
    } else {
      pause(KILN_BACKOFF);
    }
  }
}

template <class R, class T, class... Rest>
KILN_FUNCTION void store_fields(const R& record, T* first, Rest*... rest) {
  *static_cast<volatile T*>(first) = record.first;
  if constexpr (sizeof...(Rest) > 0) store_fields(record.rest, rest...);
}

template <class Op, class R, class... T>
KILN_FUNCTION void update_under_lock(const Op& op, u32* lock, const R& update, T*... fields) {
  with_lock<true>(
      lock, [&](bool) KILN_LAMBDA { store_fields(op(update, R{T(*static_cast<volatile T*>(fields))...}), fields...); });
}

// ---- A block's own copies of a small target ----

/// The bins of a padded operator start as its identity, and `update_bin(bin, element)` updates their fields one by
/// one. Others have a lock each, which also says whether they hold anything.
template <class Op, int Capacity>
struct Bins {
  using R = typename Op::Value;

  Words<R> values[Capacity];
  u32 locks[Op::padded ? 1 : Capacity];

  KILN_FUNCTION void clear(const Op& op, int bin) {
    store_words(values[bin], op.identity);
    if constexpr (!Op::padded) locks[bin] = unused;
  }

  template <class UpdateBin>
  KILN_FUNCTION void update(const Op& op, int bin, const R& element, const UpdateBin& update_bin) {
    if constexpr (Op::padded) {
      update_bin(reinterpret_cast<R&>(values[bin]), element);
    } else {
      with_lock<false>(&locks[bin], [&](bool first_use) KILN_LAMBDA {
        volatile u32* words = values[bin].words;
        Words<R> old;
#pragma unroll
        for (int k = 0; k < word_count<R>; ++k) old.words[k] = words[k];
        const Words<R> updated = words_of(first_use ? element : op(element, old.value()));
#pragma unroll
        for (int k = 0; k < word_count<R>; ++k) words[k] = updated.words[k];
      });
    }
  }

  KILN_FUNCTION Partial<R> operator[](int bin) const {
    return {load_words(values[bin]), Op::padded || locks[Op::padded ? 0 : bin] != unused};
  }
};

/// Each element is tagged with its position in the target, or -1. `update(position, element)` must be atomic.
template <int Threads, class Elements, class I, class Update>
KILN_FUNCTION void scatter(const Elements& source, I count, const Update& update) {
  for_each_element(source, count, whole_grid<Threads>(), [&](I, const auto& element) KILN_LAMBDA {
    if (element.tag >= 0) update(element.tag, element.value);
  });
}

/// The same through `copies` of the target in each block: a power of two, or 0 for none. A lane keeps to one copy, so
/// with 32 no two lanes of a warp meet in a bin, nor for one-word elements in a bank.
template <int Threads, int Capacity, class Op, class Elements, class I, class Update, class UpdateBin>
KILN_FUNCTION void scatter_through_bins(const Op& op, const Elements& source, I count, int size, int copies,
                                        const Update& update, const UpdateBin& update_bin) {
  __shared__ Bins<Op, Capacity> bins;
  const int own_copy = lane_index() & (copies - 1);
  for (int bin = thread_index(); bin < size * copies; bin += Threads) bins.clear(op, bin);
  __syncthreads();
  scatter<Threads>(source, count, [&](auto position, const typename Op::Value& element) KILN_LAMBDA {
    if (copies == 0) return update(position, element);
    bins.update(op, int(position) * copies + own_copy, element, update_bin);
  });
  if (copies == 0) return;
  __syncthreads();
  for (int position = thread_index(); position < size; position += Threads) {
    auto total = op.nothing();
    for (int k = 0; k < copies; ++k) total = op.merge(total, bins[position * copies + (own_copy ^ k)]);
    if (total.present) update(position, total.value);
  }
}

}  // namespace kiln

// Elements of any type as 32-bit words, which is how they pass between lanes and through shared memory.
#pragma once

#include "specialise/cuda/prelude/hardware.cuh"

namespace kiln {

template <class R>
constexpr int word_count = (sizeof(R) + 3) / 4;

/// Aligned so that it moves in the fewest accesses.
template <class R>
struct alignas(word_count<R> % 4 == 0   ? 16
               : word_count<R> % 2 == 0 ? 8
                                        : 4) Words {
  u32 words[word_count<R>];

  KILN_FUNCTION R value() const {
    R value;
    memcpy(&value, words, sizeof value);
    return value;
  }
};

template <class R>
KILN_FUNCTION Words<R> words_of(R value) {
  Words<R> result = {};
  memcpy(result.words, &value, sizeof value);
  return result;
}

template <class R>
KILN_FUNCTION R load_words(const Words<R>& memory) {
  const Words<R> copy = memory;
  return copy.value();
}

template <class R>
KILN_FUNCTION void store_words(Words<R>& memory, const R& value) {
  const Words<R> copy = words_of(value);
  memory = copy;
}

template <u32 (*Exchange)(u32, int), class R>
KILN_FUNCTION R exchange(const R& value, int lanes) {
  Words<R> moved = words_of(value);
#pragma unroll
  for (int k = 0; k < word_count<R>; ++k) moved.words[k] = Exchange(moved.words[k], lanes);
  return moved.value();
}

template <class R>
KILN_FUNCTION R from_lane(const R& value, int lane) {
  return exchange<word_from_lane>(value, lane);
}

/// The lowest lanes keep their own.
template <class R>
KILN_FUNCTION R from_below(const R& value, int distance) {
  return exchange<word_from_below>(value, distance);
}

/// From the lane whose index differs in one bit.
template <class R>
KILN_FUNCTION R from_partner(const R& value, int bit) {
  return exchange<word_from_partner>(value, bit);
}

/// An array for shared memory. Each word has its own row, so consecutive elements never share a bank.
template <class R, int N>
struct SharedArray {
  u32 rows[word_count<R>][N];

  KILN_FUNCTION R operator[](int position) const {
    Words<R> element;
#pragma unroll
    for (int k = 0; k < word_count<R>; ++k) element.words[k] = rows[k][position];
    return element.value();
  }

  KILN_FUNCTION void set(int position, const R& value) {
    const Words<R> element = words_of(value);
#pragma unroll
    for (int k = 0; k < word_count<R>; ++k) rows[k][position] = element.words[k];
  }
};

}  // namespace kiln

// Accesses of 4, 8 or 16 bytes that stand for several neighbouring scalars.
#pragma once

#include "specialise/cuda/prelude/hardware.cuh"

namespace kiln {

template <int Bytes>
struct alignas(Bytes) Chunk {
  u32 words[Bytes / 4];
};

KILN_FUNCTION bool is_aligned(const void* address, u64 bytes) { return reinterpret_cast<u64>(address) % bytes == 0; }

/// The chunk in which `scalar` lies at byte `At`.
template <int Bytes, int At = 0>
KILN_FUNCTION Chunk<Bytes> load_chunk(const void* scalar) {
  return *reinterpret_cast<const Chunk<Bytes>*>(static_cast<const char*>(scalar) - At);
}

template <class T, int At, int Bytes>
KILN_FUNCTION T part(const Chunk<Bytes>& chunk) {
  if constexpr (sizeof(T) == 8) {
    return bit_cast<T>(u64(chunk.words[At / 4 + 1]) << 32 | chunk.words[At / 4]);
  } else {
    return bit_cast<T>(Unsigned<T>(chunk.words[At / 4] >> At % 4 * 8));
  }
}

template <class T, int Bytes>
KILN_FUNCTION void append(Chunk<Bytes>& chunk, int& at, T scalar) {
  const Ring<T> bits = bit_cast<Unsigned<T>>(scalar);
  chunk.words[at / 4] |= u32(bits) << at % 4 * 8;
  if constexpr (sizeof(T) == 8) chunk.words[at / 4 + 1] = u32(bits >> 32);
  at += sizeof(T);
}

/// Stores scalars that fill a chunk without gaps.
template <class... T>
KILN_FUNCTION void store_chunk(void* first, T... scalars) {
  Chunk<(sizeof(T) + ...)> chunk = {};
  int at = 0;
  (append(chunk, at, scalars), ...);
  *static_cast<decltype(chunk)*>(first) = chunk;
}

}  // namespace kiln

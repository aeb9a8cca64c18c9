// Stores that go past the caches. An ordinary store first reads the line that it writes, which is wasted on a result
// too large to stay there.
#pragma once

#include "specialise/cpu/prelude/loops.hpp"

namespace kiln {

/// Copies to an aligned cache line.
KILN_FUNCTION void stream_line(char* to, const char* from) {
#ifdef __x86_64__
  using Vector = long long __attribute__((vector_size(vector_bytes), may_alias));
  for (i64 done = 0; done < 64; done += vector_bytes) {
    Vector vector;
    __builtin_memcpy(&vector, from + done, vector_bytes);
    Vector* const place = reinterpret_cast<Vector*>(to + done);
#if defined(__clang__)
    __builtin_nontemporal_store(vector, place);
#elif defined(__AVX512F__)
    __builtin_ia32_movntdq512(place, vector);
#elif defined(__AVX2__)
    __builtin_ia32_movntdq256(place, vector);
#else
    __builtin_ia32_movntdq(place, vector);
#endif
  }
#else
  __builtin_memcpy(to, from, 64);
#endif
}

/// The elements from the start of a cache line to `address`.
template <class T>
KILN_FUNCTION i64 past_line(const T* address) {
  return i64(reinterpret_cast<u64>(address) % 64 / sizeof(T));
}

/// Where a loop writes up to `Length` consecutive results: in their place, or in the cache until `flush` streams them.
template <class T, i64 Length>
struct Stream {
  alignas(64) T waiting[Length];

  KILN_FUNCTION T* open(bool streaming, T* place) { return streaming ? waiting : place; }

  KILN_FUNCTION void flush(bool streaming, T* place, i64 count) const {
    if (!streaming) return;
    constexpr i64 line = 64 / sizeof(T);
    i64 done = smaller((line - past_line(place)) % line, count);
    if (done > 0) __builtin_memcpy(place, waiting, done * sizeof(T));
    for (; done + line <= count; done += line) {
      stream_line(reinterpret_cast<char*>(place + done), reinterpret_cast<const char*>(waiting + done));
    }
    if (done < count) __builtin_memcpy(place + done, waiting + done, (count - done) * sizeof(T));
  }
};

/// Like `strips`, but all after the first start at a cache line of the results, which begin at `place`.
template <i64 Length, class T, class F>
KILN_FUNCTION void aligned_strips(const T* place, i64 first, i64 count, const F& f) {
  constexpr i64 line = 64 / sizeof(T);
  i64 length = count <= Length || Length <= line ? Length : Length - past_line(place);
  for (i64 done = 0; done < count; done += length, length = Length) f(first + done, smaller(length, count - done));
}

}  // namespace kiln

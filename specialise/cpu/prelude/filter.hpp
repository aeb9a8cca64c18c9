// Filters, in one pass over memory. A thread packs the kept elements of a chunk within its cache, and takes their
// position from its predecessor.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"
#include "specialise/cpu/prelude/waiting.hpp"

namespace kiln {

/// For each choice among 8 lanes, the numbers of the chosen ones, four bits each.
struct Choices {
  i32 lanes[256] = {};

  constexpr Choices() {
    for (int choice = 0; choice < 256; ++choice) {
      for (int lane = 8; lane-- > 0;) {
        if ((choice >> lane) % 2 != 0) lanes[choice] = lanes[choice] << 4 | lane;
      }
    }
  }
};

/// Copies the elements whose flag is set, and gives their count. It may write up to 16 more.
template <class T>
KILN_FUNCTION i64 pack(const T* from, const i32* flags, i64 count, T* to) {
  i64 kept = 0;
  i64 i = 0;
#ifdef __AVX512F__
  if constexpr (sizeof(T) >= 4) {
    using Words = int __attribute__((vector_size(64)));
    using Longs = long long __attribute__((vector_size(64)));
    constexpr int lanes = 64 / sizeof(T);
    constexpr int not_equal = 4;
    for (; i + 16 <= count; i += 16) {
      Words words;
      __builtin_memcpy(&words, flags + i, 64);
      const u32 keep = __builtin_ia32_cmpd512_mask(words, Words{}, not_equal, 0xffff);
      for (int done = 0; done < 16; done += lanes) {
        const u32 mask = (keep >> done) % (1U << lanes);
        __builtin_memcpy(&words, from + i + done, 64);
        words = lanes == 16 ? __builtin_ia32_compresssi512_mask(words, words, mask)
                            : Words(__builtin_ia32_compressdi512_mask(Longs(words), Longs(words), mask));
        __builtin_memcpy(to + kept, &words, 64);
        kept += __builtin_popcount(mask);
      }
    }
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 4) {
    using Words = int __attribute__((vector_size(32)));
    using Floats = float __attribute__((vector_size(32)));
    static constexpr Choices choices;
    for (; i + 8 <= count; i += 8) {
      Words words;
      __builtin_memcpy(&words, flags + i, 32);
      const int keep = __builtin_ia32_movmskps256(Floats(-words));
      const Words order = (Words{} + choices.lanes[keep]) >> Words{0, 4, 8, 12, 16, 20, 24, 28};
      __builtin_memcpy(&words, from + i, 32);
      words = __builtin_ia32_permvarsi256(words, order);
      __builtin_memcpy(to + kept, &words, 32);
      kept += __builtin_popcount(keep);
    }
  }
#endif
  for (; i < count; ++i) {
    to[kept] = from[i];
    kept += flags[i];
  }
  return kept;
}

/// The span's sink takes a third argument: whether to keep the element. Gives the count of those that are kept.
template <i64 Length, i64 Tiles, class Value, class Span, class Store>
KILN_FUNCTION i64 filter(Team team, i64 size, const Span& span, const Store& store) {
  Relay<i64> relay{0};
  const i64 chunk_length = team.size > 1 ? Length * Tiles : Length;
  deal(team, pieces(size, chunk_length), [=, relay = &relay](i64 chunk) KILN_INLINE {
    const i64 begin = chunk * chunk_length;
    Tile<Value, Length * Tiles> packed;
    i64 kept = 0;
    constexpr i64 strip = smaller(Length, overlapping_strip);
    strips<strip>(begin, smaller(chunk_length, size - begin), [&](i64 first, i64 count) KILN_INLINE {
      Tile<Value, strip> tile;
      alignas(64) i32 flags[strip];
      span(first, count, [&](i64 i, const Value& value, bool keep) KILN_INLINE {
        tile.set(i - first, value);
        flags[i - first] = keep;
      });
      i64 more = -1;
      tile.zip_fields(packed,
                      [&](const auto* from, auto* to) KILN_INLINE { more = pack(from, flags, count, to + kept); });
      // Elements without fields are only counted.
      kept += more >= 0 ? more : pack(flags, flags, count, flags);
    });
    const i64 position = relay->pass(chunk, [&](i64& total) KILN_INLINE { total += kept; });
    store(position, kept, [&](i64 i) KILN_INLINE { return packed[i - position]; });
  });
  return relay.value;
}

}  // namespace kiln

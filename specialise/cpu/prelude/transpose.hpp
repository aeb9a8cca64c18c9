// Maps that read down the columns of an array. They go block by block: a block is read along the array's rows, turned
// in registers, and then read along the result's.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

/// `Side` is a multiple of 16.
template <class T, i64 Side>
struct Block {
  alignas(64) T read[Side][Side];
  alignas(64) T turned[Side][Side];

  /// Makes `turned[i][j]` of `read[j][i]`.
  KILN_FUNCTION void turn(i64 height, i64 width) {
    for (i64 j = 0; j < width; j += lanes) {
      for (i64 i = 0; i < height; i += lanes) turn_square(i, j, typename CountFields<lanes>::Type{});
    }
  }

 private:
  static constexpr int lanes = smaller(16, vector_bytes / sizeof(T));

  /// Each round interleaves the first half of the rows with the second; log2(lanes) rounds make the transpose.
  template <int... K>
  KILN_FUNCTION void turn_square(i64 i, i64 j, FieldList<K...> /*lanes*/) {
    // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias
    typedef T Vector __attribute__((vector_size(lanes * sizeof(T)), may_alias));
    Vector rows[lanes] = {*reinterpret_cast<const Vector*>(&read[j + K][i])...};
#pragma GCC unroll 4
    for (int round = 1; round < lanes; round *= 2) {
      const Vector old[lanes] = {rows[K]...};
#pragma GCC unroll 8
      for (int k = 0; k < lanes / 2; ++k) {
        rows[2 * k] = __builtin_shufflevector(old[k], old[k + lanes / 2], (K / 2 + K % 2 * lanes)...);
        rows[2 * k + 1] = __builtin_shufflevector(old[k], old[k + lanes / 2], (K / 2 + K % 2 * lanes + lanes / 2)...);
      }
    }
    ((*reinterpret_cast<Vector*>(&turned[i + K][j]) = rows[K]), ...);
  }
};

/// Calls `f(outer, top, height, left, width)` for the blocks of `outer` planes. `grain` counts elements. The columns of
/// all blocks but the first are moved left by `skew`, which is less than `Side`.
template <i64 Side, class Threads, class F>
KILN_FUNCTION void map_blocks(Threads threads, i64 outer, Grid plane, i64 skew, i64 grain, const F& f) {
  if (plane.columns <= 0) return;
  const i64 down = pieces(plane.rows, Side);
  const i64 across = pieces(plane.columns + skew, Side);
  share(threads, outer * down * across, larger(1, grain / (Side * Side)), [=](i64 begin, i64 end) KILN_INLINE {
    for (i64 block = begin; block < end; ++block) {
      const i64 top = block % down * Side;
      const i64 left = block / down % across * Side - skew;
      f(block / down / across, top, smaller(Side, plane.rows - top), larger(left, 0),
        smaller(left + Side, plane.columns) - larger(left, 0));
    }
  });
}

}  // namespace kiln

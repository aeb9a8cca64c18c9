// Reading down the columns of an array. A block is read along the array's rows, turned in registers, and then read
// along what were its columns.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

/// The side of the squares that are turned at once.
template <class T>
inline constexpr int square = smaller(16, vector_bytes / sizeof(T));

/// Writes the first `Kept` columns of a square as rows. A *pitch* is the distance between rows. Each round interleaves
/// the first half of the rows with the second; log2 of the side rounds make the transpose.
template <int Kept, class T, int... K>
KILN_FUNCTION void turn_square(const T* from, i64 from_pitch, T* to, i64 to_pitch, FieldList<K...> /*rows*/) {
  constexpr int side = square<T>;
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias
  typedef T Vector __attribute__((vector_size(side * sizeof(T)), may_alias, aligned(1)));
  Vector rows[side] = {*reinterpret_cast<const Vector*>(from + K * from_pitch)...};
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2) {
    const Vector old[side] = {rows[K]...};
#pragma GCC unroll 8
    for (int k = 0; k < side / 2; ++k) {
      rows[2 * k] = __builtin_shufflevector(old[k], old[k + side / 2], (K / 2 + K % 2 * side)...);
      rows[2 * k + 1] = __builtin_shufflevector(old[k], old[k + side / 2], (K / 2 + K % 2 * side + side / 2)...);
    }
  }
#pragma GCC unroll 16
  for (int k = 0; k < Kept; ++k) *reinterpret_cast<Vector*>(to + k * to_pitch) = rows[k];
}

template <class T>
using RowsOfSquare = typename CountFields<square<T>>::Type;

/// `Side` is a multiple of 16.
template <class T, i64 Side>
struct Block {
  alignas(64) T read[Side][Side];
  alignas(64) T turned[Side][Side];

  /// Makes `turned[i][j]` of `read[j][i]`.
  KILN_FUNCTION void turn(i64 height, i64 width) {
    for (i64 j = 0; j < width; j += square<T>) {
      for (i64 i = 0; i < height; i += square<T>)
        turn_square<square<T>>(&read[j][i], Side, &turned[i][j], Side, RowsOfSquare<T>{});
    }
  }
};

/// Up to `Width` rows of up to `Longest` elements, held so that a vector has one element of each row.
template <class T, i64 Longest, i64 Width>
class TurnedRows {
  static constexpr int side = square<T>;
  static constexpr i64 pitch = (pieces(Width * sizeof(T), 64) + 1) * 64 / sizeof(T);

 public:
  /// `of(lane)[k]` is element `k` of a row.
  struct View {
    const T* first;

    [[nodiscard]] KILN_FUNCTION View of(i64 lane) const { return {first + lane}; }
    KILN_FUNCTION T operator[](i64 k) const { return first[k * pitch]; }
  };

  KILN_FUNCTION View take(const T* first, i64 stride, i64 length, i64 count) {
    fill(first, stride, length, count);
    return {turned_};
  }

 private:
  /// The last square of a row overlaps the one before it. Where a row is shorter than a square, its vector runs on
  /// into the next rows, so the last rows are copied one element at a time.
  __attribute__((noinline)) void fill(const T* first, i64 stride, i64 length, i64 count) {
    if (length <= 0) return;
    i64 lane = 0;
    for (; lane + side <= count && (length >= side || side - length <= (count - lane - side) * stride); lane += side) {
      const T* const rows = first + lane * stride;
      if (stride <= 2 * Longest) read_ahead(rows, side * stride);
      if (length <= side / 4) {
        turn_square<side / 4>(rows, stride, turned_ + lane, pitch, RowsOfSquare<T>{});
        continue;
      }
      for (i64 done = 0; done < length; done += side) {
        const i64 k = larger(smaller(done, length - side), 0);
        turn_square<smaller(side, Longest)>(rows + k, stride, turned_ + k * pitch + lane, pitch, RowsOfSquare<T>{});
      }
    }
    for (; lane < count; ++lane) {
      for (i64 k = 0; k < length; ++k) {
        KILN_SCALAR;
        turned_[k * pitch + lane] = first[lane * stride + k];
      }
    }
  }

  alignas(64) T turned_[larger(Longest, side) * pitch];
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

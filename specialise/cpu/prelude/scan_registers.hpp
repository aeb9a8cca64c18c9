// Scans within a vector register, for operators that are one instruction for each field, such as a sum or a maximum.
//
// A vector is combined with itself moved up by one lane, then by two, by four and so on:
//
//   a  b  c  d     ->     a  ab  bc  cd     ->     a  ab  abc  abcd
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

enum class LaneOp { add, multiply, min, max, bit_and, bit_or, bit_xor };

/// The scans of one field. They may read and write a vector past their end, for which a tile has room.
template <LaneOp Op, class T, class Lanes = typename CountFields<smaller(16, vector_bytes / sizeof(T))>::Type>
struct FieldScan;

template <LaneOp Op, class T, int... K>
struct FieldScan<Op, T, FieldList<K...>> {
  static constexpr int lanes = sizeof...(K);
  // NOLINTBEGIN(modernize-use-using): g++ ignores the attribute on a dependent alias
  typedef T Vector __attribute__((vector_size(lanes * sizeof(T)), aligned(1)));
  typedef Unsigned<T> Bits __attribute__((vector_size(lanes * sizeof(T))));
  // NOLINTEND(modernize-use-using)

  /// Scans one stretch, after `before`. The two arrays may be the same if the stretch is all that is needed of them.
  static KILN_FUNCTION void stretch(const T* from, T* to, i64 count, T identity, T before) {
    Vector carry = {(void(K), before)...};
    for (i64 i = 0; i < count; i += lanes) {
      const Vector own = scanned<false>(*reinterpret_cast<const Vector*>(from + i), identity, Bits{});
      *reinterpret_cast<Vector*>(to + i) = apply(carry, own);
      carry = apply(carry, __builtin_shufflevector(own, own, (K * 0 + lanes - 1)...));
    }
  }

  /// Scans each row of `length` among `count` elements. Several short rows share a vector.
  static KILN_FUNCTION void rows(const T* from, T* to, i64 count, i64 length, T identity) {
    if (length > lanes) {
      for (i64 i = 0; i < count; i += length) stretch(from + i, to + i, length, identity, identity);
      return;
    }
    const Bits columns = {Unsigned<T>(u8(K) % u8(length))...};
    const i64 step = lanes / length * length;
    for (i64 i = 0; i < count; i += step)
      *reinterpret_cast<Vector*>(to + i) = scanned<true>(*reinterpret_cast<const Vector*>(from + i), identity, columns);
  }

 private:
  /// With `Rows`, each lane takes only what comes from its own row.
  template <bool Rows, int Distance = 1>
  static KILN_FUNCTION Vector scanned(Vector x, T identity, Bits columns) {
    if constexpr (Distance < lanes) {
      const Vector nothing = {(void(K), identity)...};
      Vector moved = __builtin_shufflevector(nothing, x, (K + lanes - Distance)...);
      if constexpr (Rows) moved = columns >= Distance ? moved : nothing;
      return scanned<Rows, 2 * Distance>(apply(moved, x), identity, columns);
    } else {
      return x;
    }
  }

  /// As the scalar functions: integers wrap, and the extremes of floating numbers keep NaNs and put -0 below 0.
  static KILN_FUNCTION Vector apply(Vector a, Vector b) {
    // clang-format off
    if constexpr (Op == LaneOp::bit_and) return a & b;
    if constexpr (Op == LaneOp::bit_or) return a | b;
    if constexpr (Op == LaneOp::bit_xor) return a ^ b;
    if constexpr (is_floating<T>) {
      if constexpr (Op == LaneOp::add) return a + b;
      if constexpr (Op == LaneOp::multiply) return a * b;
      if constexpr (Op == LaneOp::max) { a = -a; b = -b; }
      const auto least = Vector(Bits(a < b ? a : b) | Bits(b < a ? b : a));
      return Op == LaneOp::max ? -least : least;
    } else {
      if constexpr (Op == LaneOp::add) return Vector(Bits(a) + Bits(b));
      if constexpr (Op == LaneOp::multiply) return Vector(Bits(a) * Bits(b));
      return Op == LaneOp::max ? (a < b ? b : a) : (a < b ? a : b);
    }
    // clang-format on
  }
};

/// A method of scanning a tile (see scan.hpp), with an operation for each field.
template <class Value, class Fields, LaneOp... Ops>
struct InRegisters;

template <class... T, int... K, LaneOp... Ops>
struct InRegisters<Record<T...>, FieldList<K...>, Ops...> {
  static constexpr i64 room = 1;

  Record<T...> identity;

  template <i64 Length, class Span, class Combine>
  KILN_FUNCTION void scan(Tile<Record<T...>, Length>& tile, const Span& span, i64 first, i64 count,
                          const Combine& /*combine*/) const {
    Record<T...> before = identity;
    strips<overlapping_strip>(0, count, [&](i64 done, i64 more) KILN_INLINE {
      span(first + done, more, [&](i64 i, const Record<T...>& value) KILN_INLINE { tile.set(i - first, value); });
      (FieldScan<Ops, typename Held<T>::Type>::stretch(array_of<K>(tile) + done, array_of<K>(tile) + done, more,
                                                       get<K>(identity), get<K>(before)),
       ...);
      before = tile[done + more - 1];
    });
  }

  template <class Rows, class Combine>
  KILN_FUNCTION void scan_rows(Rows& from, Rows& to, i64 count, i64 length, const Combine& /*combine*/) const {
    (FieldScan<Ops, typename Held<T>::Type>::rows(array_of<K>(from), array_of<K>(to), count, length, get<K>(identity)),
     ...);
  }

 private:
  template <int Position, class U, i64 Length>
  static KILN_FUNCTION auto* array_of(TileField<Position, U, Length>& field) {
    return +field.at;
  }
};

template <LaneOp... Ops, class Value>
KILN_FUNCTION auto in_registers(const Value& identity) {
  return InRegisters<Value, decltype(fields_of(identity)), Ops...>{identity};
}

}  // namespace kiln

// Records that wait between two loops, laid out so that both loops vectorise.
#pragma once

#include "specialise/cpu/prelude/loops.hpp"

namespace kiln {

/// How a scalar is held in an array of lanes. Bytes for booleans would make every vector four times as long.
template <class T>
struct Held {
  using Type = T;
};

template <>
struct Held<bool> {
  using Type = i32;
};

/// The padding keeps the arrays of a tile out of each other's cache sets, and takes a vector that runs over the end.
template <int Position, class T, i64 Length>
struct TileField {
  alignas(64) typename Held<T>::Type at[Length + 16];
};

template <int... Positions>
struct FieldList {};

template <int Count, int... Positions>
struct CountFields : CountFields<Count - 1, Count - 1, Positions...> {};

template <int... Positions>
struct CountFields<0, Positions...> {
  using Type = FieldList<Positions...>;
};

template <class... T>
typename CountFields<sizeof...(T)>::Type fields_of(const Record<T...>&);

/// An array of records, as one array for each field. It starts uninitialised.
template <class Value, i64 Length, class Fields = decltype(fields_of(Value{}))>
struct Tile;

template <class... T, i64 Length, int... K>
struct Tile<Record<T...>, Length, FieldList<K...>> : TileField<K, T, Length>... {
  using Value = Record<T...>;
  static constexpr i64 length = Length;

  KILN_FUNCTION Value operator[]([[maybe_unused]] i64 i) const { return Value{T(TileField<K, T, Length>::at[i])...}; }

  KILN_FUNCTION void set([[maybe_unused]] i64 i, [[maybe_unused]] const Value& value) {
    ((TileField<K, T, Length>::at[i] = get<K>(value)), ...);
  }

  /// Takes `count` elements from a span, and puts them at the start.
  template <class Span>
  KILN_FUNCTION void fill(const Span& span, i64 first, i64 count) {
    span(first, count, [&](i64 i, const Value& value) KILN_INLINE { set(i - first, value); });
  }

  /// Calls `f` with each field's array in this tile and in another.
  template <i64 OtherLength, class F>
  KILN_FUNCTION void zip_fields([[maybe_unused]] Tile<Value, OtherLength>& other, [[maybe_unused]] const F& f) const {
    (f(TileField<K, T, Length>::at, static_cast<TileField<K, T, OtherLength>&>(other).at), ...);
  }
};

/// A fold of no or some elements. An operator need have no neutral element, and sees none but the user's.
template <class Value>
struct Partial {
  Value value{};
  bool present = false;

  template <class Combine>
  KILN_FUNCTION void append(const Value& next, const Combine& combine) {
    value = present ? combine(value, next) : next;
    present = true;
  }
};

/// The total of a long sequence, for an operator that rounds. Were each value added to one total, the errors would pile
/// up with their count. So values are added in short runs, and only the runs to each other. It starts uninitialised.
template <class Value>
struct RunningTotal {
  static constexpr i64 run = 256;

  Value early;   ///< Of the whole runs.
  Value recent;  ///< Of the values after them.

  /// Takes the value that has `index` others before it, and gives the total so far.
  template <class Combine>
  KILN_FUNCTION Value append(i64 index, const Value& next, const Combine& combine) {
    recent = index % run == 0 ? next : combine(recent, next);
    const Value all = index < run ? recent : combine(early, recent);
    if ((index + 1) % run == 0) early = all;
    return all;
  }
};

/// How many parts' results of this size may lie on the stack.
constexpr i64 most_parts(i64 bytes) { return larger(2, smaller(1024, (i64(1) << 18) / bytes)); }

}  // namespace kiln

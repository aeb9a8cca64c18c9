// Stable sorts of rows. A thread takes a *batch* of neighbouring rows into its own memory, sorts each, and stores them.
//
// The runtime sorts plain unsigned words, with vectors (runtime/host/sort.cpp). What the words are depends on the keys:
//
// - Where each element can be made again from its key, as most numbers can, the keys alone are sorted. Equal keys are
//   then equal elements, so their order does not matter.
// - Otherwise a word is a key and then its element's position, which keeps equal keys in their order.
// - Long rows whose keys differ in only a few bits need no words. Their elements are counted into place.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

/// Whether an element is one number, of its key's size.
template <class Value, class Bits>
inline constexpr bool is_like_key = false;
template <class T, class Bits>
inline constexpr bool is_like_key<Record<T>, Bits> = sizeof(T) == sizeof(Bits) && T(2) != T(1);

/// The number that has this key in the usual order. It is a guess, which the sort checks: -0 has the key of 0.
template <class T>
KILN_FUNCTION T number_with_key(Unsigned<T> key) {
  constexpr auto sign = Unsigned<T>(Unsigned<T>(1) << (width<T> - 1));
  if constexpr (is_floating<T>) return bit_cast<T>(key < sign ? Unsigned<T>(-key) : Unsigned<T>(key ^ sign));
  return T(is_signed<T> ? key ^ sign : key);
}

/// What the keys of a batch have in common.
struct KeySurvey {
  u64 set = 0;    ///< The bits that are set in some key.
  u64 clear = 0;  ///< Those that are clear in some.
  u64 lost = 0;   ///< Zero if each element can be made again from its key.
};

template <class Value, class Key>
struct SortBatch {
  using Bits = decltype(static_cast<const Key*>(nullptr)->operator()(Value{}));
  using Word = decltype(Bits() + 0U);

  Team team;
  i64 grain;
  Key key;
  i64 rows;
  i64 length;
  u64* words;
  Value* spare;  ///< It has room for as many words too.
  Value* values;

  /// Takes `count` elements from a span, and puts them from `place` on.
  template <class Span>
  KILN_FUNCTION void take(const Span& span, i64 first, i64 count, i64 place, KeySurvey& survey) const {
    Bits set = 0;
    Bits clear = 0;
    Bits lost = 0;
    span(first, count, [&](i64 i, const Value& value) KILN_INLINE {
      const Bits bits = key(value);
      values[place + i - first] = value;
      set |= bits;
      clear |= Bits(~bits);
      if constexpr (is_like_key<Value, Bits>) {
        reinterpret_cast<Word*>(words)[place + i - first] = bits;
        lost |= bit_cast<Bits>(number_with_key<decltype(Value::first)>(bits)) ^ bit_cast<Bits>(value.first);
      }
    });
    survey = {survey.set | set, survey.clear | clear, survey.lost | lost};
  }

  /// Gives the address of the sorted rows.
  [[nodiscard]] KILN_FUNCTION const Value* sort(const KeySurvey& survey) const {
    const u64 varying = survey.set & survey.clear;
    if (varying == 0 || length == 1) return values;
    const int low = __builtin_ctzll(varying);
    const int high = 64 - __builtin_clzll(varying);
    const bool by_keys = is_like_key<Value, Bits> && survey.lost == 0;
    const i64 passes = pieces(high - low, digit_bits);
    if (passes <= (by_keys ? 1 : 2) && length > passes * digits) {
      for (i64 first = 0; first < rows * length; first += length) {
        for (int pass = 0; pass < passes; ++pass)
          count_into_place((pass == 0 ? values : spare) + first, (pass == 0 ? spare : values) + first,
                           low + pass * digit_bits);
      }
      return passes == 1 ? spare : values;
    }
    if constexpr (is_like_key<Value, Bits>) {
      if (by_keys) {
        team.host->sort(words, spare, sizeof(Word), rows, length, team.size);
        each([*this](i64 i) KILN_INLINE {
          values[i] = {number_with_key<decltype(Value::first)>(Bits(reinterpret_cast<const Word*>(words)[i]))};
        });
        return values;
      }
    }
    sort_with_positions(low, high);
    return spare;
  }

 private:
  static constexpr int digit_bits = 8;
  static constexpr i64 digits = i64(1) << digit_bits;

  template <class F>
  KILN_FUNCTION void each(const F& f) const {
    share(team, rows * length, grain, [=](i64 begin, i64 end) KILN_INLINE {
      KILN_INDEPENDENT
      for (i64 i = begin; i < end; ++i) f(i);
    });
  }

  /// One pass of a radix sort over one row. Each thread counts and then moves a part of it.
  __attribute__((noinline)) void count_into_place(const Value* from, Value* to, int shift) const {
    const i64 part_size = part_length(length, grain, smaller(team.size, 64));
    const i64 parts = pieces(length, part_size);
    auto* const places = static_cast<i64(*)[digits]>(__builtin_alloca(parts * digits * sizeof(i64)));
    __builtin_memset(places, 0, parts * digits * sizeof(i64));
    const auto each_part = [&](const auto& visit) KILN_INLINE {
      deal(team, parts, [=, *this](i64 part) KILN_INLINE {
        const i64 end = smaller(length, (part + 1) * part_size);
        for (i64 i = part * part_size; i < end; ++i)
          visit(places[part][(u64(key(from[i])) >> shift) % digits], from[i]);
      });
    };
    each_part([](i64& tally, const Value& /*value*/) KILN_INLINE { ++tally; });
    for (i64 digit = 0, place = 0; digit < digits; ++digit) {
      for (i64 part = 0; part < parts; ++part) {
        KILN_SCALAR;
        place += places[part][digit];
        places[part][digit] = place - places[part][digit];
      }
    }
    each_part([to](i64& place, const Value& value) KILN_INLINE { to[place++] = value; });
  }

  /// The keys differ only from bit `low` up to `high`. Leaves the elements in `spare`.
  KILN_FUNCTION void sort_with_positions(int low, int high) const {
    const int position_bits = 64 - __builtin_clzll(rows * length - 1);
    const int shift = int(larger(low, high + position_bits - 64));
    each([=, *this](i64 i) KILN_INLINE { words[i] = u64(key(values[i])) >> shift << position_bits | i; });
    team.host->sort(words, spare, sizeof(u64), rows, length, team.size);
    if constexpr (sizeof(Bits) >= 4) {
      for (i64 first = 0; shift > low && first < rows * length; first += length)
        break_ties(words + first, length, position_bits, low, shift);
    }
    const u64 positions = (u64(1) << position_bits) - 1;
    each([=, *this](i64 i) KILN_INLINE {
      KILN_SCALAR;
      spare[i] = values[words[i] & positions];
    });
  }

  /// The words had no room for the bits of their keys below `high`. Those that tie are sorted again by these.
  __attribute__((noinline)) void break_ties(u64* sorted, i64 count, int position_bits, int low, int high) const {
    const int shift = int(larger(low, high + position_bits - 64));
    for (i64 begin = 0, end = 1; end < count; begin = end++) {
      while (end < count && (sorted[begin] ^ sorted[end]) >> position_bits == 0) ++end;
      if (end - begin == 1) continue;
      u64 disorder = 0;
      for (i64 i = begin; i < end; ++i) {
        KILN_SCALAR;
        const u64 position = sorted[i] & ((u64(1) << position_bits) - 1);
        sorted[i] = u64(key(values[position])) >> shift << position_bits | position;
        disorder |= i > begin && sorted[i] < sorted[i - 1];
      }
      if (disorder != 0) team.host->sort(sorted + begin, spare, sizeof(u64), 1, end - begin, team.size);
      if (shift > low) break_ties(sorted + begin, end - begin, position_bits, low, shift);
    }
  }
};

/// The memory of the threads. Each has room for `capacity` elements, a multiple of 16 that holds at least one row.
struct SortMemory {
  void* start;
  i64 capacity;
  i64 element_bytes;  ///< Enough for a word, an element, and the larger of the two.
};

/// `source` and `target` are the spaces of `row` and `store`. Each is the rows' own, or a line of all their elements.
template <class Value, class Source, class Target, class Row, class Key, class Store>
KILN_FUNCTION void sort(Team team, i64 rows, i64 length, i64 grain, SortMemory memory, Source source, const Row& row,
                        const Key& key, Target target, const Store& store) {
  if (rows <= 0 || length <= 0) return;
  const Teams teams = divide_team(team, rows, f64(length) / f64(grain));
  // The runtime sorts up to 16 short rows side by side.
  const i64 fitting = memory.capacity / length;
  const i64 batch_rows = fitting < 16 ? fitting : fitting / 16 * 16;
  const i64 threads = smaller(teams.rows.size, smaller(pieces(rows, batch_rows), pieces(rows * length, grain)));
  i64 taken = 0;
  deal(teams.rows, threads, [=, taken = &taken](i64 thread) KILN_INLINE {
    char* const own = static_cast<char*>(memory.start) + thread * memory.capacity * memory.element_bytes;
    auto* const spare = reinterpret_cast<Value*>(own + memory.capacity * sizeof(u64));
    auto* const values = reinterpret_cast<Value*>(own + memory.capacity * (memory.element_bytes - sizeof(Value)));
    const Team within = {team.host, teams.within.size};
    for (i64 top = 0; (top = __atomic_fetch_add(taken, batch_rows, __ATOMIC_RELAXED)) < rows;) {
      const SortBatch<Value, Key> batch = {
          within, grain, key, smaller(batch_rows, rows - top), length, reinterpret_cast<u64*>(own), spare, values};
      const i64 origin = top * length;
      KeySurvey survey;
      share(within, batch.rows * length, grain, [=, survey = &survey](i64 begin, i64 end) KILN_INLINE {
        KeySurvey part;
        source.walk(origin + begin, origin + end, [&](i64 r, i64 first, i64 count) KILN_INLINE {
          batch.take(row(r), first, count, r * source.columns + first - origin, part);
        });
        __atomic_fetch_or(&survey->set, part.set, __ATOMIC_RELAXED);
        __atomic_fetch_or(&survey->clear, part.clear, __ATOMIC_RELAXED);
        __atomic_fetch_or(&survey->lost, part.lost, __ATOMIC_RELAXED);
      });
      const Value* const sorted = batch.sort(survey);
      share(within, batch.rows * length, grain, [=](i64 begin, i64 end) KILN_INLINE {
        target.walk(origin + begin, origin + end, [&](i64 r, i64 first, i64 count) KILN_INLINE {
          store(r)(first, count, [&](i64 i) KILN_INLINE { return sorted[r * target.columns - origin + i]; });
        });
      });
    }
  });
}

}  // namespace kiln

// A stable radix sort. Large ranges are split by their first digit until they fit in a core's cache, where they are
// sorted from the last digit. Bits in which no two keys differ are skipped.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

/// Elements move between two arrays, and each range is stored as soon as it is sorted.
template <i64 Cached, class Value, class Key, class Store>
struct Sorter {
  static constexpr int digit_bits = 8;
  static constexpr i64 digits = i64(1) << digit_bits;
  static constexpr i64 most_passes = 4;
  static constexpr i64 few = 24;
  static constexpr i64 most_threads = 64;

  Key key;
  Store store;
  i64 grain;

  /// Sorts `count` elements from position `first` in `from`, whose keys differ only in the bits of `varying`.
  __attribute__((noinline)) void sort(Team team, Value* from, Value* spare, i64 first, i64 count, u64 varying) const {
    if (varying != 0 && count > few) {
      const int low = __builtin_ctzll(varying);
      const int high = 64 - __builtin_clzll(varying);
      const int passes = int(pieces(high - low, digit_bits));
      if (count > Cached || passes > most_passes || count < passes * digits / 8) {
        split(team, from, spare, first, count, varying, int(larger(high - digit_bits, 0)));
        return;
      }
      if (sort_digits(from + first, spare + first, count, low, passes)) from = spare;
    } else if (varying != 0) {
      insert(from + first, count);
    }
    share(team, count, grain, [from, first, store = store](i64 begin, i64 end) KILN_INLINE {
      store(first + begin, end - begin, [&](i64 i) KILN_INLINE { return from[i]; });
    });
  }

 private:
  [[nodiscard]] KILN_FUNCTION i64 digit(const Value& value, int shift) const {
    return (u64(key(value)) >> shift) % digits;
  }

  void insert(Value* values, i64 count) const {
    for (i64 i = 1; i < count; ++i) {
      const Value value = values[i];
      i64 place = i;
      for (; place > 0 && key(value) < key(values[place - 1]); --place) values[place] = values[place - 1];
      values[place] = value;
    }
  }

  /// Says whether the result is in `to`.
  bool sort_digits(Value* from, Value* to, i64 count, int low, int passes) const {
    for (int pass = 0; pass < passes; ++pass) {
      const int shift = low + pass * digit_bits;
      i64 places[digits] = {};
      for (i64 i = 0; i < count; ++i) ++places[digit(from[i], shift)];
      for (i64 d = 0, place = 0; d < digits; ++d) {
        place += places[d];
        places[d] = place - places[d];
      }
      for (i64 i = 0; i < count; ++i) to[places[digit(from[i], shift)]++] = from[i];
      Value* const emptied = from;
      from = to;
      to = emptied;
    }
    return passes % 2 != 0;
  }

  void split(Team team, Value* from, Value* to, i64 first, i64 count, u64 varying, int shift) const {
    const i64 length = part_length(count, grain, smaller(team.size, most_threads));
    const i64 parts = pieces(count, length);
    auto* const places = static_cast<i64(*)[digits]>(__builtin_alloca(parts * digits * sizeof(i64)));
    const auto each_part = [&](const auto& visit) KILN_INLINE {
      deal(team, parts, [=, *this](i64 part) KILN_INLINE {
        i64* const own = places[part];
        const i64 end = first + smaller(count, (part + 1) * length);
        for (i64 i = first + part * length; i < end; ++i) visit(own[digit(from[i], shift)], from[i]);
      });
    };
    __builtin_memset(places, 0, parts * digits * sizeof(i64));
    each_part([](i64& tally, const Value& /*value*/) KILN_INLINE { ++tally; });
    i64 starts[digits + 1];
    for (i64 d = 0, place = first; d < digits; ++d) {
      starts[d] = place;
      for (i64 part = 0; part < parts; ++part) {
        place += places[part][d];
        places[part][d] = place - places[part][d];
      }
    }
    starts[digits] = first + count;
    each_part([to](i64& place, const Value& value) KILN_INLINE { to[place++] = value; });

    // A range that is too large for one thread's share gets all threads, after the others.
    const u64 rest = varying & ((u64(1) << shift) - 1);
    const i64 large = parts > 1 ? larger(Cached, count / (2 * team.size)) : count;
    deal(parts > 1 ? team : Team{}, digits, [&](i64 d) {
      const i64 size = starts[d + 1] - starts[d];
      if (size > 0 && size <= large) sort({}, to, from, starts[d], size, rest);
    });
    for (i64 d = 0; d < digits; ++d) {
      if (starts[d + 1] - starts[d] > large) sort(team, to, from, starts[d], starts[d + 1] - starts[d], rest);
    }
  }
};

/// `memory` has room for twice the elements.
template <i64 Cached, class Value, class Span, class Key, class Store>
KILN_FUNCTION void sort(Team team, i64 size, i64 grain, void* memory, const Span& span, const Key& key,
                        const Store& store) {
  if (size <= 0) return;
  Value* const values = static_cast<Value*>(memory);
  using Bits = decltype(key(*values));
  u64 seen[2] = {};  // The bits that are set in some key, and those that are clear in some.
  share(team, size, grain, [=, seen = +seen](i64 begin, i64 end) KILN_INLINE {
    Bits set = 0;
    Bits clear = 0;
    span(begin, end - begin, [&](i64 i, const Value& value) KILN_INLINE {
      values[i] = value;
      set |= key(value);
      clear |= Bits(~key(value));
    });
    __atomic_fetch_or(&seen[0], set, __ATOMIC_RELAXED);
    __atomic_fetch_or(&seen[1], clear, __ATOMIC_RELAXED);
  });
  Sorter<Cached, Value, Key, Store>{key, store, grain}.sort(team, values, values + size, 0, size, seen[0] & seen[1]);
}

}  // namespace kiln

// Scans along the last axis, in one pass over memory. A thread scans the tiles of a chunk within its cache, takes the
// total of all earlier chunks from its predecessor, and adds that while it stores. Short rows need no totals: a tile
// holds several whole ones.
//
// A *method* scans one tile. There is one here for any operator, and a faster one in scan_registers.hpp.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"
#include "specialise/cpu/prelude/waiting.hpp"

namespace kiln {

/// Brent and Kung's inclusive scan, in place: pairs are summed and scanned, and then give the prefixes between them.
/// Each level is a loop that vectorises for any operator. The levels follow each other in the tile.
template <class Levels, class Combine>
KILN_FUNCTION void scan_by_levels(Levels& levels, i64 count, const Combine& combine) {
  i64 depth = 0;
  i64 from = 0;
  for (; count >> depth > 16; ++depth) {
    const i64 length = count >> depth;
    const i64 to = from + length;
    KILN_INDEPENDENT
    for (i64 i = 0; i < length / 2; ++i) levels.set(to + i, combine(levels[from + 2 * i], levels[from + 2 * i + 1]));
    from = to;
  }
  auto prefix = levels[from];
  for (i64 i = 1; i < count >> depth; ++i) levels.set(from + i, prefix = combine(prefix, levels[from + i]));
  while (depth-- > 0) {
    const i64 length = count >> depth;
    const i64 to = from - length;
    // A pair's second element is known. The first is found after it, so that the stores fill whole vectors.
    KILN_INDEPENDENT
    for (i64 i = 0; i < (length - 1) / 2; ++i) {
      const auto known = levels[from + i];
      const auto next = combine(known, levels[to + 2 * i + 2]);
      levels.set(to + 2 * i + 1, known);
      levels.set(to + 2 * i + 2, next);
    }
    if (length % 2 == 0) levels.set(from - 1, levels[from - 1 + length / 2]);
    from = to;
  }
}

/// An inclusive scan in place, of four stretches at once so that no step waits for the one before.
template <class Values, class Combine>
KILN_FUNCTION void scan_by_stretches(Values& values, i64 count, const Combine& combine) {
  constexpr i64 stretches = 4;
  const i64 length = count / stretches;
  if (length > 0) {
    typename Values::Value sums[stretches];
    for (i64 k = 0; k < stretches; ++k) sums[k] = values[k * length];
#pragma GCC unroll 2
    for (i64 i = 1; i < length; ++i) {
      KILN_SCALAR;
#pragma GCC unroll 4
      for (i64 k = 0; k < stretches; ++k)
        values.set(k * length + i, sums[k] = combine(sums[k], values[k * length + i]));
    }
#pragma GCC unroll 1
    for (i64 first = length; first < stretches * length; first += length) {
      const auto before = values[first - 1];
      KILN_INDEPENDENT
      for (i64 i = first; i < first + length; ++i) values.set(i, combine(before, values[i]));
    }
  }
  for (i64 i = larger(1, stretches * length); i < count; ++i) values.set(i, combine(values[i - 1], values[i]));
}

/// The method for any operator.
struct InTiles {
  /// Before AVX-512, parting a vector's even lanes from its odd ones costs more than scalar code does.
  static constexpr bool by_levels = vector_bytes == 64;
  /// How many times longer than its elements a tile must be.
  static constexpr i64 room = by_levels ? 2 : 1;

  /// Fills a tile with the scan of `count` elements of a span.
  template <class Values, class Span, class Combine>
  KILN_FUNCTION void scan(Values& tile, const Span& span, i64 first, i64 count, const Combine& combine) const {
    tile.fill(span, first, count);
    if constexpr (by_levels) {
      scan_by_levels(tile, count, combine);
    } else {
      scan_by_stretches(tile, count, combine);
    }
  }

  /// Scans each row of `length` among `count` elements. Four go side by side, so that no step waits for the last.
  template <class Rows, class Combine>
  KILN_FUNCTION void scan_rows(Rows& from, Rows& to, i64 count, i64 length, const Combine& combine) const {
    constexpr i64 together = sizeof(typename Rows::Value) <= 8 ? 4 : 1;
    for (i64 first = 0; first < count; first += together * length) {
      i64 starts[together];
      typename Rows::Value sums[together];
      for (i64 k = 0; k < together; ++k) {
        starts[k] = smaller(first + k * length, count - length);
        to.set(starts[k], sums[k] = from[starts[k]]);
      }
#pragma GCC unroll 1
      for (i64 i = 1; i < length; ++i) {
        KILN_SCALAR;
        for (i64 k = 0; k < together; ++k) to.set(starts[k] + i, sums[k] = combine(sums[k], from[starts[k] + i]));
      }
    }
  }
};

/// Scans rows of at most `Length` elements. `source` and `target` are the spaces of `row` and `store`. Each is the
/// rows' own, or a line of all their elements.
template <i64 Length, class Value, class Source, class Row, class Target, class Store, class Method, class Combine>
KILN_FUNCTION void scan_short_rows(Team team, i64 rows, i64 length, i64 grain, Source source, const Row& row,
                                   Target target, const Store& store, const Method& method, const Combine& combine) {
  if (length <= 0) return;
  const i64 tile_rows = Length / length;
  share(team, rows, larger(1, grain / Length) * tile_rows, [=](i64 begin, i64 end) KILN_INLINE {
    for (i64 top = begin; top < end; top += tile_rows) {
      const i64 origin = top * length;
      const i64 size = smaller(tile_rows, end - top) * length;
      Tile<Value, Length> elements;
      Tile<Value, Length> prefixes;
      source.walk(origin, origin + size, [&](i64 r, i64 first, i64 count) KILN_INLINE {
        const i64 shift = r * source.columns - origin;
        row(r)(first, count, [&](i64 i, const Value& value) KILN_INLINE { elements.set(i + shift, value); });
      });
      method.scan_rows(elements, prefixes, size, length, combine);
      target.walk(origin, origin + size, [&](i64 r, i64 first, i64 count) KILN_INLINE {
        const i64 shift = r * target.columns - origin;
        store(r)(first, count, [&](i64 i) KILN_INLINE { return prefixes[i + shift]; });
      });
    }
  });
}

/// Scans one row, after `initial` if that is present, and gives the total. An exclusive scan has an initial value.
/// `Rounds` says whether the operator does.
template <i64 Length, i64 Tiles, bool Exclusive, bool Rounds, class Value, class Span, class Store, class Method,
          class Combine>
KILN_FUNCTION Value scan(Team team, i64 size, const Partial<Value>& initial, const Span& span, const Store& store,
                         const Method& method, const Combine& combine) {
  Relay<Partial<Value>> relay{initial};
  RunningTotal<Value> chunks;
  if (Rounds && Exclusive) chunks.append(0, initial.value, combine);
  const i64 chunk_length = team.size > 1 ? Length * Tiles : Length;
  deal(team, pieces(size, chunk_length), [=, relay = &relay, chunks = &chunks](i64 chunk) KILN_INLINE {
    const i64 begin = chunk * chunk_length;
    const i64 extent = smaller(chunk_length, size - begin);
    Tile<Value, Method::room * Length> tiles[Tiles];
    Partial<Value> total;
    strips<Length>(0, extent, [&](i64 first, i64 count) KILN_INLINE {
      auto& tile = tiles[first / Length];
      method.scan(tile, span, begin + first, count, combine);
      total.append(tile[count - 1], combine);
    });
    Partial<Value> before = relay->pass(chunk, [&](auto& all) KILN_INLINE {
      if constexpr (Rounds) {
        all = {chunks->append(chunk + Exclusive, total.value, combine), true};
      } else {
        all.append(total.value, combine);
      }
    });
    strips<Length>(0, extent, [&](i64 first, i64 count) KILN_INLINE {
      const auto& tile = tiles[first / Length];
      Tile<Value, Length + 1> prefixes;
      if constexpr (Exclusive) prefixes.set(0, before.value);
      KILN_INDEPENDENT
      for (i64 i = 0; i < count; ++i) {
        prefixes.set(i + Exclusive, Exclusive || before.present ? combine(before.value, tile[i]) : tile[i]);
      }
      store(begin + first, count, [&](i64 i) KILN_INLINE { return prefixes[i - begin - first]; });
      before = {prefixes[count - 1 + Exclusive], true};
    });
  });
  return relay.value.value;
}

}  // namespace kiln

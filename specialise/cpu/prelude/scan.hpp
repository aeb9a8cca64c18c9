// Scans along the last axis, in one pass over memory. A thread scans the tiles of a chunk within its cache, takes the
// total of all earlier chunks from its predecessor, and adds that while it stores.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"
#include "specialise/cpu/prelude/waiting.hpp"

namespace kiln {

/// Brent and Kung's inclusive scan, in place: pairs are summed and scanned, and then give the prefixes between them.
/// Each level is a loop that vectorises for any operator. The levels follow each other in the tile.
template <class Levels, class Combine>
KILN_FUNCTION void scan_tile(Levels& levels, i64 count, const Combine& combine) {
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

/// Scans one row, after `initial` if that is present, and gives the total. An exclusive scan has an initial value.
template <i64 Length, i64 Tiles, bool Exclusive, class Value, class Span, class Store, class Combine>
KILN_FUNCTION Value scan(Team team, i64 size, const Partial<Value>& initial, const Span& span, const Store& store,
                         const Combine& combine) {
  Relay<Partial<Value>> relay{initial};
  const i64 chunk_length = team.size > 1 ? Length * Tiles : Length;
  deal(team, pieces(size, chunk_length), [=, relay = &relay](i64 chunk) KILN_INLINE {
    const i64 begin = chunk * chunk_length;
    const i64 extent = smaller(chunk_length, size - begin);
    Tile<Value, 2 * Length> tiles[Tiles];
    Partial<Value> total;
    strips<Length>(0, extent, [&](i64 first, i64 count) KILN_INLINE {
      auto& tile = tiles[first / Length];
      tile.fill(span, begin + first, count);
      scan_tile(tile, count, combine);
      total.append(tile[count - 1], combine);
    });
    Partial<Value> before = relay->pass(chunk, [&](auto& all) KILN_INLINE { all.append(total.value, combine); });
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

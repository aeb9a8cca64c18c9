// Inclusive scans along an axis other than the last: strips of columns go down the rows side by side.
#pragma once

#include "specialise/cpu/prelude/fold_lanes.hpp"

namespace kiln {

/// Scans `count` columns down the rows from `top`. Threads take parts of the rows, and go through them twice: first
/// for their totals alone.
template <i64 Width, class Value, class Row, class Store, class Combine>
KILN_FUNCTION void scan_strip(Team team, i64 top, i64 rows, i64 grain, i64 first, i64 count, const Row& row,
                              const Store& store, const Combine& combine) {
  using Lanes = Tile<Value, Width>;
  Lanes totals[most_parts(sizeof(Lanes))];
  const i64 length = part_length(rows, grain, team.size > 1 ? smaller(4 * team.size, most_parts(sizeof(Lanes))) : 1);
  const i64 parts = pieces(rows, length);
  for (int pass = 0; pass < 2; ++pass) {
    const bool storing = pass == 1;
    deal(team, storing ? parts : parts - 1, [=, totals = +totals](i64 part) KILN_INLINE {
      Lanes sums;
      bool fresh = !storing || part == 0;
      if (!fresh) append_lanes(sums, true, totals[part - 1], count, combine);
      for (i64 r = top + part * length; r < top + smaller(rows, (part + 1) * length); ++r, fresh = false) {
        row(r)(first, count, [&](i64 i, const Value& value) KILN_INLINE {
          sums.set(i - first, fresh ? value : combine(sums[i - first], value));
        });
        if (storing) store(r)(first, count, [&](i64 i) KILN_INLINE { return sums[i - first]; });
      }
      if (!storing) totals[part] = sums;
    });
    for (i64 part = 1; !storing && part < parts - 1; ++part) {
      for (i64 i = 0; i < count; ++i) totals[part].set(i, combine(totals[part - 1][i], totals[part][i]));
    }
  }
}

/// The rows of `row` and `store` count through the outer axis and the scanned one. `grain` counts elements.
template <i64 Width, class Value, class Row, class Store, class Combine>
KILN_FUNCTION void scan_lanes(Team team, i64 outer, i64 rows, i64 columns, i64 grain, const Row& row,
                              const Store& store, const Combine& combine) {
  if (outer <= 0 || rows <= 0 || columns <= 0) return;
  // Narrower strips cost less than a second pass, as long as they are a few cache lines wide.
  const i64 width = smaller(Width, part_length(columns, 64, pieces(2 * team.size, outer)));
  const i64 strips = pieces(columns, width);
  const i64 grain_rows = larger(1, grain / smaller(width, columns));
  const Teams teams = divide_team(team, outer * strips, f64(rows) / f64(grain_rows));
  share(teams.rows, outer * strips, larger(1, grain_rows / rows), [=](i64 begin, i64 end) KILN_INLINE {
    for (i64 strip = begin; strip < end; ++strip) {
      const i64 first = strip % strips * width;
      scan_strip<Width, Value>(teams.within, strip / strips * rows, rows, grain_rows, first,
                               smaller(width, columns - first), row, store, combine);
    }
  });
}

}  // namespace kiln

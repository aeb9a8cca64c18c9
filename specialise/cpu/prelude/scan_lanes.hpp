// Inclusive scans along an axis other than the last: strips of columns go down the rows side by side.
#pragma once

#include "specialise/cpu/prelude/fold_lanes.hpp"

namespace kiln {

/// Scans `count` columns from row `begin` to row `end`. `before` holds the fold of all earlier rows, unless there are
/// none and it is `fresh`. When not `storing`, it ends as the fold of these rows too. An operator that `Rounds` goes by
/// runs of rows, each scanned on its own and then added to what came before it.
template <bool Rounds, class Lanes, class Row, class Store, class Combine>
KILN_FUNCTION void scan_rows(Lanes& before, bool fresh, bool storing, i64 begin, i64 end, i64 first, i64 count,
                             const Row& row, const Store& store, const Combine& combine) {
  using Value = typename Lanes::Value;
  const auto add_row = [&](Lanes& sums, bool starts, i64 r) KILN_INLINE {
    row(r)(first, count, [&](i64 i, const Value& value) KILN_INLINE {
      sums.set(i - first, starts ? value : combine(sums[i - first], value));
    });
  };
  if constexpr (Rounds) {
    constexpr i64 run = RunningTotal<Value>::run;
    RunningTotal<Value> runs[Lanes::length];
    i64 finished = fresh ? 0 : 1;
    for (i64 i = 0; i < count && !fresh; ++i) runs[i].recent = before[i];
    for (i64 top = begin; top < end; top += run, ++finished) {
      Lanes sums;
      for (i64 r = top; r < smaller(end, top + run); ++r) {
        add_row(sums, r == top, r);
        if (!storing) continue;
        store(r)(first, count, [&](i64 i) KILN_INLINE {
          return finished == 0 ? sums[i - first] : combine(before[i - first], sums[i - first]);
        });
      }
      if (storing && top + run >= end) break;
      for (i64 i = 0; i < count; ++i) before.set(i, runs[i].append(finished, sums[i], combine));
    }
  } else {
    for (i64 r = begin; r < end; ++r) {
      add_row(before, fresh && r == begin, r);
      if (storing) store(r)(first, count, [&](i64 i) KILN_INLINE { return before[i - first]; });
    }
  }
}

/// Scans `count` columns down the rows from `top`. Threads take parts of the rows, and go through them twice: first
/// for their totals alone.
template <i64 Width, bool Rounds, class Value, class Row, class Store, class Combine>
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
      const bool fresh = !storing || part == 0;
      if (!fresh) append_lanes(sums, true, totals[part - 1], count, combine);
      scan_rows<Rounds>(sums, fresh, storing, top + part * length, top + smaller(rows, (part + 1) * length), first,
                        count, row, store, combine);
      if (!storing) totals[part] = sums;
    });
    for (i64 part = 1; !storing && part < parts - 1; ++part) {
      for (i64 i = 0; i < count; ++i) totals[part].set(i, combine(totals[part - 1][i], totals[part][i]));
    }
  }
}

/// The rows of `row` and `store` count through the outer axis and the scanned one. `grain` counts elements.
template <i64 Width, bool Rounds, class Value, class Row, class Store, class Combine>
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
      scan_strip<Width, Rounds, Value>(teams.within, strip / strips * rows, rows, grain_rows, first,
                                       smaller(width, columns - first), row, store, combine);
    }
  });
}

}  // namespace kiln

// The folds of several elements side by side, one in each lane: column sums, or a fold over an array that all read.
// `step(k, sink)` calls `sink(lane, value)` with each lane's `k`th element. Each lane keeps its elements' order.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

/// Appends `more` to `sums` in each lane, or replaces them if they are `fresh`.
template <class Lanes, class Combine>
KILN_FUNCTION void append_lanes(Lanes& sums, bool fresh, const Lanes& more, i64 lanes, const Combine& combine) {
  KILN_INDEPENDENT
  for (i64 lane = 0; lane < lanes; ++lane) sums.set(lane, fresh ? more[lane] : combine(sums[lane], more[lane]));
}

/// Sums blocks of steps, and then the blocks. Equally long chains on both levels give the least rounding error.
template <i64 Chain, class Lanes, class Step, class Combine>
KILN_FUNCTION void fold_steps(Lanes& totals, bool fresh, i64 begin, i64 end, i64 lanes, const Step& step,
                              const Combine& combine) {
  i64 block = Chain;
  while (block < (end - begin) / block) block *= 2;
  for (i64 first = begin; first < end; first += block) {
    Lanes sums;
    for (i64 k = first; k < smaller(end, first + block); ++k) {
      step(k, [&](i64 lane, const typename Lanes::Value& value)
                  KILN_INLINE { sums.set(lane, k == first ? value : combine(sums[lane], value)); });
    }
    append_lanes(totals, fresh && first == begin, sums, lanes, combine);
  }
}

/// `totals` holds the initial values, and then the results.
template <i64 Chain, class Lanes, class Step, class Combine>
KILN_FUNCTION void fold_lanes(Alone /*thread*/, i64 steps, i64 /*grain*/, i64 lanes, Lanes& totals, const Step& step,
                              const Combine& combine) {
  fold_steps<Chain>(totals, false, 0, steps, lanes, step, combine);
}

template <i64 Chain, class Lanes, class Step, class Combine>
KILN_FUNCTION void fold_lanes(Team team, i64 steps, i64 grain, i64 lanes, Lanes& totals, const Step& step,
                              const Combine& combine) {
  Lanes parts[most_parts(sizeof(Lanes))];
  const i64 length = part_length(steps, grain, most_parts(sizeof(Lanes)));
  const i64 count = pieces(steps, length);
  deal(team, count, [=, parts = +parts](i64 part) KILN_INLINE {
    fold_steps<Chain>(parts[part], true, part * length, smaller(steps, (part + 1) * length), lanes, step, combine);
  });
  for (i64 part = 0; part < count; ++part) append_lanes(totals, false, parts[part], lanes, combine);
}

}  // namespace kiln

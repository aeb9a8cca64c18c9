// Folds. Blocks of elements are reduced in vectors, and the blocks' results are combined pairwise, so the rounding
// error of a long sum stays that of one block. The grouping depends on the sizes alone, never on the threads.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

/// Reduces a block for any operator: neighbours are combined, level by level, which keeps their order.
template <i64 Length>
struct InOrder {
  static constexpr i64 block = Length;

  template <class Value, class Span, class Combine>
  static KILN_FUNCTION Value reduce(const Span& span, i64 first, i64 count, const Combine& combine) {
    Tile<Value, 2 * Length + 32> levels;
    levels.fill(span, first, count);
    i64 from = 0;
    while (count > 8) {
      const i64 to = from + count;
      const i64 pairs = count / 2;
      KILN_INDEPENDENT
      for (i64 i = 0; i < pairs; ++i) levels.set(to + i, combine(levels[from + 2 * i], levels[from + 2 * i + 1]));
      if (count % 2 != 0) levels.set(to + pairs, levels[to - 1]);
      from = to;
      count -= pairs;
    }
    Value result = levels[from];
    for (i64 i = 1; i < count; ++i) result = combine(result, levels[from + i]);
    return result;
  }
};

/// At most `wanted` accumulators, a power of two: as many as fill half of the vector registers, or one vector a field.
template <class Value>
constexpr i64 accumulators(i64 wanted) {
  const i64 room = vector_bytes * (vector_bytes == 64 ? 16 : 8);
  while (wanted * 4 > vector_bytes && wanted * i64(sizeof(Value)) > room) wanted /= 2;
  return wanted;
}

/// Reduces a block for an operator that commutes: `Width` accumulators take every `Width`th element each.
template <i64 Width, i64 Chain>
struct AnyOrder {
  static constexpr i64 block = Width * Chain;

  template <class Value, class Span, class Combine>
  static KILN_FUNCTION Value reduce(const Span& span, i64 first, i64 count, const Combine& combine) {
    // The first elements start the accumulators, and with them go those that would be left over at the end.
    Tile<Value, 2 * Width> sums;
    i64 held = count < Width ? count : Width + count % Width;
    sums.fill(span, first, held);
    for (i64 from = first + held; from < first + count; from += Width) {
      span(from, Width, [&](i64 i, const Value& x) KILN_INLINE { sums.set(i - from, combine(sums[i - from], x)); });
    }
    while (held != Width && held > 1) {
      const i64 kept = held > Width ? Width : held - held / 2;
      absorb(sums, kept, held - kept, combine);
      held = kept;
    }
    if (count >= Width) halve<Width>(sums, combine);
    return sums[0];
  }

 private:
  template <class Sums, class Combine>
  static KILN_FUNCTION void absorb(Sums& sums, i64 from, i64 count, const Combine& combine) {
    KILN_INDEPENDENT
    for (i64 i = 0; i < count; ++i) sums.set(i, combine(sums[i], sums[from + i]));
  }

  template <i64 Count, class Sums, class Combine>
  static KILN_FUNCTION void halve([[maybe_unused]] Sums& sums, [[maybe_unused]] const Combine& combine) {
    if constexpr (Count > 1) {
      absorb(sums, Count - Count / 2, Count / 2, combine);
      halve<Count - Count / 2>(sums, combine);
    }
  }
};

/// Combines values pairwise as they come, as a binary counter carries.
template <class Value>
class Cascade {
 public:
  template <class Combine>
  KILN_FUNCTION void append(Value value, const Combine& combine) {
    for (u64 carry = count_++; carry % 2 != 0; carry /= 2) value = combine(waiting_[--depth_], value);
    waiting_[depth_++] = value;
  }

  template <class Combine>
  [[nodiscard]] KILN_FUNCTION Value total(const Combine& combine) const {
    Value value = waiting_[depth_ - 1];
    for (i64 level = depth_ - 1; level-- > 0;) value = combine(waiting_[level], value);
    return value;
  }

 private:
  Value waiting_[64];
  u64 count_ = 0;
  i64 depth_ = 0;
};

/// The fold of a range of row-major positions, which is not empty.
template <class Order, class Value, class Space, class Row, class Combine>
KILN_FUNCTION Value fold_range(Space space, i64 begin, i64 end, const Row& row, const Combine& combine) {
  Cascade<Value> blocks;
  space.walk(begin, end, [&](i64 r, i64 first, i64 count) KILN_INLINE {
    const auto span = row(r);
    strips<Order::block>(first, count, [&](i64 from, i64 length) KILN_INLINE {
      blocks.append(Order::template reduce<Value>(span, from, length, combine), combine);
    });
  });
  return blocks.total(combine);
}

template <class Order, class Space, class Value, class Row, class Combine>
KILN_FUNCTION Value fold(Alone /*thread*/, Space space, i64 /*grain*/, const Value& initial, const Row& row,
                         const Combine& combine) {
  return space.size() > 0 ? combine(initial, fold_range<Order, Value>(space, 0, space.size(), row, combine)) : initial;
}

template <class Order, class Space, class Value, class Row, class Combine>
KILN_FUNCTION Value fold(Team team, Space space, i64 grain, const Value& initial, const Row& row,
                         const Combine& combine) {
  const i64 size = space.size();
  if (size <= 0) return initial;
  Value parts[most_parts(sizeof(Value))];
  const i64 length = part_length(size, grain, most_parts(sizeof(Value)));
  const i64 count = size <= length ? 1 : pieces(size, length);
  deal(team, count, [=, parts = +parts](i64 part) KILN_INLINE {
    parts[part] = fold_range<Order, Value>(space, part * length, smaller(size, (part + 1) * length), row, combine);
  });
  Cascade<Value> all;
  for (i64 part = 0; part < count; ++part) all.append(parts[part], combine);
  return combine(initial, all.total(combine));
}

}  // namespace kiln

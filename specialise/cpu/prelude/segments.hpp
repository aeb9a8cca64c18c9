// Segmented folds. Elements and ends of segments are one sequence of events, which is cut into equal parts (Merrill
// and Garland's merge path), so neither one huge segment nor many empty ones leave a thread with most of the work.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

namespace kiln {

/// The fold of a stretch of a tile, which is not empty.
template <bool Commutative, class Value, i64 Length, class Combine>
KILN_FUNCTION Value fold_stretch(const Tile<Value, Length>& tile, i64 from, i64 end, const Combine& combine) {
  Value result = tile[from];
  constexpr i64 width = 8;
  if (Commutative && end - from >= 2 * width) {
    Tile<Value, width> sums;
    for (i64 i = 0; i < width; ++i) sums.set(i, tile[from + i]);
    for (from += width; from + width <= end; from += width) {
      for (i64 i = 0; i < width; ++i) sums.set(i, combine(sums[i], tile[from + i]));
    }
    for (i64 i = 0; i < 4; ++i) sums.set(i, combine(sums[i], sums[i + 4]));
    result = combine(combine(sums[0], sums[2]), combine(sums[1], sums[3]));
  } else {
    ++from;
  }
  for (; from < end; ++from) result = combine(result, tile[from]);
  return result;
}

/// What a part leaves for others: its share of the first segment that ends in it, and of the one that stays open.
template <class Value>
struct SegmentPart {
  i64 first;
  i64 open;
  Partial<Value> head;
  Partial<Value> tail;
};

template <i64 Length, bool Commutative, class Value, class Span, class Start, class Store, class Combine>
KILN_FUNCTION void fold_segments(Team team, i64 size, i64 segments, i64 grain, const Value& initial, const Span& span,
                                 const Start& start, const Store& store, const Combine& combine) {
  if (segments <= 0) return;
  const auto edge = [=](i64 segment) KILN_INLINE { return segment < segments ? i64(start(segment)) : size; };
  const auto segments_before = [=](i64 event) {
    i64 low = 0;
    for (i64 high = segments; low < high;) {
      const i64 middle = high - (high - low) / 2;
      if (edge(middle) + middle <= event) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  };

  constexpr i64 most = smaller(256, most_parts(sizeof(SegmentPart<Value>)));
  SegmentPart<Value> parts[most];
  const i64 events = size + segments;
  const i64 length = part_length(events, grain, most);
  deal(team, pieces(events, length), [=, parts = +parts](i64 index) KILN_INLINE {
    const i64 last_event = smaller(events, (index + 1) * length);
    SegmentPart<Value> part{segments_before(index * length), segments_before(last_event), {}, {}};
    const i64 last = last_event - part.open;
    i64 position = index * length - part.first;
    Tile<Value, Length> tile;
    i64 tile_begin = position;
    i64 tile_end = position;
    for (i64 segment = part.first; segment <= part.open; ++segment) {
      Partial<Value> sum;
      for (const i64 end = segment < part.open ? edge(segment + 1) : last; position < end;) {
        if (position == tile_end) {
          tile_begin = position;
          tile_end = smaller(last, position + Length);
          tile.fill(span, tile_begin, tile_end - tile_begin);
        }
        const i64 stop = smaller(end, tile_end);
        sum.append(fold_stretch<Commutative>(tile, position - tile_begin, stop - tile_begin, combine), combine);
        position = stop;
      }
      if (segment == part.open) {
        part.tail = sum;
      } else if (segment == part.first) {
        part.head = sum;
      } else {
        store(segment, sum.present ? combine(initial, sum.value) : initial);
      }
    }
    parts[index] = part;
  });

  Value open = initial;
  for (i64 index = 0; index < pieces(events, length); ++index) {
    const SegmentPart<Value>& part = parts[index];
    if (part.first < part.open) {
      store(part.first, part.head.present ? combine(open, part.head.value) : open);
      open = initial;
    }
    if (part.tail.present) open = combine(open, part.tail.value);
  }
}

}  // namespace kiln

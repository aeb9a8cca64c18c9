// Scatters, for any element type and without atomic updates. Each thread has a copy of a small target. For a large
// one, a thread collects its updates by region of the target, and locks a region to apply a batch of them.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"
#include "specialise/cpu/prelude/waiting.hpp"

namespace kiln {

/// An element of a thread's copy, where the operator has a neutral element.
template <class Value>
struct Bin {
  Value value;
  static constexpr bool present = true;

  template <class Combine>
  KILN_FUNCTION void append(const Value& next, const Combine& combine) {
    value = combine(value, next);
  }
};

/// The updates of a scatter. The span's sink takes the position third. If `Uniform`, all values are the same.
template <i64 Length, class Value, class Position, bool Uniform, class Space, class Row>
struct Updates {
  Space space;
  Row row;

  /// Calls `f(position, value)` for a range of the source. The position of an ignored element is -1.
  template <class F>
  KILN_FUNCTION void for_each(i64 begin, i64 end, const F& f) const {
    space.walk(begin, end, [&](i64 r, i64 from, i64 length) KILN_INLINE {
      strips<Length>(from, length, [&](i64 first, i64 count) KILN_INLINE {
        Tile<Value, Length> values;
        alignas(64) Position positions[Length];
        compute(*this, r, first, count, values, positions);
        const Value same = values[0];
#pragma GCC unroll 8
        for (i64 i = 0; i < count; ++i) f(i64(positions[i]), Uniform ? same : values[i]);
      });
    });
  }

 private:
  __attribute__((noinline)) static void compute(const Updates self, i64 r, i64 first, i64 count,
                                                Tile<Value, Length>& values, Position* positions) {
    self.row(r)(first, count, [&](i64 i, const Value& value, i64 position) KILN_INLINE {
      values.set(i - first, value);
      positions[i - first] = Position(position);
    });
  }
};

template <i64 Length, class Value, class Position, bool Uniform, class Space, class Row>
KILN_FUNCTION auto updates(Space space, const Row& row) {
  return Updates<Length, Value, Position, Uniform, Space, Row>{space, row};
}

/// `copies` copies of a target of `size` elements lie `stride` apart in `bins`. `empty` is a `Bin` or a `Partial`.
template <class Source, class Entry, class Apply, class Combine>
KILN_FUNCTION void scatter_privately(Team team, const Source& source, i64 size, i64 grain, void* bins, i64 copies,
                                     i64 stride, const Entry& empty, const Apply& apply, const Combine& combine) {
  Entry* const all = static_cast<Entry*>(bins) + 1;
  // An operator with a neutral element is a built-in one. It may as well put ignored elements in a spare entry.
  constexpr bool spare = requires { static_cast<const Bin<decltype(Entry::value)>*>(all); };
  const i64 count = source.space.size();
  const i64 length = pieces(count, copies);
  deal(team, pieces(count, length), [=](i64 copy) KILN_INLINE {
    Entry* const own = all + copy * stride;
    for (i64 i = -1; i < size; ++i) own[i] = empty;
    source.for_each(copy * length, smaller(count, (copy + 1) * length),
                    [&](i64 position, const auto& value) KILN_INLINE {
                      if (!spare && position < 0) return;
                      own[position].append(
                          value, [&](const auto& old, const auto& next) KILN_INLINE { return combine(next, old); });
                    });
  });
  share(team, size, grain, [=](i64 begin, i64 end) KILN_INLINE {
    for (i64 copy = 0; copy < pieces(count, length); ++copy) {
      for (i64 i = begin; i < end; ++i) {
        if (all[copy * stride + i].present) apply(i, all[copy * stride + i].value);
      }
    }
  });
}

/// So many neighbours in the target always share a lock.
inline constexpr int group_shift = 6;

/// `apply(position, value)` updates the target.
template <i64 Batch, class Value, class Source, class Apply>
KILN_FUNCTION void scatter(Team team, const Source& source, i64 size, i64 grain, const Apply& apply) {
  const i64 count = source.space.size();
  if (count <= 0) return;
  // In the cache, collecting an update takes about four times as long as applying it.
  const bool is_quicker_alone = team.size <= 4 && size * i64(sizeof(Value)) <= 1 << 21 && grain >= 4096;
  if (team.size == 1 || count <= grain || is_quicker_alone) {
    source.for_each(0, count, [&](i64 position, const Value& value) KILN_INLINE {
      if (position >= 0) apply(position, value);
    });
    return;
  }
  constexpr i64 regions = 64;
  int shift = group_shift;
  while (size >> shift >= regions) ++shift;
  Lock locks[regions];
  share(team, count, grain, [=, locks = +locks](i64 begin, i64 end) KILN_INLINE {
    struct Update {
      i64 position;
      Value value;
    };
    Update waiting[regions][Batch + 1];
    i64 lengths[regions] = {};
    const auto flush = [&](i64 region) {
      locks[region].acquire();
      for (i64 i = 0; i < lengths[region]; ++i) apply(waiting[region][i].position, waiting[region][i].value);
      locks[region].release();
      lengths[region] = 0;
    };
    source.for_each(begin, end, [&](i64 position, const Value& value) KILN_INLINE {
      if (position < 0) return;
      const i64 region = position >> shift;
      waiting[region][lengths[region]] = {position, value};
      if (++lengths[region] == Batch) flush(region);
    });
    for (i64 region = 0; region < regions; ++region) {
      if (lengths[region] > 0) flush(region);
    }
  });
}

/// Whether adding an update to a float would round away more than about 2^-14 of the update.
KILN_FUNCTION bool is_slight(f64 update, f32 total) { return kiln::abs(update) * 1024 < kiln::abs(f64(total)); }

/// Copies of some groups of a target, each made when it is first needed. `memory` has a word for each group of the
/// target, and then room for the copies. Nothing is cleared: a word counts only if the copy that it names agrees.
template <class Value>
class GroupCopies {
 public:
  static constexpr i64 length = 1 << group_shift;

  struct Copy {
    i64 group;
    Bin<Value> bins[length];
  };

  GroupCopies(void* memory, i64 groups)
      : numbers_(static_cast<u64*>(memory)), copies_(reinterpret_cast<Copy*>(numbers_ + groups)) {}

  [[nodiscard]] i64 size() const { return i64(count_); }
  const Copy& operator[](i64 number) const { return copies_[number]; }

  /// No two threads may ask for one group at once.
  KILN_FUNCTION Bin<Value>& bin(i64 position, const Bin<Value>& empty) {
    const i64 group = position >> group_shift;
    u64& number = numbers_[group];
    if (number >= __atomic_load_n(&count_, __ATOMIC_ACQUIRE) || copies_[number].group != group) {
      lock_.acquire();
      number = count_;
      copies_[number].group = group;
      __atomic_store_n(&count_, number + 1, __ATOMIC_RELEASE);
      lock_.release();
      for (Bin<Value>& each : copies_[number].bins) each = empty;
    }
    return copies_[number].bins[position % length];
  }

 private:
  u64* numbers_;
  Copy* copies_;
  u64 count_ = 0;
  Lock lock_;
};

/// The same for sums of floats. An update that is `slight` beside what its place holds does not go there, where it
/// would be mostly lost. It goes to a copy of its group in double precision, which is added at the end. So the cost is
/// that of the updates, however large the target is. Unless there are `many`, little can be lost, and nothing is
/// copied.
template <i64 Batch, class Source, class Value, class Slight, class Apply, class Combine>
KILN_FUNCTION void scatter_sums(Team team, const Source& source, i64 size, i64 grain, bool many, void* workspace,
                                const Bin<Value>& empty, const Slight& slight, const Apply& apply,
                                const Combine& combine) {
  constexpr i64 length = GroupCopies<Value>::length;
  GroupCopies<Value> copies(workspace, many ? pieces(size, length) : 0);
  scatter<Batch, Value>(team, source, size, grain, [=, &copies](i64 position, const Value& value) KILN_INLINE {
    if (__builtin_expect(!slight(position, value) || !many, 1)) return apply(position, value);
    copies.bin(position, empty).append(value, combine);
  });
  share(team, copies.size(), larger(1, grain / 4), [=, &copies](i64 begin, i64 end) KILN_INLINE {
    for (i64 number = begin; number < end; ++number) {
      const i64 first = copies[number].group * length;
      for (i64 i = 0; i < smaller(length, size - first); ++i) apply(first + i, copies[number].bins[i].value);
    }
  });
}

}  // namespace kiln

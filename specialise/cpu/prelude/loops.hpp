// Arguments, faults, threads and the loops that every kernel is made of.
//
// The algorithms see an index space as rows and columns, the columns being its last axis. A kernel gives them its
// elements as `row(r)`, which does what a row needs once and returns a *span*: `span(first, count, sink)` is a
// vectorised loop that calls `sink(column, value)` once for each of those columns, in any order. Results go the other
// way, through a span whose last argument is a `source(column)`.
#pragma once

#include "specialise/cpu/prelude/math.hpp"

namespace kiln {

#if defined(__AVX512F__)
inline constexpr i64 vector_bytes = 64;
#elif defined(__AVX2__)
inline constexpr i64 vector_bytes = 32;
#else
inline constexpr i64 vector_bytes = 16;
#endif

template <int K, class... T>
KILN_FUNCTION auto get(Record<T...>&& record) {
  return kiln::get<K>(record);
}

/// An argument from the low bytes of its word.
template <class T>
KILN_FUNCTION T unpack(u64 word) {
  T value;
  __builtin_memcpy(&value, &word, sizeof(T));  // NOLINT(bugprone-sizeof-expression): pointers are arguments too
  return value;
}

/// A scalar that lies at the address in the second word, unless that is null.
template <class T>
KILN_FUNCTION T fetch(const u64* words) {
  return words[1] != 0 ? *unpack<const T*>(words[1]) : unpack<T>(words[0]);
}

/// `runtime::FaultRecord`.
struct Faults {
  u32 site;
  i64 details[16];
};

template <class... Details>
__attribute__((cold, noinline)) void report(Faults* faults, i64 site, Details... details) {
  u32 none = __atomic_load_n(&faults->site, __ATOMIC_RELAXED);
  if (none != 0) return;
  if (!__atomic_compare_exchange_n(&faults->site, &none, u32(site + 1), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    return;
  }
  [[maybe_unused]] i64* detail = faults->details;
  ((*detail++ = details), ...);
}

constexpr i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
constexpr i64 larger(i64 a, i64 b) { return a < b ? b : a; }
constexpr i64 pieces(i64 count, i64 length) { return (count + length - 1) / length; }

/// `runtime::CpuHost`.
struct Host {
  void (*deal)(i64 threads, i64 count, void (*run)(const void* closure, i64 task), const void* closure);
  void (*sort)(void* words, void* spare, i64 word_bytes, i64 rows, i64 length, i64 threads);
};

/// The threads that an algorithm may use. Its results do not depend on their number.
struct Team {
  const Host* host = nullptr;
  i64 size = 1;
};

/// Stands in for a team where one thread is known to be enough, so that the work can be inlined.
struct Alone {};

/// Threads for the rows or for the work within each, whichever keeps more of them busy.
struct Teams {
  Team rows;
  Team within;
};

KILN_FUNCTION Teams divide_team(Team team, i64 rows, f64 tasks_in_row) {
  return rows < 2 * team.size && tasks_in_row > f64(rows) ? Teams{{}, team} : Teams{team, {}};
}

/// The power of two nearest below a count of elements that is worth a task.
KILN_FUNCTION i64 grain(f64 elements) {
  return elements < 2 ? 1 : i64(1) << (63 - __builtin_clzll(u64(elements < 1e12 ? elements : 1e12)));
}

// The copy lets the compiler see that no store changes what the closure holds.
template <class F>
__attribute__((noinline)) void run_task(const void* closure, i64 task) {
  const F copy = *static_cast<const F*>(closure);
  copy(task);
#ifdef __x86_64__
  __builtin_ia32_sfence();  // Streamed stores are not otherwise ordered before the end of the task.
#endif
}

/// Calls `f(task)` for each task below `count`. Tasks start in ascending order, but any number of the team's threads
/// may turn up, or none but this one. So a task may wait for an earlier one, and never for a later one.
template <class F>
KILN_FUNCTION void deal(Team team, i64 count, const F& f) {
  if (team.size > 1 && count > 1) {
    team.host->deal(team.size, count, run_task<F>, &f);
  } else {
    for (i64 task = 0; task < count; ++task) run_task<F>(&f, task);
  }
}

template <class F>
KILN_FUNCTION void deal(Alone /*thread*/, i64 count, const F& f) {
  for (i64 task = 0; task < count; ++task) f(task);
}

/// The length of each of at most `most` parts of `count` elements: a multiple of `grain`.
constexpr i64 part_length(i64 count, i64 grain, i64 most) {
  return larger(1, pieces(pieces(count, most), grain)) * grain;
}

/// Calls `f(begin, end)` for ranges that cover `count` elements. Each thread gets many, as their costs may differ.
template <class F>
KILN_FUNCTION void share(Team team, i64 count, i64 grain, const F& f) {
  // A division takes as long as a small kernel does.
  const bool is_small = count <= grain;
  const i64 length = is_small ? grain : part_length(count, grain, team.size > 1 ? 32 * team.size : 1);
  deal(team, is_small ? i64(count > 0) : pieces(count, length),
       [=](i64 task) KILN_INLINE { f(task * length, smaller(count, (task + 1) * length)); });
}

template <class F>
KILN_FUNCTION void share(Alone /*thread*/, i64 count, i64 /*grain*/, const F& f) {
  if (count > 0) f(0, count);
}

/// An index space with several axes.
struct Grid {
  i64 rows;
  i64 columns;

  [[nodiscard]] constexpr i64 size() const { return rows * columns; }

  /// Calls `f(row, first, count)` for each row's share of a range of row-major positions, which is not empty.
  template <class F>
  KILN_FUNCTION void walk(i64 begin, i64 end, const F& f) const {
    for (i64 row = begin / columns, first = begin % columns; begin < end; ++row, first = 0) {
      const i64 count = smaller(columns - first, end - begin);
      f(row, first, count);
      begin += count;
    }
  }
};

/// An index space with one axis.
struct Line {
  i64 columns;

  [[nodiscard]] constexpr i64 size() const { return columns; }

  template <class F>
  KILN_FUNCTION void walk(i64 begin, i64 end, const F& f) const {
    f(0, begin, end - begin);
  }
};

/// Calls `f(first, count)` for pieces of at most `Length` columns.
template <i64 Length, class F>
KILN_FUNCTION void strips(i64 first, i64 count, const F& f) {
  for (i64 done = 0; done < count; done += Length) f(first + done, smaller(Length, count - done));
}

/// Asks for the memory a little after `count` elements that are about to be read, so that it arrives while these are
/// worked on. The processor looks ahead by itself only while loads go on.
template <class T>
KILN_FUNCTION void read_ahead(const T* place, i64 count) {
  constexpr i64 distance = 4096;
  for (i64 done = 0; done < smaller(count * sizeof(T), 2 * distance); done += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<u64>(place) + distance + done));
  }
}

/// The processor fetches only about ten lines at once, so a longer `read_ahead` waits for its own memory. Work on this
/// many elements, between two of them, overlaps with the fetching instead.
inline constexpr i64 overlapping_strip = 128;

/// Gives the columns between `begin` and `end` to `interior`, and the others to `edge`.
template <class Interior, class Edge>
KILN_FUNCTION void peel(i64 first, i64 count, i64 begin, i64 end, const Interior& interior, const Edge& edge) {
  const i64 last = first + count;
  begin = smaller(larger(begin, first), last);
  end = larger(smaller(end, last), begin);
  interior(begin, end - begin);
  // One call for both edges, so that their code exists once.
  for (i64 from = first < begin ? first : end; from < last;) {
    const bool before = from < begin;
    edge(from, (before ? begin : last) - from);
    from = before ? end : last;
  }
}

/// The rows of one of two versions of a kernel's elements.
template <class Yes, class No>
KILN_FUNCTION auto either_rows(bool condition, const Yes& yes, const No& no) {
  return [=](i64 row) KILN_INLINE {
    return [=](i64 first, i64 count, const auto& sink)
               KILN_INLINE { condition ? yes(row)(first, count, sink) : no(row)(first, count, sink); };
  };
}

/// Runs every row's span, which takes no sink, over all its columns.
template <class Threads, class Space, class Row>
KILN_FUNCTION void map(Threads threads, Space space, i64 grain, const Row& row) {
  share(threads, space.size(), grain, [=](i64 begin, i64 end) KILN_INLINE {
    space.walk(begin, end, [&](i64 r, i64 first, i64 count) KILN_INLINE { row(r)(first, count); });
  });
}

}  // namespace kiln

// A plain product loads two numbers for each multiplication, and spends its time waiting for memory. This one arranges
// that each number, once fetched, is used many times, at three scales:
//
// - A *tile* of C, six rows high and a few vectors wide, stays in registers while its sums are formed. Each step loads
//   one short row of B, and multiplies it by one number from each of six rows of A.
// - A *block* of B is first packed: copied in the order in which the tiles will read it. It then stays in the
//   second-level cache while all rows of A pass over it. Those rows are contiguous already, so they are read in place.
// - A *task* is a rectangle of C, as wide as a block. It packs its own blocks, so no thread ever waits for another.
//   In a batch of small matrices, a task is the same rectangle of several.
//
// A transposed B is turned round while it is packed. A transposed A has no contiguous rows, so it is turned round too,
// a *band* of rows at a time, just before they pass over the block.
//
// A complex product is a real one of twice the depth and width. The complex A and C, read as real matrices, already
// have the right form. Packing turns each element x + iy of B into the two rows (x, y) and (-y, x).
#include "specialise/runtime/libraries/matmul/tiled.hpp"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <exception>

#include <kiln/detail/host_memory.hpp>

namespace kiln::runtime::matmul {
namespace {

constexpr Index tile_height = 6;

/// A sum is formed in runs of this many terms, so changing it changes how results are rounded.
constexpr Index block_depth = 256;

/// With the depth, this makes a block of 256 KiB.
constexpr Index block_row_bytes = 1024;

/// The rows of a band lie a little further apart than they are long, so that they fall in different sets of the cache.
constexpr Index band_height = 8 * tile_height;
constexpr Index band_pitch = block_depth + 16;

/// Each task packs its own blocks, which costs about as much as ten rows do. So tasks should have the first of these
/// counts of rows, and have as few as the second only if threads would otherwise be idle.
constexpr Index ample_task_rows = 128;
constexpr Index least_task_rows = 24;

/// Waking a thread is not worth fewer multiplications than this.
constexpr double least_work_for_a_thread = 1 << 19;

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

/// One task's part of one product, in real numbers.
template <class R>
struct Rectangle {
  const R* a;         ///< The first of its rows.
  const R* b;         ///< The first of its columns.
  const R* end_of_b;  ///< Where the batch's last row of B ends, unless B is transposed.
  R* c;
  Index rows;
  Index columns;
  Index depth;  ///< The length of a row of A.
  Spacing in_a;
  Spacing in_b;
  Spacing in_c;
  Index parts;  ///< The real numbers in an element: 1 or 2.

  /// The elements that so many real numbers make. A division would take as long as a tiny product does.
  [[nodiscard]] Index elements_in(Index numbers) const { return parts == 2 ? numbers / 2 : numbers; }
};

/// A task's own memory.
template <class R>
struct Scratch {
  R* block;
  R* band;
};

/// Fills `rows` rows of `to` with the columns of `from`, each of `columns` elements that are `Parts` numbers long. It
/// reads a few neighbouring rows of `from` side by side, so that it uses each line of the cache in full.
template <Index Parts, class R>
[[gnu::noinline]] void copy_turned(const R* from, Index from_pitch, R* to, Index to_pitch, Index rows, Index columns) {
  constexpr Index together = 8;
  const auto copy = [&](Index row, Index column) {
    std::memcpy(to + row * to_pitch + column * Parts, from + column * from_pitch + row * Parts, Parts * sizeof(R));
  };
  Index column = 0;
  for (; column + together <= columns; column += together) {
    for (Index row = 0; row < rows; ++row) {
#pragma GCC unroll 8
      for (Index k = 0; k < together; ++k) copy(row, column + k);
    }
  }
  for (; column < columns; ++column) {
    for (Index row = 0; row < rows; ++row) copy(row, column);
  }
}

// Each set of instructions says how wide a tile its registers can hold, and how to add `factor * row` to a sum.

struct Sse2 {
  static constexpr int vector_bytes = 16;
  static constexpr int tile_vectors = 2;

  template <class V, class R>
  static void multiply_add(V& sum, R factor, const V& row) {
    sum += factor * row;
  }
};

struct Avx2 {
  static constexpr int vector_bytes = 32;
  static constexpr int tile_vectors = 2;

  template <class V>
  [[gnu::target("avx2,fma")]] static void multiply_add(V& sum, float factor, const V& row) {
    sum = _mm256_fmadd_ps(_mm256_set1_ps(factor), row, sum);
  }
  template <class V>
  [[gnu::target("avx2,fma")]] static void multiply_add(V& sum, double factor, const V& row) {
    sum = _mm256_fmadd_pd(_mm256_set1_pd(factor), row, sum);
  }
};

struct Avx512 {
  static constexpr int vector_bytes = 64;
  static constexpr int tile_vectors = 4;

  template <class V>
  [[gnu::target("avx512f")]] static void multiply_add(V& sum, float factor, const V& row) {
    sum = _mm512_fmadd_ps(_mm512_set1_ps(factor), row, sum);
  }
  template <class V>
  [[gnu::target("avx512f")]] static void multiply_add(V& sum, double factor, const V& row) {
    sum = _mm512_fmadd_pd(_mm512_set1_pd(factor), row, sum);
  }
};

/// Computes one rectangle. Its functions are always inlined, which compiles them for their caller's instructions.
template <class Instructions, class R>
class Tiler {
 public:
  Tiler(const Rectangle<R>& part, Scratch<R> scratch) : part_(part), scratch_(scratch) {}

  [[gnu::always_inline]] void run() {
    for (first_ = 0; first_ < part_.depth; first_ += block_depth) {
      depth_ = std::min(block_depth, part_.depth - first_);
      part_.in_b.is_transposed ? pack_turned_block() : pack_block();
      for (Index top = 0; top < part_.rows; top += band_height) {
        const Index height = std::min(band_height, part_.rows - top);
        fetch_band(top, height);
        Index row = 0;
        for (; row + tile_height <= height; row += tile_height) add_rows<tile_height>(row);
        for (; row + 2 <= height; row += 2) add_rows<2>(row);
        if (row < height) add_rows<1>(row);
      }
    }
  }

 private:
  using Vector [[gnu::vector_size(Instructions::vector_bytes)]] = R;
  static constexpr Index lanes = Instructions::vector_bytes / sizeof(R);
  static constexpr Index tile_width = Instructions::tile_vectors * lanes;

  /// The block is stored as strips as wide as a tile, one after another. The last may reach past the task's
  /// columns. It then holds whatever follows in B, or zeros after B's end, and those sums are never stored.
  [[nodiscard]] R* packed_at(Index step, Index column) const {
    return scratch_.block + column * depth_ + step * tile_width;
  }

  [[gnu::always_inline]] void pack_block() {
    for (Index step = 0; step < depth_; step += part_.parts) {
      const R* const row = part_.b + part_.elements_in(first_ + step) * part_.in_b.pitch;
      for (Index column = 0; column < part_.columns; column += tile_width) {
        R* const to = packed_at(step, column);
        if (part_.end_of_b - row >= column + tile_width) {
          std::memcpy(to, row + column, tile_width * sizeof(R));
        } else {
          std::fill_n(to, tile_width, R{0});
          std::copy(row + column, row + part_.columns, to);
        }
        if (part_.parts == 2) multiply_by_i(to, to + tile_width);
      }
    }
  }

  [[gnu::always_inline]] void pack_turned_block() {
    for (Index column = 0; column < part_.columns; column += tile_width) {
      const Index width = std::min(tile_width, part_.columns - column);
      R* const strip = packed_at(0, column);
      if (width < tile_width) std::fill_n(strip, depth_ * tile_width, R{0});
      turn(part_.b + part_.elements_in(column) * part_.in_b.pitch + first_, part_.in_b.pitch, strip,
           part_.parts * tile_width, part_.elements_in(depth_), part_.elements_in(width));
      for (Index step = 0; part_.parts == 2 && step < depth_; step += 2)
        multiply_by_i(packed_at(step, column), packed_at(step + 1, column));
    }
  }

  /// Makes these rows of A and of C the present band.
  [[gnu::always_inline]] void fetch_band(Index top, Index height) {
    c_ = part_.c + top * part_.in_c.pitch;
    if (part_.in_a.is_transposed) {
      turn(part_.a + part_.elements_in(first_) * part_.in_a.pitch + top * part_.parts, part_.in_a.pitch, scratch_.band,
           band_pitch, height, part_.elements_in(depth_));
      a_ = scratch_.band;
      a_pitch_ = band_pitch;
    } else {
      a_ = part_.a + top * part_.in_a.pitch + first_;
      a_pitch_ = part_.in_a.pitch;
    }
  }

  void turn(const R* from, Index from_pitch, R* to, Index to_pitch, Index rows, Index columns) const {
    (part_.parts == 2 ? copy_turned<2, R> : copy_turned<1, R>)(from, from_pitch, to, to_pitch, rows, columns);
  }

  [[gnu::always_inline]] static void multiply_by_i(const R* __restrict from, R* __restrict to) {
    for (Index k = 0; k < tile_width; k += 2) {
      to[k] = -from[k + 1];
      to[k + 1] = from[k];
    }
  }

  /// Adds the block's share to some rows of the band.
  template <Index Height>
  [[gnu::always_inline]] void add_rows(Index row) {
    Index column = 0;
    for (; column + tile_width - lanes < part_.columns; column += tile_width) {
      add_tile<Height, Instructions::tile_vectors>(row, column, packed_at(0, column));
    }
    for (const R* strip = packed_at(0, column); column < part_.columns; column += lanes, strip += lanes) {
      add_tile<Height, 1>(row, column, strip);
    }
  }

  /// The loops over a tile are unrolled, so that its sums are registers and not an array in memory.
  template <Index Height, Index Width>
  [[gnu::always_inline]] void add_tile(Index row, Index column, const R* strip) {
    const R* const a = a_ + row * a_pitch_;
    R* const c = c_ + row * part_.in_c.pitch + column;
    for (Index i = 0; i < Height; ++i) __builtin_prefetch(c + i * part_.in_c.pitch + Width * lanes - 1);
    Vector sums[Height][Width] = {};
#pragma GCC unroll 2
    for (Index step = 0; step < depth_; ++step, strip += tile_width) {
      Vector b[Width];
#pragma GCC unroll 4
      for (Index j = 0; j < Width; ++j) std::memcpy(&b[j], strip + j * lanes, sizeof(Vector));
#pragma GCC unroll 6
      for (Index i = 0; i < Height; ++i) {
#pragma GCC unroll 4
        for (Index j = 0; j < Width; ++j) Instructions::multiply_add(sums[i][j], a[i * a_pitch_ + step], b[j]);
      }
    }
#pragma GCC unroll 6
    for (Index i = 0; i < Height; ++i) {
#pragma GCC unroll 4
      for (Index j = 0; j < Width; ++j) {
        store(sums[i][j], c + i * part_.in_c.pitch + j * lanes, part_.columns - column - j * lanes);
      }
    }
  }

  /// The first block writes C, and later ones add to it. Only `room` numbers are left in the row.
  [[gnu::always_inline]] void store(const Vector& sum, R* to, Index room) const {
    Vector total = {};
    if (room >= lanes) {
      if (first_ > 0) std::memcpy(&total, to, sizeof total);
      total += sum;
      std::memcpy(to, &total, sizeof total);
    } else {
      total = sum;
      for (Index k = 0; k < room; ++k) to[k] = (first_ > 0 ? to[k] : R{0}) + total[k];
    }
  }

  const Rectangle<R> part_;
  const Scratch<R> scratch_;
  Index first_ = 0;       ///< The row of B at which the present block starts.
  Index depth_ = 0;       ///< Its count of rows.
  const R* a_ = nullptr;  ///< The present band's first number that meets the block.
  Index a_pitch_ = 0;
  R* c_ = nullptr;  ///< The present band's first row of C.
};

template <class R>
void run_with_sse2(const Rectangle<R>& part, Scratch<R> scratch) {
  Tiler<Sse2, R>(part, scratch).run();
}

template <class R>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_avx2(const Rectangle<R>& part, Scratch<R> scratch) {
  Tiler<Avx2, R>(part, scratch).run();
}

template <class R>
[[gnu::target("avx512f"), gnu::flatten]] void run_with_avx512(const Rectangle<R>& part, Scratch<R> scratch) {
  Tiler<Avx512, R>(part, scratch).run();
}

/// The multiplications that one product is worth. A thin matrix takes about as long as one that fills its tiles.
template <class R>
double work_in(const Rectangle<R>& whole) {
  return static_cast<double>(whole.depth) * static_cast<double>((whole.rows + 4) * (whole.columns + 8));
}

/// A batch of products, cut into runs of neighbours. Each product is cut into a grid of rectangles.
template <class R>
class Grid {
 public:
  Grid(const Rectangle<R>& first, Index count, Vectors vectors, Index all_threads)
      : whole_(first),
        count_(count),
        run_length_(static_cast<Index>(std::max(least_work_for_a_thread / work_in(first), 1.0))),
        vectors_(vectors),
        across_(divide_up(first.columns, block_width)) {
    const Index threads = divide_up(all_threads, count);
    // Several tasks for each thread let those that are quick take over from one that is held up.
    const Index one_each = divide_up(threads, across_);
    const Index rounds = threads == 1 ? 1 : std::clamp<Index>(first.rows / (one_each * ample_task_rows), 1, 4);
    const Index wanted = divide_up(rounds * threads, across_);
    const Index down = std::clamp<Index>(first.rows / least_task_rows, 1, wanted);
    task_rows_ = divide_up(divide_up(first.rows, down), tile_height) * tile_height;
  }

  [[nodiscard]] Index tasks() const { return divide_up(count_, run_length_) * rectangles(); }

  void run(Index task) const noexcept try {
    const Index block_size = std::min(block_depth, whole_.depth) * block_width;
    const Index band_size = whole_.in_a.is_transposed ? band_height * band_pitch : 0;
    const detail::HostMemory memory((block_size + band_size) * sizeof(R));
    const Scratch<R> scratch = {static_cast<R*>(memory.data()), static_cast<R*>(memory.data()) + block_size};
    constexpr std::array versions = {run_with_sse2<R>, run_with_avx2<R>, run_with_avx512<R>};
    const Index start = task / rectangles() * run_length_;
    const Rectangle<R> first = part_of(task % rectangles());
    for (Index item = start; item < std::min(start + run_length_, count_); ++item) {
      Rectangle<R> part = first;
      part.a += item * part.in_a.step;
      part.b += item * part.in_b.step;
      part.c += item * part.in_c.step;
      versions[static_cast<std::size_t>(vectors_)](part, scratch);
    }
  } catch (...) {
    if (!failed_.test_and_set()) failure_ = std::current_exception();
  }

  /// Throws if a task found no memory for its block.
  void require_success() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr Index block_width = block_row_bytes / sizeof(R);

  [[nodiscard]] Index rectangles() const { return divide_up(whole_.rows, task_rows_) * across_; }

  [[nodiscard]] Rectangle<R> part_of(Index rectangle) const {
    const Index row = rectangle / across_ * task_rows_;
    const Index column = rectangle % across_ * block_width;
    Rectangle<R> part = whole_;
    part.a += row * (part.in_a.is_transposed ? part.parts : part.in_a.pitch);
    part.b += part.in_b.is_transposed ? part.elements_in(column) * part.in_b.pitch : column;
    part.c += row * part.in_c.pitch + column;
    part.rows = std::min(task_rows_, whole_.rows - row);
    part.columns = std::min(block_width, whole_.columns - column);
    return part;
  }

  Rectangle<R> whole_;  ///< The first product.
  Index count_;
  Index run_length_;
  Vectors vectors_;
  Index across_;
  Index task_rows_ = 0;
  mutable std::atomic_flag failed_;
  mutable std::exception_ptr failure_;
};

}  // namespace

Vectors widest_vectors() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return Vectors::avx512;
  return __builtin_cpu_supports("x86-64-v3") ? Vectors::avx2 : Vectors::sse2;
}

template <class T>
void multiply_in_tiles(const Product<T>& product, Vectors vectors, Threads threads) {
  const auto& [m, n, k, count, a, b, c] = product.layout;
  if (k == 0) {
    for (Index row = 0; row < count * m; ++row) std::fill_n(product.c + row / m * c.step + row % m * c.pitch, n, T{0});
    return;
  }
  using R = decltype(std::real(T{}));
  constexpr Index parts = std::is_same_v<T, R> ? 1 : 2;
  const auto in_reals = [](const Spacing& x) { return Spacing{x.pitch * parts, x.is_transposed, x.step * parts}; };
  const T* const end_of_b = b.is_transposed ? product.b : product.b + (count - 1) * b.step + (k - 1) * b.pitch + n;
  const Rectangle<R> first = {.a = reinterpret_cast<const R*>(product.a),
                              .b = reinterpret_cast<const R*>(product.b),
                              .end_of_b = reinterpret_cast<const R*>(end_of_b),
                              .c = reinterpret_cast<R*>(product.c),
                              .rows = m,
                              .columns = n * parts,
                              .depth = k * parts,
                              .in_a = in_reals(a),
                              .in_b = in_reals(b),
                              .in_c = in_reals(c),
                              .parts = parts};
  const double work = static_cast<double>(count) * work_in(first);
  const auto useful = static_cast<Index>(std::clamp<double>(work / least_work_for_a_thread, 1, threads.count));
  const Grid<R> grid(first, count, vectors, useful);
  const Threads::Task run = [](const void* closure, Index task) { static_cast<const Grid<R>*>(closure)->run(task); };
  threads.deal(useful, grid.tasks(), run, &grid);
  grid.require_success();
}

template void multiply_in_tiles(const Product<float>&, Vectors, Threads);
template void multiply_in_tiles(const Product<double>&, Vectors, Threads);
template void multiply_in_tiles(const Product<std::complex<float>>&, Vectors, Threads);
template void multiply_in_tiles(const Product<std::complex<double>>&, Vectors, Threads);

}  // namespace kiln::runtime::matmul

// A plain product loads two numbers for each multiplication, and spends its time waiting for memory. This one arranges
// that each number, once fetched, is used many times, at three scales:
//
// - A *tile* of C, six rows high and a few vectors wide, stays in registers while its sums are formed. Each step loads
//   one short row of B, and multiplies it by one number from each of six rows of A.
// - A *block* of B is first packed: copied in the order in which the tiles will read it. It then stays in the
//   second-level cache while all rows of A pass over it. Those rows are contiguous already, so they are read in place.
// - A *task* is a rectangle of C, as wide as a block. It packs its own blocks, so no thread ever waits for another.
//
// A complex product is a real one of twice the depth and width. The complex A and C, read as real matrices, already
// have the right form. Packing turns each element x + iy of B into the two rows (x, y) and (-y, x).
#include "specialise/runtime/libraries/matmul/tiled.hpp"

#include <immintrin.h>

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

/// Each task packs its own blocks, which costs about as much as ten rows do. So tasks should have the first of these
/// counts of rows, and have as few as the second only if threads would otherwise be idle.
constexpr Index ample_task_rows = 128;
constexpr Index least_task_rows = 24;

/// Waking a thread is not worth fewer multiplications than this.
constexpr double least_work_for_a_thread = 1 << 19;

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

/// One task's part of the product, in real numbers.
template <class R>
struct Rectangle {
  const R* a;  ///< The first of its rows.
  const R* b;  ///< The first of its columns.
  const R* end_of_b;
  R* c;
  Index rows;
  Index columns;
  Index depth;  ///< The length of a row of A.
  Index pitch;  ///< The length of a whole row of B or C.
  bool is_complex;
};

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
  Tiler(const Rectangle<R>& part, R* packed) : part_(part), packed_(packed) {}

  [[gnu::always_inline]] void run() {
    for (first_ = 0; first_ < part_.depth; first_ += block_depth) {
      depth_ = std::min(block_depth, part_.depth - first_);
      pack_block();
      Index row = 0;
      for (; row + tile_height <= part_.rows; row += tile_height) add_rows<tile_height>(row);
      for (; row + 2 <= part_.rows; row += 2) add_rows<2>(row);
      if (row < part_.rows) add_rows<1>(row);
    }
  }

 private:
  using Vector [[gnu::vector_size(Instructions::vector_bytes)]] = R;
  static constexpr Index lanes = Instructions::vector_bytes / sizeof(R);
  static constexpr Index tile_width = Instructions::tile_vectors * lanes;

  /// The block is stored as strips as wide as a tile, one after another. The last may reach past the task's
  /// columns. It then holds whatever follows in B, or zeros after B's end, and those sums are never stored.
  [[nodiscard]] R* packed_at(Index step, Index column) const { return packed_ + column * depth_ + step * tile_width; }

  [[gnu::always_inline]] void pack_block() {
    const Index steps_for_a_row = part_.is_complex ? 2 : 1;
    for (Index step = 0; step < depth_; step += steps_for_a_row) {
      const R* const row = part_.b + (first_ + step) / steps_for_a_row * part_.pitch;
      for (Index column = 0; column < part_.columns; column += tile_width) {
        R* const to = packed_at(step, column);
        if (part_.end_of_b - row >= column + tile_width) {
          std::memcpy(to, row + column, tile_width * sizeof(R));
        } else {
          std::fill_n(to, tile_width, R{0});
          std::copy(row + column, row + part_.columns, to);
        }
        if (part_.is_complex) multiply_by_i(to, to + tile_width);
      }
    }
  }

  [[gnu::always_inline]] static void multiply_by_i(const R* __restrict from, R* __restrict to) {
    for (Index k = 0; k < tile_width; k += 2) {
      to[k] = -from[k + 1];
      to[k + 1] = from[k];
    }
  }

  /// Adds the block's share to some rows of C.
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
    const R* const a = part_.a + row * part_.depth + first_;
    R* const c = part_.c + row * part_.pitch + column;
    for (Index i = 0; i < Height; ++i) __builtin_prefetch(c + i * part_.pitch + Width * lanes - 1);
    Vector sums[Height][Width] = {};
#pragma GCC unroll 2
    for (Index step = 0; step < depth_; ++step, strip += tile_width) {
      Vector b[Width];
#pragma GCC unroll 4
      for (Index j = 0; j < Width; ++j) std::memcpy(&b[j], strip + j * lanes, sizeof(Vector));
#pragma GCC unroll 6
      for (Index i = 0; i < Height; ++i) {
#pragma GCC unroll 4
        for (Index j = 0; j < Width; ++j) Instructions::multiply_add(sums[i][j], a[i * part_.depth + step], b[j]);
      }
    }
#pragma GCC unroll 6
    for (Index i = 0; i < Height; ++i) {
#pragma GCC unroll 4
      for (Index j = 0; j < Width; ++j) {
        store(sums[i][j], c + i * part_.pitch + j * lanes, part_.columns - column - j * lanes);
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
  R* const packed_;
  Index first_ = 0;  ///< The row of B at which the present block starts.
  Index depth_ = 0;  ///< Its count of rows.
};

template <class R>
void run_with_sse2(const Rectangle<R>& part, R* packed) {
  Tiler<Sse2, R>(part, packed).run();
}

template <class R>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_avx2(const Rectangle<R>& part, R* packed) {
  Tiler<Avx2, R>(part, packed).run();
}

template <class R>
[[gnu::target("avx512f"), gnu::flatten]] void run_with_avx512(const Rectangle<R>& part, R* packed) {
  Tiler<Avx512, R>(part, packed).run();
}

/// The whole product, cut into a grid of rectangles.
template <class R>
class Grid {
 public:
  Grid(const Rectangle<R>& whole, Vectors vectors, Index threads)
      : whole_(whole), vectors_(vectors), across_(divide_up(whole.columns, block_width)) {
    // Several tasks for each thread let those that are quick take over from one that is held up.
    const Index one_each = divide_up(threads, across_);
    const Index rounds = threads == 1 ? 1 : std::clamp<Index>(whole.rows / (one_each * ample_task_rows), 1, 4);
    const Index wanted = divide_up(rounds * threads, across_);
    const Index down = std::clamp<Index>(whole.rows / least_task_rows, 1, wanted);
    task_rows_ = divide_up(divide_up(whole.rows, down), tile_height) * tile_height;
  }

  [[nodiscard]] Index tasks() const { return divide_up(whole_.rows, task_rows_) * across_; }

  void run(Index task) const noexcept try {
    const Index row = task / across_ * task_rows_;
    const Index column = task % across_ * block_width;
    Rectangle<R> part = whole_;
    part.a += row * whole_.depth;
    part.b += column;
    part.c += row * whole_.pitch + column;
    part.rows = std::min(task_rows_, whole_.rows - row);
    part.columns = std::min(block_width, whole_.columns - column);

    const detail::HostMemory packed(std::min(block_depth, whole_.depth) * block_row_bytes);
    constexpr std::array versions = {run_with_sse2<R>, run_with_avx2<R>, run_with_avx512<R>};
    versions[static_cast<std::size_t>(vectors_)](part, static_cast<R*>(packed.data()));
  } catch (...) {
    if (!failed_.test_and_set()) failure_ = std::current_exception();
  }

  /// Throws if a task found no memory for its block.
  void require_success() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr Index block_width = block_row_bytes / sizeof(R);

  Rectangle<R> whole_;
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
  if (product.k == 0) {
    std::fill_n(product.c, product.m * product.n, T{0});
    return;
  }
  using R = decltype(std::real(T{}));
  constexpr Index parts = std::is_same_v<T, R> ? 1 : 2;
  const Rectangle<R> whole = {.a = reinterpret_cast<const R*>(product.a),
                              .b = reinterpret_cast<const R*>(product.b),
                              .end_of_b = reinterpret_cast<const R*>(product.b + product.k * product.n),
                              .c = reinterpret_cast<R*>(product.c),
                              .rows = product.m,
                              .columns = product.n * parts,
                              .depth = product.k * parts,
                              .pitch = product.n * parts,
                              .is_complex = parts == 2};
  // A thin matrix takes about as long as one that fills its tiles.
  const double work = static_cast<double>(whole.depth) * static_cast<double>((whole.rows + 4) * (whole.columns + 8));
  const auto useful = static_cast<Index>(std::clamp<double>(work / least_work_for_a_thread, 1, threads.count));
  const Grid<R> grid(whole, vectors, useful);
  const Threads::Task run = [](const void* closure, Index task) { static_cast<const Grid<R>*>(closure)->run(task); };
  threads.deal(useful, grid.tasks(), run, &grid);
  grid.require_success();
}

template void multiply_in_tiles(const Product<float>&, Vectors, Threads);
template void multiply_in_tiles(const Product<double>&, Vectors, Threads);
template void multiply_in_tiles(const Product<std::complex<float>>&, Vectors, Threads);
template void multiply_in_tiles(const Product<std::complex<double>>&, Vectors, Threads);

}  // namespace kiln::runtime::matmul

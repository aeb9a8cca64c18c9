// Tiles a fold that is like a product of matrices: see kernels/products.hpp. Each operand, once fetched, is used many
// times, at two scales:
//
// - A *tile* of results, some rows high and a few vectors wide, stays in registers while it takes a run of steps.
// - A *block* of results lies in the second-level cache, and so do its columns' operands for one run. These are
//   *packed* first: computed once, and laid out in the order in which the tiles read them. So the tiles never see
//   strides, guards or checks. The rows' operands are packed for one tile at a time, unless they lie in that order.
//
// Each result takes its steps in order, so it does not depend on where the blocks are cut, or on the threads.
#pragma once

#include "specialise/cpu/prelude/tile.hpp"

// Before a loop, these keep the compiler from writing out its steps, or make it do so.
#define KILN_ROLLED _Pragma("GCC unroll 1")
#define KILN_UNROLLED _Pragma("GCC unroll 32")

namespace kiln {

constexpr i64 round_up(i64 count, i64 unit) { return pieces(count, unit) * unit; }

/// The results of a block of at most `Height` by `Width`. `Narrowest` is the bytes of the step's narrowest number, and
/// a tile may hold at most `MostCopies` copies of the step.
template <class Result, i64 Height, i64 Width, i64 Narrowest, i64 MostCopies>
class ProductBlock {
  static constexpr i64 lanes = vector_bytes / Narrowest;
  static constexpr i64 registers = vector_bytes == 64 ? 32 : 16;
  static constexpr i64 per_result = pieces(sizeof(Result), Narrowest);
  static constexpr i64 copies = smaller(registers / per_result, MostCopies);
  static constexpr i64 vectors = smaller(copies >= 24 ? 4 : copies >= 8 ? 2 : 1, pieces(Width, lanes));
  /// Each row and each vector also needs a register for its operand, and the step needs one.
  static constexpr i64 most_rows =
      larger(1, smaller((registers - 1 - vectors) / (vectors * per_result + 1), smaller(MostCopies / vectors, 12)));
  static constexpr i64 rows = pieces(Height, pieces(Height, most_rows));
  /// Rows lie a little further apart than they are long, so that they fall in different sets of the cache.
  static constexpr i64 pitch = round_up(Width, lanes) + (Width > 4 * lanes ? lanes : 0);

 public:
  KILN_FUNCTION Result operator()(i64 row, i64 column) const { return results_[row * pitch + column]; }

  /// Folds `height` by `width` results, in runs of at most `Depth` steps.
  ///
  /// `left(row, first, count, room)` gives the address of a row's operands for `count` steps from `first`, and may put
  /// them in `room`. `right(step, sink)` calls `sink(column, operands)` for each column. `step.next(result, left,
  /// right)` is the next result. Each run starts from `step.start(result so far)`, and `step.finish(result so far,
  /// run)` takes it in.
  template <class Left, class Right, i64 Depth>
  KILN_FUNCTION void fold(i64 height, i64 width, i64 steps, const Result& initial, const auto& left, const auto& right,
                          const auto& step) {
    alignas(64) Left room[rows][Depth];
    Tile<Right, Depth * pitch> rights;
    const i64 padded = round_up(width, lanes);
    const i64 wide = padded - padded % (vectors * lanes);
    for (i64 first = 0; first == 0 || first < steps; first += Depth) {
      const i64 count = smaller(Depth, steps - first);
      for (i64 k = 0; k < count; ++k) {
        // A tile may run over the block's edge. It finds zeros there, since leftovers could be slow subnormals.
        if (width < padded) fill(rights, k * pitch + padded - lanes, {});
        right(first + k, [&](i64 column, const Right& x) KILN_INLINE { rights.set(k * pitch + column, x); });
      }
      for (i64 top = 0; top < height; top += rows) {
        const Left* lefts[rows];
        KILN_ROLLED for (i64 r = 0; r < rows; ++r) {
          lefts[r] = count > 0 && top + r < height ? left(top + r, first, count, room[r]) : r > 0 ? lefts[0] : room[0];
          KILN_ROLLED for (i64 c = 0; first == 0 && c < padded; c += lanes)
              fill(results_, (top + r) * pitch + c, initial);
        }
        if (wide > 0) fold_tiles<vectors>(top, 0, wide, count, lefts, rights, step);
        if constexpr (vectors > 1) {
          if (wide < padded) fold_tiles<1>(top, wide, padded, count, lefts, rights, step);
        }
      }
    }
  }

 private:
  /// Fills one vector.
  template <class Packed>
  static KILN_FUNCTION void fill(Packed& packed, i64 first, const typename Packed::Value& value) {
    KILN_ROLLED for (i64 lane = 0; lane < lanes; ++lane) packed.set(first + lane, value);
  }

  /// Takes the tiles between two columns through one run. Were this inlined, g++ could no longer tell the tile from the
  /// operands, and would keep it in memory.
  template <i64 Vectors>
  __attribute__((noinline)) void fold_tiles(i64 top, i64 begin, i64 end, i64 count, const auto& lefts,
                                            const auto& rights, auto step) {
    for (i64 column = begin; column < end; column += Vectors * lanes) {
      Tile<Result, rows * Vectors * lanes> run;
      const i64 corner = top * pitch + column;
      each_result<Vectors>([&](i64 i, i64 r, i64 c)
                               KILN_INLINE { run.set(i, step.start(results_[corner + r * pitch + c])); });
      KILN_ROLLED for (i64 k = 0; k < count; ++k) {
        each_result<Vectors>([&](i64 i, i64 r, i64 c) KILN_INLINE {
          run.set(i, step.next(run[i], lefts[r][k], rights[k * pitch + column + c]));
        });
      }
      each_result<Vectors>([&](i64 i, i64 r, i64 c) KILN_INLINE {
        results_.set(corner + r * pitch + c, step.finish(results_[corner + r * pitch + c], run[i]));
      });
    }
  }

  /// Calls `f(position, row, column)` for a tile. The loop over the lanes becomes one step of vector instructions, and
  /// each of the copies inside it then has a register.
  template <i64 Vectors>
  static KILN_FUNCTION void each_result(const auto& f) {
    KILN_INDEPENDENT
    KILN_ROLLED for (i64 lane = 0; lane < lanes; ++lane) {
      KILN_UNROLLED for (i64 copy = 0; copy < rows * Vectors; ++copy) {
        f(copy * lanes + lane, copy / Vectors, copy % Vectors * lanes + lane);
      }
    }
  }

  Tile<Result, round_up(Height, rows) * pitch> results_;
};

/// Calls `f(batch, top, height, left, width)` for blocks that cover each batch's rows and columns. They are made lower
/// than `Height` if threads would otherwise be idle. `grain` counts results.
template <i64 Height, i64 Width, class F>
KILN_FUNCTION void product_blocks(Team team, i64 batches, Grid results, i64 grain, const F& f) {
  if (batches <= 0 || results.size() <= 0) return;
  const i64 across = pieces(results.columns, Width);
  const i64 tasks = smaller(team.size > 1 ? team.size : 0, batches * results.size() / grain);
  // Few blocks must be a multiple of the threads, or the last would keep the others waiting.
  i64 down = pieces(results.rows, Height);
  while (tasks > 1 && batches * across * down < 8 * tasks && batches * across * down % tasks != 0) ++down;
  const i64 height = smaller(Height, round_up(pieces(results.rows, down), 4));
  down = pieces(results.rows, height);
  const i64 in_block = smaller(height, results.rows) * smaller(Width, results.columns);
  share(team, batches * down * across, larger(1, grain / in_block), [=](i64 begin, i64 end) KILN_INLINE {
    i64 batch = begin / (down * across);
    i64 top = begin / across % down * height;
    i64 left = begin % across * Width;
    for (i64 block = begin; block < end; ++block) {
      f(batch, top, smaller(height, results.rows - top), left, smaller(Width, results.columns - left));
      left = left + Width < results.columns ? left + Width : 0;
      if (left == 0) top = top + height < results.rows ? top + height : 0;
      if (left == 0 && top == 0) ++batch;
    }
  });
}

}  // namespace kiln

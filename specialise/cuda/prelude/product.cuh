// Folds that are like a product of matrices: result (row, column) folds `step(left(row, k), right(column, k))` over k.
//
// A block takes a *tile* of the result, and each of its threads keeps a *cell* of that tile in registers. The block
// goes through the steps `Depth` at a time. It puts their operands in shared memory, each computed once, and each
// thread then combines every one of its rows with every one of its columns. So a cell of 8 by 8 reads 16 operands for
// 64 steps.
//
// Each result meets its steps in order, so any operator will do. Rows and columns past the edge repeat the last ones,
// and are not stored. Where tiles are few, several blocks each fold a *part* of the steps, and the last adds them up.
#pragma once

#include "specialise/cuda/prelude/statuses.cuh"

namespace kiln {

/// The rows of a tile, or its columns. Each is a *line*. Thread `t` of `Threads` has lines `t`, `t + Threads` and so
/// on, so that neighbouring threads store neighbouring results.
template <int Cell, int Threads>
struct Side {
  static constexpr int cell = Cell;
  static constexpr int threads = Threads;
  static constexpr int length = Cell * Threads;
};

/// The array of `make(0)` to `make(N - 1)`, for a type such as a lambda's that cannot be assigned.
template <int N, class Make, class... Made>
KILN_FUNCTION auto make_each(const Make& make, const Made&... made) {
  if constexpr (sizeof...(Made) < N) {
    return make_each<N>(make, made..., make(int(sizeof...(Made))));
  } else {
    return Pack<decltype(make(0)), N>{{made...}};
  }
}

/// The operands of one side for `Depth` steps, in shared memory. Those of one thread lie together in *groups* of up to
/// 16 bytes, which it reads in one access. An operand's *place* is its position in that order.
template <class R, class Lines, int Depth>
struct Panel {
  static constexpr int widest = word_count<R> <= 2 ? 4 / word_count<R> : 1;
  static constexpr int group = Lines::cell < widest ? Lines::cell : widest;

  struct alignas(group * alignof(Words<R>)) Group {
    Words<R> operands[group];
  };

  KILN_FUNCTION static int place_of(int line) {
    const int in_cell = line / Lines::threads;
    return (in_cell / group * Lines::threads + line % Lines::threads) * group + in_cell % group;
  }

  KILN_FUNCTION static int line_at(int place) {
    return (place / group / Lines::threads * group + place % group) * Lines::threads + place / group % Lines::threads;
  }

  KILN_FUNCTION void set(int step, int place, const R& operand) {
    store_words(groups[step][place / group].operands[place % group], operand);
  }

  KILN_FUNCTION Pack<R, Lines::cell> cell_of(int step, int thread) const {
    Pack<R, Lines::cell> cell;
#pragma unroll
    for (int g = 0; g < Lines::cell / group; ++g) {
      const Group together = groups[step][g * Lines::threads + thread];
#pragma unroll
      for (int k = 0; k < group; ++k) cell.values[g * group + k] = together.operands[k].value();
    }
    return cell;
  }

  Group groups[Depth][Lines::length / group + 1];  // The extra one puts neighbouring steps in different banks.
};

/// One thread's share of filling a panel. `operands(line)` gives a lambda from a step to the operand. Neighbouring
/// threads take neighbouring steps if the operands lie `AlongSteps` in memory, and else neighbouring lines.
template <int Threads, class Lines, int Depth, bool AlongSteps, class I, class Operands>
class PanelFiller {
  static constexpr int size = Lines::length * Depth;
  static constexpr int share = size > Threads ? size / Threads : 1;
  using OfLine = decltype((*static_cast<const Operands*>(nullptr))(I(0)));
  using Operand = decltype((*static_cast<const OfLine*>(nullptr))(I(0)));

 public:
  using Target = Panel<Operand, Lines, Depth>;

  KILN_FUNCTION PanelFiller(const Operands& operands, I first_line, I lines)
      : lines_(make_each<share>([&](int k) KILN_LAMBDA { return operands(min(first_line + line(k), lines - 1)); })) {}

  /// Steps past the end repeat the last one.
  KILN_FUNCTION void load(I first_step, I steps) {
    if (!takes_part()) return;
#pragma unroll
    for (int k = 0; k < share; ++k) {
      const I at = first_step + step(k);
      loaded_[k] = lines_.values[k](steps % Depth == 0 ? at : min(at, steps - 1));
    }
  }

  KILN_FUNCTION void fill(Target& panel) const {
    if (!takes_part()) return;
#pragma unroll
    for (int k = 0; k < share; ++k)
      panel.set(step(k), AlongSteps ? number(k) / Depth : Target::place_of(line(k)), loaded_[k]);
  }

 private:
  KILN_FUNCTION static bool takes_part() { return size >= Threads || thread_index() < size; }
  KILN_FUNCTION static u32 number(int k) { return (threadIdx.x % Threads + k * Threads) % size; }
  KILN_FUNCTION static int step(int k) { return AlongSteps ? number(k) % Depth : number(k) / Lines::length; }
  KILN_FUNCTION static int line(int k) {
    return AlongSteps ? Target::line_at(number(k) / Depth) : number(k) % Lines::length;
  }

  Pack<OfLine, share> lines_;
  Operand loaded_[share] = {};
};

template <class Rows, class Columns, int Depth, class I>
class ProductTile {
  static constexpr int threads = Rows::threads * Columns::threads;
  static constexpr int run = 1024;

 public:
  template <class R>
  using Cell = Pack<Pack<R, Columns::cell>, Rows::cell>;

  KILN_FUNCTION ProductTile(I rows, I columns, int parts, u64* workspace)
      : rows_(rows), columns_(columns), parts_(parts), workspace_(workspace) {
    tile_ = blockIdx.x;
    if (parts > 1) {
      part_ = take_ticket(workspace);
      tile_ = take_index(part_, gridDim.x / parts);
    }
    batch_ = tile_;
    left_ = I(take_index(batch_, (columns + Columns::length - 1) / Columns::length)) * Columns::length;
    top_ = I(take_index(batch_, (rows + Rows::length - 1) / Rows::length)) * Rows::length;
  }

  KILN_FUNCTION u32 batch() const { return batch_; }

  /// This thread's totals of this block's part. `step(left, right, total)` gives a total with one more element. The
  /// loads for the next steps are under way while it works on the present ones. A long floating sum is made
  /// `InRuns`, so that its rounding errors do not pile up. Runs and parts need the operator's identity.
  template <int Unrolled, bool InRuns, bool LeftAlongSteps, bool RightAlongSteps, class Op, class Left, class Right,
            class Step, class R>
  KILN_FUNCTION Cell<R> fold(const Op& op, I steps, const Left& left, const Right& right, const Step& step,
                             const R& initial) const {
    PanelFiller<threads, Rows, Depth, LeftAlongSteps, I, Left> lefts(left, top_, rows_);
    PanelFiller<threads, Columns, Depth, RightAlongSteps, I, Right> rights(right, left_, columns_);
    __shared__ typename decltype(lefts)::Target left_panel;
    __shared__ typename decltype(rights)::Target right_panel;
    Cell<R> totals;
    Cell<R> of_runs;
    for_cell([&](int y, int x) KILN_LAMBDA {
      of_runs.values[y].values[x] = part_ == 0 ? R(initial) : R(op.identity);
      totals.values[y].values[x] = InRuns ? R(op.identity) : R(of_runs.values[y].values[x]);
    });
    const auto take_step = [&](int k) KILN_LAMBDA {
      const auto of_rows = left_panel.cell_of(k, down());
      const auto of_columns = right_panel.cell_of(k, across());
      for_cell([&](int y, int x) KILN_LAMBDA {
        R& total = totals.values[y].values[x];
        total = step(of_rows.values[y], of_columns.values[x], total);
      });
    };
    const auto load = [&](I first) KILN_LAMBDA {
      lefts.load(first, steps);
      rights.load(first, steps);
    };

    const I stretch = (steps + parts_ * Depth - 1) / (parts_ * Depth) * Depth;
    const I begin = I(part_) * stretch;
    const I end = min(begin + stretch, steps);
    if (begin < end) load(begin);
#pragma unroll 1
    for (I first = begin; first < end; first += Depth) {
      lefts.fill(left_panel);
      rights.fill(right_panel);
      __syncthreads();
      if (first + Depth < end) load(first + Depth);
      if (steps % Depth == 0 || first + Depth <= end) {
#pragma unroll Unrolled
        for (int k = 0; k < Depth; ++k) take_step(k);
      } else {
#pragma unroll 1
        for (int k = 0; k < int(end - first); ++k) take_step(k);
      }
      __syncthreads();
      if (!InRuns || ((first + Depth) % run != 0 && first + Depth < end)) continue;
      for_cell([&](int y, int x) KILN_LAMBDA {
        of_runs.values[y].values[x] = op(of_runs.values[y].values[x], totals.values[y].values[x]);
        totals.values[y].values[x] = op.identity;
      });
    }
    if constexpr (InRuns) return of_runs;
    return totals;
  }

  /// Passes the totals of the other parts to the last one, which alone is given true. The operator must commute.
  template <class Op, class R>
  KILN_FUNCTION bool join_parts(const Op& op, Cell<R>& totals) const {
    if (parts_ == 1) return true;
    const auto slot = [&](int part, int y, int x) KILN_LAMBDA {
      const i64 first = (i64(tile_) * (parts_ - 1) + part) * (Rows::length * Columns::length);
      return workspace_ + ticket_words +
             (first + ((y * Columns::cell + x) * threads + thread_index())) * Status<R>::words;
    };
    if (int(part_) < parts_ - 1) {
      for_cell([&](int y, int x) KILN_LAMBDA { Status<R>{totals.values[y].values[x], 1}.publish(slot(part_, y, x)); });
      return false;
    }
#pragma unroll 1
    for (int part = 0; part < parts_ - 1; ++part) {
      Cell<Status<R>> early;
      for_cell([&](int y, int x) KILN_LAMBDA { early.values[y].values[x] = Status<R>::read(slot(part, y, x)); });
      for_cell([&](int y, int x) KILN_LAMBDA {
        const Status<R> seen = early.values[y].values[x];
        R& total = totals.values[y].values[x];
        total = op(total, seen.flag != 0 ? R(seen.value) : await<R>(slot(part, y, x)).value);
      });
    }
    return true;
  }

  /// `stores(row)` gives a lambda that takes a column and its total from each of the cells. Registers cannot be chosen
  /// by a variable, so the rows move up one by one. That costs nothing where all of them are `Unrolled`.
  template <int Unrolled, class Stores, class... Cells>
  KILN_FUNCTION void finish(const Stores& stores, Cells&... cells) const {
#pragma unroll Unrolled
    for (int y = 0; y < Rows::cell; ++y) {
      const I row = top_ + (y * Rows::threads + down());
      if (rows_ % Rows::length != 0 && row >= rows_) return;
      const auto store = stores(row);
#pragma unroll
      for (int x = 0; x < Columns::cell; ++x) {
        const I column = left_ + (x * Columns::threads + across());
        if (columns_ % Columns::length == 0 || column < columns_) store(column, cells.values[0].values[x]...);
      }
#pragma unroll
      for (int below = 1; below < Rows::cell; ++below) ((cells.values[below - 1] = cells.values[below]), ...);
    }
  }

 private:
  KILN_FUNCTION static int down() { return int(threadIdx.x / Columns::threads); }
  KILN_FUNCTION static int across() { return int(threadIdx.x % Columns::threads); }

  template <class Use>
  KILN_FUNCTION static void for_cell(const Use& use) {
#pragma unroll
    for (int y = 0; y < Rows::cell; ++y) {
#pragma unroll
      for (int x = 0; x < Columns::cell; ++x) use(y, x);
    }
  }

  I rows_;
  I columns_;
  int parts_;
  u64* workspace_;
  u32 part_ = 0;
  u32 tile_;
  u32 batch_;
  I top_;
  I left_;
};

}  // namespace kiln

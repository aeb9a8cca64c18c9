// Folds along rows, and the stores that use them, in one launch. A whole array is one row.
//
// A *team* of `size` threads in a block shares a row: neighbouring threads where the row is contiguous, and otherwise
// (`Across`) threads as far apart as can be, so that neighbours read neighbouring rows. Where rows are few, the teams
// of `parts` blocks share each. Every fold is then a *phase* with its own blocks, as are the stores along the row: a
// block publishes its part of its own phase's fold, and folds the published parts of earlier phases.
//
// Nothing about the grouping depends on timing, so results repeat bit for bit.
#pragma once

#include "specialise/cuda/prelude/statuses.cuh"

namespace kiln {

template <int Threads, bool Across, class I>
class Team {
 public:
  /// `size` is a power of two. Teams past the last row repeat its folds, so that all lanes stay in step.
  KILN_FUNCTION Team(I rows, int size, int parts = 1, u64* workspace = nullptr)
      : share_{0, size, 0, parts}, teams_(Threads >> countr_zero(size)), statuses_(workspace) {
    share_.rank = Across ? thread_index() >> countr_zero(teams_) : thread_index() & (size - 1);
    const int member = Across ? thread_index() & (teams_ - 1) : thread_index() >> countr_zero(size);
    u32 group = blockIdx.x;
    if (parts > 1) {
      const u32 groups = u32((rows + teams_ - 1) >> countr_zero(teams_));
      phase_ = take_ticket(workspace);
      group = take_index(phase_, groups);
      share_.part = int(take_index(phase_, parts));
      first_slot_ = i64(group) * parts * teams_ + member;
      slots_ = i64(groups) * parts * teams_;
      statuses_ += ticket_words;
    }
    const I position = I(group) * teams_ + member;
    active_ = position < rows;
    row_ = active_ ? position : rows - 1;
  }

  KILN_FUNCTION I row() const { return row_; }
  KILN_FUNCTION int rank() const { return share_.rank; }
  KILN_FUNCTION const Share& share() const { return share_; }

  /// Whether this thread may store along the row, and whether it is the one that stores for the row as a whole.
  KILN_FUNCTION bool active() const { return active_; }
  KILN_FUNCTION bool leads() const { return active_ && share_.rank == 0; }

  /// Folds a row onto `result`, for every thread of the team. False if this block has nothing more to do. If the fold
  /// is the `Last` phase, the block with the row's last ticket goes on.
  template <u32 Phase, bool Last, class Op, class Elements, class R>
  KILN_FUNCTION bool fold(const Op& op, const Elements& source, I count, R& result) {
    Partial<R> total = op.nothing();
    if (share_.parts == 1 || phase_ == Phase) total = fold_share(op, source, count, share_);
    if (share_.parts > 1) {
      const auto slot = [&](int part)
                            KILN_LAMBDA { return statuses_ + (first_slot_ + i64(part) * teams_) * Status<R>::words; };
      if (phase_ == Phase) {
        if (share_.rank == 0) Status<R>{total.value, total.present ? 2U : 1U}.publish(slot(share_.part));
        if (!Last || share_.part != share_.parts - 1) return false;
      }
      const auto published = [&](int part) KILN_LAMBDA {
        return [early = Status<R>::read(slot(part)), at = slot(part)]() KILN_LAMBDA {
          const Status<R> status = early.flag != 0 ? early : await<R>(at);
          return Pack<Partial<R>, 1>{{{status.value, status.flag == 2}}};
        };
      };
      constexpr int depth = word_count<R> == 1 ? 4 : 1;
      total = fold_share(op, kiln::source<depth>(published), share_.parts, {share_.rank, share_.size, 0, 1});
      statuses_ += slots_ * Status<R>::words;
    }
    result = op.after(result, total);
    return true;
  }

  /// Combines what the team's threads hold, in their order. Runs of `agreeing` lanes hold one value between them.
  template <class Op, class R>
  KILN_FUNCTION Partial<R> combine(const Op& op, Partial<R> own, int agreeing = 1) const {
    const int low = Across ? teams_ : agreeing;
    const int high = Across ? Threads : share_.size;
    own = across_lanes(op, own, low, min(high, 32));
    if constexpr (Threads > 32) {
      const int step = max(low, 32);
      if (step >= high) return own;
      constexpr int threads_per_slot = Across ? 1 : 32;
      __shared__ SharedArray<Partial<R>, Threads / threads_per_slot> slots;
      if (thread_index() % threads_per_slot == 0) slots.set(thread_index() / threads_per_slot, own);
      __syncthreads();
      const int first = thread_index() & ~(high - step);
      own = slots[first / threads_per_slot];
#pragma unroll(Op::padded ? Threads / 32 : 1)
      for (int k = 1; k < Threads / 32; ++k) {
        if (k * step < high) own = op.merge(own, slots[(first + k * step) / threads_per_slot]);
      }
      __syncthreads();
    }
    return own;
  }

 private:
  template <class Op, class Compute>
  KILN_FUNCTION static auto fold_pack(const Op& op, const Compute& compute) {
    const auto pack = compute();
    auto total = op.merge(op.nothing(), pack.values[0]);
#pragma unroll
    for (int k = 1; k < pack.size; ++k) total = op.merge(total, pack.values[k]);
    return total;
  }

  template <class Op, class Elements, class Count>
  KILN_FUNCTION auto fold_share(const Op& op, const Elements& source, Count count, const Share& share) const {
    if constexpr (Op::commutes) {
      auto total = op.nothing();
      for_each_pack(source, count, share,
                    [&](Count, const auto& compute) KILN_LAMBDA { total = op.merge(total, fold_pack(op, compute)); });
      return combine(op, total);
    } else {
      return fold_in_order(op, source, count, share);
    }
  }

  /// Each warp takes one stretch of the row, and each of its lanes a short run at every step. Where a warp serves
  /// several rows, each thread has its own stretch.
  template <class Op, class Elements, class Count>
  KILN_FUNCTION auto fold_in_order(const Op& op, const Elements& source, Count count, const Share& share) const {
    constexpr int run = Elements::per_thread;
    const int lanes = !Across && share.size >= 32 ? 32 : 1;
    const Count round = Count(share.parts) * share.size * run;
    const Count stretch = (count + round - 1) / round * (lanes * run);
    const Count begin = (Count(share.part) * share.size + share.rank) / lanes * stretch;
    const Count end = min(begin + stretch, count);
    auto total = op.nothing();
#pragma unroll 1
    for (Count at = begin; at < end; at += lanes * run) {
      const Count first = at + (share.rank & (lanes - 1)) * run;
      auto own = op.nothing();
      if (source.aligned && first + run <= end) {
        in_flight<Elements::depth>(source.wide, first / Elements::width, 1, [&](int, const auto& compute) KILN_LAMBDA {
          own = op.merge(own, fold_pack(op, compute));
        });
      } else {
#pragma unroll 1
        for (Count position = first; position < min(first + run, end); ++position)
          own = op.merge(own, source[position]);
      }
      total = op.merge(total, across_lanes(op, own, 1, lanes));
    }
    return combine(op, total, lanes);
  }

  Share share_;
  int teams_;
  u64* statuses_;
  u32 phase_ = 0;
  i64 first_slot_ = 0;
  i64 slots_ = 0;
  I row_;
  bool active_;
};

}  // namespace kiln

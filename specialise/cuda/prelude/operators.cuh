// Associative operators, and combining with them across a warp and a block.
//
// A user's operator sees only real elements, in their order. One whose identity is known is *padded*: it commutes and
// cannot fail, so the identity stands for "nothing" and no thread need track what is present.
#pragma once

#include "specialise/cuda/prelude/source.cuh"
#include "specialise/cuda/prelude/words.cuh"

namespace kiln {

/// The combination of some elements, or of none.
template <class R>
struct Partial {
  R value;
  bool present;
};

template <class R, bool Padded, bool Commutes, class Combine>
struct Operator {
  using Value = R;
  static constexpr bool padded = Padded;
  static constexpr bool commutes = Commutes;

  Combine combine;
  R identity;

  KILN_FUNCTION R operator()(const R& left, const R& right) const { return combine(left, right); }

  KILN_FUNCTION Partial<R> nothing() const { return {identity, Padded}; }

  KILN_FUNCTION R extend(const Partial<R>& left, const R& right) const {
    return Padded || left.present ? combine(left.value, right) : right;
  }

  KILN_FUNCTION Partial<R> merge(const Partial<R>& left, const R& right) const { return {extend(left, right), true}; }

  KILN_FUNCTION Partial<R> merge(const Partial<R>& left, const Partial<R>& right) const {
    return Padded || right.present ? merge(left, right.value) : left;
  }

  KILN_FUNCTION R after(const R& initial, const Partial<R>& rest) const {
    return Padded || rest.present ? combine(initial, rest.value) : initial;
  }
};

template <class R, class Combine>
KILN_FUNCTION Operator<R, true, true, Combine> padded_operator(Combine combine, R identity) {
  return {combine, identity};
}

template <class R, bool Commutes, class Combine>
KILN_FUNCTION Operator<R, false, Commutes, Combine> plain_operator(Combine combine) {
  return {combine, {}};
}

template <class T>
KILN_FUNCTION auto addition() {
  return padded_operator([](T a, T b) KILN_LAMBDA { return a + b; }, T(0));
}

/// The operator that starts afresh at each tagged element.
template <class Op>
KILN_FUNCTION auto restarting(const Op& op) {
  using Run = Tagged<typename Op::Value, bool>;
  return plain_operator<Run, false>([op](const Run& left, const Run& right) KILN_LAMBDA {
    return right.tag ? right : Run{op(left.value, right.value), left.tag};
  });
}

/// Combines, in order, the lanes that differ only in the bits from `low` up to `high`. All of them get the result.
template <class Op, class R>
KILN_FUNCTION Partial<R> across_lanes(const Op& op, Partial<R> own, int low, int high) {
  if (low >= high) return own;
  if (Op::padded || ballot(own.present) == all_lanes) {
#pragma unroll
    for (int bit = 1; bit < 32; bit *= 2) {
      if (bit < low || bit >= high) continue;
      const R other = from_partner(own.value, bit);
      const bool later = !Op::padded && (lane_index() & bit) != 0;
      own.value = op(later ? R(other) : R(own.value), later ? R(own.value) : R(other));
    }
    return {own.value, true};
  }
#pragma unroll 1
  for (int bit = low; bit < high; bit *= 2) {
    Partial<R> other = from_partner(own, bit);
    if ((lane_index() & bit) != 0) {
      const Partial<R> later = own;
      own = other;
      other = later;
    }
    own = op.merge(own, other);
  }
  return own;
}

/// The inclusive scan of the first `Lanes` lanes. Those that are `present` come first, and the others get junk.
template <int Lanes = 32, class Op, class R>
KILN_FUNCTION R scan_lanes(const Op& op, R own, bool present = true) {
#pragma unroll
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const R earlier = from_below(own, distance);
    if (lane_index() >= distance && present) own = op(earlier, own);
  }
  return own;
}

/// All that comes before this warp, from each warp's total in its last lane. Only the first `full_warps` totals are
/// real. The first warp calls `before_block(total)` for what comes before the block.
template <int Threads, class Op, class R, class BeforeBlock>
KILN_FUNCTION Partial<R> before_warp(const Op& op, const R& total, int full_warps, const BeforeBlock& before_block) {
  constexpr int warps = Threads / 32;
  __shared__ SharedArray<R, warps> totals;
  __shared__ SharedArray<Partial<R>, warps> prefixes;
  const int lane = lane_index();
  if (lane == 31) totals.set(warp_index(), total);
  __syncthreads();
  if (warp_index() == 0) {
    const R up_to = scan_lanes<warps>(op, totals[lane % warps], lane < full_warps);
    const R earlier = from_below(up_to, 1);
    Partial<R> prefix = before_block(from_lane(up_to, warps - 1));
    if (lane > 0 && lane <= full_warps && lane < warps) prefix = op.merge(prefix, earlier);
    if (lane < warps) prefixes.set(lane, prefix);
  }
  __syncthreads();
  return prefixes[warp_index()];
}

/// All that comes before this thread in its block, of which the first `present` threads have an element.
template <int Threads, class Op, class R>
KILN_FUNCTION Partial<R> before_thread(const Op& op, const R& own, int present = Threads) {
  const R up_to = scan_lanes(op, own, thread_index() < present);
  const R earlier = from_below(up_to, 1);
  const Partial<R> prefix =
      before_warp<Threads>(op, up_to, present / 32, [&](const R&) KILN_LAMBDA { return op.nothing(); });
  return lane_index() > 0 && thread_index() < present ? op.merge(prefix, earlier) : prefix;
}

}  // namespace kiln

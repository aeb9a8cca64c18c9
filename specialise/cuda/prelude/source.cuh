// Where an algorithm's elements come from, and how threads share them when order does not matter.
//
// A *stage* is a lambda that takes a position, starts its loads, and returns a lambda that computes from them. Calling
// several stages before any of their results keeps all those loads in flight at once, whatever branches follow.
#pragma once

#include "specialise/cuda/prelude/hardware.cuh"

namespace kiln {

/// Consecutive elements.
template <class R, int N>
struct Pack {
  static constexpr int size = N;
  R values[N];
};

/// An element with what decides its fate: whether to keep it, where it goes, or whether it starts a run.
template <class R, class Tag>
struct Tagged {
  R value;
  Tag tag;
};

/// The stage `wide` gives pack number `p`, of `Width` elements, and is valid only if `aligned`. The stage `one` gives
/// a pack of one element. A thread should take `Depth` wide packs at a time.
template <int Width, int Depth, class Wide, class One>
struct Source {
  static constexpr int width = Width;
  static constexpr int depth = Depth;
  static constexpr int per_thread = Width * Depth;

  Wide wide;
  One one;
  bool aligned;

  template <class I>
  KILN_FUNCTION auto operator[](I position) const {
    return one(position)().values[0];
  }
};

template <int Width, int Depth, class Wide, class One>
KILN_FUNCTION Source<Width, Depth, Wide, One> source(Wide wide, One one, bool aligned) {
  return {wide, one, aligned};
}

template <int Depth, class One>
KILN_FUNCTION Source<1, Depth, One, One> source(One one) {
  return {one, one, true};
}

/// Starts `Depth` stages, `step` apart, and then calls `use(k, compute)` for each in order.
template <int Depth, class Stage, class I, class Use, class... Started>
KILN_FUNCTION void in_flight(const Stage& stage, I position, int step, const Use& use, const Started&... started) {
  if constexpr (sizeof...(Started) < Depth) {
    in_flight<Depth>(stage, position + step, step, use, started..., stage(position));
  } else {
    int k = 0;
    (use(k++, started), ...);
  }
}

/// A thread's place among those that share some positions: `parts` blocks of `size` threads, a power of two.
struct Share {
  int rank;
  int size;
  int part;
  int parts;
};

template <int Threads>
KILN_FUNCTION Share whole_grid() {
  return {thread_index(), Threads, int(blockIdx.x), int(gridDim.x)};
}

/// Deals out positions in tiles of `Depth * size`, so that neighbouring threads take neighbouring ones.
template <int Depth, class Stage, class I, class Use>
KILN_FUNCTION void deal(const Stage& stage, I begin, I end, const Share& share, const Use& use) {
  const int tile = Depth * share.size;
  I at = begin + I(share.part) * tile + share.rank;
#pragma unroll 1
  for (; at + (tile - share.size) < end; at += I(share.parts) * tile) {
    in_flight<Depth>(stage, at, share.size,
                     [&](int k, const auto& compute) KILN_LAMBDA { use(at + k * share.size, compute); });
  }
  if (Depth == 1 || ((end - begin) & (tile - 1)) == 0) return;
#pragma unroll 1
  for (; at < end; at += share.size) use(at, stage(at));
}

/// Calls `use(p, compute)` for this thread's packs, wide ones where it can. `p` counts packs of the size at hand.
template <int Width, int Depth, class Wide, class One, class I, class Use>
KILN_FUNCTION void for_each_pack(const Source<Width, Depth, Wide, One>& source, I count, const Share& share,
                                 const Use& use) {
  if (source.aligned) {
    deal<Depth>(source.wide, I(0), count / Width, share, use);
    if (count % Width == 0) return;
  }
  deal<(Depth * Width < 4 ? Depth * Width : 4)>(source.one, source.aligned ? count - count % Width : 0, count, share,
                                                use);
}

/// Calls `use(position, element)` for this thread's elements.
template <class Elements, class I, class Use>
KILN_FUNCTION void for_each_element(const Elements& source, I count, const Share& share, const Use& use) {
  for_each_pack(source, count, share, [&](I p, const auto& compute) KILN_LAMBDA {
    const auto pack = compute();
#pragma unroll
    for (int k = 0; k < pack.size; ++k) use(p * pack.size + k, pack.values[k]);
  });
}

/// For stages that store their results themselves.
template <class Elements, class I>
KILN_FUNCTION void map(const Elements& source, I count, const Share& share) {
  for_each_pack(source, count, share, [](I, const auto& compute) KILN_LAMBDA { compute(); });
}

}  // namespace kiln

// Staged functions that several tests share, so that each is compiled once.
#pragma once

#include <kiln/kiln.hpp>

namespace kiln::test {

using Ints = Code<Vector<int>>;

inline constexpr auto axpy = [](Code<int> a, Ints xs, Ints ys) { return a * xs + ys; };
inline constexpr auto total = [](Ints xs) { return sum(xs); };
inline constexpr auto look_up = [](Ints xs, Ints indices) { return gather(xs, indices); };
inline constexpr auto positives = [](Ints xs) { return filter(xs, [](Code<int> x) { return x > 0; }); };

/// Each step is a launch of its own: it moves the elements one place to the left, round the end.
inline constexpr auto rotations = [](Ints xs, Code<Index> steps) {
  return for_loop(steps, xs, [](Code<Index>, Ints state) {
    return backpermute(state, state.size(), [&](Code<Index> i) { return (i + 1) % state.size(); });
  });
};

}  // namespace kiln::test

// Finds how a plate was heated from how it looks later, by descending the gradient of the mismatch through the solver.
#pragma once

#include <kiln/autodiff.hpp>
#include <kiln/numpy.hpp>

#include "applications/palette.hpp"
#include "support/progress.hpp"

namespace examples::heat_source {

using kiln::Code, kiln::Index, kiln::Matrix;
using Plate = Code<Matrix<float>>;

/// Steps of the heat equation, on a plate whose edges let no heat through.
inline Plate diffuse(Plate start, Code<Index> steps) {
  const auto spread = [](auto w) { return 0.2F * (w(0, 0) + w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1)); };
  return kiln::for_loop(steps, start, [&](Code<Index> /*step*/, Plate u) {
    return kiln::stencil<3, 3>(u, kiln::boundary::clamp, spread);
  });
}

inline Code<float> mismatch(Plate guess, Plate observed, Code<Index> steps) {
  return sum(kiln::np::square(diffuse(guess, steps) - observed)) / 2;
}

/// One round of Nesterov's descent, from the last two guesses to the next two. Temperatures stay between 0 and 1.
inline auto improve(Plate guess, Plate earlier, Plate observed, Code<Index> steps, Code<float> momentum) {
  const auto ahead = guess + momentum * (guess - earlier);
  return std::pair(clamp(ahead - kiln::grad(mismatch)(ahead, observed, steps), 0, 1), guess);
}

inline Matrix<float> recover(const Matrix<float>& observed, Index steps, int rounds,
                             const kiln::Options& options = {}) {
  const auto kernel = kiln::specialise(improve, kiln::sizes_of(observed, observed, observed), options);
  const auto target = kiln::to_device(observed, kernel.target());
  std::pair guesses = {target, target};
  Progress progress;
  for (int round = 1; round <= rounds; ++round) {
    guesses =
        kernel(guesses.first, guesses.second, target, steps, static_cast<float>(round) / static_cast<float>(round + 3));
    progress.show("round {} of {}", round, rounds);
  }
  return kiln::to_host(guesses.first);
}

/// A ring, a cross and some dots.
inline Plate pattern(Code<Index> size) {
  return kiln::generate(kiln::shape(size, size), [&](Code<Index> i, Code<Index> j) {
    const auto x = kiln::cast<float>(j) / kiln::cast<float>(size) - 0.5F;
    const auto y = kiln::cast<float>(i) / kiln::cast<float>(size) - 0.5F;
    const auto is_cross = min(abs(x), abs(y)) < 0.025F && max(abs(x), abs(y)) < 0.11F;
    const auto is_dot = hypot(abs(x) - 0.15F, abs(y) - 0.15F) < 0.035F;
    return kiln::cast<float>(abs(hypot(x, y) - 0.36F) < 0.03F || is_cross || is_dot);
  });
}

/// Three plates side by side.
inline Code<Matrix<Rgb>> picture(Plate truth, Plate observed, Plate found) {
  return map(kiln::np::concatenate(truth, observed, found, 1), [](Code<float> heat) { return palette(0.75F * heat); });
}

}  // namespace examples::heat_source

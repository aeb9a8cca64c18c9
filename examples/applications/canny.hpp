// Canny's edge detector. It works in integers, so every target finds exactly the same edges.
#pragma once

#include <kiln/kiln.hpp>

#include "support/formats.hpp"
#include "support/progress.hpp"

namespace examples::canny {

using kiln::Code, kiln::Index, kiln::Matrix;
namespace boundary = kiln::boundary;

// What is known of a pixel. These are also its shades in the picture.
inline constexpr Grey none = 0;
inline constexpr Grey weak = 1;
inline constexpr Grey edge = 255;

/// `gradient` of `blur` gives this for a slope of one grey level per pixel.
inline constexpr int unit_slope = 8 * 16;

/// A Gaussian blur of 5 × 5, one axis at a time, in sixteenths of a grey level.
inline Code<Matrix<int>> blur(Code<Matrix<Grey>> image) {
  const auto across = kiln::stencil<1, 5>(kiln::cast<int>(image), boundary::clamp, [](auto w) {
    return w(0, -2) + 4 * w(0, -1) + 6 * w(0, 0) + 4 * w(0, 1) + w(0, 2);
  });
  return kiln::stencil<5, 1>(across, boundary::clamp, [](auto w) {
    return (w(-2, 0) + 4 * w(-1, 0) + 6 * w(0, 0) + 4 * w(1, 0) + w(2, 0)) >> 4;
  });
}

/// The axis, or the diagonal, that a gradient is nearest to.
enum Direction : std::uint8_t { sideways, upright, falling, rising };

/// Sobel's gradient, as the square of its length and its direction.
inline auto gradient(Code<Matrix<int>> image) {
  return kiln::stencil<3, 3>(image, boundary::clamp, [](auto w) {
    const auto dx = w(-1, 1) + 2 * w(0, 1) + w(1, 1) - w(-1, -1) - 2 * w(0, -1) - w(1, -1);
    const auto dy = w(1, -1) + 2 * w(1, 0) + w(1, 1) - w(-1, -1) - 2 * w(-1, 0) - w(-1, 1);
    // 29 / 70 is the tangent of 22.5°.
    auto direction = select(dx * dy > 0, Grey{falling}, Grey{rising});
    direction = select(70 * abs(dx) <= 29 * abs(dy), Grey{upright}, direction);
    direction = select(70 * abs(dy) <= 29 * abs(dx), Grey{sideways}, direction);
    return std::pair(dx * dx + dy * dy, direction);
  });
}

/// Keeps the pixels whose slope peaks across the edge: as `edge` above the high slope, and as `weak` above the low one.
inline Code<Matrix<Grey>> classify(Code<Matrix<Grey>> image, Code<double> low, Code<double> high) {
  const auto squared = [](Code<double> slope) { return kiln::cast<int>(slope * slope * (unit_slope * unit_slope)); };
  const auto [strengths, directions] = unzip(gradient(blur(image)));
  return kiln::stencil2<3, 3>(strengths, boundary::clamp, directions, boundary::clamp, [&](auto w, auto direction) {
    const auto peaks = [&](Grey along, int i, int j) {
      return (direction(0, 0) == along) & (w(0, 0) > w(-i, -j)) & (w(0, 0) >= w(i, j));
    };
    const auto is_peak = peaks(sideways, 0, 1) | peaks(upright, 1, 0) | peaks(falling, 1, 1) | peaks(rising, 1, -1);
    return select(is_peak && w(0, 0) > squared(low), select(w(0, 0) > squared(high), edge, weak), none);
  });
}

/// Lets the edges spread a few steps through the weak pixels that touch them, and counts the edges' pixels.
inline auto spread(Code<Matrix<Grey>> pixels) {
  const auto grown = kiln::for_loop(8, pixels, [](Code<Index> /*step*/, Code<Matrix<Grey>> before) {
    return kiln::stencil<3, 3>(before, boundary::clamp, [](auto w) {
      Code<Grey> brightest = none;
      for (int i = -1; i <= 1; ++i) {
        for (int j = -1; j <= 1; ++j) brightest = max(brightest, w(i, j));
      }
      return select(w(0, 0) == weak, brightest, w(0, 0));
    });
  });
  return std::pair(grown, sum(kiln::cast<Index>(grown == edge)));
}

inline Code<Matrix<Grey>> drop_weak(Code<Matrix<Grey>> pixels) { return select(pixels == edge, edge, none); }

/// White edges on black. The slopes are in grey levels per pixel.
inline Matrix<Grey> find_edges(const Matrix<Grey>& image, double low, double high, const kiln::Options& options = {}) {
  const kiln::Sizes sizes = kiln::sizes_of(image);
  auto pixels = kiln::specialise(classify, sizes, options)(kiln::to_device(image, options.target), low, high);
  const auto grow = kiln::specialise(spread, sizes, options);
  Progress progress;
  for (Index count = 0, before = -1; count != before;) {
    before = count;
    std::tie(pixels, count) = grow(pixels);
    progress.show("following edges: {} pixels", count);
  }
  return kiln::to_host(kiln::specialise(drop_weak, sizes, options)(pixels));
}

}  // namespace examples::canny

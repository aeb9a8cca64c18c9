// The Mandelbrot set: a loop of its own length in each element.
#pragma once

#include <complex>

#include <kiln/kiln.hpp>

#include "palette.hpp"
#include "support/progress.hpp"

namespace examples::mandelbrot {

using kiln::Code, kiln::Index, kiln::Matrix;
using Complex = std::complex<double>;

/// The steps of z → z² + c, up to the limit, until |z| is past 16; and the last z.
inline Code<std::pair<int, Complex>> escape(Code<Complex> c, Code<int> limit) {
  return kiln::while_loop(
      std::pair(0, Complex()), [&](Code<int> steps, Code<Complex> z) { return steps < limit && norm(z) <= 256; },
      [&](Code<int> steps, Code<Complex> z) { return std::pair(steps + 1, z * z + c); });
}

/// Black inside the set. Outside, how far z has overshot smooths the bands between counts of steps.
inline Code<Rgb> colour(Code<Complex> c, Code<int> limit) {
  const auto [steps, z] = escape(c, limit);
  const auto smooth = kiln::cast<float>(steps) - log2(log2(kiln::cast<float>(norm(z))) / 8);
  return select(steps == limit, Rgb{0, 0, 0}, palette(0.42F * log(max(smooth, 1)) - 0.3F));
}

struct Scene {
  Complex centre = {-0.65, 0};
  double span = 3.4;  ///< From the left edge to the right.
  int width = 1600;
  int height = 1200;
  int limit = 1000;
};

inline Matrix<Rgb> render(const Scene& scene, const kiln::Options& options = {}) {
  // The scene is captured, so it is constants in the kernel. Only the band changes from call to call.
  const auto band = [&](Code<int> top, Code<int> rows) {
    return kiln::generate(kiln::shape(rows, scene.width), [&](Code<Index> i, Code<Index> j) {
      const double pixel = scene.span / scene.width;
      const auto x = (kiln::cast<double>(j) - (scene.width - 1) / 2.0) * pixel;
      const auto y = ((scene.height - 1) / 2.0 - kiln::cast<double>(i) - kiln::cast<double>(top)) * pixel;
      return colour(scene.centre + kiln::make<Complex>(x, y), scene.limit);
    });
  };
  const auto kernel = kiln::compile(band, options);

  Matrix<Rgb> image({scene.height, scene.width});
  Progress progress;
  constexpr int band_rows = 128;
  for (int top = 0; top < scene.height; top += band_rows) {
    const int rows = std::min(band_rows, scene.height - top);
    kernel.into(kiln::view(&image(top, 0), rows, scene.width), top, rows);
    progress.show("row {} of {}", top + rows, scene.height);
  }
  return image;
}

}  // namespace examples::mandelbrot

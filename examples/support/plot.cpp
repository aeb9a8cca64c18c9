#include "support/plot.hpp"

#include <fmt/format.h>
#include <stb_easy_font.h>

#include <algorithm>
#include <cmath>

namespace examples {
namespace {

using kiln::Index;

constexpr Index chart_width = 320;
constexpr Index chart_height = 220;
constexpr Index left_margin = 48;
constexpr Index margin = 22;
constexpr Rgb ink = {40, 40, 48};

/// One chart's part of the picture.
struct Canvas {
  kiln::Matrix<Rgb>& picture;
  Index top;
  Index left;

  void fill(Index x, Index y, Index width, Index height, Rgb colour) const {
    for (Index i = std::max<Index>(y, 0); i < std::min(y + height, chart_height); ++i) {
      for (Index j = std::max<Index>(x, 0); j < std::min(x + width, chart_width); ++j)
        picture(top + i, left + j) = colour;
    }
  }

  /// `alignment` is 0 for text that starts at x, and 1 for text that ends there. The font's letters are rectangles.
  void write(std::string text, Index x, Index y, double alignment) const {
    constexpr std::size_t most_rectangles = 32;
    struct Corner {
      float x, y, z, colour;
    };
    std::vector<std::array<Corner, 4>> rectangles(most_rectangles * text.size());
    const auto start =
        static_cast<float>(static_cast<double>(x) - std::round(alignment * stb_easy_font_width(text.data())));
    rectangles.resize(stb_easy_font_print(start, static_cast<float>(y), text.data(), nullptr, rectangles.data(),
                                          static_cast<int>(rectangles.size() * sizeof(rectangles[0]))));
    for (const auto& [near, above, far, below] : rectangles)
      fill(std::lround(near.x), std::lround(near.y), std::lround(far.x - near.x), std::lround(far.y - near.y), ink);
  }
};

void draw(const Canvas& canvas, const Curve& curve) {
  constexpr Index width = chart_width - left_margin - margin;
  constexpr Index height = chart_height - (2 * margin);
  double low = 0;
  double high = 0;
  for (const double value : curve.values) {
    if (std::isfinite(value)) std::tie(low, high) = std::pair(std::min(low, value), std::max(high, value));
  }
  canvas.fill(left_margin, margin, width, height, {240, 243, 247});
  canvas.write(curve.title, left_margin + (width / 2), 8, 0.5);
  canvas.write(fmt::format("{:.3g}", high), left_margin - 4, margin, 1);
  canvas.write(fmt::format("{:.3g}", low), left_margin - 4, margin + height - 8, 1);
  canvas.write(fmt::format("{:g}", curve.first), left_margin, margin + height + 4, 0);
  canvas.write(fmt::format("{:g}", curve.last), left_margin + width, margin + height + 4, 1);

  // Dots close enough together to make a line.
  const auto gaps = static_cast<double>(curve.values.size()) - 1;
  for (std::size_t k = 0; k + 1 < curve.values.size() && low < high; ++k) {
    for (Index dot = 0; dot <= width && std::isfinite(curve.values[k] + curve.values[k + 1]); ++dot) {
      const double share = static_cast<double>(dot) / width;
      const double level = (std::lerp(curve.values[k], curve.values[k + 1], share) - low) / (high - low);
      canvas.fill(left_margin + std::lround((static_cast<double>(k) + share) / gaps * (width - 2)),
                  margin + std::lround((1 - level) * (height - 2)), 2, 2, {40, 116, 200});
    }
  }
}

}  // namespace

kiln::Matrix<Rgb> plot(const std::vector<Curve>& curves) {
  const Index columns = std::clamp<Index>(std::ssize(curves), 1, 3);
  kiln::Matrix<Rgb> picture({(std::ssize(curves) + columns - 1) / columns * chart_height, columns * chart_width});
  std::ranges::fill(picture, Rgb{255, 255, 255});
  for (Index k = 0; k < std::ssize(curves); ++k)
    draw({picture, k / columns * chart_height, k % columns * chart_width}, curves[k]);
  return picture;
}

}  // namespace examples

// Colours for a number.
#pragma once

#include <kiln/kiln.hpp>

#include "support/formats.hpp"

namespace examples {

/// Dark blue at 0, through white at 0.5 and amber at 0.75, and round to dark blue at 1.
inline kiln::Code<Rgb> palette(kiln::Code<float> position) {
  constexpr std::array<Rgb, 5> stops = {{{8, 16, 56}, {40, 116, 200}, {244, 248, 250}, {250, 160, 24}, {8, 16, 56}}};
  const auto scaled = 4 * (position - floor(position));
  const auto channel = [&](int c) {
    // This loop runs while the function is traced, and leaves the table as constants in the kernel.
    kiln::Code<float> level = 0.5F;
    for (int k = 0; k < 5; ++k) level += max(1 - abs(scaled - k), 0) * stops[k][c];
    return kiln::cast<std::uint8_t>(level);
  };
  return kiln::make<Rgb>(channel(0), channel(1), channel(2));
}

}  // namespace examples

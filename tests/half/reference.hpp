// What the two formats mean, straight from their definitions. None of this uses kiln's own conversions.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include <kiln/half.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {

using Halves = std::tuple<float16, bfloat16>;

template <class T>
struct Format {
  static constexpr int fraction_bits = std::is_same_v<T, float16> ? 10 : 7;
  static constexpr int bias = std::is_same_v<T, float16> ? 15 : 127;
  static constexpr int infinity = (2 * bias + 1) << fraction_bits;
  static constexpr int sign = 1 << 15;

  static T with_bits(Index bits) { return std::bit_cast<T>(static_cast<std::uint16_t>(bits)); }

  /// The size of each pattern of bits up to infinity's, which counts as the next power of two.
  static const std::vector<double>& sizes() {
    static const std::vector<double> all = [] {
      std::vector<double> found;
      for (int bits = 0; bits <= infinity; ++bits) {
        const int exponent = bits >> fraction_bits;
        const double fraction = std::ldexp(bits % (1 << fraction_bits), -fraction_bits);
        found.push_back(exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias));
      }
      return found;
    }();
    return all;
  }

  static float value(T x) {
    const int bits = std::bit_cast<std::uint16_t>(x);
    const int size = bits % sign;
    const float positive = size < infinity ? static_cast<float>(sizes()[size]) : size == infinity ? inf : nan;
    return bits < sign ? positive : -positive;
  }

  static T nearest(double x) {
    if (std::isnan(x)) return with_bits(infinity + 1);
    const double size = std::min(std::abs(x), sizes().back());
    Index bits = std::lower_bound(sizes().data(), &sizes().back(), size) - sizes().data();
    if (bits > 0) {
      const double middle = (sizes()[bits - 1] + sizes()[bits]) / 2;
      if (size < middle || (size == middle && bits % 2 == 1)) --bits;
    }
    return with_bits(std::signbit(x) ? bits + sign : bits);
  }
};

/// The vector of the values that are nearest to `f(i)`.
template <class T, class F>
Vector<T> halves_of(Index count, F f) {
  return tabulate(count, [&](Index i) { return Format<T>::nearest(static_cast<double>(f(i))); });
}

template <class T>
T half_of(double x) {
  return Format<T>::nearest(x);
}

}  // namespace kiln::test

// The staged function that the demo runs in all three ways.
#pragma once

#include <kiln/kiln.hpp>
#include <numbers>
#include <tuple>

namespace demo {

using kiln::Code;
using Column = Code<kiln::Vector<float>>;

inline Code<float> normal_cdf(const Code<float>& x) {
  return 0.5F * kiln::erfc(x * (-1 / std::numbers::sqrt2_v<float>));
}

/// The prices of European calls and puts.
constexpr auto black_scholes = [](Column spot, Column strike, Column years, Code<float> rate, Code<float> volatility) {
  return kiln::unzip(kiln::zip_with(spot, strike, years, [&](Code<float> s, Code<float> k, Code<float> t) {
    const auto spread = volatility * kiln::sqrt(t);
    const auto d1 = (kiln::log(s / k) + (rate + 0.5F * volatility * volatility) * t) / spread;
    const auto discounted = k * kiln::exp(-rate * t);
    const auto call = s * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    return std::tuple(kiln::max(call, 0.0F), kiln::max(call - s + discounted, 0.0F));
  }));
};

}  // namespace demo

#include "plain_loop.hpp"

#include <cmath>
#include <numbers>

namespace demo {

void plain_loop(const Table& table, float rate, float volatility, Prices& prices) {
  const auto cdf = [](float x) { return 0.5F * std::erfc(-x / std::numbers::sqrt2_v<float>); };
  const float drift = rate + 0.5F * volatility * volatility;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const float spread = volatility * std::sqrt(table.years[i]);
    const float d1 = (std::log(table.spot[i] / table.strike[i]) + drift * table.years[i]) / spread;
    const float discounted = table.strike[i] * std::exp(-rate * table.years[i]);
    prices.calls[i] = table.spot[i] * cdf(d1) - discounted * cdf(d1 - spread);
    prices.puts[i] = prices.calls[i] - table.spot[i] + discounted;
  }
}

}  // namespace demo

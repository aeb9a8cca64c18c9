// American options on the binomial tree of Cox, Ross and Rubinstein: a loop over an array that shrinks.
#pragma once

#include <kiln/kiln.hpp>

namespace examples::american_options {

using kiln::Code, kiln::Index, kiln::Vector;

struct Option {
  BOOST_HANA_DEFINE_STRUCT(Option, (double, spot), (double, strike), (double, years), (bool, is_call));
};

/// Yearly figures, compounded continuously.
struct Market {
  BOOST_HANA_DEFINE_STRUCT(Market, (double, rate), (double, dividend), (double, volatility));
};

/// Empty if a tree of so many steps can price the option.
inline std::string_view problem_with(const Option& option, const Market& market, int steps) {
  if (option.spot <= 0 || option.strike <= 0 || option.years <= 0) return "spot, strike and years must be positive";
  const double time = option.years / steps;
  const double move = market.volatility * std::sqrt(time);
  if (std::abs(market.rate - market.dividend) * time > move) return "the rate outruns the tree: raise --steps";
  if (move * steps + std::abs(std::log(option.spot)) > 700) return "the tree's prices overflow: lower --steps";
  return {};
}

inline Code<double> price(Code<Option> option, Code<Market> market, Code<Index> steps) {
  const auto [rate, dividend, volatility] = market;
  const auto time = option[&Option::years] / kiln::cast<double>(steps);
  const auto move = volatility * sqrt(time);
  const auto up = exp(move);
  const auto rise = (exp((rate - dividend) * time) - 1 / up) / (up - 1 / up);
  const auto discount = exp(-rate * time);
  const auto exercise = [&](Code<double> share) {
    return select(option[&Option::is_call], share - option[&Option::strike], option[&Option::strike] - share);
  };

  // A node is the price of the share and the value of the option. Each level of the tree has one node less.
  using Node = std::pair<double, double>;
  const auto leaves = kiln::generate(steps + 1, [&](Code<Index> rises) {
    const auto share = option[&Option::spot] * exp(move * kiln::cast<double>(2 * rises - steps));
    return std::pair(share, max(exercise(share), 0));
  });
  const auto root = kiln::for_loop(steps, leaves, [&](Code<Index> /*level*/, Code<Vector<Node>> nodes) {
    return zip_with(nodes, drop(nodes, 1), [&](Code<Node> lower, Code<Node> upper) {
      const auto share = get<0>(lower) * up;
      const auto held = discount * (rise * get<1>(upper) + (1 - rise) * get<1>(lower));
      return std::pair(share, max(held, exercise(share)));
    });
  });
  return get<1>(root[0]);
}

}  // namespace examples::american_options

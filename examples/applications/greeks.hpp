// An Asian option by Monte Carlo, with all its Greeks. Only the price is written; the rest are its derivatives.
#pragma once

#include <kiln/autodiff.hpp>
#include <kiln/numpy.hpp>
#include <kiln/random.hpp>

#include "applications/contract.hpp"

namespace examples::greeks {

using kiln::Code, kiln::Index, kiln::random::Key;

/// The mean payoff of so many random paths, each with the share's price at so many dates.
inline Code<double> price(Code<Contract> contract, Code<Index> fixings, Code<Index> paths, Code<Key> key) {
  const auto time = contract[&Contract::years] / kiln::cast<double>(fixings);
  const auto move = contract[&Contract::volatility] * sqrt(time);
  const auto drift = contract[&Contract::rate] * time - move * move / 2;
  // A payoff with a corner has no second derivative, so the corner is rounded over half a percent of the strike.
  const auto corner = contract[&Contract::strike] / 200;
  const auto payoffs = kiln::generate(paths, [&](Code<Index> path) {
    const auto own = kiln::random::fold_in(key, path);
    const auto step = [&](Code<Index> date, Code<double> share, Code<double> total) {
      share *= exp(drift + move * kiln::random::normal<double>(kiln::random::fold_in(own, date)));
      return std::pair(share, total + share);
    };
    const auto average =
        get<1>(kiln::for_loop(fixings, std::pair(contract[&Contract::spot], 0.0), step)) / kiln::cast<double>(fixings);
    return corner * kiln::np::logaddexp((average - contract[&Contract::strike]) / corner, 0);
  });
  return exp(-contract[&Contract::rate] * contract[&Contract::years]) * sum(payoffs) / kiln::cast<double>(paths);
}

/// In the order of `names`. The gradient is a `Contract` of slopes, and its own slope along the spot holds gamma.
inline Code<std::array<double, 7>> all_greeks(Code<Contract> contract, Code<Index> fixings, Code<Index> paths,
                                              Code<Key> key) {
  const auto first = kiln::value_and_grad([&](Code<Contract> at) { return price(at, fixings, paths, key); });
  const auto [values, along_spot] = kiln::jvp(first)(contract, Contract{1, 0, 0, 0, 0});
  const auto [delta, dual_delta, vega, rho, by_years] = get<1>(values);
  return {get<0>(values), delta, get<1>(along_spot)[&Contract::spot], vega, -by_years, rho, dual_delta};
}

}  // namespace examples::greeks

// What the program `greeks` shares with the generator of its kernel.
#pragma once

#include <array>
#include <boost/hana/define_struct.hpp>
#include <string_view>

namespace examples::greeks {

/// A call on the average of a share's price, and the market. The figures are yearly, and compounded continuously.
struct Contract {
  BOOST_HANA_DEFINE_STRUCT(Contract, (double, spot), (double, strike), (double, volatility), (double, rate),
                           (double, years));
};

/// The price, and the *Greeks*: its derivatives by the spot (once and twice), the volatility, the passing of time, the
/// rate and the strike.
inline constexpr std::array<std::string_view, 7> names = {"price", "delta", "gamma",     "vega",
                                                          "theta", "rho",   "dual_delta"};

}  // namespace examples::greeks

// The staged functions are in greeks.hpp. This file has only their compiled kernel.
#include <kiln/random.hpp>

#include "applications/contract.hpp"
#include "greeks_kernels.kiln.hpp"
#include "support/command_line.hpp"
#include "support/plot.hpp"
#include "support/progress.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  using greeks::names;
  std::string output;
  std::string picture = "greeks.png";
  greeks::Contract contract = {.spot = 0, .strike = 100, .volatility = 0.2, .rate = 0.03, .years = 1};
  int fixings = 12;
  int paths = 200'000;
  int seed = 0;

  CommandLine line("Prices an Asian call by Monte Carlo, with all its Greeks, for spots around the strike.");
  line.output("-o,--output", output, "A CSV file for the figures, which are otherwise printed");
  line.output("--picture", picture, "A PNG file for the charts");
  line.number("--strike", contract.strike, 1e-6, 1e9, "The strike");
  line.number("--volatility", contract.volatility, 1e-4, 5, "The yearly volatility");
  line.number("--rate", contract.rate, -1, 1, "The yearly risk-free rate");
  line.number("--years", contract.years, 1e-6, 100, "The time to expiry");
  line.number("--fixings", fixings, 1, 100'000, "The dates whose prices are averaged");
  line.number("--paths", paths, 1, 1'000'000'000, "The random paths for each spot");
  line.number("--seed", seed, 0, 1'000'000'000, "Picks the paths");
  return line.run(argc, argv, [&] {
    constexpr int spots = 41;
    const double first = 0.6 * contract.strike;
    const double last = 1.4 * contract.strike;
    std::vector<Curve> curves;
    std::vector<std::string> columns = {"spot"};
    for (const std::string_view name : names) curves.push_back({columns.emplace_back(name), first, last, {}});
    std::vector<double> cells;
    Progress progress;
    for (int k = 0; k < spots; ++k) {
      contract.spot = cells.emplace_back(first + ((last - first) * k / (spots - 1)));
      const auto figures = shipped::all_greeks(contract, fixings, paths, kiln::random::key(seed));
      for (std::size_t n = 0; n < figures.size(); ++n) curves[n].values.push_back(cells.emplace_back(figures.at(n)));
      progress.show("spot {} of {}", k + 1, spots);
    }
    write_csv(output, columns, cells);
    curves.pop_back();  // Six charts fill two rows.
    write_png(picture, plot(curves));
  });
}

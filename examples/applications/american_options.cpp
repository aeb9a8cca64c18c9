#include "american_options.hpp"

#include "support/command_line.hpp"
#include "support/files.hpp"
#include "support/formats.hpp"
#include "support/progress.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  using namespace examples::american_options;
  std::string input;
  std::string output;
  Option given = {.spot = 100, .strike = 100, .years = 1, .is_call = false};
  Market market = {.rate = 0.02, .dividend = 0, .volatility = 0.3};
  int steps = 2000;
  DecimalMark mark = DecimalMark::unknown;

  CommandLine line("Prices American options on a binomial tree.");
  line.optional_input("options", input, "A CSV file with the columns spot, strike and years");
  line.output("-o,--output", output, "A CSV file for the prices, which are otherwise printed");
  line.number("--spot", given.spot, 1e-9, 1e12, "Without a file, the price of the share");
  line.number("--strike", given.strike, 1e-9, 1e12, "Without a file, the strike");
  line.number("--years", given.years, 1e-9, 1000, "Without a file, the time to expiry");
  line.flag("--call", given.is_call, "Price calls, and not puts");
  line.number("--rate", market.rate, -1, 1, "The yearly risk-free rate");
  line.number("--dividend", market.dividend, 0, 1, "The yearly dividend yield");
  line.number("--volatility", market.volatility, 1e-4, 10, "The yearly volatility");
  line.number("--steps", steps, 1, 100'000, "The levels of the tree");
  line.decimal_mark(mark);
  return line.run(argc, argv, [&] {
    const Table table = input.empty()
                            ? Table{{}, kiln::Matrix<double>({1, 3}, {given.spot, given.strike, given.years}), {0}}
                            : read_csv(input, {"spot", "strike", "years"}, mark);
    const auto kernel = kiln::compile(price);
    std::vector<double> cells;
    Progress progress;
    for (std::size_t i = 0; i < table.lines.size(); ++i) {
      const Option option = {table.cells(i, 0), table.cells(i, 1), table.cells(i, 2), given.is_call};
      const std::string place = input.empty() ? "" : fmt::format("{}, line {}: ", input, table.lines[i]);
      if (const std::string_view problem = problem_with(option, market, steps); !problem.empty()) {
        fail("{}{}", place, problem);
      }
      cells.insert(cells.end(), {option.spot, option.strike, option.years, kernel(option, market, steps)});
      progress.show("option {} of {}", i + 1, table.lines.size());
    }
    write_csv(output, {"spot", "strike", "years", given.is_call ? "call" : "put"}, cells);
  });
}

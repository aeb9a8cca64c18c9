// Prices a table of options in kiln's three ways, and compares each with a plain loop.
#include <fmt/os.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <string_view>

#include "black_scholes.hpp"
#include "plain_loop.hpp"
#include "pricing.kiln.hpp"
#include "table.hpp"

namespace demo {
namespace {

/// The largest error allowed, as a share of spot plus strike: a few roundings of a float.
constexpr double tolerance = 2e-6;

struct Settings {
  std::filesystem::path input;
  std::filesystem::path output = ".";
  examples::DecimalMark mark = examples::DecimalMark::unknown;
  std::size_t rows = 1'000'000;
  float rate = 0.02F;
  float volatility = 0.3F;
};

template <class F>
double best_milliseconds(int runs, const F& f) {
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    f();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

std::string_view device_name(kiln::Target target) { return target == kiln::Target::cuda ? "GPU" : "CPU"; }

/// Prints a row for each way of pricing, beside the plain loop.
class Comparison {
 public:
  Comparison(const Table& table, const Settings& settings) : table_(table), expected_(table.size()) {
    loop_time_ = best_milliseconds(3, [&] { plain_loop(table, settings.rate, settings.volatility, expected_); });
    fmt::print("{:<26}{:<8}{:>12}{:>12}{:>16}\n", "way", "ran on", "time", "speed-up", "largest error");
    fmt::print("{:<26}{:<8}{:>9.2f} ms\n", "plain loop, one thread", "CPU", loop_time_);
  }

  void add(std::string_view way, kiln::Target target, double time, const Prices& prices) {
    double worst = 0;
    for (std::size_t i = 0; i < table_.size(); ++i) {
      const double scale = double{table_.spot[i]} + table_.strike[i];
      for (const double error : {prices.calls[i] - expected_.calls[i], prices.puts[i] - expected_.puts[i]}) {
        agrees_ = agrees_ && std::abs(error) <= tolerance * scale;
        worst = std::max(worst, std::abs(error) / scale);
      }
    }
    fmt::print("{:<26}{:<8}{:>9.2f} ms{:>11.2f}x{:>16.1e}\n", way, device_name(target), time, loop_time_ / time, worst);
  }

  [[nodiscard]] bool agrees() const { return agrees_; }

 private:
  const Table& table_;
  Prices expected_;
  double loop_time_ = 0;
  bool agrees_ = true;
};

void save(const Settings& settings, const Table& table, const Prices& prices, std::string_view source) {
  std::filesystem::create_directories(settings.output);
  const auto prices_file = settings.output / "prices.csv";
  const auto source_file = settings.output / "black_scholes.generated.cpp";
  if (std::error_code missing; std::filesystem::equivalent(settings.input, prices_file, missing)) {
    throw std::runtime_error(fmt::format("the prices would replace {}: give another --output", prices_file.string()));
  }
  write_prices(prices_file, table, prices);
  fmt::output_file(source_file.string()).print("{}", source);
  fmt::print("Prices:           {}\nGenerated source: {}\n", prices_file.string(), source_file.string());
}

bool price_three_ways(const Settings& settings) {
  const Table table = settings.input.empty() ? make_up_table(settings.rows) : read_table(settings.input, settings.mark);
  const std::size_t n = table.size();
  fmt::print("{} options, at a rate of {} and a volatility of {}. Times include copies to and from a GPU.\n\n", n,
             settings.rate, settings.volatility);
  Comparison comparison(table, settings);

  Prices interpreted(n);
  const double interpreter_time = best_milliseconds(1, [&] {
    const auto [calls, puts] =
        kiln::evaluate(black_scholes, table.spot, table.strike, table.years, settings.rate, settings.volatility);
    std::ranges::copy(calls, interpreted.calls.begin());
    std::ranges::copy(puts, interpreted.puts.begin());
  });
  comparison.add("evaluate: interpreted", kiln::Target::reference, interpreter_time, interpreted);

  // An embedded kernel is called just as one from `specialise` is.
  const auto measure = [&](std::string_view way, const auto& kernel) {
    Prices prices(n);
    const double time = best_milliseconds(10, [&] {
      kernel.into(std::tie(prices.calls, prices.puts), table.spot, table.strike, table.years, settings.rate,
                  settings.volatility);
    });
    comparison.add(way, kernel.target(), time, prices);
    return prices;
  };
  const auto specialised = kiln::specialise(black_scholes, {n, n, n});
  const Prices prices = measure("specialise: at run time", specialised);
  measure("embedded: at build time", pricing::black_scholes);

  fmt::print("\nThe three ways {} with the loop, to {:.0e} of spot plus strike.\n",
             comparison.agrees() ? "agree" : "DO NOT agree", tolerance);
  save(settings, table, prices, specialised.source());
  return comparison.agrees();
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  demo::Settings settings;
  CLI::App app("Prices European options by Black-Scholes: interpreted, compiled at run time, and at build time.");
  auto* file = app.add_option("file", settings.input, "A CSV file with the columns spot, strike and years")
                   ->check(CLI::ExistingFile);
  app.option_defaults()->always_capture_default();
  app.add_option("--rows", settings.rows, "Rows to make up")->check(CLI::Range(1, 100'000'000))->excludes(file);
  app.add_option("--rate", settings.rate, "The yearly risk-free rate")->check(CLI::Range(-1.0, 1.0));
  app.add_option("--volatility", settings.volatility, "The yearly volatility")->check(CLI::Range(1e-4, 10.0));
  app.add_option("--output", settings.output, "The folder for the prices and the generated source");
  const auto set_mark = [&](const std::string& name) { settings.mark = examples::decimal_mark_named(name); };
  app.add_option_function<std::string>("--decimal", set_mark, examples::decimal_mark_help)->type_name("point|comma");
  try {
    CLI11_PARSE(app, argc, argv);
    return demo::price_three_ways(settings) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "demo: {}\n", error.what());
    return 1;
  }
}

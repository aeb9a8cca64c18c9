// For random functions: the two modes must agree, <u, Jv> = <Jᵀu, v>; both must agree with central differences; and a
// compiled target must agree with the interpreter.
#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>
#include <iostream>
#include <random>

#include <kiln/detail/trace_derivatives.hpp>

#include "staging/ir/verifier.hpp"
#include "tests/derivatives/grammar.hpp"
#include "tests/support/gpu.hpp"

namespace kiln::test {
namespace {

using Slopes = std::array<double, 5>;

/// What is wrong with a seed's function, if anything.
std::string fault_of(std::uint64_t seed, int depth, std::optional<Target> target) {
  std::mt19937_64 random(seed);
  const auto columns = static_cast<Index>(2 + (random() % 5));
  Matrix<double> m({static_cast<Index>(1 + (random() % 3)), columns});
  Vector<double> v({columns});
  const Program<Slopes(Matrix<double>, Vector<double>)> slopes(
      trace::derivatives::three_slopes(*random_function(seed, depth).ir(), seed % 2, seed));
  ir::verify(*slopes.ir());

  // Differences are wrong where the two points lie on either side of a jump. That will not happen twice.
  std::string fault;
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto any_number = [&] { return 0.2 + (static_cast<double>(random() % 1000003) / 1e6); };
    std::ranges::generate(m, any_number);
    std::ranges::generate(v, any_number);
    const Slopes expected = evaluate(slopes, m, v);
    const auto [difference, forward, reverse, size, noise] = expected;
    const auto is_near = [&, size = size](double x, double y) { return std::abs(x - y) <= 1e-9 * (size + 1); };
    if (!is_near(forward, reverse)) return fmt::format("forward mode gives {} and reverse mode {}", forward, reverse);
    // A function that is as steep as this is chaotic, and differences say nothing about it.
    constexpr double steepest = 1e5;
    if (size < steepest && std::abs(forward - difference) > (1e-5 * (size + 1)) + noise) {
      fault = fmt::format("both modes give {}, and differences {}", forward, difference);
      continue;
    }
    if (!target) return {};
    const Options options = {.target = *target};
    const Slopes found =
        (random() % 2 == 0 ? specialise(slopes, sizes_of(m, v), options) : compile(slopes, options))(m, v);
    if (is_near(found[1], forward) && is_near(found[2], reverse)) return {};
    return fmt::format("on {} the modes give {} and {}, and not {}", name_of(*target), found[1], found[2], forward);
  }
  return fault;
}

}  // namespace
}  // namespace kiln::test

int main(int argc, char** argv) {
  using kiln::Target;
  std::uint64_t first = 0;
  std::uint64_t count = 200;
  std::uint64_t compiled = 50;
  int depth = 4;
  bool print = false;
  CLI::App app("Checks the derivatives of random programs.");
  app.option_defaults()->always_capture_default();
  app.add_option("--first", first, "The first seed");
  app.add_option("--count", count, "How many seeds");
  app.add_option("--compile-every", compiled, "Compile one in this many, for the CPU and CUDA in turn; 0 for none");
  app.add_option("--depth", depth, "How deep expressions nest; a failure is easier to read at less")
      ->check(CLI::Range(0, 8));
  app.add_flag("--print", print, "Print every function");
  CLI11_PARSE(app, argc, argv);

  kiln::test::provide_gpu();
  std::uint64_t failures = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    std::optional<Target> target;
    if (compiled > 0 && seed % compiled == 0) target = seed / compiled % 2 == 0 ? Target::cpu : Target::cuda;
    std::string fault;
    try {
      if (print) std::cout << kiln::test::random_function(seed, depth);
      fault = kiln::test::fault_of(seed, depth, target);
    } catch (const std::exception& error) {
      fault = error.what();
    }
    if (fault.empty()) continue;
    ++failures;
    std::cout << "seed " << seed << ": " << fault << '\n' << std::flush;
  }
  std::cout << count << " programs from seed " << first << ", " << failures << " failed\n";
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

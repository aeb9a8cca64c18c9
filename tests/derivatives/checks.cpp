#include "tests/derivatives/checks.hpp"

#include <algorithm>
#include <random>

#include "staging/ir/verifier.hpp"
#include "tests/runtime/fixtures.hpp"

namespace kiln::test {

Vector<double> some_numbers(Index count, unsigned seed) {
  std::mt19937 random(seed);
  Vector<double> numbers({count});
  for (Index k = 0; k < count; ++k) {
    const double jitter = static_cast<double>(random() % 1000) / 2000;
    numbers[k] = 0.2 + (1.2 * (static_cast<double>(k) + jitter) / static_cast<double>(count));
    std::swap(numbers[k], numbers[static_cast<Index>(random() % (k + 1))]);
  }
  return numbers;
}

Number mixed(const Numbers& xs) { return sum(sin(xs + cast<double>(iota(xs.size())))); }

void check_objective(const Objective& f) {
  const Matrix<double> m({5, 7}, some_numbers(35, 1));
  const Vector<double> v = some_numbers(7, 2);
  const auto derivatives = reify([&](Grid a, Numbers b) {
    const auto [value, gradient] = value_and_grad<0, 1>(f)(a, b);
    return std::tuple{value, gradient, get<1>(jvp(f)(a, b, cos(a), sin(b)))};
  });
  try {
    ir::verify(*derivatives.ir());
    BOOST_TEST(testing::matches_finite_differences({1e-7}, f, m, v));
    BOOST_TEST(testing::matches_finite_differences({1e-6}, derivatives, m, v), "second derivatives");
    const auto expected = evaluate(derivatives, m, v);
    BOOST_TEST(agrees(std::get<0>(expected), evaluate(f, m, v), 1e-12));
    // Compiling is slow, so each function takes one target and one kind of sizes. Its value picks them.
    const auto turn = static_cast<std::size_t>(std::abs(std::get<0>(expected)) * 1000);
    const Options options = {.target = compiled_targets.at(turn % 2)};
    const bool specialised = turn / 2 % 2 == 0;
    const Setting no_cufft("KILN_CUFFT", gpu_is_emulated() ? std::optional("none") : std::nullopt);
    const auto kernel = specialised ? specialise(derivatives, sizes_of(m, v), options) : compile(derivatives, options);
    BOOST_TEST_CONTEXT(options.target << (specialised ? ", specialised" : ", for all sizes")) {
      BOOST_TEST(agrees(kernel(m, v), expected, 1e-9));
    }
  } catch (const Error& error) {
    BOOST_ERROR(error.what());
  }
}

}  // namespace kiln::test

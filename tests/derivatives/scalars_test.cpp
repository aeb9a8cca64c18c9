// The rule of each scalar operation, and of complex numbers, subroutines and the user's own rules.
#include <complex>

#include "tests/derivatives/checks.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(scalars)

BOOST_AUTO_TEST_CASE(each_function_of_one_number) {
  check_rule([](Grid m, Numbers v) {
    const Numbers x = v * m(0) / 3;  // Between 0 and 1.
    return np::stack(sqrt(x), rsqrt(x), cbrt(-x), exp(x), exp2(x), expm1(x), log(x), log2(x), log10(x), log1p(x),
                     sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x), asinh(x),
                     acosh(1 + x), atanh(x), erf(x), erfc(x), abs(x - 0.3), -x, floor(9 * x) * x, sign(x - 0.3) * x);
  });
  check_rule([](Grid, Numbers v) { return np::stack(lgamma(v), lgamma(20 * v), lgamma(-v / 2 - 1), tgamma(3 * v)); });
}

BOOST_AUTO_TEST_CASE(each_function_of_several_numbers) {
  check_rule([](Grid m, Numbers y) {
    const Numbers x = m(1);
    return np::stack(x + y, x - y, x * y, x / y, pow(x, y), pow(-x, 3), pow(2, y), atan2(x, -y), hypot(x, y),
                     fmod(5 * x, y), remainder(5 * x, y), floor_mod(-5 * x, y), copysign(x, 1 - y), min(x, y),
                     max(x, y), fmin(x, y), fmax(x, y), fdim(x, y), nextafter(x, y), ldexp(x, 2), fma(x, y, m(2)),
                     clamp(x, y / 2, y), select(x < y, x * x, y), np::logaddexp(x, y), np::logaddexp(y, y));
  });
}

BOOST_AUTO_TEST_CASE(complex_numbers_between_real_ones) {
  check_rule([](Grid m, Numbers v) {
    return zip_with(m(0), v, [](Number x, Number y) {
      const auto z = make<std::complex<double>>(x, y);
      const auto on_the_real_axis = make<std::complex<double>>(x, y - stop_gradient(y) - (y - stop_gradient(y)));
      const auto w = exp(z * conj(z + 1.0)) / (z * z + on_the_real_axis);
      return abs(w) + arg(w) + norm(z) * real(w) + imag(w);
    });
  });
}

BOOST_AUTO_TEST_CASE(subroutines_and_foreign_code) {
  check_rule([](Grid m, Numbers v) {
    const Number shift = m(0, 0);
    const auto inner = subroutine([&](Number x) { return sin(x * shift); });
    const auto outer = subroutine([&](Number x, Number y) { return inner(x) * inner(y) + v[1]; });
    const auto cube =
        foreign("cube", "__device__ double cube(double x) { return x * x * x; }", [](Number x) { return x * x * x; });
    return map(v, [&](Number x) { return cond(x < 1, [&] { return outer(x, x * x); }, [&] { return cube(x); }); });
  });
}

BOOST_AUTO_TEST_CASE(own_rules_and_checkpoints) {
  const auto scaled = custom_vjp([](Numbers xs, Number a) { return exp(a * xs); },
                                 [](Numbers xs, Number a, Numbers given) {
                                   const auto common = given * exp(a * xs);
                                   return std::tuple{a * common, sum(xs * common)};
                                 });
  check_rule([&](Grid m, Numbers v) { return vmap(m, [&](Numbers row) { return scaled(row * v, row[0]); }); });
  check_rule([](Grid m, Numbers v) {
    const auto layer = checkpoint([&](Numbers x) { return tanh(np::matmul(np::matmul(m, x), m) / 30); });
    return layer(layer(v) * v);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

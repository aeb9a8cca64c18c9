// Operators, conversions and the functions on scalars.
#include <bit>
#include <cmath>
#include <cstdint>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using std::int64_t, std::int8_t, std::uint64_t, std::uint8_t;

BOOST_AUTO_TEST_SUITE(scalars)

BOOST_AUTO_TEST_CASE(operators_mean_what_they_do_in_cpp) {
  const auto all_operators = [](auto a, auto b) {
    auto c = a;
    c += b, c *= 3, c -= 1, c /= 2, c %= 1000, c &= 0x7f, c |= 0x100, c ^= a, c <<= 2, c >>= 1, ++c, c--;
    return std::tuple{std::array{a + b, a - b, a * b, a / b, a % b, a & b, a | b, a ^ b, ~a, -a, +a, 7 - a, c},
                      std::array{a == b, a != b, a<b, a <= b, a> b, a >= b, 3 == a, a != 3, 3 < a, !(a < b)},
                      // NOLINTNEXTLINE(readability-simplify-boolean-expr): a plain bool is under test.
                      std::array{a < 0 && b < 0, a < 0 || b < 0, true && a < 0, a < 0 || false}};
  };
  auto program = everywhere([&](Code<int> a, Code<int> b) { return all_operators(a, b); });
  for (const auto& [a, b] : {std::pair{17, 5}, {-17, 5}, {3, -5}, {-4, -4}}) program.gives(all_operators(a, b), a, b);
}

BOOST_AUTO_TEST_CASE(every_scalar_type_keeps_its_width) {
  using All = std::tuple<char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long,
                         long long, unsigned long long>;
  const auto each = [](auto f) {
    return [f](const auto& all) { return std::apply([&](auto... x) { return std::tuple{f(x)...}; }, all); };
  };
  const All greatest = each([]<class T>(T) { return std::numeric_limits<T>::max(); })(All{});
  const All least = each([]<class T>(T) { return std::numeric_limits<T>::min(); })(All{});
  const All ones = each([]<class T>(T) { return T{1}; })(All{});
  everywhere([&](Code<All> all) {
    return std::pair{modify(all, each([](auto x) { return x + 1; })), modify(all, each([](auto x) { return x * x; }))};
  }).gives({least, ones}, greatest);
}

BOOST_AUTO_TEST_CASE(plain_numbers_adopt_the_staged_type) {
  everywhere([](Code<float> x, Code<uint8_t> byte, Code<Vector<double>> xs) {
    const Code<double> three = 3;
    return std::tuple{x * 0.5 + 1,
                      byte + 200,
                      pow(2, x),
                      select(x > 1, 0, x),
                      select(x > 1, 1, 2.5F),
                      fold(xs, 1, std::multiplies{}) + three,
                      for_loop(2, 0.5F, [](auto /*i*/, auto /*state*/) { return 1; }),
                      1 << byte};
  }).gives({2.5F, 204, 8.0F, 0.0F, 1.0F, 9.0, 1.0F, 16}, 3.0F, 4, vec({2.0, 3.0}));
}

BOOST_AUTO_TEST_CASE(an_integer_that_does_not_fit_is_refused) {
  const std::string where = place(1);
  const auto too_large = [](Code<uint8_t> x) { return x + 256; };
  BOOST_TEST(mentions(message_of<StagingError>([&] { reify(too_large); }), where + "256 does not fit"));
  BOOST_CHECK_THROW(reify([](Code<uint64_t> x) { return x == -1; }), StagingError);
  BOOST_CHECK_THROW(reify([](Code<int64_t> x) { return x + ~uint64_t{0}; }), StagingError);
  BOOST_CHECK_THROW(reify([](Code<Vector<int8_t>> xs) { return fold(xs, 128, ops::max); }), StagingError);
  BOOST_TEST(evaluate([](Code<int8_t> x) { return x + -128; }, int8_t{1}) == -127);
}

BOOST_AUTO_TEST_CASE(division_and_its_edges) {
  auto program = everywhere([](Code<int> a, Code<int> b) {
    return std::array{a / b, a % b, floor_div(a, b), floor_mod(a, b), abs(a), sign(a), clamp(a, -3, 3)};
  });
  program.gives({-3, -1, -4, 1, 7, -1, -3}, -7, 2);
  program.gives({-3, 1, -4, -1, 7, 1, 3}, 7, -2);
  program.gives({0, 0, 0, 0, 0, 0, 0}, 0, -2);
  program.gives({int_min, 0, int_min, 0, int_min, -1, -3}, int_min, -1);
  program.gives({0, -1, -1, int_max - 1, 1, -1, -1}, -1, int_max);
  program.gives({0, 1, -1, int_min + 1, 1, 1, 1}, 1, int_min);
  program.throws<EvaluationError>("division by zero", 1, 0);

  auto floating =
      everywhere([](Code<double> a, Code<double> b) { return std::pair{floor_div(a, b), floor_mod(a, b)}; });
  floating.gives({-4.0, 0.5}, -7.5, 2.0);
  floating.gives({-2.0, -0.0}, 4.0, -2.0);
  floating.gives({9.0, std::fmod(1.0, 0.1)}, 1.0, 0.1);
}

BOOST_AUTO_TEST_CASE(bit_operations) {
  auto program = everywhere([](Code<uint8_t> x, Code<int> n) {
    return std::tuple{std::array{bit<uint8_t>(n), set_bit(x, n), clear_bit(x, n), complement_bit(x, n), shift(x, n),
                                 rotate(x, n), rotl(x, n), rotr(x, n), x << n, x >> n},
                      test_bit(x, n), std::array{popcount(x), countl_zero(x), countr_zero(x)}, bit_cast<int8_t>(x)};
  });
  program.gives({{0x04, 0x96, 0x92, 0x92, 0x58, 0x5a, 0x5a, 0xa5, 0x58, 0x25}, true, {4, 0, 1}, -106}, 0x96, 2);
  program.gives({{0, 0x16, 0x16, 0x16, 0x02, 0xc2, 0xc2, 0xb0, 0, 0}, false, {3, 3, 1}, 22}, 0x16, -3);
  program.gives({{0, 0x01, 0x01, 0x01, 0, 0x02, 0x02, 0x80, 0, 0}, false, {1, 7, 0}, 1}, 0x01, 257);
  program.gives({{1, 1, 0, 1, 0, 0, 0, 0, 0, 0}, false, {0, 8, 8}, 0}, 0, 0);
}

BOOST_AUTO_TEST_CASE(counts_are_never_narrowed) {
  everywhere([](Code<int> x, Code<uint64_t> huge, Code<int64_t> wide) {
    return std::array{x << huge, x >> huge,       shift(x, huge),  rotl(x, huge),
                      x << wide, shift(x, -wide), x >> (1LL << 32)};
  }).gives({0, -1, 0, int_max - 3, 0, -1, -1}, -8, ~uint64_t{0}, int64_t{1} << 32);
}

BOOST_AUTO_TEST_CASE(casts_and_rounding) {
  auto program = everywhere([](Code<float> x) {
    return std::tuple{cast<int>(x),  cast<uint8_t>(x),    cast<int64_t>(x), cast<uint64_t>(x),
                      cast<bool>(x), cast<double>(x > 0), round(x),         rint(x)};
  });
  program.gives({2, 2, 2, 2, true, 1.0, 3.0F, 2.0F}, 2.5F);
  program.gives({0, 0, 0, 0, true, 0.0, -1.0F, -0.0F}, -0.5F);
  program.gives({0, 0, 0, 0, true, 0.0, nan, nan}, nan);
  program.gives({0, 0, 0, 0, false, 0.0, -0.0F, -0.0F}, -0.0F);
  program.gives({int_max, 255, INT64_MAX, UINT64_MAX, true, 1.0, 1e30F, 1e30F}, 1e30F);
}

BOOST_AUTO_TEST_CASE(nan_and_signed_zeros) {
  auto program = everywhere([](Code<float> a, Code<float> b) {
    return std::pair{std::array{min(a, b), max(a, b), fmin(a, b), fmax(a, b), sign(a)},
                     std::array{isnan(a), isinf(a), isfinite(a), signbit(b)}};
  });
  program.gives({{nan, nan, 2, 2, nan}, {true, false, false, false}}, nan, 2);
  program.gives({{-0.0F, 0.0F, -0.0F, 0.0F, 0.0F}, {false, false, true, true}}, 0.0F, -0.0F);
  program.gives({{-inf, -1, -inf, -1, -1}, {false, true, false, true}}, -inf, -1);
  BOOST_TEST(std::isnan(ops::max(1.0F, nan)));
  BOOST_TEST(std::signbit(ops::min(0.0, -0.0)));
}

// Unqualified names find the standard functions for plain numbers and kiln's for staged ones.
BOOST_AUTO_TEST_CASE(math_functions_agree_with_cmath) {
  const auto all_functions = []<class T>(T x, T y) {
    decltype(ilogb(x)) exponent;
    decltype(ilogb(x)) quotient;
    T whole;
    const std::array parts = {frexp(y, &exponent), modf(y, &whole), remquo(y, x, &quotient)};
    return std::tuple{
        std::array{sqrt(x),   rsqrt(x), cbrt(x),   exp(x),   exp2(x),  expm1(x),     log(x),  log2(x),   log10(x),
                   log1p(x),  logb(x),  sin(x),    cos(x),   tan(x),   asin(x),      acos(x), atan(x),   sinh(x),
                   cosh(x),   tanh(x),  asinh(x),  acosh(y), atanh(x), erf(x),       erfc(x), lgamma(x), tgamma(x),
                   floor(-y), ceil(-y), trunc(-y), fabs(-y), abs(-y),  nearbyint(y), whole},
        std::array{pow(x, y), atan2(x, y), hypot(x, y), fmod(y, x), remainder(y, x), copysign(x, -y), fdim(y, x),
                   nextafter(x, y), ldexp(x, 3), scalbn(x, -2), fma(x, y, x), min(x, y), max(x, y), clamp(y, -x, x),
                   sign(-x)},
        parts, std::tuple{ilogb(y), exponent, quotient & 7, lround(y), llround(y), lrint(y), llrint(y)}};
  };
  const auto both_widths = [&](auto x, auto y, auto u, auto v) {
    return std::pair{all_functions(x, y), all_functions(u, v)};
  };
  everywhere([&](Code<float> x, Code<float> y, Code<double> u, Code<double> v) { return both_widths(x, y, u, v); },
             rounding)
      .gives(both_widths(0.375F, 4.5F, 0.7, 21.25), 0.375F, 4.5F, 0.7, 21.25);
}

BOOST_AUTO_TEST_CASE(complex_numbers) {
  using Complex = std::complex<double>;
  const auto all_operations = [](auto z, auto w, auto x) {
    return std::tuple{std::array{z + w, z - w, z * w, z / w, w / z, -z, conj(z), z * x, x / z, z + 1.0, exp(w)},
                      std::array{real(z), imag(z), abs(z), norm(z), arg(z)}, z == w, z != w};
  };
  auto program =
      everywhere([&](Code<Complex> z, Code<Complex> w, Code<double> x) { return all_operations(z, w, x); }, rounding);
  program.gives(all_operations(Complex(3, 4), Complex(2, -1), 0.5), {3, 4}, {2, -1}, 0.5);

  everywhere([](Code<Vector<std::complex<float>>> zs, Code<Vector<float>> xs) {
    return std::tuple{sum(zs * xs), product(zs), imag(zs), cast<Complex>(xs), zs / zs[0]};
  })
      .gives({{2e30F, 3},
              {1e30F, 1e30F},
              vec<float>({0, 1}),
              vec<Complex>({2, 3}),
              vec<std::complex<float>>({1, {1 / 1e30F, 1 / 1e30F}})},
             vec<std::complex<float>>({1e30F, {1, 1}}), vec<float>({2, 3}));
}

BOOST_AUTO_TEST_CASE(scalar_operations_apply_to_whole_arrays) {
  everywhere([](Code<Matrix<int>> a, Code<Matrix<int>> b, Code<int> k) {
    auto c = a;
    c += 1;
    c *= b;
    return std::tuple{c - k,
                      10 / a + (k << a),
                      select(a > k && b != 4, a, -1),
                      select(k > 0, max(a, b), 0),
                      sqrt(cast<float>(a * a)),
                      k == a || false};
  })
      .gives({Matrix<int>({1, 3}, {8, 10, 2}), Matrix<int>({1, 3}, {14, 13, 19}), Matrix<int>({1, 3}, {-1, -1, 3}),
              Matrix<int>({1, 3}, {5, 4, 3}), Matrix<float>({1, 3}, {1.0F, 2.0F, 3.0F}),
              Matrix<bool>({1, 3}, {false, true, false})},
             Matrix<int>({1, 3}, {1, 2, 3}), Matrix<int>({1, 3}, {5, 4, 1}), 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

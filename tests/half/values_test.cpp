// All 65,536 values of each type, and each place where rounding changes its answer, on the host and on every target.
#include <filesystem>
#include <sstream>

#include "tests/half/reference.hpp"
#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

constexpr Index value_count = 1 << 16;

template <class T>
Vector<T> every_value() {
  return tabulate(value_count, Format<T>::with_bits);
}

/// Every value again: by turns one near that of `every_value`, so that sums are inexact, and one from anywhere.
template <class T>
Vector<T> partners() {
  return tabulate(value_count,
                  [](Index i) { return Format<T>::with_bits(i % 2 == 0 ? i ^ (i * 74 % 2048) : i * 40503); });
}

/// Each value, each point midway between two, the floats beside that, and floats far outside the range.
template <class T>
Vector<float> hard_to_round() {
  const std::vector<double>& sizes = Format<T>::sizes();
  std::vector<float> xs = {inf,
                           nan,
                           1e-45F,
                           1e-30F,
                           1e5F,
                           1e30F,
                           3.4028235e38F,
                           std::bit_cast<float>(0x7f800001),
                           std::bit_cast<float>(0x7fffffff)};
  for (std::size_t k = 0; k + 1 < sizes.size(); ++k) {
    const auto middle = static_cast<float>((sizes[k] + sizes[k + 1]) / 2);
    xs.insert(xs.end(),
              {static_cast<float>(sizes[k]), std::nextafter(middle, 0.0F), middle, std::nextafter(middle, inf)});
  }
  return tabulate(2 * std::ssize(xs), [&](Index i) { return i % 2 == 0 ? xs[i / 2] : -xs[i / 2]; });
}

/// The CPU converts neighbouring elements, other elements, and results inside an expression each in its own way.
template <class T>
void check_conversions(const std::vector<std::pair<std::string, Options>>& ways) {
  using F = Format<T>;
  const auto program = reify([](Code<Vector<T>> xs, Code<Vector<float>> floats) {
    const auto pair_up = [](Code<float> x) { return std::pair(cast<T>(x), cast<float>(cast<T>(x))); };
    return std::tuple{cast<float>(xs), cast<float>(reverse(xs)), cast<T>(floats), map(floats, pair_up)};
  });
  const Vector<T> xs = every_value<T>();
  const Vector<float> floats = hard_to_round<T>();
  const Vector<T> rounded = halves_of<T>(floats.size(), [&](Index i) { return floats[i]; });
  const std::tuple expected = {
      tabulate(value_count, [&](Index i) { return F::value(xs[i]); }),
      tabulate(value_count, [&](Index i) { return F::value(xs[value_count - 1 - i]); }), rounded,
      tabulate(floats.size(), [&](Index i) { return std::pair(rounded[i], F::value(rounded[i])); })};
  for (const auto& [compiler, options] : ways) {
    BOOST_TEST_CONTEXT(options.target << ' ' << compiler) {
      std::optional<Setting> chosen;
      if (!compiler.empty()) chosen.emplace("KILN_CXX", compiler);
      BOOST_TEST(agrees(compile(program, options)(xs, floats), expected));
    }
  }
}

boost::test_tools::assertion_result clang_is_installed(boost::unit_test::test_unit_id /*test*/) {
  boost::test_tools::assertion_result found(std::filesystem::exists(KILN_TEST_CLANG));
  found.message() << "clang++ is not installed";
  return found;
}

BOOST_AUTO_TEST_SUITE(values)

BOOST_AUTO_TEST_CASE_TEMPLATE(the_host_converts_each_value, T, Halves) {
  static_assert(sizeof(T) == 2 && std::is_trivial_v<T> && static_cast<float>(T(1.5) * T(3)) == 4.5F);
  const Vector<T> xs = every_value<T>();
  BOOST_TEST(agrees(tabulate(value_count, [&](Index i) { return static_cast<float>(xs[i]); }),
                    tabulate(value_count, [&](Index i) { return Format<T>::value(xs[i]); })));
  const Vector<float> floats = hard_to_round<T>();
  BOOST_TEST(agrees(tabulate(floats.size(), [&](Index i) { return static_cast<T>(floats[i]); }),
                    halves_of<T>(floats.size(), [&](Index i) { return floats[i]; })));
}

BOOST_AUTO_TEST_CASE(the_host_has_limits_arithmetic_and_text) {
  using Short = std::numeric_limits<float16>;
  using Brain = std::numeric_limits<bfloat16>;
  const auto text = [](auto... xs) { return ((std::ostringstream() << xs << ' ').str() + ...); };
  BOOST_TEST(text(Short::max(), Short::min(), Short::denorm_min(), Short::epsilon(), Short::lowest()) ==
             "65504 6.10352e-05 5.96046e-08 0.000976562 -65504 ");
  BOOST_TEST(text(Brain::max(), Brain::min(), Brain::epsilon(), -Brain::infinity(), Brain::quiet_NaN()) ==
             "3.38953e+38 1.17549e-38 0.0078125 -inf nan ");
  BOOST_TEST(text(Short::digits10, Short::max_digits10, Short::min_exponent, Short::max_exponent) == "3 5 -13 16 ");
  BOOST_TEST(text(Brain::digits10, Brain::max_digits10, Brain::min_exponent, Brain::max_exponent) == "2 4 -125 128 ");
  BOOST_TEST(text(float16(2048) + float16(1), float16(2048) + float16(3), bfloat16(1) / bfloat16(3),
                  bfloat16(float16(257)), ops::min(float16(0), -float16(0))) == "2048 2052 0.333984 256 -0 ");
  BOOST_TEST((float16(-2) < float16(1) && float16(0) == -float16(0) && Short::quiet_NaN() != Short::quiet_NaN()));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(every_target_converts_each_value, T, Halves) {
  check_conversions<T>({{"", {.target = Target::reference}}, {"", on_cpu}, {"", {.target = Target::cuda}}});
}

BOOST_AUTO_TEST_CASE(streamed_stores_and_older_processors_convert_alike) {
  check_conversions<float16>({{"", {.target = Target::cpu, .schedule = {.cpu = {.streaming_bytes = 1024}}}},
                              {"c++ -mno-avx512f", on_cpu},
                              {"c++ -mno-avx", on_cpu}});
}

BOOST_AUTO_TEST_CASE_TEMPLATE(fast_math_keeps_the_rounding, T, Halves) {
  // Fast math gives no meaning to infinities and NaNs, nor to the sign of a zero.
  std::vector<float> floats;
  std::ranges::copy_if(hard_to_round<T>(), std::back_inserter(floats),
                       [](float x) { return std::abs(x) < 60000 && std::abs(x) > 1e-7F; });
  const auto rounded = [](Code<Vector<float>> xs) { return cast<float>(cast<T>(xs)); };
  BOOST_TEST(agrees(compile(rounded, {.target = Target::cpu, .fast_math = true})(floats),
                    tabulate(std::ssize(floats), [&](Index i) { return Format<T>::value(half_of<T>(floats[i])); })));
}

BOOST_AUTO_TEST_CASE(clang_converts_alike, *boost::unit_test::precondition(clang_is_installed)) {
  check_conversions<float16>({{KILN_TEST_CLANG, on_cpu}});
  check_conversions<bfloat16>({{KILN_TEST_CLANG, on_cpu}});
}

BOOST_AUTO_TEST_CASE_TEMPLATE(each_operation_rounds_even_when_fused, T, Halves) {
  using F = Format<T>;
  const auto staged = [](Code<T> x, Code<T> y) {
    return std::tuple{x * y + x,  (x - y) / y,           sqrt(abs(x)),        fma(x, y, x),   -copysign(floor(x), y),
                      fmod(x, y), select(x < y, x, 0.1), cast<double>(x * 3), cast<short>(x), signbit(x),
                      isnan(x),   nextafter(x, y)};
  };
  const auto plain = [](T from, T towards) {
    const float x = F::value(from);
    const float y = F::value(towards);
    const auto round = [](float z) { return F::value(F::nearest(z)); };
    // The next value is one step on in the order of the sizes.
    const int size = std::bit_cast<std::uint16_t>(from) % F::sign;
    const int place = (x < 0 ? -size : size) + (x < y ? 1 : -1);
    const T next = F::with_bits(place < 0 || (place == 0 && x < 0) ? F::sign - place : place);
    return std::tuple{F::nearest(round(x * y) + x),
                      F::nearest(round(x - y) / y),
                      F::nearest(std::sqrt(std::abs(x))),
                      F::nearest(std::fma(x, y, x)),
                      F::nearest(-std::copysign(std::floor(x), y)),
                      F::nearest(std::fmod(x, y)),
                      x < y ? from : F::nearest(0.1),
                      static_cast<double>(round(x * 3)),
                      static_cast<short>(std::isnan(x) ? 0 : std::clamp(x, -32768.0F, 32767.0F)),
                      std::signbit(x),
                      std::isnan(x),
                      std::isunordered(x, y) ? F::nearest(nan)
                      : x == y               ? towards
                                             : next};
  };
  const Vector<T> xs = every_value<T>();
  const Vector<T> ys = partners<T>();
  everywhere([&](Code<Vector<T>> left, Code<Vector<T>> right) {
    return zip_with(left, right, staged);
  }).at_any_size_gives(tabulate(value_count, [&](Index i) { return plain(xs[i], ys[i]); }), xs, ys);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

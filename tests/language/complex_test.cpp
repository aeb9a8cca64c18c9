// Complex numbers at the ends of the range, against `std::complex`.
#include <cmath>
#include <complex>
#include <vector>

#include <boost/mpl/list.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using std::complex;

/// Every complex number whose parts are zero, tiny, ordinary, huge, infinite or NaN.
template <class T>
std::vector<complex<T>> extremes(std::vector<T> parts = {}) {
  using Limits = std::numeric_limits<T>;
  parts.insert(parts.end(), {0, -T{0}, 16 * Limits::denorm_min(), -3 * Limits::min(), std::sqrt(Limits::min()) / 5, 1,
                             -2.5, 7 * std::sqrt(Limits::max()), Limits::max() / 4 * 3, -Limits::max() / 8 * 5,
                             Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  std::vector<complex<T>> numbers;
  for (const T re : parts) {
    for (const T im : parts) numbers.emplace_back(re, im);
  }
  return numbers;
}

/// Within a few ulp, or both NaN.
template <class T>
bool is_close(T actual, T expected) {
  using Limits = std::numeric_limits<T>;
  if (!std::isfinite(expected)) return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::abs(actual - expected) <= 8 * (Limits::epsilon() * std::abs(expected) + Limits::denorm_min());
}

template <class T>
bool is_close(complex<T> actual, complex<T> expected) {
  return is_close(actual.real(), expected.real()) && is_close(actual.imag(), expected.imag());
}

template <class T>
bool is_finite(complex<T> z) {
  return std::isfinite(z.real()) && std::isfinite(z.imag());
}

template <class T>
bool is_infinite(complex<T> z) {
  return std::isinf(z.real()) || std::isinf(z.imag());
}

/// Runs `f` on all pairs of extremes, on every target, and asks `is_right(result, z, w)`.
template <class T, class F, class Judge>
void check_pairs(F f, Judge is_right) {
  std::vector<complex<T>> zs;
  std::vector<complex<T>> ws;
  const std::vector<complex<T>> numbers = extremes<T>();
  for (const complex<T> z : numbers) {
    zs.insert(zs.end(), numbers.size(), z);
    ws.insert(ws.end(), numbers.begin(), numbers.end());
  }
  using Numbers = Code<Vector<complex<T>>>;
  const auto program = reify([&](Numbers a, Numbers b) { return f(a, b); });
  for_each(all_targets, [&](const Options& options) {
    const auto results = compile(program, options)(zs, ws);
    int wrong = 0;
    for (std::size_t k = 0; k < zs.size() && wrong < 8; ++k) {
      if (is_right(results[k], zs[k], ws[k])) continue;
      BOOST_ERROR(zs[k] << " and " << ws[k] << " give " << results[k] << ", and in C++ " << f(zs[k], ws[k]));
      ++wrong;
    }
    BOOST_TEST(wrong == 0);
  });
}

using Precisions = boost::mpl::list<float, double>;
using Wide = complex<long double>;

BOOST_AUTO_TEST_SUITE(complex_extremes)

// Where terms overflow or cancel, a part depends on whether a product and a sum round once. Such a part may also be
// the exact one; a product that is infinite must be so in either case.
BOOST_AUTO_TEST_CASE_TEMPLATE(products_of_two, T, Precisions) {
  check_pairs<T>(std::multiplies{}, [](complex<T> result, complex<T> z, complex<T> w) {
    const complex<T> expected = z * w;
    if (is_close(result, expected)) return true;
    if (is_infinite(expected)) return is_infinite(result);
    const long double error = std::abs(Wide(result) - Wide(z) * Wide(w));
    return error <= 4 * std::numeric_limits<T>::epsilon() * std::abs(Wide(z)) * std::abs(Wide(w));
  });
}

BOOST_AUTO_TEST_CASE(squares_of_numbers_without_a_nan) {
  using Z = complex<double>;
  const auto square = [](auto z, auto /*w*/) { return z * z; };
  check_pairs<double>(square, [](Z result, Z z, Z /*w*/) {
    if (std::isnan(z.real()) || std::isnan(z.imag())) return !is_finite(result);
    if (is_infinite(z * z)) return is_infinite(result);
    return std::abs(result - z * z) <= 1e-15 * std::norm(z);
  });
}

// `std::complex` itself overflows or underflows on the way to some finite quotients, so those are held against the
// quotient in `long double`, whose range is wide enough.
BOOST_AUTO_TEST_CASE_TEMPLATE(quotients_of_two, T, Precisions) {
  check_pairs<T>(std::divides{}, [](complex<T> result, complex<T> z, complex<T> w) {
    if (is_close(result, z / w)) return true;
    const Wide exact = Wide(z) / Wide(w);
    if (is_close(result, complex<T>(exact))) return true;
    if (!is_finite(z) || !is_finite(w)) return false;
    if (is_infinite(complex<T>(exact))) return is_infinite(result);
    return std::abs(Wide(result) - exact) <= 4 * std::numeric_limits<T>::epsilon() * std::abs(exact);
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(functions_of_one, T, Precisions) {
  const T overflows = std::log(std::numeric_limits<T>::max()) + T{0.25};
  const std::vector<complex<T>> zs = extremes<T>({overflows, T{1.5} * overflows, T{2.1} * overflows, 1000, -1000});
  const auto functions = [](auto z) { return std::tuple{exp(z), abs(z), arg(z), norm(z)}; };
  const auto program = reify([&](Code<Vector<complex<T>>> all) { return map(all, functions); });
  for_each(all_targets, [&](const Options& options) {
    const auto results = compile(program, options)(zs);
    for (std::size_t k = 0; k < zs.size(); ++k) {
      const auto close = [&]<std::size_t I>() { return is_close(get<I>(results[k]), get<I>(functions(zs[k]))); };
      BOOST_TEST_INFO_SCOPE("at " << zs[k] << ", where exp gives " << get<0>(results[k]));
      BOOST_TEST(close.template operator()<0>());
      BOOST_TEST(close.template operator()<1>());
      BOOST_TEST(close.template operator()<2>());
      BOOST_TEST(close.template operator()<3>());
    }
  });
}

BOOST_AUTO_TEST_CASE(known_answers) {
  using Z = complex<float>;
  constexpr float huge = std::numeric_limits<float>::max() / 4 * 3;
  everywhere([](Code<Z> z, Code<Z> w, Code<Z> zero, Code<float> x) {
    const Code<Z> infinite = w / zero;
    return std::array{z / z, exp(zero + x), infinite, infinite * (zero + 1), infinite * Z(0, 1), x / infinite};
  }).gives({{{1, 0}, {inf, 0}, {inf, inf}, {inf, inf}, {-inf, inf}, {0, -0.0F}}}, {huge, huge}, {1, 2}, {}, 1000);

  everywhere([](Code<Vector<Z>> zs) { return abs(product(zs)); }).gives(inf, vec<Z>({{inf, inf}, 1, {0, 1}}));
}

// Adding an imaginary zero would turn -0 into 0, and multiplying by one would turn an infinity into NaN.
BOOST_AUTO_TEST_CASE(a_real_operand_has_no_imaginary_part) {
  using Z = complex<double>;
  const auto mixed = [](auto z, auto x) { return std::array{z + x, x + z, z - x, x - z, z * x, x * z, z / x}; };
  auto program = everywhere([&](Code<Z> z, Code<double> x) { return mixed(z, x); });
  for (const Z z : {Z(1, 0.0), Z(1, -0.0), Z(inf, 1), Z(3, -inf)}) program.gives(mixed(z, 2.0), z, 2.0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

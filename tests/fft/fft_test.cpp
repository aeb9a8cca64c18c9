// `np::fft` in the interpreter, through FFTW and cuFFT, and compiled without them.
#include <boost/mpl/list.hpp>

#include <kiln/numpy/fft.hpp>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/libraries/library.hpp"
#include "specialise/runtime/shared_object.hpp"
#include "tests/fft/dft.hpp"
#include "tests/language/everywhere.hpp"
#include "tests/runtime/posing.hpp"
#include "tests/support/companion.hpp"
#include "tests/support/threads.hpp"

namespace kiln::test {
namespace {

const std::string mock_cufft = companion("fft/libmock-cufft.so");

template <class T, int N>
using Complexes = Array<std::complex<T>, N>;

using Precisions = boost::mpl::list<float, double>;

template <class T>
constexpr double few_ulp = 16 * std::numeric_limits<T>::epsilon();

template <class T, int N>
boost::test_tools::assertion_result is_near(const Array<T, N>& actual, const Signals& expected) {
  const double error = relative_error(signals_of(actual), expected);
  boost::test_tools::assertion_result result(error <= few_ulp<detail::RealOf<T>>);
  result.message() << "the relative error is " << error;
  return result;
}

boost::test_tools::assertion_result has_fftw(boost::unit_test::test_unit_id /*test*/) {
  auto obstacle = runtime::built_in_library("fft_f32")->obstacle_on(runtime::host());
  if (!obstacle) obstacle = runtime::built_in_library("fft_f64")->obstacle_on(runtime::host());
  boost::test_tools::assertion_result result(!obstacle);
  result.message() << obstacle.value_or("");
  return result;
}

/// The suite's GPU, with the mock for cuFFT unless it is a real one.
struct WithCufft {
  Setting library{"KILN_CUFFT", gpu_is_emulated() ? std::optional(mock_cufft) : std::nullopt};
};

/// All four transforms along an axis, of a length that only the call knows.
template <class T>
void check_lengths(Target target, int axis, std::initializer_list<Index> lengths) {
  const auto four = [&](Code<Complexes<T, 3>> zs, Code<Index> n) {
    return std::tuple{np::fft::fft(zs, n, axis), np::fft::ifft(zs, n, axis), np::fft::rfft(real(zs), n, axis),
                      np::fft::irfft(zs, n, axis)};
  };
  const auto kernel = compile(four, {target});
  const std::size_t along = (axis + 3) % 3;
  for (const Index n : lengths) {
    for (const Index given : {n, Index{5}}) {
      BOOST_TEST_CONTEXT(target << ", axis " << axis << ", " << given << " numbers at length " << n) {
        std::array<Index, 3> shape = {2, 1, 3};
        shape.at(along) = given;
        const auto zs = some_signals<T, 3>(shape);
        const auto [forward, inverse, of_reals, to_reals] = kernel(zs, n);
        const Signals xs = signals_of(zs);
        BOOST_TEST(is_near(forward, dft(xs, along, n)));
        BOOST_TEST(is_near(inverse, dft(xs, along, n, 1, 1.0 / n)));
        BOOST_TEST(is_near(of_reals, real_dft(xs, along, n)));
        BOOST_TEST(is_near(to_reals, inverse_real_dft(xs, along, n, 1.0 / n)));
      }
    }
  }
}

template <class T>
void check_two_axes(Target target) {
  const auto kernel =
      compile([](Code<Complexes<T, 3>> zs) { return std::pair{np::fft::fft2(zs), np::fft::ifft2(zs, {4, 3}, {2, 0})}; },
              {target});
  for (const std::array<Index, 3>& shape : {std::array<Index, 3>{2, 5, 8}, {5, 1, 3}}) {
    const auto zs = some_signals<T, 3>(shape);
    const auto [forward, inverse] = kernel(zs);
    BOOST_TEST(is_near(forward, dft(dft(signals_of(zs), 1, shape[1]), 2, shape[2])));
    BOOST_TEST(is_near(inverse, dft(dft(signals_of(zs), 2, 4, 1), 0, 3, 1, 1.0 / 12)));
  }
}

template <class T>
constexpr auto spectra = [](Code<Complexes<T, 2>> zs) { return np::fft::fft(zs); };

BOOST_AUTO_TEST_SUITE(fft)

BOOST_AUTO_TEST_CASE_TEMPLATE(the_interpreter_at_each_length_and_axis, T, Precisions) {
  check_lengths<T>(Target::reference, -1, {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 64, 100, 127});
  for (const int axis : {0, 1, 2, -2, -3}) check_lengths<T>(Target::reference, axis, {4, 7});
  check_two_axes<T>(Target::reference);
}

// The expected values are NumPy's.
BOOST_AUTO_TEST_CASE(defaults_and_options_are_those_of_numpy) {
  using Z = std::complex<double>;
  const auto gives = [](auto f, const auto& expected) {
    return agrees(evaluate([&] { return f(use(std::array{1.0, 2.0, 3.0, 4.0})); }), expected, 1e-15);
  };
  BOOST_TEST(gives([](auto xs) { return np::fft::fft(xs); }, vec<Z>({10, {-2, 2}, -2, {-2, -2}})));
  BOOST_TEST(gives([](auto xs) { return np::fft::ifft(xs); }, vec<Z>({2.5, {-0.5, -0.5}, -0.5, {-0.5, 0.5}})));
  BOOST_TEST(gives([](auto xs) { return np::fft::rfft(xs); }, vec<Z>({10, {-2, 2}, -2})));
  BOOST_TEST(gives([](auto xs) { return np::fft::irfft(xs); }, vec({2.5, -2.0 / 3, 0.0, -1.0 / 6, 0.0, -2.0 / 3})));
  BOOST_TEST(gives([](auto xs) { return np::fft::rfft(xs, {}, 0, np::fft::ortho); }, vec<Z>({5, {-1, 1}, -1})));
  BOOST_TEST(gives([](auto xs) { return np::fft::fft(xs, 2, 0, np::fft::forward); }, vec<Z>({1.5, -0.5})));
  BOOST_TEST(gives([](auto xs) { return np::fft::ifft(xs, 2U, -1, np::fft::forward); }, vec<Z>({3, -1})));
  BOOST_TEST(
      gives([](auto xs) { return np::fft::fft2(reshape(xs, shape(2, 2)), shape(1, 2)); }, Matrix<Z>({1, 2}, {3, -1})));
  BOOST_TEST(gives([](auto xs) { return np::fft::fft2(reshape(xs, shape(2, 2)), std::nullopt, np::axes(0, 0)); },
                   Matrix<Z>({2, 2}, {2, 4, 6, 8})));
}

// Errors in twiddle factors grow with the length. A tone's spectrum is known without n^2 operations.
BOOST_AUTO_TEST_CASE_TEMPLATE(long_transforms_stay_accurate, T, Precisions) {
  for (const Index n : {4096, 2039}) {
    Complexes<T, 2> tone({1, n});
    for (Index j = 0; j < n; ++j) tone[j] = std::polar(1.0L, 2 * std::numbers::pi_v<long double> * (j * 1001 % n) / n);
    Signals peak = {{1, n}, std::vector<std::complex<double>>(n)};
    peak.numbers[1001] = static_cast<double>(n);
    BOOST_TEST(relative_error(signals_of(evaluate(spectra<T>, tone)), peak) <= few_ulp<T> / 4);
  }
}

BOOST_FIXTURE_TEST_CASE(no_points_are_an_error_and_no_rows_are_not, WithCufft) {
  const auto shortened = [](Code<Matrix<float>> xs, Code<int> n) { return np::fft::rfft(xs, n); };
  const std::string line = place(-1);
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile(shortened, options);
    for (const int n : {0, -4}) {
      BOOST_CHECK_EXCEPTION(kernel(Matrix<float>({2, 3}), n), ShapeError,
                            says({line + "rfft", "length of at least 1"}));
    }
    BOOST_TEST(is_near(kernel(Matrix<float>({1, 0}), 3), {{1, 2}, {0, 0}}));
    BOOST_TEST(is_near(kernel(Matrix<float>({0, 3}), 6), {{0, 4}, {}}));
    BOOST_CHECK_THROW(compile(spectra<float>, options)(Complexes<float, 2>({2, 0})), ShapeError);
  });
  const auto undo = [](Code<Complexes<float, 1>> zs) { return np::fft::irfft(zs); };
  BOOST_CHECK_THROW(evaluate(undo, Complexes<float, 1>({1})), ShapeError);
  BOOST_CHECK_THROW(reify([](Code<Vector<float>> xs) { return np::fft::fft(xs, {}, 1); }), StagingError);
}

BOOST_TEST_DECORATOR(*boost::unit_test::precondition(has_fftw))
BOOST_AUTO_TEST_CASE_TEMPLATE(through_fftw, T, Precisions) {
  check_lengths<T>(Target::cpu, -1, {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 64, 100, 127, 2, 3});
  check_two_axes<T>(Target::cpu);
  BOOST_TEST(compile(spectra<T>, {Target::cpu}).report().kernels == 1U);
}

BOOST_AUTO_TEST_CASE(threads_share_a_batch_of_fftw_at_any_alignment, *boost::unit_test::precondition(has_fftw)) {
  const auto kernel = compile([](Code<Matrix<float>> xs) { return np::fft::rfft(xs); }, {Target::cpu});
  constexpr Index rows = 4500;
  const Vector<float> numbers = tabulate((rows * 7) + 1, [](Index k) { return static_cast<float>(k * k % 17); });
  for (const int offset : {0, 1}) {
    const Matrix<float> xs({rows, 7}, view(numbers.data() + offset, rows, 7));
    const Signals expected = real_dft(signals_of(xs), 1, 7);
    const auto run_on = [&](int count) {
      const Threads threads(count);
      return kernel(view(numbers.data() + offset, rows, 7));
    };
    BOOST_TEST(is_near(run_on(1), expected));
    BOOST_TEST(agrees(run_on(3), run_on(1)));
  }
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(through_cufft, T, Precisions, WithCufft) {
  check_lengths<T>(Target::cuda, 0, {1, 2, 7, 16});
  check_two_axes<T>(Target::cuda);
}

BOOST_AUTO_TEST_CASE(cufft_gets_aligned_arrays_and_spoils_none) {
  const Posing machine;
  const Setting chosen("KILN_CUFFT", mock_cufft);
  const auto both_ways = [](Code<Vector<float>> xs) {
    const auto zs = np::fft::rfft(xs);
    return np::fft::irfft(zs, {}, -1, np::fft::forward);
  };
  const auto numbers = to_device(std::vector<float>{9, 1, 2, 9, 9, 9, 9}, Target::cuda);
  compile(both_ways, {Target::cuda}).into(device_view(numbers.data() + 5, 2), device_view(numbers.data() + 1, 2));
  BOOST_TEST(agrees(to_host(numbers), vec<float>({9, 1, 2, 9, 9, 2, 4}), 1e-6));

  // The loop takes one spectrum twice, for two lengths.
  const auto twice = [](Code<Complexes<float, 1>> zs) {
    return for_loop(2, 0.0F, [&](auto i, auto total) { return total + sum(np::fft::irfft(zs, 3 + i)); });
  };
  BOOST_TEST(agrees(compile(twice, {Target::cuda})(vec<std::complex<float>>({5, {1, 2}})), 10.0F, 1e-6));
}

BOOST_AUTO_TEST_CASE(a_few_plans_are_kept_and_give_way_when_memory_is_short) {
  const Posing machine;
  const Setting chosen("KILN_CUFFT", mock_cufft);
  const auto kernel = compile(spectra<double>, {Target::cuda});
  BOOST_TEST(kernel.report().kernels == 1U);
  void (*count_plans)(int*, int*) = nullptr;
  runtime::find_symbol<Error>(count_plans, dlopen(mock_cufft.c_str(), RTLD_NOW), "mock_cufft_count_plans", "the mock");
  const auto plans = [&] {
    std::pair<int, int> live_and_made;
    count_plans(&live_and_made.first, &live_and_made.second);
    return live_and_made;
  };
  const auto [live, made] = plans();
  for (int n = 2; n < 41; ++n) {
    kernel(some_signals<double, 2>({1, 1}));
    kernel(some_signals<double, 2>({1, n}));
  }
  BOOST_TEST(plans().first - live == 16);
  BOOST_TEST(plans().second - made == 40);

  const auto zs = some_signals<double, 2>({2, 3});
  {
    const Setting none("MOCK_CUFFT_PLANS", "0");
    BOOST_CHECK_EXCEPTION(kernel(zs), DeviceError, says({"cuFFT is out of memory"}));
  }
  BOOST_TEST(plans().first == live);
  const Setting one("MOCK_CUFFT_PLANS", std::to_string(live + 1));
  kernel(some_signals<double, 2>({1, 1}));
  BOOST_TEST(is_near(kernel(zs), dft(signals_of(zs), 1, 3)));
}

// tests/fft/shipped.cpp does the like on the CPU, where a process looks for FFTW only once.
BOOST_AUTO_TEST_CASE(a_gpu_without_cufft_runs_staged_code) {
  const Posing machine;
  const Setting chosen("KILN_CUFFT", "none");
  const auto any_size = compile(spectra<float>, {Target::cuda});
  BOOST_TEST(any_size.report().kernels > 1U);
  for (const Index n : {1, 2, 12, 16}) {
    const auto zs = some_signals<float, 2>({3, n});
    const Signals expected = dft(signals_of(zs), 1, n);
    BOOST_TEST(is_near(any_size(zs), expected));
    if (n < 12) continue;
    const auto fixed = specialise(spectra<float>, sizes_of(zs), {Target::cuda});
    BOOST_TEST(is_near(fixed(zs), expected));
    BOOST_TEST((2 * fixed.report().kernels < any_size.report().kernels) == (n == 16));
  }
}

BOOST_FIXTURE_TEST_CASE(a_program_with_a_transform_can_be_called_anywhere, WithCufft) {
  const auto program = reify([](Code<Vector<double>> xs) { return np::fft::rfft(xs); });
  auto powers = everywhere(
      [&](Code<Matrix<double>> m) {
        const auto row = [&](Code<Index> i) { return slice(m, i, all); };
        return std::tuple{sum(norm(program(row(0)))),
                          generate(m.extent(0), [&](auto i) { return sum(norm(np::fft::rfft(row(i)))); })};
      },
      1e-12);
  powers.at_any_size_gives({39.0, vec({39.0, 9.0})}, Matrix<double>({2, 3}, {1, 2, 3, 1, 1, 1}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// `library_call`, and `matmul` through BLAS.
#include <boost/mpl/list.hpp>
#include <complex>
#include <cstdlib>

#include <kiln/kiln.hpp>

#include "tests/libraries/transfers.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test {
namespace {

using Pair = std::pair<char, double>;
using Shift = Library<Vector<Pair>(Vector<Pair>, int)>;

struct Counts {
  int inits = 0;
  int deinits = 0;
  int launches = 0;
};

/// Adds a number to the second of each pair. The fallback subtracts it, to tell the two apart.
Shift::Definition shift_definition(Counts& counts, bool usable, bool with_fallback) {
  Shift::Definition definition = {.name = "shift \"*/\n"};
  definition.init = [&counts, usable](LibraryDevice /*device*/) -> void* {
    ++counts.inits;
    if (!usable) throw LibraryUnavailable("it is not installed");
    return &counts;
  };
  definition.deinit = [](void* state) { ++static_cast<Counts*>(state)->deinits; };
  definition.launch = [](const LibraryLaunch& launch) {
    ++static_cast<Counts*>(launch.state)->launches;
    const Pair* const from = launch.arguments[0].as<Pair>();
    const Index count = launch.results[0].shape[0];
    const bool on_gpu = launch.device.target == Target::cuda;
    std::vector<Pair> pairs = on_gpu ? download(from, count, launch.stream) : std::vector(from, from + count);
    for (Pair& pair : pairs) pair.second += *launch.arguments[1].as<int>();
    if (on_gpu) return upload(launch.results[0].as<Pair>(), pairs, launch.stream);
    std::ranges::copy(pairs, launch.results[0].as<Pair>());
  };
  if (with_fallback) {
    definition.fallback = reify([](Code<Vector<Pair>> xs, Code<int> by) {
      return map(xs, [&](Code<char> c, Code<double> x) { return std::pair{c, x - cast<double>(by)}; });
    });
  }
  return definition;
}

auto shifting(const Shift& library) {
  return [&library](Code<Vector<Pair>> xs) { return library_call(library, xs.size(), xs, 10); };
}

const std::vector<Pair> pairs = {{'a', 1}, {'b', 2}, {'c', 3}};

Vector<Pair> shifted(double by) { return Vector<Pair>({3}, {{'a', 1 + by}, {'b', 2 + by}, {'c', 3 + by}}); }

BOOST_AUTO_TEST_SUITE(libraries)

BOOST_AUTO_TEST_CASE(init_and_deinit_run_once_for_each_device) {
  Counts counts;
  {
    const Shift library(shift_definition(counts, true, true));
    for_each(compiled_targets, [&](const Options& options) {
      const auto kernel = compile(shifting(library), options);
      BOOST_TEST(kernel.report().kernels == 1U);
      BOOST_TEST(agrees(kernel(pairs), shifted(10)));
      BOOST_TEST(agrees(specialise(shifting(library), {3}, options)(pairs), shifted(10)));
    });
    BOOST_TEST(counts.deinits == 0);
  }
  BOOST_TEST(counts.inits == 2);
  BOOST_TEST(counts.launches == 4);
  BOOST_TEST(counts.deinits == 2);
}

BOOST_AUTO_TEST_CASE(calls_chain_with_staged_work_and_in_loops) {
  Counts counts;
  const Shift library(shift_definition(counts, true, false));
  const auto f = [&](Code<Vector<Pair>> xs) {
    const auto step = [&](Code<Index> i, Code<Vector<Pair>> ys) {
      return library_call(library, ys.size(), reverse(ys), cast<int>(i));
    };
    const auto ys = for_loop(4, xs, step);
    const auto zs = library_call(library, ys.size(), ys, cast<int>(sum(get<1>(unzip(ys)))));
    return std::pair{zs, sum(get<1>(unzip(zs)))};
  };
  for_each(compiled_targets, [&](const Options& options) {
    BOOST_TEST(agrees(compile(f, options)(pairs), std::pair{shifted(6 + 24), 96.0}));
  });
}

BOOST_AUTO_TEST_CASE(the_fallback_stands_in) {
  Counts counts;
  const Shift library(shift_definition(counts, false, true));
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(agrees(compile(shifting(library), options)(pairs), shifted(-10)));
  });
  BOOST_TEST(counts.launches == 0);
  const auto too_long = [&](Code<Vector<Pair>> xs) { return library_call(library, xs.size() + 1, xs, 0); };
  BOOST_CHECK_THROW(evaluate(too_long, pairs), ShapeError);
}

BOOST_AUTO_TEST_CASE(with_neither_the_library_is_unavailable) {
  Counts counts;
  {
    const Shift library(shift_definition(counts, false, false));
    for_each(all_targets, [&](const Options& options) {
      const auto explains = [&](const DeviceError& error) {
        const std::string_view text = error.what();
        return text.find("library_test.cpp:") != text.npos &&
               text.find(options.target == Target::reference ? "interpreter" : "not installed") != text.npos;
      };
      BOOST_CHECK_EXCEPTION(compile(shifting(library), options)(pairs), LibraryUnavailable, explains);
    });
  }
  BOOST_TEST(counts.deinits == 0);
}

BOOST_AUTO_TEST_CASE(a_fault_in_an_argument_counts_only_if_the_result_is_chosen) {
  Counts counts;
  const Shift library(shift_definition(counts, true, false));
  const auto f = [&](Code<Vector<Pair>> xs, Code<bool> wanted) {
    return select(wanted, library_call(library, xs.size(), gather(xs, iota(xs.size()) + 1), 0), xs);
  };
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(f, options);
    BOOST_TEST(agrees(kernel(pairs, false), shifted(0)));
    BOOST_CHECK_THROW(kernel(pairs, true), EvaluationError);
  });
}

template <class T>
Matrix<T> numbered(Index rows, Index columns) {
  Matrix<T> matrix({rows, columns});
  for (int k = 0; T & x : matrix) {
    x = static_cast<T>(k++ % 7 - 3);
    if constexpr (!std::is_floating_point_v<T>) x.imag(k % 3);
  }
  return matrix;
}

using BlasTypes = boost::mpl::list<float, double, std::complex<float>, std::complex<double>>;

BOOST_AUTO_TEST_CASE_TEMPLATE(matmul_is_one_call_of_blas, T, BlasTypes) {
  if (gpu_is_emulated()) setenv("KILN_CUBLAS", KILN_MOCK_CUBLAS, 1);
  const auto product = [](Code<Matrix<T>> a, Code<Matrix<T>> b) { return matmul(a, b); };
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(product, options);
    BOOST_TEST(kernel.report().kernels == 1U);
    BOOST_TEST(kernel.source().find("result0") == std::string::npos, "no generated kernel writes the result");
    for (const auto [m, k, n] : {std::array<Index, 3>{5, 3, 7}, {1, 9, 1}, {4, 0, 2}, {0, 3, 2}, {2, 3, 0}}) {
      const Matrix<T> a = numbered<T>(m, k);
      const Matrix<T> b = numbered<T>(k, n);
      Matrix<T> expected({m, n});
      for (Index at = 0; at < m * n * k; ++at)
        expected(at / k / n, at / k % n) += a(at / k / n, at % k) * b(at % k, at / k % n);
      BOOST_TEST(kernel(a, b) == expected);
    }
  });
}

BOOST_AUTO_TEST_CASE(matmul_mixes_with_staged_work) {
  if (gpu_is_emulated()) setenv("KILN_CUBLAS", KILN_MOCK_CUBLAS, 1);
  const auto square = reify([](Code<Matrix<float>> a) { return matmul(a, a); });
  const auto f = [&](Code<Matrix<float>> a) {
    const auto nested = generate(2, [&](Code<Index> i) { return sum(square(a * cast<float>(i))); });
    return std::pair{matmul(transpose(a) + 1.0F, square(a)) - square(a), nested};
  };
  const Matrix<float> a = numbered<float>(6, 6);
  for_each(compiled_targets,
           [&](const Options& options) { BOOST_TEST(agrees(compile(f, options)(a), evaluate(f, a))); });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

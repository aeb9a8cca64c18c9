// `library_call`, and `matmul` through BLAS.
#include <dlfcn.h>

#include <boost/mpl/list.hpp>
#include <complex>
#include <cstdlib>

#include <kiln/kiln.hpp>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/libraries/matmul/tiled.hpp"
#include "tests/libraries/numbered.hpp"
#include "tests/libraries/transfers.hpp"
#include "tests/runtime/posing.hpp"
#include "tests/support/companion.hpp"

namespace kiln::test {
namespace {

const std::string mock_cublas = companion("libraries/libmock-cublas.so");
const std::string mock_openblas = companion("libraries/libmock-openblas.so");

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

BOOST_AUTO_TEST_CASE(each_gpu_has_its_own_state_and_gives_the_callers_stream) {
  const Posing machine({.gpus = {{}, {}}});
  std::vector<int> started;
  std::vector<int> ended;
  std::array<int, 2> states = {0, 1};
  const std::array streams = {Stream(Target::cuda, 0), Stream(Target::cuda, 1)};
  {
    const Library<Vector<int>(Vector<int>)> whose({
        .name = "whose",
        .init = [&](LibraryDevice device) { return &states.at(started.emplace_back(device.ordinal)); },
        .deinit = [&](void* state) { ended.push_back(*static_cast<int*>(state)); },
        .launch =
            [&](const LibraryLaunch& call) {
              BOOST_TEST(call.stream == streams.at(call.device.ordinal).native());
              upload(call.results[0].as<int>(), {*static_cast<int*>(call.state)}, call.stream);
            },
    });
    const auto kernel = compile([&](Code<Vector<int>> xs) { return library_call(whose, 1, xs); }, {Target::cuda});
    for (const int gpu : {1, 0, 1}) BOOST_TEST(kernel.on(streams.at(gpu))(states)[0] == gpu);
  }
  std::ranges::sort(ended);
  BOOST_TEST(started == (std::vector{0, 1}));
  BOOST_TEST(ended == started);
}

BOOST_AUTO_TEST_CASE(several_results_overlap_no_argument_and_exceptions_pass) {
  using Ints = Vector<int>;
  int failures_left = 2;
  const auto fail_once = [&](int when) {
    if (failures_left == when) throw std::range_error(std::to_string(failures_left--));
  };
  const Library<std::pair<Ints, Matrix<int>>(Ints)> library({
      .name = "reverse and repeat",
      .init = [&](LibraryDevice /*device*/) { return fail_once(2), nullptr; },
      .launch =
          [&](const LibraryLaunch& call) {
            fail_once(1);
            const std::span xs(call.arguments[0].as<int>(), call.arguments[0].shape[0]);
            std::ranges::reverse_copy(xs, call.results[0].as<int>());
            std::ranges::copy(xs, std::ranges::copy(xs, call.results[1].as<int>()).out);
          },
  });
  const auto f = [&](Code<Ints> xs) { return library_call(library, std::tuple(xs.size(), shape(2, xs.size())), xs); };
  BOOST_CHECK_THROW(compile(f, {Target::cpu}), std::range_error);
  const auto kernel = compile(f, {Target::cpu});
  std::vector xs = {1, 2, 3};
  Matrix<int> twice({2, 3});
  BOOST_CHECK_THROW(kernel(xs), std::range_error);
  kernel.into(std::tie(xs, twice), xs);
  BOOST_TEST(xs == (std::vector{3, 2, 1}));
  BOOST_TEST(twice == Matrix<int>({2, 3}, {1, 2, 3, 1, 2, 3}));
}

using BlasTypes = boost::mpl::list<float, double, std::complex<float>, std::complex<double>>;

BOOST_AUTO_TEST_CASE_TEMPLATE(matmul_is_one_call_of_blas, T, BlasTypes) {
  if (gpu_is_emulated()) setenv("KILN_CUBLAS", mock_cublas.c_str(), 1);
  const auto product = [](Code<Matrix<T>> a, Code<Matrix<T>> b) { return matmul(a, b); };
  for_each(compiled_targets, [&](Options options) {
    options.schedule.cpu.small_product = 0;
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
  if (gpu_is_emulated()) setenv("KILN_CUBLAS", mock_cublas.c_str(), 1);
  const auto square = reify([](Code<Matrix<float>> a) { return matmul(a, a); });
  const auto f = [&](Code<Matrix<float>> a) {
    const auto nested = generate(2, [&](Code<Index> i) { return sum(square(a * cast<float>(i))); });
    return std::pair{matmul(transpose(a) + 1.0F, square(a)) - square(a), nested};
  };
  const Matrix<float> a = numbered<float>(6, 6);
  for_each(compiled_targets,
           [&](const Options& options) { BOOST_TEST(agrees(compile(f, options)(a), evaluate(f, a))); });
}

BOOST_AUTO_TEST_CASE(matmul_is_staged_where_blas_is_missing_and_may_overwrite_its_argument) {
  const auto square = [](Code<Matrix<float>> a) { return matmul(a, a); };
  for (const std::string& file : {mock_cublas, std::string("none")}) {
    const Posing new_machine;
    const Setting chosen("KILN_CUBLAS", file);
    const auto kernel = compile(square, {Target::cuda});
    BOOST_TEST((kernel.source().find("result0") != std::string::npos) == (file == "none"));
    const auto a = to_device(Matrix<float>({2, 2}, {4, 3, 2, 1}), Target::cuda);
    kernel.into(a, a);
    BOOST_TEST(to_host(a) == Matrix<float>({2, 2}, {22, 15, 10, 7}));
  }
}

template <class T>
constexpr auto squaring = [](Code<Matrix<T>> a) { return matmul(a, a); };

/// Whether `matmul` on the GPU goes to cuBLAS. It must give the right product either way.
bool gpu_uses_cublas() {
  const auto kernel = compile(squaring<float>, {Target::cuda});
  BOOST_TEST(kernel(Matrix<float>({2, 2}, {4, 3, 2, 1})) == Matrix<float>({2, 2}, {22, 15, 10, 7}));
  return kernel.source().find("result0") == std::string::npos;
}

BOOST_AUTO_TEST_CASE(complex_views_need_only_the_alignment_of_their_parts) {
  using Complex = std::complex<double>;
  const Posing machine;
  const Setting chosen("KILN_CUBLAS", mock_cublas);
  const auto numbers = to_device(std::vector<double>{9, 1, 2, 9, 9, 9}, Target::cuda);
  const auto at = [&](int offset) { return device_view(reinterpret_cast<Complex*>(numbers.data() + offset), 1, 1); };
  compile(squaring<Complex>, {Target::cuda}).into(at(3), at(1));
  BOOST_TEST(to_host(numbers) == vector_of<double>({9, 1, 2, -3, 4, 9}));

  const Library<Vector<Complex>(Vector<Complex>)> alignment(
      {.name = "alignment", .launch = [](const LibraryLaunch& call) {
         const auto excess = [](const LibraryArray& array) {
           return reinterpret_cast<std::uintptr_t>(array.data) % 16;
         };
         upload(call.results[0].as<Complex>(), {Complex(excess(call.arguments[0]), excess(call.results[0]))},
                call.stream);
       }});
  const auto odd = device_view(at(1).data(), 1);
  compile([&](Code<Vector<Complex>> xs) { return library_call(alignment, 1, xs); }, {Target::cuda})
      .into(device_view(at(3).data(), 1), odd);
  BOOST_TEST(to_host(numbers) == vector_of<double>({9, 1, 2, 0, 0, 9}));
}

BOOST_AUTO_TEST_CASE(streams_that_run_at_once_do_not_share_a_workspace_of_cublas) {
  const Posing machine;
  const Setting chosen("KILN_CUBLAS", mock_cublas);
  const auto kernel = compile(squaring<float>, {Target::cuda});
  const auto a = to_device(Matrix<float>({1, 1}, {3}), Target::cuda);
  const auto first = kernel.on(Stream(Target::cuda))(a);
  const auto second = kernel.on(Stream(Target::cuda))(a);
  BOOST_TEST(to_host(first)(0, 0) == 9);
  BOOST_TEST(to_host(second)(0, 0) == 9);
}

BOOST_AUTO_TEST_CASE(cublas_is_the_first_under_cuda_home_that_suits_the_driver_and_works) {
  const Setting unnamed("KILN_CUBLAS", std::nullopt);
  const Folder root;
  const Setting home("CUDA_HOME", root.path());
  const std::filesystem::path folder = root.path() / "lib64";
  std::filesystem::create_directory(folder);
  std::filesystem::create_symlink(mock_cublas, folder / "libcublas.so.12");
  // This one loads, but is of no use.
  const std::filesystem::path newer = folder / "libcublas.so.13";
  std::filesystem::copy(mock_openblas, newer);
  for (const int version : {12040, 13000}) {
    const Posing machine({.driver_version = version, .nvrtc_version = version});
    BOOST_TEST(gpu_uses_cublas());
    BOOST_TEST((dlopen(newer.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) == (version >= 13000));
  }
}

BOOST_AUTO_TEST_CASE(a_lack_of_memory_while_cublas_starts_is_not_remembered) {
  const Setting chosen("KILN_CUBLAS", mock_cublas);
  // cuBLAS reports it as "allocation failed", or merely as "not initialised".
  for (const char* status : {"3", "1"}) {
    const Posing machine({.gpus = {{.memory_bytes = 40 << 20}}});
    {
      const Setting failing("MOCK_CUBLAS_STATUS", status);
      const DeviceVector<char> most_of_it({30 << 20}, Target::cuda);
      BOOST_CHECK_EXCEPTION(gpu_uses_cublas(), DeviceError, says({"out of memory"}));
    }
    BOOST_TEST(gpu_uses_cublas());
  }
  const Posing machine;
  const Setting broken("MOCK_CUBLAS_STATUS", "1");
  BOOST_TEST(!gpu_uses_cublas());
}

BOOST_AUTO_TEST_CASE(the_cpu_takes_its_own_product_without_an_openblas_that_knows_it) {
  const auto three_times_three = [](const std::string& file, const char* kernels) {
    const Setting library("KILN_OPENBLAS", file);
    const Setting chosen("OPENBLAS_CORETYPE", kernels);
    const std::array threes = {3.0F, 3.0F};
    std::array<float, 2> product = {};
    runtime::matmul::cpu_multiplier<float>()->run({{.m = 2}, threes.data(), threes.data(), product.data()},
                                                  runtime::host().default_queue());
    return product[1];
  };
  const bool has_avx2 = runtime::matmul::widest_vectors() >= runtime::matmul::Vectors::avx2;
  BOOST_TEST(three_times_three(mock_openblas, "SkylakeX") == -1);
  BOOST_TEST(three_times_three(mock_openblas, "Prescott") == (has_avx2 ? 9 : -1));
  BOOST_TEST(three_times_three("none", "SkylakeX") == 9);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

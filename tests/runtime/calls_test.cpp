// Calling kernels with the host's data.
#include <deque>
#include <future>
#include <list>
#include <range/v3/view/filter.hpp>
#include <range/v3/view/iota.hpp>
#include <range/v3/view/stride.hpp>
#include <range/v3/view/zip.hpp>
#include <ranges>
#include <sstream>

#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"

namespace kiln::test {
namespace {

using Shapes = std::vector<std::vector<Index>>;

BOOST_AUTO_TEST_SUITE(calls)

BOOST_AUTO_TEST_CASE(a_vector_is_any_range) {
  const auto kernel = compile(total, {.target = Target::reference});
  const int plain[] = {1, 2, 3};
  const std::vector<int> values = counting<int>(6);
  const auto odd = values | ranges::views::filter([](int x) { return x % 2 == 1; });
  BOOST_TEST(kernel(plain) == 6);
  BOOST_TEST(kernel(std::span(values).subspan(4)) == 9);
  BOOST_TEST(kernel(std::array{4, 5}) == 9);
  BOOST_TEST(kernel(std::list{7, 8}) == 15);
  BOOST_TEST(kernel(odd) == 9);
  BOOST_TEST(kernel(ranges::views::iota(0, 5)) == 10);
  BOOST_TEST(kernel(std::views::iota(0, 4)) == 6);
  BOOST_TEST(kernel(view(values.data(), 3)) == 3);
  std::istringstream text("10 20");
  BOOST_TEST(kernel(std::views::istream<int>(text)) == 30);
  BOOST_TEST(evaluate([](Code<Vector<bool>> xs) { return xs[1]; }, std::vector<bool>{false, true}));
  const auto second = [](Code<Vector<std::tuple<int, int>>> xs) { return get<1>(xs[1]); };
  BOOST_TEST(evaluate(second, ranges::views::zip(values, plain)) == 2);
}

BOOST_AUTO_TEST_CASE(a_number_adopts_its_parameters_type) {
  const auto identity = [](Code<std::uint8_t> x) { return x; };
  BOOST_TEST(evaluate(identity, 255) == 255);
  BOOST_CHECK_EXCEPTION(evaluate(identity, 256), StagingError, says({"256", "u8"}));
  BOOST_CHECK_EXCEPTION(evaluate(identity, -1), StagingError, says({"-1"}));
  BOOST_CHECK_THROW(evaluate([](Code<Index> x) { return x; }, ~std::uint64_t{0}), StagingError);
  BOOST_TEST(evaluate([](Code<std::int8_t> x) { return x; }, -128L) == -128);
  BOOST_TEST(evaluate([](Code<float> x, Code<float> y) { return x + y; }, 1, 0.5) == 1.5F);
}

BOOST_AUTO_TEST_CASE(tuples_hold_arrays_and_elements) {
  using Input = std::pair<Matrix<int>, std::tuple<std::tuple<char, double>, Vector<int>>>;
  const auto swap_round = [](Code<Input> input) {
    const auto [matrix, rest] = input;
    const auto [element, vector] = rest;
    return std::tuple(vector + 1, std::pair(get<1>(element), get<0>(element)), matrix);
  };
  with_each_target([&](Target target) {
    const Matrix<int> matrix({1, 2}, {3, 4});
    const auto input = std::pair(matrix, std::tuple(std::tuple('a', 2.5), std::deque{5, 6, 7}));
    const auto kernel = specialise(swap_round, sizes_of(input));
    BOOST_TEST(kernel.target() == target);
    BOOST_TEST((kernel.report().result_shapes == Shapes{{3}, {1, 2}}));
    const auto [vector, element, same] = kernel(input);
    BOOST_TEST(vector == vector_of({6, 7, 8}));
    BOOST_TEST((element == std::pair(2.5, 'a')));
    BOOST_TEST(same == matrix);

    std::list<int> list(3);
    double number = 0;
    char letter = 0;
    std::array<int, 2> storage = {};
    kernel.into(std::forward_as_tuple(list, std::tie(number, letter), view(storage, 1, 2)), input);
    BOOST_TEST(number == 2.5);
    BOOST_TEST(letter == 'a');
    BOOST_TEST(storage[1] == 4);
    std::pair<double, char> both;
    Matrix<int> copy({1, 2});
    kernel.into(std::tie(list, both, copy), input);
    BOOST_TEST((list == std::list{6, 7, 8}));
  });
}

BOOST_AUTO_TEST_CASE(sizes_are_held_to) {
  const auto row_sums = [](Code<Matrix<int>> xs) { return sum(xs, 1); };
  with_each_target([&](Target) {
    const auto kernel = specialise(row_sums, {{dynamic, 3}});
    BOOST_TEST((kernel.report().result_shapes == Shapes{{dynamic}}));
    BOOST_TEST(kernel(view(counting<int>(6), 2, 3)) == vector_of({3, 12}));
    BOOST_TEST(kernel(Matrix<int>({0, 3})).size() == 0);
    BOOST_CHECK_EXCEPTION(kernel(Matrix<int>({3, 2})), ShapeError, says({"calls_test.cpp", "[3, 2]", "[dynamic, 3]"}));
    BOOST_CHECK_EXCEPTION(specialise(row_sums, {2, 3}), ShapeError, says({"calls_test.cpp", "1 array", "for 2"}));
    BOOST_CHECK_EXCEPTION(specialise(row_sums, {6}), ShapeError, says({"rank 2"}));
    BOOST_CHECK_THROW(specialise(row_sums, {{-2, 3}}), ShapeError);
    BOOST_CHECK_THROW(specialise(axpy, {2, 3}), ShapeError);
  });
}

BOOST_AUTO_TEST_CASE(sizes_of_tells_an_element_from_a_vector) {
  const std::array pair = {1, 2};
  const std::vector<int> xs = counting<int>(3);
  const auto as_element = [](Code<std::array<int, 2>> a, Ints ys) { return get<1>(a) + sum(ys); };
  const auto as_vector = [](Ints a, Ints ys) { return a[1] + sum(ys); };
  BOOST_TEST(specialise(as_element, sizes_of(pair, xs), {Target::reference})(pair, xs) == 5);
  BOOST_TEST(specialise(as_vector, sizes_of(pair, xs), {Target::reference})(pair, xs) == 5);
}

BOOST_AUTO_TEST_CASE(into_needs_the_results_shape) {
  with_each_target([](Target) {
    const std::vector<int> xs = {1, -2, 3};
    std::vector<int> two = {9, 9};
    BOOST_CHECK_EXCEPTION(compile(axpy).into(two, 1, xs, xs), ShapeError, says({"into", "[2]", "[3]"}));
    BOOST_TEST((two == std::vector{9, 9}));
    compile(positives).into(two, xs);
    BOOST_TEST((two == std::vector{1, 3}));
    BOOST_CHECK_THROW(compile(positives).into(two, std::vector{1, 2, 3}), ShapeError);
    BOOST_TEST((two == std::vector{1, 3}));

    std::vector<int> spaced(6, 0);
    compile(axpy).into(spaced | ranges::views::stride(2), 1, xs, xs);
    BOOST_TEST((spaced == std::vector{2, 0, -4, 0, 6, 0}));
    int scalar = 0;
    compile(total).into(scalar, xs);
    BOOST_TEST(scalar == 2);
  });
}

BOOST_AUTO_TEST_CASE(into_may_overlap_the_arguments) {
  const auto mirror_sum = [](Ints xs) { return xs + reverse(xs); };
  const auto exchange = [](Ints xs, Ints ys) { return std::pair(ys, xs); };
  with_each_target([&](Target target) {
    const int n = target == Target::cpu ? 1 << 20 : 5000;
    std::vector<int> xs = counting<int>(n);
    compile(mirror_sum).into(xs, xs);
    BOOST_TEST(std::ranges::count(xs, n - 1) == n);

    xs = counting<int>(n);
    compile(axpy).into(xs, 2, xs, xs);
    BOOST_TEST(xs.back() == 3 * (n - 1));

    xs = counting<int>(n + 1);
    const std::span head(xs.data(), n);
    compile(axpy).into(std::span(xs).subspan(1), 1, head, head);
    BOOST_TEST(
        std::ranges::equal(std::span(xs).subspan(1), std::views::iota(0, n), {}, {}, [](int i) { return 2 * i; }));

    std::vector a = {1, 2};
    std::vector b = {3, 4};
    compile(exchange).into(std::tie(a, b), a, b);
    BOOST_TEST((a == std::vector{3, 4} && b == std::vector{1, 2}));
  });
}

BOOST_AUTO_TEST_CASE(a_kernel_outlives_its_errors) {
  with_each_target([](Target) {
    const auto kernel = compile(look_up);
    const std::vector xs = {10, 20};
    BOOST_CHECK_EXCEPTION(kernel(xs, std::vector{0, 7}), EvaluationError, says({"programs.hpp", "7", "2"}));
    BOOST_TEST(kernel(xs, std::vector{1}) == vector_of({20}));

    const auto bytes = compile([](Code<Index> n) { return fill(n, std::uint8_t{1}); });
    BOOST_CHECK_EXCEPTION(bytes(Index{1} << 45), DeviceError, says({"35184372088832"}));
    BOOST_TEST(run(total, std::vector{1, 2}) == 3);
  });
}

BOOST_AUTO_TEST_CASE(a_short_result_keeps_its_values) {
  with_each_target([](Target) {
    std::vector<int> xs(20000, 0);
    xs[12345] = 4;
    BOOST_TEST(run(positives, xs) == vector_of({4}));
    BOOST_TEST(to_host(run(positives, to_device(xs))) == vector_of({4}));
    BOOST_TEST(run(positives, std::vector<int>()).size() == 0);
  });
}

BOOST_AUTO_TEST_CASE(kernels_describe_themselves) {
  const Program<int(Vector<int>)> program = reify(total);
  Kernel<int(Vector<int>)> kernel;
  BOOST_CHECK_EXCEPTION(kernel(std::vector{1}), Error, says({"empty"}));
  kernel = compile(program, {Target::reference});
  BOOST_TEST(kernel.source() == (std::ostringstream() << program).str());
  const Report report = compile(look_up, {Target::cpu}).report();
  BOOST_TEST(report.kernels == 1);
  BOOST_TEST(report.checks == 1);
  BOOST_TEST(
      (std::ostringstream() << report).str().starts_with("kernels: 1\nscratch bytes: 0\nresult shapes: [dynamic]"));
  BOOST_TEST(compile(look_up, {.target = Target::cpu, .checks = false}).report().checks == 0);
}

BOOST_AUTO_TEST_CASE(the_environment_names_the_automatic_target_alone) {
  const Setting reference("KILN_TARGET", "reference");
  BOOST_TEST(compile(total, {Target::cpu}).target() == Target::cpu);
  const Setting misspelt("KILN_TARGET", "gpu");
  BOOST_CHECK_EXCEPTION(compile(total), DeviceError, says({"KILN_TARGET", "gpu"}));
}

BOOST_AUTO_TEST_CASE(fast_math_stays_in_its_kernel) {
  const auto halve = [](Code<Vector<float>> xs) { return xs * 0.5F; };
  const std::vector smallest = {std::numeric_limits<float>::min()};
  BOOST_TEST(compile(halve, {.target = Target::cpu, .fast_math = true})(std::vector{2.0F})[0] == 1.0F);
  const volatile float normal = smallest[0];
  BOOST_TEST(std::fpclassify(normal / 2) == FP_SUBNORMAL);
  BOOST_TEST(std::fpclassify(compile(halve, {Target::cpu})(smallest)[0]) == FP_SUBNORMAL);
}

BOOST_AUTO_TEST_CASE(many_threads_trace_compile_and_call) {
  with_each_target([](Target) {
    const auto shared = to_device(counting<int>(100));
    const auto work = [&](int factor) {
      const Stream stream;
      int all = 0;
      for (int round = 0; round < 5; ++round) {
        all += run(total, run(rotations, compile(axpy).on(stream)(factor, shared, shared), 6));
      }
      return all;
    };
    std::array<std::future<int>, 16> results;
    for (int t = 0; t < std::ssize(results); ++t) results[t] = std::async(std::launch::async, work, t);
    for (int t = 0; t < std::ssize(results); ++t) BOOST_TEST(results[t].get() == 5 * 4950 * (t + 1));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

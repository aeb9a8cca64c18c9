#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

BOOST_AUTO_TEST_SUITE(maps)

BOOST_AUTO_TEST_CASE(streamed_results_of_several_widths) {
  const auto f =
      for_all_sizes([](Ints xs) { return std::tuple{xs + 1, cast<std::uint8_t>(xs), cast<double>(xs), xs > 0}; });
  BOOST_TEST(f.uses("Stream<"));
  for (const Index n : lengths) f.check(random_array(-99, 99, n));
}

BOOST_AUTO_TEST_CASE(streams_keep_within_a_result_at_any_alignment) {
  const auto kernel = compile([](Ints xs) { return xs + 1; }, small);
  const std::vector<int> ones(300, 1);
  for (std::size_t offset = 0; offset <= 16; ++offset) {
    std::vector<int> got(340, -1);
    std::vector<int> expected = got;
    std::fill_n(expected.begin() + offset, ones.size(), 2);
    kernel.into(std::span(got).subspan(offset, ones.size()), ones);
    BOOST_TEST(got == expected);
  }
}

BOOST_AUTO_TEST_CASE(stencils_peel_their_edges) {
  const auto weigh = [](auto w) { return w(-1, -2) + 2 * w(0, 2) + 3 * w(1, 0) + 5 * w(0, -1); };
  const auto f = for_all_sizes([&](Grid xs) {
    return std::tuple{stencil<3, 5>(xs, boundary::clamp, weigh), stencil<3, 5>(xs, boundary::mirror, weigh),
                      stencil<3, 5>(xs, boundary::wrap, weigh), stencil<3, 5>(xs, boundary::constant(7), weigh)};
  });
  BOOST_TEST(f.uses("peel("));
  for (const auto& [m, n] : matrices) f.check(random_array(-9, 9, m, n));
}

BOOST_AUTO_TEST_CASE(transposition_goes_by_blocks) {
  const auto f = for_all_sizes([](Grid xs, Code<Matrix<double>> ys, Code<Matrix<std::uint8_t>> zs) {
    return std::tuple{transpose(xs) + 1, transpose(ys), transpose(zs)};
  });
  BOOST_TEST(f.uses("map_blocks<"));
  for (const auto& [m, n] : matrices) {
    f.check(random_array(0, 999, m, n), random_array<double>(0, 999, m, n), random_array<std::uint8_t>(0, 255, m, n));
  }
}

BOOST_AUTO_TEST_CASE(axes_of_a_volume_are_exchanged_by_blocks) {
  const auto exchange = [](Code<Array<int, 3>> xs) {
    const auto [a, b, c] = xs.shape();
    return backpermute(xs, shape(c, b, a),
                       [](Code<Index> i, Code<Index> j, Code<Index> k) { return std::tuple{k, j, i}; });
  };
  const auto f = for_sizes(exchange, {{70, 3, 33}});
  BOOST_TEST(f.uses("map_blocks<"));
  f.check(random_array(0, 9999, 70, 3, 33));
}

BOOST_AUTO_TEST_CASE(short_rows_are_unrolled) {
  const auto centre = [](Grid xs) { return xs - replicate(sum(xs, 1), all, xs.extent(1)); };
  for (const Index columns : {3, 16, 17}) {
    const auto f = for_sizes(centre, {{dynamic, columns}});
    for (const Index rows : {0, 1, 50}) f.check(random_array(-9, 9, rows, columns));
  }
}

BOOST_AUTO_TEST_CASE(loops_run_side_by_side_until_each_lane_ends) {
  const auto collatz = [](Code<int> start) {
    return get<1>(while_loop(
        std::pair{start, 0}, [](Code<int> x, Code<int> /*steps*/) { return x != 1; },
        [](Code<int> x, Code<int> steps) { return std::pair{select((x & 1) == 0, x >> 1, 3 * x + 1), steps + 1}; }));
  };
  const auto f = for_all_sizes([&](Ints xs) {
    return map(xs, [&](Code<int> x) {
      const auto step = [&](Code<Index> i, Code<int> y) { return 3 * y + cast<int>(i) + x; };
      // The loop would never end for the lanes that do not reach it.
      return std::tuple{cond(
                            x > 0, [&] { return collatz(x); }, [] { return constant(-1); }),
                        for_loop(x, x, step), for_loop(xs.size() % 7, x, step)};
    });
  });
  BOOST_TEST(f.uses("running"));
  for (const Index n : lengths) f.check(random_array(-5, 40, n));
}

BOOST_AUTO_TEST_CASE(a_finished_lane_reads_nothing_and_meets_no_fault) {
  const auto f = for_all_sizes([](Ints xs) {
    return generate(xs.size(), [&](Code<Index> start) {
      const auto end = while_loop(
          start, [&](Code<Index> i) { return i < xs.size() && xs[i] != 0; }, [](Code<Index> i) { return i + 1; });
      return for_loop(end - start, 0, [&](Code<Index> k, Code<int> total) { return total + 100 / xs[start + k]; });
    });
  });
  for (const Index n : lengths) f.check(random_array(0, 4, n));
}

BOOST_AUTO_TEST_CASE(a_fault_in_a_vector_is_reported_from_the_arguments_that_it_replaces) {
  const auto kernel = compile([](Ints indices, Ints table) { return gather(table, indices); }, small);
  const std::vector<int> table = {0, 0, 0};
  for (const std::size_t place : {0, 15, 23, 24, 299}) {
    std::vector<int> indices(300, 1);
    indices[place] = 77;
    BOOST_CHECK_EXCEPTION(kernel.into(indices, indices, table), EvaluationError, [](const Error& error) {
      return std::string_view(error.what()).find("77") != std::string::npos;
    });
  }
}

BOOST_AUTO_TEST_CASE(exp_and_max_are_right_at_their_extremes) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> xs = {-infinity, infinity, std::nanf(""), -0.0F, 0.0F, 88.72F, 88.73F, -1e30F, 1e30F};
  for (int k = -10500; k < 8900; k += 7) xs.push_back(static_cast<float>(k) / 100);
  const auto [powers, larger] = compile([](Code<Vector<float>> x) { return std::pair{exp(x), max(x, -x)}; }, usual)(xs);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const auto exact = static_cast<float>(std::exp(static_cast<double>(xs[i])));
    const float ulp = std::nextafter(exact, infinity) - exact;
    BOOST_TEST((std::isnan(xs[i]) ? std::isnan(powers[i]) : powers[i] == exact || std::abs(powers[i] - exact) <= ulp),
               "exp(" << xs[i] << ") is " << powers[i]);
    BOOST_TEST((std::isnan(xs[i]) ? std::isnan(larger[i]) : larger[i] == std::abs(xs[i]) && !std::signbit(larger[i])));
  }
}

BOOST_AUTO_TEST_CASE(exp_of_doubles_is_right_at_its_extremes) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> xs = {-infinity, infinity, -0.0, 0.0, 709.78, 709.79, -1e300, 1e300, std::nan("")};
  for (int k = -750'000; k < 712'000; k += 97) xs.push_back(k / 1000.0);
  const auto powers = compile([](Code<Vector<double>> x) { return exp(x); }, usual)(xs);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const auto exact = static_cast<double>(std::exp(static_cast<long double>(xs[i])));
    const double ulp = std::nextafter(exact, infinity) - exact;
    BOOST_TEST((std::isnan(xs[i]) ? std::isnan(powers[i]) : powers[i] == exact || std::abs(powers[i] - exact) <= ulp),
               "exp(" << xs[i] << ") is " << powers[i]);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::cpu_tests

#include <bit>
#include <cmath>
#include <functional>
#include <vector>

#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

BOOST_AUTO_TEST_SUITE(folds)

BOOST_AUTO_TEST_CASE(whole_arrays_in_any_order_and_in_order) {
  const auto commuting = for_all_sizes([](Ints xs) { return std::pair{fold(xs, 7, std::plus{}), any_of(xs == 99)}; });
  const auto ordered = for_all_sizes([](Ints xs) { return fold(map(xs, as_affine), Affine{3, 5}, compose); });
  BOOST_TEST(commuting.uses("AnyOrder<"));
  BOOST_TEST(ordered.uses("InOrder<"));
  for (const Index n : lengths) {
    commuting.check(random_array(-99, 99, n));
    ordered.check(random_array(-99, 99, n));
  }
}

BOOST_AUTO_TEST_CASE(an_operator_sees_only_elements) {
  const auto f = for_all_sizes([](Ints xs, Ints table) {
    const auto checked = [&](Code<int> a, Code<int> b) { return table[max(a, b) - 5]; };
    return std::tuple{fold(xs, 5, checked), inclusive_scan(xs, checked), fold(replicate(xs, all, 20), 0, 5, checked)};
  });
  for (const Index n : lengths) f.check(random_array(5, 6, n), std::vector{5, 6});
}

BOOST_AUTO_TEST_CASE(over_axes_that_do_not_merge) {
  const auto f = for_all_sizes([](Grid xs) {
    const auto slopes = stencil<1, 3>(xs, boundary::clamp, [](auto w) { return w(0, 1) - 2 * w(0, -1); });
    return std::pair{sum(slopes), fold(map(transpose(xs), as_affine), Affine{1, 0}, compose)};
  });
  for (const auto& [m, n] : matrices) f.check(random_array(-9, 9, m, n));
}

BOOST_AUTO_TEST_CASE(along_rows_and_down_columns) {
  const auto along = [](int axis) {
    return [axis](Grid xs) { return std::pair{sum(xs, axis), fold(map(xs, as_affine), axis, Affine{3, 5}, compose)}; };
  };
  const auto columns = for_all_sizes(along(0));
  const auto rows = for_all_sizes(along(1));
  BOOST_TEST(columns.uses("fold_lanes<"));
  BOOST_TEST(!rows.uses("fold_lanes<"));
  for (const auto& [m, n] : matrices) {
    columns.check(random_array(-9, 9, m, n));
    rows.check(random_array(-9, 9, m, n));
  }
}

BOOST_AUTO_TEST_CASE(rows_that_use_their_folds) {
  const auto normalise = [](Grid xs) {
    const auto spread = [&](const Ints& values) { return replicate(values, all, xs.extent(1)); };
    const auto shifted = xs - spread(fold(xs, 1, 0, ops::max));
    const auto costly = cast<int>(exp2(cast<float>(shifted + 9)) + 0.5F);
    return costly * spread(sum(costly, 1));
  };
  const auto f = for_all_sizes(normalise);
  for (const auto& [m, n] : matrices) f.check(random_array(0, 9, m, n));
  for (const Index m : {3, 4}) {
    const auto fixed = for_sizes(normalise, {{m, 301}});
    BOOST_TEST(fixed.uses("divide_team") == (m < small.schedule.cpu.few_rows));
    fixed.check(random_array(0, 9, m, 301));
  }
}

BOOST_AUTO_TEST_CASE(nested_over_an_array_that_all_read) {
  const auto f = for_all_sizes([](Ints xs, Grid centres) {
    return map(xs, [&](Code<int> x) {
      return argmin(generate(centres.extent(0), [&](Code<Index> c) { return sum(abs(slice(centres, c, all) - x)); }));
    });
  });
  BOOST_TEST(f.uses("fold_lanes<"));
  for (const Index n : {0, 1, 24, 25, 161}) f.check(random_array(0, 50, n), random_array(0, 50, 11, 5));
  f.check(random_array(0, 50, 2), random_array(0, 50, 300, 2));
}

BOOST_AUTO_TEST_CASE(nested_with_a_length_for_each_element) {
  const auto f = for_all_sizes([](Ints xs) {
    return map(xs, [&](Code<int> x) { return fold(map(take(xs, x), as_affine), Affine{1, 0}, compose); });
  });
  for (const Index n : {0, 1, 25, 161}) f.check(random_array(-3, 100, n));
}

BOOST_AUTO_TEST_CASE(floats_do_not_depend_on_the_thread_count) {
  const auto sums = [](Code<Matrix<float>> xs) {
    const auto ys = xs * 0.1F;
    const auto runs = fold_segments(flatten(ys), fill(xs.extent(0), xs.extent(1)), 0.0F, std::plus{});
    return std::tuple{sum(ys), sum(ys, 0), sum(ys, 1), runs};
  };
  const auto kernel = compile(sums, small);
  for (const auto& [m, n] : matrices) {
    const auto xs = random_array<float>(-999, 999, m, n);
    const auto on = [&](int count) {
      const Threads threads(count);
      return kernel(xs);
    };
    for (const int count : {2, 3, 8}) BOOST_TEST((on(count) == on(1)), count << " threads at " << m << " by " << n);
  }
}

BOOST_AUTO_TEST_CASE(long_float_sums_stay_accurate) {
  static constexpr Index n = Index{1} << 25;
  const auto tenths = [](Code<Vector<float>> xs) {
    return std::tuple{sum(replicate(xs, n, all)) / 20, sum(replicate(xs, all, n), 1)[0],
                      sum(replicate(xs, n, all), 0)[0]};
  };
  const auto [whole, row, column] = specialise(tenths, {20}, usual)(std::vector<float>(20, 0.1F));
  for (const float got : {whole, row, column}) BOOST_TEST(got == 0.1F * n, boost::test_tools::tolerance(1e-4F));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::cpu_tests

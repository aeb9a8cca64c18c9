// The shapes of folds: whole arrays, rows, columns and segments.
#include <bit>
#include <vector>

#include "tests/cuda/support.hpp"

namespace kiln::test {
namespace {

using Word = Code<std::uint32_t>;

/// Commutes, and has no identity that kiln knows.
constexpr auto blend = [](Word a, Word b) { return a + b + a * b; };

auto ordered_folds(const Table& xs, int axis) {
  const auto all =
      generate(xs.shape(), [&](Code<Index> i, Code<Index> j) { return stretch_at(axis == 0 ? i : j, xs(i, j)); });
  return fold(all, axis, Stretch{-1, 0, 7}, abut);
}

/// Two folds, of which the second needs the first, and a map that needs both.
auto normalised(const Table& xs) {
  const auto spread = [&](const Numbers& each) { return replicate(each, all, xs.extent(1)); };
  const auto gaps = spread(maximum(xs, 1)) - xs;
  return gaps ^ spread(fold(gaps, 1, 3U, blend));
}

BOOST_AUTO_TEST_SUITE(folds)

BOOST_AUTO_TEST_CASE(whole_arrays) {
  const Trial padded([](Numbers xs) { return sum(xs * xs); });
  const Trial plain([](Numbers xs) { return fold(xs, 5U, blend); });
  const Trial ordered([](Numbers xs) { return fold(stretches(xs), Stretch{-1, 0, 7}, abut); });
  for (const int n : {0, 1, 7, 8, 33, 255, 256, 511, 512, 513, 1023, 1024, 4096, 4099, 20001}) {
    padded.any_size(numbers(n));
    plain.any_size(numbers(n));
    ordered.any_size(numbers(n));
  }
  plain.fixed("resident", numbers(512));
  plain.fixed("rows", numbers(516));
  padded.fixed("rows", numbers(8192));
  ordered.fixed("rows", numbers(8193));
}

BOOST_AUTO_TEST_CASE(many_parts) {
  CudaSchedule schedule = small_schedule;
  schedule.fold_blocks = 300;
  Trial([](Numbers xs) { return fold(stretches(xs), Stretch{-1, 0, 7}, abut); }, schedule).any_size(numbers(50001));
}

BOOST_AUTO_TEST_CASE(a_fold_that_stores_its_elements) {
  const Trial trial([](Table xs) {
    const auto smooth = stencil<3, 3>(xs, boundary::constant(0U), [](auto w) { return w(0, 1) + w(-1, 0) + w(0, 0); });
    return std::pair{smooth, sum(smooth * xs)};
  });
  trial.fixed("rows", numbers(50, 44));
  for (const int columns : {0, 43, 44}) trial.any_size(numbers(50, columns));
}

BOOST_AUTO_TEST_CASE(floating_sums_repeat_bit_for_bit) {
  const auto kernel =
      compile([](Code<Vector<float>> xs) { return sum(1.0F / (xs - 499.5F)); }, cuda_with(small_schedule));
  const auto xs = to_device(random_below<float>(1000, 30001), Target::cuda);
  const auto first = std::bit_cast<std::uint32_t>(kernel(xs));
  for (int k = 0; k < 5; ++k) BOOST_TEST(std::bit_cast<std::uint32_t>(kernel(xs)) == first);
}

BOOST_AUTO_TEST_CASE(rows_short_long_and_few) {
  const Trial plain([](Table xs) { return fold(xs, 1, 5U, blend); });
  const Trial ordered([](Table xs) { return ordered_folds(xs, 1); });
  for (const auto& [rows, columns] :
       {std::pair{0, 5}, {5, 0}, {131, 1}, {131, 17}, {67, 32}, {21, 130}, {9, 260}, {9, 1027}, {3, 4096}, {1, 5001}}) {
    plain.any_size(numbers(rows, columns));
    ordered.any_size(numbers(rows, columns));
  }
  plain.fixed("flat", numbers(131, 3));
  plain.fixed("resident", numbers(131, 20));
  ordered.fixed("rows", numbers(131, 20));
}

BOOST_AUTO_TEST_CASE(folds_with_the_map_that_uses_them) {
  const Trial trial([](Table xs) { return normalised(xs); });
  for (const int columns : {12, 101, 200, 512}) trial.fixed("resident", numbers(11, columns));
  trial.fixed("rows", numbers(11, 516));
  for (const auto& [rows, columns] : {std::pair{0, 5}, {70, 1}, {70, 36}, {11, 515}, {2, 4096}, {1, 5001}}) {
    trial.any_size(numbers(rows, columns));
  }
}

BOOST_AUTO_TEST_CASE(columns_match_the_interpreter) {
  const Trial padded([](Table xs) { return sum(xs, 0); });
  const Trial ordered([](Table xs) { return ordered_folds(xs, 0); });
  for (const auto& [rows, columns] :
       {std::pair{0, 5}, {5, 0}, {1, 70}, {17, 70}, {300, 33}, {3001, 1}, {3001, 3}, {20, 2100}}) {
    padded.any_size(numbers(rows, columns));
    ordered.any_size(numbers(rows, columns));
  }
  padded.fixed("columns", numbers(512, 64));
  Trial([](Table xs) { return ordered_folds(xs, 0); }, {}).fixed("columns", numbers(2000, 9));
}

BOOST_AUTO_TEST_CASE(rows_of_uneven_length) {
  const Trial trial([](Numbers xs) {
    return generate(xs.size(), [&](Code<Index> i) { return fold(take(stretches(xs), i), Stretch{-1, 0, 7}, abut); });
  });
  for (const int n : {0, 1, 150}) trial.any_size(numbers(n));
}

BOOST_AUTO_TEST_CASE(an_array_that_all_rows_fold) {
  const Trial padded([](Numbers xs, Numbers ys) { return map(xs, [&](Word x) { return sum(ys ^ x); }); });
  const Trial ordered([](Numbers xs, Numbers ys) {
    return map(xs, [&](Word x) { return fold(stretches(ys ^ x), Stretch{-1, 0, 7}, abut); });
  });
  padded.fixed("tiled", numbers(100), numbers(128));
  padded.fixed("columns", numbers(99), numbers(128));
  for (const auto& [rows, length] : {std::pair{99, 70}, {100, 0}, {100, 70}, {130, 129}}) {
    padded.any_size(numbers(rows), numbers(length));
    ordered.any_size(numbers(rows), numbers(length));
  }
}

BOOST_AUTO_TEST_CASE(segments_match_the_interpreter) {
  // Stretches count from the start of their segment.
  const auto ordered = [](Numbers xs, Code<Vector<int>> lengths, Code<Vector<int>> places) {
    const auto all = zip_with(places, xs, [](Code<int> place, Word x) { return stretch_at(cast<Index>(place), x); });
    return std::pair{fold_segments(all, lengths, Stretch{-1, 0, 7}, abut), fold_segments(xs, lengths, 7U, std::plus{})};
  };
  const Trial trial(ordered);
  const auto some = random_below<int>(9, 700);
  for (const std::vector<int>& lengths : {std::vector<int>{},
                                          {0, 0},
                                          {191},
                                          {192},
                                          {193, 0, 190, 1},
                                          {3, 8000, 0, 400, 2},
                                          std::vector<int>(500, 0),
                                          std::vector<int>(some.begin(), some.end())}) {
    std::vector<int> places;
    for (const int length : lengths) {
      for (int k = 0; k < length; ++k) places.push_back(k);
    }
    trial.any_size(numbers(std::ssize(places)), Vector<int>({lengths.size()}, lengths),
                   Vector<int>({places.size()}, places));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

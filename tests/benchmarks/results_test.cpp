// A benchmark's figure counts only if its arguments are as described, and a wrong result would have been noticed.
#include "tests/benchmarks/results.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "tests/support/targets.hpp"

namespace kiln::bench {
namespace {

Data data_of(const DeviceVector<float>& xs) { return {.operand = {xs.data(), {xs.size()}}}; }

BOOST_AUTO_TEST_CASE(zipf_lengths_fill_the_matrix_and_follow_the_law) {
  Random random = seeds();
  Vector<std::int32_t> lengths = make_argument(zipf_lengths(1024, 32), random);
  BOOST_TEST(std::accumulate(lengths.begin(), lengths.end(), 0) == 1024 * 32);
  BOOST_TEST(!std::ranges::is_sorted(lengths, std::greater{}));
  std::ranges::sort(lengths, std::greater{});
  // The 1024th harmonic number is 7.5092, so the longest row has 32768 / 7.5092 entries.
  for (const int rank : {1, 2, 10, 1024}) BOOST_TEST(std::abs(lengths[rank - 1] - 4363.7 / rank) <= 1);
}

BOOST_AUTO_TEST_CASE(a_device_makes_evenly_spread_numbers) {
  test::for_each(test::compiled_targets, [](const Options& options) {
    Random random = seeds();
    const Vector<float> xs = to_host(make_on_device(uniform(-4, 4, Index{8000}), random, options.target));
    for (int low = -4; low < 4; ++low) {
      const auto count = std::ranges::count_if(xs, [&](float x) { return std::floor(x) == static_cast<float>(low); });
      BOOST_TEST((count > 900 && count < 1100), count << " numbers start with " << low);
    }
  });
}

BOOST_AUTO_TEST_CASE(one_wrong_or_unwritten_number_is_noticed) {
  test::for_each(test::compiled_targets, [](const Options& options) {
    const Workload workload = {.name = "any", .tolerance = 0.01};
    std::vector<float> numbers(5000, 100);
    const auto expected = to_device(numbers, options.target);
    const auto verdict_if_last_is = [&](float last) {
      numbers.back() = last;
      const auto actual = to_device(numbers, options.target);
      return compare(workload, {data_of(expected)}, {data_of(actual)}, options.target);
    };
    BOOST_TEST(verdict_if_last_is(100.5F).empty());
    for (const float wrong : {101.5F, std::numeric_limits<float>::quiet_NaN()}) {
      BOOST_TEST(verdict_if_last_is(wrong) == "1 of the 5000 numbers of result 0 are not kiln's");
    }
    Room room({data_of(expected)}, options.target);
    room.spoil();
    BOOST_TEST(compare({.name = "any", .tolerance = 2}, {data_of(expected)}, room.outputs(), options.target)
                   .starts_with("5000 of"));
  });
}

}  // namespace
}  // namespace kiln::bench

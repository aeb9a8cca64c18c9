#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

BOOST_AUTO_TEST_SUITE(collectives)

BOOST_AUTO_TEST_CASE(scans_of_vectors) {
  const auto scans = [](Ints xs) {
    const auto maps = map(xs, as_affine);
    return std::tuple{inclusive_scan(xs, std::plus{}), scanl(maps, Affine{3, 5}, compose),
                      scanr(maps, Affine{3, 5}, compose)};
  };
  const auto f = for_all_sizes(scans);
  for (const Index n : lengths) f.check(random_array(-99, 99, n));
  for_all_sizes([](Ints xs) { return inclusive_scan(xs, std::plus{}); }, usual).check(random_array(-99, 99, 35001));
}

BOOST_AUTO_TEST_CASE(scans_along_each_axis) {
  const auto f = for_all_sizes([](Code<Array<int, 3>> xs) {
    const auto maps = map(xs, as_affine);
    return std::tuple{inclusive_scan(xs, 0, std::plus{}), inclusive_scan(maps, 1, compose),
                      inclusive_scan(maps, 2, compose)};
  });
  BOOST_TEST(f.uses("scan_lanes<"));
  for (const auto& [m, n] : matrices) {
    f.check(random_array(-9, 9, 1, m, n));
    f.check(random_array(-9, 9, m / 8, 3, n / 2));
  }
}

BOOST_AUTO_TEST_CASE(scans_in_registers_of_short_and_long_rows) {
  using Mixed = std::tuple<float, std::int8_t, bool, Index, double, std::uint16_t>;
  const auto each_field = [](Code<Mixed> x, Code<Mixed> y) {
    return make<Mixed>(get<0>(x) + get<0>(y), min(get<1>(x), get<1>(y)), get<2>(x) || get<2>(y), get<3>(x) * get<3>(y),
                       max(get<4>(x), get<4>(y)), cast<std::uint16_t>(get<5>(x) ^ get<5>(y)));
  };
  const auto scans = [&](Grid m) {
    const auto mixed = map(m, [](Code<int> x) {
      return make<Mixed>(cast<float>(x), cast<std::int8_t>(x), x > 90, cast<Index>(2 * x + 1), cast<double>(x),
                         cast<std::uint16_t>(x));
    });
    return inclusive_scan(mixed, 1, each_field);
  };
  const auto f = for_all_sizes(scans, usual);
  BOOST_TEST(f.uses("in_registers<"));
  for (const Index n : {0, 1, 2, 3, 5, 8, 9, 16, 17, 30, 129, 250, 700})
    f.check(random_array(-99, 99, 2000 / (n + 1), n));
}

BOOST_AUTO_TEST_CASE(running_extremes_keep_nans_and_order_zeros) {
  const auto extremes = [](Code<Vector<float>> xs) {
    return inclusive_scan(zip(xs, -xs), [](Code<std::tuple<float, float>> x, Code<std::tuple<float, float>> y) {
      return std::tuple{max(get<0>(x), get<0>(y)), min(get<1>(x), get<1>(y))};
    });
  };
  std::vector<float> xs(40, -0.0F);
  xs[5] = 0.0F;
  xs[21] = std::numeric_limits<float>::quiet_NaN();
  const auto running = compile(extremes, usual)(xs);
  for (Index i = 0; i < 40; ++i) {
    const auto [high, low] = running[i];
    BOOST_TEST((i < 21 ? high == 0 && std::signbit(high) == (i < 5) : std::isnan(high)));
    BOOST_TEST((i < 21 ? low == 0 && std::signbit(low) == (i >= 5) : std::isnan(low)));
  }
}

BOOST_AUTO_TEST_CASE(scans_join_the_folds_that_use_them) {
  const auto folds = [](Grid m) {
    const auto sums = inclusive_scan(m, 1, std::plus{});
    return std::tuple{fold(sums - m, 1, -5, [](auto x, auto y) { return max(x, y); }), sum(sums * sums, 1),
                      fold(inclusive_scan(map(m, as_affine), 0, compose), 0, Affine{3, 5}, compose)};
  };
  const auto f = for_all_sizes(folds);
  for (const auto& [m, n] : matrices) f.check(random_array(-9, 9, m, n));
  const auto fixed = for_sizes(folds, {{70, 5}});
  BOOST_TEST(fixed.kernel.report().scratch_bytes == 0U);
  fixed.check(random_array(-9, 9, 70, 5));
}

BOOST_AUTO_TEST_CASE(filters_of_each_width) {
  const auto f = for_all_sizes([](Ints xs, Code<int> least) {
    const auto records = zip(xs, cast<double>(xs), cast<std::int16_t>(xs), xs > 5);
    return std::pair{
        filter(xs, [&](Code<int> x) { return x >= least; }),
        filter(records, [&](Code<std::tuple<int, double, std::int16_t, bool>> r) { return get<0>(r) >= least; })};
  });
  for (const Index n : lengths) {
    for (const int least : {0, 5, 10}) f.check(random_array(0, 9, n), least);
  }
}

BOOST_AUTO_TEST_CASE(scatters_to_private_copies_and_to_regions) {
  using Best = std::pair<int, Index>;
  const auto f = for_all_sizes([](Ints xs, Code<Index> size) {
    const auto place = [&](Code<Index> i) { return select(xs[i] < 0, ignore, cast<Index>(xs[i]) % size); };
    const auto better = [](Code<Best> a, Code<Best> b) {
      return select(get<0>(a) > get<0>(b) || (get<0>(a) == get<0>(b) && get<1>(a) < get<1>(b)), a, b);
    };
    const auto entries = generate(xs.size(), [&](Code<Index> i) { return make<Best>(xs[i], i); });
    return std::tuple{permute(fill(size, 1), xs, place, std::plus{}),
                      permute(fill(size, std::uint8_t{1}), cast<std::uint8_t>(xs), place, std::plus{}),
                      permute(fill(size, Best{100, -1}), entries, place, better)};
  });
  for (const Index n : {0, 1, 25, 161, 2049}) {
    for (const Index size : {1, 8, 9, 16, 17, 64, 500}) f.check(random_array(-50, 999, n), size);
  }
}

BOOST_AUTO_TEST_CASE(sorts_are_stable_whatever_bits_the_keys_use) {
  using Entry = std::tuple<Index, Index>;
  const auto f = for_all_sizes([](Code<Vector<Index>> keys, Code<Index> factor) {
    return std::pair{sort_by(zip(keys * factor, iota(keys.size())), [](Code<Entry> entry) { return get<0>(entry); }),
                     sort(cast<float>(keys))};
  });
  for (const Index n : {0, 1, 24, 25, 128, 129, 513, 3000}) {
    f.check(random_array<Index>(0, 0, n), 1);
    f.check(random_array<Index>(0, 200, n), Index{1} << 20);
    f.check(random_array<Index>(0, 99999, n), 1);
    f.check(random_array<Index>(-3, 3, n), 0x9e3779b97f4a7c1);
    f.check(random_array<Index>(-99999, 99999, n), 0x9e3779b97f4a7c1);
  }
}

BOOST_AUTO_TEST_CASE(sorts_of_rows) {
  using Entry = std::tuple<double, int>;
  const auto sorts = [](Grid m) {
    // Halving a small negative number gives -0, which must keep its place among the zeros.
    const auto halves = trunc(cast<float>(m) / 2.0F);
    const auto close = zip(1.0 + cast<double>(m / 2) * 0x1p-52 - cast<double>(m % 7 == 0) * 1e300, m);
    const auto each_row = [](auto rows) { return vmap(rows, [](auto row) { return sort(row); }); };
    return std::tuple{1.0F / each_row(halves), each_row(transpose(cast<std::int8_t>(m))), vmap(close, [](auto row) {
                        return sort_by(row, [](Code<Entry> entry) { return get<0>(entry); });
                      })};
  };
  const auto f = for_all_sizes(sorts);
  BOOST_TEST(f.kernel.report().kernels <= 4U);
  for (const auto& [m, n] : matrices) {
    f.check(random_array(-99, 99, m, n));
    f.check(random_array(2, 99999, m, n));
  }
}

BOOST_AUTO_TEST_CASE(segments_of_any_lengths) {
  const auto f = for_all_sizes([](Ints xs, Ints runs) {
    return std::pair{fold_segments(xs, runs, 7, std::plus{}),
                     fold_segments(map(xs, as_affine), runs, Affine{3, 5}, compose)};
  });
  const auto check = [&](const std::vector<int>& runs) {
    f.check(random_array(-99, 99, std::accumulate(runs.begin(), runs.end(), 0)), runs);
  };
  check({});
  check(std::vector<int>(100, 0));
  check({1000});
  check({0, 0, 900, 0, 1, 0});
  for (const int longest : {1, 5, 20, 100}) {
    const auto runs = random_array(0, longest, 70);
    check({runs.begin(), runs.end()});
  }
}

BOOST_AUTO_TEST_CASE(long_sums_in_a_few_places_of_a_large_target_do_not_stall) {
  constexpr Index million = 1'000'000;
  const auto kernel = compile(
      [](Code<Vector<float>> bins, Code<Vector<float>> xs) {
        return permute(bins, xs, [](Code<Index> i) { return i % 4 * Index{million}; }, std::plus{});
      },
      usual);
  for (const int count : {1, 3}) {
    const Threads threads(count);
    const auto sums = kernel(std::vector(3 * million + 1, 0.0F), std::vector(2 * million, 0.1F));
    for (Index k = 0; k < 4; ++k) BOOST_TEST(sums[k * million] == 5e4F, boost::test_tools::tolerance(1e-4F));
    BOOST_TEST(std::ranges::count(sums, 0.0F) == 3 * million - 3);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::cpu_tests

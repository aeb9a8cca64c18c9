// Whether draws have their distributions. The keys are fixed, so no test can fail by chance on a later day. Each limit
// is one that truly random numbers would pass more than 999 times in 1000.
#include <algorithm>
#include <boost/mpl/list.hpp>
#include <cstdint>
#include <map>
#include <numbers>
#include <set>

#include <kiln/random.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Sample = std::vector<double>;

constexpr Index sample_size = 1 << 16;

template <class T>
Sample sample_of(const Vector<T>& xs) {
  return {xs.begin(), xs.end()};
}

/// Kolmogorov and Smirnov's test: the largest gap between the sample's cumulative distribution and the true one.
bool follows(Sample xs, double (*cumulative)(double)) {
  std::ranges::sort(xs);
  const auto n = static_cast<double>(xs.size());
  double gap = 0;
  for (double below = 0; const double x : xs) gap = std::max(gap, std::abs(cumulative(x) - (below++ / n)));
  return gap * std::sqrt(n) < 2;
}

/// Pearson's test that all `classes` values of `xs` are equally likely.
template <class Range>
bool is_even(const Range& xs, Index classes) {
  std::map<std::ranges::range_value_t<Range>, double> counts;
  for (const auto& x : xs) ++counts[x];
  const double expected = static_cast<double>(xs.size()) / classes;
  double chi_squared = 0;
  for (const auto& [x, count] : counts) chi_squared += (count - expected) * (count - expected) / expected;
  return std::ssize(counts) == classes && chi_squared < (classes - 1) + (7 * std::sqrt(2.0 * (classes - 1)));
}

/// Whether the pairs (xs[k], ys[k + lag]), of numbers in [0, 1), fill the cells of a square evenly.
bool are_independent(const Sample& xs, const Sample& ys, std::size_t lag = 0) {
  std::vector<int> cells;
  for (std::size_t k = 0; k + lag < xs.size(); k += lag > 0 ? lag + 1 : 1) {
    cells.push_back((static_cast<int>(xs[k] * 8) * 8) + static_cast<int>(ys[k + lag] * 8));
  }
  return is_even(cells, 64);
}

/// Whether the count of `xs` for which `holds` is true is within four standard deviations of its mean.
template <class Range, class F>
bool has_share(const Range& xs, F holds, double share) {
  const double mean = share * static_cast<double>(xs.size());
  return std::abs(static_cast<double>(std::ranges::count_if(xs, holds)) - mean) <= 4 * std::sqrt(mean * (1 - share));
}

double uniform_cumulative(double x) { return x; }
double normal_cumulative(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double exponential_cumulative(double x) { return -std::expm1(-x); }

BOOST_AUTO_TEST_SUITE(random_distributions)

BOOST_AUTO_TEST_CASE(these_checks_notice_small_flaws) {
  const Sample xs = sample_of(evaluate([] { return random::uniform<double>(random::key(0), sample_size); }));
  Sample bent = xs;
  for (double& x : bent) x = std::pow(x, 1.05);
  BOOST_TEST(!follows(bent, uniform_cumulative));
  BOOST_TEST(!are_independent(xs, xs));
  BOOST_TEST(!has_share(xs, [](double x) { return x < 0.51; }, 0.49));
}

using Floatings = boost::mpl::list<float, double>;

BOOST_AUTO_TEST_CASE_TEMPLATE(uniform_normal_and_exponential, T, Floatings) {
  const auto draws = [](Code<random::Key> key) {
    return std::tuple{random::uniform<T>(key, sample_size), random::normal<T>(key, 8 * sample_size),
                      random::exponential<T>(key, 8 * sample_size)};
  };
  const auto [uniforms, normals, waits] = compile(draws, {Target::cpu})(random::key(1));
  BOOST_TEST(std::ranges::all_of(uniforms, [](T x) { return x >= 0 && x < 1; }));
  BOOST_TEST(follows(sample_of(uniforms), uniform_cumulative));
  BOOST_TEST(follows({normals.begin(), normals.begin() + sample_size}, normal_cumulative));
  BOOST_TEST(follows({waits.begin(), waits.begin() + sample_size}, exponential_cumulative));

  // That test is all but blind to the tails.
  BOOST_TEST(has_share(normals, [](T x) { return x > 3.5; }, normal_cumulative(-3.5)));
  BOOST_TEST(has_share(normals, [](T x) { return x < -3.5; }, normal_cumulative(-3.5)));
  BOOST_TEST(has_share(waits, [](T x) { return x > 8; }, std::exp(-8.0)));
  BOOST_TEST(std::ranges::all_of(waits, [](T x) { return std::isfinite(x) && !std::signbit(x); }));

  // Neighbours share a block, and neighbouring normals even a radius.
  Sample ranks(sample_size);
  std::transform(normals.begin(), normals.begin() + sample_size, ranks.begin(), normal_cumulative);
  for (const std::size_t lag : {1, 2, 3, 4}) {
    BOOST_TEST(are_independent(sample_of(uniforms), sample_of(uniforms), lag));
    BOOST_TEST(are_independent(ranks, ranks, lag));
  }
}

BOOST_AUTO_TEST_CASE(each_bit_is_fair) {
  const auto words = evaluate([] { return random::bits<std::uint64_t>(random::key(2), 10'000); });
  for (int bit = 0; bit < 64; ++bit) BOOST_TEST(has_share(words, [&](auto x) { return (x >> bit & 1) != 0; }, 0.5));
}

// A range of three quarters of the type shows both of the usual shortcuts. A remainder makes its first third twice as
// likely as the others, and a product that is too narrow does the same for every third number.
using Unsigneds = boost::mpl::list<std::uint8_t, std::uint32_t, std::uint64_t>;

BOOST_AUTO_TEST_CASE_TEMPLATE(integers_are_unbiased_in_wide_ranges, T, Unsigneds) {
  constexpr T third = T{1} << ((8 * sizeof(T)) - 2);
  const auto xs = evaluate([](Code<T> high) { return random::integers<T>(random::key(3), 20'000, 0, high); },
                           static_cast<T>(3 * third));
  BOOST_TEST(is_even(tabulate(xs.size(), [&](Index k) { return (xs[k] / third * 3) + (xs[k] % 3); }), 9));
}

BOOST_AUTO_TEST_CASE(integers_reach_both_bounds_and_no_further) {
  const auto [dice, bytes, longs] = evaluate([] {
    constexpr auto key = random::key(4);
    return std::tuple{random::integers<int>(key, 7000, -3, 4), random::integers<std::int8_t>(key, 10'000, -128, 128),
                      random::integers<Index>(key, 4000, std::numeric_limits<Index>::min(), 1UL << 63)};
  });
  BOOST_TEST(is_even(dice, 7));
  BOOST_TEST(std::ranges::min(dice) == -3);
  BOOST_TEST(std::ranges::max(dice) == 3);
  BOOST_TEST(is_even(bytes, 256));
  BOOST_TEST(is_even(tabulate(longs.size(), [&xs = longs](Index k) { return xs[k] >> 60; }), 16));
}

BOOST_AUTO_TEST_CASE(bernoulli_has_each_elements_probability) {
  const auto flips = [](Code<Vector<float>> ps) { return random::bernoulli(random::key(5), ps.shape(), ps); };
  for (const float p : {-1.0F, 0.0F, 0.01F, 0.5F, 0.9F, 1.0F, 2.0F}) {
    BOOST_TEST(has_share(evaluate(flips, std::vector(10'000, p)), std::identity{}, std::clamp(p, 0.0F, 1.0F)));
  }
  BOOST_TEST(agrees(evaluate(flips, vec({1.0F, 0.0F, nan, 1.0F})), vec({true, false, false, true})));
  BOOST_TEST(evaluate([] { return random::bernoulli(random::key(5), 1); }));
}

BOOST_AUTO_TEST_CASE(every_order_is_equally_likely) {
  const auto shuffle =
      compile([](Code<random::Key> key, Code<int> n) { return random::permutation(key, n); }, {Target::reference});
  std::vector<Sample> orders;
  for (int seed = 0; seed < 960; ++seed) orders.push_back(sample_of(shuffle(random::key(seed), 4)));
  BOOST_TEST(is_even(orders, 24));
  for (const int n : {0, 1, 1000}) {
    Vector<Index> order = shuffle(random::key(6), n);
    std::ranges::sort(order);
    BOOST_TEST(agrees(order, tabulate(n, [](Index k) { return k; })));
  }
}

BOOST_AUTO_TEST_CASE(related_keys_give_independent_draws) {
  constexpr random::Key parent = random::key(7);
  const auto [left, right] = random::split<2>(parent);
  const auto draw = compile([](Code<random::Key> key) { return random::uniform(key, 4096); }, {Target::reference});
  std::vector<Sample> samples;
  for (const random::Key key : {parent, random::key(8), left, right, random::split(left)[0], random::fold_in(parent, 0),
                                random::fold_in(parent, 1), random::fold_in(parent, Index{1} << 32)}) {
    const Sample sample = sample_of(draw(key));
    for (const Sample& earlier : samples) BOOST_TEST(are_independent(earlier, sample));
    samples.push_back(sample);
  }

  const Sample folded = sample_of(evaluate(
      [&] { return generate(20'000, [&](Code<Index> i) { return random::uniform(random::fold_in(parent, i)); }); }));
  BOOST_TEST(follows(folded, uniform_cumulative));
  BOOST_TEST(are_independent(folded, folded, 1));

  // A key's own draws must not give away the keys that are made from it.
  const auto words = evaluate([&] { return random::bits(parent, 64); });
  std::set<std::uint32_t> seen(words.begin(), words.end());
  for (int k = 0; const random::Key key : random::split<16>(parent)) {
    BOOST_TEST(seen.insert(key.low).second);
    BOOST_TEST(seen.insert(random::fold_in(parent, k++).low).second);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

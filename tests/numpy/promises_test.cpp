// What docs/numpy.md promises beside the values: accuracy, fusion, and that selecting is not sorting.
#include <numeric>
#include <random>

#include <kiln/numpy.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

template <class T>
Vector<T> noise_around(double centre, Index count) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise;
  return tabulate(count, [&](Index) { return static_cast<T>(centre + noise(random)); });
}

/// On data whose spread is a few thousand units in the last place, a result may be off by only a few of its own.
template <class T>
void check_accuracy(double centre) {
  const Vector<T> xs = noise_around<T>(centre, 100'000);
  const auto mean_of = [&](auto term) {
    long double total = 0;
    for (const T x : xs) total += term(static_cast<long double>(x) - centre);
    return total / xs.size();
  };
  const long double drift = mean_of([](long double d) { return d; });
  const long double variance = mean_of([&](long double d) { return (d - drift) * (d - drift); });
  const long double log_total = std::log(mean_of([](long double d) { return std::exp(d); }) * xs.size());

  const auto statistics = [](Code<Vector<T>> v) { return std::tuple{np::mean(v), np::var(v), np::logsumexp(v)}; };
  constexpr long double ulp = std::numeric_limits<T>::epsilon();
  for_each(all_targets, [&](const Options& options) {
    const auto [mean, var, logsumexp] = compile(statistics, options)(xs);
    BOOST_TEST(std::abs(mean - (centre + drift)) <= ulp * centre);
    BOOST_TEST(std::abs(var - variance) <= 16 * ulp * variance);
    BOOST_TEST(std::abs(logsumexp - (centre + log_total)) <= ulp * centre);
  });
}

/// The plan's report, for sizes so large that any stored array would show.
template <class F>
Report planned_for(const F& f, const Sizes& sizes) {
  return specialise(f, sizes, {.target = Target::cpu}).report();
}

BOOST_AUTO_TEST_SUITE(promises)

BOOST_AUTO_TEST_CASE(statistics_are_accurate_with_a_large_offset) {
  check_accuracy<float>(1e6);
  check_accuracy<double>(1e14);
}

BOOST_AUTO_TEST_CASE(functions_fuse) {
  using Rows = Code<Matrix<float>>;
  const auto rearranged = [](Rows m) {
    const auto wide = np::pad(np::concatenate(np::flip(m), np::roll(m, 3, 0), 1), 1, np::edge);
    return np::mean(np::clip(np::tril(np::transpose(wide)), 0, 1));
  };
  const auto standardised = [](Rows m) { return (m - np::mean(m, -1, np::keepdims)) / np::std(m, -1, np::keepdims); };
  BOOST_TEST(planned_for(rearranged, {{1000, 1000}}).kernels == 1);
  BOOST_TEST(planned_for(standardised, {{1000, 1000}}).kernels == 1);
  BOOST_TEST(planned_for([](Rows m) { return np::softmax(m); }, {{1000, 1000}}).kernels == 1);
}

// A sort needs a second array as large as the first.
BOOST_AUTO_TEST_CASE(selecting_needs_little_memory) {
  constexpr Index count = 1'000'003;
  const Vector<float> xs = noise_around<float>(0, count);
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return xs[i]; });

  const auto select = [](Code<Vector<float>> v) { return std::pair{np::median(v), np::top_k(v, 10).second}; };
  const auto kernel = specialise(select, {count}, {.target = Target::cpu});
  const auto [median, best] = kernel(xs);
  BOOST_TEST(median == xs[order[count / 2]]);
  BOOST_TEST(std::ranges::equal(best, std::span(order).first(10)));
  BOOST_TEST(kernel.report().scratch_bytes < count * sizeof(float) / 10);
}

BOOST_AUTO_TEST_CASE(they_work_on_each_slice_of_a_vmap) {
  const auto of_rows = [](Code<Matrix<float>> m) {
    return vmap(m, [](auto row) {
      return std::tuple{np::median(row), np::top_k(row, 2).second, np::histogram(row, 2).first,
                        np::searchsorted(np::sort(row), np::cumsum(row)[1])};
    });
  };
  everywhere(of_rows).at_any_size_gives(
      {vec({2.0F, 7.0F}), Matrix<Index>({2, 2}, {1, 2, 0, 2}), Matrix<Index>({2, 2}, {2, 1, 1, 2}), vec<Index>({3, 1})},
      Matrix<float>({2, 3}, {1, 5, 2, 9, -4, 7}));
}

BOOST_AUTO_TEST_CASE(a_loop_has_no_end_to_count_from) {
  const auto endless = [](Code<int> k) {
    for_in(slices::range(0, slices::end), k, [&](auto /*i*/) { ++k; });
    return k;
  };
  BOOST_CHECK_THROW(reify(endless), StagingError);
}

BOOST_AUTO_TEST_CASE(a_branch_that_is_not_taken_does_not_fail) {
  const auto guarded = [](Code<Vector<float>> v) {
    const auto risky = [&] {
      return np::max(v) + np::squeeze(v, 0) + np::pad(v, 1, np::reflect)[0] + np::interp(1, v, v);
    };
    return cond(v.size() == 1, risky, [] { return -1.0F; });
  };
  auto run = everywhere(guarded);
  run.at_any_size_gives(-1, Vector<float>({0}));
  run.at_any_size_gives(8, vec({2.0F}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

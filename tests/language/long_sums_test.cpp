// One running float total stalls: 0.1f is lost beside 2,000,000. No sum of kiln's is kept that way.
#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Terms = Code<Vector<float>>;
using TermTable = Code<Matrix<float>>;

constexpr double accuracy = 1e-4;
constexpr Index million = 1'000'000;

Vector<float> tenths(Index count) {
  return tabulate(count, [](Index) { return 0.1F; });
}

Matrix<float> tenths(Index rows, Index columns) { return Matrix<float>({rows, columns}, tenths(rows * columns)); }

float sum_of_tenths(Index count) { return static_cast<float>(static_cast<double>(count) * 0.1F); }

BOOST_AUTO_TEST_SUITE(long_sums)

BOOST_AUTO_TEST_CASE(scans_of_a_vector) {
  everywhere([](Terms xs) { return inclusive_scan(xs, std::plus{}); }, accuracy)
      .gives(tabulate(million, [](Index i) { return sum_of_tenths(i + 1); }), tenths(million));
  everywhere([](Terms xs) { return get<1>(scanr(xs, 0.0F, std::plus{})); }, accuracy).gives(100'000, tenths(million));
}

BOOST_AUTO_TEST_CASE(scans_along_an_axis) {
  auto down = everywhere([](TermTable m) { return inclusive_scan(m, 0, std::plus{}); }, accuracy);
  for (const Index columns : {1, 2})
    down.gives(tabulate(million, columns, [](Index i, Index) { return sum_of_tenths(i + 1); }),
               tenths(million, columns));
  everywhere([](TermTable m) { return inclusive_scan(m, 1, std::plus{}); }, accuracy)
      .gives(tabulate(2, million, [](Index, Index j) { return sum_of_tenths(j + 1); }), tenths(2, million));
}

BOOST_AUTO_TEST_CASE(folds_along_an_axis) {
  everywhere([](TermTable m) { return sum(m, 0); }, accuracy).gives(vec({1e5F, 1e5F}), tenths(million, 2));
  everywhere([](TermTable m) { return sum(m, 1); }, accuracy).gives(vec({1e5F, 1e5F}), tenths(2, million));
}

BOOST_AUTO_TEST_CASE(folds_of_segments) {
  using Lengths = Code<Vector<Index>>;
  everywhere([](Terms xs, Lengths runs) { return fold_segments(xs, runs, 0.0F, std::plus{}); }, accuracy)
      .gives(vec({0.1F, 1e5F}), tenths(million + 1), vec<Index>({1, million}));
  everywhere([](Terms xs, Lengths runs) { return scan_segments(xs, runs, std::plus{}); }, accuracy)
      .gives(tabulate(million, [](Index i) { return sum_of_tenths(i + 1); }), tenths(million), vec({million}));
}

BOOST_AUTO_TEST_CASE(permutes_into_one_bin) {
  auto histogram = everywhere(
      [](Terms bins, Terms xs) {
        return permute(bins, xs, [&](Code<Index> i) { return cast<Index>(xs[i]); }, std::plus{});
      },
      accuracy);
  for (const Index bins : {1, 100}) {
    histogram.gives(tabulate(bins, [](Index i) { return i == 0 ? 4e5F : 0.0F; }), Vector<float>({bins}),
                    tenths(4 * million));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

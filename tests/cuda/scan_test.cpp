// The shapes of scans, filters and sorts: all that looks back over earlier tiles.
#include <array>

#include "tests/cuda/support.hpp"

namespace kiln::test {
namespace {

using Word = Code<std::uint32_t>;
using Wide = std::array<double, 16>;

/// Around the ends of a warp's stretch, of a tile, and of the 32 tiles of one look.
constexpr std::array lengths = {0, 1, 31, 64, 65, 127, 128, 129, 256, 511, 512, 513, 1025, 4224, 17001};

template <class F>
Code<Wide> make_wide(const F& field) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return make<Wide>(field(std::integral_constant<std::size_t, K>{})...);
  }(std::make_index_sequence<16>{});
}

Code<Vector<Wide>> widened(const Numbers& xs) {
  return map(xs, [](Word x) { return make_wide([&](auto k) { return cast<double>(x >> k.value); }); });
}

auto ordered_scan(const Table& xs, int axis) {
  const auto all =
      generate(xs.shape(), [&](Code<Index> i, Code<Index> j) { return stretch_at(axis == 0 ? i : j, xs(i, j)); });
  return inclusive_scan(all, axis, abut);
}

BOOST_AUTO_TEST_SUITE(scans)

BOOST_AUTO_TEST_CASE(vectors_match_the_interpreter) {
  const Trial padded([](Numbers xs) { return std::pair{inclusive_scan(xs, std::plus{}), scanr(xs, 7U, std::plus{})}; });
  const Trial plain([](Numbers xs) { return scanl(xs, 5U, [](Word a, Word b) { return a + b + a * b; }); });
  const Trial ordered([](Numbers xs) { return scanl(stretches(xs), Stretch{-1, 0, 7}, abut); });
  for (const int n : lengths) {
    padded.any_size(numbers(n));
    plain.any_size(numbers(n));
    ordered.any_size(numbers(n));
  }
  for (const int n : {100, 2048}) padded.fixed("rows", numbers(n));
}

BOOST_AUTO_TEST_CASE(elements_of_any_width) {
  Trial([](Code<Vector<std::uint8_t>> xs) { return inclusive_scan(xs, std::plus{}); }, {})
      .fixed("rows", random_below<std::uint8_t>(256, 20001));
  const auto add = [](Code<Wide> a, Code<Wide> b) {
    return make_wide([&](auto k) { return get<k.value>(a) + get<k.value>(b); });
  };
  Trial([&](Numbers xs) { return inclusive_scan(widened(xs), add); }, {}).fixed("rows", numbers(700));
}

BOOST_AUTO_TEST_CASE(along_rows) {
  const Trial padded([](Table xs) { return inclusive_scan(xs, 1, std::plus{}); });
  const Trial ordered([](Table xs) { return ordered_scan(xs, 1); });
  for (const auto& [rows, columns] : {std::pair{0, 5}, {5, 0}, {300, 1}, {300, 3}, {50, 36}, {3, 1500}}) {
    padded.any_size(numbers(rows, columns));
    ordered.any_size(numbers(rows, columns));
  }
  padded.fixed("rows", numbers(50, 36));
}

BOOST_AUTO_TEST_CASE(along_columns) {
  const Trial ordered([](Table xs) { return ordered_scan(xs, 0); });
  for (const auto& [rows, columns] :
       {std::pair{0, 5}, {5, 0}, {1, 200}, {2, 200}, {3, 33}, {70, 33}, {1500, 1}, {1500, 3}}) {
    ordered.any_size(numbers(rows, columns));
  }
  Trial([](Code<Array<std::uint32_t, 3>> xs) { return inclusive_scan(xs, 1, std::plus{}); }, {})
      .fixed("columns", numbers(3, 300, 14));
}

BOOST_AUTO_TEST_CASE(filters_match_the_interpreter) {
  const Trial trial([](Numbers xs) { return filter(xs, [](Word x) { return x % 3U != 0U; }) + 1U; });
  for (const int n : lengths) trial.any_size(numbers(n));
  trial.any_size(random_below(1, 2000));
  trial.any_size(Vector<std::uint32_t>({2000}, std::vector<std::uint32_t>(2000, 1)));
  trial.fixed("tiles", numbers(2048));
  Trial([](Numbers xs) { return filter(widened(xs), [](Code<Wide> x) { return get<0>(x) > 1e9; }); }, {})
      .fixed("tiles", numbers(700));
}

BOOST_AUTO_TEST_CASE(sorts_match_the_interpreter) {
  const Trial keys([](Numbers xs) { return sort(xs); });
  for (const int n : {0, 1, 33, 511, 512, 513, 3001}) keys.any_size(numbers(n));
  keys.any_size(random_below(3, 3001));
  Trial([](Numbers xs) { return sort(xs); }, {}).fixed("pass", numbers(7000));
}

BOOST_AUTO_TEST_CASE(sorts_are_stable_for_narrow_and_wide_elements) {
  Trial([](Numbers xs) {
    return sort_by(xs, [](Word x) { return cast<std::int8_t>(x % 5U) - 2; });
  }).fixed("pass", numbers(1500));
  Trial([](Numbers xs) {
    return sort_by(stretches(xs), [](Code<Stretch> x) { return cast<double>(get<2>(x) % 50U) * -0.25; });
  }).fixed("pass", numbers(700));
}

BOOST_AUTO_TEST_CASE(each_row_is_sorted_by_itself) {
  const Trial rows([](Numbers xs) {
    const auto table =
        generate(shape(xs.size() / 70, 70), [&](Code<Index> i, Code<Index> j) { return xs[70 * i + j]; });
    return vmap(table, [](Numbers row) { return sort_by(row, [](Word x) { return cast<std::uint8_t>(x % 9U); }); });
  });
  for (const int n : {0, 70, 700}) rows.any_size(numbers(n));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// Broadcasting, negative axes, and reading parts of arrays. tests/numpy compares many more cases with NumPy.
#include <kiln/slices.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(parts)

using namespace slices;
using Row = Code<Vector<int>>;
using Grid = Code<Matrix<int>>;

Matrix<int> tens_and_units(Index rows, Index columns) {
  return tabulate(rows, columns, [](Index i, Index j) { return static_cast<int>(10 * i + j); });
}

BOOST_AUTO_TEST_CASE(missing_axes_and_plain_ones_stretch) {
  auto program = everywhere([](Grid m, Row xs) {
    const auto column = sum(m, -1)(all, newaxis);
    auto total = m;
    total += xs;
    return std::tuple{total, column * xs, select(xs > 1, m, column), max(m, fill(shape(1, 1), 11))};
  });
  program.gives({mat({{1, 3, 5}, {11, 13, 15}}), mat({{3, 6, 9}, {33, 66, 99}}), mat({{3, 1, 2}, {33, 11, 12}}),
                 mat({{11, 11, 11}, {11, 11, 12}})},
                tens_and_units(2, 3), vec({1, 2, 3}));
  const Matrix<int> none({0, 2});
  program.at_any_size_gives({none, none, none, none}, none, vec({1, 2}));
}

BOOST_AUTO_TEST_CASE(the_extent_of_an_argument_or_a_range_never_stretches) {
  const std::string where = place(1);
  auto added = everywhere([](Grid m, Row xs) { return m + xs; });
  added.throws<ShapeError>(
      where + "operator+: shapes [2, 3] and [1] differ; an extent stretches only if it is a plain 1",
      tens_and_units(2, 3), vec({1}));
  const auto first_of_constant = [](Row xs) { return iota(xs.size()) + iota(3)(range(0, 1)); };
  BOOST_CHECK_THROW(evaluate(first_of_constant, vec({1, 2})), ShapeError);
  const std::string plain =
      message_of<ShapeError>([] { evaluate([](Row x, Row y) { return x + y; }, vec({1, 2}), vec({1, 2, 3})); });
  BOOST_TEST(plain.ends_with("differ"));
}

BOOST_AUTO_TEST_CASE(negative_axes_count_from_the_last) {
  const auto f = [](Grid m) {
    return std::tuple{m.extent(-2), sum(m, -2), argmax(m, -1), concat(take(m, 1, -1), reverse(m, -1), -1),
                      inclusive_scan(m, -1, std::plus{})};
  };
  const auto [rows, sums, best, joined, running] = evaluate(f, tens_and_units(2, 2));
  BOOST_TEST(rows == 2);
  BOOST_TEST(sums == vec({10, 12}));
  BOOST_TEST(best == vec<Index>({1, 1}));
  BOOST_TEST(joined == mat({{0, 1, 0}, {10, 11, 10}}));
  BOOST_TEST(running == mat({{0, 1}, {10, 21}}));
  BOOST_TEST(tens_and_units(2, 5).extent(-1) == 5);
}

BOOST_AUTO_TEST_CASE(ranges_are_clamped_and_may_fall) {
  auto program = everywhere([](Row xs, Code<int> a, Code<int> b) {
    return std::tuple{xs(range(a, b)), xs[range(a, b, 2)], xs(range(b, a, -1)), xs(range(-1, end, -2)),
                      xs(range(end - b, end))};
  });
  const auto xs = vec({0, 1, 2, 3, 4});
  const Vector<int> none;
  program.gives({vec({1, 2, 3}), vec({1, 3}), vec({4, 3, 2}), vec({4, 2, 0}), vec({1, 2, 3, 4})}, xs, 1, 4);
  program.at_any_size_gives({xs, vec({0, 2, 4}), vec({4, 3, 2, 1, 0}), vec({4, 2, 0}), xs}, xs, -9, 9);
  program.at_any_size_gives({vec({2, 3}), vec({2}), vec({4, 3}), vec({4, 2, 0}), none}, xs, -3, -1);
  program.at_any_size_gives({none, none, none, none, none}, none, int_min, int_max);
  BOOST_TEST(
      mentions(message_of<StagingError>([] { reify([](Row ys) { return ys(range(0, 1, 0)); }); }), "cannot be 0"));
}

BOOST_AUTO_TEST_CASE(all_ranges_have_one_type) {
  static constexpr auto inner = range(1, end - 1);
  const auto joined = [](Row xs, Code<int> k) {
    auto parts = std::vector{inner, range(k, end), range(end - k, SIZE_MAX)};
    parts[0] = parts[1];
    return concat(concat(xs(inner), xs(parts[0])), xs(parts[2]));
  };
  BOOST_TEST(evaluate(joined, vec({1, 2, 3, 4}), 3) == vec({2, 3, 4, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(positions_rows_and_arrays_of_positions) {
  auto program = everywhere([](Grid m, Row ks) {
    return std::tuple{m[1], m(all, end - 1), m(end - 1, ks), m(all, ks), m[ks(all, newaxis)](all, 0, 1), m[0][ks]};
  });
  program.gives({vec({10, 11, 12}), vec({2, 12}), vec({11, 10, 11}), mat({{1, 0, 1}, {11, 10, 11}}), vec({11, 1, 11}),
                 vec({1, 0, 1})},
                tens_and_units(2, 3), vec({1, 0, 1}));
  const std::string where = place(1);
  auto gathered = everywhere([](Row xs, Row ks) { return xs[ks]; });
  gathered.throws<EvaluationError>(where + "index -1 is out of range for extent 2", vec({1, 2}), vec({0, -1}));
}

BOOST_AUTO_TEST_CASE(masks_keep_where_they_are_true) {
  auto program = everywhere([](Grid m, Code<Vector<bool>> keep) { return std::tuple{m[m % 2 == 1], m[keep]}; });
  program.gives({vec({1, 11, 21}), mat({{0, 1}, {20, 21}})}, tens_and_units(3, 2), vec({true, false, true}));
  program.throws<ShapeError>("a mask of shape [2] does not fit the extents [3]", tens_and_units(3, 2),
                             vec({true, false}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

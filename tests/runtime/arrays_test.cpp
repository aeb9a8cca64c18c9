// Host arrays, views, sizes, and the host's memory.
#include <list>
#include <sstream>

#include <kiln/kernel.hpp>

#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

struct Sample {
  BOOST_HANA_DEFINE_STRUCT(Sample, (std::int8_t, channel), (double, level));
};

std::string printed(const auto& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

using Shapes = std::vector<std::vector<Index>>;

Shapes shapes(const Sizes& sizes) { return sizes.arrays; }

BOOST_AUTO_TEST_SUITE(arrays)

BOOST_AUTO_TEST_CASE(start_as_zeros_even_in_used_memory) {
  const std::size_t rows = 300;
  std::ranges::fill(Matrix<float>({rows, 200}), 7.0F);
  const Matrix<float> zeros({rows, 200});
  BOOST_TEST(std::ranges::count(zeros, 0.0F) == 60000);
  BOOST_TEST((zeros.shape() == std::array<Index, 2>{300, 200}));
  BOOST_TEST(zeros.extent(1) == 200);
  static_assert(Matrix<float>::rank == 2);
}

BOOST_AUTO_TEST_CASE(are_row_major) {
  Array<int, 3> xs({2, 3, 4}, counting<int>(24));
  BOOST_TEST(xs(1, 2, 1) == 21);
  xs(0, 1, 0) = -1;
  BOOST_TEST(xs[4] == -1);
  BOOST_TEST(xs.data()[4] == -1);
}

BOOST_AUTO_TEST_CASE(take_values_from_any_range) {
  BOOST_TEST(Vector<float>({2}, std::list{1, 2}) == vector_of({1.0F, 2.0F}));
  BOOST_TEST(Vector<int>({1}, {5})[0] == 5);
  const Vector<bool> flags({2}, std::vector<bool>{false, true});
  static_assert(std::is_same_v<decltype(flags.data()), const bool*>);
  BOOST_TEST(flags[1]);
}

BOOST_AUTO_TEST_CASE(are_values) {
  Vector<int> a = vector_of({1, 2});
  const Vector<int> copy = a;
  a[0] = 9;
  BOOST_TEST(copy == vector_of({1, 2}));
  const Vector<int> moved = std::move(a);
  BOOST_TEST(moved == vector_of({9, 2}));
}

BOOST_AUTO_TEST_CASE(compare_shapes_and_parts) {
  BOOST_TEST((Matrix<int>({2, 3}) != Matrix<int>({3, 2})));
  BOOST_TEST((Matrix<int>({0, 3}) != Matrix<int>({3, 0})));
  BOOST_TEST((Vector<Sample>({1}, {{1, 2.0}}) == Vector<Sample>({1}, {{1, 2.0}})));
  BOOST_TEST((Vector<Sample>({1}, {{1, 2.0}}) != Vector<Sample>({1}, {{1, 2.5}})));
}

BOOST_AUTO_TEST_CASE(print_as_nested_lists) {
  BOOST_TEST(printed(Matrix<int>({2, 2}, {1, 2, 3, 4})) == "[[1, 2], [3, 4]]");
  BOOST_TEST(printed(Matrix<int>({2, 0})) == "[[], []]");
  BOOST_TEST(printed(Vector<Sample>({1}, {{65, 0.5}})) == "[(65, 0.5)]");
  BOOST_TEST(printed(Vector<std::tuple<bool, int>>({1}, {{true, 3}})) == "[(true, 3)]");
}

BOOST_AUTO_TEST_CASE(refuse_bad_shapes) {
  BOOST_CHECK_EXCEPTION(Matrix<int>({2, -3}), ShapeError, says({"[2, -3]", "negative"}));
  BOOST_CHECK_EXCEPTION(Matrix<int>({Index{1} << 40, Index{1} << 40}), ShapeError, says({"overflows"}));
  BOOST_CHECK_EXCEPTION(Matrix<int>({2, 2}, {1, 2, 3}), ShapeError, says({"[2, 2]", "3 were given"}));
  BOOST_CHECK_THROW(Vector<int>({1}, {1, 2}), ShapeError);
  BOOST_CHECK_THROW((void)Vector<int>({1}).extent(1), ShapeError);
  BOOST_CHECK_EXCEPTION(Vector<char>({Index{1} << 45}), DeviceError, says({"35184372088832 bytes"}));
  BOOST_CHECK_THROW((Vector<std::array<double, 32>>({Index{1} << 56})), DeviceError);
}

BOOST_AUTO_TEST_CASE(views_borrow) {
  std::vector<int> values = counting<int>(6);
  view(values, 2, 3)(1, 0) = 30;
  BOOST_TEST(values[3] == 30);
  BOOST_TEST(printed(view(values.data() + 1, 2, 2)) == "[[1, 2], [30, 4]]");
  BOOST_CHECK_EXCEPTION(view(values, 4, 2), ShapeError, says({"view", "[4, 2]"}));
  BOOST_CHECK_THROW(view(values.data(), -1), ShapeError);
}

BOOST_AUTO_TEST_CASE(a_summary_has_a_row_on_each_line) {
  BOOST_TEST(Matrix<int>({2, 2}, {1, -20, 3, 4}).summary() == "[[  1, -20],\n [  3,   4]]");
  BOOST_TEST(view(counting<int>(4), 2, 1, 2).summary() == "[[[0, 1]],\n\n [[2, 3]]]");
  BOOST_TEST(vector_of<Sample>({{1, 0.5}}).summary() == "[(1, 0.5)]");
  BOOST_TEST(Matrix<int>({Index{1} << 40, 0}).summary() == "[]");

  std::istringstream lines(view(counting<int>(1000), 1000).summary());
  std::size_t commas = 0;
  for (std::string line; std::getline(lines, line); commas += std::ranges::count(line, ',')) {
    BOOST_TEST(line.size() <= 80U);
  }
  BOOST_TEST(commas == 999U);
}

BOOST_AUTO_TEST_CASE(a_summary_of_many_elements_shows_the_ends) {
  const Matrix<int> large({1000, 1000}, counting<int>(1'000'000));
  BOOST_TEST(large.summary() ==
             "[[     0,      1,      2, ...,    997,    998,    999],\n"
             " [  1000,   1001,   1002, ...,   1997,   1998,   1999],\n"
             " [  2000,   2001,   2002, ...,   2997,   2998,   2999],\n"
             " ...,\n"
             " [997000, 997001, 997002, ..., 997997, 997998, 997999],\n"
             " [998000, 998001, 998002, ..., 998997, 998998, 998999],\n"
             " [999000, 999001, 999002, ..., 999997, 999998, 999999]]");
  BOOST_TEST(view(large.data(), 1001).summary() == "[   0,    1,    2, ...,  998,  999, 1000]");
  BOOST_TEST(std::ranges::count(printed(view(large.data(), 1001)), ',') == 1000);
}

BOOST_AUTO_TEST_CASE(sizes_have_many_spellings) {
  const std::size_t m = 4;
  const int n = 5;
  BOOST_TEST((shapes({m, n}) == Shapes{{4}, {5}}));
  BOOST_TEST((shapes({{m, n}, n}) == Shapes{{4, 5}, {5}}));
  BOOST_TEST((shapes({{m, n}}) == Shapes{{4, 5}}));
  BOOST_TEST((shapes({{m}, {n}}) == Shapes{{4}, {5}}));
  BOOST_TEST((shapes({{dynamic, 3}}) == Shapes{{dynamic, 3}}));
  BOOST_TEST((shapes({0}) == Shapes{{0}}));
  BOOST_TEST((shapes({Matrix<int>({1, 2}).shape()}) == Shapes{{1, 2}}));
  BOOST_TEST(shapes({}).empty());
  const auto nested = std::pair(Matrix<int>({2, 3}), std::tuple(1, std::list{1, 2}));
  BOOST_TEST((shapes(sizes_of(2.0F, nested, counting<int>(7))) == Shapes{{2, 3}, {2}, {7}}));
}

BOOST_AUTO_TEST_CASE(large_memory_is_kept_until_it_is_trimmed) {
  trim_memory();
  const Index count = 1 << 23;
  const void* first = Vector<char>({count}).data();
  BOOST_TEST(pooled_bytes() == count);
  BOOST_TEST(static_cast<const void*>(Vector<char>({count}).data()) == first);
  trim_memory();
  BOOST_TEST(pooled_bytes() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

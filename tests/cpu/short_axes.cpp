// Code for all sizes, on both sides of the lengths at which it changes to a version for short axes.
#include <kiln/slices.hpp>

#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

template <class Signature>
void check_each_length(const Compared<Signature>& f) {
  BOOST_TEST(f.kernel.report().shapes.back().find("a short axis has a version") != std::string::npos);
  for (const Index n : {0, 1, 2, 7, 8, 32, 33}) {
    f.check(random_array(-9, 9, 301, n));
    f.check(random_array(-9, 9, n, 301));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(short_axes)

BOOST_AUTO_TEST_CASE(folds_of_rows_and_the_map_that_uses_them) {
  check_each_length(for_all_sizes([](Grid xs) { return fold(map(xs, as_affine), 1, Affine{3, 5}, compose); }, usual));
  check_each_length(for_all_sizes(
      [](Grid xs) {
        const Grid centred = xs - sum(xs, 1)(all, slices::newaxis);
        return centred * sum(centred * centred, 1)(all, slices::newaxis);
      },
      usual));
}

BOOST_AUTO_TEST_CASE(a_transposition_either_way) {
  check_each_length(for_all_sizes([](Grid xs) { return transpose(xs) + 1; }, usual));
}

BOOST_AUTO_TEST_CASE(a_fault_is_still_found) {
  const auto f = for_all_sizes(
      [](Grid xs, Ints table) {
        return generate(xs.shape(), [&](auto i, auto j) { return table[cast<Index>(xs(i, j)) + j]; });
      },
      usual);
  const Matrix<int> xs = random_array(0, 4, 301, 3);
  f.check(xs, random_array(0, 9, 7));
  BOOST_CHECK_THROW(f.kernel(xs, random_array(0, 9, 6)), EvaluationError);
}

BOOST_AUTO_TEST_CASE(known_rows_are_turned_whatever_their_length_and_type) {
  const auto check = []<class E>(E /*type*/, Index length) {
    const auto f =
        for_sizes([](Code<Matrix<E>> xs) { return std::pair{sum(xs, 1), maximum(xs, 1)}; }, {{dynamic, length}}, usual);
    BOOST_TEST(f.uses("TurnedRows<"));
    for (const Index rows : {0, 1, 16, 17, 301}) f.check(random_array<E>(-9, 9, rows, length));
  };
  check(float{}, 5);
  check(float{}, 64);
  check(double{}, 13);
  check(std::int8_t{}, 30);
}

BOOST_AUTO_TEST_CASE(rows_may_be_parts_of_longer_ones_and_run_backwards) {
  const auto f =
      for_sizes([](Grid xs) { return sum(reverse(xs)(all, slices::range(3, 15)), 1); }, {{70, dynamic}}, usual);
  for (const Index length : {15, 40}) f.check(random_array(-9, 9, 70, length));
}

BOOST_AUTO_TEST_CASE(the_elements_of_a_permute_have_a_version_too) {
  const auto f = for_all_sizes(
      [](Grid points) {
        const auto distance = [&](Code<Index> i) { return sum(abs(points(i))) % 50; };
        return permute(fill(50, 0), fill(points.extent(0), 1), distance, std::plus{});
      },
      usual);
  BOOST_TEST(f.uses("TurnedRows<"));
  for (const Index n : {0, 3, 32, 33}) f.check(random_array(-9, 9, 301, n));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::cpu_tests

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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::cpu_tests

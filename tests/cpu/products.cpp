// Folds that are like a product of matrices, in blocks so small that each input has several, and ragged ones.
#include <algorithm>
#include <limits>

#include <kiln/numpy.hpp>

#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

using slices::newaxis;
using Reals = Code<Matrix<float>>;

const Options small_blocks = {
    .target = Target::cpu,
    .schedule = {.cpu = {.task_work = 256, .product_rows = 7, .product_columns = 80, .product_depth = 5}}};

/// Rows, steps and columns.
constexpr std::array<std::array<Index, 3>, 8> product_sizes = {
    {{0, 3, 9}, {4, 0, 9}, {4, 3, 0}, {1, 1, 1}, {7, 5, 80}, {8, 6, 81}, {23, 17, 177}, {3, 40, 15}}};

template <class Signature>
bool is_one_tiled_kernel(const Compared<Signature>& f) {
  return f.uses("ProductBlock<") && f.kernel.report().kernels == 1 && f.kernel.report().stored.empty();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(products)

BOOST_AUTO_TEST_CASE(min_plus_gives_what_plain_loops_do) {
  const auto f = for_all_sizes([](Grid a, Grid b) { return np::min(a(all, all, newaxis) + b, 1); }, small_blocks);
  BOOST_TEST(is_one_tiled_kernel(f));
  const Matrix<int> a = random_array(-99, 99, 23, 17);
  const Matrix<int> b = random_array(-99, 98, 17, 177);
  Matrix<int> expected({23, 177});
  for (Index i = 0; i < 23; ++i) {
    for (Index j = 0; j < 177; ++j) {
      expected(i, j) = std::numeric_limits<int>::max();
      for (Index k = 0; k < 17; ++k) expected(i, j) = std::min(expected(i, j), a(i, k) + b(k, j));
    }
  }
  BOOST_TEST(f.kernel(a, b) == expected);
}

BOOST_AUTO_TEST_CASE(what_follows_a_matmul_is_fused) {
  const auto layer = [](Reals a, Reals b, Code<Vector<float>> bias) { return max(np::matmul(a, b) + bias, 0.0F); };
  const auto fixed = for_sizes(layer, {{23, 17}, {17, 177}, {177}}, usual);
  BOOST_TEST(is_one_tiled_kernel(fixed));
  fixed.check(random_array<float>(-9, 9, 23, 17), random_array<float>(-9, 8, 17, 177), random_array<float>(-9, 9, 177));
}

BOOST_AUTO_TEST_CASE(a_matmul_is_stored_where_its_reader_would_spoil_the_tiles) {
  const auto f = for_sizes([](Reals a) { return sum(np::matmul(a, a) * 2.0F); }, {{20, 20}}, usual);
  BOOST_TEST(f.uses("ProductBlock<"));
  f.check(random_array<float>(-3, 3, 20, 20));
}

BOOST_AUTO_TEST_CASE(several_products_share_a_kernel_and_any_operator_keeps_its_order) {
  const auto f = for_all_sizes(
      [](Grid a, Grid b, Code<int> scale) {
        const auto terms = a(all, all, newaxis) * b * scale;
        const auto in_order = fold(map(a(all, all, newaxis) - b, as_affine), 1, Affine{3, 5}, compose);
        const auto sums = np::sum(cast<float>(a)(all, all, newaxis) * cast<float>(b), 1);
        return std::tuple{sum(terms, 1), in_order, sums};
      },
      small_blocks);
  BOOST_TEST(is_one_tiled_kernel(f));
  for (const auto& [m, k, n] : product_sizes) f.check(random_array(-9, 9, m, k), random_array(-9, 8, k, n), 3);
}

BOOST_AUTO_TEST_CASE(a_batch_of_convolutions_is_tiled_although_it_has_checks) {
  using Images = Code<Array<int, 4>>;
  const auto f = for_all_sizes(
      [](Images x, Code<Array<int, 3>> w) {
        return generate(shape(x.extent(0), w.extent(0), x.extent(1), x.extent(3) - 1),
                        [&](auto b, auto out, auto n, auto i) {
                          return sum(generate(shape(w.extent(1), w.extent(2)),
                                              [&](auto in, auto d) { return x(b, n, in, i + d) * w(out, in, d); }));
                        });
      },
      small_blocks);
  BOOST_TEST(is_one_tiled_kernel(f));
  f.check(random_array(-9, 9, 2, 3, 4, 50), random_array(-9, 8, 9, 4, 2));
  f.check(random_array(-9, 9, 0, 3, 4, 50), random_array(-9, 8, 9, 5, 3));
  // Too many channels for all columns, and a window that is too wide for only the last.
  BOOST_CHECK_THROW(f.kernel(random_array(-9, 9, 2, 3, 4, 50), random_array(-9, 8, 9, 5, 2)), EvaluationError);
  BOOST_CHECK_THROW(f.kernel(random_array(-9, 9, 2, 3, 4, 50), random_array(-9, 8, 9, 4, 3)), EvaluationError);
}

BOOST_AUTO_TEST_CASE(a_bad_index_in_any_one_row_or_column_is_found) {
  const auto f = for_all_sizes(
      [](Grid table, Ints rows, Ints columns) {
        return generate(shape(rows.size(), columns.size()), [&](auto i, auto j) {
          return sum(generate(table.extent(1), [&](auto k) { return table(rows[i], k) * table(columns[j], k); }));
        });
      },
      small_blocks);
  BOOST_TEST(is_one_tiled_kernel(f));
  const Matrix<int> table = random_array(-9, 9, 5, 12);
  Vector<int> rows = random_array(0, 4, 20);
  Vector<int> columns = random_array(0, 4, 90);
  f.check(table, rows, columns);
  for (int* const index : {&rows[13], &columns[85]}) {
    const int good = std::exchange(*index, 77);
    BOOST_CHECK_EXCEPTION(f.kernel(table, rows, columns), EvaluationError,
                          [](const Error& error) { return std::string(error.what()).find("77") != std::string::npos; });
    *index = good;
  }
}

BOOST_AUTO_TEST_CASE(the_nearest_centre_needs_no_matrix_of_distances) {
  const auto f = for_all_sizes(
      [](Reals points, Reals centres) {
        return np::argmin(np::sum(np::square(points(all, newaxis) - centres), -1), 1);
      },
      small_blocks);
  BOOST_TEST(is_one_tiled_kernel(f));
  for (const auto& [centres, dimensions, points] : product_sizes) {
    if (centres > 0)
      f.check(random_array<float>(0, 3, points * 3, dimensions), random_array<float>(0, 2, centres, dimensions));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::cpu_tests

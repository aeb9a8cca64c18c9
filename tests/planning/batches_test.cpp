// Work on whole arrays in element functions is done once, for all elements.
#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "tests/planning/planned.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(batching)

using Stack = Code<Array<float, 3>>;

template <class F>
void expect_kernels(std::size_t kernels, std::size_t stored, const passes::Sizes& sizes, F f) {
  for (const runtime::Plan& plan : plans_for(*reify(f).ir(), sizes)) {
    BOOST_TEST(plan.kernel_count == kernels);
    BOOST_TEST(plan.stored.size() == stored);
  }
}

BOOST_AUTO_TEST_CASE(maps_and_folds_of_slices_stay_one_kernel) {
  expect_kernels(1, 0, {{1000, 1000}}, [](Table m) { return vmap(m, [](auto row) { return row / sum(row); }); });
}

BOOST_AUTO_TEST_CASE(outputs_of_different_shapes_share_their_work) {
  const auto scans = [](Table m) {
    return vmap(m, [](auto row) {
      const auto sums = inclusive_scan(row, std::plus{});
      return std::pair{sums, sums[row.size() / 2]};
    });
  };
  for (const runtime::Plan& plan : plans_for(*reify(scans).ir(), {{1000, 1000}})) {
    std::vector<std::string> names =
        each(plan.shapes, [](const std::string& line) { return line.substr(0, line.find('_')); });
    std::erase_if(names, [](const std::string& name) { return !name.starts_with("scan"); });
    BOOST_REQUIRE(!names.empty());
    BOOST_TEST(std::ranges::count(names, names.front()) == std::ssize(names));
  }
}

BOOST_AUTO_TEST_CASE(a_matrix_function_in_generate_is_not_redone_for_each_element) {
  const auto centred = [](Stack t) {
    return generate(t.shape(), [&](auto k, auto i, auto j) {
      const auto m = t[k];
      return (m - sum(m, 0))(i, j);
    });
  };
  expect_kernels(2, 1, {{8, 500, 500}}, centred);
}

BOOST_AUTO_TEST_CASE(products_of_slices_are_one_call_of_blas) {
  const auto products = [](Stack a, Table b) { return vmap(a, [&](auto m) { return matmul(transpose(m), b); }); };
  const auto kernel =
      specialise(products, {{8, 30, 40}, {30, 50}}, {.target = Target::cpu, .schedule = {.cpu = {.small_product = 0}}});
  BOOST_TEST(kernel.report().kernels == 1U);
  BOOST_TEST(kernel.report().shapes.empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

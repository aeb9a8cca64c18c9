// A staged value has one value, whoever reads it, though fusion computes it in several places.
#include <cmath>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Singles = Code<Vector<float>>;
using Rows = Code<Matrix<float>>;

/// Numbers whose products round.
float uneven(Index i) { return static_cast<float>(i * 37 % 101 + 1) / 103; }

BOOST_AUTO_TEST_SUITE(one_value)

BOOST_AUTO_TEST_CASE(a_product_equals_its_own_maximum) {
  everywhere([](Singles v) {
    const Singles s = v * 0.3F;
    return sqrt(maximum(s) - s);
  }).gives(vec({0.0F}), vec({5.0F}));
  everywhere([](Singles v) { return minimum(maximum(v * 0.3F) - v * 0.3F); }).gives(0, tabulate(1000, uneven));
}

BOOST_AUTO_TEST_CASE(a_softmax_of_a_masked_row_is_even) {
  everywhere([](Rows v) {
    const auto spread = [&](const Singles& each) { return replicate(each, all, v.extent(1)); };
    const Rows s = v * 0.3F;
    const Rows e = exp(s - spread(maximum(s, 1)));
    return e / spread(sum(e, 1));
  }).gives(tabulate(1, 4, [](Index, Index) { return 0.25F; }), tabulate(1, 4, [](Index, Index) { return -1e30F; }));
}

BOOST_AUTO_TEST_CASE(a_function_of_kiln_sees_the_rounded_product) {
  // The product is a little below a half, and rounds to one.
  everywhere([](Singles a) { return round(abs(a) * 100); }).gives(vec({1.0F, 1.0F}), vec({0.005F, -0.005F}));
}

BOOST_AUTO_TEST_CASE(equal_products_cancel) {
  const Vector<float> xs = tabulate(101, uneven);
  everywhere([](Singles v) { return v * 0.3F - v * 0.3F; }).gives(Vector<float>({101}), xs);
  everywhere([](Singles v) { return v * reverse(v) - reverse(v * reverse(v)); }).gives(Vector<float>({101}), xs);
}

BOOST_AUTO_TEST_CASE(a_math_function_is_the_same_in_a_vector_in_a_tail_and_alone) {
  everywhere([](Singles v) {
    const Singles s = sin(v) + log(v) * erf(v);
    return std::tuple{all_of(s == reverse(reverse(s))), all_of(s == s[0]), all_of(s == maximum(s))};
  }).gives({true, true, true}, tabulate(77, [](Index) { return 0.7F; }));
}

BOOST_AUTO_TEST_CASE(a_fold_that_is_repeated_is_grouped_alike) {
  auto gap = everywhere([](Rows m) {
    const Singles totals = sum(m * m, 1);
    return minimum(maximum(totals) - totals);
  });
  for (const Index columns : {3, 20, 60, 300})
    gap.gives(0, tabulate(5, columns, [](Index i, Index j) { return uneven(7 * i + j); }));
}

BOOST_AUTO_TEST_CASE(a_stored_fold_is_the_same_for_a_checked_reader_in_its_kernel) {
  const auto gaps = [](Code<Array<float, 3>> cube) {
    const Singles xs = flatten(cube);
    const Rows totals = replicate(sum(replicate(xs, all, 60) / 131.0F, 1), all, 60) / 3.0F;
    const Singles flat = flatten(totals);
    return std::tuple{totals, totals - reshape(gather(flat, iota(flat.size())), totals.shape())};
  };
  const Array<float, 3> cube({2, 2, 2}, tabulate(8, uneven));
  for_each(compiled_targets, [&](const Options& options) {
    BOOST_TEST(agrees(std::get<1>(compile(gaps, options)(cube)), Matrix<float>({8, 60})));
  });
}

BOOST_AUTO_TEST_CASE(a_narrowed_number_stays_narrow) {
  using Two = std::array<double, 2>;
  constexpr double tenth = 0.10000000149011612;
  everywhere([](Code<Vector<Two>> xs) {
    const auto narrowed = [](Code<double> x) { return cast<double>(cast<float>(x)); };
    return map(xs, [&](Code<Two> x) { return make<Two>(narrowed(x[0]), narrowed(x[1])); });
  }).gives(tabulate(3, [](Index) { return Two{tenth, tenth}; }), tabulate(3, [](Index) { return Two{0.1, 0.1}; }));
}

BOOST_AUTO_TEST_CASE(a_product_with_one_reader_still_fuses) {
  const auto saxpy = [](Code<float> a, Singles xs, Singles ys) { return a * xs + ys; };
  for_each(compiled_targets, [&](const Options& options) {
    const std::string source = compile(saxpy, options).source();
    BOOST_TEST(source.find("kiln::multiply_add(", source.rfind("namespace kiln {")) != std::string::npos);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// Which checks the compiler removes, and which it must keep.
#include <boost/test/unit_test.hpp>

#include "tests/planning/planned.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test {
namespace {

template <class Element>
void expect_checks(std::size_t checks, Element element) {
  const auto program = reify([&](Floats xs) { return element(xs); });
  for (const runtime::Plan& plan : plans_for(*program.ir(), {{1000}})) BOOST_TEST(plan.check_count == checks);
}

/// The checks that are left in `generate(count, body)` over a vector `xs`, with the index `i`.
#define EXPECT_CHECKS(checks, count, body)                                                                 \
  BOOST_TEST_CONTEXT(#body) {                                                                              \
    expect_checks(checks, [](Floats xs) { return generate(count, [&](Code<Index> i) { return body; }); }); \
  }

BOOST_AUTO_TEST_SUITE(checks)

BOOST_AUTO_TEST_CASE(indices_that_are_proved_in_range_have_none) {
  EXPECT_CHECKS(0, xs.size(), xs[xs.size() - 1 - i]);
  EXPECT_CHECKS(0, xs.size() - 1, xs[i + 1] - xs[i]);
  EXPECT_CHECKS(0, xs.size() / 2, xs[2 * i + 1]);
  EXPECT_CHECKS(0, xs.size(), xs[i / 3]);
  EXPECT_CHECKS(0, xs.size(), use(std::vector<float>(32))[argmin(generate(32, [&](Code<Index> k) { return k ^ i; }))]);
  EXPECT_CHECKS(0, xs.size(), xs[min(i + 2, xs.size() - 1)] + xs[max(i - 2, 0)]);
  EXPECT_CHECKS(0, xs.size(), select(i > 0, xs[i - 1], 0.0F));
  EXPECT_CHECKS(0, xs.size(), select(i + 1 < xs.size(), xs[i + 1], 0.0F));
  EXPECT_CHECKS(0, xs.size(), use(std::vector<float>(256))[cast<int>(xs[i]) & 255]);
}

BOOST_AUTO_TEST_CASE(guards_are_joined) {
  EXPECT_CHECKS(0, xs.size(), select(i > 0, select(i < xs.size() - 1, xs[i - 1] + xs[i + 1], 0.0F), 0.0F));
  EXPECT_CHECKS(0, xs.size(), select(i > 0 && i < xs.size() - 1, xs[i - 1] + xs[i + 1], 0.0F));
  EXPECT_CHECKS(0, xs.size(), select(i == 0 || i == xs.size() - 1, xs[i], xs[i - 1] + xs[i + 1]));
  EXPECT_CHECKS(0, xs.size(), select(i == 0, 0.0F, select(i == xs.size() - 1, 0.0F, xs[i - 1] + xs[i + 1])));
  EXPECT_CHECKS(1, xs.size(), select(i > 0 || i < xs.size() - 1, xs[i + 1], 0.0F));
}

BOOST_AUTO_TEST_CASE(a_guard_is_as_free_in_a_loop_over_arrays) {
  const auto jacobi = reify([](Table start) {
    return for_loop(100, start, [](Code<Index>, Table a) {
      return generate(a.shape(), [&](Code<Index> i, Code<Index> j) {
        const auto inside = i > 0 && j > 0 && i < a.extent(0) - 1 && j < a.extent(1) - 1;
        return select(inside, a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1), a(i, j));
      });
    });
  });
  for (const runtime::Plan& plan : plans_for(*jacobi.ir(), {{300, 300}})) {
    BOOST_TEST(plan.check_count == 0U);
    BOOST_TEST(plan.scratch_bytes <= 2 * sizeof(float) * 300 * 300);
  }
}

BOOST_AUTO_TEST_CASE(a_check_that_stays_in_a_loop_takes_no_memory_for_each_element) {
  constexpr Index count = 100000;
  const auto step = [](const Floats& a, const Integers& from) {
    return generate(a.size(), [&](Code<Index> i) { return select(a[i] > 0, a[from[i]], 0.0F); });
  };
  const auto counted = reify([&](Floats start, Integers from) {
    return for_loop(100, start, [&](Code<Index>, Floats a) { return step(a, from); });
  });
  const auto until_small = reify([&](Floats start, Integers from) {
    return while_loop(start, [](Floats a) { return sum(a) > 1; }, [&](Floats a) { return step(a, from); });
  });
  for (const auto& program : {counted, until_small}) {
    for (const runtime::Plan& plan : plans_for(*program.ir(), {{count}, {count}})) {
      BOOST_TEST(plan.check_count > 0U);
      BOOST_TEST(plan.scratch_bytes < 2.1 * sizeof(float) * count);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_index_that_wraps_round_a_known_extent_has_none) {
  const auto program = reify([](Floats xs, Integers at) { return gather(xs, floor_mod(cast<Index>(at), xs.size())); });
  BOOST_TEST(plan_for(Target::cpu, *program.ir(), {{1000}, {9}}).check_count == 0U);
}

BOOST_AUTO_TEST_CASE(all_others_keep_theirs) {
  EXPECT_CHECKS(1, xs.size(), xs[i + 1]);
  EXPECT_CHECKS(1, xs.size(), xs[i - 1]);
  EXPECT_CHECKS(1, xs.size() / 2, xs[2 * i + 2]);
  EXPECT_CHECKS(1, xs.size(), select(i > 0, xs[i - 2], 0.0F));
  EXPECT_CHECKS(1, xs.size(), xs[cast<int>(xs[i])]);
  EXPECT_CHECKS(1, xs.size(), 7 / i);
}

BOOST_AUTO_TEST_CASE(a_read_whose_index_turns_out_constant_stays_in_its_empty_loop) {
  BOOST_TEST(testing::matches_interpreter([](Table a) { return sum(a); }, Matrix<float>({1, 0})));
  const auto first_again = [](Floats xs) {
    return sum(take(generate(xs.size(), [&](Code<Index> i) { return xs[i / 1000]; }), 5));
  };
  BOOST_TEST(testing::matches_interpreter(first_again, std::vector<float>{}));
  BOOST_TEST(testing::matches_interpreter(first_again, std::vector<float>{2, 7, 7}));
}

BOOST_AUTO_TEST_CASE(a_foreign_function_passes_on_the_fault_of_its_argument) {
  const auto twice =
      foreign("twice", "__device__ int twice(int x) { return 2 * x; }", [](Code<int> x) { return x + x; });
  const auto f = [&](Integers xs, Code<int> i) { return twice(xs[i]); };
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile(f, options);
    BOOST_TEST(kernel(std::vector{3, 4}, 1) == 8);
    BOOST_CHECK_THROW(kernel(std::vector{3, 4}, 2), EvaluationError);
  });
}

BOOST_AUTO_TEST_CASE(a_certain_fault_stays_in_its_empty_loop) {
  const auto row_sums = [](Table a) {
    return generate(a.extent(0), [&](Code<Index> i) { return sum(slice(a, i, all)); });
  };
  BOOST_TEST(testing::matches_interpreter(row_sums, Matrix<float>({0, 3})));
  const auto first_of_none = [](Table a) { return map(a, [&](Code<float>) { return a(0, 0); }); };
  BOOST_TEST(testing::matches_interpreter(first_of_none, Matrix<float>({2, 0})));
}

BOOST_AUTO_TEST_CASE(turning_checks_off_removes_them) {
  const auto program = reify([](Floats xs, Integers at) { return gather(xs, at); });
  BOOST_TEST(jit::plan_for(*program.ir(), {{9}, {9}}, {.target = Target::cpu}).plan.check_count == 1U);
  BOOST_TEST(jit::plan_for(*program.ir(), {{9}, {9}}, {.target = Target::cpu, .checks = false}).plan.check_count == 0U);
}

BOOST_AUTO_TEST_CASE(a_mismatch_in_known_extents_is_found_despite_unknown_ones) {
  const auto program = reify([](Table a, Table b) { return a + b; });
  const auto shows_both = [](const ShapeError& error) {
    return std::string_view(error.what()).find("[?, 3] and [?, 4]") != std::string_view::npos;
  };
  BOOST_CHECK_EXCEPTION(plan_for(Target::cpu, *program.ir(), {{dynamic, 3}, {dynamic, 4}}), ShapeError, shows_both);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

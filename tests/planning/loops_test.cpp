// What the steps of a loop cost.
#include <algorithm>
#include <boost/test/unit_test.hpp>

#include <kiln/slices.hpp>

#include "tests/planning/planned.hpp"

namespace kiln::test {
namespace {

bool has_host_loop(const runtime::Plan& plan) {
  for (std::size_t k = 0; k < plan.steps.size(); ++k) {
    const auto* jump = std::get_if<runtime::step::Jump>(&plan.steps[k]);
    if (jump != nullptr && jump->target <= k) return true;
  }
  return false;
}

BOOST_AUTO_TEST_SUITE(loops)

BOOST_AUTO_TEST_CASE(a_loop_is_one_kernel_if_no_element_needs_another) {
  const auto stepped = [](auto step) {
    return reify([=](Floats xs, Code<Index> steps) { return for_loop(steps, xs, step); });
  };
  const auto apart = stepped([](Code<Index> t, Floats x) { return x * (1 - x) + cast<float>(t); });
  for (const runtime::Plan& plan : plans_for(*apart.ir(), {{1000}})) {
    BOOST_TEST(!has_host_loop(plan));
    BOOST_TEST(plan.kernel_count == 1U);
  }
  for (const auto& coupled : {stepped([](Code<Index>, Floats x) { return x + reverse(x); }),
                              stepped([](Code<Index>, Floats x) { return x / sum(x); })}) {
    BOOST_TEST(std::ranges::all_of(plans_for(*coupled.ir(), {{1000}}), has_host_loop));
  }
}

BOOST_AUTO_TEST_CASE(an_update_that_may_fail_does_not_search_its_whole_array_for_the_fault) {
  const auto f = [](Code<bool> wanted, Table m, Code<Index> steps) {
    const Table swept = for_loop(steps, m, [&](Code<Index> j, Table now) {
      now.at(all, j + 1) = now(all, j) * 2;
      return now;
    });
    return select(wanted, swept, m);
  };
  for (const runtime::Plan& plan : plans_for(*reify(f).ir(), {{100, 100}})) {
    for (const std::string& shape : plan.shapes) BOOST_TEST(!shape.starts_with("fold"), shape);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// Chains of steps that a careless planner takes quadratic or exponential work for. `tests/fuzz/growth.cpp` tries
// random ones.
#include <boost/test/unit_test.hpp>

#include "tests/planning/planned.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test {
namespace {

struct ChainCost {
  std::size_t nodes = 0;
  std::size_t steps = 0;
  std::size_t source_bytes = 0;
};

ChainCost cost_of_chain(const ir::Program& program, const passes::Sizes& sizes, Target target) {
  const jit::Planned planned = jit::plan_for(program, sizes, {.target = target});
  ChainCost cost = {.steps = planned.plan.steps.size(), .source_bytes = planned.source.size()};
  const auto count = [&](std::string_view /*pass*/, const ir::Program& latest) { cost.nodes += latest.graph.size(); };
  passes::optimise(program, {.sizes = sizes, .observer = count});
  return cost;
}

/// Four times the steps may cost five times as much.
void expect_linear(int steps, Floats (*step)(const Floats& v, const Floats& first)) {
  const auto chain = [&](int count) {
    return reify([&](Floats first) {
      Floats v = first;
      for (int k = 0; k < count; ++k) v = step(v, first);
      return v;
    });
  };
  const auto shorter = chain(steps);
  const auto longer = chain(4 * steps);
  for_each(compiled_targets, [&](const Options& options) {
    for (const Index size : {Index{1000}, dynamic}) {
      const ChainCost few = cost_of_chain(*shorter.ir(), {{size}}, options.target);
      const ChainCost many = cost_of_chain(*longer.ir(), {{size}}, options.target);
      BOOST_TEST(many.nodes <= 5 * few.nodes);
      BOOST_TEST(many.steps <= 5 * few.steps);
      BOOST_TEST(many.source_bytes <= 5 * few.source_bytes);
    }
  });
}

BOOST_AUTO_TEST_SUITE(growth)

BOOST_AUTO_TEST_CASE(selects_on_an_element) {
  expect_linear(250, [](const Floats& v, const Floats&) { return select(v[0] > 1, v * 0.5F, v + 1); });
}

BOOST_AUTO_TEST_CASE(branches_on_an_element) {
  expect_linear(50, [](const Floats& v, const Floats&) {
    return cond(v[0] > 1, [&] { return v * 0.5F; }, [&] { return v + 1; });
  });
}

BOOST_AUTO_TEST_CASE(differences_of_neighbours) {
  expect_linear(100, [](const Floats& v, const Floats&) { return zip_with(drop(v, 1), v, std::minus{}); });
}

BOOST_AUTO_TEST_CASE(chained_concatenations) {
  expect_linear(40, [](const Floats& v, const Floats& first) { return concat(v, first); });
  expect_linear(40, [](const Floats& v, const Floats& first) { return concat(first * 2, v); });
  expect_linear(40, [](const Floats& v, const Floats&) { return concat(drop(v, 1), take(v, 1)); });
}

BOOST_AUTO_TEST_CASE(folds_that_feed_maps) {
  expect_linear(40, [](const Floats& v, const Floats&) { return v / sum(v); });
  expect_linear(40, [](const Floats& v, const Floats&) { return v - v[argmax(v)]; });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

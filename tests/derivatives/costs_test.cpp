// A gradient's Plan is that of a hand-written one: as few kernels, no scatters, and no needless tapes.
#include <kiln/autodiff.hpp>
#include <kiln/numpy.hpp>
#include <kiln/random.hpp>

#include "staging/ir/placement.hpp"
#include "tests/language/everywhere.hpp"
#include "tests/planning/planned.hpp"

namespace kiln::test {
namespace {

using namespace slices;

/// The nodes of one kind in the optimised program that pass a test.
template <class Kind, class F, class Test>
std::ptrdiff_t count_in(F f, const passes::Sizes& sizes, Test test) {
  const auto available = [](const ir::LibraryName& /*library*/) { return std::optional<std::string>(); };
  const ir::Program program = passes::optimise(*reify(f).ir(), {.sizes = sizes, .obstacle = available});
  return std::ranges::count_if(program.graph.reachable(program.roots()), [&](ir::Value value) {
    const auto* kind = std::get_if<Kind>(&program.graph[value].kind);
    return kind != nullptr && test(*kind);
  });
}

template <class F>
std::ptrdiff_t scatters_in(F f, const passes::Sizes& sizes) {
  return count_in<ir::Permute>(f, sizes, [](const ir::Permute& kind) { return !kind.distinct; });
}

template <class F>
runtime::Plan planned(F f, const passes::Sizes& sizes) {
  return plan_for(Target::cuda, *reify(f).ir(), sizes);
}

BOOST_AUTO_TEST_SUITE(costs)

BOOST_AUTO_TEST_CASE(a_chain_of_maps_fuses) {
  const auto f = [](Floats xs, Floats ys) { return sum(tanh(xs * ys + 1) * exp(-xs)); };
  for (const runtime::Plan& plan : plans_for(*reify(grad(f)).ir(), {{4096}, {4096}})) {
    BOOST_TEST(plan.kernel_count == 1U);
    BOOST_TEST(plan.stored.empty());
  }
}

BOOST_AUTO_TEST_CASE(stencils_and_slices_need_no_scatter) {
  const auto cross = [](auto w) { return w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1) - 4 * w(0, 0); };
  const auto pulled = [](auto f) { return [=](Table m, Table given) { return get<1>(vjp(f)(m, given)); }; };
  const auto gathers = [&](auto f) {
    for (const Index side : {Index{512}, dynamic}) {
      BOOST_TEST(scatters_in(pulled(f), {{side, side}, {dynamic, dynamic}}) == 0);
      BOOST_TEST(planned(pulled(f), {{side, side}, {dynamic, dynamic}}).stored.empty());
    }
  };
  gathers([&](Table m) { return stencil<3, 3>(m, boundary::clamp, cross); });
  gathers([&](Table m) { return stencil<3, 3>(m, boundary::mirror, cross); });
  gathers([&](Table m) { return stencil<3, 3>(m, boundary::wrap, cross); });
  gathers([&](Table m) { return stencil<3, 3>(m, boundary::constant(0), cross); });
  gathers([](Table m) { return m(range(1, end), range(0, end, 2)) - m(range(-1), range(0, end, 2)); });
  gathers([](Table m) { return np::roll(reshape(m, shape(m.size() / 4, 4)), 1, 0); });
}

BOOST_AUTO_TEST_CASE(a_products_gradient_is_two_products) {
  const auto pulled = [](Table a, Table b, Table given) {
    return get<1>(vjp([](Table x, Table y) { return matmul(x, y); })(a, b, given));
  };
  const passes::Sizes sizes = {{512, 256}, {256, 128}, {512, 128}};
  BOOST_TEST(count_in<ir::LibraryCall>(pulled, sizes, [](const auto&) { return true; }) == 2);
  BOOST_TEST(count_in<ir::Generate>(pulled, sizes, [](const auto&) { return true; }) == 0);
}

BOOST_AUTO_TEST_CASE(finding_a_functions_faults_does_not_take_all_its_work) {
  const auto f = [](Table m, Integers rows) { return sum(exp(matmul(m(rows), m))); };
  // One product for the function, and two for its gradient.
  BOOST_TEST(count_in<ir::LibraryCall>(grad(f), {{256, 256}, {512}}, [](const auto&) { return true; }) == 3);
}

BOOST_AUTO_TEST_CASE(a_read_in_a_loop_touches_one_element) {
  const auto f = [](Floats xs, Table m) {
    const auto row = [&](auto i, auto before) {
      return for_loop(8, before, [&](auto j, auto s) { return sin(s) * xs[8 * i + j] + m(i, j); });
    };
    return for_loop(8, 0.F, row);
  };
  // Only the two gradients' zeros are made by a map of their size.
  const ir::Program program = passes::optimise(*reify(grad<0, 1>(f)).ir(), {.sizes = {{100000}, {300, 300}}});
  const ir::Placement placement(program.graph, program.roots());
  for (const ir::Value value : program.graph.reachable(program.roots())) {
    const ir::Node& node = program.graph[value];
    if (!node.is_collective() || placement.home(value) == ir::Placement::outermost) continue;
    for (const ir::Value extent : as_collective(node).extents) BOOST_TEST((program.graph.bounds(extent).high <= 8));
  }
}

BOOST_AUTO_TEST_CASE(tapes_hold_only_what_is_needed) {
  constexpr std::size_t n = 10000;
  constexpr std::size_t state = n * sizeof(float);
  const auto diffuse = [](Floats u) {
    return stencil<3>(u, boundary::wrap, [](auto w) { return (w(-1) + w(1)) / 2; });
  };
  const auto linear = [&](Floats u) { return sum(exp(for_loop(400, u, [&](auto, auto v) { return diffuse(v); }))); };
  BOOST_TEST(planned(grad(linear), {{n}}).scratch_bytes < 5 * state);
  const auto in_place = [](Floats xs) {
    for_in(range(1, xs.size()), xs, [&](auto i) { xs.at(i) *= sin(xs[i - 1]); });
    return sum(xs);
  };
  const runtime::Plan undone = planned(grad(in_place), {{n}});
  BOOST_TEST((undone.scratch_bytes < 8 * state && !undone.scratch_varies));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_keeps_the_root_of_a_loops_states) {
  constexpr std::size_t n = 10000;
  const auto states_kept = [](auto f) {
    const runtime::Plan plan = planned(grad(f), {{n}});
    BOOST_TEST(!plan.scratch_varies);
    return plan.scratch_bytes / (n * sizeof(float));
  };
  const auto step = [](Floats xs) { return sin(xs) + reverse(xs); };
  for (const std::size_t root : {10, 100}) {
    const auto looping = [=](auto each) {
      return [=](Floats xs) { return sum(for_loop(root * root, xs, [&](auto, auto ys) { return each(ys); })); };
    };
    BOOST_TEST(states_kept(looping(step)) >= root * root);
    BOOST_TEST(states_kept(checkpoint(looping(step))) <= (2 * root) + 10);
    BOOST_TEST(states_kept(looping(checkpoint(step))) <= (2 * root) + 10);
  }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_stores_only_its_arguments) {
  const auto block = [](Table x) {
    for (int layer = 0; layer < 8; ++layer) x = tanh(matmul(x, x));
    return x;
  };
  const auto scratch_for = [](auto each) {
    return planned(grad([=](Table x) { return sum(each(each(each(each(x))))); }), {{256, 256}}).scratch_bytes;
  };
  BOOST_TEST(scratch_for(checkpoint(block)) < scratch_for(block) * 2 / 3);
}

BOOST_AUTO_TEST_CASE(a_monte_carlo_gradient_needs_no_memory) {
  const auto price = [](Code<float> spot, Code<float> volatility, Code<random::Key> key) {
    return sum(generate(1 << 20, [&](auto path) {
      const auto step = [&](auto t, auto s) {
        return s * (1 + volatility * random::normal<float>(random::fold_in(key, 100 * path + t)));
      };
      return max(for_loop(100, spot, step) - 1, 0);
    }));
  };
  BOOST_TEST(planned(grad<0, 1>(price), {}).scratch_bytes < 1U << 20);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// The IR itself: dispatch on kinds, repeated nodes, and the names of libraries.
#include <boost/test/unit_test.hpp>

#include "specialise/runtime/libraries/library.hpp"
#include "staging/ir/builder.hpp"
#include "tests/planning/planned.hpp"

namespace kiln::test {
namespace {

template <class... Kinds>
std::size_t count_nodes(const ir::Program& program) {
  return std::ranges::count_if(program.graph.reachable(program.roots()),
                               [&](ir::Value value) { return program.graph[value].template is<Kinds...>(); });
}

template <class F>
ir::Program optimised(F f) {
  const auto program = reify(f);
  return passes::optimise(*program.ir(), {.sizes = jit::all_sizes(program.ir()->signature)});
}

template <class... Cases>
concept Matches = requires(const ir::Node& node, Cases... cases) { ir::match(node, cases...); };

BOOST_AUTO_TEST_SUITE(nodes)

BOOST_AUTO_TEST_CASE(match_needs_a_case_for_each_kind) {
  const auto most =
      [](ir::AnyOf<ir::Single, ir::Collective, ir::Loop, ir::Function, ir::Call, ir::LibraryCall, ir::Hint>) {};
  const auto branch = [](ir::Cond) {};
  const auto product = [](const ir::Contraction&) {};
  BOOST_TEST((Matches<decltype(most), decltype(branch), decltype(product)>));
  BOOST_TEST(!(Matches<decltype(most), decltype(branch)>));
  BOOST_TEST(!(Matches<decltype(most), decltype(product)>));
}

BOOST_AUTO_TEST_CASE(repeated_collectives_and_loops_merge) {
  BOOST_TEST(count_nodes<ir::Fold>(optimised([](Floats xs) { return (xs - sum(xs)) / sum(xs); })) == 1);
  BOOST_TEST(count_nodes<ir::Sort>(optimised([](Floats xs) { return sort(xs) * sort(xs); })) == 1);
  const auto halved = [](Floats xs) { return for_loop(xs.size(), xs, [](auto, auto ys) { return ys / 2; }); };
  BOOST_TEST(count_nodes<ir::For>(optimised([&](Floats xs) { return halved(xs) + halved(xs); })) == 1);
}

BOOST_AUTO_TEST_CASE(a_constant_array_is_not_stored_however_often_it_repeats) {
  const auto f = [](Floats xs) {
    Floats total = xs;
    for (int k = 0; k < 100; ++k) total += take(drop(fill(200, 1.0F), k), xs.size());
    return total;
  };
  for (const runtime::Plan& plan : plans_for(*reify(f).ir(), {{50}})) BOOST_TEST(plan.kernel_count == 1U);
}

BOOST_AUTO_TEST_CASE(nodes_that_only_look_alike_stay_apart) {
  const auto both_ways = [](Table m) {
    const auto square = [&](auto f) { return sort(generate(m.extent(0), [&](auto i) { return f(i, i / 2); })); };
    return square([&](auto i, auto j) { return m(i, j); }) - square([&](auto i, auto j) { return m(j, i); });
  };
  BOOST_TEST(count_nodes<ir::Sort>(optimised(both_ways)) == 2);
  const auto sides = [](Floats xs) {
    return inclusive_scan(xs, [](auto a, auto) { return a; }) + inclusive_scan(xs, [](auto, auto b) { return b; });
  };
  BOOST_TEST(count_nodes<ir::Scan>(optimised(sides)) == 2);
}

BOOST_AUTO_TEST_CASE(repeats_in_two_branches_stay_there) {
  const auto f = [](Floats xs, Code<bool> p, Code<bool> q) {
    const auto maybe_sorted = [&](Code<bool> on) { return cond(on, [&] { return sort(xs); }, [&] { return xs; }); };
    return maybe_sorted(p) + maybe_sorted(q);
  };
  BOOST_TEST(count_nodes<ir::Sort>(optimised(f)) == 2);
}

BOOST_AUTO_TEST_CASE(an_unknown_library_is_refused) {
  BOOST_TEST(runtime::built_in_library("zgemm") != nullptr);
  BOOST_CHECK_THROW(runtime::built_in_library("qgemm"), Error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// Loops of the host as compiled functions, and each way in which such a function hands a step back to the executor.
#include <numeric>
#include <vector>

#include <kiln/batches.hpp>
#include <kiln/slices.hpp>

#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

BOOST_AUTO_TEST_SUITE(host_loops)

BOOST_AUTO_TEST_CASE(nested_updates_give_what_plain_loops_do) {
  const auto f = [](Ints start, Code<Index> rounds) {
    return for_loop(rounds, start, [](auto round, Ints outer) {
      return for_loop(outer.size() - 1, outer, [&](auto i, Ints xs) {
        xs.at(i + 1) = (xs[i] + xs[i + 1] + cast<int>(round)) % 1009;
        return xs;
      });
    });
  };
  std::vector<int> start(50);
  std::iota(start.begin(), start.end(), 0);
  std::vector<int> expected = start;
  for (int round = 0; round < 9; ++round) {
    for (std::size_t i = 1; i < expected.size(); ++i) expected[i] = (expected[i - 1] + expected[i] + round) % 1009;
  }
  for (const Index most_steps : {0, 2048}) {
    const auto loop = for_all_sizes(f, {.target = Target::cpu, .schedule = {.cpu = {.compiled_loop = most_steps}}});
    BOOST_TEST(loop.uses("LoopState& state") == (most_steps > 0));
    BOOST_TEST(std::ranges::equal(loop.kernel(start, 9), expected));
    BOOST_TEST(std::ranges::equal(loop.kernel(start, 0), start));
  }
}

BOOST_AUTO_TEST_CASE(arrays_may_grow_change_places_and_share_their_memory) {
  const auto f = for_all_sizes([](Ints start) {
    const auto step = [](Ints a, Ints b, Ints c, Code<int> count) {
      Ints changed = b;
      changed.at(0) = count;
      const Ints longer = cond(count % 3 == 0, [&] { return concat(a, take(c, 1)); }, [&] { return a; });
      return std::tuple{changed, longer, longer, count + 1};
    };
    return while_loop(
        std::tuple{start, start, start, 0},
        [](Ints a, Ints b, Ints /*c*/, Code<int> count) { return count < 200 && sum(a) + sum(b) < 700; }, step);
  });
  BOOST_TEST(f.uses("LoopState& state"));
  for (const Index n : {1, 40, 900}) f.check(random_array(0, 3, n));
}

BOOST_AUTO_TEST_CASE(the_host_computes_with_each_type_of_scalar) {
  const auto f = for_all_sizes([](Code<Vector<double>> start, Code<std::int8_t> narrow, Code<float> real) {
    return for_loop(40, std::tuple{start, narrow, real}, [](auto i, auto xs, auto byte, auto x) {
      const auto next = select(byte < 0, x * -0.5F, x + cast<float>(byte >> 1));
      return std::tuple{xs + cast<double>(next) + floor(exp(cast<double>(i % 2))),
                        byte * std::int8_t{3} + std::int8_t{1}, next};
    });
  });
  BOOST_TEST(f.uses("to_word<i8>"));
  f.check(random_array<double>(0, 9, 5), std::int8_t{7}, 2.0F);
}

BOOST_AUTO_TEST_CASE(a_fault_ends_a_loop_that_would_not_end_by_itself) {
  const auto f = for_all_sizes([](Ints start, Ints table) {
    return while_loop(
        start, [](Ints xs) { return sum(xs) >= 0; },
        [&](Ints xs) { return map(xs, [&](Code<int> x) { return table[x] + 1; }); });
  });
  std::vector<int> table(100);
  std::iota(table.begin(), table.end(), 0);
  BOOST_CHECK_THROW(f.kernel(std::vector{0, 5}, table), EvaluationError);
  table.back() = -1000;
  f.check(std::vector{0, 5}, table);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::cpu_tests

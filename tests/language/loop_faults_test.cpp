// Faults in loops over arrays, whose state carries no record of them unless it must.
#include <kiln/slices.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using State = Code<Vector<int>>;

State shuffled(Code<Index> steps, const State& start, const State& from) {
  return for_loop(steps, start, [&](Code<Index>, const State& now) { return gather(now, from); });
}

BOOST_AUTO_TEST_SUITE(loop_faults)

BOOST_AUTO_TEST_CASE(a_guarded_neighbour_is_no_fault) {
  everywhere([](State start) {
    return for_loop(2, start, [](Code<Index>, State a) {
      const auto n = a.size();
      return generate(n, [&](Code<Index> i) { return select(i > 0, select(i < n - 1, a[i - 1] + a[i + 1], 0), 0); });
    });
  }).gives(vec({0, 6, 12, 6, 0}), vec({1, 2, 3, 4, 5}));
}

BOOST_AUTO_TEST_CASE(a_guard_that_is_too_weak_leaves_the_fault) {
  everywhere([](State start) {
    return for_loop(2, start, [](Code<Index>, State a) {
      return generate(a.size(), [&](Code<Index> i) { return select(i > 0, a[i + 1], 0); });
    });
  }).throws<EvaluationError>("index 3", vec({1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(a_gather_reports_its_index_if_a_step_runs) {
  auto f = everywhere(shuffled);
  f.gives(vec({9, 7, 8}), 2, vec({7, 8, 9}), vec({1, 2, 0}));
  f.throws<EvaluationError>("index 5", 2, vec({7, 8, 9}), vec({1, 5, 0}));
  f.gives(vec({7, 8, 9}), 0, vec({7, 8, 9}), vec({1, 5, 0}));
}

BOOST_AUTO_TEST_CASE(a_loop_on_the_side_that_is_not_taken_reports_nothing) {
  auto whole = everywhere(
      [](Code<bool> wanted, State start, State from) { return select(wanted, shuffled(2, start, from), start); });
  whole.gives(vec({7, 8}), false, vec({7, 8}), vec({1, 5}));
  whole.throws<EvaluationError>("index 5", true, vec({7, 8}), vec({1, 5}));
  everywhere([](State start, State from) {
    return select(from < 2, shuffled(1, start, from), start);
  }).gives(vec({8, 8}), vec({7, 8}), vec({1, 5}));
}

BOOST_AUTO_TEST_CASE(shapes_that_disagree_are_an_error_though_a_loop_drops_them) {
  everywhere([](Code<bool> first, State xs, State ys) {
    const State chosen = cond(first, [&] { return xs; }, [&] { return ys; });
    return for_loop(1, chosen + ys, [&](Code<Index>, const State&) { return ys; });
  }).throws<ShapeError>("[3] and [2]", true, vec({1, 2, 3}), vec({4, 5}));
}

BOOST_AUTO_TEST_CASE(a_search_reports_the_step_that_went_astray_unless_it_is_not_chosen) {
  auto f = everywhere([](State table, State limits) {
    return map(limits, [&](Code<int> limit) {
      const auto halve = [&](Code<int> low, Code<int> high) {
        const auto middle = (low + high) / 2;
        return std::pair{select(table[middle] < 25, middle + 1, low), select(table[middle] < 25, high, middle)};
      };
      const auto is_open = [](Code<int> low, Code<int> high) { return low < high; };
      return select(limit < 100, get<0>(while_loop(std::pair{Code<int>(0), limit}, is_open, halve)), -1);
    });
  });
  f.gives(vec({2, 0, -1}), vec({10, 20, 30}), vec({3, 0, 100}));
  f.throws<EvaluationError>("index 4", vec({10, 20, 30}), vec({3, 8}));
}

BOOST_AUTO_TEST_CASE(an_update_in_a_loop_that_may_not_be_needed_keeps_its_fault_until_it_is) {
  auto f = everywhere([](Code<bool> wanted, Code<Index> steps, State start, State from) {
    const State updated = for_loop(steps, start, [&](Code<Index> i, State now) {
      now.at(slices::range(0, 2)) = gather(start, take(from, 2)) + start[i];
      return now;
    });
    return select(wanted, updated, start);
  });
  f.gives(vec({17, 15, 9}), true, 2, vec({7, 8, 9}), vec({2, 0}));
  f.gives(vec({7, 8, 9}), false, 4, vec({7, 8, 9}), vec({2, 5}));
  f.throws<EvaluationError>("index 3", true, 4, vec({7, 8, 9}), vec({2, 0}));
  f.throws<EvaluationError>("index 5", true, 1, vec({7, 8, 9}), vec({2, 5}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

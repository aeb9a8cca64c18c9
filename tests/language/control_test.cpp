// Branches, loops, subroutines, and programs within programs.
#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

/// Never ends for a negative odd number.
Code<int> steps_to_zero(const Code<int>& from) {
  const auto last = while_loop(
      std::pair{from, 0}, [](auto x, auto /*steps*/) { return x != 0; },
      [](auto x, auto steps) { return std::pair{select(x > 0, x - 1, x | 1), steps + 1}; });
  return get<1>(last);
}

BOOST_AUTO_TEST_SUITE(control)

BOOST_AUTO_TEST_CASE(cond_gives_scalars_and_arrays) {
  auto program = everywhere([](Code<Vector<int>> xs) {
    const auto positive = [](auto x) { return x > 0; };
    return cond(
        sum(xs) > 0, [&] { return std::pair{filter(xs, positive), 0}; },
        [&] { return std::pair{concat(xs, xs), cast<float>(xs.size())}; });
  });
  program.gives({vec({3}), 0}, vec({3, -1}));
  program.gives({vec({-3, 1, -3, 1}), 2}, vec({-3, 1}));
}

BOOST_AUTO_TEST_CASE(loops_within_element_functions) {
  const auto xs = tabulate(300, [](Index i) { return static_cast<int>(i * 7 % 23 - 3); });
  everywhere([](Code<Vector<int>> counts) {
    return map(counts, [](Code<int> n) {
      return std::pair{for_loop(n, Index{0}, [](auto i, auto total) { return total + i; }), steps_to_zero(abs(n))};
    });
  })
      .gives(
          tabulate(300,
                   [&](Index i) { return std::pair{xs[i] > 0 ? Index{xs[i]} * (xs[i] - 1) / 2 : 0, std::abs(xs[i])}; }),
          xs);
}

BOOST_AUTO_TEST_CASE(array_state_may_change_shape) {
  auto program = everywhere([](Code<Vector<int>> xs, Code<unsigned char> n) {
    const auto shrunk =
        while_loop(xs, [](auto v) { return v.size() > 1; }, [](auto v) { return take(v, v.size() - 1) + drop(v, 1); });
    const auto grown = for_loop(n, std::tuple{xs, 0}, [](Code<Index> i, Code<Vector<int>> v, Code<int> total) {
      return std::tuple{concat(v, fill(1, cast<int>(i))), total + sum(v)};
    });
    const auto swapped = for_loop(n, std::pair{xs, reverse(take(xs, 2))},
                                  [](auto /*i*/, auto a, auto b) { return std::pair{b, a + 1}; });
    return std::tuple{shrunk, grown, swapped};
  });
  program.gives({vec({8}), {vec({1, 2, 3, 0, 1, 2}), 19}, {vec({3, 2}), vec({3, 4, 5})}}, vec({1, 2, 3}), 3);
  program.gives({}, {}, 0);
}

BOOST_AUTO_TEST_CASE(a_loop_that_is_not_reached_does_not_run) {
  const auto inner = reify(steps_to_zero);
  const auto called = subroutine(steps_to_zero);
  everywhere([&](Code<int> k, Code<Vector<int>> xs) {
    const auto guarded = [&](Code<int> x, const auto& f) {
      return cond(x >= 0, [&] { return f(x); }, [] { return -1; });
    };
    return std::tuple{guarded(k, steps_to_zero), for_loop(k, 5, [&](auto, auto) { return steps_to_zero(k); }),
                      map(xs, [&](auto x) {
                        return std::array{guarded(x, steps_to_zero), guarded(x, inner), guarded(x, called),
                                          cond(x > 9, [&] { return steps_to_zero(k); }, [] { return 0; })};
                      })};
  }).gives({-1, 5, vec<std::array<int, 4>>({{2, 2, 2, 0}, {-1, -1, -1, 0}})}, -1, vec({2, -1}));
}

BOOST_AUTO_TEST_CASE(a_subroutine_is_traced_once) {
  int traces = 0;
  const auto split = subroutine([&](Code<int> x, Code<int> base) {
    ++traces;
    return std::pair{x / base, x % base};
  });
  static constexpr auto twice = subroutine([](auto x) { return x + x; });
  auto program = everywhere([&](Code<Vector<int>> xs, Code<int> base) {
    const auto captures = subroutine([&](Code<Index> i) { return xs[i] + base; });
    return std::tuple{map(xs, [=](auto x) { return split(get<0>(split(x, base)), 2); }),
                      split(7, base),
                      twice(twice(base)),
                      twice(1.5),
                      generate(2, captures),
                      captures(0)};
  });
  BOOST_TEST(traces == 1);
  program.gives({vec<std::pair<int, int>>({{2, 1}, {5, 0}}), {0, 7}, 40, 3.0, vec({65, 110}), 65}, vec({55, 100}), 10);
  program.throws<EvaluationError>("division by zero", vec({55, 100}), 0);
}

BOOST_AUTO_TEST_CASE(subroutines_of_one_type_stay_apart) {
  const auto sum_of_multiples = [](Code<int> x) {
    Code<int> total = 0;
    for (int k = 1; k <= 3; ++k) total += subroutine([&](Code<int> y) { return y * k; })(x);
    return total;
  };
  BOOST_TEST(evaluate(sum_of_multiples, 10) == 60);
}

BOOST_AUTO_TEST_CASE(foreign_functions_run_on_cuda_alone) {
  constexpr auto mark = foreign("mark", "__device__ int mark(int x, float y) { return x + int(y) + 1000; }",
                                [](Code<int> x, Code<float> y) { return x + cast<int>(y); });
  const auto inner = reify([&](Code<int> x) { return mark(x, 1); });
  const auto marked = [&](Code<Vector<int>> xs) { return map(xs, [&](auto x) { return inner(inner(mark(x, 2))); }); };
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(compile(marked, options)(vec({1}))[0] == (options.target == Target::cuda ? 3005 : 5));
  });
  const auto badly_named = foreign(std::string("a b"), "", [](Code<int> x) { return x; });
  BOOST_TEST(mentions(message_of<StagingError>([&] { reify(badly_named); }), "not an identifier"));
}

BOOST_AUTO_TEST_CASE(programs_are_called_inside_traces) {
  const auto dot = reify([](Code<Vector<int>> xs, Code<Vector<int>> ys) { return sum(xs * ys); });
  const auto longer = reify([](Code<Vector<int>> xs, Code<Vector<int>> ys) {
    return cond(xs.size() > ys.size(), [&] { return xs; }, [&] { return ys; });
  });
  auto program = everywhere([&](Code<Matrix<int>> a, Code<Vector<int>> x) {
    return std::pair{dot(x, x), generate(a.extent(0), [&](auto i) {
                       const auto row = slice(a, i, all);
                       return dot(row, x) + sum(longer(take(row, 2 * i), take(x, 1)));
                     })};
  });
  program.gives({5, vec({6, 18})}, Matrix<int>({2, 2}, {1, 2, 3, 4}), vec({1, 2}));
  program.gives({1, {}}, Matrix<int>({0, 2}), vec({1}));
  program.throws<ShapeError>("shapes [2] and [1] differ", Matrix<int>({2, 2}), vec({1}));
}

BOOST_AUTO_TEST_CASE(a_called_program_keeps_its_constraints) {
  const auto checked = reify([](Code<Vector<int>> xs, Code<Vector<int>> ys) {
    [[maybe_unused]] const auto unused = xs + ys;
    return xs;
  });
  auto program = everywhere([&](Code<bool> reached, Code<Vector<int>> xs, Code<Vector<int>> ys) {
    return cond(reached, [&] { return checked(xs, ys); }, [&] { return ys; });
  });
  program.gives(vec({2, 3}), false, vec({1}), vec({2, 3}));
  program.throws<ShapeError>("shapes [1] and [2] differ", true, vec({1}), vec({2, 3}));
  BOOST_CHECK_THROW(reify([&] { return checked(fill(1, 0), fill(2, 0)); }), ShapeError);
}

BOOST_AUTO_TEST_CASE(independent_elements_are_stepped_together) {
  using Column = Code<Vector<int>>;
  auto f = everywhere([](Code<Index> steps, Column start) {
    return for_loop(steps, std::pair{start, start * 0},
                    [&](Code<Index> t, Column a, Column b) { return std::pair{a + b + cast<int>(t), a - start}; });
  });
  f.gives(std::pair{vec({4, 13}), vec({1, 1})}, 3, vec({1, 10}));
  f.gives(std::pair{vec({1, 10}), vec({0, 0})}, 0, vec({1, 10}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// `debug::print` and `debug::require`.
#include <algorithm>

#include <kiln/debug.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(debugging)

using Row = Code<Vector<int>>;

template <class F, class... Arguments>
void prints(std::string_view expected, F f, const Arguments&... arguments) {
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(output_of([&] { compile(f, options)(arguments...); }) == expected);
  });
}

BOOST_AUTO_TEST_CASE(elements_and_arrays_are_shown) {
  const auto f = [](Row xs, Code<float> y) {
    debug::print("100% \"text\" \\ */ {{}}");
    debug::print("{} {:.2f} {} {}", sum(xs), y, y > 0, std::pair{xs[0], y});
    debug::print("{} {}", reshape(xs, shape(2, 2)), iota(30) / 10);
    return 0;
  };
  prints(
      "100% \"text\" \\ */ {}\n4 0.10 true (-5, 0.1)\n"
      "[[-5, 2], [3, 4]] [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, ...]\n",
      f, vec({-5, 2, 3, 4}), 0.1F);
}

BOOST_AUTO_TEST_CASE(lines_come_in_the_order_of_plain_loops) {
  const auto f = [](Row xs) {
    const auto say = [](auto i, auto x) {
      debug::print("step {}: {}", i, x[0]);
      return x + 1;
    };
    const auto stepped = for_loop(2, xs, say);
    map(stepped, [&](auto x) {
      const auto count_down = [&] {
        const auto step = [](auto k) {
          debug::print("{}", k);
          return k - 1;
        };
        return while_loop(x, [](auto k) { return k > 2; }, step);
      };
      return cond(x % 2 == 0, count_down, [] { return 0; });
    });
    cond(xs[0] > 5, [] { return debug::print("never"), 0; }, [] { return debug::print("end"), 0; });
    return 0;
  };
  prints("step 0: 2\nstep 1: 3\n4\n3\n6\n5\n4\n3\nend\n", f, vec({2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(a_call_prints_only_so_many_lines) {
  const auto f = [](Code<Index> n) {
    return sum(generate(shape(n, 2), [](auto i, auto j) { return debug::print("{}{}", i, j), i; }));
  };
  std::string expected;
  for (Index k = 0; k < debug::max_lines; ++k) expected += std::to_string(k / 2) + std::to_string(k % 2) + "\n";
  prints(expected + "(a call prints at most 1000 lines; the rest are left out)\n", f, Index{700});
}

BOOST_AUTO_TEST_CASE(require_throws_only_where_it_is_reached) {
  const std::string where = place(1);
  const auto small = subroutine([](Code<int> x) { return debug::require(x < 10, "{} is over {:.1f}", x, 9.5), x; });
  const auto f = [&](Row xs, Code<int> steps) {
    map(xs, [&](auto x) { return cond(x % 2 == 0, [&] { return small(x); }, [] { return 0; }); });
    return for_loop(steps, 0, [&](auto, auto k) { return debug::require(xs > 0, "not all positive"), k + 1; });
  };
  auto program = everywhere(f);
  program.gives(0, vec({-2, 11}), 0);
  program.throws<EvaluationError>(where + "12 is over 9.5", vec({2, 12}), 0);
  program.throws<EvaluationError>("not all positive", vec({-2, 11}), 1);
  BOOST_CHECK_THROW(compile(f, {.target = Target::cpu, .checks = false})(vec({2, 12}), 0), EvaluationError);
}

BOOST_AUTO_TEST_CASE(a_failed_require_ends_a_loop_and_the_printing) {
  const auto inner =
      reify([](Code<int> k) { return debug::print("{}", k), debug::require(k < 2, "stop at {}", k), k + 1; });
  const auto f = [&](Code<int> first) {
    const auto last = while_loop(first, [](auto /*k*/) { return constant(true); }, inner);
    debug::print("after");
    return last;
  };
  prints("0\n1\n2\nstop at 2", f, 0);
}

BOOST_AUTO_TEST_CASE(mistakes_are_refused) {
  const auto refusal = [](auto f) { return message_of<StagingError>([&] { reify(f); }); };
  const std::string where = place(1);
  const auto too_few = [](Row xs) { return debug::print("{} {}", xs), xs; };
  BOOST_TEST(mentions(refusal(too_few), where + "print: the text \"{} {}\" does not fit its 1 values"));
  const auto in_operator = [](Row xs) {
    return fold(xs, 0, [](auto a, auto b) { return debug::print("{}", a), a + b; });
  };
  BOOST_TEST(mentions(refusal(in_operator), "an operator cannot print"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

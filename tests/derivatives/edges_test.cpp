// Zeros, ties, sides that are not taken, empty arrays and faults.
#include <kiln/autodiff.hpp>
#include <kiln/debug.hpp>
#include <kiln/numpy.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Single = Code<float>;
using Singles = Code<Vector<float>>;
using Positions = Code<Vector<int>>;

/// The gradient by reverse mode, and by forward mode along each axis in turn.
template <class F>
void gradient_is(F f, const Vector<float>& xs, const Vector<float>& expected) {
  const auto both = [&](Singles at) {
    const auto along = [&](auto k) { return get<1>(jvp(f)(at, cast<float>(iota(at.size()) == k))); };
    return std::pair{grad(f)(at), generate(at.size(), along)};
  };
  everywhere(both, rounding).at_any_size_gives({expected, expected}, xs);
}

BOOST_AUTO_TEST_SUITE(edges)

BOOST_AUTO_TEST_CASE(a_product_with_zeros) {
  const auto f = [](Singles xs) { return product(xs); };
  gradient_is(f, vec<float>({2, 0, 3}), vec<float>({0, 6, 0}));
  gradient_is(f, vec<float>({0, 0, 3}), vec<float>({0, 0, 0}));
  gradient_is(f, vec<float>({}), vec<float>({}));
}

BOOST_AUTO_TEST_CASE(the_side_not_taken_adds_zero) {
  const auto f = [](Singles xs) { return sum(select(xs > 0, sqrt(xs) * log(xs), 3 * xs)); };
  const auto xs = vec<float>({1, 0, -1});
  gradient_is(f, xs, vec<float>({1, 3, 3}));
  gradient_is([](Singles ys) { return sum(sqrt(select(ys > 0, ys, 0))); }, xs, vec<float>({0.5, 0, 0}));
  const Matrix<float> second({3, 3});
  everywhere(hessian(f), rounding).gives(second, xs);
  BOOST_TEST(
      agrees(evaluate(jacobian([&](Singles ys) { return grad(f)(ys)[0] + grad(f)(ys)[1] + grad(f)(ys)[2]; }), xs),
             Matrix<float>({1, 3}), rounding));
  const auto root = [](Single x) { return select(x > 0, sqrt(x) * x, x * x * x); };
  BOOST_TEST(evaluate(grad(grad(grad(root))), -1.F) == 6);
  BOOST_TEST(evaluate(grad(grad(grad(root))), 0.F) == 6);
}

BOOST_AUTO_TEST_CASE(a_zero_cotangent_still_has_a_derivative) {
  const auto well = [](Single x) { return select(x < 9, (exp(x) - 1) * (exp(x) - 1), 0); };
  BOOST_TEST(evaluate(grad(grad(well)), 0.F) == 2);
}

BOOST_AUTO_TEST_CASE(rows_of_a_product_that_are_not_taken) {
  const auto f = [](Code<Matrix<float>> w, Code<Matrix<float>> data) {
    const auto y = matmul(data, w);
    return sum(select(isnan(y), 0, y));
  };
  everywhere(grad(f)).gives(Matrix<float>({2, 2}, {1, 1, 2, 2}), Matrix<float>({2, 2}, {1, 2, 3, 4}),
                            Matrix<float>({2, 2}, {1, 2, nan, 5}));
}

BOOST_AUTO_TEST_CASE(a_fault_that_is_not_taken_does_not_count) {
  const auto f = [](Singles xs, Positions links) {
    return sum(generate(4, [&](auto i) { return select(i < links.size(), xs[links[i]] * xs[links[i]], 0); }));
  };
  everywhere(grad(f)).gives(vec<float>({0, 8, 0}), vec<float>({1, 2, 3}), vec({1, 1}));
}

BOOST_AUTO_TEST_CASE(a_fault_names_the_users_line) {
  const std::string line = place(1);
  const auto f = [](Singles xs, Positions at) { return sum(xs[at]); };
  const auto xs = vec<float>({1, 2});
  everywhere(grad(f)).throws<EvaluationError>(line + "index 7 is out of range for extent 2", xs, vec({0, 7}));
  const auto tangent = [&](Singles ys, Positions at) { return get<1>(jvp(f)(ys, at, ys, at)); };
  everywhere(tangent).throws<EvaluationError>(line + "index 7", xs, vec({0, 7}));
}

BOOST_AUTO_TEST_CASE(a_fault_still_ends_a_while_loop) {
  const auto search = [](Singles xs) {
    const auto step = [&](auto k, auto total) { return std::pair{k + 1, total + xs[k] * xs[k]}; };
    return get<1>(while_loop(std::pair{0, 0.F}, [](auto, auto total) { return total < 10; }, step));
  };
  everywhere(grad(search)).gives(vec<float>({4, 6, 0}), vec<float>({2, 3, 4}));
  everywhere(grad(search)).throws<EvaluationError>("index 2 is out of range", vec<float>({1, 1}));
}

BOOST_AUTO_TEST_CASE(assertions_and_own_rules_keep_their_faults) {
  const auto checked = [](Single x) {
    debug::require(x > 0, "{} is not positive", x);
    return log(x);
  };
  BOOST_TEST(mentions(message_of<EvaluationError>([&] { evaluate(grad(checked), -1.F); }), "-1 is not positive"));
  const auto total = [](Singles xs) { return sum(xs); };
  const auto faulty = custom_vjp(total, [](Singles xs, Single given) { return std::tuple{xs * xs[9] * given}; });
  BOOST_TEST(evaluate(faulty, vec({1.F})) == 1);
  BOOST_TEST(mentions(message_of<EvaluationError>([&] { evaluate(grad(faulty), vec({1.F})); }), "index 9"));
  const auto too_short = custom_vjp(total, [](Singles xs, Single) { return std::tuple{drop(xs, 1)}; });
  BOOST_TEST(mentions(message_of<ShapeError>([&] { evaluate(grad(too_short), vec({1.F, 2.F})); }),
                      "but its cotangent has [1]"));
}

BOOST_AUTO_TEST_CASE(an_own_rule_that_is_not_taken_adds_zero) {
  const auto root = custom_vjp([](Single x) { return sqrt(x); },
                               [](Single x, Single given) { return std::tuple{given / (2 * sqrt(x))}; });
  const auto f = [&](Singles xs) { return sum(select(xs > 0, map(xs, root), 0)); };
  BOOST_TEST(agrees(evaluate(grad(f), vec<float>({4, 0, -1})), vec<float>({0.25, 0, 0})));
}

BOOST_AUTO_TEST_CASE(a_loop_prints_its_lines_once) {
  const auto f = [](Singles xs) {
    const auto step = [&](auto k, auto ys) {
      debug::print("step {}", k);
      return std::pair{k + 1, ys * ys[k]};
    };
    return sum(get<1>(while_loop(std::pair{0, xs}, [](auto k, auto) { return k < 2; }, step)));
  };
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(output_of([&] { compile(grad(f), options)(vec<float>({1, 2})); }) == "step 0\nstep 1\n");
  });
}

BOOST_AUTO_TEST_CASE(ties_credit_the_first) {
  const auto xs = vec<float>({1, 5, 5, 1, 0});
  gradient_is([](Singles ys) { return maximum(ys) + 10 * minimum(take(ys, 4)); }, xs, vec<float>({10, 1, 0, 0, 0}));
  gradient_is([](Singles ys) { return max(ys[2], ys[1]) + 10 * min(ys[3], ys[0]) + abs(ys[4]); }, xs,
              vec<float>({0, 0, 1, 10, 0}));
}

BOOST_AUTO_TEST_CASE(repeated_positions) {
  const auto repeats = [] { return use(std::vector{1, 1, 0, 1}); };
  gradient_is([&](Singles xs) { return sum(xs[repeats()]); }, vec<float>({1, 2, 3}), vec<float>({1, 3, 0}));
  // Whichever value an assignment keeps is the one that is credited.
  const auto assigned = [&](Singles xs) {
    auto ys = fill(2, 0.F);
    ys.at(repeats()) = xs;
    return sum(ys);
  };
  const auto agree = [&](Singles xs) {
    const auto [value, gradient] = value_and_grad(assigned)(xs);
    return std::pair{sum(gradient * xs) - value, sum(gradient)};
  };
  everywhere(agree).gives({0, 2}, vec<float>({1, 2, 4, 8}));
}

BOOST_AUTO_TEST_CASE(empty_arrays_and_loops_of_no_steps) {
  const auto f = [](Singles xs, Single a, Code<Index> steps) {
    const auto looped = for_loop(steps, xs * a, [&](auto, auto ys) { return ys * ys; });
    const auto [prefixes, total] = scanl(sort(looped), a, std::multiplies{});
    return total + sum(stencil<3>(prefixes, boundary::wrap, [](auto w) { return 0 * w(1); }));
  };
  auto g = everywhere(grad<0, 1>(f));
  g.gives({vec<float>({}), 1}, vec<float>({}), 2, 3);
  g.at_any_size_gives({vec({4.F}), 12}, vec({3.F}), 2, 0);
  g.at_any_size_gives({vec({4.F}), 12}, vec({3.F}), 2, -5);
}

BOOST_AUTO_TEST_CASE(the_exponential_on_the_real_axis) {
  const auto f = [](Single y) { return imag(exp(make<std::complex<float>>(2, y))); };
  BOOST_TEST(agrees(evaluate(grad(f), 0.F), std::exp(2.F), rounding));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

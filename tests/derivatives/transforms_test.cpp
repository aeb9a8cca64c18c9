// What each transform takes and gives, against closed forms.
#include <cmath>

#include <kiln/autodiff.hpp>
#include <kiln/half.hpp>
#include <kiln/library.hpp>
#include <kiln/numpy.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Real = Code<double>;
using Reals = Code<Vector<double>>;

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (Vector<float>, weights), (float, bias), (int, version));
};

constexpr auto cubes = [](Reals xs, Real scale, Code<int> power) { return scale * sum(pow(xs, cast<double>(power))); };

BOOST_AUTO_TEST_SUITE(transforms)

BOOST_AUTO_TEST_CASE(gradients_by_the_named_parameters) {
  const auto xs = vec({1.0, -2.0});
  constexpr auto by_first = grad(cubes);
  everywhere(by_first, rounding).gives(vec({6.0, 24.0}), xs, 2, 3);
  BOOST_TEST(agrees(evaluate(grad<2, 1, 0>(cubes), xs, 2.0, 3), std::tuple{0, -7.0, vec({6.0, 24.0})}));
  BOOST_TEST(agrees(evaluate(grad<1>(cubes), xs, 2.0, 3), std::tuple{-7.0}));
  BOOST_TEST(agrees(evaluate(value_and_grad(cubes), xs, 2.0, 3), std::pair{-14.0, vec({6.0, 24.0})}));
  BOOST_TEST(agrees(evaluate(value_and_grad<1>(reify(cubes)), xs, 2.0, 3), std::pair{-14.0, std::tuple{-7.0}}));
}

BOOST_AUTO_TEST_CASE(a_gradient_has_its_parameters_structure) {
  const auto loss = [](Code<Model> model, Code<Vector<std::pair<float, bool>>> data) {
    const auto [weights, bias, version] = model;
    return sum(select(get<1>(data), weights * get<0>(data), bias)) * cast<float>(version);
  };
  const auto data = vec<std::pair<float, bool>>({{3, true}, {4, false}});
  everywhere(grad<0, 1>(loss))
      .gives({Model{vec({6.F, 0.F}), 2, 0}, vec<std::pair<float, bool>>({{10, false}, {0, false}})},
             Model{vec({5.F, 7.F}), 1, 2}, data);
}

BOOST_AUTO_TEST_CASE(both_modes_give_the_result_too) {
  const auto f = [](Reals xs, Real a) { return std::pair{xs * xs * a, cast<int>(a)}; };
  const auto xs = vec({1.0, 2.0});
  const std::pair result = {vec({3.0, 12.0}), 3};
  everywhere(jvp(f)).gives({result, {vec({16.0, 40.0}), 0}}, xs, 3, vec({1.0, 0.0}), 10);
  everywhere(vjp(f)).gives({result, {vec({6.0, 120.0}), 41}}, xs, 3, {vec({1.0, 10.0}), 5});
  everywhere(jvp(f)).throws<ShapeError>("jvp: an argument has shape [2], but its tangent has [1]", xs, 3, vec({1.0}),
                                        1);
  everywhere(vjp(f)).throws<ShapeError>("vjp: the result has shape [2], but its cotangent has [1]", xs, 3,
                                        {vec({1.0}), 1});
}

BOOST_AUTO_TEST_CASE(jacobians_wide_and_tall) {
  const auto powers = [](Reals xs, Code<Index> rows) {
    return generate(
        rows, [&](auto k) { return for_loop(k, xs[0], [&](auto, auto p) { return p * xs[0]; }) * xs[1] + xs[2]; });
  };
  auto f = everywhere(jacobian(powers));
  f.gives(Matrix<double>({2, 3}, {3, 2, 1, 12, 4, 1}), vec({2.0, 3.0, 4.0}), 2);
  f.gives(Matrix<double>({4, 3}, {3, 2, 1, 12, 4, 1, 36, 8, 1, 96, 16, 1}), vec({2.0, 3.0, 4.0}), 4);
  BOOST_TEST(agrees(evaluate(jacobian([](Reals xs) { return product(xs); }), vec({2.0, 3.0})),
                    Matrix<double>({1, 2}, {3, 2})));
}

BOOST_AUTO_TEST_CASE(hessians_and_higher_orders) {
  const auto rosenbrock = [](Reals p) { return pow(1 - p[0], 2) + 100 * pow(p[1] - p[0] * p[0], 2); };
  everywhere(hessian(rosenbrock), rounding).gives(Matrix<double>({2, 2}, {802, -400, -400, 200}), vec({1.0, 1.0}));
  const auto squared_thrice = [](Reals xs) { return sum(for_loop(2, xs, [](auto, auto ys) { return ys * ys; })); };
  everywhere(hessian(squared_thrice)).gives(Matrix<double>({2, 2}, {12, 0, 0, 48}), vec({1.0, 2.0}));
  const auto fourth = grad(grad(grad(grad([](Real x) { return sin(2 * x); }))));
  BOOST_TEST(agrees(evaluate(fourth, 0.3), 16 * std::sin(0.6), 1e-14));
}

BOOST_AUTO_TEST_CASE(what_a_function_captures_is_constant) {
  // d/dx (x * d/dy (x + y)) is 1, and not 2.
  const auto nested = [](Real x) { return x * grad([&](Real y) { return x + y; })(x); };
  BOOST_TEST(evaluate(grad(nested), 5.0) == 1);
  BOOST_TEST(evaluate(grad([](Real x) { return grad([&](auto y) { return x * x * y; })(x); }), 5.0) == 10);
}

BOOST_AUTO_TEST_CASE(gradients_inside_element_functions) {
  const auto each_row = [](Code<Matrix<double>> m, Reals w) {
    const auto loss = [](Reals weights, Reals row) { return product(weights * row); };
    return std::pair{vmap(m, [&](Reals row) { return grad(loss)(w, row); }),
                     map(w, grad([](Real x) { return x * x; }))};
  };
  everywhere(each_row).gives({Matrix<double>({2, 2}, {12, 10, 72, 60}), vec({10.0, 12.0})},
                             Matrix<double>({2, 2}, {1, 2, 3, 4}), vec({5.0, 6.0}));
}

BOOST_AUTO_TEST_CASE(halves_sum_their_cotangents_in_float) {
  // A sum that was kept in two bytes would stop at 256.
  const auto f = [](Code<bfloat16> scale, Code<Vector<float16>> xs) { return sum(scale * cast<bfloat16>(sqrt(xs))); };
  const auto all = [](float x) { return tabulate(1024, [=](Index) { return static_cast<float16>(x); }); };
  everywhere(grad<0, 1>(f)).gives({static_cast<bfloat16>(2048.F), all(0.75F)}, static_cast<bfloat16>(3.F), all(4));
}

BOOST_AUTO_TEST_CASE(hints_hold_in_a_program_and_cost_nothing) {
  const auto clipped = custom_vjp([](Real x) { return x; }, [](Real, Real given) { return std::tuple{min(given, 1)}; });
  const auto program = reify([&](Real x) { return 10 * clipped(x) + x * stop_gradient(x); });
  BOOST_TEST(evaluate(program, 3.0) == 39);
  everywhere(grad(program)).gives(4, 3);
  BOOST_TEST(compile(program).source().size() == compile([](Real x) { return 10 * x + x * x; }).source().size());
}

BOOST_AUTO_TEST_CASE(a_library_needs_a_fallback_or_a_rule) {
  using Doubling = Library<Vector<double>(Vector<double>)>;
  const Doubling bare({.name = "twice"});
  const Doubling backed({.name = "twice", .fallback = reify([](Reals xs) { return 2 * xs; })});
  const auto through = [](const Doubling& library) {
    return [&](Reals xs) { return sum(library_call(library, xs.size(), xs)); };
  };
  const std::string expected = "the library \"twice\" has no derivative";
  for (const auto& message : {message_of<StagingError>([&] { reify(grad(through(bare))); }),
                              message_of<StagingError>([&] { reify(jvp(through(bare))); })}) {
    BOOST_TEST(mentions(message, expected));
    BOOST_TEST(mentions(message, "transforms_test.cpp:"));
  }
  BOOST_TEST(agrees(evaluate(grad(through(backed)), vec({1.0})), vec({2.0})));
  const auto ruled =
      custom_vjp(through(bare), [](Reals xs, Real given) { return std::tuple{fill(xs.size(), 2 * given)}; });
  BOOST_TEST(agrees(evaluate(grad(ruled), vec({1.0})), vec({2.0})));
}

BOOST_AUTO_TEST_CASE(differences_find_a_wrong_rule) {
  const auto wrong_by = [](float factor) {
    return custom_vjp([](Code<Vector<float>> xs) { return exp(xs); },
                      [=](auto xs, auto given) { return std::tuple{factor * given * exp(xs)}; });
  };
  BOOST_TEST(testing::matches_finite_differences(wrong_by(1), vec({0.5F, -1.F, 2.F})));
  const auto verdict = testing::matches_finite_differences(wrong_by(1.02F), vec({0.5F, -1.F, 2.F}));
  BOOST_TEST(!verdict);
  const auto message = verdict.message();
  BOOST_TEST(mentions({message.begin(), message.size()}, "by differences"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

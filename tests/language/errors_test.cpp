// Which errors are reported, which are not, and what they say.
#include <thread>

#include "staging/ir/operations.hpp"
#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Ints = Code<Vector<int>>;

template <class Error, class F>
std::string tracing_error(F f) {
  return message_of<Error>([&] { reify(f); });
}

BOOST_AUTO_TEST_SUITE(errors)

BOOST_AUTO_TEST_CASE(a_fault_names_the_index_the_extent_and_the_line) {
  const std::string indexing = place(3);
  const std::string dividing = place(3);
  auto program = everywhere([](Code<Matrix<int>> a, Ints at) {
    const auto picked = map(at, [&](auto j) { return a(0, j); });
    return 12 / picked;
  });
  const Matrix<int> a({1, 2}, {0, 4});
  program.throws<EvaluationError>(indexing + "index 2 is out of range for extent 2", a, vec({1, 2}));
  program.throws<EvaluationError>(indexing + "index -7 is out of range for extent 2", a, vec({-7, 1}));
  program.throws<EvaluationError>(dividing + "integer division by zero", a, vec({1, 0}));
  program.gives(vec({3, 3}), a, vec({1, 1}));
}

BOOST_AUTO_TEST_CASE(a_standard_function_object_takes_the_line_of_its_operation) {
  const std::string where = place(1);
  const auto quotients = [](Ints xs) { return zip_with(xs, xs, std::divides{}); };
  BOOST_TEST(mentions(message_of<EvaluationError>([&] { evaluate(quotients, vec({0})); }), where));
}

BOOST_AUTO_TEST_CASE(faults_reach_results_through_every_operation) {
  const auto faults = [](auto use) {
    everywhere([&](Ints xs) { return use(12 / xs); }).template throws<EvaluationError>("by zero", vec({3, 0, 4}));
  };
  faults([](auto xs) { return filter(xs, [](auto x) { return x > 100; }); });
  faults([](auto xs) { return get<1>(scanl(xs, 0, std::plus{})); });
  faults([](auto xs) { return sort(xs)[2]; });
  faults([](auto xs) { return iota(sum(xs)).size(); });
  faults([](auto xs) { return cond(all_of(xs > 0), [] { return 1; }, [] { return 1; }); });
  faults([](auto xs) { return permute(fill(9, 0), fill(3, 1), [&](auto i) { return xs[i]; }, std::plus{}); });
  faults([](auto xs) { return while_loop(0, [&](auto i) { return xs[i] >= 0; }, [](auto i) { return (i + 1) % 3; }); });
}

BOOST_AUTO_TEST_CASE(faults_that_no_result_needs_are_not_reported) {
  everywhere([](Ints xs, Code<int> zero) {
    [[maybe_unused]] const auto unused = xs[99] / zero;
    const auto n = xs.size();
    return std::tuple{generate(3, [&](auto i) { return select(i < n, xs[i], 0); }),
                      zero != 0 && 7 / zero > 1,
                      zero == 0 || 7 / zero > 1,
                      cond(
                          zero == 0, [] { return 1; }, [&] { return xs[5]; }),
                      select(zero != 0, sum(xs / zero), -1),
                      select(zero != 0, sum(iota(7 / zero)), -1),
                      for_loop(zero, 1, [&](auto /*i*/, auto /*state*/) { return xs[5]; }),
                      sum(map(xs, [&](auto x) { return select(x != 0, 8 / x, 100); })),
                      sum(generate(zero, [&](auto /*i*/) { return xs[5]; })),
                      get<0>(lift(std::pair{1, 1 / zero}))};
  }).gives({vec({4, 0, 0}), false, true, 1, -1, -1, 1, 102, 0, 1}, vec({4, 0}), 0);
}

BOOST_AUTO_TEST_CASE(a_loop_that_is_sure_to_run_stores_no_faults) {
  const auto repeated = [](int steps) {
    return [steps](Ints xs) {
      const auto quotients = inclusive_scan(12 / xs, std::plus{});
      return for_loop(steps, xs, [&](auto /*i*/, auto state) { return state + quotients; });
    };
  };
  everywhere(repeated(2)).throws<EvaluationError>("by zero", vec({3, 0}));
  everywhere(repeated(0)).gives(vec({3, 0}), vec({3, 0}));
  constexpr std::size_t n = 1 << 20;
  BOOST_TEST(specialise(repeated(2), {n}, {.target = Target::cpu}).report().scratch_bytes < 4 * n * sizeof(int));
}

BOOST_AUTO_TEST_CASE(a_shape_error_names_the_operation_both_shapes_and_the_line) {
  const std::string where = place(1);
  const auto added = [](Code<Matrix<int>> a, Code<Matrix<int>> b) { return (a + b).extent(0); };
  const std::string message = where + "operator+: shapes [2, 3] and [2, 4] differ";
  everywhere(added).throws<ShapeError>(message, Matrix<int>({2, 3}), Matrix<int>({2, 4}));
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(mentions(message_of<ShapeError>([&] { specialise(added, {{2, 3}, {2, 4}}, options); }), message));
  });
}

BOOST_AUTO_TEST_CASE(constant_shapes_are_checked_while_tracing) {
  BOOST_TEST(mentions(tracing_error<ShapeError>([] { return iota(2) * iota(3); }), "shapes [2] and [3] differ"));
  BOOST_TEST(mentions(tracing_error<ShapeError>([] { return iota(-1); }), "iota: shape [-1] has a negative extent"));
  BOOST_TEST(mentions(tracing_error<ShapeError>([] { return fill(shape(1LL << 40, 1LL << 40), 0); }), "overflows"));
  BOOST_TEST(mentions(tracing_error<ShapeError>([] { return iota(~std::size_t{0}); }), "overflows"));
  BOOST_TEST(mentions(tracing_error<ShapeError>([] { return concat(iota(ir::max_size), iota(1)); }), "overflows"));
  BOOST_TEST(mentions(tracing_error<ShapeError>([] { return reshape(iota(6), shape(-2, -3)); }),
                      "reshape: an array of shape [6] cannot take the shape [-2, -3]"));
  BOOST_TEST(mentions(tracing_error<ShapeError>([] { return concat(fill(shape(1, 2), 0), fill(shape(1, 3), 0)); }),
                      "concat: shapes [1, 2] and [1, 3]"));
}

BOOST_AUTO_TEST_CASE(shapes_that_data_decides_are_checked_when_they_are_known) {
  auto program = everywhere([](Ints xs, Code<int> n) { return filter(xs, [](auto x) { return x > 0; }) + fill(n, 1); });
  program.gives(vec({6}), vec({5, -5}), 1);
  program.throws<ShapeError>("shapes [1] and [2] differ", vec({5, -5}), 2);
  program.throws<ShapeError>("fill: shape [-1]", vec({5, -5}), -1);
}

BOOST_AUTO_TEST_CASE(a_shape_error_under_control_counts_only_if_it_is_reached) {
  auto program = everywhere([](Ints xs, Code<int> branch, Code<int> steps, Code<int> elements) {
    const auto bad = [&] { return sum(xs + fill(3, 1)); };
    return cond(branch > 0, bad, [] { return 1; }) + for_loop(steps, 1, [&](auto, auto) { return bad(); }) +
           sum(generate(elements, [&](auto) { return bad(); }));
  });
  program.gives(2, vec({1}), 0, 0, 0);
  program.throws<ShapeError>("shapes [1] and [3] differ", vec({1}), 1, 0, 0);
  program.throws<ShapeError>("shapes [1] and [3] differ", vec({1}), 0, 1, 0);
  program.throws<ShapeError>("shapes [1] and [3] differ", vec({1}), 0, 0, 1);
}

BOOST_AUTO_TEST_CASE(a_mismatch_after_a_branch_counts_though_no_result_needs_it) {
  auto program = everywhere([](Ints xs, Code<int> n) {
    [[maybe_unused]] const auto unused = cond(n > 1, [&] { return fill(n, 1); }, [&] { return xs; }) + xs;
    return n;
  });
  program.gives(1, vec({5}), 1);
  program.throws<ShapeError>("shapes [2] and [1] differ", vec({5}), 2);
}

BOOST_AUTO_TEST_CASE(a_code_may_not_leave_its_function) {
  Code<int> leaked;
  const std::string used = place(3);
  const auto from_element = [&](Ints xs) {
    const auto ys = map(xs, [&](auto x) { return leaked = x * 2; });
    return ys + leaked;
  };
  BOOST_TEST(mentions(tracing_error<StagingError>(from_element), used + "a Code is used outside the function"));

  const std::string made = place(1);
  reify([&](Code<int> x) { return leaked = x + 1; });
  BOOST_TEST(mentions(tracing_error<StagingError>([&] { return leaked; }), made.substr(0, made.size() - 2) + ")"));
  BOOST_CHECK_THROW(leaked + 1, StagingError);

  const auto from_branch = [&](Code<int> x) {
    cond(x > 0, [&] { return leaked = x + 1; }, [] { return 0; });
    return leaked;
  };
  BOOST_CHECK_THROW(reify(from_branch), StagingError);
  BOOST_CHECK_THROW(reify([](Code<int> x) { return evaluate([&] { return x + 1; }); }), StagingError);
  reify([](Code<int> x) {
    std::string message;
    std::thread([&] { message = message_of<StagingError>([&] { return x + 1; }); }).join();
    BOOST_TEST(mentions(message, "used outside"));
    return x;
  });
}

BOOST_AUTO_TEST_CASE(the_shape_of_an_inner_array_that_must_be_stored_may_not_depend_on_the_element) {
  const auto refused = [](auto inner) {
    return tracing_error<StagingError>(
        [&](Ints xs) { return map(xs, [&](auto x) { return sum(inner(take(xs, x))); }); });
  };
  const std::string where = place(1);
  const std::string message = refused([](auto xs) { return sort(xs); });
  BOOST_TEST(mentions(message, where + "a sort inside an element function has a shape that depends on the element"));
  BOOST_TEST(mentions(refused([](auto xs) { return inclusive_scan(xs, std::plus{}); }), "a scan"));
  BOOST_TEST(mentions(refused([](auto xs) { return filter(xs, [](auto x) { return x > 0; }); }), "a filter"));
  BOOST_TEST(
      mentions(refused([](auto xs) { return permute(xs, xs, [](auto i) { return i; }, ops::max); }), "a permute"));
  BOOST_TEST(
      mentions(refused([](auto xs) { return for_loop(2, xs, [](auto, auto v) { return v + 1; }); }), "an array loop"));
  BOOST_TEST(mentions(refused(reify([](Ints xs) { return sort(xs); })), "a sort"));
}

BOOST_AUTO_TEST_CASE(bad_axes_and_offsets_are_refused) {
  BOOST_TEST(mentions(tracing_error<StagingError>([](Ints xs) { return sum(xs, 1); }), "sum: there is no axis 1"));
  BOOST_TEST(mentions(tracing_error<StagingError>([](Ints xs) { return xs.extent(-2); }), "no axis -2"));
  BOOST_TEST(mentions(tracing_error<StagingError>([](Ints xs) { return sum(xs, Index{1} << 32); }), "no axis"));
  const std::string where = place(1);
  const auto too_far = [](auto w) { return w(2); };
  BOOST_TEST(mentions(tracing_error<StagingError>([&](Ints xs) { return stencil<3>(xs, boundary::clamp, too_far); }),
                      where + "stencil: offset 2 on axis 0 is outside the window"));
  BOOST_TEST(mentions(message_of<StagingError>([] { iota(3); }), "no staged function is being traced"));
}

BOOST_AUTO_TEST_CASE(the_users_exception_passes_through) {
  const auto throwing = [](auto /*x*/) -> Code<int> { throw std::domain_error("mine"); };
  BOOST_TEST(tracing_error<std::domain_error>([&](Ints xs) { return map(xs, throwing); }) == "mine");
  const auto recovering = [&](Ints xs) {
    BOOST_CHECK_THROW(map(xs, throwing), std::domain_error);
    return sum(xs);
  };
  BOOST_TEST(evaluate(recovering, vec({1, 2})) == 3);
}

BOOST_AUTO_TEST_CASE(the_interpreter_says_how_much_memory_it_wanted) {
  const auto last = [](Code<Index> n) { return iota(n)[n - 1]; };
  BOOST_TEST(mentions(message_of<DeviceError>([&] { evaluate(last, Index{1} << 45); }), "281474976710656 bytes"));
  BOOST_TEST(evaluate(last, 3) == 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// The promises of docs/fusion.md.
#include <boost/test/unit_test.hpp>

#include "tests/planning/planned.hpp"

namespace kiln::test {
namespace {

constexpr Index n = 100000;
constexpr Index side = 1000;

void expect_counts(const ir::Program& program, const passes::Sizes& sizes, std::size_t kernels, std::size_t stored) {
  for (const runtime::Plan& plan : plans_for(program, sizes)) {
    BOOST_TEST(plan.kernel_count == kernels);
    BOOST_TEST(plan.stored.size() == stored);
  }
}

#define EXPECT_FUSION(kernels, stored, sizes, ...) \
  BOOST_TEST_CONTEXT("line " << __LINE__) { expect_counts(*reify(__VA_ARGS__).ir(), sizes, kernels, stored); }

const passes::Sizes vector = {{n}};
const passes::Sizes vectors = {{n}, {n}};
const passes::Sizes matrix = {{side, side}};
const passes::Sizes matrix_and_vector = {{side, side}, {side}};

Code<float> costly(Code<float> x) {
  for (int k = 0; k < 4; ++k) x = sin(x) + exp(x);
  return x;
}

Table smooth(const Table& xs) {
  return stencil<3, 3>(xs, boundary::clamp, [](auto w) { return w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1) + w(0, 0); });
}

BOOST_AUTO_TEST_SUITE(fusion)

BOOST_AUTO_TEST_CASE(a_guard_keeps_a_producer_inside_the_loop_that_repeats_it) {
  EXPECT_FUSION(2, 1, matrix,
                [](Table m) { return sum(concat(replicate(reverse(map(m[0], costly)), all, 500), m, 1), 1); });
}

BOOST_AUTO_TEST_CASE(producers_fuse_into_every_consumer) {
  EXPECT_FUSION(1, 0, vectors, [](Floats xs, Floats ys) { return exp(xs * ys + 1.0F); });
  EXPECT_FUSION(1, 0, vectors, [](Floats xs, Floats ys) { return reverse(concat(xs, ys)) * 2.0F; });
  EXPECT_FUSION(1, 0, vectors, [](Floats xs, Floats ys) { return sum(xs * ys); });
  EXPECT_FUSION(1, 0, vector, [](Floats xs) { return inclusive_scan(map(xs, costly), std::plus{}); });
  EXPECT_FUSION(1, 0, vector, [](Floats xs) { return filter(map(xs, costly), [](Code<float> x) { return x > 1; }); });
  EXPECT_FUSION(1, 0, matrix, [](Table xs) { return smooth(transpose(xs) * 2.0F); });
}

BOOST_AUTO_TEST_CASE(maps_fuse_after_folds_and_scans) {
  EXPECT_FUSION(1, 0, vector, [](Floats xs) { return sqrt(sum(xs * xs)); });
  EXPECT_FUSION(1, 0, matrix, [](Table xs) { return sqrt(sum(xs, 1)); });
  EXPECT_FUSION(1, 0, vector, [](Floats xs) { return inclusive_scan(xs, std::plus{}) * xs; });
}

BOOST_AUTO_TEST_CASE(siblings_share_a_kernel) {
  EXPECT_FUSION(1, 0, vector, [](Floats xs) { return std::tuple{sum(xs), maximum(xs), xs * 2.0F}; });
  EXPECT_FUSION(1, 0, vector, [](Floats xs) {
    const Floats shared = map(xs, costly);
    return std::tuple{shared + 1.0F, shared * xs, sum(shared)};
  });
}

BOOST_AUTO_TEST_CASE(folds_along_rows_and_down_columns_stay_apart) {
  EXPECT_FUSION(2, 0, matrix, [](Table xs) { return std::pair{sum(xs, 1), sum(xs, 0)}; });
  EXPECT_FUSION(2, 1, matrix, [](Table xs) { return sum(xs, 1) + sum(xs, 0); });
  EXPECT_FUSION(2, 0, matrix,
                [](Table xs) { return std::tuple{sum(xs, 0), sum(xs, 1), maximum(xs, 0), maximum(xs, 1)}; });
}

BOOST_AUTO_TEST_CASE(a_rows_folds_fuse_with_the_map_that_uses_them) {
  EXPECT_FUSION(1, 0, matrix, [](Table xs) { return xs / replicate(sum(xs, 1), all, xs.extent(1)); });
  EXPECT_FUSION(1, 0, matrix, [](Table xs) {
    const auto spread = [&](const Floats& each) { return replicate(each, all, xs.extent(1)); };
    const auto count = cast<float>(xs.extent(1));
    const Table centred = xs - spread(sum(xs, 1) / count);
    return centred * spread(rsqrt(sum(centred * centred, 1) / count + 1e-5F));
  });
  EXPECT_FUSION(1, 0, matrix_and_vector, [](Table a, Floats x) {
    return generate(a.extent(0), [&](Code<Index> i) { return sum(slice(a, i, all) * x); });
  });
}

BOOST_AUTO_TEST_CASE(a_whole_fold_comes_before_the_map_that_needs_it) {
  EXPECT_FUSION(2, 0, vector, [](Floats xs) { return xs / sum(xs); });
  EXPECT_FUSION(2, 0, vector, [](Floats xs) { return map(xs, [&](Code<float> x) { return x / sum(xs); }); });
}

BOOST_AUTO_TEST_CASE(costly_arrays_are_stored_instead_of_repeated) {
  EXPECT_FUSION(2, 1, passes::Sizes{{2}}, [](Floats xs) {
    const Floats ys = map(xs, costly);
    return generate(2000, [&](Code<Index> i) { return ys[i / 1000]; });
  });
  EXPECT_FUSION(2, 1, vector, [](Floats xs) { return replicate(map(xs, costly), 100, all); });
  EXPECT_FUSION(2, 1, matrix, [](Table xs) { return smooth(smooth(xs)); });
  EXPECT_FUSION(2, 1, matrix, [](Table xs) { return maximum(sum(xs, 1)); });
}

BOOST_AUTO_TEST_CASE(folds_that_are_read_out_of_order_are_stored) {
  EXPECT_FUSION(2, 1, matrix, [](Table a) {
    const auto square = shape(a.extent(0), a.extent(0));
    const Table u =
        generate(square, [&](Code<Index> i, Code<Index> j) { return sum(slice(a, i, all) * slice(a, j, all)); });
    return generate(square, [&](Code<Index> i, Code<Index> j) { return u(min(i, j), max(i, j)); });
  });
}

BOOST_AUTO_TEST_CASE(the_report_says_why_an_array_is_stored) {
  const auto program = reify([](Floats xs) { return replicate(map(xs, costly), 100, all); });
  const std::string place = "fusion_test.cpp:" + std::to_string(__LINE__ - 1);
  const std::string reason = plan_for(Target::cpu, *program.ir(), vector).stored.at(0);
  BOOST_TEST(reason.find(place) != std::string::npos, reason);
  BOOST_TEST(reason.find("each is read many times") != std::string::npos, reason);
}

BOOST_AUTO_TEST_CASE(a_for_loop_never_waits_and_keeps_two_buffers) {
  const auto program =
      reify([](Floats xs) { return for_loop(100, xs, [](Code<Index>, Floats ys) { return reverse(ys) / sum(ys); }); });
  for (const runtime::Plan& plan : plans_for(*program.ir(), vector)) {
    const auto waits = [](const runtime::Step& step) { return std::holds_alternative<runtime::step::Fetch>(step); };
    BOOST_TEST(std::ranges::none_of(plan.steps, waits));
    BOOST_TEST(plan.scratch_bytes < 2.1 * sizeof(float) * n);
  }
}

BOOST_AUTO_TEST_CASE(temporaries_share_memory_by_liveness) {
  const auto program = reify([](Table xs) {
    for (int k = 0; k < 10; ++k) xs = smooth(xs);
    return xs;
  });
  BOOST_TEST(plan_for(Target::cpu, *program.ir(), matrix).scratch_bytes == 2 * sizeof(float) * side * side);
}

BOOST_AUTO_TEST_CASE(only_a_pointwise_map_may_run_in_place) {
  const auto replaceable = [](const auto& f) {
    return plan_for(Target::cpu, *reify(f).ir(), vectors).results.at(0).may_replace;
  };
  using Ports = std::vector<std::size_t>;
  BOOST_TEST(replaceable([](Floats xs, Floats ys) { return xs + ys; }) == (Ports{0, 1}));
  BOOST_TEST(replaceable([](Floats xs, Floats ys) { return reverse(xs) + ys; }) == (Ports{1}));
  BOOST_TEST(replaceable([](Floats xs, Floats ys) { return xs * xs[0] + sum(ys); }) == (Ports{1}));
}

BOOST_AUTO_TEST_CASE(long_chains_need_no_deep_stack) {
  const auto program = reify([](Floats xs) {
    for (int k = 0; k < 10000; ++k) xs = xs * xs;
    return xs;
  });
  BOOST_TEST(plan_for(Target::cpu, *program.ir(), vector).kernel_count == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

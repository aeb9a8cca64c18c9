// Embedded kernels, called from C++ on the CPU and on the emulator.
#include <cstdlib>
#include <vector>

#include "covered.kiln.h"
#include "covered.kiln.hpp"
#include "second.kiln.hpp"
#include "tests/embedding/fixture.hpp"
#include "tests/embedding/functions.hpp"

namespace kiln::test {
namespace {

static_assert(covered::folds.result_shapes.size() == 3);
static_assert(covered::folds.result_shapes[0][0] == 21 && covered::folds.result_shapes[2][1] == 21);
static_assert(covered::folds.sizes[0][0] == 37 && covered::folds.sizes[1][0] == 300);
static_assert(covered::folds.scratch_bytes < 1'000'000);
static_assert(covered::row_sums.variants.size() == 2 && covered::row_sums.variants[1].result_shapes[0][0] == dynamic);
static_assert(covered::reorderings.result_shapes[0][0] == dynamic && covered::reorderings.result_shapes[1][0] == 8);

std::vector<int> numbers(int count) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = i * 7919 % 211 - 40;
  return values;
}

template <class Signature, class F, class... Arguments>
void check_on_both(const Embedded<Signature>& embedded, const F& f, const Arguments&... arguments) {
  const auto expected = evaluate(f, arguments...);
  for_each(compiled_targets, [&](const Options& options) {
    const std::size_t launches = simt::call_count("cuLaunchKernel");
    BOOST_TEST(agrees(embedded.on(Stream(options.target))(arguments...), expected, 1e-6));
    BOOST_TEST((simt::call_count("cuLaunchKernel") > launches) == (options.target == Target::cuda));
  });
}

BOOST_FIXTURE_TEST_SUITE(calls, Emulated)

BOOST_AUTO_TEST_CASE(every_kind_of_operation_agrees_with_the_interpreter) {
  const Matrix<int> m({37, 21}, numbers(37 * 21));
  const std::vector<int> xs = numbers(300);
  check_on_both(covered::index_space, functions::index_space, m, xs);
  check_on_both(covered::folds, functions::folds, m, xs);
  check_on_both(covered::scans, functions::scans, xs, std::vector{100, 0, 199, 1});
  check_on_both(covered::reorderings, functions::reorderings, numbers(5000));
  check_on_both(covered::control, functions::control, xs, 4);
  check_on_both(covered::control, functions::control, xs, 3);
  check_on_both(covered::remaining, functions::remaining, xs);
  check_on_both(covered::updates, functions::updates, m);
  const auto shows_values = [](const Error& error) {
    return std::string_view(error.what()).ends_with("1 row is too few for 1.5");
  };
  BOOST_CHECK_EXCEPTION(covered::updates(Matrix<int>({1, 2})), EvaluationError, shows_values);
}

BOOST_AUTO_TEST_CASE(matmul_goes_to_blas_where_the_users_machine_has_it) {
  setenv("KILN_CUBLAS", "no-such-library", 1);
  const Matrix<float> m({2, 2}, {1, 2, 3, 4});
  for (const auto& [target, has_blas] : {std::pair{"cpu", true}, {"cuda", false}}) {
    setenv("KILN_TARGET", target, 1);
    BOOST_TEST(covered::square(m) == Matrix<float>({2, 2}, {7, 10, 15, 22}));
    const bool has_kernel = covered::square.source().find("result0") != std::string::npos;
    BOOST_TEST(has_kernel != has_blas, target);
  }
  static_assert(covered::square.variants.size() == 1);
}

BOOST_AUTO_TEST_CASE(a_device_view_need_not_be_aligned) {
  const std::vector<int> values = numbers(1 + 4 * 300);
  for_each(compiled_targets, [&](const Options& options) {
    const auto there = to_device(values, options.target);
    BOOST_TEST(to_host(covered::row_sums(device_view(there.data() + 1, 300, 4))) ==
               evaluate(functions::row_sums, view(values.data() + 1, 300, 4)));
    BOOST_TEST(agrees(to_host(covered::remaining(device_view(there.data() + 1, 1200))),
                      evaluate(functions::remaining, std::span(values).subspan(1))));
  });
}

BOOST_AUTO_TEST_CASE(structs_and_tuples_pass_both_ways) {
  const std::vector<physics::Particle> particles = {{'a', {1, 0}, 2}, {'b', {3, 0.5}, 4}};
  check_on_both(covered::drift, functions::drift, particles, std::pair<short, double>(5, 0.25));
  const auto [moved, total] = covered::drift(particles, std::pair(5, 0.25));
  BOOST_TEST((moved[0].kind == 'a' && moved[0].position == std::array{1.25, 1.0} && moved[0].mass == 2));
  BOOST_TEST(total == std::complex<float>(6, 10));
}

BOOST_AUTO_TEST_CASE(a_struct_of_arrays_is_itself_in_cpp_and_its_members_in_c) {
  const physics::Beam beam = {Vector<float>({2}, {1, 2}), 7, Vector<float>({2}, {10, 20})};
  const physics::Beam expected = {Vector<float>({2}, {11, 22}), 8, beam.speeds};
  for_each(compiled_targets, [&](const Options& options) {
    BOOST_TEST(agrees(covered::turn.on(Stream(options.target))(beam), expected));
  });
  physics::Beam next = {Vector<float>({2}), 0, Vector<float>({2})};
  BOOST_TEST(covered_turn(beam.positions.data(), 2, beam.turns, beam.speeds.data(), 2, next.positions.data(), 2,
                          &next.turns, next.speeds.data(), 2) == KILN_OK);
  BOOST_TEST(agrees(next, expected));
}

BOOST_AUTO_TEST_CASE(a_call_takes_the_variant_that_fits) {
  const std::vector<int> values = {1, 2, 3, 4, 5, 6, 7, 8};
  BOOST_TEST(covered::row_sums(view(values.data(), 2, 3)) == Vector<int>({2}, std::array{6, 15}));
  BOOST_TEST(covered::row_sums(view(values, 2, 4)) == Vector<int>({2}, std::array{10, 26}));
  BOOST_CHECK_EXCEPTION(covered::row_sums(view(values, 4, 2)), ShapeError,
                        says("covered::row_sums: called with the shapes [4, 2], but built for [2, 3] or [dynamic, 4]"));
}

BOOST_AUTO_TEST_CASE(two_manifests_share_a_program_and_all_sizes_come_last) {
  BOOST_TEST(covered::pick(std::vector{9, 8}, 1) == 8);
  BOOST_TEST(second::pick(std::vector{9, 8}, physics::Cell::Bounds{1, 5}) == 5);
  BOOST_TEST(second::pick(std::vector{-9, 8, 7}, physics::Cell::Bounds{1, 5}) == 1);
  BOOST_TEST(second::pick.report().checks == 0);
}

BOOST_AUTO_TEST_CASE(device_arrays_streams_and_into_work_as_on_a_kernel) {
  for_each(compiled_targets, [](const Options& options) {
    const Stream stream(options.target);
    const auto m = to_device(Matrix<int>({1, 4}, std::array{1, 2, 3, 4}), stream);
    const DeviceVector<int> sums = covered::row_sums.on(stream)(m);
    BOOST_TEST(to_host(sums)[0] == 10);

    const DeviceArray<int, 0> picked(std::array<Index, 0>{}, options.target);
    covered::pick.into(picked, sums, 0);
    BOOST_TEST(to_host(picked) == 10);
  });
  std::vector<int> overlapping = {1, 2, 3, 4, 5, 6};
  const Kernel<Vector<int>(Matrix<int>)> kernel = covered::row_sums;
  kernel.into(std::span(overlapping).last(2), view(overlapping, 2, 3));
  BOOST_TEST(overlapping == (std::vector{1, 2, 3, 4, 6, 15}));
}

BOOST_AUTO_TEST_CASE(a_fault_names_the_users_file_without_its_folder) {
  for_each(compiled_targets, [](const Options& options) {
    const auto pick = covered::pick.on(Stream(options.target));
    const auto is_right = [](const Error& error) {
      return std::string_view(error.what()).starts_with("functions.hpp:" + std::to_string(functions::line_of_pick));
    };
    BOOST_CHECK_EXCEPTION(pick(std::vector{1, 2}, 7), EvaluationError, is_right);
    BOOST_TEST(pick(std::vector{1, 2}, 1) == 2);
  });
}

BOOST_AUTO_TEST_CASE(the_report_matches_the_constants_and_nothing_is_compiled) {
  const std::size_t compilations = simt::call_count("nvrtcCompileProgram");
  covered::folds(Matrix<int>({37, 21}), numbers(300));
  BOOST_TEST(simt::call_count("nvrtcCompileProgram") == compilations);
  const Report report = covered::folds.report();
  BOOST_TEST(report.from_cache);
  BOOST_TEST(report.scratch_bytes <= covered::folds.scratch_bytes);
  BOOST_TEST(report.result_shapes == (std::vector<std::vector<Index>>{{21}, {37}, {21, 21}}));
}

BOOST_AUTO_TEST_CASE(a_missing_target_is_an_error_only_if_it_is_asked_for) {
  const std::vector<int> xs = {3, 4};
  BOOST_TEST(covered::pick.target() == Target::cuda);
  BOOST_TEST(second::pick.target() == Target::cpu);
  setenv("KILN_TARGET", "cuda", 1);
  BOOST_CHECK_EXCEPTION(second::pick(xs, physics::Cell::Bounds{}), DeviceError, says("built for the CPU alone"));
  setenv("KILN_TARGET", "reference", 1);
  BOOST_CHECK_EXCEPTION(covered::pick(xs, 0), DeviceError, says("has no interpreter"));
}

BOOST_AUTO_TEST_CASE(a_gpu_that_the_code_does_not_suit_is_passed_over) {
  simt::install({.gpus = {{.arch = 75}}});
  BOOST_TEST(covered::pick.target() == Target::cpu);
  BOOST_TEST(covered::pick(std::vector{3, 4}, 1) == 4);
  setenv("KILN_TARGET", "cuda", 1);
  BOOST_CHECK_EXCEPTION(covered::pick(std::vector{3, 4}, 1), DeviceError, says("--arch sm_75"));

  simt::install({.gpus = {{.arch = 130}}});
  BOOST_TEST(covered::row_sums(Matrix<int>({1, 4}, std::array{1, 2, 3, 4}))[0] == 10);
}

BOOST_AUTO_TEST_CASE(a_struct_that_changed_since_the_generator_ran_is_refused) {
  const Kernel<int(Vector<int>, std::pair<int, float>)> stale(second::pick.erased());
  BOOST_CHECK_EXCEPTION(stale(std::vector{1}, std::pair(1, 2.0F)), Error, says("another layout"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// Work along short axes keeps the threads busy side by side, and goes through memory once.
#include <algorithm>

#include "specialise/jit/planning.hpp"
#include "tests/cuda/costs.hpp"

namespace kiln::test {
namespace {

/// The traffic of one call, whose results must be the interpreter's.
template <class F, class... Arrays>
simt::Traffic traffic_of(const F& f, double tolerance, const Arrays&... arrays) {
  const auto program = reify(f);
  const auto kernel = specialise(program, sizes_of(arrays...), cuda_with({}));
  if (gpu_is_emulated()) simt::take_traffic();
  BOOST_TEST(agrees(kernel(arrays...), evaluate(program, arrays...), tolerance));
  return gpu_is_emulated() ? total_traffic() : simt::Traffic{};
}

constexpr auto softmax_of_rows = [](Code<Matrix<float>> xs) {
  const auto powers = exp(xs - replicate(maximum(xs, 1), all, xs.extent(1)));
  return powers / replicate(sum(powers, 1), all, xs.extent(1));
};

/// Sorts each row by keys of one type. They have many ties, and the largest that the type has is among them.
template <class Key>
auto sorted_rows(const Table& xs) {
  return vmap(xs, [](Numbers row) {
    return sort_by(row, [](Code<std::uint32_t> x) { return cast<Key>(cast<Key>(x % 61U) - Key{30}); });
  });
}

BOOST_AUTO_TEST_SUITE(short_rows)

BOOST_AUTO_TEST_CASE(a_softmax_is_one_kernel_that_stores_only_its_result) {
  const auto program = reify(softmax_of_rows);
  for (Index length = 2; length <= 33; ++length) {
    const runtime::Plan plan = jit::plan_for(*program.ir(), {{100001, length}}, cuda_with({})).plan;
    BOOST_TEST(plan.kernel_count == 1U, "rows of " << length);
    BOOST_TEST(plan.scratch_bytes == 0U, "rows of " << length);
  }
  const simt::Traffic moved = traffic_of(softmax_of_rows, 1e-6, random_below<float>(9, 128, 10));
  if (gpu_is_emulated()) BOOST_TEST(moved.bytes_written == 128 * 10 * sizeof(float));
}

BOOST_AUTO_TEST_CASE(permutes_by_the_same_keys_read_them_once) {
  const auto tallies = [](Numbers keys, Numbers xs) {
    const auto place = [&](Code<Index> i) { return keys[i]; };
    return std::tuple{permute(fill(50, 0U), xs, place, std::plus{}),
                      permute(fill(50, 0), fill(xs.size(), 1), place, std::plus{}),
                      permute(fill(50, 7U), xs, place, ops::max)};
  };
  const auto keys = random_below(50, 4096);
  const simt::Traffic moved = traffic_of(tallies, 0, keys, numbers(4096));
  if (gpu_is_emulated()) BOOST_TEST(moved.bytes_read == 2 * 4096 * sizeof(std::uint32_t));
  const auto kernel = specialise(tallies, sizes_of(keys, keys), cuda_with({}));
  BOOST_TEST(kernel.report().kernels == 2U);
  BOOST_CHECK_THROW(kernel(random_below(51, 4096), keys), EvaluationError);
}

BOOST_AUTO_TEST_CASE(permutes_stay_apart_if_one_needs_the_other_or_has_other_places) {
  const auto program = reify([](Numbers keys) {
    const auto tally = [&](const Numbers& xs, std::uint32_t shift) {
      return permute(fill(50, 0U), xs, [&](Code<Index> i) { return (keys[i] + shift) % 50U; }, std::plus{});
    };
    const Numbers first = tally(keys, 0);
    return std::pair{tally(keys + first[3], 0), tally(keys, 1)};
  });
  BOOST_TEST(jit::plan_for(*program.ir(), {{1000}}, cuda_with({})).plan.kernel_count == 6U);
}

BOOST_AUTO_TEST_CASE(scans_along_and_down_odd_rows_move_in_wide_packs) {
  const auto scans = [](Table xs) {
    return std::pair{inclusive_scan(xs, 1, std::plus{}), inclusive_scan(xs, 0, std::plus{})};
  };
  const simt::Traffic moved = traffic_of(scans, 0, numbers(4096, 3));
  if (gpu_is_emulated()) BOOST_TEST(moved.wide_bytes == 4 * 4096 * 3 * sizeof(std::uint32_t));
  // Two columns in each of several planes, by an operator that does not commute.
  Trial([](Code<Array<std::uint32_t, 3>> xs) {
    const auto element = [&](Code<Index> n, Code<Index> i, Code<Index> j) { return stretch_at(i, xs(n, i, j)); };
    return inclusive_scan(generate(xs.shape(), element), 1, abut);
  }).fixed("rows", numbers(3, 101, 2));
}

BOOST_AUTO_TEST_CASE(a_transposition_into_few_rows_is_tiled) {
  const Trial trial([](Table xs) { return transpose(xs); });
  trial.fixed("transposed", numbers(301, 3));
  for (const int columns : {1, 2, 3, 5, 9}) trial.any_size(numbers(301, columns));
}

BOOST_AUTO_TEST_CASE(rows_are_sorted_in_a_block_if_they_fit) {
  CudaSchedule schedule = small_schedule;
  schedule.sorted_row = 600;
  const auto kernel = compile([](Table xs) { return sorted_rows<std::uint32_t>(xs); }, cuda_with(schedule));
  for (const auto& [rows, length] : {std::pair{0, 5},
                                     {5, 0},
                                     {1030, 1},
                                     {515, 2},
                                     {300, 3},
                                     {131, 5},
                                     {70, 9},
                                     {33, 30},
                                     {5, 256},
                                     {3, 257},
                                     {2, 600},
                                     {2, 601}}) {
    const auto xs = numbers(rows, length);
    auto expected = xs;
    for (Index row = 0; row < rows; ++row) {
      std::ranges::stable_sort(expected.data() + row * length, expected.data() + (row + 1) * length, {},
                               [](std::uint32_t x) { return x % 61U - 30U; });
    }
    if (gpu_is_emulated()) simt::take_traffic();
    BOOST_TEST(agrees(kernel(xs), expected), rows << " rows of " << length);
    if (gpu_is_emulated() && !xs.empty()) BOOST_TEST((total_traffic().launches == 1U) == (length <= 600));
  }
  const auto other_keys = [](Table xs) {
    return std::tuple{sorted_rows<std::uint8_t>(xs), sorted_rows<std::uint64_t>(xs), sort(xs[0])};
  };
  Trial(other_keys, {}).fixed("network", numbers(5, 300));
}

BOOST_AUTO_TEST_CASE(compile_without_spills, *needs_real_nvrtc()) {
  const auto program = reify([](Table xs, Table thin, Code<Matrix<float>> scores) {
    return std::tuple{sorted_rows<std::uint64_t>(xs), transpose(thin), inclusive_scan(thin, 0, std::plus{}),
                      softmax_of_rows(scores)};
  });
  const std::string source =
      jit::plan_for(*program.ir(), {{9999, 4000}, {999999, 5}, {999999, 10}}, cuda_with({})).source;
  const Compiled compiled = compile_with_nvrtc(source, "sm_90");
  BOOST_TEST_MESSAGE(compiled.log.c_str());
  BOOST_TEST(has_no_spills(source, compiled), compiled.log);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

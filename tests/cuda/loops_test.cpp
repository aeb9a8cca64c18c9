// Loops over arrays: the host launches their steps without waiting for each, and the results do not show it.
#include <tuple>

#include "tests/cuda/support.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::test {
namespace {

using Count = Code<Index>;
using Tally = Code<std::uint32_t>;

/// How often the host waits for the GPU while `work` runs.
template <class Work>
std::size_t waits_in(const Work& work) {
  const auto waits = [] { return simt::call_count("cuStreamSynchronize") + simt::call_count("cuEventSynchronize"); };
  const std::size_t before = waits();
  work();
  return waits() - before;
}

/// Takes `limit[0]` steps, which only the GPU knows. Its state is an array that is replaced, one that is updated in
/// place, a scalar on the GPU and one on the host. Its folds are long enough to need a cleared workspace.
auto stir(const Numbers& xs, const Numbers& limit) {
  return while_loop(
      std::tuple{xs, fill(7, 0U), 0U, Index{0}},
      [&](Numbers /*ys*/, Numbers seen, Tally /*last*/, Count /*steps*/) { return sum(seen) < limit[0]; },
      [](Numbers ys, Numbers seen, Tally last, Count steps) {
        const Tally total = sum(ys);
        seen.at(steps % 7) += 1U;
        return std::tuple{reverse(ys) * 3U + total + last, seen, total, steps + 1};
      });
}

Vector<std::uint32_t> only(std::uint32_t number) { return Vector<std::uint32_t>({1}, std::vector{number}); }

BOOST_AUTO_TEST_SUITE(loops)

BOOST_AUTO_TEST_CASE(end_at_any_step_between_two_waits) {
  const auto program = reify([](Numbers xs, Numbers limit) { return stir(xs, limit); });
  const auto kernel = compile(program, cuda_with(small_schedule));
  const auto xs = numbers(1100);
  for (std::uint32_t limit = 0; limit < 20; ++limit) {
    const auto results = kernel(xs, only(limit));
    BOOST_TEST(get<3>(results) == limit);
    BOOST_TEST(agrees(results, evaluate(program, xs, only(limit))));
  }
  if (!gpu_is_emulated()) return;
  const auto few = numbers(40);
  BOOST_TEST(waits_in([&] { BOOST_TEST(get<3>(kernel(few, only(1000))) == 1000); }) < 40U);
}

BOOST_AUTO_TEST_CASE(steps_past_the_end_raise_nothing_and_take_no_memory) {
  // Step 9 writes past the end of the short log, and step 11 asks for more memory than any GPU has.
  const auto program = reify([](Numbers limit, Numbers log) {
    return while_loop(
        std::tuple{log, Index{0}, Index{1}},
        [&](Numbers now, Count /*steps*/, Count /*size*/) { return now[0] < limit[0]; },
        [](Numbers now, Count steps, Count size) {
          now.at(steps) += inclusive_scan(fill(size, 1U), std::plus{})[size - 1];
          now.at(0) += 1U;
          return std::tuple{now, steps + 1, select(steps < 10, size, Index{1} << 46)};
        });
  });
  const auto kernel = compile(program, cuda_with(small_schedule));
  const Vector<std::uint32_t> short_log({9}, std::vector<std::uint32_t>(9));
  const Vector<std::uint32_t> long_log({99}, std::vector<std::uint32_t>(99));
  BOOST_TEST(agrees(kernel(only(10), short_log), evaluate(program, only(10), short_log)));
  BOOST_TEST(agrees(kernel(only(12), long_log), evaluate(program, only(12), long_log)));
  BOOST_CHECK_THROW(kernel(only(11), short_log), EvaluationError);
}

BOOST_AUTO_TEST_CASE(may_nest_branch_and_shrink) {
  const auto program = reify([](Numbers xs) {
    const auto goes_on = [](Numbers ys, Tally rounds) { return rounds < 9U + ys[0] % 4U; };
    return while_loop(std::pair{xs, 0U}, goes_on, [](Numbers ys, Tally rounds) {
      ys = while_loop(ys, [](Numbers zs) { return maximum(zs) > 1000U; }, [](Numbers zs) { return zs / 3U; });
      ys = cond(sum(ys) % 2U == 0U, [&] { return drop(ys, 1); }, [&] { return reverse(ys); });
      return std::pair{ys * 2654435761U, rounds + 1U};
    });
  });
  const auto xs = numbers(30);
  BOOST_TEST(agrees(compile(program, cuda_with(small_schedule))(xs), evaluate(program, xs)));
}

BOOST_AUTO_TEST_CASE(of_a_known_count_never_wait) {
  const auto program = reify([](Table rows) {
    const auto step = [](Numbers state, Numbers row) {
      return std::pair{reverse(state) * sum(row) + row, maximum(state)};
    };
    const auto [last, tops] = scan_loop(rows, rows[0], step);
    return for_loop(rows.extent(0), last, [&tops = tops](Count k, Numbers ys) {
      ys.at(cast<Index>(tops[k] % 5U)) += sum(ys);
      return ys;
    });
  });
  const auto kernel = compile(program, cuda_with(small_schedule));
  const auto rows = numbers(200, 5);
  const auto on_gpu = to_device(rows, Target::cuda);
  DeviceVector<std::uint32_t> result;
  BOOST_TEST(waits_in([&] { result = kernel(on_gpu); }) == 0U);
  BOOST_TEST(agrees(to_host(result), evaluate(program, rows)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

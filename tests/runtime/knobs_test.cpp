// The numbers of a `Schedule`: one that is out of range is an error that names it, and the ends of the ranges work.

#include "specialise/kernels/knobs.hpp"
#include "specialise/jit/planning.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"

namespace kiln::test {
namespace {

constexpr auto prefixes = [](Ints xs) { return inclusive_scan(xs, std::plus{}); };
constexpr Index largest = std::numeric_limits<Index>::max();

void check_refused(const Schedule& schedule, const std::string& words) {
  const auto program = reify(prefixes);
  const Options options = {.target = Target::cpu, .schedule = schedule};
  BOOST_CHECK_EXCEPTION(specialise(program, {8}, options), Error, says({words}));
  // A generator plans through this function.
  BOOST_CHECK_EXCEPTION(jit::plan_with_blas(*program.ir(), {{dynamic}}, options), Error, says({words}));
}

BOOST_AUTO_TEST_SUITE(knobs)

BOOST_AUTO_TEST_CASE(each_have_one_row_in_the_table) {
  std::vector<Schedule> seen = {{}};
  for (const kernels::Knob& knob : kernels::knobs()) {
    Schedule schedule;
    knob.set(schedule, knob.get(schedule) + 1);
    BOOST_TEST(std::ranges::count(seen, schedule) == 0, knob.name);
    seen.push_back(schedule);
  }
  // Each member takes the room of an `Index`, the one `bool` too.
  BOOST_TEST(kernels::knobs().size() * sizeof(Index) == sizeof(Schedule));
}

BOOST_AUTO_TEST_CASE(have_candidates_within_their_ranges) {
  for (const kernels::Knob& knob : kernels::knobs()) {
    for (const Index number : knob.candidates) {
      Schedule schedule;
      knob.set(schedule, number);
      BOOST_CHECK_NO_THROW(kernels::validate(schedule));
    }
  }
}

BOOST_AUTO_TEST_CASE(below_their_ranges_are_named) {
  const auto program = reify(prefixes);
  for (const kernels::Knob& knob : kernels::knobs()) {
    if (knob.name == "wide_indices") continue;  // A `bool` has no wrong value.
    for (const Index bad : {knob.range.least - 1, Index{-1}, -largest - 1}) {
      const auto names_it = says({"schedule." + std::string(knob.name) + " is " + std::to_string(bad)});
      for_each(all_targets, [&](Options options) {
        knob.set(options.schedule, bad);
        BOOST_CHECK_EXCEPTION(compile(program, options), Error, names_it);
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(say_what_they_may_be) {
  check_refused({.recompute_limit = -1}, "schedule.recompute_limit is -1, but it must be at least 0");
  check_refused({.cpu = {.tile = 0}}, "schedule.cpu.tile is 0, but it must be from 1 to 65536");
  check_refused({.cpu = {.lanes = largest}}, "schedule.cpu.lanes is 9223372036854775807");
  check_refused({.cpu = {.chunk = 1 << 24}}, "schedule.cpu.chunk is 16777216");
  check_refused({.cpu = {.tile = 1, .chunk = 1 << 18}}, "at most 16384 times schedule.cpu.tile");
  check_refused({.cuda = {.loop_threads = 48}}, "loop_threads is 48, but it must be a power of two from 32 to 1024");
  check_refused({.cuda = {.map_bytes = 1 << 21}}, "schedule.cuda.map_bytes is 2097152");
}

BOOST_AUTO_TEST_CASE(at_their_largest_fit_the_stack) {
  const CpuSchedule most = {.few_rows = largest,
                            .unroll_limit = largest,
                            .lanes = 1 << 12,
                            .loop_lanes = 1 << 12,
                            .tile = 1 << 16,
                            .chunk = 1 << 19,
                            .accumulators = largest,
                            .chain = Index{1} << 48,
                            .private_target = largest,
                            .sort_bytes = largest,
                            .streaming_bytes = largest};
  const auto everything = [](Ints xs) {
    const auto rows = reshape(xs, shape(xs.size() / 1000, 1000));
    const auto scattered = permute(xs, xs, [](Code<Index> i) { return i / 2; }, std::plus{});
    return std::tuple{sum(xs), prefixes(xs), positives(xs), scattered, sum(rows, 0), inclusive_scan(rows, 0, ops::max)};
  };
  std::vector<int> xs = counting<int>(600'000);
  for (int& x : xs) x = x % 7 - 3;
  const auto kernel =
      compile(everything, {.target = Target::cpu, .schedule = {.recompute_limit = largest, .cpu = most}});
  BOOST_TEST(agrees(kernel(xs), evaluate(everything, xs)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test

// The numbers of a `Schedule`: one that is out of range is an error that names it, and the ends of the ranges work.
#include <cstring>

#include "specialise/jit/planning.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"

namespace kiln::test {
namespace {

constexpr auto prefixes = [](Ints xs) { return inclusive_scan(xs, std::plus{}); };
constexpr Index largest = std::numeric_limits<Index>::max();

/// Sets each number of one part in turn. Its name must be the one at the same position in `names`.
template <class Part>
void check_each_is_named(Part Schedule::* part, const std::string& prefix, const std::vector<std::string>& names) {
  BOOST_REQUIRE(names.size() * sizeof(Index) == sizeof(Part));
  const auto program = reify(prefixes);
  for (std::size_t k = 0; k < names.size(); ++k) {
    for (const Index bad : {Index{0}, Index{-1}, -largest - 1}) {
      const auto names_it = says({"schedule." + prefix + names[k] + " is " + std::to_string(bad)});
      for_each(all_targets, [&](Options options) {
        std::memcpy(reinterpret_cast<std::byte*>(&(options.schedule.*part)) + k * sizeof bad, &bad, sizeof bad);
        BOOST_CHECK_EXCEPTION(compile(program, options), Error, names_it);
      });
    }
  }
}

void check_refused(const Schedule& schedule, const std::string& words) {
  const auto program = reify(prefixes);
  const Options options = {.target = Target::cpu, .schedule = schedule};
  BOOST_CHECK_EXCEPTION(specialise(program, {8}, options), Error, says({words}));
  // A generator plans through this function.
  BOOST_CHECK_EXCEPTION(jit::plan_with_blas(*program.ir(), {{dynamic}}, options), Error, says({words}));
}

BOOST_AUTO_TEST_SUITE(knobs)

BOOST_AUTO_TEST_CASE(below_one_are_named) {
  check_each_is_named(&Schedule::cpu, "cpu.",
                      {"task_work", "few_rows", "unroll_limit", "lanes", "loop_lanes", "tile", "chunk", "accumulators",
                       "chain", "private_target", "sort_bytes", "streaming_bytes"});
  check_each_is_named(
      &Schedule::cuda, "cuda.",
      {"threads",        "loop_threads",    "scatter_threads", "unroll_work",  "unroll_limit",   "map_bytes",
       "fold_bytes",     "scan_bytes",      "sort_bytes",      "segment_run",  "stencil_rows",   "stencil_width",
       "transpose_side", "transpose_least", "resident_bytes",  "column_width", "many_rows",      "fold_blocks",
       "scatter_blocks", "block_rounds",    "bin_bytes",       "backoff",      "most_parameters"});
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

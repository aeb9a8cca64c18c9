// Looks for costs that grow faster than the program. A seed decides a random step from an array to an array. It is
// repeated n times and 4n times, and planned both ways. If the work is linear, the longer chain costs about four times
// as much; if it is quadratic, sixteen times. Costs are counts, so the answer does not depend on the machine.
#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>
#include <optional>
#include <string>

#include <kiln/options.hpp>

#include "specialise/cpu/backend.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/plan/planner.hpp"
#include "tests/fuzz/sample.hpp"

namespace kiln::fuzz {
namespace {

/// A short chain is cheap for its length, as all of it may fuse. So the limit leaves some room above four.
constexpr std::size_t most_growth = 7;

constexpr std::array cost_names = {"nodes that the passes made", "steps of the plan", "bytes of source"};
using Costs = std::array<std::size_t, cost_names.size()>;

Costs costs_of(const Sample& sample, Target target) {
  const auto backend = (target == Target::cuda ? cuda::make_backend : cpu::make_backend)({}, false);
  std::size_t nodes = 0;
  const auto count = [&](std::string_view /*pass*/, const ir::Program& program) { nodes += program.graph.size(); };
  const runtime::Plan plan = plan::make_plan(*sample.program, {sample.sizes, sample.checks, {}, count}, *backend);
  return {nodes, plan.steps.size(), backend->source().size()};
}

/// What grows too fast, if anything does.
std::optional<std::string> excess_of(std::uint64_t seed, Index steps) {
  std::mt19937_64 random(seed);
  Recipe recipe;
  const Sample longer = make_chain(recipe, random, 4 * steps);
  const Sample shorter = make_chain(recipe, random, steps);
  const Target target = seed % 2 == 0 ? Target::cpu : Target::cuda;
  const Costs few = costs_of(shorter, target);
  const Costs many = costs_of(longer, target);
  // The first stored array adds a kernel and its steps, to a chain that may have had a single one.
  constexpr Costs allowance = {0, 64, 0};
  for (std::size_t k = 0; k < few.size(); ++k) {
    if (many.at(k) <= most_growth * few.at(k) + allowance.at(k)) continue;
    return fmt::format("seed {} on {}: {} {} for {} steps, and {} for {}. Two steps are:\n{}\n", seed, name_of(target),
                       few.at(k), cost_names.at(k), steps, many.at(k), 4 * steps,
                       describe(make_chain(recipe, random, 2)));
  }
  return std::nullopt;
}

/// A limit that the longer chain alone passes, such as the most faults that are kept apart, makes each further step
/// dearer just once. Growth that is more than linear shows again at twice the length.
bool grows_linearly(std::uint64_t seed, Index steps) {
  const auto excess = excess_of(seed, steps) ? excess_of(seed, 2 * steps) : std::nullopt;
  if (excess) fmt::print("{}", *excess);
  return !excess;
}

}  // namespace
}  // namespace kiln::fuzz

int main(int argc, char** argv) {
  std::uint64_t first = 0;
  std::uint64_t count = 64;
  kiln::Index steps = 24;
  CLI::App app("Checks that planning a chain of random steps costs no more than its length suggests.");
  app.option_defaults()->always_capture_default();
  app.add_option("--first", first, "The first seed");
  app.add_option("--count", count, "How many seeds");
  app.add_option("--steps", steps, "The length of the shorter chain")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  std::size_t failures = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    if (!kiln::fuzz::grows_linearly(seed, steps)) ++failures;
  }
  fmt::print("{} chains from seed {}, {} failed\n", count, first, failures);
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

// Tries a range of seeds, shrinks what fails, and prints the counts.
#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>

#include "tests/fuzz/shrink.hpp"

namespace kiln::fuzz {
namespace {

/// Seeds with the same quotient by this share a schedule, and a run of each compiler.
constexpr std::uint64_t batch_size = 16;

struct Settings {
  std::uint64_t first = 0;
  std::uint64_t count = 64;
  std::string target;
  unsigned shrink_seconds = 30;
  unsigned most_shrunk = 3;
  bool print = false;
};

std::string text_of(const Verdict& verdict) {
  return fmt::format("{} {}: {}", outcome_names.at(static_cast<std::size_t>(verdict.outcome)),
                     verdict.target == Target::automatic ? "in tracing" : fmt::format("on {}", name_of(verdict.target)),
                     verdict.message.data());
}

void show_shrunk(Case failing, Verdict verdict, const Build& build, const Settings& settings) {
  const Target target = verdict.target;
  const auto still_fails = [&](std::span<Case> candidates) -> std::optional<std::size_t> {
    const std::vector<Verdict> verdicts =
        try_cases(candidates, build, {&target, target == Target::reference ? 0U : 1U});
    for (std::size_t k = 0; k < verdicts.size(); ++k) {
      if (verdicts[k].outcome != verdict.outcome || verdicts[k].target != target) continue;
      verdict = verdicts[k];
      return k;
    }
    return std::nullopt;
  };
  failing.sample();
  Recipe small = shrink(failing.recipe, still_fails, std::chrono::seconds(settings.shrink_seconds));
  fmt::print("It shrinks to {}\n{}\n{}\n", text_of(verdict), build.summary, describe(make_sample(small)));
}

/// Gives the count of failures.
std::size_t run(const Settings& settings) {
  std::vector<Target> targets = {Target::cpu, Target::cuda};
  std::erase_if(targets, [&](Target target) { return !settings.target.empty() && settings.target != name_of(target); });
  std::array<std::size_t, outcome_names.size()> counts = {};
  std::size_t failures = 0;
  for (std::uint64_t seed = settings.first, end = seed + settings.count; seed < end;) {
    const Build build = make_build(seed / batch_size);
    std::vector<Case> cases;
    do {
      cases.push_back({.seed = seed++});
      if (settings.print)
        fmt::print("seed {}, {}\n{}\n", seed - 1, build.summary, describe(Case(cases.back()).sample()));
    } while (seed < end && seed % batch_size != 0);

    const std::vector<Verdict> verdicts = try_cases(cases, build, targets);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      ++counts.at(static_cast<std::size_t>(verdicts[k].outcome));
      if (!verdicts[k].failed()) continue;
      fmt::print("seed {}: {}\n", *cases[k].seed, text_of(verdicts[k]));
      // Shrinking traces in this process, so a failure of tracing itself is left as it is.
      if (++failures <= settings.most_shrunk && verdicts[k].target != Target::automatic) {
        show_shrunk(cases[k], verdicts[k], build, settings);
      }
    }
    if (seed % (16 * batch_size) == 0) fmt::print("up to seed {}: {} failed\n", seed, failures);
  }
  fmt::print("{} programs from seed {}, {} failed", settings.count, settings.first, failures);
  for (std::size_t k = 0; k < counts.size(); ++k)
    fmt::print("{} {} {}", k == 0 ? ":" : ",", counts[k], outcome_names[k]);
  fmt::print("\n");
  return failures;
}

}  // namespace
}  // namespace kiln::fuzz

int main(int argc, char** argv) {
  kiln::fuzz::Settings settings;
  CLI::App app("Compares random programs on the CPU and on CUDA (emulated if there is no GPU) with the interpreter.");
  app.option_defaults()->always_capture_default();
  app.add_option("--first", settings.first, "The first seed");
  app.add_option("--count", settings.count, "How many seeds");
  app.add_option("--target", settings.target, "Only this target")->check(CLI::IsMember({"cpu", "cuda", "reference"}));
  app.add_option("--shrink", settings.most_shrunk, "How many failures to shrink");
  app.add_option("--shrink-seconds", settings.shrink_seconds, "The time for each");
  app.add_flag("--print", settings.print, "Print every program");
  CLI11_PARSE(app, argc, argv);
  return kiln::fuzz::run(settings) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

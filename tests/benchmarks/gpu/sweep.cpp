// Tunes each workload, and prints what came of every value that was tried.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <iostream>
#include <limits>

#include <kiln/tune.hpp>

#include "specialise/runtime/devices.hpp"
#include "tests/benchmarks/workloads.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::bench {
namespace {

using Seconds = std::chrono::duration<double>;

struct Settings {
  std::string filter;
  std::string target;
  std::string file;
  int shrink = 0;
  double per_value = 0.1;
  double budget = std::numeric_limits<double>::infinity();
  bool emulated = false;
};

/// A workload without its types.
struct Tunable {
  Workload workload;
  std::function<detail::ErasedKernel(const TuneOptions&)> tune;
};

std::vector<Tunable> tunables(const Scale& scale, std::string_view filter) {
  std::vector<Tunable> all;
  for_each_workload(scale, [&](const Workload& workload, const auto& f, const auto&... inputs) {
    // The workloads that time a call, or the way to the device, have no kernel worth tuning.
    if (workload.name.starts_with("saxpy_") || !workload.name.starts_with(filter)) return;
    all.push_back({workload, [=](const TuneOptions& options) {
                     [[maybe_unused]] Random random(1);
                     const Target target [[maybe_unused]] = options.options.target;
                     const std::tuple<decltype(make_on_device(inputs, random, target))...> arguments{
                         make_on_device(inputs, random, target)...};
                     return std::apply([&](const auto&... each) { return tune(options, f, each...).erased(); },
                                       arguments);
                   }});
  });
  return all;
}

/// Prints each figure as soon as it has it. False if a value failed, which does not keep the others from being tried.
bool sweep(const Tunable& tunable, Target target, Seconds budget, const Settings& settings) try {
  fmt::print("{}\n", tunable.workload.name);
  bool all_ran = true;
  const auto print = [&](const TuneTrial& trial) {
    const std::string outcome = trial.failure.empty() ? fmt::format("{:.3f}{}", trial.speed, trial.kept ? " kept" : "")
                                                      : fmt::format("FAILED ({})", trial.failure);
    fmt::print("  {:<32} {:<22}{:>11}  {}\n", trial.kernel.empty() ? "the whole plan" : trial.kernel, trial.knob,
               trial.value, outcome);
    std::fflush(stdout);
    all_ran = all_ran && trial.failure.empty();
  };
  const detail::ErasedKernel kernel =
      tunable.tune({.options = {.target = target},
                    .budget = budget,
                    .per_candidate = Seconds(settings.per_value),
                    .tolerance = tunable.workload.tolerance / std::numeric_limits<float>::epsilon(),
                    .progress = nullptr,
                    .on_trial = print});
  for (const std::string& note : kernel.report().tuning) fmt::print("  {}\n", note);
  if (!settings.file.empty()) detail::save_tuning(settings.file, kernel);
  return all_ran;
} catch (const Error& error) {
  fmt::print("  FAILED ({})\n", error.what());
  return false;
}

bool sweep_all(const Settings& settings) {
  if (settings.emulated) {
    simt::install();
    fmt::print("This is a rehearsal in the emulator. Its times and ratios say nothing about a GPU.\n");
  }
  const Target asked = settings.emulated || settings.target == "cuda" ? Target::cuda
                       : settings.target == "cpu"                     ? Target::cpu
                                                                      : Target::automatic;
  const runtime::Device& device = runtime::device_of(asked);  // Without a GPU this throws, once and for all workloads.
  fmt::print("On {}. Each value has the call's speed over the best until then: above 1 is faster.\n", model_of(device));
  const std::vector<Tunable> all =
      tunables((device.is_host() ? cpu_scale : gpu_scale).quartered(settings.shrink), settings.filter);
  if (all.empty()) throw Error(fmt::format("no workload's name starts with \"{}\"", settings.filter));
  const auto start = std::chrono::steady_clock::now();
  bool all_ran = true;
  for (std::size_t k = 0; k < all.size(); ++k) {
    const Seconds left = Seconds(settings.budget) - (std::chrono::steady_clock::now() - start);
    if (left.count() <= 0) {
      fmt::print("{}: out of time\n", all[k].workload.name);
    } else {
      all_ran &= sweep(all[k], device.properties().target, left / static_cast<double>(all.size() - k), settings);
    }
  }
  return all_ran;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::Settings settings;
  CLI::App app("Tunes the workloads, and shows the speed with each other value of each knob.");
  app.add_option("workload", settings.filter, "Only the workloads whose names start like this");
  app.add_option("--shrink", settings.shrink, "Quarter the sizes this many times")->check(CLI::Range(0, 7));
  app.add_option("--seconds", settings.per_value, "The time to spend on each value")->check(CLI::PositiveNumber);
  app.add_option("--budget", settings.budget, "The seconds that the workloads share")->check(CLI::PositiveNumber);
  app.add_option("--save", settings.file, "Add the choices to this tuning file")->type_name("FILE");
  auto* target = app.add_option("--target", settings.target, "By default the GPU, if there is one")
                     ->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_flag("--emulator", settings.emulated, "Rehearse in the emulator, best with --shrink 7")->excludes(target);
  CLI11_PARSE(app, argc, argv);
  try {
    return kiln::bench::sweep_all(settings) ? 0 : 1;
  } catch (const kiln::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

// Times the workloads on the GPU with other values for each number of `CudaSchedule`, one number at a time.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <limits>

#include "specialise/kernels/knobs.hpp"
#include "tests/benchmarks/timing.hpp"
#include "tests/benchmarks/workloads.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::bench {
namespace {

using kernels::Knob;

/// The GPU's knobs that have other values worth timing, and that steer one of a kernel's shapes.
std::vector<Knob> knobs_for(const Report& report) {
  const auto is_used = [&](std::string_view shape) {
    return std::ranges::any_of(report.shapes, [&](const std::string& line) {
      return line.find(fmt::format(" is {}:", shape)) != std::string::npos;
    });
  };
  std::vector<Knob> steering;
  std::ranges::copy_if(kernels::knobs(), std::back_inserter(steering), [&](const Knob& knob) {
    return knob.name.starts_with("cuda.") && !knob.candidates.empty() &&
           (knob.shapes.empty() || std::ranges::any_of(knob.shapes, is_used));
  });
  return steering;
}

struct Settings {
  std::string filter;
  int shrink = 0;
  double budget = 0.1;
  double total_budget = std::numeric_limits<double>::infinity();
  bool emulated = false;
};

/// Gives the seconds for one call under a schedule.
using Timer = std::function<double(const Schedule&)>;

template <class F, class... Inputs>
Timer make_timer(double budget, const F& f, const Inputs&... inputs) {
  const Stream stream(Target::cuda);
  [[maybe_unused]] Random random(1);
  [[maybe_unused]] const auto place = [&](const auto& input) {
    return to_device(make_on_device(input, random, Target::cuda), stream);
  };
  const std::tuple<decltype(place(inputs))...> arguments{place(inputs)...};
  return [=, sizes = sizes_of_inputs(inputs...)](const Schedule& schedule) {
    const auto kernel = specialise(f, sizes, {.target = Target::cuda, .schedule = schedule}).on(stream);
    // Without an argument on the device the result would come to the host, and its copy would hide the kernel.
    auto results = std::apply(kernel, arguments);
    Contender contender = {[&] { results = std::apply(kernel, arguments); }};
    if constexpr (sizeof...(Inputs) == 0) contender.run = [&, out = to_device(results, stream)] { kernel.into(out); };
    return race({&contender, 1}, [&] { stream.wait(); }, budget)[0];
  };
}

/// Prints each figure as soon as it has it. False if a value failed, which does not keep the others from being tried.
bool sweep(std::string_view workload, const std::vector<Knob>& steering, const Timer& time,
           const std::function<bool()>& out_of_time) {
  const double usual = time({});
  fmt::print("{}: {:.1f} us\n", workload, usual * 1e6);
  bool all_ran = true;
  for (const Knob& knob : steering) {
    fmt::print("  {:<21}({})", knob.name, knob.get({}));
    for (const Index value : knob.candidates) {
      Schedule schedule;
      knob.set(schedule, value);
      try {
        fmt::print("  {}: {}", value, out_of_time() ? "out of time" : fmt::format("{:.3f}", usual / time(schedule)));
      } catch (const Error& error) {
        fmt::print("  {}: FAILED ({})", value, error.what());
        all_ran = false;
      }
      std::fflush(stdout);
    }
    fmt::print("\n");
  }
  return all_ran;
}

bool sweep_all(const Settings& settings) {
  if (settings.emulated) {
    simt::install();
    fmt::print("This is a rehearsal in the emulator. Its times and ratios say nothing about a GPU.\n");
  }
  const Stream first(Target::cuda);  // Without a GPU this throws, once and for all workloads.
  fmt::print("Each number has its default in brackets, and then the speed with other values: above 1 is faster.\n");
  const auto out_of_time = [&, start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() > settings.total_budget;
  };
  bool all_ran = true;
  for_each_workload(
      gpu_scale.quartered(settings.shrink), [&](const Workload& workload, const auto& f, const auto&... inputs) {
        // The workloads that time a call, or the way to the device, have no kernel worth tuning.
        if (workload.name.starts_with("saxpy_") || !workload.name.starts_with(settings.filter)) return;
        if (out_of_time()) {
          fmt::print("{}: out of time\n", workload.name);
          return;
        }
        try {
          const Report report = specialise(f, sizes_of_inputs(inputs...), {.target = Target::cuda}).report();
          all_ran &= sweep(workload.name, knobs_for(report), make_timer(settings.budget, f, inputs...), out_of_time);
        } catch (const Error& error) {
          fmt::print("{}: FAILED ({})\n", workload.name, error.what());
          all_ran = false;
        }
      });
  return all_ran;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::Settings settings;
  CLI::App app("Times the workloads on the GPU with other values for each number of kiln::CudaSchedule.");
  app.add_option("workload", settings.filter, "Only the workloads whose names start like this");
  app.add_option("--shrink", settings.shrink, "Quarter the sizes this many times")->check(CLI::Range(0, 7));
  app.add_option("--seconds", settings.budget, "The time to spend on each value")->check(CLI::PositiveNumber);
  app.add_option("--budget", settings.total_budget, "Start nothing after so many seconds")->check(CLI::PositiveNumber);
  app.add_flag("--emulator", settings.emulated, "Rehearse in the emulator, best with --shrink 7");
  CLI11_PARSE(app, argc, argv);
  try {
    return kiln::bench::sweep_all(settings) ? 0 : 1;
  } catch (const kiln::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

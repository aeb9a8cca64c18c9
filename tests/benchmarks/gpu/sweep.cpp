// Times the workloads on the GPU with other values for each number of `CudaSchedule`, one number at a time.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <limits>

#include "tests/benchmarks/timing.hpp"
#include "tests/benchmarks/workloads.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::bench {
namespace {

struct Knob {
  std::string_view name;
  Index CudaSchedule::* number;
  std::vector<Index> values;
  std::vector<std::string_view> workloads;  ///< Those that it steers.
};

std::vector<Knob> knobs() {
  using S = CudaSchedule;
  return {
      {"threads",
       &S::threads,
       {128, 512},
       {"saxpy", "dot", "black_scholes", "scan", "filter", "spmv_even", "spmv_zipf", "transpose", "column_sums", "blur",
        "heat", "softmax", "nbody", "max_segment_sum", "cg_step"}},
      {"loop_threads", &S::loop_threads, {64, 256}, {"mandelbrot"}},
      {"scatter_threads", &S::scatter_threads, {256, 1024}, {"histogram", "kmeans_step", "sort"}},
      {"unroll_work", &S::unroll_work, {256, 512, 2048, 4096}, {"black_scholes", "blur", "nbody", "softmax"}},
      {"map_bytes", &S::map_bytes, {32, 128}, {"saxpy", "softmax", "cg_step"}},
      {"fold_bytes",
       &S::fold_bytes,
       {32, 64, 256},
       {"dot", "moments", "max_segment_sum", "column_sums", "histogram", "cg_step"}},
      {"scan_bytes", &S::scan_bytes, {32, 64}, {"scan", "filter"}},
      {"sort_bytes", &S::sort_bytes, {64, 80, 112, 128}, {"sort"}},
      {"segment_run", &S::segment_run, {7, 11, 19, 23}, {"spmv_even", "spmv_zipf"}},
      {"stencil_rows", &S::stencil_rows, {1, 2, 8}, {"blur", "heat"}},
      {"stencil_width", &S::stencil_width, {16, 64, 128}, {"blur", "heat"}},
      {"transpose_side", &S::transpose_side, {32}, {"transpose"}},
      {"resident_bytes", &S::resident_bytes, {1}, {"softmax"}},
      {"column_width", &S::column_width, {32, 64, 256}, {"column_sums"}},
      {"many_rows", &S::many_rows, {1 << 20}, {"nbody"}},
      {"fold_blocks", &S::fold_blocks, {4, 8, 12, 48}, {"dot", "moments", "max_segment_sum", "column_sums", "cg_step"}},
      {"scatter_blocks", &S::scatter_blocks, {2, 4, 12}, {"histogram", "kmeans_step"}},
      {"bin_bytes", &S::bin_bytes, {2048, 8192, 20480}, {"histogram", "kmeans_step"}},
      {"backoff", &S::backoff, {1, 400, 1000}, {"scan", "filter", "sort"}},
  };
}

struct Settings {
  std::string filter;
  int shrink = 0;
  double budget = 0.1;
  double total_budget = std::numeric_limits<double>::infinity();
  bool emulated = false;
};

/// Gives the seconds for one call under a schedule.
using Timer = std::function<double(const CudaSchedule&)>;

template <class F, class... Inputs>
Timer make_timer(double budget, const F& f, const Inputs&... inputs) {
  const Stream stream(Target::cuda);
  [[maybe_unused]] Random random(1);
  [[maybe_unused]] const auto place = [&](const auto& input) {
    return to_device(make_on_device(input, random, Target::cuda), stream);
  };
  const std::tuple<decltype(place(inputs))...> arguments{place(inputs)...};
  return [=, sizes = sizes_of_inputs(inputs...)](const CudaSchedule& schedule) {
    const auto kernel = specialise(f, sizes, {.target = Target::cuda, .schedule = {.cuda = schedule}}).on(stream);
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
    fmt::print("  {:<16}({})", knob.name, CudaSchedule{}.*knob.number);
    for (const Index value : knob.values) {
      CudaSchedule schedule;
      schedule.*knob.number = value;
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
  for_each_workload(gpu_scale.quartered(settings.shrink), [&](const Workload& workload, const auto& f,
                                                              const auto&... inputs) {
    std::vector<Knob> steering = knobs();
    std::erase_if(steering, [&](const Knob& knob) { return std::ranges::count(knob.workloads, workload.name) == 0; });
    if (steering.empty() || !workload.name.starts_with(settings.filter)) return;
    if (out_of_time()) {
      fmt::print("{}: out of time\n", workload.name);
      return;
    }
    try {
      all_ran &= sweep(workload.name, steering, make_timer(settings.budget, f, inputs...), out_of_time);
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

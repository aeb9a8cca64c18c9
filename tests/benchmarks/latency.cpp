// Measures what a user waits for besides kernels, and prints it as JSON for run.py.
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <vector>

#include <CLI/CLI.hpp>
#include <kiln/kiln.hpp>
#include <nlohmann/json.hpp>

#include "specialise/cpu/backend.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/plan/planner.hpp"
#include "tests/benchmarks/timing.hpp"

namespace kiln::bench {
namespace {

using Json = nlohmann::ordered_json;
using Floats = Code<Vector<float>>;

constexpr Index length = Index{1} << 26;
constexpr auto dot = [](Floats xs, Floats ys) { return sum(xs * ys); };

template <class F>
double median_seconds(int count, const F& f) {
  std::vector<double> samples(count);
  for (double& sample : samples) sample = seconds_of(f);
  return median(samples);
}

/// Everything from the function to its source: all but the compiler.
template <class F>
void trace_and_plan(const F& f, const passes::Sizes& sizes, Target target) {
  const auto backend = target == Target::cuda ? cuda::make_backend({}, false) : cpu::make_backend({}, false);
  plan::make_plan(*reify(f).ir(), {.sizes = sizes}, *backend);
  if (backend->source().empty()) throw InternalError("the back end wrote nothing");
}

/// The first `specialise` of a process, which is cold if the cache on disk is empty, and later ones.
Json first_kernel(const Options& options) {
  to_device(1.0F, options.target).wait();  // The driver starts before the clock does.
  bool from_cache = false;
  const double first = seconds_of([&] { from_cache = specialise(dot, {length, length}, options).report().from_cache; });
  const double again = median_seconds(101, [&] { specialise(dot, {length, length}, options); });
  return {{"first", first}, {"from_cache", from_cache}, {"again", again}};
}

double planning_seconds(int operations, Target target) {
  const auto chain = [operations](Floats xs) {
    return map(xs, [&](Code<float> x) {
      Code<float> y = x;
      for (int done = 0; done < operations; done += 2) y = y * x + static_cast<float>(done);
      return y;
    });
  };
  return median_seconds(3, [&] { trace_and_plan(chain, {{length}}, target); });
}

Index resident_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

/// How much the process grows over 10^5 calls that each allocate a temporary and a result.
Index growth_over_calls(const Options& options) {
  const auto kernel = compile([](Floats xs) { return sort(xs) / sum(xs); }, options);
  const auto xs = to_device(std::vector<float>(64, 1.0F), options.target);
  for (int call = 0; call < 1000; ++call) kernel(xs).wait();
  const Index before = resident_bytes();
  for (int call = 0; call < 100000; ++call) kernel(xs).wait();
  return resident_bytes() - before;
}

/// How many times faster the sums of short rows are for knowing their length.
double gain_from_sizes(Index columns, const Options& options) {
  const auto row_sums = [](Code<Matrix<float>> xs) { return sum(xs, 1); };
  const Index rows = length / 4 / columns;
  const auto xs = to_device(Matrix<float>({rows, columns}, std::vector<float>(rows * columns, 1.0F)), options.target);
  const auto specialised = specialise(row_sums, {{rows, columns}}, options);
  const auto general = compile(row_sums, options);
  const auto sums = specialised(xs);
  const std::vector<Contender> both = {{[&] { specialised.into(sums, xs); }}, {[&] { general.into(sums, xs); }}};
  const std::vector<double> seconds = race(both, [&] { sums.wait(); }, 0.2);
  return seconds[1] / seconds[0];
}

/// The time for 10^5 updates of single elements, in an array of this length that is its own output.
double update_seconds(Index size, const Options& options) {
  const auto bump = [](Floats first) {
    return for_loop(100000, first, [](auto i, auto xs) {
      xs.at(i % 1000) += 1.0F;
      return xs;
    });
  };
  const auto xs = to_device(std::vector<float>(size), options.target);
  const auto kernel = specialise(bump, {size}, options);
  return median_seconds(5, [&] {
    kernel.into(xs, xs);
    xs.wait();
  });
}

Json growth(const Options& options) {
  const double own = seconds_of([&] { trace_and_plan(dot, {{length}, {length}}, options.target); });
  return {{"own_work", own},
          {"planning_1e4", planning_seconds(10000, options.target)},
          {"planning_1e5", planning_seconds(100000, options.target)},
          {"grown_bytes", growth_over_calls(options)},
          {"updates_1e3", update_seconds(1000, options)},
          {"updates_1e7", update_seconds(10000000, options)},
          {"rows_of_3", gain_from_sizes(3, options)},
          {"rows_of_32", gain_from_sizes(32, options)}};
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  std::string target;
  std::string what;
  CLI::App app("Measures the time to a first kernel, or how costs grow.");
  app.add_option("target", target)->required()->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("what", what)->required()->check(CLI::IsMember({"first", "growth"}));
  CLI11_PARSE(app, argc, argv);
  try {
    const kiln::Options options{.target = target == "cuda" ? kiln::Target::cuda : kiln::Target::cpu};
    std::cout << (what == "first" ? kiln::bench::first_kernel(options) : kiln::bench::growth(options)).dump() << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

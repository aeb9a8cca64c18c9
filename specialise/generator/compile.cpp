#include "specialise/generator/compile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <thread>

#include "specialise/cpu/backend.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/jit/compilers.hpp"
#include "specialise/jit/planning.hpp"
#include "specialise/runtime/libraries/library.hpp"
#include "staging/ir/fourier.hpp"

namespace kiln::generator {
namespace {

using runtime::PackedBuild;
using runtime::PackedImage;

bool is_fourier(std::string_view library) { return ir::fourier_routine_called(library).has_value(); }

std::vector<PackedBuild> plan_variants(const ir::Program& program, const Request& request, Target target) {
  Options options = request.options;
  options.target = target;
  std::vector<PackedBuild> builds;
  for (std::size_t variant = 0; variant < request.variants.size(); ++variant) {
    const auto add = [&](jit::Planned planned) {
      builds.push_back({variant, std::move(planned.plan), std::move(planned.source), {}});
    };
    add(jit::plan_with_blas(program, request.variants[variant], options));
    // The user's machine may have no cuBLAS, cuFFT or FFTW. For the CPU, the runtime has a product of its own.
    const std::vector<runtime::Library*> called = libraries_of(builds.back().plan);
    if (target == Target::cuda && !called.empty()) {
      add(jit::plan_for(program, request.variants[variant], options));
    } else if (std::ranges::any_of(called, is_fourier, &runtime::Library::name)) {
      add(jit::plan_with_blas(program, request.variants[variant], options, /*has_fft=*/false));
    }
  }
  return builds;
}

void run_on_all_cores(const std::vector<std::function<void()>>& jobs) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(
      std::min<std::size_t>(std::max(std::thread::hardware_concurrency(), 1U), jobs.size()));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t job = next++; job < jobs.size(); job = next++) jobs[job]();
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace

runtime::Package build_package(const ir::Program& program, const Request& request) {
  runtime::Package package = {.name = request.name, .cpu = plan_variants(program, request, Target::cpu), .cuda = {}};
  if (!request.capabilities.empty()) {
    package.cuda = plan_variants(program, request, Target::cuda);
    package.nvrtc_version = jit::nvrtc_version();
  }

  const bool fast_math = request.options.fast_math;
  const jit::HostCompiler compiler;
  std::vector<std::function<void()>> jobs;
  for (PackedBuild& build : package.cpu) {
    build.images.resize(build.plan.entries.empty() ? 1 : runtime::cpu_levels.size());
    for (int level = 0; level < std::ssize(build.images); ++level) {
      jobs.emplace_back([&, level] {
        const std::vector<std::string> flags = cpu::compiler_flags(fast_math, runtime::cpu_levels.at(level));
        build.images[level] = {.level = level, .bytes = compiler.compile(build.source, flags)};
      });
    }
  }
  for (PackedBuild& build : package.cuda) {
    for (const int capability : request.capabilities) build.images.push_back({.level = capability, .bytes = {}});
    // The oldest GPU's PTX serves every later one, those in the list's gaps too.
    build.images.push_back({.level = request.capabilities.front(), .is_ptx = true, .bytes = {}});
    for (PackedImage& image : build.images) {
      jobs.emplace_back([&] {
        const std::string arch = fmt::format("{}_{}", image.is_ptx ? "compute" : "sm", image.level);
        image.bytes = jit::compile_for_gpu(build.source, cuda::nvrtc_flags(fast_math), arch);
      });
    }
  }
  run_on_all_cores(jobs);
  return package;
}

}  // namespace kiln::generator

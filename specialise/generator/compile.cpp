#include "specialise/generator/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "specialise/cpu/backend.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/jit/compilers.hpp"
#include "specialise/jit/cores.hpp"
#include "specialise/jit/planning.hpp"
#include "specialise/runtime/libraries/library.hpp"
#include "specialise/tuning/advice.hpp"
#include "staging/ir/fourier.hpp"

namespace kiln::generator {
namespace {

using runtime::PackedBuild;
using runtime::PackedImage;

bool is_fourier(std::string_view library) { return ir::fourier_routine_called(library).has_value(); }

/// The advice for each device that has tuned choices for these sizes, and last for all others, whose name is empty.
std::vector<std::pair<std::string, tuning::Advice>> advice_by_device(const Request& request, const passes::Sizes& sizes,
                                                                     const Options& options) {
  if (!request.tuning) return {{"", {}}};
  tuning::Subject subject = tuning::subject_of(request.function, sizes, options, "");
  const tuning::Advice general = advise(*request.tuning, subject, options.schedule);
  std::vector<std::pair<std::string, tuning::Advice>> all;
  tuning::Advice idle;  // For the devices whose choices change nothing, and which so need no build of their own.
  for (const std::string& device : devices_in(*request.tuning, subject)) {
    subject.device = device;
    tuning::Advice advice = advise(*request.tuning, subject, options.schedule);
    if (advice.choices.change_nothing()) {
      append(idle.notes, advice.notes);
    } else {
      all.emplace_back(device, std::move(advice));
    }
  }
  all.emplace_back("", idle.notes.empty() ? general : idle);
  return all;
}

std::vector<PackedBuild> plan_variants(const ir::Program& program, const Request& request, Target target) {
  Options options = request.options;
  options.target = target;
  std::vector<PackedBuild> builds;
  for (std::size_t variant = 0; variant < request.variants.size(); ++variant) {
    const passes::Sizes& sizes = request.variants[variant];
    for (const auto& [device, advice] : advice_by_device(request, sizes, options)) {
      const auto add = [&, model = device](jit::Planned planned) {
        builds.push_back({variant, std::move(planned.plan), std::move(planned.source), {}, model});
      };
      add(jit::plan_with_blas(program, sizes, options, /*has_fft=*/true, advice));
      // The user's machine may have no cuBLAS, cuFFT or FFTW. For the CPU, the runtime has a product of its own.
      const std::vector<runtime::Library*> called = libraries_of(builds.back().plan);
      if (target == Target::cuda && !called.empty()) {
        add(jit::plan_for(program, sizes, options, nullptr, advice));
      } else if (std::ranges::any_of(called, is_fourier, &runtime::Library::name)) {
        add(jit::plan_with_blas(program, sizes, options, /*has_fft=*/false, advice));
      }
    }
  }
  return builds;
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
  jit::run_on_all_cores(jobs);
  return package;
}

}  // namespace kiln::generator

// From a program to a kernel: through the cache in memory, the planner, the cache on disk and a compiler.
#include "specialise/jit/specialise.hpp"

#include <fmt/format.h>

#include <atomic>

#include <kiln/detail/jit.hpp>

#include "specialise/cpu/backend.hpp"
#include "specialise/cpu/parts.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/jit/compilers.hpp"
#include "specialise/jit/cores.hpp"
#include "specialise/jit/disk_cache.hpp"
#include "specialise/jit/files.hpp"
#include "specialise/jit/interpreted.hpp"
#include "specialise/jit/memory_cache.hpp"
#include "specialise/jit/nvrtc.hpp"
#include "specialise/kernels/knobs.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/profile.hpp"
#include "specialise/runtime/shapes.hpp"
#include "specialise/tuning/advice.hpp"

namespace kiln::jit {
namespace {

using runtime::Device;
using runtime::Image;
namespace profile = runtime::profile;

std::string text_of(ir::Location origin) {
  return origin.line == 0 ? "" : fmt::format("{}:{}", origin.file, origin.line);
}

struct Built {
  Image image;
  bool from_cache = false;
};

/// Gives one module's image for any device of its target.
class Builder {
 public:
  Builder(std::string source, bool fast_math, std::string origin)
      : source_(std::move(source)), fast_math_(fast_math), origin_(std::move(origin)) {}

  [[nodiscard]] Built for_device(const Device& device) const {
    if (device.is_host()) return for_host();
    const Device::Properties& gpu = device.properties();
    return for_gpu(fmt::format("sm_{} driver {}", gpu.capability, gpu.driver_version), [&] { return arch_for(gpu); });
  }

  [[nodiscard]] Built for_arch(const std::string& arch) const {
    return for_gpu(arch, [&] { return arch; });
  }

 private:
  [[nodiscard]] Built for_host() const {
    const HostCompiler compiler;
    const std::vector<std::string> flags = cpu::compiler_flags(fast_math_);
    return build(compiler.identity(), cpu_model(), flags,
                 [&] { return compiler.compile_parts(cpu::parts_of_module(source_, core_count()), flags); });
  }

  /// Choosing the arch loads NVRTC, so only a miss does it.
  Built for_gpu(std::string_view machine, const std::function<std::string()>& arch) const {
    const std::vector<std::string> flags = cuda::nvrtc_flags(fast_math_);
    return build(nvrtc::identity(), machine, flags, [&] { return compile_for_gpu(source_, flags, arch()); });
  }

  Built build(std::string_view compiler, std::string_view machine, std::span<const std::string> flags,
              const std::function<std::string()>& compile) const {
    const std::string key = cache_key(source_, flags, compiler, machine);
    const DiskCache cache;
    if (std::optional<Image> image = cache.find(key)) return {std::move(*image), true};
    const profile::Span span({.category = "compile", .name = "compile", .origin = origin_});
    return {cache.store(key, compile()), false};
  }

  std::string source_;
  bool fast_math_;
  std::string origin_;
};

MemoryCache::Kernel make_kernel(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                                Device* device, const tuning::Advice& advice, const std::string& origin) {
  Planned planned = [&] {
    const profile::Span span({.category = "plan", .name = "plan", .origin = origin});
    return plan_for(program, sizes, options, device, advice);
  }();
  auto kernel = std::make_shared<const runtime::Compiled>(build(std::move(planned), options, device, origin));
  if (device != nullptr) kernel->load_on(*device);
  return kernel;
}

/// What the user's tuning file says, if there is one. It is read each time, so a kernel follows its latest contents.
tuning::Advice advice_for(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                          const Device* device) {
  const std::string path = options.tuning.empty() ? environment("KILN_TUNING") : options.tuning;
  if (path.empty()) return {};
  const tuning::TuningFile file = tuning::read_tuning(path);
  tuning::Subject subject =
      tuning::subject_of(tuning::function_hash(program), sizes, options, device != nullptr ? model_of(*device) : "");
  // A kernel for an architecture follows the choices for any GPU of it.
  for (const std::string& model : device == nullptr ? devices_in(file, subject) : std::vector<std::string>()) {
    if (model.ends_with(fmt::format("({})", options.arch))) subject.device = model;
  }
  return advise(file, subject, options.schedule);
}

/// Holding NVRTC against the GPU loads it, which a hit in the disk cache need not. So it waits for a first failure.
std::atomic<bool> gpu_has_failed = false;

/// Unless it was asked for, a GPU is of no use without an NVRTC that suits it and its driver.
Target target_for(Target target) {
  const Target resolved = runtime::resolve(target);
  if (resolved != Target::cuda || runtime::requested(target) != Target::automatic) return resolved;
  try {
    nvrtc::identity();
    if (gpu_has_failed) arch_for(runtime::default_gpu().properties());
    return Target::cuda;
  } catch (const Error&) {
    return Target::cpu;
  }
}

std::string setting_for(Target target, const Device* device) {
  std::string setting =
      fmt::format("{}\n{}", static_cast<const void*>(device), target == Target::cuda ? nvrtc::identity() : "");
  for (const char* name : {"KILN_CXX", "CXX", "PATH", "KILN_CACHE_DIR", "KILN_DUMP"}) {
    setting += '\0' + environment(name);
  }
  return setting;
}

/// The target is `cpu` or `cuda`.
detail::ErasedKernel find_or_make(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                                  ir::Location origin) {
  const bool for_arch = options.target == Target::cuda && !options.arch.empty();
  Device* const device = for_arch ? nullptr : &runtime::device_of(options.target);
  const tuning::Advice advice = advice_for(program, sizes, options, device);
  const auto make = [&] { return make_kernel(program, sizes, options, device, advice, text_of(origin)); };
  // The cache would keep a user's library from ever being deinitialised.
  if (!program.libraries.empty()) return {.executable = make(), .origin = origin};
  const auto [kernel, was_there] = memory_cache().find_or_make(
      {ir::identity_of(program), sizes, options, setting_for(options.target, device), advice}, make);
  return {.executable = kernel, .from_cache = was_there, .origin = origin};
}

}  // namespace

runtime::Compiled::Parts build(Planned planned, const Options& options, Device* device, const std::string& origin) {
  Builder builder(planned.source, options.fast_math, origin);
  Built first = device != nullptr ? builder.for_device(*device) : builder.for_arch(options.arch);
  const bool from_cache = first.from_cache;
  const auto image_for = [builder = std::move(builder), image = std::move(first.image), device,
                          arch = options.arch](const Device& asked) {
    const bool suits =
        device != nullptr ? &asked == device : arch == fmt::format("sm_{}", asked.properties().capability);
    return suits ? image : builder.for_device(asked).image;
  };
  return {std::move(planned.plan), options.target, std::move(planned.source), image_for, from_cache};
}

detail::ErasedKernel on_usable_target(const Options& options,
                                      const std::function<detail::ErasedKernel(const Options&)>& make) {
  Options resolved = options;
  resolved.target = target_for(options.target);
  try {
    return make(resolved);
  } catch (const Error&) {
    if (resolved.target != Target::cuda) throw;
    gpu_has_failed = true;
    resolved.target = target_for(options.target);
    if (resolved.target == Target::cuda) throw;
  }
  return make(resolved);
}

}  // namespace kiln::jit

namespace kiln::detail {

ErasedKernel interpret(std::shared_ptr<const ir::Program> program) try {
  passes::Sizes sizes = jit::all_sizes(program->signature);
  return {.executable = jit::make_interpreted(std::move(program), std::move(sizes))};
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

ErasedKernel make_kernel(std::shared_ptr<const ir::Program> program, const Sizes* sizes, const Options& options,
                         ir::Location origin) try {
  kernels::validate(options.schedule);  // The interpreter has no use for it, but all targets give the same errors.
  const ir::Signature& signature = program->signature;
  passes::Sizes bound = sizes != nullptr ? jit::checked_sizes(signature, *sizes, origin) : jit::all_sizes(signature);
  return jit::on_usable_target(options, [&](const Options& resolved) -> ErasedKernel {
    if (resolved.target != Target::reference) return jit::find_or_make(*program, bound, resolved, origin);
    passes::result_sizes(*program, bound);  // Throws what the sizes make certain, as the planner would.
    return {.executable = jit::make_interpreted(std::move(program), std::move(bound)), .origin = origin};
  });
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

TraceTimer::TraceTimer(ir::Location origin) : origin_(origin) {
  if (runtime::profile::enabled()) start_ = runtime::profile::Clock::now().time_since_epoch().count();
}

TraceTimer::~TraceTimer() {
  if (start_ == 0) return;
  using runtime::profile::Clock;
  const Clock::time_point start{Clock::duration(start_)};
  runtime::profile::record({.category = "trace", .name = "trace", .origin = jit::text_of(origin_)}, start,
                           Clock::now() - start);
}

}  // namespace kiln::detail

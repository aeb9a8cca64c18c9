// From a program to a kernel: through the cache in memory, the planner, the cache on disk and a compiler.
#include <fmt/core.h>

#include <kiln/detail/jit.hpp>

#include "specialise/cpu/backend.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/jit/compilers.hpp"
#include "specialise/jit/disk_cache.hpp"
#include "specialise/jit/files.hpp"
#include "specialise/jit/interpreted.hpp"
#include "specialise/jit/memory_cache.hpp"
#include "specialise/jit/nvrtc.hpp"
#include "specialise/jit/planning.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/profile.hpp"
#include "specialise/runtime/shapes.hpp"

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
    return build(compiler.identity(), cpu_model(), flags, [&] { return compiler.compile(source_, flags); });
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

/// `device` is null if the kernel is for `options.arch`, and so may never run here.
MemoryCache::Kernel make_kernel(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                                Device* device, const std::string& origin) {
  Planned planned = [&] {
    const profile::Span span({.category = "plan", .name = "plan", .origin = origin});
    return plan_for(program, sizes, options, device);
  }();
  Builder builder(planned.source, options.fast_math, origin);
  Built first = device != nullptr ? builder.for_device(*device) : builder.for_arch(options.arch);
  const bool from_cache = first.from_cache;
  const auto image_for = [builder = std::move(builder), image = std::move(first.image), device,
                          arch = options.arch](const Device& asked) {
    const bool suits =
        device != nullptr ? &asked == device : arch == fmt::format("sm_{}", asked.properties().capability);
    return suits ? image : builder.for_device(asked).image;
  };
  auto kernel = std::make_shared<const runtime::Compiled>(runtime::Compiled::Parts{
      std::move(planned.plan), options.target, std::move(planned.source), image_for, from_cache});
  if (device != nullptr) kernel->load_on(*device);
  return kernel;
}

/// Unless it was asked for, a GPU is of no use without NVRTC.
Target target_for(Target target) {
  if (runtime::requested(target) != Target::automatic || runtime::gpus().empty()) return runtime::resolve(target);
  try {
    nvrtc::identity();
    return Target::cuda;
  } catch (const CompileError&) {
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

/// The cache would keep such a library from ever being deinitialised.
bool calls_users_library(const ir::Graph& graph) {
  for (std::size_t k = 0; k < graph.size(); ++k) {
    const auto* call = std::get_if<ir::LibraryCall>(&graph[static_cast<ir::Value>(k)].kind);
    if (call != nullptr && call->library.handle) return true;
  }
  return false;
}

}  // namespace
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
  const ir::Signature& signature = program->signature;
  passes::Sizes bound = sizes != nullptr ? jit::checked_sizes(signature, *sizes, origin) : jit::all_sizes(signature);
  Options resolved = options;
  resolved.target = jit::target_for(options.target);
  if (resolved.target == Target::reference) {
    passes::result_sizes(*program, bound);  // Throws what the sizes make certain, as the planner would.
    return {.executable = jit::make_interpreted(std::move(program), std::move(bound)), .origin = origin};
  }

  const bool for_arch = resolved.target == Target::cuda && !options.arch.empty();
  runtime::Device* const device = for_arch ? nullptr : &runtime::device_of(resolved.target);
  const auto make = [&] { return jit::make_kernel(*program, bound, resolved, device, jit::text_of(origin)); };
  if (jit::calls_users_library(program->graph)) return {.executable = make(), .origin = origin};
  const auto [kernel, was_there] = jit::memory_cache().find_or_make(
      {ir::identity_of(*program), bound, resolved, jit::setting_for(resolved.target, device)}, make);
  return {.executable = kernel, .from_cache = was_there, .origin = origin};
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

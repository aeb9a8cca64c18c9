#include "specialise/runtime/embedded/embedded.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <kiln/detail/embedding.hpp>
#include <kiln/detail/struct_members.hpp>

#include "specialise/runtime/cuda/compatibility.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/libraries/library.hpp"
#include "specialise/runtime/shapes.hpp"
#include "specialise/runtime/storage.hpp"

namespace kiln::runtime {
namespace {

using detail::Operand;

bool accepts(const Plan& plan, std::span<const Operand> arguments) {
  auto next = arguments.begin();
  return std::ranges::all_of(plan.parameters, [&](const ParameterBinding& parameter) {
    if (parameter.sizes.empty()) return true;
    while (next->rank == 0) ++next;
    return fits(next++->shape(), parameter.sizes);
  });
}

/// The shapes of the arrays among `ports`, as "[2, 3] [3]".
template <class Ports, class ShapeOf>
std::string shapes_text(const Ports& ports, ShapeOf shape_of) {
  std::string text;
  for (const auto& port : ports) {
    const std::span<const Index> shape = std::invoke(shape_of, port);
    if (!shape.empty()) text += (text.empty() ? "" : " ") + shape_text(shape, true);
  }
  return text;
}

}  // namespace

int cpu_level() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return 2;
  if (__builtin_cpu_supports("x86-64-v3")) return 1;
#endif
  return 0;
}

const PackedImage* image_for_gpu(std::span<const PackedImage> images, int nvrtc_version,
                                 const Device::Properties& gpu) {
  const PackedImage* best = nullptr;
  for (const PackedImage& image : images) {
    const GpuCode code = {.capability = image.level, .is_ptx = image.is_ptx, .nvrtc_version = nvrtc_version};
    if (!code.suits_gpu(gpu.capability) || !code.suits_driver(gpu.driver_version)) continue;
    if (best == nullptr || !image.is_ptx) best = &image;
  }
  return best;
}

Embedded::Embedded(Package package, int level) : package_(std::move(package)) {
  const auto compiled = [](PackedBuild& build, Target target, auto image_for) {
    std::vector<Library*> libraries = libraries_of(build.plan);
    return Build{std::make_unique<Compiled>(
                     Compiled::Parts{std::move(build.plan), target, std::move(build.source), image_for, true}),
                 std::move(libraries), build.device};
  };
  for (PackedBuild& build : package_.cpu) {
    const PackedImage& image = build.images[std::min<std::size_t>(level, build.images.size() - 1)];
    cpu_.push_back(compiled(build, Target::cpu, [&image](const Device& /*host*/) { return Image{image.bytes}; }));
  }
  for (PackedBuild& build : package_.cuda) {
    const auto image_for = [this, position = cuda_.size()](const Device& gpu) {
      return gpu_image(position, gpu.properties());
    };
    cuda_.push_back(compiled(build, Target::cuda, image_for));
  }
}

Image Embedded::gpu_image(std::size_t build, const Device::Properties& gpu) const {
  const std::vector<PackedImage>& images = package_.cuda[build].images;
  if (const PackedImage* image = image_for_gpu(images, package_.nvrtc_version, gpu)) return {image->bytes};
  throw DeviceError(fmt::format(
      "{} was built with CUDA {} for sm_{} and later, but {} is an sm_{} with a driver for CUDA {}: update the driver, "
      "or give the generator --arch sm_{}",
      package_.name, cuda_version_text(package_.nvrtc_version), images.front().level, gpu.name, gpu.capability,
      cuda_version_text(gpu.driver_version), gpu.capability));
}

bool Embedded::needs_only_extents() const {
  return std::ranges::all_of(signature().results, [](const ir::Port& port) { return port.rank == 0; }) &&
         std::ranges::all_of(
             cpu_, [](const Build& build) { return build.code->plan().entries.empty() && build.libraries.empty(); });
}

bool Embedded::Build::suits_device_of(const Invocation& invocation) const {
  if (libraries.empty() && model.empty()) return true;
  Device& device = code->target() == Target::cuda ? choose_queue(Target::cuda, invocation).device() : host();
  if (!model.empty() && model != model_of(device)) return false;
  return std::ranges::none_of(libraries, [&](Library* library) { return library->obstacle_on(device).has_value(); });
}

bool Embedded::has_code_for(const Device& device) const {
  if (device.is_host()) return true;
  return !cuda_.empty() &&
         image_for_gpu(package_.cuda.front().images, package_.nvrtc_version, device.properties()) != nullptr;
}

bool Embedded::runs_on(Target other) const {
  if (other != Target::cuda) return other == Target::cpu;
  return !cuda_.empty() && !gpus().empty() && has_code_for(default_gpu());
}

Target Embedded::target() const {
  if (const Target named = requested(Target::automatic); named != Target::automatic) return named;
  return runs_on(Target::cuda) ? resolve(Target::automatic) : Target::cpu;
}

Target Embedded::target_for(const Invocation& invocation) const {
  if (invocation.target != Target::automatic) return invocation.target;
  const Device* place = invocation.queue != nullptr ? &invocation.queue->device() : nullptr;
  for (const Operand& argument : invocation.arguments) {
    if (place == nullptr && argument.storage != nullptr) place = &argument.storage->device();
  }
  if (place == nullptr) return target();
  if (has_code_for(*place)) return place->properties().target;
  // A CPU kernel can take a GPU's arrays too, by copying them.
  return requested(Target::automatic) == Target::cuda ? Target::cuda : Target::cpu;
}

const Embedded::Builds& Embedded::builds(Target target) const {
  if (target == Target::reference) {
    throw DeviceError(fmt::format("{} is an embedded kernel, which has no interpreter: set KILN_TARGET to cpu or cuda",
                                  package_.name));
  }
  if (target == Target::cuda && cuda_.empty()) {
    throw DeviceError(
        fmt::format("{} was built for the CPU alone: run its generator where NVRTC is installed", package_.name));
  }
  return target == Target::cuda ? cuda_ : cpu_;
}

const Compiled& Embedded::first_build() const {
  return *std::ranges::find_if(builds(target()), [](const Build& build) { return build.suits_device_of({}); })->code;
}

// The caller's structs are only declared in the generated header, so they may not be those that the generator saw.
void Embedded::check_layouts(std::span<const ir::Port> ports, std::span<const Operand> operands) const {
  auto port = ports.begin();
  std::size_t scalars = 0;  // Of that port, which a tuple's several operands share.
  bool same = true;
  for (const Operand& operand : operands) {
    const detail::Layout& layout = *operand.layout;
    for (const ir::Field& field : layout.fields) {
      for (; port != ports.end() && scalars == port->fields.size(); ++port) scalars = 0;
      same = same && port != ports.end() && port->rank == operand.rank && port->fields[scalars].type == field.type &&
             (operand.rank == 0 || (port->stride == layout.stride && port->fields[scalars].offset == field.offset));
      if (same) ++scalars;
    }
  }
  for (; port != ports.end() && scalars == port->fields.size(); ++port) scalars = 0;
  if (!same || port != ports.end()) {
    throw Error(
        fmt::format("{} was generated for a struct with another layout: run the generator again", package_.name));
  }
}

void Embedded::call(const Invocation& invocation) const {
  check_layouts(signature().parameters, invocation.arguments);
  check_layouts(signature().results, invocation.outputs);
  const Builds& candidates = builds(target_for(invocation));
  for (const Build& build : candidates) {
    if (accepts(build.code->plan(), invocation.arguments) && build.suits_device_of(invocation)) {
      build.code->call(invocation);
      return;
    }
  }
  std::vector<std::string> built;
  for (const Build& build : candidates)
    built.push_back(shapes_text(build.code->plan().parameters, &ParameterBinding::sizes));
  built.erase(std::unique(built.begin(), built.end()),
              built.end());  // A variant may have several builds.
  throw ShapeError(fmt::format("{}: called with the shapes {}, but built for {}", package_.name,
                               shapes_text(invocation.arguments, &Operand::shape), fmt::join(built, " or ")));
}

}  // namespace kiln::runtime

namespace kiln::detail {

// Never destroyed, so that the destructors of a user's globals can still call it.
const ErasedKernel& load_embedded(std::string_view package) {
  return *new ErasedKernel{std::make_shared<const runtime::Embedded>(runtime::unpack(package))};
}

void require_same_members(std::string_view entry, std::string_view generated, std::string_view callers) {
  if (callers.empty() || callers == generated) return;
  throw Error(fmt::format(
      "{} was generated for a struct with another layout, {}, but is called with {}: run the generator again", entry,
      generated, callers));
}

}  // namespace kiln::detail

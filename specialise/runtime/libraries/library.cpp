#include "specialise/runtime/libraries/library.hpp"

#include <fmt/format.h>

#include <numeric>

#include <kiln/detail/host_memory.hpp>
#include <kiln/error.hpp>

#include "specialise/runtime/cuda/device.hpp"
#include "specialise/runtime/profile.hpp"

namespace kiln::runtime {
namespace {

LibraryDevice describe(const Device& device) { return {device.properties().target, device.properties().ordinal}; }

/// CUDA aligns its own types to their size, up to 16 bytes, where C++ aligns only to a member's. So a view that is
/// right for `std::complex<double>` may be one that a library cannot load as `cuDoubleComplex`.
bool is_aligned_for_cuda(const LibraryArray& array, const ir::Port& port) {
  return port.rank == 0 || reinterpret_cast<std::uintptr_t>(array.data) % std::gcd(port.stride, 16U) == 0;
}

std::size_t bytes_in(const LibraryArray& array, const ir::Port& port) {
  return detail::count_bytes("library_call", array.shape, port.stride);
}

}  // namespace

Library::~Library() {
  for (auto& [device, entry] : devices_) {
    if (!entry.asked || entry.obstacle || !hooks_.deinit) continue;
    const auto deinit = [this, state = entry.state] { hooks_.deinit(state); };
    if (device->is_host()) {
      deinit();
    } else {
      auto& gpu = static_cast<CudaDevice&>(*device);
      gpu.clean_up([&] {
        gpu.driver().ctx_synchronize();  // Its last launches may still be running.
        deinit();
      });
    }
  }
}

Library::OnDevice& Library::entry_for(Device& device) {
  const std::scoped_lock lock(mutex_);
  return devices_[&device];
}

void Library::initialise(OnDevice& entry, Device& device) const {
  if (entry.asked) return;
  try {
    if (!hooks_.launch) throw LibraryUnavailable("it has no launch function");
    std::optional<CudaDevice::Scope> scope;
    if (!device.is_host()) scope.emplace(static_cast<CudaDevice&>(device));
    if (hooks_.init) entry.state = hooks_.init(device);
  } catch (const LibraryUnavailable& refusal) {
    entry.obstacle = refusal.what();
  }
  entry.asked = true;
}

std::optional<std::string> Library::obstacle_on(Device& device) {
  OnDevice& entry = entry_for(device);
  const std::scoped_lock lock(entry.mutex);
  initialise(entry, device);
  return entry.obstacle;
}

void Library::launch(Queue& queue, Arrays arguments, Arrays results) {
  Device& device = queue.device();
  OnDevice& entry = entry_for(device);
  const std::scoped_lock lock(entry.mutex);
  initialise(entry, device);
  if (entry.obstacle) {
    throw LibraryUnavailable(
        fmt::format("the library \"{}\" cannot be used on {}: {}", name_, device.properties().name, *entry.obstacle));
  }
  const profile::Span span({.category = "kernel", .name = name_});
  if (device.is_host()) {
    hooks_.launch(entry.state, queue, arguments, results);
  } else {
    launch_on_gpu(entry.state, queue, arguments, results);
  }
}

/// An array that is not aligned for CUDA's types is replaced by a copy for the length of the call.
void Library::launch_on_gpu(void* state, Queue& queue, Arrays arguments, Arrays results) const {
  const CudaDevice::Scope scope(static_cast<CudaDevice&>(queue.device()));
  Few<Block, 4> copies;
  const auto aligned = [&](Arrays arrays, std::span<const ir::Port> ports) {
    Few<LibraryArray> given(arrays.begin(), arrays.end());
    for (std::size_t k = 0; k < given.size(); ++k) {
      if (is_aligned_for_cuda(given[k], ports[k])) continue;
      given[k].data =
          copies.emplace_back(queue.device().pool().allocate(bytes_in(given[k], ports[k]), queue)).address();
    }
    return given;
  };
  const auto copy_replaced = [&](Arrays to, Arrays from, std::span<const ir::Port> ports) {
    for (std::size_t k = 0; k < to.size(); ++k) {
      if (to[k].data != from[k].data) queue.copy({to[k].data, from[k].data, bytes_in(to[k], ports[k])});
    }
  };
  const Few<LibraryArray> inputs = aligned(arguments, signature_.parameters);
  const Few<LibraryArray> outputs = aligned(results, signature_.results);
  copy_replaced({inputs.data(), inputs.size()}, arguments, signature_.parameters);
  hooks_.launch(state, queue, {inputs.data(), inputs.size()}, {outputs.data(), outputs.size()});
  copy_replaced(results, {outputs.data(), outputs.size()}, signature_.results);
}

}  // namespace kiln::runtime

namespace kiln::detail {

std::shared_ptr<runtime::Library> make_library(std::string name, ir::Signature signature, LibraryHooks users) {
  using runtime::Library;
  Library::Hooks hooks = {.init = {}, .deinit = std::move(users.deinit), .launch = {}};
  if (users.init) {
    hooks.init = [init = std::move(users.init)](runtime::Device& device) { return init(runtime::describe(device)); };
  }
  if (users.launch) {
    hooks.launch = [launch = std::move(users.launch)](void* state, runtime::Queue& queue, Library::Arrays arguments,
                                                      Library::Arrays results) {
      launch({runtime::describe(queue.device()), state, queue.native(), arguments, results});
    };
  }
  return std::make_shared<Library>(std::move(name), std::move(signature), std::move(hooks));
}

}  // namespace kiln::detail

#include "specialise/runtime/library.hpp"

#include <fmt/core.h>

#include <kiln/error.hpp>

#include "specialise/runtime/cuda_device.hpp"
#include "specialise/runtime/profile.hpp"

namespace kiln::runtime {
namespace {

LibraryDevice describe(const Device& device) { return {device.properties().target, device.properties().ordinal}; }

template <class F>
void in_context(Device& device, const F& f) {
  std::optional<CudaDevice::Scope> scope;
  if (!device.is_host()) scope.emplace(static_cast<CudaDevice&>(device));
  f();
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
    if (hooks_.init) in_context(device, [&] { entry.state = hooks_.init(describe(device)); });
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

void Library::launch(Queue& queue, std::span<const LibraryArray> arguments, std::span<const LibraryArray> results) {
  Device& device = queue.device();
  OnDevice& entry = entry_for(device);
  const std::scoped_lock lock(entry.mutex);
  initialise(entry, device);
  if (entry.obstacle) {
    throw LibraryUnavailable(
        fmt::format("the library \"{}\" cannot be used on {}: {}", name_, device.properties().name, *entry.obstacle));
  }
  const profile::Span span({.category = "kernel", .name = name_});
  in_context(device, [&] { hooks_.launch({describe(device), entry.state, queue.native(), arguments, results}); });
}

}  // namespace kiln::runtime

std::shared_ptr<kiln::runtime::Library> kiln::detail::make_library(std::string name, LibraryHooks hooks) {
  return std::make_shared<runtime::Library>(std::move(name), std::move(hooks));
}

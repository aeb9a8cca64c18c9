// The public face of the engine.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include <kiln/scheduler.hpp>

#include "specialise/jobs/engine.hpp"
#include "specialise/runtime/devices.hpp"

namespace kiln {
namespace {

/// The rest of a GPU is for its context, and for scratch whose size only a call can tell.
DeviceInfo describe(const runtime::Device& device) {
  const runtime::Device::Properties& properties = device.properties();
  return {.target = properties.target,
          .ordinal = properties.ordinal,
          .name = device.is_host() ? "the CPU" : properties.name,
          .processors = device.workers(),
          .capability = properties.capability,
          .memory_bytes = properties.memory_bytes,
          .budget_bytes = device.is_host() ? properties.memory_bytes : properties.memory_bytes / 8 * 7};
}

std::shared_ptr<jobs::Engine> make_engine(const std::vector<DeviceInfo>& chosen, const Options& options) try {
  if (chosen.empty()) throw DeviceError("a scheduler needs at least one device");
  std::vector<runtime::Device*> devices;
  std::vector<DeviceInfo> described;
  for (const DeviceInfo& info : chosen) {
    runtime::Device& device = runtime::device_of(info.target, info.ordinal);
    described.push_back(describe(device));
    described.back().budget_bytes = info.budget_bytes;
    if (std::ranges::count(devices, &device) > 0) {
      throw DeviceError(fmt::format("a scheduler's devices must differ, but {} is there twice", described.back().name));
    }
    devices.push_back(&device);
  }
  const auto destroy = [](const jobs::Engine* engine) {
    if (!engine->is_inherited()) delete engine;
  };
  return {new jobs::Engine(devices, std::move(described), options), destroy};
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

jobs::Engine& usable(jobs::Engine& engine) {
  if (!engine.is_inherited()) return engine;
  throw DeviceError(
      "this Scheduler was made before fork, which did not copy its threads: wait for its jobs in the parent, and make "
      "a new Scheduler in the child");
}

}  // namespace

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all;
  for (const runtime::Device* gpu : runtime::own_gpus()) all.push_back(describe(*gpu));
  all.push_back(describe(runtime::host()));
  return all;
}

std::ostream& operator<<(std::ostream& out, const DeviceInfo& device) { return out << device.name; }

std::ostream& operator<<(std::ostream& out, const Job::Times& times) {
  return out << fmt::format("queued {:.3f} ms, upload {:.3f} ms, compute {:.3f} ms, download {:.3f} ms",
                            times.queued.count() * 1e3, times.upload.count() * 1e3, times.compute.count() * 1e3,
                            times.download.count() * 1e3);
}

jobs::Engine& Job::engine() const {
  if (!engine_) throw Error("this Job is empty; assign it the result of submit");
  return usable(*engine_);
}

void Job::wait() const { engine().wait(task_); }

DeviceInfo Job::device() const { return engine().device_of(task_); }

Job::Times Job::times() const { return engine().times_of(task_); }

Scheduler::Scheduler(const std::vector<DeviceInfo>& devices, const Options& options)
    : engine_(make_engine(devices, options)) {}

Scheduler::~Scheduler() {
  if (!engine_->is_inherited()) engine_->stop();
}

void Scheduler::wait() { usable(*engine_).wait_for_all(); }

const std::vector<DeviceInfo>& Scheduler::devices() const { return engine_->devices(); }

void Scheduler::Pinned::catch_up() const { usable(*scheduler_->engine_).catch_up(); }

void Scheduler::Pinned::fetch(std::span<const std::byte> variable) const {
  const auto begin = reinterpret_cast<std::uintptr_t>(variable.data());
  usable(*scheduler_->engine_).wait_for_writers({begin, begin + variable.size()});
}

Job Scheduler::Pinned::start(detail::Submission submission) const try {
  return {scheduler_->engine_, usable(*scheduler_->engine_).submit(std::move(submission), {target_, ordinal_})};
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

}  // namespace kiln

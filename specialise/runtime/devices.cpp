#include "specialise/runtime/devices.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <ostream>

#include <kiln/error.hpp>
#include <kiln/stream.hpp>

#include "specialise/runtime/cuda/compatibility.hpp"
#include "specialise/runtime/cuda/device.hpp"
#include "specialise/runtime/shapes.hpp"

namespace kiln::runtime {
namespace {

/// What one look for GPUs has found.
struct Survey {
  std::vector<Device*> gpus;
  std::string why_none;
  Birthplace birthplace;

  /// Whether these are the GPUs of a process from which this one was forked.
  [[nodiscard]] bool is_inherited() const { return !gpus.empty() && !birthplace.is_here(); }
};

/// Never destroyed, and keeps every survey, since arrays and kernels point to their devices.
struct Surveys {
  std::mutex mutex;
  std::deque<Survey> all;
  std::atomic<const Survey*> current = nullptr;
  std::atomic<Sharing> sharing = Sharing{};
};

Surveys& surveys() {
  static auto* const instance = new Surveys;
  return *instance;
}

/// A failure is remembered so that `automatic` stays cheap, but those who `insist` on a GPU ask again.
const Survey& survey(bool insist) {
  Surveys& state = surveys();
  const auto suffices = [&](const Survey* known) { return known != nullptr && !(insist && known->gpus.empty()); };
  if (const Survey* known = state.current; suffices(known)) return *known;

  const std::scoped_lock lock(state.mutex);
  const Survey* known = state.current;
  if (suffices(known)) return *known;
  Survey found;
  try {
    found.gpus = find_cuda_devices(cu::driver());
  } catch (const DeviceError& error) {
    found.why_none = error.what();
  }
  if (known == nullptr || known->why_none != found.why_none) state.current = &state.all.emplace_back(std::move(found));
  return *state.current;
}

/// The host, and the GPUs that have ever been found. It starts no driver.
std::vector<Device*> known_devices() {
  std::vector<Device*> devices = {&host()};
  const std::scoped_lock lock(surveys().mutex);
  for (const Survey& found : surveys().all) devices.insert(devices.end(), found.gpus.begin(), found.gpus.end());
  return devices;
}

CudaDevice& as_gpu(Device& device) { return static_cast<CudaDevice&>(device); }

/// The GPU that the caller's own CUDA code is using, else the default one. Asking any other would start a context
/// there, which takes hundreds of megabytes.
CudaDevice& callers_gpu() {
  for (Device* device : gpus()) {
    if (as_gpu(*device).is_current()) return as_gpu(*device);
  }
  return as_gpu(default_gpu());
}

std::shared_ptr<Queue> new_queue(Target target, std::optional<int> ordinal) try {
  return device_of(target, ordinal).make_queue();
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

}  // namespace

std::span<Device* const> gpus() {
  const Survey& found = survey(false);
  return found.is_inherited() ? std::span<Device* const>() : found.gpus;
}

Device& gpu(int ordinal) {
  const Survey& found = survey(true);
  if (found.gpus.empty()) throw DeviceError("there is no usable GPU: " + found.why_none);
  if (found.is_inherited()) throw DeviceError(fmt::format("there is no usable GPU: {}", after_fork));
  if (ordinal < 0 || ordinal >= std::ssize(found.gpus)) {
    throw DeviceError(fmt::format("there is no GPU {}: this machine has {}", ordinal, found.gpus.size()));
  }
  return *found.gpus[ordinal];
}

void share_gpus(Sharing sharing) { surveys().sharing = sharing; }

std::vector<Device*> own_gpus() {
  const std::span<Device* const> all = gpus();
  if (all.empty()) return {};
  const Sharing sharing = surveys().sharing;
  std::vector<Device*> own;
  for (std::size_t k = sharing.position % all.size(); k < all.size(); k += sharing.processes) own.push_back(all[k]);
  return own;
}

Device& default_gpu() {
  const auto count = static_cast<int>(survey(true).gpus.size());
  return gpu(count == 0 ? 0 : surveys().sharing.load().position % count);
}

void forget_gpus() { surveys().current = nullptr; }

Target requested(Target target) {
  if (target != Target::automatic) return target;
  const char* name = std::getenv("KILN_TARGET");
  if (name == nullptr || *name == '\0') return target;
  for (const Target known : {Target::automatic, Target::cuda, Target::cpu, Target::reference}) {
    if (name_of(known) == name) return known;
  }
  throw DeviceError(fmt::format("KILN_TARGET is \"{}\", but it must be cuda, cpu or reference", name));
}

Target resolve(Target target) {
  target = requested(target);
  if (target != Target::automatic) return target;
  if (gpus().empty()) return Target::cpu;
  CudaDevice& first = as_gpu(default_gpu());
  return first.properties().capability >= oldest_capability && first.starts() ? Target::cuda : Target::cpu;
}

Device& device_of(Target target, std::optional<int> ordinal) {
  if (resolve(target) == Target::cuda) return ordinal ? gpu(*ordinal) : default_gpu();
  if (ordinal.value_or(0) != 0)
    throw DeviceError(fmt::format("there is no device {}: the host is a single device", *ordinal));
  return host();
}

Device& owner_of(const void* address) {
  // After a `fork` no one can say whose an address is, so `gpu` throws rather than let the CPU read a GPU's memory.
  if (address == nullptr || survey(false).gpus.empty()) return host();
  const std::optional<int> ordinal = as_gpu(gpu(0)).ordinal_of(address);
  return ordinal ? gpu(*ordinal) : host();
}

std::shared_ptr<Queue> borrow_stream(CUstream_st* stream) try {
  if (stream == nullptr) return (gpus().empty() ? host() : callers_gpu()).default_queue().shared_from_this();
  if (auto queue = callers_gpu().try_borrow(stream)) return queue;
  for (Device* device : gpus()) {
    if (auto queue = as_gpu(*device).try_borrow(stream)) return queue;
  }
  throw DeviceError("the stream does not belong to a GPU's primary context, which is the one that kiln uses");
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

std::string cuda_version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace kiln::runtime

namespace kiln {

std::string_view name_of(Target target) {
  constexpr std::array<std::string_view, 4> names = {"automatic", "cuda", "cpu", "reference"};
  return names.at(static_cast<std::size_t>(target));
}

std::ostream& operator<<(std::ostream& out, Target target) { return out << name_of(target); }

Stream::Stream(Target target) : queue_(runtime::new_queue(target, {})) {}

Stream::Stream(Target target, int device) : queue_(runtime::new_queue(target, device)) {}

Stream::Stream(CUstream_st* borrowed) : queue_(runtime::borrow_stream(borrowed)) {}

void Stream::wait() const {
  queue_->seal();  // The caller's own work on a borrowed stream counts too.
  queue_->wait();
}

CUstream_st* Stream::native() const { return queue_->native(); }

std::size_t pooled_bytes() {
  std::size_t total = 0;
  for (const runtime::Device* device : runtime::known_devices()) total += device->idle_bytes();
  return total;
}

void trim_memory() {
  for (runtime::Device* device : runtime::known_devices()) device->trim();
}

}  // namespace kiln

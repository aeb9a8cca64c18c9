#include "specialise/runtime/cuda/device.hpp"

#include <fmt/format.h>

#include <kiln/error.hpp>

namespace kiln::runtime {

CudaDevice::Scope::Scope(CudaDevice& device) : driver_(device.driver()) {
  device.require_not_forked();
  cu::Context own = device.context();
  cu::Context current = nullptr;
  device.check(driver_.ctx_get_current(&current), "asking for the current context");
  if (current == own) return;
  device.check(driver_.ctx_set_current(own), "entering the GPU's context");
  if (device.must_restore(current)) restore_ = current;
}

CudaDevice::Scope::~Scope() {
  if (restore_) driver_.ctx_set_current(*restore_);
}

CudaDevice::CudaDevice(const cu::Driver& driver, int handle, const Properties& properties, int multiprocessors)
    : Device(properties, 0, properties.memory_bytes / 2),
      driver_(driver),
      handle_(handle),
      multiprocessors_(multiprocessors),
      default_queue_(make_cuda_queue(*this, StreamKind::legacy)) {}

void CudaDevice::require_not_forked() const {
  if (!birthplace_.is_here()) throw DeviceError(fmt::format("{} cannot be used: {}", properties().name, after_fork));
}

cu::Context CudaDevice::context() {
  if (cu::Context known = context_.load(std::memory_order_acquire)) return known;
  const std::scoped_lock lock(mutex_);
  if (context_ == nullptr) {
    cu::Context retained = nullptr;
    check(driver_.device_primary_ctx_retain(&retained, handle_), "starting the GPU");
    context_ = retained;
  }
  return context_;
}

// Trying takes long, so only those who insist on the GPU try again.
bool CudaDevice::starts() try {
  if (!failed_to_start_) context();
  return context_ != nullptr;
} catch (const DeviceError&) {
  failed_to_start_ = true;
  return false;
}

bool CudaDevice::is_current() const {
  int current = 0;
  return driver_.ctx_get_device(&current) == cu::Result::success && current == handle_;
}

std::shared_ptr<Queue> CudaDevice::make_queue() { return make_cuda_queue(*this, StreamKind::owned); }

std::unique_ptr<Module> CudaDevice::load(const Image& image, std::span<const Entry> entries) {
  return load_cuda_module(*this, image, entries);
}

std::byte* CudaDevice::allocate(std::size_t bytes) {
  const Scope scope(*this);
  cu::Address address = 0;
  const cu::Result result = driver_.mem_alloc(&address, bytes);
  if (result == cu::Result::out_of_memory) return nullptr;
  if (result != cu::Result::success) check(result, fmt::format("allocating {} bytes", bytes));
  return reinterpret_cast<std::byte*>(address);
}

void CudaDevice::free(std::byte* address, std::size_t /*bytes*/) noexcept {
  ++free_count_;
  clean_up([&] { driver_.mem_free(device_address(address)); });
}

void CudaDevice::trim() {
  Device::trim();
  decltype(staging_) buffers;
  {
    const std::scoped_lock lock(mutex_);
    buffers.swap(staging_);
  }
  clean_up([&] {
    for (const auto& of_one_size : buffers) {
      for (const StagingBuffer& buffer : of_one_size) destroy(buffer);
    }
  });
}

std::size_t CudaDevice::idle_bytes() const {
  const std::size_t pooled = Device::idle_bytes();
  const std::scoped_lock lock(mutex_);
  return pooled + staging_[0].size() * StagingBuffer::small + staging_[1].size() * StagingBuffer::large;
}

std::shared_ptr<Queue> CudaDevice::try_borrow(cu::Stream stream) {
  const Scope scope(*this);
  cu::Context owner = nullptr;
  check(driver_.stream_get_ctx(stream, &owner), "borrowing a stream");
  return owner == context() ? make_cuda_queue(*this, StreamKind::borrowed, stream) : nullptr;
}

// The driver knows each allocation by its address alone, so this needs no context, and starts none.
std::optional<int> CudaDevice::ordinal_of(const void* address) const {
  constexpr std::string_view doing = "asking whose memory a view is";
  unsigned type = 0;
  const cu::Result result =
      driver_.pointer_get_attribute(&type, cu::PointerAttribute::memory_type, device_address(address));
  if (result == cu::Result::invalid_value || result == cu::Result::invalid_context) return std::nullopt;
  check(result, doing);
  if (type == cu::memory_type_host) return std::nullopt;
  int ordinal = 0;
  check(driver_.pointer_get_attribute(&ordinal, cu::PointerAttribute::device_ordinal, device_address(address)), doing);
  return ordinal;
}

Queue& CudaDevice::side_queue() {
  context();  // It takes the lock too.
  const std::scoped_lock lock(mutex_);
  if (!side_queue_) side_queue_ = make_queue();
  return *side_queue_;
}

StagingBuffer CudaDevice::take_staging(std::size_t bytes) {
  const bool large = bytes > StagingBuffer::small;
  const std::size_t most_busy = large ? 3 : 64;
  StagingBuffer buffer{.bytes = large ? StagingBuffer::large : StagingBuffer::small};
  {
    const std::scoped_lock lock(mutex_);
    auto& idle = staging_[large ? 1 : 0];
    if (!idle.empty() && (!idle.front().busy || idle.size() >= most_busy ||
                          driver_.event_query(idle.front().event) == cu::Result::success)) {
      buffer = idle.front();
      idle.pop_front();
    }
  }
  cu::Result result = cu::Result::success;
  if (buffer.data == nullptr) {
    void* pinned = nullptr;
    result = driver_.mem_alloc_host(&pinned, buffer.bytes);
    if (result == cu::Result::success) {
      buffer.data = static_cast<std::byte*>(pinned);
      result = driver_.event_create(&buffer.event, cu::event_disable_timing);
    }
  } else if (buffer.busy) {
    result = driver_.event_synchronize(buffer.event);
  }
  if (result != cu::Result::success) {
    destroy(buffer);
    check(result, fmt::format("getting {} bytes of pinned memory", buffer.bytes));
  }
  buffer.busy = false;
  return buffer;
}

void CudaDevice::return_staging(const StagingBuffer& buffer) noexcept try {
  const std::scoped_lock lock(mutex_);
  auto& idle = staging_[buffer.bytes == StagingBuffer::large ? 1 : 0];
  idle.insert(buffer.busy ? idle.end() : idle.begin(), buffer);
} catch (const std::bad_alloc&) {
  destroy(buffer);
}

void CudaDevice::destroy(const StagingBuffer& buffer) const noexcept {
  if (buffer.busy) driver_.event_synchronize(buffer.event);
  if (buffer.event != nullptr) driver_.event_destroy(buffer.event);
  if (buffer.data != nullptr) driver_.mem_free_host(buffer.data);
}

std::vector<Device*> find_cuda_devices(const cu::Driver& driver) {
  const auto check = [&](cu::Result result) { cu::check(driver, result, "looking for GPUs"); };
  int version = 0;
  int count = 0;
  const cu::Result started = driver.init(0);
  // This is how the driver answers a child whose parent started it, through kiln or not.
  if (started == cu::Result::not_initialised) {
    throw DeviceError(fmt::format("the driver does not start, most likely because {}", after_fork));
  }
  check(started);
  check(driver.driver_get_version(&version));
  check(driver.device_get_count(&count));
  if (count == 0) throw DeviceError("the driver sees none");

  std::vector<std::unique_ptr<Device>> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int handle = 0;
    std::array<char, 256> name = {};
    std::size_t memory = 0;
    check(driver.device_get(&handle, ordinal));
    check(driver.device_get_name(name.data(), name.size() - 1, handle));
    check(driver.device_total_mem(&memory, handle));
    const auto attribute = [&](cu::DeviceAttribute which) {
      int value = 0;
      check(driver.device_get_attribute(&value, which, handle));
      return value;
    };
    using enum cu::DeviceAttribute;
    const Device::Properties properties = {
        .target = Target::cuda,
        .ordinal = ordinal,
        .name = fmt::format("GPU {} ({})", ordinal, name.data()),
        .memory_bytes = memory,
        .capability = attribute(compute_capability_major) * 10 + attribute(compute_capability_minor),
        .driver_version = version,
        .clock_khz = attribute(clock_rate)};
    found.push_back(std::make_unique<CudaDevice>(driver, handle, properties, attribute(multiprocessor_count)));
  }
  std::vector<Device*> devices;
  devices.reserve(found.size());
  for (auto& device : found) devices.push_back(device.release());
  return devices;
}

}  // namespace kiln::runtime

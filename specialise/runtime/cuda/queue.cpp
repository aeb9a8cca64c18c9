// A CUDA stream as a queue. A call on a stream of kiln's own records no event: whoever needs to follow it does.
#include <algorithm>
#include <cstring>
#include <thread>

#include <kiln/error.hpp>

#include "specialise/runtime/cuda/device.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/profile.hpp"

namespace kiln::runtime {
namespace {

/// A staging buffer while one stream uses it.
class Staged {
 public:
  Staged(CudaDevice& device, cu::Stream stream, std::size_t bytes)
      : device_(device), stream_(stream), buffer_(device.take_staging(bytes)) {}
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged() {
    if (unmarked_) device_.driver().stream_synchronize(stream_);
    device_.return_staging(buffer_);
  }

  [[nodiscard]] std::size_t room() const { return buffer_.bytes - used_; }

  void send(cu::Address to, const std::byte* from, std::size_t bytes) {
    copy_on_host({buffer_.data, from, bytes});
    device_.check(device_.driver().memcpy_htod_async(to, buffer_.data, bytes, stream_), "copying to the GPU");
    unmarked_ = true;
  }

  /// Starts a copy that `deliver` completes.
  void request(std::byte* to, cu::Address from, std::size_t bytes) {
    device_.check(device_.driver().memcpy_dtoh_async(buffer_.data + used_, from, bytes, stream_),
                  "copying from the GPU");
    unmarked_ = true;
    arriving_.push_back({to, buffer_.data + used_, bytes});
    used_ += bytes;
  }

  /// Lets others wait for the copies so far without waiting for what comes after them.
  void mark() {
    device_.check(device_.driver().event_record(buffer_.event, stream_), "recording an event");
    unmarked_ = false;
    buffer_.busy = true;
  }

  void deliver() {
    const cu::Driver& driver = device_.driver();
    device_.check(buffer_.busy ? driver.event_synchronize(buffer_.event) : driver.stream_synchronize(stream_),
                  "waiting for the GPU");
    unmarked_ = buffer_.busy = false;
    for (const Transfer& transfer : arriving_) copy_on_host(transfer);
  }

 private:
  CudaDevice& device_;
  cu::Stream stream_;
  StagingBuffer buffer_;
  std::size_t used_ = 0;
  bool unmarked_ = false;  ///< Whether a copy is under way that the event does not cover.
  Few<Transfer> arriving_;
};

class CudaQueue final : public Queue {
 public:
  CudaQueue(CudaDevice& device, StreamKind kind, cu::Stream stream)
      : Queue(device), gpu_(device), driver_(device.driver()), kind_(kind), stream_(stream) {
    if (kind == StreamKind::legacy) return;
    const CudaDevice::Scope scope(gpu_);
    if (kind == StreamKind::borrowed) {
      event();
    } else {
      gpu_.check(driver_.stream_create(&stream_, cu::stream_non_blocking), "creating a stream");
    }
  }

  ~CudaQueue() override {
    gpu_.clean_up([&] {
      if (event_ != nullptr) driver_.event_destroy(event_);
      if (kind_ == StreamKind::owned) driver_.stream_destroy(stream_);
    });
  }

  [[nodiscard]] CUstream_st* native() const override {
    if (is_another_threads())
      throw DeviceError("a Stream made of cudaStreamPerThread serves only the thread that made it");
    return stream_;
  }

  void upload(const Transfer& transfer) override {
    const profile::Span span({.category = "copy", .name = "upload", .bytes = transfer.bytes});
    const CudaDevice::Scope scope(gpu_);
    for (std::size_t done = 0; done < transfer.bytes;) {
      Staged staged(gpu_, native(), transfer.bytes);
      const std::size_t bytes = std::min(staged.room(), transfer.bytes - done);
      staged.send(device_address(transfer.to) + done, static_cast<const std::byte*>(transfer.from) + done, bytes);
      staged.mark();
      done += bytes;
    }
  }

  // Small pieces share a buffer and one wait. A long one alternates between two, of which the bus fills one while the
  // host empties the other.
  void download(std::span<const Transfer> transfers) override {
    std::size_t total = 0;
    for (const Transfer& transfer : transfers) total += transfer.bytes;
    const profile::Span span({.category = "copy", .name = "download", .bytes = total});
    const CudaDevice::Scope scope(gpu_);
    std::array<std::optional<Staged>, 2> buffers;
    std::optional<Staged>* filling = buffers.data();
    std::optional<Staged>* full = filling + 1;
    filling->emplace(gpu_, native(), total);
    for (const Transfer& transfer : transfers) {
      for (std::size_t done = 0; done < transfer.bytes;) {
        if ((*filling)->room() == 0) {
          (*filling)->mark();
          if (*full) (*full)->deliver();
          std::swap(filling, full);
          filling->emplace(gpu_, native(), total);
        }
        const std::size_t bytes = std::min((*filling)->room(), transfer.bytes - done);
        (*filling)->request(static_cast<std::byte*>(transfer.to) + done, device_address(transfer.from) + done, bytes);
        done += bytes;
      }
    }
    if (*full) (*full)->deliver();
    (*filling)->deliver();
  }

  void copy(const Transfer& transfer) override {
    if (transfer.bytes == 0) return;
    const profile::Span span({.category = "copy", .name = "copy", .bytes = transfer.bytes});
    const CudaDevice::Scope scope(gpu_);
    gpu_.check(
        driver_.memcpy_dtod_async(device_address(transfer.to), device_address(transfer.from), transfer.bytes, native()),
        "copying within the GPU");
  }

  void zero(std::byte* address, std::size_t bytes) override {
    if (bytes == 0) return;
    const CudaDevice::Scope scope(gpu_);
    gpu_.check(driver_.memset_d8_async(device_address(address), 0, bytes, native()), "clearing memory");
  }

  void follow(Queue& earlier) override {
    if (&earlier == this || earlier.device().is_host()) return;
    cu::Event end = static_cast<CudaQueue&>(earlier).end_of_work();
    const CudaDevice::Scope scope(gpu_);
    gpu_.check(driver_.stream_wait_event(native(), end, 0), "ordering two streams");
  }

  void seal() noexcept override {
    if (kind_ != StreamKind::borrowed || is_another_threads()) return;
    gpu_.clean_up([&] {
      if (driver_.event_record(event_, stream_) != cu::Result::success) driver_.stream_synchronize(stream_);
    });
  }

  void wait() override {
    const CudaDevice::Scope scope(gpu_);
    gpu_.check(synchronise(), "waiting for the GPU");
  }

  void drain() noexcept override {
    gpu_.clean_up([&] { synchronise(); });
  }

  bool finished() noexcept override {
    cu::Result state = cu::Result::not_ready;
    gpu_.clean_up(
        [&] { state = kind_ == StreamKind::borrowed ? driver_.event_query(event_) : driver_.stream_query(stream_); });
    return state == cu::Result::success;
  }

  Queue& successor() override {
    if (kind_ != StreamKind::borrowed) return *this;
    wait();  // Following instead would hold up all who share the side queue.
    return gpu_.side_queue();
  }

 private:
  /// `CU_STREAM_PER_THREAD` is one handle for as many streams as there are threads, and a queue must be a single one.
  [[nodiscard]] bool is_another_threads() const {
    constexpr std::uintptr_t per_thread = 2;
    return reinterpret_cast<std::uintptr_t>(stream_) == per_thread && std::this_thread::get_id() != maker_;
  }

  cu::Result synchronise() {
    return kind_ == StreamKind::borrowed ? driver_.event_synchronize(event_) : driver_.stream_synchronize(stream_);
  }

  cu::Event event() {
    const std::scoped_lock lock(mutex_);
    if (event_ == nullptr) gpu_.check(driver_.event_create(&event_, cu::event_disable_timing), "creating an event");
    return event_;
  }

  /// Another thread may move the event on before the caller uses it, which only makes it wait for more.
  cu::Event end_of_work() {
    if (kind_ == StreamKind::borrowed) return event_;
    const CudaDevice::Scope scope(gpu_);
    cu::Event end = event();
    gpu_.check(driver_.event_record(end, stream_), "recording an event");
    return end;
  }

  CudaDevice& gpu_;
  const cu::Driver& driver_;
  StreamKind kind_;
  cu::Stream stream_;
  std::thread::id maker_ = std::this_thread::get_id();
  std::mutex mutex_;
  cu::Event event_ = nullptr;
};

}  // namespace

std::shared_ptr<Queue> make_cuda_queue(CudaDevice& device, StreamKind kind, cu::Stream stream) {
  return std::make_shared<CudaQueue>(device, kind, stream);
}

}  // namespace kiln::runtime

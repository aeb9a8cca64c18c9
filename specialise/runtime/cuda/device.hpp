// A GPU, in its primary context: the one that the CUDA runtime and its libraries use too.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "specialise/runtime/birthplace.hpp"
#include "specialise/runtime/cuda/driver.hpp"
#include "specialise/runtime/device.hpp"

namespace kiln::runtime {

inline constexpr std::string_view after_fork =
    "this process was made by fork after its parent had started CUDA; fork before the first use of a GPU, or start the "
    "child with exec (in Python, the \"spawn\" method)";

inline cu::Address device_address(const void* address) { return reinterpret_cast<cu::Address>(address); }

/// Pinned host memory, through which data travels so that copying it overlaps with the bus's work.
struct StagingBuffer {
  static constexpr std::size_t small = std::size_t{1} << 16;
  static constexpr std::size_t large = std::size_t{1} << 23;

  std::byte* data = nullptr;
  std::size_t bytes = 0;
  cu::Event event = nullptr;
  bool busy = false;  ///< Whether the device may use it until the event.
};

class CudaDevice final : public Device {
 public:
  /// Makes the device's context current. A thread that had another gets it back. One that had none keeps only GPU 0's,
  /// which the CUDA runtime would have given it too.
  class Scope {
   public:
    explicit Scope(CudaDevice& device);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const cu::Driver& driver_;
    std::optional<cu::Context> restore_;
  };

  CudaDevice(const cu::Driver& driver, int handle, const Properties& properties, int multiprocessors);

  [[nodiscard]] Index workers() const override { return multiprocessors_; }
  Queue& default_queue() override {
    require_not_forked();
    return *default_queue_;
  }
  std::shared_ptr<Queue> make_queue() override;
  std::unique_ptr<Module> load(const Image& image, std::span<const Entry> entries) override;
  std::byte* allocate(std::size_t bytes) override;
  void free(std::byte* address, std::size_t bytes) noexcept override;
  void trim() override;
  [[nodiscard]] std::size_t idle_bytes() const override;

  [[nodiscard]] const cu::Driver& driver() const { return driver_; }
  void check(cu::Result result, std::string_view doing) const {
    if (result != cu::Result::success) cu::check(driver_, result, doing);
  }

  /// Gives `f()`, a call to the driver that may need memory on the device. The pool makes room for it if it must.
  template <class F>
  cu::Result with_room(F f) {
    if (const cu::Result result = f(); result != cu::Result::out_of_memory) return result;
    pool().trim();
    return f();
  }

  /// How many blocks have gone back to the driver.
  [[nodiscard]] std::size_t free_count() const { return free_count_; }

  /// It is retained on first use, which takes long.
  cu::Context context();

  /// Whether there is a context to be had. There is none on a GPU that is full, or reserved for another process.
  bool starts();

  /// Whether the calling thread's context is on this GPU.
  [[nodiscard]] bool is_current() const;

  /// Runs `f` in the context, for those who cannot throw. At exit the driver may be gone, and then so is all it held.
  /// After `fork`, all that it holds is the parent's.
  template <class F>
  void clean_up(F f) noexcept {
    if (!birthplace_.is_here()) return;
    cu::Context before = nullptr;
    if (driver_.ctx_get_current(&before) == cu::Result::deinitialised) return;
    cu::Context own = context_;
    if (own == nullptr) return;
    if (before != own) driver_.ctx_set_current(own);
    f();
    if (before != own && must_restore(before)) driver_.ctx_set_current(before);
  }

  /// Null if the stream is another context's.
  std::shared_ptr<Queue> try_borrow(cu::Stream stream);

  /// The GPU, of all, whose memory this is.
  std::optional<int> ordinal_of(const void* address) const;

  /// A queue of kiln's own, for work that must follow a borrowed one's.
  Queue& side_queue();

  /// A buffer that is not busy, for some or all of `bytes`. Both need a `Scope`.
  StagingBuffer take_staging(std::size_t bytes);
  void return_staging(const StagingBuffer& buffer) noexcept;

 private:
  void require_not_forked() const;
  [[nodiscard]] bool must_restore(cu::Context before) const { return before != nullptr || properties().ordinal != 0; }
  void destroy(const StagingBuffer& buffer) const noexcept;

  const cu::Driver& driver_;
  Birthplace birthplace_;
  int handle_;
  int multiprocessors_;
  std::atomic<cu::Context> context_ = nullptr;
  std::atomic<bool> failed_to_start_ = false;
  std::atomic<std::size_t> free_count_ = 0;
  std::shared_ptr<Queue> default_queue_;

  mutable std::mutex mutex_;
  std::shared_ptr<Queue> side_queue_;
  std::array<std::deque<StagingBuffer>, 2> staging_;  ///< The small and the large, least recently used first.
};

/// At least one device, which is never destroyed, or else a `DeviceError`.
std::vector<Device*> find_cuda_devices(const cu::Driver& driver);

enum class StreamKind : std::uint8_t { legacy, owned, borrowed };

/// `stream` is only for the borrowed kind.
std::shared_ptr<Queue> make_cuda_queue(CudaDevice& device, StreamKind kind, cu::Stream stream = nullptr);

std::unique_ptr<Module> load_cuda_module(CudaDevice& device, const Image& image, std::span<const Entry> entries);

}  // namespace kiln::runtime

// What the executor asks of a device: memory, queues of work, and modules of compiled code.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <kiln/options.hpp>

#include "specialise/runtime/plan.hpp"
#include "specialise/runtime/pool.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace kiln::runtime {

struct Transfer {
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
};

/// Work that runs in the order in which it is issued. The host's queue does it there and then. Any threads may share
/// one.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(Device& device) : device_(device) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] virtual CUstream_st* native() const { return nullptr; }

  /// From the host. The source has been read when this returns.
  virtual void upload(const Transfer& transfer) = 0;
  /// To the host. Waits for these and for all earlier work.
  virtual void download(std::span<const Transfer> transfers) = 0;
  /// Within the device, without overlap.
  virtual void copy(const Transfer& transfer) = 0;
  virtual void zero(std::byte* address, std::size_t bytes) = 0;

  /// Makes later work wait for all that has been sealed on `earlier`, which may be another device's.
  virtual void follow(Queue& earlier) = 0;

  /// Ends a run of work. A borrowed stream may be destroyed after that, so the functions below do not touch it.
  virtual void seal() noexcept {}
  virtual void wait() {}
  /// Like `wait`, for those who cannot throw. A device that has failed has no work left.
  virtual void drain() noexcept {}
  [[nodiscard]] virtual bool finished() noexcept { return true; }
  /// A queue that takes more work after this one's: itself, unless it is borrowed.
  virtual Queue& successor() { return *this; }

  /// Whether some thread is in the middle of a run, and may have work that it has yet to issue.
  [[nodiscard]] bool is_open() const { return open_runs_ > 0; }

 private:
  friend class Issuing;

  Device& device_;
  std::atomic<int> open_runs_ = 0;
};

/// A run of work on a queue, which is sealed on the way out of the scope.
class Issuing {
 public:
  explicit Issuing(Queue& queue) : queue_(queue) { ++queue_.open_runs_; }
  Issuing(const Issuing&) = delete;
  Issuing& operator=(const Issuing&) = delete;
  ~Issuing() {
    queue_.seal();
    --queue_.open_runs_;
  }

 private:
  Queue& queue_;
};

/// Consecutive launches and clearings, as plain words: two batches that do the same are equal.
class Batch {
 public:
  struct Command {
    std::uint64_t entry;  ///< A position among the module's entries, or `clear`.
    std::uint64_t blocks;
    std::uint64_t threads;
    std::span<const std::uint64_t> arguments;
  };

  /// The entry that zeroes memory. Its arguments are the address and the count of bytes.
  static constexpr std::uint64_t clear = ~std::uint64_t{0};

  void add(const Command& command) {
    words_.insert(words_.end(), {command.entry, command.blocks, command.threads, command.arguments.size()});
    words_.insert(words_.end(), command.arguments.begin(), command.arguments.end());
    ++size_;
  }

  template <class F>
  void for_each(F f) const {
    for (auto rest = words(); !rest.empty(); rest = rest.subspan(4 + rest[3])) {
      f(Command{rest[0], rest[1], rest[2], rest.subspan(4, rest[3])});
    }
  }

  void reset() {
    words_.clear();
    size_ = 0;
  }

  [[nodiscard]] std::span<const std::uint64_t> words() const { return {words_.data(), words_.size()}; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  Few<std::uint64_t, 128> words_;
  std::size_t size_ = 0;
};

/// A shared object, a cubin or PTX.
struct Image {
  std::string bytes;
  std::string path = {};  ///< If set, a file of a shared object's bytes. Loading that lets profilers find its names.
};

/// An image that has been loaded on one device.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// Issues the batch on a queue of that device.
  virtual void run(const Batch& batch, Queue& queue) = 0;

  /// Issues one command. The host has no use for batches, and saves itself the making of one.
  virtual void run_one(const Batch::Command& command, Queue& queue) {
    Batch batch;
    batch.add(command);
    run(batch, queue);
  }
};

/// Devices are never destroyed, so arrays and kernels with static storage may outlive everything else.
class Device {
 public:
  struct Properties {
    Target target = Target::cpu;
    int ordinal = 0;
    std::string name;
    std::size_t memory_bytes = 0;
    int capability = 0;      ///< A GPU's compute capability, as 90 for sm_90.
    int driver_version = 0;  ///< The newest CUDA that a GPU's driver supports, as 12040 for 12.4.
    int clock_khz = 0;       ///< A GPU's.
  };

  Device(Properties properties, std::size_t smallest_pooled, std::size_t pool_limit)
      : properties_(std::move(properties)), pool_(*this, smallest_pooled, pool_limit) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const Properties& properties() const { return properties_; }
  [[nodiscard]] bool is_host() const { return properties_.target != Target::cuda; }
  [[nodiscard]] MemoryPool& pool() { return pool_; }

  /// A GPU's multiprocessors, or the threads that a call from this thread may use.
  [[nodiscard]] virtual Index workers() const = 0;

  virtual Queue& default_queue() = 0;
  virtual std::shared_ptr<Queue> make_queue() = 0;

  /// The entries must outlive the module.
  virtual std::unique_ptr<Module> load(const Image& image, std::span<const Entry> entries) = 0;

  /// For the pool. Null if there is no room.
  virtual std::byte* allocate(std::size_t bytes) = 0;
  virtual void free(std::byte* address, std::size_t bytes) noexcept = 0;

  /// Gives back what is kept for reuse.
  virtual void trim() { pool_.trim(); }
  [[nodiscard]] virtual std::size_t idle_bytes() const { return pool_.idle_bytes(); }

 private:
  Properties properties_;
  MemoryPool pool_;
};

}  // namespace kiln::runtime

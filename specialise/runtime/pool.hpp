// A device's memory, kept for reuse in the order of its queues.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <map>
#include <memory>
#include <utility>

#include "specialise/runtime/fork.hpp"

namespace kiln::runtime {

class Device;
class MemoryPool;
class Queue;

/// A vector that a typical call keeps off the heap.
template <class T, std::size_t Typical = 8>
using Few = boost::container::small_vector<T, Typical>;

using Queues = Few<std::shared_ptr<Queue>, 2>;

/// Memory that goes back to its pool, if it has one. All work on it must have been issued by then, but need not be
/// done.
class Block {
 public:
  Block() = default;
  Block(MemoryPool* pool, std::byte* address, std::size_t capacity)
      : pool_(pool), address_(address), capacity_(capacity) {}
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block other) noexcept {
    swap(other);
    return *this;
  }
  ~Block();

  [[nodiscard]] std::byte* address() const { return address_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// The queues that may have work on it.
  [[nodiscard]] Queues& users() { return users_; }

  /// Leaves it to the caller to give the memory back.
  void disown() { pool_ = nullptr; }

 private:
  void swap(Block& other) noexcept;

  MemoryPool* pool_ = nullptr;
  std::byte* address_ = nullptr;
  std::size_t capacity_ = 0;
  Queues users_;
};

/// A block that was freed on one queue serves that queue again at once, and another only when its work is done: so
/// the pool never makes one stream wait for another. Of equal blocks it gives the lowest, so that a repeated call sees
/// the same addresses and can be replayed.
class MemoryPool {
 public:
  /// Blocks under `smallest` bytes are not kept, and neither are more than `limit` bytes in all.
  MemoryPool(Device& device, std::size_t smallest, std::size_t limit)
      : device_(device), smallest_(smallest), limit_(limit) {}

  /// Aligned to 64 bytes, and never null. Throws a `DeviceError` if even an empty pool leaves no room.
  Block allocate(std::size_t bytes, Queue& queue);

  /// Gives all idle blocks back to the device.
  void trim() noexcept;

  [[nodiscard]] std::size_t idle_bytes() const;

 private:
  friend Block;
  using Idle = std::map<std::pair<std::size_t, std::byte*>, Queues>;  ///< By capacity and address.

  std::byte* reuse(std::size_t capacity, const Queue& queue);
  void release(std::byte* address, std::size_t capacity, Queues users) noexcept;
  void give_back(std::byte* address, std::size_t capacity, const Queues& users) noexcept;

  Device& device_;
  std::size_t smallest_;
  std::size_t limit_;
  mutable ForkSafeMutex mutex_;
  Idle idle_;
  std::size_t idle_bytes_ = 0;
};

}  // namespace kiln::runtime

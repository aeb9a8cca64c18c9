#include "specialise/runtime/pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "specialise/runtime/device.hpp"
#include "specialise/runtime/out_of_memory.hpp"

namespace kiln::runtime {
namespace {

/// Eight sizes for each doubling, so at most an eighth of a large block is waste.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 256);
  return std::max((bytes + step - 1) / step, std::size_t{1}) * step;
}

/// AddressSanitizer would not see an access past an array's end if it fell within the block.
#ifdef __SANITIZE_ADDRESS__
constexpr bool host_blocks_are_exact = true;
#else
constexpr bool host_blocks_are_exact = false;
#endif

}  // namespace

Block::~Block() {
  if (pool_ != nullptr) pool_->release(address_, capacity_, std::move(users_));
}

void Block::swap(Block& other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(address_, other.address_);
  std::swap(capacity_, other.capacity_);
  users_.swap(other.users_);
}

Block MemoryPool::allocate(std::size_t bytes, Queue& queue) {
  std::size_t capacity = 0;
  std::byte* address = nullptr;
  if (bytes <= device_.properties().memory_bytes) {
    capacity = host_blocks_are_exact && device_.is_host() ? std::max<std::size_t>(bytes, 1) : size_class(bytes);
    if (capacity >= smallest_) address = reuse(capacity, queue);
    if (address == nullptr) address = device_.allocate(capacity);
    if (address == nullptr) {
      trim();
      capacity = std::max<std::size_t>(bytes, 1);
      address = device_.allocate(capacity);
    }
  }
  if (address == nullptr) {
    throw OutOfMemory(fmt::format("out of memory on {}: {} bytes were asked for", device_.properties().name, bytes));
  }
  Block block(this, address, capacity);
  if (!device_.is_host()) block.users().push_back(queue.shared_from_this());
  return block;
}

std::byte* MemoryPool::reuse(std::size_t capacity, const Queue& queue) {
  const auto is_ordered = [&](const auto& user) {
    return user.get() == &queue || (!user->is_open() && user->finished());
  };
  Idle::node_type taken;  // Outlives the lock, since it may hold the last owner of a stream.
  const std::scoped_lock lock(mutex_);
  for (auto at = idle_.lower_bound({capacity, nullptr}); at != idle_.end() && at->first.first == capacity; ++at) {
    if (std::ranges::all_of(at->second, is_ordered)) {
      idle_bytes_ -= capacity;
      taken = idle_.extract(at);
      return taken.key().second;
    }
  }
  return nullptr;
}

void MemoryPool::release(std::byte* address, std::size_t capacity, Queues users) noexcept {
  if (capacity < smallest_) {
    device_.free(address, capacity);
    return;
  }
  std::unique_lock lock(mutex_);
  // What is there has been idle for longer than this block, so it goes first.
  if (idle_bytes_ + capacity > limit_) {
    lock.unlock();
    trim();
    lock.lock();
  }
  try {
    idle_[{capacity, address}].swap(users);
  } catch (const std::bad_alloc&) {
    lock.unlock();
    give_back(address, capacity, users);
    return;
  }
  idle_bytes_ += capacity;
  lock.unlock();
  if (capacity > limit_) trim();
}

void MemoryPool::trim() noexcept {
  Idle blocks;
  {
    const std::scoped_lock lock(mutex_);
    blocks.swap(idle_);
    idle_bytes_ = 0;
  }
  for (const auto& [block, users] : blocks) give_back(block.second, block.first, users);
}

void MemoryPool::give_back(std::byte* address, std::size_t capacity, const Queues& users) noexcept {
  for (const auto& user : users) user->drain();
  device_.free(address, capacity);
}

std::size_t MemoryPool::idle_bytes() const {
  const std::scoped_lock lock(mutex_);
  return idle_bytes_;
}

}  // namespace kiln::runtime

// The device memory behind a call's slots. Several slots may share a block, so each block has a count of them.
#pragma once

#include <algorithm>

#include "specialise/runtime/device.hpp"

namespace kiln::runtime {

/// What a slot holds.
struct Memory {
  static constexpr std::size_t unleased = ~std::size_t{0};

  std::byte* address = nullptr;
  std::size_t lease = unleased;
};

/// A call's temporaries. Those that it has released may still be in its batch, so only the call itself reuses them.
class Arena {
 public:
  explicit Arena(Queue& queue) : queue_(queue) {}

  /// The smallest idle block that is large enough, if any. A block that is kept `apart` serves only requests that are.
  Memory reuse(std::size_t bytes, bool apart) {
    auto best = idle_.end();
    for (auto at = idle_.begin(); at != idle_.end(); ++at) {
      if (suits(*at, bytes, apart) && (best == idle_.end() || capacity(*at) < capacity(*best))) best = at;
    }
    if (best == idle_.end()) return {};
    const std::size_t lease = *best;
    idle_.erase(best);
    return {leases_[lease].block.address(), lease};
  }

  [[nodiscard]] bool can_reuse(std::size_t bytes, bool apart) const {
    return std::ranges::any_of(idle_, [&](std::size_t lease) { return suits(lease, bytes, apart); });
  }

  Memory allocate(std::size_t bytes, bool apart) {
    Block block = queue_.device().pool().allocate(bytes, queue_);
    const std::size_t lease = new_lease();
    leases_[lease].block = std::move(block);
    leases_[lease].apart = apart;
    return {leases_[lease].block.address(), lease};
  }

  /// Someone else's memory. Its slots are counted, but it never becomes idle.
  Memory borrow(std::byte* address) { return {address, new_lease()}; }

  [[nodiscard]] bool has_one_slot(const Memory& memory) const {
    return memory.lease != Memory::unleased && leases_[memory.lease].slots == 1;
  }

  void assign(Memory& slot, Memory memory) {
    if (memory.lease != Memory::unleased) ++leases_[memory.lease].slots;
    if (slot.lease != Memory::unleased && --leases_[slot.lease].slots == 0)
      (leases_[slot.lease].block.address() != nullptr ? idle_ : vacant_).push_back(slot.lease);
    slot = memory;
  }

  /// Gives a slot memory that it had before, and that may be idle now. Nothing may have been allocated in between.
  void restore(Memory& slot, Memory earlier) {
    for (Few<std::size_t>* unused : {&idle_, &vacant_})
      unused->erase(std::remove(unused->begin(), unused->end(), earlier.lease), unused->end());
    assign(slot, earlier);
  }

  /// Whether the idle blocks are worth interrupting a batch for, as when a loop's arrays grow.
  [[nodiscard]] bool is_hoarding() const {
    std::size_t bytes = 0;
    for (const std::size_t lease : idle_) bytes += capacity(lease);
    return idle_.size() > 32 || bytes > (std::size_t{1} << 24);
  }

  void give_back_idle() {
    for (const std::size_t lease : idle_) {
      leases_[lease].block = {};
      vacant_.push_back(lease);
    }
    idle_.clear();
  }

  [[nodiscard]] bool is_empty() const { return leases_.empty(); }

 private:
  struct Lease {
    Block block;
    std::size_t slots = 0;
    bool apart = false;
  };

  std::size_t new_lease() {
    if (vacant_.empty()) {
      leases_.emplace_back();
      return leases_.size() - 1;
    }
    const std::size_t lease = vacant_.back();
    vacant_.pop_back();
    return lease;
  }

  [[nodiscard]] std::size_t capacity(std::size_t lease) const { return leases_[lease].block.capacity(); }

  [[nodiscard]] bool suits(std::size_t lease, std::size_t bytes, bool apart) const {
    return capacity(lease) >= bytes && leases_[lease].apart == apart;
  }

  Queue& queue_;
  Few<Lease> leases_;
  Few<std::size_t> idle_;
  Few<std::size_t> vacant_;
};

}  // namespace kiln::runtime

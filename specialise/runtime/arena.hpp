// The device memory behind a call's slots. Several slots may share a block, so each block has a count of them.
#pragma once

#include <algorithm>

#include "specialise/runtime/device.hpp"
#include "specialise/runtime/prelude/ledger.hpp"

namespace kiln::runtime {

using Memory = Holding<std::byte>;

/// A call's temporaries. Those that it has released may still be in its batch, so only the call itself reuses them.
class Arena {
 public:
  explicit Arena(Queue& queue) : queue_(queue), leases_(1) {}

  /// It lasts until the next `allocate` or `borrow`.
  Ledger<std::byte> ledger() { return {leases_.data(), leases_.size()}; }

  Memory reuse(std::size_t bytes, bool apart) { return ledger().find_idle(bytes, apart); }
  bool can_reuse(std::size_t bytes, bool apart) { return reuse(bytes, apart).address != nullptr; }
  bool has_one_slot(const Memory& memory) { return ledger().has_one_slot(memory); }
  void assign(Memory& slot, Memory memory) { ledger().assign(slot, memory); }

  Memory allocate(std::size_t bytes, bool apart) {
    Block block = queue_.device().pool().allocate(bytes, queue_);
    const std::size_t lease = vacant_lease();
    leases_[lease] = {block.address(), block.capacity(), 0, apart};
    blocks_[lease] = std::move(block);
    return {leases_[lease].address, lease};
  }

  /// Someone else's memory. Its slots are counted, but it never becomes idle.
  Memory borrow(std::byte* address) { return {address, vacant_lease()}; }

  /// Whether the idle blocks are worth interrupting a batch for, as when a loop's arrays grow.
  [[nodiscard]] bool is_hoarding() const {
    std::size_t bytes = 0;
    for (const Lease<std::byte>& lease : leases_) bytes += is_idle(lease) ? lease.capacity : 0;
    return std::ranges::count_if(leases_, is_idle) > 32 || bytes > (std::size_t{1} << 24);
  }

  void give_back_idle() {
    for (std::size_t lease = 1; lease < leases_.size(); ++lease) {
      if (!is_idle(leases_[lease])) continue;
      leases_[lease] = {};
      blocks_[lease] = {};
    }
  }

  [[nodiscard]] bool is_empty() const { return blocks_.empty(); }

 private:
  static bool is_idle(const Lease<std::byte>& lease) { return lease.slots == 0 && lease.address != nullptr; }

  std::size_t vacant_lease() {
    const auto is_vacant = [](const Lease<std::byte>& lease) { return lease.slots == 0 && lease.address == nullptr; };
    const auto lease =
        static_cast<std::size_t>(std::find_if(leases_.begin() + 1, leases_.end(), is_vacant) - leases_.begin());
    if (lease == leases_.size()) {
      blocks_.resize(lease + 1);
      leases_.emplace_back();
    }
    return lease;
  }

  Queue& queue_;
  Few<Lease<std::byte>> leases_;
  Few<Block> blocks_;  ///< What each lease keeps from the pool.
};

}  // namespace kiln::runtime

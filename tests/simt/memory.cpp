#include "tests/simt/memory.hpp"

#include <cstring>

namespace kiln::simt {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t guard_bytes = 1024;
constexpr int garbage = 0xA5;

}  // namespace

std::uintptr_t Memory::allocate(int device, std::size_t bytes) {
  const std::size_t total = bytes + 2 * (guard_bytes + alignment);
  auto storage = std::make_unique_for_overwrite<std::byte[]>(total);
  std::memset(storage.get(), garbage, total);
  const auto begin = ((reinterpret_cast<std::uintptr_t>(storage.get()) + guard_bytes) & ~(alignment - 1)) | alignment;
  std::vector<std::uint8_t> written(bytes, device == Allocation::pinned ? 1 : 0);
  allocations_.emplace(begin, Allocation{begin, bytes, device, std::move(written), std::move(storage)});
  bytes_on_[device] += bytes;
  return begin;
}

bool Memory::release(std::uintptr_t address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return false;
  bytes_on_[found->second.device] -= found->second.bytes;
  allocations_.erase(found);
  return true;
}

Allocation* Memory::find(std::uintptr_t address, std::size_t bytes) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return allocation.holds(address, bytes) ? &allocation : nullptr;
}

std::size_t Memory::bytes_on(int device) const {
  const auto found = bytes_on_.find(device);
  return found == bytes_on_.end() ? 0 : found->second;
}

}  // namespace kiln::simt

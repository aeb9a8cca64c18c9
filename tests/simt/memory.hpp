// The memory that emulated kernels may touch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace kiln::simt {

struct Allocation {
  static constexpr int pinned = -1;  ///< The `device` of host memory, which every device reaches.

  std::uintptr_t begin = 0;
  std::size_t bytes = 0;
  int device = pinned;
  std::vector<std::uint8_t> written;  ///< For each byte. The host writes pinned memory unseen, so all of that is.
  std::unique_ptr<std::byte[]> storage;

  [[nodiscard]] bool holds(std::uintptr_t address, std::size_t count) const {
    return address - begin <= bytes && count <= bytes - (address - begin);
  }
};

/// Allocations are aligned as the driver's are and no better, start as garbage, and lie apart from each other.
class Memory {
 public:
  std::uintptr_t allocate(int device, std::size_t bytes);

  /// False if no allocation starts there.
  bool release(std::uintptr_t address);

  /// The allocation that holds all of these bytes, or null.
  Allocation* find(std::uintptr_t address, std::size_t bytes);

  [[nodiscard]] std::size_t bytes_on(int device) const;
  [[nodiscard]] std::size_t count() const { return allocations_.size(); }

 private:
  std::map<std::uintptr_t, Allocation> allocations_;
  std::map<int, std::size_t> bytes_on_;
};

}  // namespace kiln::simt

// The interpreter's scalars and arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "staging/ir/graph.hpp"

namespace kiln::reference {

/// Which failed check a value stems from, counting failures from 1 in the order of running; 0 for none.
using Poison = std::uint64_t;

constexpr Poison first_of(Poison a, Poison b) { return a != 0 ? a : b; }

struct Scalar {
  ir::Bits bits = 0;
  Poison poison = 0;
};

/// The count of elements. Throws a `ShapeError` if it overflows.
Index count_of(std::span<const Index> extents);

/// An array of one field. Copies share its elements.
class Column {
 public:
  Column() = default;

  /// Zeros. Throws a `DeviceError` if there is no memory for them.
  Column(ScalarType type, std::span<const Index> extents);

  /// Someone else's elements, which are only read.
  Column(ScalarType type, std::span<const Index> extents, const void* first, std::size_t stride);

  [[nodiscard]] Scalar get(Index position) const {
    const auto k = static_cast<std::size_t>(position);
    const Poison own = store_->poisons ? store_->poisons[k] : 0;
    return {ir::load_scalar(store_->type, store_->first + k * store_->stride), first_of(spoiled_, own)};
  }

  void set(Index position, Scalar value) const;

  /// Poisons every element of this copy.
  void spoil(Poison poison) { spoiled_ = first_of(spoiled_, poison); }

  /// Keeps the first elements of a vector.
  void shorten(Index length) const { store_->extents = {length}; }

  [[nodiscard]] std::span<const Index> extents() const { return store_->extents; }
  [[nodiscard]] Poison any_poison() const;

  /// Whether nothing else sees these elements, so that they may be changed.
  [[nodiscard]] bool is_unshared() const { return store_.use_count() == 1 && store_->bytes; }

  /// The same elements, in memory that no argument shares.
  [[nodiscard]] Column owned() const { return store_->bytes ? *this : copy(); }
  [[nodiscard]] Column copy() const;

  /// Writes the elements' bits, `stride` bytes apart.
  void write_to(void* first, std::size_t stride) const;

 private:
  struct Free {
    void operator()(void* memory) const;
  };

  struct Store {
    ScalarType type = ScalarType::boolean;
    std::vector<Index> extents;
    const std::byte* first = nullptr;
    std::size_t stride = 0;
    std::unique_ptr<std::byte[], Free> bytes = {};
    std::unique_ptr<Poison[], Free> poisons = {};  ///< Null until an element is poison.
  };

  std::shared_ptr<Store> store_;
  Poison spoiled_ = 0;
};

}  // namespace kiln::reference

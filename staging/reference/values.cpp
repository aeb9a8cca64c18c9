#include "staging/reference/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <kiln/error.hpp>

namespace kiln::reference {
namespace {

template <class T>
T* allocate_zeros(Index count, std::size_t element_bytes) {
  void* memory = std::calloc(static_cast<std::size_t>(std::max<Index>(count, 1)), element_bytes);
  if (memory == nullptr) {
    const long double bytes = static_cast<long double>(count) * static_cast<long double>(element_bytes);
    throw DeviceError(fmt::format("out of memory: the interpreter asked for {:.0f} bytes", bytes));
  }
  return static_cast<T*>(memory);
}

}  // namespace

Index count_of(std::span<const Index> extents) {
  if (std::ranges::count(extents, 0) > 0) return 0;
  Index count = 1;
  for (const Index extent : extents) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count)) throw ShapeError("an array's size overflows");
  }
  return count;
}

void Column::Free::operator()(void* memory) const { std::free(memory); }

Column::Column(ScalarType type, std::span<const Index> extents) : Column(type, extents, nullptr, ir::size_of(type)) {
  store_->bytes.reset(allocate_zeros<std::byte>(count_of(extents), store_->stride));
  store_->first = store_->bytes.get();
}

Column::Column(ScalarType type, std::span<const Index> extents, const void* first, std::size_t stride)
    : store_(std::make_shared<Store>(
          Store{type, {extents.begin(), extents.end()}, static_cast<const std::byte*>(first), stride})) {}

void Column::set(Index position, Scalar value) const {
  const auto k = static_cast<std::size_t>(position);
  ir::store_scalar(store_->type, value.bits, &store_->bytes[k * store_->stride]);
  if (value.poison != 0 && !store_->poisons) {
    store_->poisons.reset(allocate_zeros<Poison>(count_of(extents()), sizeof(Poison)));
  }
  if (store_->poisons) store_->poisons[k] = value.poison;
}

Poison Column::any_poison() const {
  Poison found = spoiled_;
  const Index count = store_->poisons ? count_of(extents()) : 0;
  for (Index k = 0; k < count && found == 0; ++k) found = get(k).poison;
  return found;
}

void Column::write_to(void* first, std::size_t stride) const {
  const std::size_t size = ir::size_of(store_->type);
  const auto count = static_cast<std::size_t>(count_of(extents()));
  // A `bool` from outside may be any byte, and must become 0 or 1.
  if (count > 0 && stride == size && store_->stride == size && store_->type != ScalarType::boolean) {
    std::memcpy(first, store_->first, count * size);
    return;
  }
  for (std::size_t k = 0; k < count; ++k)
    ir::store_scalar(store_->type, get(static_cast<Index>(k)).bits, static_cast<std::byte*>(first) + k * stride);
}

Column Column::copy() const {
  Column other(store_->type, extents());
  write_to(other.store_->bytes.get(), other.store_->stride);
  for (Index k = 0, count = store_->poisons ? count_of(extents()) : 0; k < count; ++k) other.set(k, get(k));
  other.spoiled_ = spoiled_;
  return other;
}

}  // namespace kiln::reference

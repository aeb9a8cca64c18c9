#include "staging/reference/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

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

Column Column::owned() const {
  if (store_->bytes) return *this;
  Column copy(store_->type, extents());
  for (Index k = 0, count = count_of(extents()); k < count; ++k) copy.set(k, get(k));
  return copy;
}

}  // namespace kiln::reference

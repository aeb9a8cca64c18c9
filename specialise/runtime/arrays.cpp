// Host arrays and their shapes.
#include <fmt/format.h>

#include <algorithm>

#include <kiln/detail/marshal.hpp>
#include <kiln/error.hpp>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::runtime {

std::string shape_text(std::span<const Index> shape, bool may_be_dynamic) {
  std::string text;
  for (const Index extent : shape) {
    if (!text.empty()) text += ", ";
    text += may_be_dynamic && extent == dynamic ? "dynamic" : std::to_string(extent);
  }
  return "[" + text + "]";
}

bool fits(std::span<const Index> shape, std::span<const Index> sizes) {
  return std::ranges::equal(shape, sizes, [](Index extent, Index size) { return size == dynamic || extent == size; });
}

std::string prefix_of(ir::Location location) {
  return location.line == 0 ? "" : fmt::format("{}:{}: ", location.file, location.line);
}

std::size_t checked_bytes(Index count, std::size_t stride) {
  Index bytes = 0;
  if (count >= 0 && !__builtin_mul_overflow(count, stride, &bytes)) return static_cast<std::size_t>(bytes);
  throw DeviceError(fmt::format("out of memory: {} elements of {} bytes were asked for", count, stride));
}

void throw_out_of_memory() { throw DeviceError("out of memory on the host"); }

}  // namespace kiln::runtime

namespace kiln::detail {

HostMemory::HostMemory(std::size_t bytes) {
  runtime::Block block = runtime::host().pool().allocate(bytes, runtime::host().default_queue());
  data_ = block.address();
  capacity_ = block.capacity();
  block.disown();
}

HostMemory::~HostMemory() {
  if (data_ == nullptr) return;
  const runtime::Block returned(&runtime::host().pool(), static_cast<std::byte*>(data_), capacity_);
}

Index count_elements(const char* operation, std::span<const Index> shape) {
  if (std::ranges::any_of(shape, [](Index extent) { return extent < 0; })) {
    throw ShapeError(fmt::format("{}: the shape {} has a negative extent", operation, runtime::shape_text(shape)));
  }
  const bool empty = std::ranges::find(shape, 0) != shape.end();
  Index count = empty ? 0 : 1;
  for (const Index extent : shape) {
    if (extent > ir::max_size || __builtin_mul_overflow(count, extent, &count) || count > ir::max_size) {
      throw ShapeError(fmt::format("{}: the size of the shape {} overflows", operation, runtime::shape_text(shape)));
    }
  }
  return count;
}

std::size_t count_bytes(const char* operation, std::span<const Index> shape, std::size_t stride) {
  return runtime::checked_bytes(count_elements(operation, shape), stride);
}

void require_count(const char* operation, std::span<const Index> shape, Index count) {
  if (const Index room = count_elements(operation, shape); room != count) {
    throw ShapeError(fmt::format("{}: the shape {} has {} elements, but {} were given", operation,
                                 runtime::shape_text(shape), room, count));
  }
}

Index extent_at(std::span<const Index> shape, int axis) {
  if (axis >= -std::ssize(shape) && axis < std::ssize(shape)) return shape[axis < 0 ? axis + shape.size() : axis];
  throw ShapeError(fmt::format("extent: the shape {} has no axis {}", runtime::shape_text(shape), axis));
}

void throw_does_not_fit(bool negative, unsigned long long magnitude, ir::ScalarType type) {
  throw StagingError(fmt::format("the argument {}{} does not fit its parameter's type, {}", negative ? "-" : "",
                                 magnitude, ir::name_of(type)));
}

}  // namespace kiln::detail

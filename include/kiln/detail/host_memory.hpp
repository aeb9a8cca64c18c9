// The memory and the shapes of host arrays, without their types.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <span>
#include <string>
#include <utility>

#include <kiln/detail/axis.hpp>
#include <kiln/detail/elements.hpp>

namespace kiln::detail {

/// Owns uninitialised memory from the host's pool, aligned to 64 bytes.
class HostMemory {
 public:
  HostMemory() = default;
  /// Throws a `DeviceError` if there is not that much.
  explicit HostMemory(std::size_t bytes);
  /// Takes over a block of the host's pool.
  HostMemory(void* data, std::size_t capacity) : data_(data), capacity_(capacity) {}
  HostMemory(HostMemory&& other) noexcept : data_(std::exchange(other.data_, nullptr)), capacity_(other.capacity_) {}
  HostMemory& operator=(HostMemory&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~HostMemory();

  [[nodiscard]] void* data() const { return data_; }

 private:
  void* data_ = nullptr;
  std::size_t capacity_ = 0;
};

/// How an element, or each element of an array, lies in memory.
struct Layout {
  std::size_t stride = 0;
  std::span<const ir::Field> fields;
};

template <Element E>
const Layout& layout_of() {
  static const auto fields = fields_of<E>();
  static const Layout layout{sizeof(E), fields};
  return layout;
}

/// Lets a braced shape mix integer types.
struct AnyExtent {
  template <std::integral Integer>
  constexpr AnyExtent(Integer extent) : value(static_cast<Index>(extent)) {}

  Index value;
};

template <std::size_t N>
constexpr std::array<Index, N> to_shape(const AnyExtent (&extents)[N]) {
  return with_positions<N>([&](auto... axis) { return std::array<Index, N>{extents[axis].value...}; });
}

/// Throws a `ShapeError` if an extent is negative or their product overflows.
Index count_elements(const char* operation, std::span<const Index> shape);

/// Like `count_elements`, and throws a `DeviceError` if no memory could hold them.
std::size_t count_bytes(const char* operation, std::span<const Index> shape, std::size_t stride);

/// Throws a `ShapeError` unless the shape has `count` elements.
void require_count(const char* operation, std::span<const Index> shape, Index count);

/// Throws a `ShapeError` unless there is such an axis.
Index extent_at(std::span<const Index> shape, int axis);

/// Prints as `[[1, 2], [3, 4]]`, and a compound element as its scalars in parentheses.
void print_array(std::ostream& out, const void* data, std::span<const Index> shape, const Layout& layout);

/// The text of `View::summary`.
std::string summarise_array(const void* data, std::span<const Index> shape, const Layout& layout);

/// What host arrays, views and device arrays have in common.
template <int N>
class Shaped {
 public:
  static_assert(N >= 0 && N <= max_rank, "kiln: an array has at most 8 axes");
  static constexpr int rank = N;
  using Shape = std::array<Index, N>;

  [[nodiscard]] constexpr Shape shape() const { return shape_; }
  [[nodiscard]] Index extent(Axis axis) const { return extent_at(shape_, axis.number()); }
  [[nodiscard]] constexpr bool empty() const { return size() == 0; }

  [[nodiscard]] constexpr Index size() const {
    std::size_t count = 1;  // Wraps harmlessly on the way to an extent of 0.
    for (const Index extent : shape_) count *= static_cast<std::size_t>(extent);
    return static_cast<Index>(count);
  }

 protected:
  constexpr Shaped() = default;
  constexpr explicit Shaped(const Shape& shape) : shape_(shape) {}

  template <class... Indices>
  [[nodiscard]] constexpr Index position(Indices... indices) const {
    static_assert(sizeof...(Indices) == N, "kiln: give one index for each axis of the array");
    Index result = 0;
    std::size_t axis = 0;
    ((result = result * shape_[axis++] + static_cast<Index>(indices)), ...);
    return result;
  }

  Shape shape_ = {};
};

/// The door through which marshalling fills in a new array.
struct Marshal;

}  // namespace kiln::detail

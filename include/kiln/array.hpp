// Arrays in the host's memory: `Array` owns its elements, and `View` borrows them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <new>
#include <string>
#include <type_traits>
#include <utility>

#include <kiln/detail/elements.hpp>
#include <kiln/detail/host_memory.hpp>
#include <kiln/detail/ranges.hpp>

namespace kiln {

namespace detail {

/// Goes through the parts, since a reflected struct need not have an `==`.
template <Element E>
bool equal_elements(const E& a, const E& b) {
  if constexpr (Scalar<E>) {
    return a == b;
  } else {
    return with_positions<Parts<E>::count>([&]<class... I>(I...) {
      return (equal_elements(Parts<E>::template get<I::value>(a), Parts<E>::template get<I::value>(b)) && ...);
    });
  }
}

}  // namespace detail

/// Contiguous elements in row-major order, which are someone else's. `E` is `const` if they are.
template <class E, int N>
class View : public detail::Shaped<N> {
 public:
  using value_type = std::remove_const_t<E>;
  using iterator = E*;
  using const_iterator = E*;

  View() = default;
  View(E* data, const std::array<Index, N>& shape) : detail::Shaped<N>(shape), data_(data) {}

  [[nodiscard]] E* data() const { return data_; }
  [[nodiscard]] E* begin() const { return data_; }
  [[nodiscard]] E* end() const { return data_ + this->size(); }

  /// The element at a row-major position.
  E& operator[](std::integral auto position) const { return data_[position]; }
  E& operator()(std::integral auto... indices) const { return data_[this->position(indices...)]; }

  /// A text for people to read, with each row on a line. Of over 1000 elements it shows only the ends of each axis.
  [[nodiscard]] std::string summary() const {
    return detail::summarise_array(data_, this->shape_, detail::layout_of<value_type>());
  }

  /// Prints every element, on one line.
  friend std::ostream& operator<<(std::ostream& out, const View& xs) {
    detail::print_array(out, xs.data_, xs.shape_, detail::layout_of<value_type>());
    return out;
  }

 private:
  E* data_ = nullptr;
};

/// Contiguous elements in row-major order. A shape is a braced list of integers, or another array's `shape()`.
template <class E, int N>
class Array : public detail::Shaped<N> {
  using Braced = const detail::AnyExtent (&)[N];
  using Shape = std::array<Index, N>;

 public:
  static_assert(N >= 1, "kiln: an array of rank 0 is the element itself, so use its type");

  using value_type = E;
  using iterator = E*;
  using const_iterator = const E*;

  Array() = default;

  /// Zeros.
  explicit Array(Braced shape) : Array(detail::to_shape(shape)) {}
  explicit Array(const std::same_as<Shape> auto& shape) : Array(shape, Uninitialised{}) {
    for (E& element : *this) new (&element) E{};
  }

  /// As many values as the shape has elements, else a `ShapeError`.
  Array(Braced shape, std::initializer_list<E> values) : Array(detail::to_shape(shape), values) {}
  Array(const std::same_as<Shape> auto& shape, std::initializer_list<E> values) : Array(shape, Uninitialised{}) {
    take(values);
  }
  Array(Braced shape, detail::Traversable auto&& values) : Array(detail::to_shape(shape), values) {}
  Array(const std::same_as<Shape> auto& shape, detail::Traversable auto&& values) : Array(shape, Uninitialised{}) {
    take(values);
  }

  Array(const Array& other) : Array(other.shape_, Uninitialised{}) { take(other); }
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() = default;

  [[nodiscard]] E* data() { return static_cast<E*>(memory_.data()); }
  [[nodiscard]] const E* data() const { return static_cast<const E*>(memory_.data()); }
  [[nodiscard]] E* begin() { return data(); }
  [[nodiscard]] const E* begin() const { return data(); }
  [[nodiscard]] E* end() { return data() + this->size(); }
  [[nodiscard]] const E* end() const { return data() + this->size(); }

  /// The element at a row-major position.
  E& operator[](std::integral auto position) { return data()[position]; }
  const E& operator[](std::integral auto position) const { return data()[position]; }
  E& operator()(std::integral auto... indices) { return data()[this->position(indices...)]; }
  const E& operator()(std::integral auto... indices) const { return data()[this->position(indices...)]; }

  /// See `View::summary`.
  [[nodiscard]] std::string summary() const { return View<const E, N>(data(), this->shape_).summary(); }

  friend bool operator==(const Array& a, const Array& b) {
    if (a.shape_ != b.shape_) return false;
    for (Index i = 0, count = a.size(); i < count; ++i) {
      if (!detail::equal_elements(a[i], b[i])) return false;
    }
    return true;
  }

  friend std::ostream& operator<<(std::ostream& out, const Array& xs) {
    return out << View<const E, N>(xs.data(), xs.shape_);
  }

 private:
  friend detail::Marshal;
  struct Uninitialised {
    explicit Uninitialised() = default;
  };

  Array(const Shape& shape, std::same_as<Uninitialised> auto /*tag*/)
      : detail::Shaped<N>(shape), memory_(detail::count_bytes("Array", shape, sizeof(E))) {
    static_assert(Element<E>, "kiln: an array holds scalars, or pairs, tuples, std::arrays or Hana structs of them");
  }

  void take(auto& values) {
    const Index room = this->size();
    E* const elements = data();
    Index count = 0;
    detail::traverse(values, [&](auto&& value) {
      if (count < room) new (elements + count) E(value);
      ++count;
    });
    detail::require_count("Array", this->shape_, count);
  }

  void swap(Array& other) noexcept {
    std::swap(this->shape_, other.shape_);
    std::swap(memory_, other.memory_);
  }

  detail::HostMemory memory_;
};

/// Gives the memory at `data` a shape, without a copy.
template <class Pointer, std::integral... Integers>
  requires std::is_pointer_v<std::remove_cvref_t<Pointer>> && (sizeof...(Integers) >= 1)
auto view(Pointer&& data, Integers... extents) {
  const std::array<Index, sizeof...(Integers)> shape = {static_cast<Index>(extents)...};
  detail::count_elements("view", shape);
  return View<std::remove_reference_t<decltype(*data)>, sizeof...(Integers)>(data, shape);
}

/// Gives a contiguous range a shape, without a copy. The sizes must agree.
template <detail::Range R, std::integral... Integers>
  requires(sizeof...(Integers) >= 1)
auto view(R&& range, Integers... extents) {
  static_assert(detail::Contiguous<R>, "kiln: view needs contiguous memory; copy this range into an Array instead");
  const auto result = kiln::view(std::ranges::data(range), extents...);
  detail::require_count("view", result.shape(), static_cast<Index>(std::ranges::size(range)));
  return result;
}

}  // namespace kiln

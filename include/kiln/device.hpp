// Data that stays on a device between calls. On the `cpu` and `reference` targets the device is the host.
#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include <kiln/array.hpp>
#include <kiln/detail/erased.hpp>
#include <kiln/detail/marshal.hpp>
#include <kiln/stream.hpp>

namespace kiln {

namespace detail {

using SharedStorage = std::shared_ptr<runtime::Storage>;

/// The queue of calls that name no stream.
runtime::Queue& default_queue(Target target);

SharedStorage device_zeros(runtime::Queue& queue, std::span<const Index> shape, std::size_t stride);
SharedStorage copy_to_device(runtime::Queue& queue, const Operand& from);
void copy_to_host(const Operand& from, void* to);

/// The storage that holds these elements: kiln's own if `expose` gave their address, else a borrowed one.
SharedStorage borrow(const void* data, std::span<const Index> shape, std::size_t stride);

/// Notes that the user has the storage's address, and may come back with it.
void expose(runtime::Storage& storage);

std::byte* address_of(const runtime::Storage& storage);
void wait_for(runtime::Storage& storage);

}  // namespace detail

/// An array on a device, or one element if `N` is 0. It is a handle: copies share the elements.
template <class E, int N>
class DeviceArray : public detail::Shaped<N> {
  using Shape = std::array<Index, N>;

 public:
  using value_type = E;

  /// No elements, or one zero if `N` is 0.
  DeviceArray() {
    if constexpr (N == 0) *this = DeviceArray(Shape{});
  }

  /// Zeros.
  template <std::size_t Rank>
    requires(Rank == N)
  explicit DeviceArray(const detail::AnyExtent (&shape)[Rank], Target target = Target::automatic)
      : DeviceArray(detail::to_shape(shape), target) {}
  explicit DeviceArray(const std::same_as<Shape> auto& shape, Target target = Target::automatic)
      : DeviceArray(detail::device_zeros(detail::default_queue(target), shape, sizeof(E)), nullptr, shape) {}

  /// The elements at `data`, or at the storage's start if that is null.
  DeviceArray(detail::SharedStorage storage, const E* data, const Shape& shape)
      : detail::Shaped<N>(shape), storage_(std::move(storage)), data_(data) {}

  DeviceArray(const DeviceArray&) = default;
  DeviceArray(DeviceArray&& other) noexcept { swap(other); }
  DeviceArray& operator=(DeviceArray other) noexcept {
    swap(other);
    return *this;
  }
  ~DeviceArray() = default;

  /// The address on the device. Work on it may still be running.
  [[nodiscard]] E* data() const {
    if (storage_) detail::expose(*storage_);
    return address();
  }

  /// Waits for the call that wrote the elements, and throws its fault or one that it inherited.
  void wait() const {
    if (storage_) detail::wait_for(*storage_);
  }

 private:
  friend detail::Marshal;

  [[nodiscard]] E* address() const {
    return data_ || !storage_ ? const_cast<E*>(data_) : reinterpret_cast<E*>(detail::address_of(*storage_));
  }

  void swap(DeviceArray& other) noexcept {
    std::swap(this->shape_, other.shape_);
    std::swap(storage_, other.storage_);
    std::swap(data_, other.data_);
  }

  detail::SharedStorage storage_;
  const E* data_ = nullptr;
};

template <class E>
using DeviceVector = DeviceArray<E, 1>;

template <class E>
using DeviceMatrix = DeviceArray<E, 2>;

/// Borrows memory on a device, which must outlive the work on it. With no extents it is one element.
/// Each call that uses a GPU's memory comes after the work that you have already given CUDA's legacy default stream.
template <class E, std::integral... Integers>
auto device_view(E* data, Integers... extents) {
  const std::array<Index, sizeof...(Integers)> shape = {static_cast<Index>(extents)...};
  return DeviceArray<std::remove_const_t<E>, sizeof...(Integers)>(detail::borrow(data, shape, sizeof(E)), data, shape);
}

namespace detail {

/// A pair of `f` of each part of a pair, or a tuple of `f` of each part of any other bundle.
template <class T, class F>
auto map_parts(T& whole, F f) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (is_tuple<Plain> && requires { whole.first; }) {
    return std::pair{f(whole.first), f(whole.second)};
  } else {
    return with_positions<Parts<Plain>::count>(
        [&]<class... I>(I...) { return std::make_tuple(f(Parts<Plain>::template get<I::value>(whole))...); });
  }
}

/// Moves host values to their places in `whole`, which may have a struct of arrays where they have a tuple.
template <class T, class Given>
void fill_parts(T& whole, Given& parts) {
  if constexpr (std::is_same_v<T, Given>) {
    whole = std::move(parts);
  } else if constexpr (requires { requires is_tuple<Given> && Parts<T>::count == Parts<Given>::count; }) {
    for_each_part<T>(
        [&]<class I>(I) { fill_parts(Parts<T>::template get<I::value>(whole), std::get<I::value>(parts)); });
  } else {
    static_assert(std::is_same_v<T, Given>,
                  "kiln: this tuple does not fit the struct; give one part for each member, of its type");
  }
}

template <class T>
auto upload(runtime::Queue& queue, T& value) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (Bundle<Plain> && !Element<Plain>) {
    return map_parts(value, [&](auto& part) { return upload(queue, part); });
  } else {
    using Staged = StagedType<T>;
    const auto& prepared = prepare_argument<Staged, false>(value);
    const Operand operand = Marshal::operand(prepared);
    std::array<Index, rank_of<Staged>> shape = {};
    for (std::size_t axis = 0; axis != shape.size(); ++axis) shape[axis] = operand.extents[axis];
    return DeviceArray<ElementOf<Staged>, rank_of<Staged>>(copy_to_device(queue, operand), nullptr, shape);
  }
}

}  // namespace detail

/// Copies a range, an array, an element or a tuple of these to the target's first device. The source may be changed
/// as soon as this returns. A struct of arrays becomes the tuple of its members.
template <class T>
auto to_device(T&& value, Target target = Target::automatic) {
  return detail::upload(detail::default_queue(target), value);
}

/// The same, to the stream's device and in its order.
template <class T>
auto to_device(T&& value, const Stream& stream) {
  return detail::upload(*stream.queue(), value);
}

/// Waits like `DeviceArray::wait`, and gives an `Array`, or the element if `N` is 0.
template <class E, int N>
auto to_host(const DeviceArray<E, N>& xs) {
  if constexpr (N == 0) {
    E element{};
    detail::copy_to_host(detail::Marshal::operand(xs), &element);
    return element;
  } else {
    auto result = detail::Marshal::uninitialised<E, N>(xs.shape());
    detail::copy_to_host(detail::Marshal::operand(xs), result.data());
    return result;
  }
}

/// Brings back each device array of a call's results, and keeps the rest.
template <class T>
  requires detail::Stageable<T> || detail::is_tuple<T>
auto to_host(const T& results) {
  if constexpr (detail::Stageable<T>) {
    return results;
  } else {
    return detail::map_parts(results, [](const auto& part) { return kiln::to_host(part); });
  }
}

/// `to_host<S>(members)` brings back the tuple that stands for a struct of arrays on a device, as that struct.
template <detail::StructOfArrays S, class... Members>
S to_host(const std::tuple<Members...>& members) {
  auto parts = kiln::to_host(members);
  S whole{};
  detail::fill_parts(whole, parts);
  return whole;
}

}  // namespace kiln

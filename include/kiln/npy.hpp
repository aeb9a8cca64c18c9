// NumPy's .npy files, each of which holds one array.
//
//   const kiln::Matrix<float> weights = kiln::load_npy<float, 2>("weights.npy");
//   kiln::save_npy("scores.npy", kernel(weights));
#pragma once

#include <filesystem>
#include <functional>

#include <kiln/array.hpp>
#include <kiln/detail/type_info.hpp>
#include <kiln/device.hpp>
#include <kiln/error.hpp>

namespace kiln {
namespace detail {

/// Gives memory for the elements of an array of this shape.
using MakeRoom = std::function<void*(std::span<const Index> shape)>;

void load_npy(const std::filesystem::path& path, const TypeInfo& element, int rank, const MakeRoom& make_room);
void save_npy(const std::filesystem::path& path, const TypeInfo& element, std::span<const Index> shape,
              const void* data);

template <class E>
const TypeInfo& npy_element() {
  static_assert(Element<E> && field_count<E>() > 0,
                "kiln: a .npy file holds one array of scalars, or of complex numbers, tuples, std::arrays or Hana "
                "structs of them; give each array its own file");
  return *type_info_of<std::conditional_t<Element<E>, E, Index>>;
}

}  // namespace detail

/// The array in a file, or its one element if `N` is 0. Nothing is converted: if the file has another type or rank, the
/// `Error` says which.
template <class E, int N>
detail::ArrayOrElement<E, N> load_npy(const std::filesystem::path& path) {
  detail::ArrayOrElement<E, N> result = {};
  detail::load_npy(path, detail::npy_element<E>(), N, [&]([[maybe_unused]] std::span<const Index> shape) -> void* {
    if constexpr (N == 0) {
      return &result;
    } else {
      result = Array<E, N>(detail::with_positions<N>([&](auto... axis) { return std::array{shape[axis]...}; }));
      return result.data();
    }
  });
  return result;
}

/// Saves an `Array`, a `View`, a `DeviceArray`, a range or one element. If that fails, an older file stays as it was.
template <class Values>
void save_npy(const std::filesystem::path& path, Values&& xs) {
  using Plain = std::remove_cvref_t<Values>;
  if constexpr (requires { xs.wait(); }) {
    kiln::save_npy(path, kiln::to_host(xs));
  } else if constexpr (requires { xs.extent(0); }) {
    detail::save_npy(path, detail::npy_element<typename Plain::value_type>(), xs.shape(), xs.data());
  } else if constexpr (detail::Contiguous<Values>) {
    const std::array shape = {static_cast<Index>(std::ranges::size(xs))};
    detail::save_npy(path, detail::npy_element<detail::ValueOf<Values>>(), shape, std::ranges::data(xs));
  } else if constexpr (detail::Traversable<Values>) {
    using E = detail::ValueOf<Values>;
    std::vector<std::array<E, 1>> elements;  // Unlike a `std::vector<bool>`, this is contiguous for every `E`.
    detail::traverse(xs, [&](auto&& value) { elements.push_back({E(value)}); });
    detail::save_npy(path, detail::npy_element<E>(), std::array{static_cast<Index>(elements.size())}, elements.data());
  } else {
    detail::save_npy(path, detail::npy_element<Plain>(), {}, &xs);
  }
}

}  // namespace kiln

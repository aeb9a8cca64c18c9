#pragma once

#include <complex>

#include <kiln/array.hpp>

namespace kiln::test {

/// An array of small integers, whose sums of products are exact in any order.
template <class T, class... Extents>
Array<T, sizeof...(Extents)> numbered(Extents... extents) {
  Array<T, sizeof...(Extents)> array(std::array{static_cast<Index>(extents)...});
  for (int k = 0; T & x : array) {
    x = static_cast<T>(k * k % 31 % 7 - 3);
    if constexpr (!std::is_arithmetic_v<T>) x.imag(k % 3);
    ++k;
  }
  return array;
}

}  // namespace kiln::test

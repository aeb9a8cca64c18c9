// The benchmarks' random arguments. They are described first and made on demand, as planning needs only their shapes.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <type_traits>
#include <vector>

#include <kiln/array.hpp>
#include <kiln/options.hpp>

namespace kiln::bench {

using Random = std::mt19937_64;

template <class E, int N>
struct Input {
  std::array<Index, N> shape;
  std::function<void(std::span<E>, Random&)> fill;
};

/// Elements that are floats, or made of floats alone, each between `low` and `high`.
template <class E = float, class... Extents>
Input<E, sizeof...(Extents)> uniform(float low, float high, Extents... extents) {
  return {{extents...}, [=](std::span<E> elements, Random& random) {
            for (E& element : elements) {
              std::array<float, sizeof(E) / sizeof(float)> parts;  // NOLINT(bugprone-sizeof-expression)
              for (float& part : parts) part = low + (high - low) * 0x1p-24F * static_cast<float>(random() >> 40U);
              std::memcpy(static_cast<void*>(&element), parts.data(), sizeof(E));
            }
          }};
}

/// Integers from 0 up to `limit`, exclusive, which is at most 2^32.
template <class E = std::int32_t>
Input<E, 1> below(Index limit, Index count) {
  return {{count}, [=](std::span<E> elements, Random& random) {
            for (E& element : elements) element = static_cast<E>((random() >> 32U) * limit >> 32U);
          }};
}

inline Input<std::int32_t, 1> even_lengths(Index rows, std::int32_t length) {
  return {{rows}, [=](std::span<std::int32_t> lengths, Random& /*random*/) { std::ranges::fill(lengths, length); }};
}

/// Zipf's law, in a random order: the `r`th longest is proportional to 1/r.
inline Input<std::int32_t, 1> zipf_lengths(Index rows, std::int32_t mean) {
  return {{rows}, [=](std::span<std::int32_t> lengths, Random& random) {
            std::vector<double> harmonic(lengths.size() + 1);
            for (Index r = 1; r <= rows; ++r) harmonic[r] = harmonic[r - 1] + 1.0 / static_cast<double>(r);
            const auto start = [&](Index r) { return std::llround(harmonic[r] / harmonic[rows] * rows * mean); };
            for (Index r = 0; r < rows; ++r) lengths[r] = static_cast<std::int32_t>(start(r + 1) - start(r));
            std::ranges::shuffle(lengths, random);
          }};
}

/// The argument that an input describes. A scalar describes itself.
template <class E, int N>
Array<E, N> make_argument(const Input<E, N>& input, Random& random) {
  Array<E, N> array(input.shape);
  input.fill({array.begin(), array.end()}, random);
  return array;
}

inline float make_argument(float scalar, Random& /*random*/) { return scalar; }

template <class... Inputs>
Sizes sizes_of_inputs(const Inputs&... inputs) {
  Sizes sizes;
  [[maybe_unused]] const auto add = [&]<class T>(const T& input) {
    if constexpr (!std::is_arithmetic_v<T>) sizes.arrays.emplace_back(input.shape.begin(), input.shape.end());
  };
  (add(inputs), ...);
  return sizes;
}

}  // namespace kiln::bench

// The benchmarks' random arguments.
//
// An argument is described by a small recipe, in which each element is a function of its position and a seed. So a
// device can make gigabytes of arguments by itself, and arguments.py can make the same ones in JAX and torch. Planning
// needs only the shapes, and makes nothing.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <random>
#include <stdexcept>
#include <type_traits>

#include <kiln/kiln.hpp>

namespace kiln::bench {

/// Gives each argument its seed.
using Random = std::mt19937_64;

/// Elements of any type, as the 32-bit words that they are made of.
using Words = Vector<std::uint32_t>;

struct Recipe {
  enum class Kind : std::uint8_t {
    uniform,   ///< Floats from `low` up to `high`.
    below,     ///< Integers from 0 up to `number`, which is a power of two.
    constant,  ///< Copies of the integer `number`.
    zipf,      ///< `number / r` for each rank r from 1, plus 1 for the first `rounded_up` ranks, in a shuffled order.
  };

  Kind kind = Kind::uniform;
  float low = 0;
  float high = 0;
  Index number = 0;
  Index rounded_up = 0;
};

template <class E, int N>
struct Input {
  std::array<Index, N> shape;
  Recipe recipe;
};

/// Elements that are floats, or made of floats alone, each between `low` and `high`.
template <class E = float, class... Extents>
Input<E, sizeof...(Extents)> uniform(float low, float high, Extents... extents) {
  return {{extents...}, {.kind = Recipe::Kind::uniform, .low = low, .high = high}};
}

inline Index power_of_two(Index number) {
  if (!std::has_single_bit(static_cast<std::uint64_t>(number))) throw std::logic_error("a power of two is needed");
  return number;
}

/// Integers from 0 up to `limit`, exclusive, which is a power of two and at most 2^32.
template <class E = std::int32_t>
Input<E, 1> below(Index limit, Index count) {
  return {{count}, {.kind = Recipe::Kind::below, .number = power_of_two(limit)}};
}

inline Input<std::int32_t, 1> even_lengths(Index rows, std::int32_t length) {
  return {{rows}, {.kind = Recipe::Kind::constant, .number = length}};
}

/// Zipf's law: the `r`th longest is proportional to 1/r. The count of rows is a power of two.
inline Input<std::int32_t, 1> zipf_lengths(Index rows, std::int32_t mean) {
  double harmonic = 0;
  for (Index r = 1; r <= rows; ++r) harmonic += 1 / static_cast<double>(r);
  const auto longest = static_cast<Index>(static_cast<double>(rows * mean) / harmonic);
  Index missing = rows * mean;
  for (Index r = 1; r <= rows; ++r) missing -= longest / r;
  return {{power_of_two(rows)}, {.kind = Recipe::Kind::zipf, .number = longest, .rounded_up = missing}};
}

/// Mixes the bits under `mask`, so that neighbouring numbers give unrelated ones, and different numbers different ones.
/// The factors are below 2^31, so that torch can do the same in its signed 64-bit integers.
inline Code<std::uint32_t> scramble(Code<std::uint32_t> x, const Code<std::uint32_t>& mask, std::uint32_t shift) {
  x = x & mask;
  for (const std::uint32_t factor : {0x21f0aaadU, 0x735a2d97U}) x = ((x ^ (x >> shift)) * factor) & mask;
  return x ^ (x >> shift);
}

/// The staged function that gives an argument's words, from their count and a seed.
inline auto words_from(const Recipe& recipe) {
  return [recipe](Code<Index> count, Code<std::uint32_t> seed) {
    return generate(count, [&](Code<Index> i) -> Code<std::uint32_t> {
      const auto position = cast<std::uint32_t>(i) + seed;
      const auto bits = scramble(position, 0xffffffffU, 16);
      const auto number = static_cast<std::uint32_t>(recipe.number);
      if (recipe.kind == Recipe::Kind::constant) return number;
      if (recipe.kind == Recipe::Kind::below) return bits & (number - 1);
      if (recipe.kind == Recipe::Kind::uniform) {
        return bit_cast<std::uint32_t>(recipe.low + (recipe.high - recipe.low) * 0x1p-24F * cast<float>(bits >> 8U));
      }
      const auto rank = scramble(position, cast<std::uint32_t>(count - 1), 5) + 1U;
      return number / rank + cast<std::uint32_t>(rank <= static_cast<std::uint32_t>(recipe.rounded_up));
    });
  };
}

inline std::uint32_t next_seed(Random& random) { return static_cast<std::uint32_t>(random() >> 33U); }

/// The argument that an input describes, made by the interpreter. A scalar describes itself.
template <class E, int N>
Array<E, N> make_argument(const Input<E, N>& input, Random& random) {
  Array<E, N> array(input.shape);
  const Index bytes = array.size() * sizeof(E);
  const Words words = evaluate(words_from(input.recipe), bytes / 4, next_seed(random));
  std::memcpy(static_cast<void*>(array.data()), words.data(), bytes);
  return array;
}

inline float make_argument(float scalar, Random& /*random*/) { return scalar; }

/// The same argument, made on the target's device.
template <class E, int N>
DeviceArray<E, N> make_on_device(const Input<E, N>& input, Random& random, Target target) {
  DeviceArray<E, N> array(input.shape, target);
  const Index count = array.size() * sizeof(E) / 4;
  const auto words = device_view(reinterpret_cast<std::uint32_t*>(array.data()), count);
  compile(words_from(input.recipe), {.target = target}).into(words, count, next_seed(random));
  words.wait();
  return array;
}

inline float make_on_device(float scalar, Random& /*random*/, Target /*target*/) { return scalar; }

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

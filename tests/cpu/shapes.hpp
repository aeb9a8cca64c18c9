// Runs a function on the CPU with thresholds so low that small inputs lie on both sides of each.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <boost/test/unit_test.hpp>
#include <kiln/kiln.hpp>

#include "tests/support/threads.hpp"

namespace kiln::cpu_tests {

using test::Threads;

using Ints = Code<Vector<int>>;
using Grid = Code<Matrix<int>>;

/// A strip still holds a whole vector and a remainder.
inline const Options small = {.target = Target::cpu,
                              .schedule = {.cpu = {.task_work = 256,
                                                   .few_rows = 4,
                                                   .lanes = 24,
                                                   .loop_lanes = 24,
                                                   .tile = 40,
                                                   .chunk = 80,
                                                   .accumulators = 16,
                                                   .chain = 3,
                                                   .private_target = 16,
                                                   .sort_bytes = 2048,
                                                   .streaming_bytes = 512,
                                                   .short_row = 0}}};

inline const Options usual = {.target = Target::cpu};

/// Whole numbers from `low` to `high`. Their sums are exact in floats too, so that any grouping gives the same.
template <class E = int, class... Extents>
Array<E, sizeof...(Extents)> random_array(int low, int high, Extents... extents) {
  Array<E, sizeof...(Extents)> array({static_cast<Index>(extents)...});
  std::mt19937 random(array.size() + high);
  for (E& element : array) element = static_cast<E>(std::uniform_int_distribution(low, high)(random));
  return array;
}

/// An operator that is associative and does not commute: one map x -> a x + b, and then another.
using Affine = std::pair<int, int>;
inline constexpr auto compose = [](Code<Affine> f, Code<Affine> g) {
  return make<Affine>(get<0>(f) * get<0>(g), get<1>(f) * get<0>(g) + get<1>(g));
};

/// Odd factors keep every element's trace in a product that wraps.
inline constexpr auto as_affine = [](Code<int> x) { return make<Affine>(2 * x + 1, x); };

/// A function and its kernel, whose results must be the interpreter's on one thread and on three.
template <class Signature>
struct Compared {
  Program<Signature> program;
  Kernel<Signature> kernel;

  template <class... Arguments>
  void check(const Arguments&... arguments) const {
    std::string sizes;
    for (const auto& shape : sizes_of(arguments...).arrays) {
      for (const Index extent : shape) sizes += ' ' + std::to_string(extent);
    }
    const auto expected = evaluate(program, arguments...);
    for (const int count : {1, 3}) {
      const Threads threads(count);
      BOOST_TEST((kernel(arguments...) == expected), "differs with " << count << " threads at the extents" << sizes);
    }
  }

  /// Whether a kernel, as opposed to the prelude, has this text.
  [[nodiscard]] bool uses(std::string_view text) const {
    const std::string source = kernel.source();
    return source.find(text, source.find("KILN_ENTRY void")) != std::string::npos;
  }
};

template <class Signature>
Compared(Program<Signature>, Kernel<Signature>) -> Compared<Signature>;

template <class F>
auto for_all_sizes(const F& f, const Options& options = small) {
  const auto program = reify(f);
  return Compared{program, compile(program, options)};
}

template <class F>
auto for_sizes(const F& f, const Sizes& sizes, const Options& options = small) {
  const auto program = reify(f);
  return Compared{program, specialise(program, sizes, options)};
}

/// Lengths around the vectors, strips, tiles and chunks of `small`.
inline constexpr std::array<Index, 20> lengths = {0,  1,  2,  8,  9,  15, 16, 17,  23,  24,
                                                  25, 40, 41, 48, 49, 80, 81, 161, 700, 2049};

inline constexpr std::array<std::pair<Index, Index>, 11> matrices = {
    {{0, 5}, {5, 0}, {1, 1}, {1, 700}, {2, 301}, {700, 1}, {301, 3}, {7, 24}, {9, 81}, {65, 63}, {64, 130}}};

}  // namespace kiln::cpu_tests

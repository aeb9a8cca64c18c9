// Runs a function on the CUDA target in a chosen kernel shape, and compares it with the interpreter.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include <kiln/kiln.hpp>

#include "tests/support/targets.hpp"

namespace kiln::test {

using Numbers = Code<Vector<std::uint32_t>>;
using Table = Code<Matrix<std::uint32_t>>;

/// Small tiles and low thresholds, so that a few thousand elements reach every path.
inline constexpr CudaSchedule small_schedule = {.threads = 64,
                                                .loop_threads = 64,
                                                .scatter_threads = 64,
                                                .map_bytes = 32,
                                                .fold_bytes = 32,
                                                .scan_bytes = 32,
                                                .sort_bytes = 8,
                                                .segment_run = 3,
                                                .stencil_width = 4,
                                                .transpose_side = 16,
                                                .transpose_least = 4,
                                                .resident_bytes = 2048,
                                                .many_rows = 100,
                                                .fold_blocks = 4,
                                                .block_rounds = 1,
                                                .bin_bytes = 1024,
                                                .sorted_row = 0};

inline Options cuda_with(const CudaSchedule& schedule) {
  return {.target = Target::cuda, .schedule = {.cuda = schedule}};
}

/// Whole numbers below `limit`, the same for the same arguments.
template <class E = std::uint32_t, class... Extents>
Array<E, sizeof...(Extents)> random_below(std::uint64_t limit, Extents... extents) {
  Array<E, sizeof...(Extents)> values({extents...});
  std::mt19937_64 random(limit + (extents + ...));
  for (E& value : values) value = static_cast<E>(random() % limit);
  return values;
}

template <class... Extents>
auto numbers(Extents... extents) {
  return random_below(std::uint64_t{1} << 32, extents...);
}

/// A copy on the device that starts one element past an aligned address.
template <class E, int N>
struct Misaligned {
  explicit Misaligned(const Array<E, N>& values) {
    std::vector<E> padded(1);
    padded.insert(padded.end(), values.begin(), values.end());
    memory = to_device(padded, Target::cuda);
    view = std::apply([&](auto... extents) { return device_view(memory.data() + 1, extents...); }, values.shape());
  }

  DeviceVector<E> memory;
  DeviceArray<E, N> view;
};

template <class Signature>
bool has_shape(const Kernel<Signature>& kernel, std::string_view shape) {
  return kernel.source().find("_" + std::string(shape) + "(\n") != std::string::npos;
}

/// One function, traced once, under one schedule. Results must be exact.
template <class F>
class Trial {
 public:
  explicit Trial(const F& f, const CudaSchedule& schedule = small_schedule)
      : program_(reify(f)), options_(cuda_with(schedule)) {}

  /// Specialised for the arguments, which must give a kernel of this shape.
  template <class... Arrays>
  void fixed(std::string_view shape, const Arrays&... arrays) const {
    const auto kernel = specialise(program_, sizes_of(arrays...), options_);
    BOOST_TEST(has_shape(kernel, shape), "no kernel has the shape " << shape);
    compare(kernel, arrays...);
  }

  template <class... Arrays>
  void any_size(const Arrays&... arrays) const {
    compare(compile(program_, options_), arrays...);
  }

 private:
  template <class Compiled, class... Arrays>
  void compare(const Compiled& kernel, const Arrays&... arrays) const {
    std::string shapes;
    for (const auto& extents : sizes_of(arrays...).arrays) {
      for (const Index extent : extents) shapes += " " + std::to_string(extent);
    }
    BOOST_TEST_CONTEXT("extents" << shapes) {
      const auto expected = evaluate(program_, arrays...);
      BOOST_TEST(agrees(kernel(arrays...), expected));
      BOOST_TEST(agrees(to_host(kernel(Misaligned(arrays).view...)), expected));
    }
  }

  decltype(reify(std::declval<F>())) program_;
  Options options_;
};

/// A stretch of positions and a hash of what lies there.
using Stretch = std::tuple<std::int32_t, std::int32_t, std::uint32_t>;

inline Code<Stretch> stretch_at(const Code<Index>& position, const Code<std::uint32_t>& x) {
  return make<Stretch>(cast<std::int32_t>(position), cast<std::int32_t>(position) + 1, x);
}

/// Faults unless the right stretch starts where the left one ends: on padding, and on operands out of order.
inline constexpr auto abut = [](Code<Stretch> left, Code<Stretch> right) {
  const auto end = get<1>(right) / cast<std::int32_t>(get<1>(left) == get<0>(right));
  return make<Stretch>(get<0>(left), end, get<2>(left) + get<2>(right));
};

inline Code<Vector<Stretch>> stretches(const Numbers& xs) {
  return generate(xs.size(), [&](Code<Index> i) { return stretch_at(i, xs[i]); });
}

}  // namespace kiln::test

// The workloads that Thrust or the standard library has algorithms for.
#include <functional>

#include <thrust/copy.h>
#include <thrust/for_each.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/system/omp/execution_policy.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include "tests/benchmarks/cpu/formulas.hpp"
#include "tests/benchmarks/cpu/peers.hpp"

namespace kiln::bench {
namespace {

using std::int32_t;
using std::uint32_t;
using thrust::omp::par;

template <class T>
T* end_of(const Operand& operand) {
  return operand.as<T>() + operand.size();
}

template <class F>
void for_each_index(Size count, F f) {
  thrust::for_each_n(par, thrust::counting_iterator<Size>(0), count, f);
}

template <class T, class F>
void tabulate(const Operand& out, F f) {
  thrust::tabulate(par, out.as<T>(), end_of<T>(out), f);
}

void saxpy(const Problem& p) {
  thrust::transform(par, p.inputs[1].as<float>(), end_of<float>(p.inputs[1]), p.inputs[2].as<float>(),
                    p.outputs[0].as<float>(), [a = *p.inputs[0].as<float>()](float x, float y) { return a * x + y; });
}

void standard_saxpy(const Problem& p) {
  std::transform(p.inputs[1].as<float>(), end_of<float>(p.inputs[1]), p.inputs[2].as<float>(), p.outputs[0].as<float>(),
                 [a = *p.inputs[0].as<float>()](float x, float y) { return a * x + y; });
}

// Each of Thrust's threads sums its whole share in one chain, which a float is too short for.
void dot(const Problem& p) {
  *p.outputs[0].as<float>() = static_cast<float>(
      thrust::inner_product(par, p.inputs[0].as<float>(), end_of<float>(p.inputs[0]), p.inputs[1].as<float>(), 0.0));
}

void black_scholes(const Problem& p) {
  const float *spots = p.inputs[0].as<float>(), *strikes = p.inputs[1].as<float>(), *years = p.inputs[2].as<float>();
  float *calls = p.outputs[0].as<float>(), *puts = p.outputs[1].as<float>();
  for_each_index(p.inputs[0].size(), [=](Size i) { price(spots[i], strikes[i], years[i], calls[i], puts[i]); });
}

void scan(const Problem& p) {
  thrust::inclusive_scan(par, p.inputs[0].as<int32_t>(), end_of<int32_t>(p.inputs[0]), p.outputs[0].as<int32_t>());
}

void standard_scan(const Problem& p) {
  std::inclusive_scan(p.inputs[0].as<int32_t>(), end_of<int32_t>(p.inputs[0]), p.outputs[0].as<int32_t>());
}

constexpr auto is_even = [](int32_t x) { return (x & 1) == 0; };

void filter(const Problem& p) {
  thrust::copy_if(par, p.inputs[0].as<int32_t>(), end_of<int32_t>(p.inputs[0]), p.outputs[0].as<int32_t>(), is_even);
}

void standard_filter(const Problem& p) {
  std::copy_if(p.inputs[0].as<int32_t>(), end_of<int32_t>(p.inputs[0]), p.outputs[0].as<int32_t>(), is_even);
}

void standard_histogram(const Problem& p) {
  auto* const bins = p.outputs[0].as<int32_t>();
  std::fill_n(bins, p.outputs[0].size(), 0);
  std::for_each(p.inputs[0].as<int32_t>(), end_of<int32_t>(p.inputs[0]), [=](int32_t x) { ++bins[x]; });
}

void sort(const Problem& p) {
  auto* const out = p.outputs[0].as<uint32_t>();
  thrust::sort(par, out, thrust::copy(par, p.inputs[0].as<uint32_t>(), end_of<uint32_t>(p.inputs[0]), out));
}

Run spmv(const Problem& p) {
  return [p, starts = row_starts(p.inputs[2])] {
    const float *entries = p.inputs[0].as<float>(), *xs = p.inputs[3].as<float>();
    const int32_t *columns = p.inputs[1].as<int32_t>(), *start = starts.data();
    tabulate<float>(p.outputs[0], [=](Size row) {
      return std::inner_product(entries + start[row], entries + start[row + 1], columns + start[row], 0.0F, std::plus{},
                                [=](float entry, int32_t column) { return entry * xs[column]; });
    });
  };
}

void transpose(const Problem& p) {
  const auto* xs = p.inputs[0].as<float>();
  const Size side = p.inputs[0].extents[0];
  tabulate<float>(p.outputs[0], [=](Size k) { return xs[k % side * side + k / side]; });
}

void standard_column_sums(const Problem& p) {
  auto* const sums = p.outputs[0].as<float>();
  const Size side = p.outputs[0].size();
  std::fill_n(sums, side, 0.0F);
  for (const float* row = p.inputs[0].as<float>(); row != end_of<float>(p.inputs[0]); row += side) {
    std::transform(row, row + side, sums, sums, std::plus{});
  }
}

void blur(const Problem& p) {
  const auto* xs = p.inputs[0].as<float>();
  const Size side = p.inputs[0].extents[0];
  tabulate<float>(p.outputs[0], [=](Size k) { return blur_at(xs, side, k / side, k % side); });
}

void heat(const Problem& p) {
  const auto* xs = p.inputs[0].as<float>();
  const Size depth = p.inputs[0].extents[0];
  const Size side = p.inputs[0].extents[1];
  tabulate<float>(p.outputs[0],
                  [=](Size k) { return heat_at(xs, depth, side, k / side / side, k / side % side, k % side); });
}

void softmax(const Problem& p) {
  const Size length = p.inputs[0].extents[1];
  for_each_index(p.inputs[0].extents[0], [&](Size row) {
    const float* xs = p.inputs[0].as<float>() + row * length;
    float* out = p.outputs[0].as<float>() + row * length;
    const float largest = std::accumulate(xs, xs + length, xs[0], [](float a, float b) { return std::max(a, b); });
    std::transform(xs, xs + length, out, [=](float x) { return std::exp(x - largest); });
    const float scale = 1 / std::accumulate(out, out + length, 0.0F);
    std::transform(out, out + length, out, [=](float x) { return x * scale; });
  });
}

void nbody(const Problem& p) {
  using Body = std::array<float, 4>;
  using Pull = std::array<float, 3>;
  const Body *begin = p.inputs[0].as<Body>(), *end = end_of<Body>(p.inputs[0]);
  thrust::transform(par, begin, end, p.outputs[0].as<Pull>(), [=](Body self) {
    return std::accumulate(begin, end, Pull{}, [=](Pull sum, const Body& other) {
      const float dx = other[0] - self[0], dy = other[1] - self[1], dz = other[2] - self[2];
      const float inverse = 1 / std::sqrt(0.01F + dx * dx + dy * dy + dz * dz);
      const float strength = other[3] * inverse * inverse * inverse;
      return Pull{sum[0] + strength * dx, sum[1] + strength * dy, sum[2] + strength * dz};
    });
  });
}

void mandelbrot(const Problem& p) {
  const Size side = p.outputs[0].extents[0];
  const float pitch = 3.0F / static_cast<float>(side);
  tabulate<int32_t>(p.outputs[0], [=](Size k) {
    const Size row = k / side;
    const float a = static_cast<float>(k % side) * pitch - 2, b = static_cast<float>(row) * pitch - 1.5F;
    int32_t steps = 0;
    for (float x = 0, y = 0; steps < 256 && x * x + y * y <= 4; ++steps) {
      y = 2 * std::exchange(x, x * x - y * y + a) * y + b;
    }
    return steps;
  });
}

// Thrust's `reduce` asks for an operator that commutes.
void standard_max_segment_sum(const Problem& p) {
  *p.outputs[0].as<float>() =
      std::accumulate(p.inputs[0].as<float>(), end_of<float>(p.inputs[0]), Segments{}, [](Segments all, float x) {
        return all + Segments::of(x);
      }).best;
}

struct Moments {
  double sum, squares;
  float low, high;
};

void moments(const Problem& p) {
  const auto* xs = p.inputs[0].as<float>();
  const Moments all = thrust::transform_reduce(
      par, xs, xs + p.inputs[0].size(), [](float x) { return Moments{x, x * x, x, x}; }, Moments{0, 0, xs[0], xs[0]},
      [](Moments a, Moments b) {
        return Moments{a.sum + b.sum, a.squares + b.squares, std::min(a.low, b.low), std::max(a.high, b.high)};
      });
  const std::array results = {static_cast<float>(all.sum), static_cast<float>(all.squares), all.low, all.high};
  for (std::size_t k = 0; k < results.size(); ++k) *p.outputs[k].as<float>() = results[k];
}

}  // namespace

Makers with_thrust() {
  return {{"saxpy", directly<saxpy>},
          {"dot", directly<dot>},
          {"black_scholes", directly<black_scholes>},
          {"scan", directly<scan>},
          {"filter", directly<filter>},
          {"sort", directly<sort>},
          {"spmv", spmv},
          {"transpose", directly<transpose>},
          {"blur", directly<blur>},
          {"heat", directly<heat>},
          {"softmax", directly<softmax>},
          {"nbody", directly<nbody>},
          {"mandelbrot", directly<mandelbrot>},
          {"moments", directly<moments>}};
}

Makers with_standard_library() {
  return {{"saxpy", directly<standard_saxpy>},
          {"scan", directly<standard_scan>},
          {"filter", directly<standard_filter>},
          {"histogram", directly<standard_histogram>},
          {"column_sums", directly<standard_column_sums>},
          {"max_segment_sum", directly<standard_max_segment_sum>}};
}

}  // namespace kiln::bench

// The benchmarks, written as a user would write them. `for_each_workload` lists them with their arguments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tuple>
#include <utility>

#include <boost/hana/define_struct.hpp>
#include <kiln/numpy.hpp>

#include "tests/benchmarks/inputs.hpp"
#include "tests/benchmarks/suite.hpp"

namespace kiln::bench {

using Floats = Code<Vector<float>>;
using Integers = Code<Vector<std::int32_t>>;
using Image = Code<Matrix<float>>;

inline constexpr auto saxpy = [](Code<float> a, Floats xs, Floats ys) { return a * xs + ys; };

inline constexpr auto dot = [](Floats xs, Floats ys) { return sum(xs * ys); };

inline Code<float> normal_distribution(const Code<float>& d) {
  const auto q = 1.0F / (1.0F + 0.2316419F * abs(d));
  const auto series =
      q * (0.31938153F + q * (-0.356563782F + q * (1.781477937F + q * (-1.821255978F + q * 1.330274429F))));
  const auto tail = 0.3989422804F * exp(-0.5F * d * d) * series;
  return select(d > 0.0F, 1.0F - tail, tail);
}

/// The prices of calls, and of puts.
inline constexpr auto black_scholes = [](Floats spots, Floats strikes, Floats years) {
  return unzip(zip_with(spots, strikes, years, [](Code<float> spot, Code<float> strike, Code<float> time) {
    constexpr float rate = 0.02F;
    constexpr float volatility = 0.3F;
    const auto spread = volatility * sqrt(time);
    const auto d = (log(spot / strike) + (rate + 0.5F * volatility * volatility) * time) / spread;
    const auto a = normal_distribution(d);
    const auto b = normal_distribution(d - spread);
    const auto discounted = strike * exp(-rate * time);
    return std::pair{spot * a - discounted * b, discounted * (1.0F - b) - spot * (1.0F - a)};
  }));
};

inline constexpr auto prefix_sums = [](Integers xs) { return inclusive_scan(xs, std::plus{}); };

inline constexpr auto keep_even = [](Integers xs) {
  return filter(xs, [](Code<std::int32_t> x) { return (x & 1) == 0; });
};

inline constexpr auto histogram = [](Integers xs) {
  return permute(fill(256, 0), fill(xs.size(), 1), [&](Code<Index> i) { return xs[i]; }, std::plus{});
};

inline constexpr auto sort_keys = [](Code<Vector<std::uint32_t>> xs) { return sort(xs); };

inline constexpr auto spmv = [](Floats entries, Integers columns, Integers lengths, Floats xs) {
  return fold_segments(entries * gather(xs, columns), lengths, 0.0F, std::plus{});
};

inline constexpr auto transposed = [](Image xs) { return transpose(xs); };

inline constexpr auto column_sums = [](Image xs) { return sum(xs, 0); };

inline constexpr auto blur = [](Image xs) {
  return stencil<5, 5>(xs, boundary::clamp, [](auto window) {
    Code<float> total = 0.0F;
    for (int k = 0; k < 25; ++k) total += static_cast<float>(1 + k) / 325 * window(k / 5 - 2, k % 5 - 2);
    return total;
  });
};

inline constexpr auto heat = [](Code<Array<float, 3>> xs) {
  return stencil<3, 3, 3>(xs, boundary::clamp, [](auto w) {
    const auto around = w(-1, 0, 0) + w(1, 0, 0) + w(0, -1, 0) + w(0, 1, 0) + w(0, 0, -1) + w(0, 0, 1);
    return 0.4F * w(0, 0, 0) + 0.1F * around;
  });
};

inline constexpr auto softmax = [](Image xs) {
  const auto powers = exp(xs - np::max(xs, 1, np::keepdims));
  return powers / np::sum(powers, 1, np::keepdims);
};

struct Body {
  BOOST_HANA_DEFINE_STRUCT(Body, (float, x), (float, y), (float, z), (float, mass));
};

using Acceleration = std::array<float, 3>;

inline constexpr auto nbody = [](Code<Vector<Body>> bodies) {
  return map(bodies, [&](Code<Body> self) {
    const auto pulls = map(bodies, [&](Code<Body> other) {
      const auto dx = other[&Body::x] - self[&Body::x];
      const auto dy = other[&Body::y] - self[&Body::y];
      const auto dz = other[&Body::z] - self[&Body::z];
      const auto inverse = rsqrt(0.01F + dx * dx + dy * dy + dz * dz);
      const auto strength = other[&Body::mass] * inverse * inverse * inverse;
      return make<Acceleration>(strength * dx, strength * dy, strength * dz);
    });
    return fold(pulls, Acceleration{}, [](Code<Acceleration> a, Code<Acceleration> b) {
      return make<Acceleration>(get<0>(a) + get<0>(b), get<1>(a) + get<1>(b), get<2>(a) + get<2>(b));
    });
  });
};

/// The steps, at most 256, until each point of [-2, 1] by [-1.5, 1.5] escapes.
inline auto mandelbrot(Index side) {
  return [side] {
    return generate(shape(side, side), [&](Code<Index> row, Code<Index> column) {
      const float pitch = 3.0F / static_cast<float>(side);
      const auto a = cast<float>(column) * pitch - 2.0F;
      const auto b = cast<float>(row) * pitch - 1.5F;
      return get<2>(while_loop(
          std::tuple{0.0F, 0.0F, 0},
          [](Code<float> x, Code<float> y, Code<int> steps) { return steps < 256 && x * x + y * y <= 4.0F; },
          [&](Code<float> x, Code<float> y, Code<int> steps) {
            return std::tuple{x * x - y * y + a, 2.0F * x * y + b, steps + 1};
          }));
    });
  };
}

/// The largest sum of consecutive elements.
inline constexpr auto max_segment_sum = [](Floats xs) {
  using Sums = std::tuple<float, float, float, float>;  // The best segment, prefix and suffix, and the whole.
  const auto single = [](Code<float> x) { return make<Sums>(max(x, 0.0F), max(x, 0.0F), max(x, 0.0F), x); };
  return get<0>(fold(map(xs, single), Sums{}, [](Code<Sums> left, Code<Sums> right) {
    const auto [best_left, prefix_left, suffix_left, whole_left] = left;
    const auto [best_right, prefix_right, suffix_right, whole_right] = right;
    return make<Sums>(max(max(best_left, best_right), suffix_left + prefix_right),
                      max(prefix_left, whole_left + prefix_right), max(suffix_right, suffix_left + whole_right),
                      whole_left + whole_right);
  }));
};

inline constexpr auto moments = [](Floats xs) { return std::tuple{sum(xs), sum(xs * xs), minimum(xs), maximum(xs)}; };

inline constexpr std::size_t dimensions = 8;
using Point = std::array<float, dimensions>;

/// The point whose coordinates `f` gives for each `std::integral_constant`.
template <class F>
Code<Point> make_point(const F& f) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return make<Point>(f(std::integral_constant<std::size_t, K>{})...);
  }(std::make_index_sequence<dimensions>{});
}

/// The mean of the points that are nearest to each centre.
inline constexpr auto kmeans_step = [](Image points, Image centres) {
  using Cluster = std::pair<Point, std::int32_t>;
  const auto nearest = [&](Code<Index> i) {
    return argmin(vmap(centres, [&](Floats centre) { return sum(np::square(points(i) - centre)); }));
  };
  const auto members = generate(points.extent(0), [&](Code<Index> i) {
    return make<Cluster>(make_point([&](auto k) { return points(i, k.value); }), 1);
  });
  const auto join = [](Code<Cluster> a, Code<Cluster> b) {
    const auto add = [&](auto k) { return get<k.value>(get<0>(a)) + get<k.value>(get<0>(b)); };
    return make<Cluster>(make_point(add), get<1>(a) + get<1>(b));
  };
  return map(permute(fill(centres.extent(0), Cluster{}), members, nearest, join), [](Code<Cluster> cluster) {
    return make_point([&](auto k) { return get<k.value>(get<0>(cluster)) / cast<float>(max(get<1>(cluster), 1)); });
  });
};

/// One step of conjugate gradients on Poisson's equation: the solution, the residual, the direction, and r . r.
inline constexpr auto cg_step = [](Image x, Image r, Image p, Code<float> rr) {
  const auto ap = stencil<3, 3>(p, boundary::constant(0.0F),
                                [](auto w) { return 4.0F * w(0, 0) - w(-1, 0) - w(1, 0) - w(0, -1) - w(0, 1); });
  const auto alpha = rr / sum(p * ap);
  const auto next_r = r - alpha * ap;
  const auto next_rr = sum(next_r * next_r);
  return std::tuple{x + alpha * p, next_r, next_r + next_rr / rr * p, next_rr};
};

/// Calls `visit(workload, function, inputs...)`. An input is a float, or an `Input`.
template <class Visit>
void for_each_workload(const Scale& scale, const Visit& visit) {
  const Index n = scale.n;
  const Index rows = n / 128;
  const auto vector = uniform(0, 1, n);
  const auto square = uniform(-1, 1, scale.side, scale.side);
  const auto small = uniform(0, 1, Index{4096});
  const Index width = std::min<Index>(512, scale.side / 2);
  const auto sparse = [&](std::string_view name, const Input<std::int32_t, 1>& lengths) {
    visit(Workload{.name = name, .most_kernels = 2, .data_indexes = true, .tolerance = 1e-3}, spmv,
          uniform(-1, 1, 32 * rows), below(rows, 32 * rows), lengths, uniform(-1, 1, rows));
  };

  visit(Workload{"saxpy"}, saxpy, 2.0F, vector, vector);
  visit(Workload{.name = "dot", .tolerance = 1e-3}, dot, vector, vector);
  visit(Workload{"black_scholes"}, black_scholes, uniform(5, 30, n / 4), uniform(1, 100, n / 4),
        uniform(0.25F, 9.25F, n / 4));
  visit(Workload{"scan"}, prefix_sums, below(4, n));
  visit(Workload{"filter"}, keep_even, below(1 << 30, n));
  visit(Workload{.name = "histogram", .most_kernels = 2, .data_indexes = true}, histogram, below(256, n));
  visit(Workload{"sort", Workload::any_count}, sort_keys, below<std::uint32_t>(Index{1} << 32, n));
  sparse("spmv_even", even_lengths(rows, 32));
  sparse("spmv_zipf", zipf_lengths(rows, 32));
  visit(Workload{"transpose"}, transposed, square);
  visit(Workload{"column_sums", 2}, column_sums, square);
  visit(Workload{"blur"}, blur, square);
  visit(Workload{"heat"}, heat, uniform(0, 1, n / (width * width), width, width));
  visit(Workload{"softmax"}, softmax, uniform(-4, 4, n / 4096, Index{4096}));
  visit(Workload{.name = "nbody", .tolerance = 1e-3}, nbody, uniform<Body>(0, 1, scale.bodies));
  visit(Workload{.name = "mandelbrot", .outliers = 0.01}, mandelbrot(scale.pixels));
  visit(Workload{.name = "max_segment_sum", .tolerance = 1e-2}, max_segment_sum, uniform(-1, 1, n));
  visit(Workload{.name = "moments", .tolerance = 1e-3}, moments, vector);
  visit(Workload{.name = "kmeans_step", .most_kernels = 3, .tolerance = 1e-3}, kmeans_step,
        uniform(0, 1, n / 64, Index{dimensions}), uniform(0, 1, Index{32}, Index{dimensions}));
  visit(Workload{.name = "cg_step", .most_kernels = 4, .tolerance = 1e-3}, cg_step, square, square, square,
        static_cast<float>(scale.side * scale.side) / 3);
  visit(Workload{"saxpy_4096"}, saxpy, 2.0F, small, small);
  visit(Workload{.name = "saxpy_host", .on_host = true}, saxpy, 2.0F, vector, vector);
}

}  // namespace kiln::bench

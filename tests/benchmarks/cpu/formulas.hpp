// The scalar arithmetic that the CPU's peers share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "tests/benchmarks/platform.hpp"

namespace kiln::bench {

using Size = std::int64_t;

inline float normal_below(float d) {
  const float q = 1 / (1 + 0.2316419F * std::abs(d));
  const float series =
      q * (0.31938153F + q * (-0.356563782F + q * (1.781477937F + q * (-1.821255978F + q * 1.330274429F))));
  const float tail = 0.3989422804F * std::exp(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

__attribute__((always_inline)) inline void price(float spot, float strike, float time, float& call, float& put) {
  const float spread = 0.3F * std::sqrt(time);
  const float d = (std::log(spot / strike) + 0.065F * time) / spread;
  const float a = normal_below(d);
  const float b = normal_below(d - spread);
  const float discounted = strike * std::exp(-0.02F * time);
  call = spot * a - discounted * b;
  put = discounted * (1 - b) - spot * (1 - a);
}

inline Size clamped(Size i, Size extent) { return std::clamp<Size>(i, 0, extent - 1); }

inline float blur_weight(int i, int j) { return static_cast<float>(1 + 5 * i + j) / 325; }

inline float blur_at(const float* xs, Size side, Size row, Size column) {
  float total = 0;
  for (int i = 0; i < 5; ++i) {
    for (int j = 0; j < 5; ++j) {
      total += blur_weight(i, j) * xs[clamped(row + i - 2, side) * side + clamped(column + j - 2, side)];
    }
  }
  return total;
}

inline float heat_at(const float* xs, Size depth, Size side, Size i, Size j, Size k) {
  const auto at = [&](Size a, Size b, Size c) {
    return xs[(clamped(a, depth) * side + clamped(b, side)) * side + clamped(c, side)];
  };
  return 0.4F * at(i, j, k) + 0.1F * (at(i - 1, j, k) + at(i + 1, j, k) + at(i, j - 1, k) + at(i, j + 1, k) +
                                      at(i, j, k - 1) + at(i, j, k + 1));
}

struct Segments {
  float best = 0;
  float prefix = 0;
  float suffix = 0;
  float whole = 0;

  static Segments of(float x) { return {std::max(x, 0.0F), std::max(x, 0.0F), std::max(x, 0.0F), x}; }

  friend Segments operator+(const Segments& a, const Segments& b) {
    return {std::max(std::max(a.best, b.best), a.suffix + b.prefix), std::max(a.prefix, a.whole + b.prefix),
            std::max(b.suffix, a.suffix + b.whole), a.whole + b.whole};
  }
};

/// The offsets of a sparse matrix's rows, which its users keep beside it.
inline std::vector<std::int32_t> row_starts(const Operand& lengths) {
  std::vector<std::int32_t> starts(lengths.size() + 1);
  std::partial_sum(lengths.as<std::int32_t>(), lengths.as<std::int32_t>() + lengths.size(), starts.begin() + 1);
  return starts;
}

constexpr int coordinates = 8;
constexpr int clusters = 32;

/// The sums of each cluster's points, and then their count.
struct Clusters {
  std::array<std::array<float, coordinates + 1>, clusters> sums = {};

  void add(int cluster, const float* point) {
    for (int d = 0; d < coordinates; ++d) sums[cluster][d] += point[d];
    sums[cluster][coordinates] += 1;
  }

  Clusters& operator+=(const Clusters& other) {
    for (int c = 0; c < clusters; ++c) {
      for (int d = 0; d <= coordinates; ++d) sums[c][d] += other.sums[c][d];
    }
    return *this;
  }

  void write_means(float* means) const {
    for (int c = 0; c < clusters; ++c) {
      for (int d = 0; d < coordinates; ++d)
        means[c * coordinates + d] = sums[c][d] / std::max(sums[c][coordinates], 1.0F);
    }
  }
};

}  // namespace kiln::bench

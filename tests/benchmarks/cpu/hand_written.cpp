#include <omp.h>

#include <cstring>
#include <limits>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include "tests/benchmarks/cpu/formulas.hpp"
#include "tests/benchmarks/cpu/peers.hpp"

namespace kiln::bench {
namespace {

using std::int32_t;
using std::uint32_t;

/// Sums run in floats over blocks of this many elements, and in doubles over the blocks.
constexpr Size block = 4096;

/// The calling thread's share of `count` elements.
std::pair<Size, Size> own_range(Size count) {
  return {count * omp_get_thread_num() / omp_get_num_threads(),
          count * (omp_get_thread_num() + 1) / omp_get_num_threads()};
}

void saxpy(const Problem& p) {
  const float a = *p.inputs[0].as<float>();
  const float *xs = p.inputs[1].as<float>(), *ys = p.inputs[2].as<float>();
  auto* out = p.outputs[0].as<float>();
  const Size n = p.inputs[1].size();
  if (n <= 1 << 16) {
#pragma omp simd
    for (Size i = 0; i < n; ++i) out[i] = a * xs[i] + ys[i];
    return;
  }
#pragma omp parallel for simd
  for (Size i = 0; i < n; ++i) out[i] = a * xs[i] + ys[i];
}

void dot(const Problem& p) {
  const float *xs = p.inputs[0].as<float>(), *ys = p.inputs[1].as<float>();
  const Size n = p.inputs[0].size();
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (Size first = 0; first < n; first += block) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Size i = first; i < first + block; ++i) sum += xs[i] * ys[i];
    total += sum;
  }
  *p.outputs[0].as<float>() = static_cast<float>(total);
}

void black_scholes(const Problem& p) {
  const float *spots = p.inputs[0].as<float>(), *strikes = p.inputs[1].as<float>(), *years = p.inputs[2].as<float>();
  float *calls = p.outputs[0].as<float>(), *puts = p.outputs[1].as<float>();
  const Size n = p.inputs[0].size();
#pragma omp parallel for simd
  for (Size i = 0; i < n; ++i) price(spots[i], strikes[i], years[i], calls[i], puts[i]);
}

/// Runs `finish(begin, end, before)` on each thread's range, where `before` is the sum of `tally` over earlier ones.
template <class Tally, class Finish>
void in_two_passes(Size n, Tally tally, Finish finish) {
  std::vector<int32_t> tallies(omp_get_max_threads());
#pragma omp parallel
  {
    const auto [begin, end] = own_range(n);
    int32_t sum = 0;
    for (Size i = begin; i < end; ++i) sum += tally(i);
    tallies[omp_get_thread_num()] = sum;
#pragma omp barrier
    finish(begin, end, std::accumulate(tallies.begin(), tallies.begin() + omp_get_thread_num(), 0), sum);
  }
}

void scan(const Problem& p) {
  const auto* xs = p.inputs[0].as<int32_t>();
  auto* out = p.outputs[0].as<int32_t>();
  // g++ makes slower code of `omp scan` than of a plain loop, and this is faster than both.
  const auto finish = [=](Size i, Size end, int32_t sum, int32_t /*own*/) {
#ifdef __AVX512F__
    const __m512i zero = _mm512_setzero_si512();
    for (__m512i carry = _mm512_set1_epi32(sum); i + 16 <= end; i += 16) {
      __m512i sums = _mm512_loadu_si512(xs + i);
      sums = _mm512_add_epi32(sums, _mm512_mask_alignr_epi32(zero, 0xffff, sums, zero, 15));
      sums = _mm512_add_epi32(sums, _mm512_mask_alignr_epi32(zero, 0xffff, sums, zero, 14));
      sums = _mm512_add_epi32(sums, _mm512_mask_alignr_epi32(zero, 0xffff, sums, zero, 12));
      sums = _mm512_add_epi32(sums, _mm512_mask_alignr_epi32(zero, 0xffff, sums, zero, 8));
      sums = _mm512_add_epi32(sums, carry);
      _mm512_storeu_si512(out + i, sums);
      carry = _mm512_mask_permutexvar_epi32(zero, 0xffff, _mm512_set1_epi32(15), sums);
      sum = _mm512_cvtsi512_si32(carry);
    }
#endif
    for (; i < end; ++i) out[i] = sum += xs[i];
  };
  in_two_passes(p.inputs[0].size(), [=](Size i) { return xs[i]; }, finish);
}

void filter(const Problem& p) {
  const auto* xs = p.inputs[0].as<int32_t>();
  const auto finish = [=](Size i, [[maybe_unused]] Size end, int32_t before, int32_t own) {
    int32_t* out = p.outputs[0].as<int32_t>() + before;
    const int32_t* const last = out + own;
#ifdef __AVX512F__
    for (; i + 16 <= end && out + 16 <= last; i += 16) {
      const __m512i values = _mm512_loadu_si512(xs + i);
      const __mmask16 even = _mm512_testn_epi32_mask(values, _mm512_set1_epi32(1));
      _mm512_storeu_si512(out, _mm512_mask_compress_epi32(values, even, values));
      out += __builtin_popcount(even);
    }
#endif
    for (; out < last; ++i) {
      *out = xs[i];
      out += ~xs[i] & 1;
    }
  };
  in_two_passes(p.inputs[0].size(), [=](Size i) { return ~xs[i] & 1; }, finish);
}

void histogram(const Problem& p) {
  const auto* xs = p.inputs[0].as<int32_t>();
  const Size n = p.inputs[0].size();
  int32_t bins[256] = {};
#pragma omp parallel for reduction(+ : bins)
  for (Size i = 0; i < n; i += 4) {
    for (Size k = 0; k < 4; ++k) ++bins[xs[i + k]];
  }
  std::memcpy(p.outputs[0].data, bins, sizeof bins);
}

/// A radix sort from the last digit, with a table of places for each thread.
Run sort(const Problem& p) {
  const Size n = p.inputs[0].size();
  return [=, spare = std::vector<uint32_t>(n)]() mutable {
    std::vector<std::array<Size, 256>> places(omp_get_max_threads());
    const uint32_t* from = p.inputs[0].as<uint32_t>();
    for (unsigned shift = 0; shift < 32; shift += 8) {
      uint32_t* const to = shift % 16 == 0 ? spare.data() : p.outputs[0].as<uint32_t>();
#pragma omp parallel
      {
        const auto [begin, end] = own_range(n);
        std::array<Size, 256> own = {};
        for (Size i = begin; i < end; ++i) ++own[from[i] >> shift & 255U];
        places[omp_get_thread_num()] = own;
#pragma omp barrier
        for (Size digit = 0, place = 0; digit < 256; ++digit) {
          for (int thread = 0; thread < omp_get_num_threads(); ++thread) {
            if (thread == omp_get_thread_num()) own[digit] = place;
            place += places[thread][digit];
          }
        }
        for (Size i = begin; i < end; ++i) to[own[from[i] >> shift & 255U]++] = from[i];
      }
      from = to;
    }
  };
}

Run spmv(const Problem& p) {
  return [p, starts = row_starts(p.inputs[2])] {
    const float *entries = p.inputs[0].as<float>(), *xs = p.inputs[3].as<float>();
    const auto* columns = p.inputs[1].as<int32_t>();
    auto* out = p.outputs[0].as<float>();
    const Size rows = p.outputs[0].size();
#pragma omp parallel for schedule(dynamic, 1024)
    for (Size row = 0; row < rows; ++row) {
      float sum = 0;
      for (Size k = starts[row]; k < starts[row + 1]; ++k) sum += entries[k] * xs[columns[k]];
      out[row] = sum;
    }
  };
}

/// A tile goes through a buffer, as the rows of a matrix whose side is a power of two share their cache sets.
void transpose(const Problem& p) {
  constexpr Size tile = 64;
  const auto* xs = p.inputs[0].as<float>();
  auto* out = p.outputs[0].as<float>();
  const Size side = p.inputs[0].extents[0];
#pragma omp parallel for collapse(2)
  for (Size top = 0; top < side; top += tile) {
    for (Size left = 0; left < side; left += tile) {
      float buffer[tile][tile];
      for (Size i = 0; i < tile; ++i) std::memcpy(buffer[i], xs + (top + i) * side + left, sizeof buffer[i]);
      for (Size j = 0; j < tile; ++j) {
#pragma omp simd
        for (Size i = 0; i < tile; ++i) out[(left + j) * side + top + i] = buffer[i][j];
      }
    }
  }
}

void column_sums(const Problem& p) {
  const auto* xs = p.inputs[0].as<float>();
  auto* out = p.outputs[0].as<float>();
  const Size side = p.inputs[0].extents[0];
  std::fill_n(out, side, 0.0F);
#pragma omp parallel for reduction(+ : out[ : side])
  for (Size i = 0; i < side; i += 4) {
    const float* row = xs + i * side;
#pragma omp simd
    for (Size j = 0; j < side; ++j) out[j] += row[j] + row[side + j] + row[2 * side + j] + row[3 * side + j];
  }
}

void blur(const Problem& p) {
  const auto* xs = p.inputs[0].as<float>();
  auto* out = p.outputs[0].as<float>();
  const Size side = p.inputs[0].extents[0];
#pragma omp parallel for
  for (Size row = 0; row < side; ++row) {
    const float* rows[5];
    for (int i = 0; i < 5; ++i) rows[i] = xs + clamped(row + i - 2, side) * side;
#pragma omp simd
    for (Size column = 2; column < side - 2; ++column) {
      float total = 0;
#pragma GCC unroll 25
      for (int k = 0; k < 25; ++k) total += blur_weight(k / 5, k % 5) * rows[k / 5][column + k % 5 - 2];
      out[row * side + column] = total;
    }
    for (const Size column : {Size{0}, Size{1}, side - 2, side - 1})
      out[row * side + column] = blur_at(xs, side, row, column);
  }
}

void heat(const Problem& p) {
  constexpr Size band = 32;
  const auto* xs = p.inputs[0].as<float>();
  const Size depth = p.inputs[0].extents[0];
  const Size side = p.inputs[0].extents[1];
#pragma omp parallel for collapse(2)
  for (Size first = 0; first < side; first += band) {
    for (Size i = 0; i < depth; ++i) {
      for (Size j = first; j < first + band; ++j) {
        const auto row = [&](Size a, Size b) { return xs + (clamped(a, depth) * side + clamped(b, side)) * side; };
        const float *here = row(i, j), *a = row(i - 1, j), *b = row(i + 1, j), *c = row(i, j - 1), *d = row(i, j + 1);
        float* out = p.outputs[0].as<float>() + (i * side + j) * side;
#pragma omp simd
        for (Size k = 1; k < side - 1; ++k) {
          out[k] = 0.4F * here[k] + 0.1F * (a[k] + b[k] + c[k] + d[k] + here[k - 1] + here[k + 1]);
        }
        for (const Size k : {Size{0}, side - 1}) out[k] = heat_at(xs, depth, side, i, j, k);
      }
    }
  }
}

void softmax(const Problem& p) {
  const Size rows = p.inputs[0].extents[0];
  const Size length = p.inputs[0].extents[1];
#pragma omp parallel for
  for (Size row = 0; row < rows; ++row) {
    const float* xs = p.inputs[0].as<float>() + row * length;
    float* out = p.outputs[0].as<float>() + row * length;
    float largest = xs[0];
    for (Size j = 0; j < length; ++j) largest = std::max(largest, xs[j]);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Size j = 0; j < length; ++j) sum += out[j] = std::exp(xs[j] - largest);
    for (Size j = 0; j < length; ++j) out[j] *= 1 / sum;
  }
}

Run nbody(const Problem& p) {
  const Size n = p.inputs[0].size();
  return [=, fields = std::vector<float>(4 * n)]() mutable {
    for (Size k = 0; k < 4 * n; ++k) fields[k % 4 * n + k / 4] = p.inputs[0].as<float>()[k];
    const float *x = fields.data(), *y = x + n, *z = y + n, *mass = z + n;
#pragma omp parallel for
    for (Size i = 0; i < n; ++i) {
      float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
      for (Size j = 0; j < n; ++j) {
        const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
        const float inverse = 1 / std::sqrt(0.01F + dx * dx + dy * dy + dz * dz);
        const float strength = mass[j] * inverse * inverse * inverse;
        ax += strength * dx;
        ay += strength * dy;
        az += strength * dz;
      }
      float* out = p.outputs[0].as<float>() + 3 * i;
      out[0] = ax, out[1] = ay, out[2] = az;
    }
  };
}

/// Points that have escaped go on, but no longer count their steps.
void mandelbrot(const Problem& p) {
  constexpr int lanes = 64;
  const auto side = static_cast<int>(p.outputs[0].extents[0]);
  const float pitch = 3.0F / static_cast<float>(side);
#pragma omp parallel for schedule(dynamic)
  for (int row = 0; row < side; ++row) {
    const float b = static_cast<float>(row) * pitch - 1.5F;
    for (int first = 0; first < side; first += lanes) {
      float a[lanes], x[lanes] = {}, y[lanes] = {};
      int32_t steps[lanes] = {};
      for (int l = 0; l < lanes; ++l) a[l] = static_cast<float>(first + l) * pitch - 2;
      for (int step = 0, most = 0; step < 256 && most == step; step += 4) {
#pragma omp simd reduction(max : most)
        for (int l = 0; l < lanes; ++l) {
#pragma GCC unroll 4
          for (int k = 0; k < 4; ++k) {
            const float xx = x[l] * x[l], yy = y[l] * y[l];
            const bool inside = xx + yy <= 4;
            steps[l] += inside ? 1 : 0;
            y[l] = 2 * x[l] * y[l] + b;
            x[l] = inside ? xx - yy + a[l] : 4;
          }
          most = std::max(most, steps[l]);
        }
      }
      std::memcpy(p.outputs[0].as<int32_t>() + Size{row} * side + first, steps, sizeof steps);
    }
  }
}

/// Each lane takes a few neighbours, and the next level takes the lanes' results in the same way.
void max_segment_sum(const Problem& p) {
  constexpr Size group = 8;
  struct Level {
    float best[block / group], prefix[block / group], suffix[block / group], whole[block / group];

    Segments operator()(Size i) const { return {best[i], prefix[i], suffix[i], whole[i]}; }
  };
  const auto gather = [](const auto& from, Size count, Level& to) {
#pragma GCC ivdep
    for (Size i = 0; i < count / group; ++i) {
      Segments all = from(i * group);
#pragma GCC unroll 8
      for (Size k = 1; k < group; ++k) all = all + from(i * group + k);
      to.best[i] = all.best, to.prefix[i] = all.prefix, to.suffix[i] = all.suffix, to.whole[i] = all.whole;
    }
  };
  const auto* xs = p.inputs[0].as<float>();
  std::vector<Segments> parts(omp_get_max_threads());
#pragma omp parallel
  {
    Segments own;
    for (auto [b, end] = own_range(p.inputs[0].size() / block); b < end; ++b) {
      Level first, second;
      gather([from = xs + b * block](Size i) { return Segments::of(from[i]); }, block, first);
      gather(first, block / group, second);
      for (Size i = 0; i < block / group / group; ++i) own = own + second(i);
    }
    parts[omp_get_thread_num()] = own;
  }
  *p.outputs[0].as<float>() = std::accumulate(parts.begin(), parts.end(), Segments{}).best;
}

void moments(const Problem& p) {
  const auto* xs = p.inputs[0].as<float>();
  const Size n = p.inputs[0].size();
  double total = 0, squares = 0;
  float low = xs[0], high = xs[0];
#pragma omp parallel for reduction(+ : total, squares) reduction(min : low) reduction(max : high)
  for (Size first = 0; first < n; first += block) {
    float sum = 0, sum_of_squares = 0;
    for (Size i = first; i < first + block; ++i) {
      sum += xs[i];
      sum_of_squares += xs[i] * xs[i];
      low = std::min(low, xs[i]);
      high = std::max(high, xs[i]);
    }
    total += sum;
    squares += sum_of_squares;
  }
  const std::array results = {static_cast<float>(total), static_cast<float>(squares), low, high};
  for (std::size_t k = 0; k < results.size(); ++k) *p.outputs[k].as<float>() = results[k];
}

void kmeans_step(const Problem& p) {
  constexpr Size lanes = 64;
  const float *points = p.inputs[0].as<float>(), *centres = p.inputs[1].as<float>();
  const Size n = p.inputs[0].extents[0];
  Clusters all;
#pragma omp parallel
  {
    Clusters own;
#pragma omp for nowait
    for (Size first = 0; first < n; first += lanes) {
      float columns[coordinates][lanes], least[lanes];
      int32_t nearest[lanes] = {};
      for (Size l = 0; l < lanes; ++l) {
        least[l] = std::numeric_limits<float>::max();
        for (int d = 0; d < coordinates; ++d) columns[d][l] = points[(first + l) * coordinates + d];
      }
      for (int c = 0; c < clusters; ++c) {
#pragma omp simd
        for (Size l = 0; l < lanes; ++l) {
          float distance = 0;
#pragma GCC unroll 8
          for (int d = 0; d < coordinates; ++d) {
            const float offset = columns[d][l] - centres[c * coordinates + d];
            distance += offset * offset;
          }
          nearest[l] = distance < least[l] ? c : nearest[l];
          least[l] = std::min(least[l], distance);
        }
      }
      for (Size l = 0; l < lanes; ++l) own.add(nearest[l], points + (first + l) * coordinates);
    }
#pragma omp critical
    all += own;
  }
  all.write_means(p.outputs[0].as<float>());
}

/// Sums `f(position, A p there)` over the grid. `zeros` is a row of them.
template <class F>
float sum_with_laplacian(const float* p, Size side, const float* zeros, F f) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (Size i = 0; i < side; ++i) {
    const float* row = p + i * side;
    const float *above = i > 0 ? row - side : zeros, *below = i + 1 < side ? row + side : zeros;
    const Size last = side - 1;
    float sum = f(i * side, 4 * row[0] - above[0] - below[0] - row[1]) +
                f(i * side + last, 4 * row[last] - above[last] - below[last] - row[last - 1]);
#pragma omp simd reduction(+ : sum)
    for (Size j = 1; j < last; ++j) sum += f(i * side + j, 4 * row[j] - above[j] - below[j] - row[j - 1] - row[j + 1]);
    total += sum;
  }
  return static_cast<float>(total);
}

void cg_step(const Problem& problem) {
  const float *x = problem.inputs[0].as<float>(), *r = problem.inputs[1].as<float>(),
              *p = problem.inputs[2].as<float>();
  float *next_x = problem.outputs[0].as<float>(), *next_r = problem.outputs[1].as<float>();
  auto* next_p = problem.outputs[2].as<float>();
  const float rr = *problem.inputs[3].as<float>();
  const Size side = problem.inputs[0].extents[0];
  const std::vector<float> zeros(side);
  const float alpha = rr / sum_with_laplacian(p, side, zeros.data(), [=](Size k, float ap) { return p[k] * ap; });
  const float next_rr = sum_with_laplacian(p, side, zeros.data(), [=](Size k, float ap) {
    const float residual = next_r[k] = r[k] - alpha * ap;
    return residual * residual;
  });
#pragma omp parallel for simd
  for (Size k = 0; k < side * side; ++k) {
    next_x[k] = x[k] + alpha * p[k];
    next_p[k] = next_r[k] + next_rr / rr * p[k];
  }
  *problem.outputs[3].as<float>() = next_rr;
}

}  // namespace

Makers hand_written() {
  return {{"saxpy", directly<saxpy>},
          {"dot", directly<dot>},
          {"black_scholes", directly<black_scholes>},
          {"scan", directly<scan>},
          {"filter", directly<filter>},
          {"histogram", directly<histogram>},
          {"sort", sort},
          {"spmv", spmv},
          {"transpose", directly<transpose>},
          {"column_sums", directly<column_sums>},
          {"blur", directly<blur>},
          {"heat", directly<heat>},
          {"softmax", directly<softmax>},
          {"nbody", nbody},
          {"mandelbrot", directly<mandelbrot>},
          {"max_segment_sum", directly<max_segment_sum>},
          {"moments", directly<moments>},
          {"kmeans_step", directly<kmeans_step>},
          {"cg_step", directly<cg_step>}};
}

}  // namespace kiln::bench

// The Fourier transform by its definition, in plain loops, with NumPy's rules for lengths.
#pragma once

#include <algorithm>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <vector>

#include <kiln/array.hpp>

namespace kiln::test {

/// A complex array of any rank, in `double`.
struct Signals {
  std::vector<Index> shape;
  std::vector<std::complex<double>> numbers;

  /// The product of the extents of the axes from `first` on.
  [[nodiscard]] Index size_from(std::size_t first) const {
    return std::accumulate(shape.begin() + static_cast<Index>(first), shape.end(), Index{1}, std::multiplies{});
  }
};

template <class E, int N>
Signals signals_of(const Array<E, N>& xs) {
  const auto shape = xs.shape();
  return {{shape.begin(), shape.end()}, {xs.begin(), xs.end()}};
}

/// Numbers without a pattern that a transform could hide a mistake in.
template <class T, int N>
Array<std::complex<T>, N> some_signals(const std::array<Index, N>& shape) {
  Array<std::complex<T>, N> zs(shape);
  for (double k = 1; std::complex<T> & z : zs) {
    z = std::complex<T>(std::complex(std::sin(k * k), std::cos(3 * k * k)));
    ++k;
  }
  return zs;
}

/// Replaces each line along an axis by one of `length` numbers, of which `f(line, k)` gives the kth.
template <class F>
Signals map_lines(const Signals& xs, std::size_t axis, Index length, F f) {
  Signals ys = {xs.shape, {}};
  ys.shape[axis] = length;
  ys.numbers.resize(ys.size_from(0));
  const Index inner = xs.size_from(axis + 1);
  std::vector<std::complex<double>> line(xs.shape[axis]);
  for (Index at = 0; at < ys.size_from(0) / length; ++at) {
    const Index outer = at / inner;
    for (Index j = 0; j < std::ssize(line); ++j) line[j] = xs.numbers[(outer * line.size() + j) * inner + at % inner];
    for (Index k = 0; k < length; ++k) ys.numbers[(outer * length + k) * inner + at % inner] = f(line, k);
  }
  return ys;
}

inline Signals resized(const Signals& xs, std::size_t axis, Index n) {
  return map_lines(xs, axis, n, [](const auto& line, Index k) { return k < std::ssize(line) ? line[k] : 0.0; });
}

/// The sums of `scale * x[j] * exp(sign 2 pi i j k / n)`.
inline Signals dft(const Signals& xs, std::size_t axis, Index n, int sign = -1, double scale = 1) {
  std::vector<std::complex<double>> roots;
  for (Index t = 0; t < n; ++t) roots.push_back(std::polar(scale, sign * 2 * std::numbers::pi * t / n));
  return map_lines(resized(xs, axis, n), axis, n, [&](const auto& line, Index k) {
    std::complex<double> sum;
    for (Index j = 0; j < n; ++j) sum += line[j] * roots[j * k % n];
    return sum;
  });
}

inline Signals real_parts(Signals xs) {
  for (std::complex<double>& z : xs.numbers) z = z.real();
  return xs;
}

inline Signals real_dft(const Signals& xs, std::size_t axis, Index n) {
  return resized(dft(real_parts(xs), axis, n), axis, n / 2 + 1);
}

inline Signals inverse_real_dft(const Signals& xs, std::size_t axis, Index n, double scale) {
  const Signals whole = map_lines(resized(xs, axis, n), axis, n,
                                  [&](const auto& line, Index k) { return 2 * k <= n ? line[k] : conj(line[n - k]); });
  return real_parts(dft(whole, axis, n, 1, scale));
}

/// The largest difference, over the largest expected number. It is infinite if the shapes differ, or for a NaN.
inline double relative_error(const Signals& actual, const Signals& expected) {
  if (actual.shape != expected.shape) return INFINITY;
  double error = 0;
  double largest = 1e-300;
  for (std::size_t k = 0; k < actual.numbers.size(); ++k) {
    const double difference = abs(actual.numbers[k] - expected.numbers[k]);
    error = std::isnan(difference) ? INFINITY : std::max(error, difference);
    largest = std::max(largest, abs(expected.numbers[k]));
  }
  return error / largest;
}

}  // namespace kiln::test

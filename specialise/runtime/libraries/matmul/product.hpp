// One call of `matmul`, and what computes it.
#pragma once

#include <algorithm>
#include <complex>
#include <memory>
#include <type_traits>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::runtime {
class Device;
class Queue;
}  // namespace kiln::runtime

namespace kiln::runtime::matmul {

/// C = A B, for an m by k matrix A and a k by n matrix B. All three are row-major, and m and n are at least 1.
template <class T>
struct Product {
  const T* a;
  const T* b;
  T* c;
  Index m;
  Index n;
  Index k;

  /// BLAS wants a positive distance between rows even where there are no columns.
  [[nodiscard]] Index pitch_of_a() const { return std::max<Index>(k, 1); }
};

/// BLAS names a routine after its element type: `sgemm` multiplies matrices of `float`.
template <class T>
inline constexpr char blas_letter = std::is_same_v<T, float>                 ? 's'
                                    : std::is_same_v<T, double>              ? 'd'
                                    : std::is_same_v<T, std::complex<float>> ? 'c'
                                                                             : 'z';

/// Computes products on one device, one at a time.
template <class T>
class Multiplier {
 public:
  Multiplier() = default;
  Multiplier(const Multiplier&) = delete;
  Multiplier& operator=(const Multiplier&) = delete;
  virtual ~Multiplier() = default;

  virtual void run(const Product<T>& product, Queue& queue) = 0;
};

/// OpenBLAS if it is installed and makes full use of this CPU, and otherwise kiln's own product.
template <class T>
std::unique_ptr<Multiplier<T>> cpu_multiplier();

/// cuBLAS. The GPU's context must be current. Throws `LibraryUnavailable` if no copy of cuBLAS works there.
template <class T>
std::unique_ptr<Multiplier<T>> gpu_multiplier(Device& gpu);

}  // namespace kiln::runtime::matmul

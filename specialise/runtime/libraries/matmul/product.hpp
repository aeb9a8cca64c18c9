// One call of BLAS, and what computes it.
#pragma once

#include <complex>
#include <memory>
#include <type_traits>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::runtime {
class Device;
class Queue;
}  // namespace kiln::runtime

namespace kiln::runtime::matmul {

/// How a batch of matrices lies in memory. Distances count elements.
struct Spacing {
  Index pitch = 1;             ///< From one row to the next. It is at least a row's length, and at least 1.
  bool is_transposed = false;  ///< Whether it is the columns that are contiguous, and lie `pitch` apart.
  Index step = 0;              ///< From one matrix to the next. It is 0 if the batch shares one, and never less.
};

/// C = A B for each of `count` matrices, where A is m by k and B is k by n. Only k may be 0. C is not transposed.
struct Layout {
  Index m = 1;
  Index n = 1;
  Index k = 1;
  Index count = 1;
  Spacing a = {};
  Spacing b = {};
  Spacing c = {};
};

template <class T>
struct Product {
  Layout layout;
  const T* a;
  const T* b;
  T* c;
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

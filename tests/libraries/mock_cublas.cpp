// The part of cuBLAS that kiln calls, by its documented meaning: column-major, in plain loops, for the emulator.
#include <algorithm>
#include <complex>

#include "tests/libraries/transfers.hpp"

namespace {

using kiln::Index;

constexpr int invalid_value = 7;

struct Handle {
  kiln::cu::Stream stream = nullptr;
};

template <class T>
int gemm(const Handle& handle, int transposed, Index m, Index n, Index k, T alpha, const T* a, Index lda, const T* b,
         Index ldb, T beta, T* c, Index ldc) {
  if (transposed != 0 || beta != T{0} || lda < std::max<Index>(m, 1) || ldb < std::max<Index>(k, 1) || ldc != m)
    return invalid_value;
  const std::vector<T> left = kiln::test::download(a, lda * k, handle.stream);
  const std::vector<T> right = kiln::test::download(b, k == 0 ? 0 : ldb * n, handle.stream);
  std::vector<T> product(m * n);
  for (Index column = 0; column < n; ++column) {
    for (Index row = 0; row < m; ++row) {
      for (Index i = 0; i < k; ++i)
        product[column * ldc + row] += alpha * left[i * lda + row] * right[column * ldb + i];
    }
  }
  kiln::test::upload(c, product, handle.stream);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#define KILN_GEMM(name, T)                                                                                       \
  extern "C" int name(Handle* handle, int op_a, int op_b, Index m, Index n, Index k, const T* alpha, const T* a, \
                      Index lda, const T* b, Index ldb, const T* beta, T* c, Index ldc) {                        \
    return gemm(*handle, op_a | op_b, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc);                           \
  }

KILN_GEMM(cublasSgemm_v2_64, float)
KILN_GEMM(cublasDgemm_v2_64, double)
KILN_GEMM(cublasCgemm_v2_64, std::complex<float>)
KILN_GEMM(cublasZgemm_v2_64, std::complex<double>)

extern "C" int cublasCreate_v2(Handle** handle) {
  *handle = new Handle;
  return 0;
}

extern "C" int cublasSetStream_v2(Handle* handle, kiln::cu::Stream stream) {
  handle->stream = stream;
  return 0;
}
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

// The part of cuBLAS that kiln calls, by its documented meaning: column-major, in plain loops, for the emulator.
// It refuses what the real one would get wrong: a misaligned address, columns that overlap, a batch that goes
// backwards, a workspace that two streams may use at once, and a mode that lets it add up halves as halves.
#include <algorithm>
#include <complex>
#include <cstdlib>
#include <map>

#include <kiln/half.hpp>

#include "tests/libraries/transfers.hpp"

namespace {

using kiln::Index;

constexpr int invalid_value = 7;
constexpr int execution_failed = 13;
constexpr int not_supported = 15;

struct Handle {
  kiln::cu::Stream stream = nullptr;
  void* workspace = nullptr;  ///< Null for the handle's own, which all streams share.
  int math_mode = 0;
  /// For each workspace, the stream that last used it, and an event after that use.
  std::map<void*, std::pair<kiln::cu::Stream, kiln::cu::Event>> uses;

  /// False if another stream may still be at work in the workspace.
  [[nodiscard]] bool has_workspace_to_itself() const {
    const auto use = uses.find(workspace);
    return use == uses.end() || use->second.first == stream ||
           kiln::cu::driver().event_query(use->second.second) == kiln::cu::Result::success;
  }

  void note_use() {
    auto& [user, end] = uses[workspace];
    user = stream;
    if (end == nullptr) kiln::cu::driver().event_create(&end, 0);
    kiln::cu::driver().event_record(end, stream);
  }
};

/// A batch of matrices, as cuBLAS is told of them.
template <class T>
struct Matrices {
  T* data;
  int transposed;
  Index rows;  ///< After the transposition, like the columns.
  Index columns;
  Index leading;
  Index stride;

  [[nodiscard]] bool is_valid() const {
    return (transposed == 0 || transposed == 1) && stride >= 0 &&
           leading >= std::max<Index>(transposed != 0 ? columns : rows, 1);
  }

  [[nodiscard]] bool is_aligned() const { return reinterpret_cast<std::uintptr_t>(data) % sizeof(T) == 0; }

  [[nodiscard]] Index position(Index item, Index row, Index column) const {
    return item * stride + (transposed != 0 ? row * leading + column : column * leading + row);
  }

  /// All from the first element to the last, so that the emulator sees any that lies outside its array.
  [[nodiscard]] auto download(Index count, kiln::cu::Stream stream) const {
    return kiln::test::download(data, rows * columns == 0 ? 0 : position(count - 1, rows - 1, columns - 1) + 1, stream);
  }
};

/// It computes in the type `S`.
template <class T, class S = T>
int gemm(Handle& handle, S alpha, Matrices<const T> a, Matrices<const T> b, S beta, Matrices<T> c, Index count) {
  if (beta != S{0} || !a.is_valid() || !b.is_valid() || !c.is_valid()) return invalid_value;
  if (!a.is_aligned() || !b.is_aligned() || !c.is_aligned() || !handle.has_workspace_to_itself())
    return execution_failed;
  const std::vector<T> left = a.download(count, handle.stream);
  const std::vector<T> right = b.download(count, handle.stream);
  std::vector<T> product = c.download(count, handle.stream);
  for (Index item = 0; item < count; ++item) {
    for (Index at = 0; at < c.rows * c.columns; ++at) {
      const Index row = at % c.rows;
      const Index column = at / c.rows;
      S sum = 0;
      for (Index i = 0; i < a.columns; ++i)
        sum += S(left[a.position(item, row, i)]) * S(right[b.position(item, i, column)]);
      product[c.position(item, row, column)] = T(alpha * sum);
    }
  }
  kiln::test::upload(c.data, product, handle.stream);
  handle.note_use();
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#define KILN_GEMM(name, T)                                                                                        \
  extern "C" int name##StridedBatched_64(Handle* handle, int op_a, int op_b, Index m, Index n, Index k,           \
                                         const T* alpha, const T* a, Index lda, long long stride_a, const T* b,   \
                                         Index ldb, long long stride_b, const T* beta, T* c, Index ldc,           \
                                         long long stride_c, Index count) {                                       \
    return gemm<T>(*handle, *alpha, {a, op_a, m, k, lda, stride_a}, {b, op_b, k, n, ldb, stride_b}, *beta,        \
                   {c, 0, m, n, ldc, stride_c}, count);                                                           \
  }                                                                                                               \
  extern "C" int name##_v2_64(Handle* handle, int op_a, int op_b, Index m, Index n, Index k, const T* alpha,      \
                              const T* a, Index lda, const T* b, Index ldb, const T* beta, T* c, Index ldc) {     \
    return name##StridedBatched_64(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1); \
  }

KILN_GEMM(cublasSgemm, float)
KILN_GEMM(cublasDgemm, double)
KILN_GEMM(cublasCgemm, std::complex<float>)
KILN_GEMM(cublasZgemm, std::complex<double>)

extern "C" int cublasGemmStridedBatchedEx_64(Handle* handle, int op_a, int op_b, Index m, Index n, Index k,
                                             const float* alpha, const void* a, int type_a, Index lda,
                                             long long stride_a, const void* b, int type_b, Index ldb,
                                             long long stride_b, const float* beta, void* c, int type_c, Index ldc,
                                             long long stride_c, Index count, int compute_type, int algorithm) {
  constexpr int real_16f = 2;
  constexpr int real_16bf = 14;
  constexpr int compute_32f = 68;
  constexpr int disallow_reduced_precision_reduction = 16;
  if (type_b != type_a || type_c != type_a || compute_type != compute_32f || algorithm != -1 ||
      handle->math_mode != disallow_reduced_precision_reduction) {
    return not_supported;
  }
  const auto multiply = [&]<class T>(T /*zero*/) {
    return gemm<T, float>(*handle, *alpha, {static_cast<const T*>(a), op_a, m, k, lda, stride_a},
                          {static_cast<const T*>(b), op_b, k, n, ldb, stride_b}, *beta,
                          {static_cast<T*>(c), 0, m, n, ldc, stride_c}, count);
  };
  if (type_a == real_16f) return multiply(kiln::float16{});
  return type_a == real_16bf ? multiply(kiln::bfloat16{}) : not_supported;
}

extern "C" int cublasGemmEx_64(Handle* handle, int op_a, int op_b, Index m, Index n, Index k, const float* alpha,
                               const void* a, int type_a, Index lda, const void* b, int type_b, Index ldb,
                               const float* beta, void* c, int type_c, Index ldc, int compute_type, int algorithm) {
  return cublasGemmStridedBatchedEx_64(handle, op_a, op_b, m, n, k, alpha, a, type_a, lda, 0, b, type_b, ldb, 0, beta,
                                       c, type_c, ldc, 0, 1, compute_type, algorithm);
}

extern "C" int cublasSetMathMode(Handle* handle, int mode) {
  handle->math_mode = mode;
  return 0;
}

/// It fails with the status in `MOCK_CUBLAS_STATUS`, if that is set.
extern "C" int cublasCreate_v2(Handle** handle) {
  if (const char* status = std::getenv("MOCK_CUBLAS_STATUS")) return std::stoi(status);
  *handle = new Handle;
  return 0;
}

extern "C" int cublasSetStream_v2(Handle* handle, kiln::cu::Stream stream) {
  handle->stream = stream;
  handle->workspace = nullptr;
  return 0;
}

extern "C" int cublasSetWorkspace_v2(Handle* handle, void* workspace, std::size_t /*bytes*/) {
  handle->workspace = workspace;
  return reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0 ? 0 : invalid_value;
}
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

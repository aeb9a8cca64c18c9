// The part of cuBLAS that kiln calls, by its documented meaning: column-major, in plain loops, for the emulator.
// It refuses what the real one would get wrong: a misaligned address, and a workspace that two streams may use at once.
#include <algorithm>
#include <complex>
#include <cstdlib>
#include <map>

#include "tests/libraries/transfers.hpp"

namespace {

using kiln::Index;

constexpr int invalid_value = 7;
constexpr int execution_failed = 13;

struct Handle {
  kiln::cu::Stream stream = nullptr;
  void* workspace = nullptr;  ///< Null for the handle's own, which all streams share.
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

template <class T>
bool is_aligned(const T* address) {
  return reinterpret_cast<std::uintptr_t>(address) % sizeof(T) == 0;
}

template <class T>
int gemm(Handle& handle, int transposed, Index m, Index n, Index k, T alpha, const T* a, Index lda, const T* b,
         Index ldb, T beta, T* c, Index ldc) {
  if (transposed != 0 || beta != T{0} || lda < std::max<Index>(m, 1) || ldb < std::max<Index>(k, 1) || ldc != m)
    return invalid_value;
  if (!is_aligned(a) || !is_aligned(b) || !is_aligned(c) || !handle.has_workspace_to_itself()) return execution_failed;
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
  handle.note_use();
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

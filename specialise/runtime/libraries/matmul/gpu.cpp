// `matmul` on a GPU, through cuBLAS, which is loaded when it is first wanted.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <string>
#include <vector>

#include <kiln/error.hpp>
#include <kiln/half.hpp>

#include "specialise/runtime/device.hpp"
#include "specialise/runtime/libraries/matmul/product.hpp"
#include "specialise/runtime/libraries/toolkit.hpp"
#include "specialise/runtime/out_of_memory.hpp"
#include "specialise/runtime/shared_object.hpp"

namespace kiln::runtime::matmul {
namespace {

/// The values of `cublasStatus_t` that kiln tells apart.
enum class Status : int { success = 0, not_initialised = 1, allocation_failed = 3 };

/// The first version whose extents have 64 bits.
constexpr int oldest_major = 12;

/// The size that NVIDIA recommends for cuBLAS's scratch memory.
std::size_t workspace_bytes(const Device::Properties& gpu) {
  return std::size_t{gpu.capability >= 90 ? 32U : 4U} << 20;
}

/// cuBLAS is column-major, so it sees each matrix transposed, and is asked for C' = B' A'.
int transposition(const Spacing& x) { return x.is_transposed ? 1 : 0; }  // CUBLAS_OP_T, or CUBLAS_OP_N.

/// The routines that are named after their element type, such as `cublasSgemm`.
template <class T>
class TypedRoutines {
 public:
  void find_in(void* library) {
    const std::string gemm = fmt::format("cublas{:c}gemm", std::toupper(blas_letter<T>));
    find_symbol<LibraryUnavailable>(gemm_, library, (gemm + "_v2_64").c_str(), "cuBLAS");
    find_symbol<LibraryUnavailable>(batched_gemm_, library, (gemm + "StridedBatched_64").c_str(), "cuBLAS");
  }

  Status multiply(void* handle, const Product<T>& p) const {
    alignas(16) const T one = 1;
    alignas(16) const T zero = 0;
    const auto& [m, n, k, count, a, b, c] = p.layout;
    if (count == 1) {
      return gemm_(handle, transposition(b), transposition(a), n, m, k, &one, p.b, b.pitch, p.a, a.pitch, &zero, p.c,
                   c.pitch);
    }
    return batched_gemm_(handle, transposition(b), transposition(a), n, m, k, &one, p.b, b.pitch, b.step, p.a, a.pitch,
                         a.step, &zero, p.c, c.pitch, c.step, count);
  }

 private:
  Status (*gemm_)(void*, int, int, Index, Index, Index, const T*, const T*, Index, const T*, Index, const T*, T*,
                  Index) = nullptr;
  Status (*batched_gemm_)(void*, int, int, Index, Index, Index, const T*, const T*, Index, long long, const T*, Index,
                          long long, const T*, T*, Index, long long, Index) = nullptr;
};

/// The routines that are told their types, for halves that are summed in `float`. They use tensor cores where they can.
template <class T>
class MixedRoutines {
 public:
  void find_in(void* library) {
    find_symbol<LibraryUnavailable>(set_math_mode_, library, "cublasSetMathMode", "cuBLAS");
    find_symbol<LibraryUnavailable>(gemm_, library, "cublasGemmEx_64", "cuBLAS");
    find_symbol<LibraryUnavailable>(batched_gemm_, library, "cublasGemmStridedBatchedEx_64", "cuBLAS");
  }

  Status multiply(void* handle, const Product<T>& p) const {
    constexpr int type = std::is_same_v<T, float16> ? 2 : 14;  // CUDA_R_16F, or CUDA_R_16BF.
    constexpr int in_float = 68;                               // CUBLAS_COMPUTE_32F
    constexpr int any_algorithm = -1;                          // CUBLAS_GEMM_DEFAULT
    // Without this, cuBLAS may cut a long sum into parts, and add those up as halves.
    constexpr int no_narrow_sums = 16;  // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
    if (const Status status = set_math_mode_(handle, no_narrow_sums); status != Status::success) return status;
    const float one = 1;
    const float zero = 0;
    const auto& [m, n, k, count, a, b, c] = p.layout;
    if (count == 1) {
      return gemm_(handle, transposition(b), transposition(a), n, m, k, &one, p.b, type, b.pitch, p.a, type, a.pitch,
                   &zero, p.c, type, c.pitch, in_float, any_algorithm);
    }
    return batched_gemm_(handle, transposition(b), transposition(a), n, m, k, &one, p.b, type, b.pitch, b.step, p.a,
                         type, a.pitch, a.step, &zero, p.c, type, c.pitch, c.step, count, in_float, any_algorithm);
  }

 private:
  Status (*set_math_mode_)(void*, int) = nullptr;
  Status (*gemm_)(void*, int, int, Index, Index, Index, const void*, const void*, int, Index, const void*, int, Index,
                  const void*, void*, int, Index, int, int) = nullptr;
  Status (*batched_gemm_)(void*, int, int, Index, Index, Index, const void*, const void*, int, Index, long long,
                          const void*, int, Index, long long, const void*, void*, int, Index, long long, Index, int,
                          int) = nullptr;
};

template <class T>
class CuBlas final : public Multiplier<T> {
 public:
  CuBlas(const std::string& file, Device& gpu) : gpu_(gpu) {
    void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);  // It is never unloaded.
    if (library == nullptr) throw LibraryUnavailable(loader_error());
    Status (*create)(void** handle) = nullptr;
    find_symbol<LibraryUnavailable>(create, library, "cublasCreate_v2", "cuBLAS");
    find_symbol<LibraryUnavailable>(set_stream_, library, "cublasSetStream_v2", "cuBLAS");
    find_symbol<LibraryUnavailable>(set_workspace_, library, "cublasSetWorkspace_v2", "cuBLAS");
    routines_.find_in(library);

    const Status status = with_room([&] { return create(&handle_); });
    if (status == Status::success) return;
    // A refusal is remembered for good, and a lack of memory must not be. cuBLAS may report that as any other failure
    // to start, so this throws `OutOfMemory` if the GPU is in fact full.
    gpu.pool().allocate(workspace_bytes(gpu.properties()), gpu.default_queue());
    throw LibraryUnavailable(fmt::format("{} failed to start (status {})", file, static_cast<int>(status)));
  }

  void run(const Product<T>& p, Queue& queue) override {
    // cuBLAS repeats its results bit for bit only if streams that run at once do not share a workspace. The pool sees
    // to that, since it gives a block to another stream only when the first has finished with it.
    const std::size_t bytes = workspace_bytes(gpu_.properties());
    const Block workspace = gpu_.pool().allocate(bytes, queue);
    check(set_stream_(handle_, queue.native()));
    check(set_workspace_(handle_, workspace.address(), bytes));  // Setting the stream has reset it.
    check(with_room([&] { return routines_.multiply(handle_, p); }));
  }

 private:
  /// Gives `f()`, a call of cuBLAS that may need the memory which kiln keeps for reuse.
  template <class F>
  Status with_room(F f) {
    Status status = f();
    if (status == Status::allocation_failed || status == Status::not_initialised) {
      gpu_.pool().trim();
      status = f();
    }
    if (status != Status::allocation_failed) return status;
    throw OutOfMemory(fmt::format("matmul: cuBLAS is out of memory on {}", gpu_.properties().name));
  }

  static void check(Status status) {
    if (status == Status::success) return;
    throw DeviceError(fmt::format("matmul: cuBLAS failed (status {})", static_cast<int>(status)));
  }

  Device& gpu_;
  void* handle_ = nullptr;
  Status (*set_stream_)(void*, CUstream_st*) = nullptr;
  Status (*set_workspace_)(void*, void*, std::size_t) = nullptr;
  std::conditional_t<detail::is_half<T>, MixedRoutines<T>, TypedRoutines<T>> routines_;
};

}  // namespace

template <class T>
std::unique_ptr<Multiplier<T>> gpu_multiplier(Device& gpu) {
  std::vector<std::string> refusals;
  for (const std::string& file :
       toolkit_files("KILN_CUBLAS", "libcublas", oldest_major, gpu.properties().driver_version / 1000)) {
    try {
      return std::make_unique<CuBlas<T>>(file, gpu);
    } catch (const LibraryUnavailable& refusal) {
      refusals.emplace_back(refusal.what());
    }
  }
  throw LibraryUnavailable(fmt::format("no cuBLAS works: {}", fmt::join(refusals, "; ")));
}

template std::unique_ptr<Multiplier<float16>> gpu_multiplier(Device&);
template std::unique_ptr<Multiplier<bfloat16>> gpu_multiplier(Device&);
template std::unique_ptr<Multiplier<float>> gpu_multiplier(Device&);
template std::unique_ptr<Multiplier<double>> gpu_multiplier(Device&);
template std::unique_ptr<Multiplier<std::complex<float>>> gpu_multiplier(Device&);
template std::unique_ptr<Multiplier<std::complex<double>>> gpu_multiplier(Device&);

}  // namespace kiln::runtime::matmul

// `matmul` through OpenBLAS and cuBLAS, each loaded when it is first wanted.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdlib>
#include <limits>

#include <kiln/error.hpp>

#include "specialise/runtime/library.hpp"
#include "specialise/runtime/shared_object.hpp"

namespace kiln::runtime {
namespace {

/// The file that the variable names, or else the first of `names` that loads. It is never unloaded.
void* open_library(const char* variable, std::vector<const char*> names) {
  if (const char* chosen = std::getenv(variable); chosen != nullptr && *chosen != '\0') names = {chosen};
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw LibraryUnavailable(loader_error());
}

/// C = A B, for an m by k and a k by n matrix.
template <class T>
struct Product {
  explicit Product(const LibraryLaunch& launch)
      : a(launch.arguments[0].as<const T>()),
        b(launch.arguments[1].as<const T>()),
        c(launch.results[0].as<T>()),
        m(launch.results[0].shape[0]),
        n(launch.results[0].shape[1]),
        k(launch.arguments[0].shape[1]) {}

  /// BLAS wants a positive distance between rows even where there are no columns.
  [[nodiscard]] Index pitch_of_a() const { return std::max<Index>(k, 1); }

  const T* a;
  const T* b;
  T* c;
  Index m;
  Index n;
  Index k;
};

template <class T>
class Gemm {
 public:
  Gemm() = default;
  Gemm(const Gemm&) = delete;
  Gemm& operator=(const Gemm&) = delete;
  virtual ~Gemm() = default;
  virtual void run(const Product<T>& product, CUstream_st* stream) = 0;
};

template <class T>
class OpenBlas final : public Gemm<T> {
 public:
  explicit OpenBlas(char letter) {
    const std::string symbol = fmt::format("cblas_{}gemm", static_cast<char>(letter - 'A' + 'a'));
    find_symbol<LibraryUnavailable>(gemm_, open_library("KILN_OPENBLAS", {"libopenblas.so.0"}), symbol.c_str(),
                                    "OpenBLAS");
  }

  void run(const Product<T>& p, CUstream_st* /*stream*/) override {
    constexpr int row_major = 101;
    constexpr int as_it_is = 111;
    if (std::max({p.m, p.n, p.k}) > std::numeric_limits<int>::max()) {
      throw DeviceError(fmt::format("matmul: OpenBLAS takes extents below 2^31, not {} by {} by {}", p.m, p.k, p.n));
    }
    const auto n = static_cast<int>(p.n);
    gemm_(row_major, as_it_is, as_it_is, static_cast<int>(p.m), n, static_cast<int>(p.k), T{1}, p.a,
          static_cast<int>(p.pitch_of_a()), p.b, n, T{0}, p.c, n);
  }

 private:
  /// A complex factor is passed by its address.
  using Factor = std::conditional_t<std::is_floating_point_v<T>, T, const T&>;

  void (*gemm_)(int, int, int, int, int, int, Factor, const T*, int, const T*, int, Factor, T*, int) = nullptr;
};

template <class T>
class CuBlas final : public Gemm<T> {
 public:
  explicit CuBlas(char letter) {
    void* const library =
        open_library("KILN_CUBLAS", {"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"});
    int (*create)(void**) = nullptr;
    find_symbol<LibraryUnavailable>(create, library, "cublasCreate_v2", "cuBLAS");
    find_symbol<LibraryUnavailable>(set_stream_, library, "cublasSetStream_v2", "cuBLAS");
    find_symbol<LibraryUnavailable>(gemm_, library, fmt::format("cublas{}gemm_v2_64", letter).c_str(), "cuBLAS");
    if (const int status = create(&handle_); status != 0) {
      throw LibraryUnavailable(fmt::format("cuBLAS failed to start (status {})", status));
    }
  }

  /// cuBLAS is column-major, so it sees each matrix transposed, and is asked for C' = B' A'.
  void run(const Product<T>& p, CUstream_st* stream) override {
    constexpr int as_it_is = 0;
    const T one = 1;
    const T zero = 0;
    int status = set_stream_(handle_, stream);
    if (status == 0)
      status = gemm_(handle_, as_it_is, as_it_is, p.n, p.m, p.k, &one, p.b, p.n, p.a, p.pitch_of_a(), &zero, p.c, p.n);
    if (status != 0) throw DeviceError(fmt::format("matmul: cuBLAS failed (status {})", status));
  }

 private:
  void* handle_ = nullptr;
  int (*set_stream_)(void*, CUstream_st*) = nullptr;
  int (*gemm_)(void*, int, int, Index, Index, Index, const T*, const T*, Index, const T*, Index, const T*, T*,
               Index) = nullptr;
};

template <class T, char Letter>
std::shared_ptr<Library> blas() {
  const auto init = [](LibraryDevice device) -> void* {
    if (device.target == Target::cuda) return static_cast<Gemm<T>*>(new CuBlas<T>(Letter));
    return static_cast<Gemm<T>*>(new OpenBlas<T>(Letter));
  };
  const auto launch = [](const LibraryLaunch& call) {
    if (const Product<T> product(call); product.m > 0 && product.n > 0)
      static_cast<Gemm<T>*>(call.state)->run(product, call.stream);
  };
  static const auto* const library =
      new std::shared_ptr(detail::make_library(fmt::format("{:c}gemm", Letter - 'A' + 'a'), {init, {}, launch}));
  return *library;
}

}  // namespace

std::shared_ptr<Library> find_library(std::string_view name, std::shared_ptr<Library> users) {
  if (users) return users;
  if (name == "sgemm") return blas<float, 'S'>();
  if (name == "dgemm") return blas<double, 'D'>();
  return name == "cgemm" ? blas<std::complex<float>, 'C'>() : blas<std::complex<double>, 'Z'>();
}

}  // namespace kiln::runtime

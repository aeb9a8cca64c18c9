// `matmul` on the CPU, through OpenBLAS or kiln's own product.
#include "specialise/runtime/libraries/matmul/cpu.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cstdlib>
#include <limits>

#include "specialise/runtime/devices.hpp"

namespace kiln::runtime::matmul {
namespace {

/// In multiplications: those of two matrices of 128 by 128.
constexpr double most_work_in_a_small_product = 1 << 21;

void deal(Index threads, Index tasks, Threads::Task run, const void* closure) {
#pragma omp parallel for schedule(dynamic) num_threads(std::min(threads, tasks))
  for (Index task = 0; task < tasks; ++task) run(closure, task);
}

/// Null if there is none. It is never unloaded.
void* load_openblas() {
  const char* const named = std::getenv("KILN_OPENBLAS");
  return dlopen(named != nullptr && *named != '\0' ? named : "libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
}

bool is_outdated(void* library) {
  // Another maker's BLAS lacks this function, and is trusted.
  const auto kernels = reinterpret_cast<const char* (*)()>(dlsym(library, "openblas_get_corename"));
  return kernels != nullptr && wastes_the_cpu(kernels(), widest_vectors());
}

template <class T>
class CpuMultiplier final : public Multiplier<T> {
 public:
  CpuMultiplier() {
    void* const library = load_openblas();
    if (library == nullptr) return;
    gemm_ = reinterpret_cast<Gemm*>(dlsym(library, fmt::format("cblas_{}gemm", blas_letter<T>).c_str()));
    is_outdated_ = is_outdated(library);
  }

  void run(const Product<T>& p, Queue& /*queue*/) override {
    if (!suits_blas(p.layout)) {
      multiply_in_tiles(p, widest_vectors(), {.count = host().workers(), .deal = deal});
      return;
    }
    constexpr int row_major = 101;
    const auto flag = [](const Spacing& x) { return x.is_transposed ? 112 : 111; };  // CblasTrans, or CblasNoTrans.
    const auto narrow = [](Index x) { return static_cast<int>(x); };
    const auto& [m, n, k, count, a, b, c] = p.layout;
    for (Index item = 0; item < count; ++item) {
      gemm_(row_major, flag(a), flag(b), narrow(m), narrow(n), narrow(k), T{1}, p.a + item * a.step, narrow(a.pitch),
            p.b + item * b.step, narrow(b.pitch), T{0}, p.c + item * c.step, narrow(c.pitch));
    }
  }

 private:
  [[nodiscard]] bool suits_blas(const Layout& layout) const {
    const auto& [m, n, k, count, a, b, c] = layout;
    if (gemm_ == nullptr || std::max({m, n, k, a.pitch, b.pitch, c.pitch}) > std::numeric_limits<int>::max())
      return false;
    // OpenBLAS takes one matrix at a time, so with small ones all threads but one would be idle.
    if (count > 1 && static_cast<double>(m * n) * static_cast<double>(k) <= most_work_in_a_small_product) return false;
    // A single row uses each number of B once, so wider vectors gain nothing, and even old kernels are the faster.
    return !is_outdated_ || m == 1;
  }

  /// A complex factor is passed by its address.
  using Factor = std::conditional_t<std::is_floating_point_v<T>, T, const T&>;
  using Gemm = void(int, int, int, int, int, int, Factor, const T*, int, const T*, int, Factor, T*, int);

  Gemm* gemm_ = nullptr;
  bool is_outdated_ = false;
};

}  // namespace

bool wastes_the_cpu(std::string_view kernels, Vectors available) {
  constexpr std::array before_avx2 = {
      "Unknown", "Generic", "Katmai",      "Coppermine", "Northwood",   "Prescott",  "Banias",       "Atom",
      "Core2",   "Penryn",  "Dunnington",  "Nehalem",    "Athlon",      "Opteron",   "Opteron_SSE3", "Barcelona",
      "Nano",    "Bobcat",  "Sandybridge", "Bulldozer",  "Steamroller", "Excavator", "Piledriver"};
  constexpr std::array with_avx2 = {"Haswell", "Zen"};
  // A build for one CPU alone gives its name in capitals.
  const auto is_it = [&](std::string_view name) { return boost::iequals(name, kernels, std::locale::classic()); };
  if (std::ranges::any_of(before_avx2, is_it)) return available > Vectors::sse2;
  return std::ranges::any_of(with_avx2, is_it) && available > Vectors::avx2;
}

bool has_fast_blas() {
  static const bool has_one = [] {
    void* const library = load_openblas();
    return library != nullptr && !is_outdated(library);
  }();
  return has_one;
}

template <class T>
std::unique_ptr<Multiplier<T>> cpu_multiplier() {
  return std::make_unique<CpuMultiplier<T>>();
}

template std::unique_ptr<Multiplier<float>> cpu_multiplier();
template std::unique_ptr<Multiplier<double>> cpu_multiplier();
template std::unique_ptr<Multiplier<std::complex<float>>> cpu_multiplier();
template std::unique_ptr<Multiplier<std::complex<double>>> cpu_multiplier();

}  // namespace kiln::runtime::matmul

// Products of matrices, as a library for each element type. What computes it on each device is in matmul/.
#include <fmt/format.h>

#include <cstring>

#include <kiln/detail/elements.hpp>
#include <kiln/error.hpp>
#include <kiln/half.hpp>

#include "specialise/runtime/libraries/fft/transform.hpp"
#include "specialise/runtime/libraries/library.hpp"
#include "specialise/runtime/libraries/matmul/nest.hpp"

namespace kiln::runtime {
namespace {

template <class T>
void* start(Device& device) {
  if (!device.is_host()) return matmul::gpu_multiplier<T>(device).release();
  if constexpr (detail::is_half<T>) {
    throw LibraryUnavailable("only a GPU has this product");
  } else {
    return matmul::cpu_multiplier<T>().release();
  }
}

template <class T>
std::string gemm_name() {
  if constexpr (detail::is_half<T>) return std::string(ir::half_gemm(detail::scalar_type<T>));
  return matmul::blas_letter<T> + std::string("gemm");
}

template <class T>
void multiply(void* state, Queue& queue, Library::Arrays arguments, Library::Arrays results) {
  ir::Gemm<Index> nest = {};
  std::memcpy(&nest, arguments[2].data, sizeof nest);
  matmul::for_each_product(nest, [&](const matmul::Layout& layout, Index a, Index b, Index c) {
    static_cast<matmul::Multiplier<T>*>(state)->run(
        {layout, arguments[0].as<const T>() + a, arguments[1].as<const T>() + b, results[0].as<T>() + c}, queue);
  });
}

/// Its arrays may have any rank, since the nest of loops says where their elements lie.
template <class T>
std::shared_ptr<Library> gemm() {
  using Nest = std::array<Index, ir::gemm_fields>;
  static const auto* const library = new std::shared_ptr(
      std::make_shared<Library>(gemm_name<T>(), detail::signature_of<Vector<T>, Vector<T>, Vector<T>, Nest>(),
                                Library::Hooks{.init = start<T>, .deinit = {}, .launch = multiply<T>}));
  return *library;
}

}  // namespace

std::shared_ptr<Library> built_in_library(std::string_view name) {
  if (const auto routine = ir::fourier_routine_called(name)) return fft::library_for(*routine);
  for (const auto& library : {gemm<float>(), gemm<double>(), gemm<std::complex<float>>(), gemm<std::complex<double>>(),
                              gemm<float16>(), gemm<bfloat16>()}) {
    if (library->name() == name) return library;
  }
  throw LibraryUnavailable(fmt::format("kiln has no library called \"{}\"", name));
}

}  // namespace kiln::runtime

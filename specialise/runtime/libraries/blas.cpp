// `matmul` as a library for each element type. What computes it on each device is in matmul/.
#include <fmt/core.h>

#include <kiln/detail/elements.hpp>
#include <kiln/error.hpp>

#include "specialise/runtime/libraries/library.hpp"
#include "specialise/runtime/libraries/matmul/product.hpp"

namespace kiln::runtime {
namespace {

template <class T>
void* start(Device& device) {
  return (device.is_host() ? matmul::cpu_multiplier<T>() : matmul::gpu_multiplier<T>(device)).release();
}

template <class T>
void multiply(void* state, Queue& queue, Library::Arrays factors, Library::Arrays results) {
  const matmul::Product<T> product = {.a = factors[0].as<const T>(),
                                      .b = factors[1].as<const T>(),
                                      .c = results[0].as<T>(),
                                      .m = results[0].shape[0],
                                      .n = results[0].shape[1],
                                      .k = factors[0].shape[1]};
  if (product.m > 0 && product.n > 0) static_cast<matmul::Multiplier<T>*>(state)->run(product, queue);
}

template <class T>
std::shared_ptr<Library> gemm() {
  static const auto* const library = new std::shared_ptr(std::make_shared<Library>(
      matmul::blas_letter<T> + std::string("gemm"), detail::signature_of<Matrix<T>, Matrix<T>, Matrix<T>>(),
      Library::Hooks{.init = start<T>, .deinit = {}, .launch = multiply<T>}));
  return *library;
}

}  // namespace

std::shared_ptr<Library> built_in_library(std::string_view name) {
  for (const auto& library :
       {gemm<float>(), gemm<double>(), gemm<std::complex<float>>(), gemm<std::complex<double>>()}) {
    if (library->name() == name) return library;
  }
  throw LibraryUnavailable(fmt::format("kiln has no library called \"{}\"", name));
}

}  // namespace kiln::runtime

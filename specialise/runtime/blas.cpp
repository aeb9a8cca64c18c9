// `matmul` as a library for each element type. What computes it on each device is in matmul/.
#include <kiln/detail/elements.hpp>

#include "specialise/runtime/library.hpp"
#include "specialise/runtime/matmul/product.hpp"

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

std::shared_ptr<Library> find_library(std::string_view name, std::shared_ptr<Library> users) {
  if (users) return users;
  if (name == "sgemm") return gemm<float>();
  if (name == "dgemm") return gemm<double>();
  return name == "cgemm" ? gemm<std::complex<float>>() : gemm<std::complex<double>>();
}

}  // namespace kiln::runtime

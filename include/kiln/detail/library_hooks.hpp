// What kiln tells an outside library, and the functions through which it does.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include <kiln/detail/signature.hpp>
#include <kiln/options.hpp>

struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace kiln {

struct LibraryDevice {
  Target target = Target::cpu;  ///< `cpu` or `cuda`. A GPU's primary context is current during every hook.
  int ordinal = 0;
};

/// An argument or a result: contiguous row-major elements, laid out as on the host. On a GPU they are aligned as CUDA's
/// types of their size are, so that an array of `std::complex<double>` can be passed as `cuDoubleComplex`.
struct LibraryArray {
  void* data = nullptr;  ///< In the device's memory; but an argument that is one element lies on the host.
  std::span<const Index> shape;

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }
};

struct LibraryLaunch {
  LibraryDevice device;
  void* state = nullptr;          ///< What `init` gave for this device.
  CUstream_st* stream = nullptr;  ///< Where a GPU's work must be issued. It need not be waited for.
  std::span<const LibraryArray> arguments;
  std::span<const LibraryArray> results;
};

namespace runtime {
class Library;
}

namespace detail {

struct LibraryHooks {
  std::function<void*(LibraryDevice)> init;
  std::function<void(void* state)> deinit;
  std::function<void(const LibraryLaunch&)> launch;
};

std::shared_ptr<runtime::Library> make_library(std::string name, ir::Signature signature, LibraryHooks users);

}  // namespace detail
}  // namespace kiln

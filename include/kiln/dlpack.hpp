// Exchanging arrays with NumPy, PyTorch, JAX, CuPy and others as DLPack tensors, without a copy.
#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <kiln/detail/lending.hpp>
#include <kiln/error.hpp>

#ifndef DLPACK_MAJOR_VERSION
// Headers before DLPack 1.0, such as Debian 12's, lack the tensor that has a version. The standard fixes its layout.
// NOLINTBEGIN(readability-identifier-naming)
struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

#define DLPACK_FLAG_BITMASK_READ_ONLY (1UL << 0UL)
// NOLINTEND(readability-identifier-naming)
#endif

namespace kiln {
namespace detail::dlpack {

/// The version of the tensors that kiln makes. It reads any with the same major number.
inline constexpr DLPackVersion version = {1, 0};

/// `kDLBool`, which headers before DLPack 0.8 lack.
inline constexpr std::uint8_t bool_code = 6;

template <class E>
constexpr DLDataType data_type() {
  static_assert(Scalar<E> || OneOf<E, std::complex<float>, std::complex<double>>,
                "kiln: DLPack holds scalars and complex numbers; exchange an array for each part");
  std::uint8_t code = std::is_signed_v<E> ? kDLInt : kDLUInt;
  if (std::is_same_v<E, bool>) code = bool_code;
  if (Floating<E>) code = kDLFloat;
  if constexpr (is_half<E>) code = scalar_type<E> == ir::ScalarType::bf16 ? kDLBfloat : kDLFloat;
  if (is_complex<E>) code = kDLComplex;
  return {code, static_cast<std::uint8_t>(8 * sizeof(E)), 1};
}

/// As "float32", or "int8x4" with lanes.
inline std::string name_of(DLDataType type) {
  constexpr std::array kinds = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string kind = type.code < kinds.size() ? kinds[type.code] : "type " + std::to_string(type.code) + ":";
  return kind + std::to_string(type.bits) + (type.lanes == 1 ? "" : "x" + std::to_string(type.lanes));
}

inline std::string name_of(std::optional<int> gpu) { return gpu ? "GPU " + std::to_string(*gpu) : "the host"; }

inline void require_type(const DLTensor& tensor, DLDataType type, int rank) {
  if (tensor.dtype.code != type.code || tensor.dtype.bits != type.bits || tensor.dtype.lanes != type.lanes) {
    throw Error("from_dlpack: the tensor holds " + name_of(tensor.dtype) + ", not " + name_of(type) +
                "; convert it, or ask for that type");
  }
  if (tensor.ndim != rank) {
    throw ShapeError("from_dlpack: the tensor has rank " + std::to_string(tensor.ndim) + ", not " +
                     std::to_string(rank) + "; reshape it, or ask for that rank");
  }
}

/// The GPU that the tensor says it is on; none for the host.
inline std::optional<int> claimed_gpu(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return std::nullopt;
  if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged) return device.device_id;
  throw DeviceError("from_dlpack: the tensor is on a device of type " + std::to_string(device.device_type) +
                    "; move it to the host or to a CUDA GPU");
}

/// The storage of a tensor's elements, which start at `first`. The tensor still owns them.
inline SharedStorage borrow_checked(const DLTensor& tensor, const void* first, std::size_t size, std::size_t alignment,
                                    bool is_read_only) {
  const std::span<const Index> shape(tensor.shape, tensor.ndim);
  if (tensor.strides != nullptr) require_row_major("from_dlpack", shape, {tensor.strides, shape.size()});
  const std::optional<int> claimed = claimed_gpu(tensor.device);
  const bool is_empty = count_elements("from_dlpack", shape) == 0;
  if (!is_empty && tensor.data == nullptr) throw Error("from_dlpack: the tensor has elements, but its data is null");
  if (!is_empty && reinterpret_cast<std::uintptr_t>(first) % alignment != 0) {
    throw Error("from_dlpack: the elements are not aligned to " + std::to_string(alignment) + " bytes; pass a copy");
  }
  SharedStorage storage = borrow_lent({.data = first,
                                       .bytes = count_bytes("from_dlpack", shape, size),
                                       .is_on_host = !claimed,
                                       .is_read_only = is_read_only});
  // Managed memory belongs to no one device.
  if (!is_empty && gpu_of(*storage) != claimed && tensor.device.device_type != kDLCUDAManaged) {
    throw DeviceError("from_dlpack: the tensor says that it is on " + name_of(claimed) + ", but its address is on " +
                      name_of(gpu_of(*storage)));
  }
  return storage;
}

template <class E, int N, class Managed>
DeviceArray<E, N> take_over(Managed& managed, bool is_read_only) {
  const DLTensor& tensor = managed.dl_tensor;
  require_type(tensor, data_type<E>(), N);
  std::array<Index, N> shape = {};
  std::copy_n(tensor.shape, N, shape.begin());
  const auto* first = reinterpret_cast<const E*>(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset);
  const auto release = [](void* owner) {
    auto* const lent = static_cast<Managed*>(owner);
    if (lent->deleter != nullptr) lent->deleter(lent);
  };
  SharedStorage storage = borrow_checked(tensor, first, sizeof(E), alignof(E), is_read_only);
  return {with_release(std::move(storage), release, &managed), first, shape};
}

/// A tensor that keeps `array` until its deleter is called.
template <class Managed, class A>
Managed* lend(A array, std::optional<int> gpu) {
  struct Loan {
    A array;
    std::array<Index, A::rank> shape = array.shape();
    std::array<Index, A::rank> strides = {};
    Managed tensor = {};
  };
  void* const data = array.data();
  auto* const loan = new Loan{std::move(array)};
  Index stride = 1;
  for (int axis = A::rank - 1; axis >= 0; --axis) {
    loan->strides[axis] = stride;
    // The extents of an empty array may be too large to multiply.
    if (!loan->array.empty()) stride *= loan->shape[axis];
  }
  loan->tensor.dl_tensor = {.data = data,
                            .device = {gpu ? kDLCUDA : kDLCPU, gpu.value_or(0)},
                            .ndim = A::rank,
                            .dtype = data_type<typename A::value_type>(),
                            .shape = loan->shape.data(),
                            .strides = loan->strides.data(),
                            .byte_offset = 0};
  loan->tensor.manager_ctx = loan;
  loan->tensor.deleter = [](Managed* self) { delete static_cast<Loan*>(self->manager_ctx); };
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) loan->tensor.version = version;
  return &loan->tensor;
}

template <class Managed, class E, int N>
Managed* share(DeviceArray<E, N> xs) {
  runtime::Storage* const storage = Marshal::operand(xs).storage;
  if (storage == nullptr) return lend<Managed>(std::move(xs), std::nullopt);
  xs.wait();
  settle(*storage);
  return lend<Managed>(std::move(xs), gpu_of(*storage));
}

template <class E, int N>
bool is_read_only(const DeviceArray<E, N>& xs) {
  const runtime::Storage* const storage = Marshal::operand(xs).storage;
  return storage != nullptr && detail::is_read_only(*storage);
}

}  // namespace detail::dlpack

/// Takes over a contiguous row-major tensor on the host or a GPU. Its deleter runs once the last copy of the array
/// has gone and kiln's work on it is over. If this throws, the tensor is still the caller's.
///
/// Work that writes a GPU's tensor must have finished, or be ordered before CUDA's legacy default stream. A tensor that
/// is flagged as read-only can be an argument, but not the output of `into` or of a job.
template <class E, int N>
DeviceArray<E, N> from_dlpack(std::same_as<DLManagedTensorVersioned> auto* managed) {
  if (managed == nullptr) throw Error("from_dlpack: the tensor is null");
  // With another major number, even the place of the other fields is unknown.
  if (const std::uint32_t major = managed->version.major; major != detail::dlpack::version.major) {
    throw Error("from_dlpack: the tensor is of DLPack " + std::to_string(major) +
                ", but kiln reads DLPack 1; ask its producer for that version");
  }
  return detail::dlpack::take_over<E, N>(*managed, (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

/// The same for the older kind of tensor, which has neither a version nor flags.
template <class E, int N>
DeviceArray<E, N> from_dlpack(DLManagedTensor* managed) {
  if (managed == nullptr) throw Error("from_dlpack: the tensor is null");
  return detail::dlpack::take_over<E, N>(*managed, false);
}

/// A tensor that shares the elements and keeps them until its deleter is called. This waits for all calls that use
/// them, so that the tensor is ready on any stream, and throws a fault that has spoiled them.
template <class E, int N>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(DeviceArray<E, N> xs) {
  const bool is_read_only = detail::dlpack::is_read_only(xs);
  auto* const tensor = detail::dlpack::share<DLManagedTensorVersioned>(std::move(xs));
  if (is_read_only) tensor->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  return tensor;
}

/// A tensor that takes over a host array.
template <class E, int N>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(Array<E, N>&& xs) {
  return detail::dlpack::lend<DLManagedTensorVersioned>(std::move(xs), std::nullopt);
}

/// The same two, for a consumer that takes only the older kind of tensor.
template <class E, int N>
[[nodiscard]] DLManagedTensor* to_dlpack(DeviceArray<E, N> xs) {
  if (detail::dlpack::is_read_only(xs)) {
    throw Error("to_dlpack: the array is read-only, which a DLManagedTensor cannot say; use to_dlpack_versioned");
  }
  return detail::dlpack::share<DLManagedTensor>(std::move(xs));
}

template <class E, int N>
[[nodiscard]] DLManagedTensor* to_dlpack(Array<E, N>&& xs) {
  return detail::dlpack::lend<DLManagedTensor>(std::move(xs), std::nullopt);
}

template <class E, int N>
DLManagedTensorVersioned* to_dlpack_versioned(const Array<E, N>& /*xs*/) {
  static_assert(N == 0, "kiln: a tensor takes over a host array; pass std::move(xs), or a copy");
  return nullptr;
}

template <class E, int N>
DLManagedTensor* to_dlpack(const Array<E, N>& /*xs*/) {
  static_assert(N == 0, "kiln: a tensor takes over a host array; pass std::move(xs), or a copy");
  return nullptr;
}

}  // namespace kiln

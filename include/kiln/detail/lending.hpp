// Sharing an array's memory with another library. This is the part of <kiln/dlpack.hpp> that needs no DLPack.
#pragma once

#include <optional>
#include <span>

#include <kiln/device.hpp>

namespace kiln::detail {

/// The GPU that holds the storage; none for the host's memory.
std::optional<int> gpu_of(const runtime::Storage& storage);

/// Waits for all calls that read or write the storage, and throws no fault of theirs.
void settle(runtime::Storage& storage);

/// Another handle on the storage. When its last copy has gone and the storage has settled, it calls `release(owner)`.
SharedStorage with_release(SharedStorage storage, void (*release)(void*), void* owner);

/// Throws a `ShapeError` unless these strides, which count elements, are those of a contiguous row-major array.
void require_row_major(const char* operation, std::span<const Index> shape, std::span<const Index> strides);

}  // namespace kiln::detail

// Sharing an array's memory with another library. This is the part of <kiln/dlpack.hpp> that needs no DLPack.
#pragma once

#include <optional>
#include <span>

#include <kiln/device.hpp>

namespace kiln::detail {

/// Memory as another library describes it.
struct Lent {
  const void* data = nullptr;
  std::size_t bytes = 0;
  bool is_on_host = false;  ///< This is believed, so that a program which uses no GPU never starts the driver.
  bool is_read_only = false;
};

/// Like `borrow`, for such memory.
SharedStorage borrow_lent(const Lent& memory);

/// Whether it was lent on the condition that kiln does not write it.
bool is_read_only(const runtime::Storage& storage);

/// The GPU that holds the storage; none for the host's memory.
std::optional<int> gpu_of(const runtime::Storage& storage);

/// Waits for all calls that read or write the storage, and throws no fault of theirs.
void settle(runtime::Storage& storage);

/// Another handle on the storage. When its last copy has gone and the storage has settled, it calls `release(owner)`.
SharedStorage with_release(SharedStorage storage, void (*release)(void*), void* owner);

/// The host's queue, or one on a stream of this GPU; null is the legacy default stream. Throws a `DeviceError` if the
/// stream is another GPU's.
std::shared_ptr<runtime::Queue> queue_on(std::optional<int> gpu, CUstream_st* stream);

/// Notes that other code may have given the queue's stream work on memory that kiln has used there. Once that memory
/// is free, kiln does not use it again until the work is over. This does not wait.
void note_outside_work(runtime::Queue& queue) noexcept;

/// Throws a `ShapeError` unless these strides, which count elements, are those of a contiguous row-major array.
void require_row_major(const char* operation, std::span<const Index> shape, std::span<const Index> strides);

}  // namespace kiln::detail

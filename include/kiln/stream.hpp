// Queues of work on a device, and the memory that kiln keeps for them.
#pragma once

#include <cstddef>
#include <memory>

#include <kiln/detail/erased.hpp>
#include <kiln/options.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): what `CUstream` and `cudaStream_t` point to.
struct CUstream_st;

namespace kiln {

/// Work on one stream runs in order, and may overlap with that on another. Copies of a `Stream` are the same stream.
class Stream {
 public:
  /// A new stream on the device that `Target::automatic` chooses.
  Stream() : Stream(Target::automatic) {}

  /// A new stream on the target's default device, or on another of its devices.
  explicit Stream(Target target);
  Stream(Target target, int device);

  /// Borrows a stream of a GPU's primary context, which must exist whenever work is given to it. Where there is no
  /// GPU, the null stream stands for the host's.
  explicit Stream(CUstream_st* borrowed);

  /// Waits for all work so far. A fault is thrown by the results that it spoils, not from here.
  void wait() const;

  /// Null on the host.
  [[nodiscard]] CUstream_st* native() const;

  [[nodiscard]] const std::shared_ptr<runtime::Queue>& queue() const { return queue_; }

 private:
  std::shared_ptr<runtime::Queue> queue_;
};

/// The bytes that kiln keeps for reuse, on the host and on all GPUs.
std::size_t pooled_bytes();

/// Gives those bytes back to the system and the driver. Waits for work that still uses them.
void trim_memory();

}  // namespace kiln

// One block's shared memory, and the races on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tests/simt/prelude/interface.hpp"

namespace kiln::simt {

/// When a thread acts. Two moments are ordered by a barrier between them, or within a warp by `__syncwarp`.
struct Moment {
  std::uint64_t barrier = 0;  ///< Grows at each barrier, and from one block to the next.
  std::uint32_t warp_barrier = 0;
  std::uint32_t thread = 0;
};

/// The module has one copy of its shared variables, and the blocks that are resident take turns in it.
class SharedMemory {
 public:
  /// Starts a block, to which nothing from before `barrier` is visible.
  void reset(std::span<char> variables, std::uint64_t barrier);

  void save();
  void restore();

  /// Says what is wrong with an access, if anything is.
  std::string_view check(std::size_t offset, std::size_t bytes, interface::Access kind, const Moment& now);

 private:
  /// The accesses of one kind to one byte since the last barrier before any.
  struct Uses {
    Moment last;
    bool several_threads = false;  ///< Since the last `__syncwarp`.
    bool several_warps = false;

    [[nodiscard]] bool race_with(const Moment& now) const;
    void add(const Moment& now);
  };

  struct History {
    Uses reads;
    Uses writes;
    Uses atomics;
  };

  std::span<char> variables_;
  std::uint64_t first_barrier_ = 0;
  std::vector<History> history_;
  std::size_t bytes_written_ = 0;
  std::size_t written_begin_ = 0;
  std::size_t written_end_ = 0;
  std::vector<char> saved_;
};

}  // namespace kiln::simt

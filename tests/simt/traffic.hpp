// What kernels ask of global memory.
#pragma once

#include <cstddef>

namespace kiln::simt {

/// Every access counts, also one that a cache would serve.
struct Traffic {
  std::size_t launches = 0;
  std::size_t bytes_read = 0;
  std::size_t bytes_written = 0;
  std::size_t wide_bytes = 0;  ///< Those of the above that moved 16 at a time.
  std::size_t atomics = 0;     ///< Volatile accesses too. Their bytes are not counted above.
};

}  // namespace kiln::simt

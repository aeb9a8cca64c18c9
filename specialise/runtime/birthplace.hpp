// `fork` copies a process's memory, but neither its other threads nor its connection to a GPU. An object that depends
// on those looks intact in the child, and would hang or crash there. Such an object remembers where it was made.
#pragma once

#include <cstdint>

namespace kiln::runtime {

class Birthplace {
 public:
  /// The calling process.
  Birthplace();

  /// False in a process that `fork` has made since. Asking makes no system call.
  [[nodiscard]] bool is_here() const noexcept;

 private:
  std::uint64_t generation_;
};

}  // namespace kiln::runtime

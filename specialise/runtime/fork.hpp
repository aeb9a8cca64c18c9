// The child of a `fork` gets a copy of all memory but only one thread. A lock that another thread held at that moment
// would stay locked for ever, and what it guards might be half changed. So `fork` is made to wait until no thread
// holds any of the locks below, and the child can use the pools, caches and kernels that it inherits.
#pragma once

#include <mutex>

namespace kiln::runtime {

/// While one of these is locked, a `fork` on another thread waits. It excludes nothing else, and may be nested.
struct ForkDelay {
  static void lock() noexcept;
  static void unlock() noexcept;
};

/// A mutex that the child of a `fork` never finds locked.
class ForkSafeMutex {
 public:
  void lock() {
    ForkDelay::lock();
    mutex_.lock();
  }

  void unlock() {
    mutex_.unlock();
    ForkDelay::unlock();
  }

 private:
  std::mutex mutex_;
};

}  // namespace kiln::runtime

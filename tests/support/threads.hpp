// Lets a test choose how many threads the CPU target uses.
#pragma once

#include <omp.h>

namespace kiln::test {

/// Sets the calling thread's count of threads while it lives. More threads than cores also test what waits for a
/// thread that has been stopped.
class Threads {
 public:
  explicit Threads(int count) : before_(omp_get_max_threads()) { omp_set_num_threads(count); }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { omp_set_num_threads(before_); }

 private:
  int before_;
};

}  // namespace kiln::test

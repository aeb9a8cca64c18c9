// kiln's own matrix product for the CPU. tiled.cpp explains how it works.
#pragma once

#include <cstdint>

#include "specialise/runtime/libraries/matmul/product.hpp"

namespace kiln::runtime::matmul {

/// The vector instructions that a product uses, from the narrowest to the widest.
enum class Vectors : std::uint8_t { sse2, avx2, avx512 };

/// The widest that this CPU has.
Vectors widest_vectors();

/// The threads that a product may use.
struct Threads {
  using Task = void (*)(const void* closure, Index task);

  Index count = 1;
  /// Runs each task below `tasks` once, in any order, on at most `threads` threads. No task waits for another.
  void (*deal)(Index threads, Index tasks, Task run, const void* closure) = nullptr;
};

/// The bits of the result do not depend on the threads, and are the same for `avx2` and `avx512`.
template <class T>
void multiply_in_tiles(const Product<T>& product, Vectors vectors, Threads threads);

}  // namespace kiln::runtime::matmul

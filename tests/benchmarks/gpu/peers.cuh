// What the GPU's peers share. Like kiln, they work on the default stream of the first device's primary context.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <source_location>
#include <stdexcept>
#include <string>

#include "tests/benchmarks/platform.hpp"

namespace kiln::bench {

using Run = std::function<void()>;

/// A peer of every workload whose name starts like this.
struct Maker {
  std::string workload;
  std::string peer;
  Run (*make)(const Problem&);
};

std::vector<Maker> hand_written();
std::vector<Maker> with_libraries();

/// CUDA and its libraries all give 0 for success.
template <class Status>
void check(Status status, std::source_location where = std::source_location::current()) {
  if (status == Status{}) return;
  std::string what = "status " + std::to_string(static_cast<int>(status));
  if constexpr (std::is_same_v<Status, cudaError_t>) what = cudaGetErrorString(status);
  throw std::runtime_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) + ": " + what);
}

template <class T>
std::shared_ptr<T> device_zeros(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, (count + 1) * sizeof(T)));
  check(cudaMemset(memory, 0, (count + 1) * sizeof(T)));
  return {memory, [](T* unused) { cudaFree(unused); }};
}

/// The workloads' sizes fit an `int`, which is what the libraries are fastest with.
inline int count_of(const Operand& operand) { return static_cast<int>(operand.size()); }
inline int extent_of(const Operand& operand, int axis) { return static_cast<int>(operand.extents[axis]); }

}  // namespace kiln::bench

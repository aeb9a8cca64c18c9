// What choosing a shape has to work with: the kernel, the schedule, and arithmetic on sizes. It can write no code.
#pragma once

#include <kiln/schedule.hpp>

#include "specialise/cuda/size.hpp"

namespace kiln::cuda {

/// The threads that step together, and can exchange registers. Each is a *lane* of its warp.
inline constexpr Index warp = 32;

/// The least that a GPU moves to or from its memory at a time.
inline constexpr Index sector_bytes = 32;

/// Of the 48 KiB that a block may declare, what is left for a kernel's large array.
inline constexpr Index shared_bytes = 40 * 1024;

class Sizing {
 public:
  Sizing(kernels::Kernel& kernel, const Schedule& schedule) : kernel_(kernel), schedule_(schedule) {}

  [[nodiscard]] kernels::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] Graph& graph() const { return kernel_.graph; }
  [[nodiscard]] const CudaSchedule& schedule() const { return schedule_.cuda; }
  [[nodiscard]] bool narrows_indices() const { return !schedule_.wide_indices; }

  [[nodiscard]] Size size(Value value) const { return {graph(), value}; }
  [[nodiscard]] Size size(Index constant) const { return size(graph().index(constant)); }
  [[nodiscard]] Size extent(Value counter) const { return size(graph().extent_of(counter)); }
  [[nodiscard]] Size count(Span counters) const;
  [[nodiscard]] Size multiprocessors() const { return size(kernel_.workers).at_least(1); }
  [[nodiscard]] Size always() const { return size(graph().boolean(true)); }

  /// Whether 32 bits are enough to count up to this size, and some tiles past it; and so the type to count in.
  [[nodiscard]] bool is_narrow(const Size& size) const { return narrows_indices() && size.most() <= Index{1} << 30; }
  [[nodiscard]] std::string_view index_type(const Size& size) const { return is_narrow(size) ? "i32" : "i64"; }

  /// At most `wanted` threads, and so few that each can have these bytes of shared memory.
  [[nodiscard]] Index threads_for(Index bytes_each, Index wanted) const;

  /// The simple operations that one element costs; at least 1.
  [[nodiscard]] Index cost_of(const kernels::Elements& elements) const;

  /// How often work of this cost may be unrolled.
  [[nodiscard]] Index most_copies(Index cost) const;
  [[nodiscard]] Index most_copies(const kernels::Elements& elements) const { return most_copies(cost_of(elements)); }

  /// The 32-bit words that the record of these values takes.
  [[nodiscard]] Index words_of(Span fields) const;

 private:
  kernels::Kernel& kernel_;
  const Schedule& schedule_;
};

}  // namespace kiln::cuda

// The way from a traced program to a kernel, without their types.
#pragma once

#include <cstdint>
#include <memory>

#include <kiln/kernel.hpp>

namespace kiln::ir {
struct Program;
}  // namespace kiln::ir

namespace kiln::detail {

/// The interpreter for all sizes, with no pass run.
ErasedKernel interpret(std::shared_ptr<const ir::Program> program);

/// For all sizes if `sizes` is null.
ErasedKernel make_kernel(std::shared_ptr<const ir::Program> program, const Sizes* sizes, const Options& options,
                         ir::Location origin);

/// Puts its lifetime in the profile, as time spent tracing.
class TraceTimer {
 public:
  explicit TraceTimer(ir::Location origin);
  TraceTimer(const TraceTimer&) = delete;
  TraceTimer& operator=(const TraceTimer&) = delete;
  ~TraceTimer();

 private:
  ir::Location origin_;
  std::int64_t start_ = 0;
};

}  // namespace kiln::detail

// Where candidates are run: the user's arguments on the device, outputs that are the tuner's own, and the results to
// expect in them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "specialise/runtime/compiled.hpp"

namespace kiln::tuning {

class TestBed {
 public:
  /// Calls `usual` to fill in `results`, which are a call's empty results on the host. They and the arguments must
  /// outlive this. Throws whatever that call does.
  TestBed(const runtime::Compiled& usual, runtime::Queue& queue, std::span<const detail::Operand> arguments,
          std::span<const detail::Operand> results);

  /// Throws an `Error` unless the kernel gives those results. See `mismatch` for the tolerance.
  void check(const runtime::Compiled& kernel, double tolerance) const;

  /// The seconds for one call, with the data in place. A short call is made many times over.
  [[nodiscard]] double time(const runtime::Compiled& kernel) const;

  /// The seconds that one call spends in each of the plan's entries.
  [[nodiscard]] std::vector<double> time_entries(const runtime::Compiled& kernel) const;

 private:
  /// A copy on the device.
  detail::Operand place(detail::Operand operand);
  [[nodiscard]] runtime::Invocation invocation() const { return {arguments_, outputs_, &queue_}; }

  runtime::Queue& queue_;
  std::vector<std::shared_ptr<runtime::Storage>> memory_;
  std::vector<detail::Operand> arguments_;
  std::vector<detail::Operand> outputs_;
  std::vector<detail::Operand> expected_;
  int calls_ = 1;  ///< In one timing.
};

}  // namespace kiln::tuning

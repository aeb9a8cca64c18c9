// The executor can do everything: copy between devices, order streams, manage temporaries and carry faults. Setting
// that up takes as long as a CPU kernel needs for thousands of elements, and most small calls use none of it. They are
// some arithmetic on sizes and then one launch, on memory that is already in place.
//
// A shortcut runs just such calls. It reports no error and copies no array: wherever a call is not that plain, it
// declines before the launch, and the executor starts afresh.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "specialise/runtime/executor.hpp"

namespace kiln::runtime {

class Shortcut {
 public:
  /// Nothing unless the plan, which is for the CPU and must outlive this, ends in its only launch and has no checks.
  static std::optional<Shortcut> of(const Plan& plan);

  /// Makes the call and gives true, or declines.
  [[nodiscard]] bool call(const Loaded& loaded, const Invocation& invocation, Queue& queue) const;

 private:
  class Attempt;

  Shortcut() = default;

  const Plan* plan_ = nullptr;
  std::size_t launch_ = 0;              ///< Its position among the steps.
  std::vector<std::size_t> arguments_;  ///< The launch's, as positions among the registers and then the slots.
  std::vector<Register> scalar_parameters_;
  std::vector<Cell> scalar_results_;
};

}  // namespace kiln::runtime

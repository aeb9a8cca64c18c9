// The two ends of a call, the same for every executable: arguments come to the device that runs it, and results go
// to where the caller wants them.
#pragma once

#include <span>

#include "specialise/runtime/executable.hpp"
#include "specialise/runtime/storage.hpp"
#include "staging/ir/float_mode.hpp"

namespace kiln::runtime {

/// Copies an operand from wherever it is to the queue's device, and gives the verdict on it.
Verdict::Pointer bring(const detail::Operand& from, Queue& queue, std::byte* to);

/// The queue on which a call of this target runs: the caller's stream, else the default one of the GPU that holds the
/// first operand on any, else that of the target's first device.
Queue& choose_queue(Target target, const Invocation& invocation);

/// A scalar in the host's hands, or at an address on the call's device.
struct Scalar {
  ir::Bits bits = 0;
  std::byte* address = nullptr;
};

/// Use: take the arguments; allocate results and do the work; give every result; `finish`.
class Call {
 public:
  Call(const ir::Signature& signature, const Invocation& invocation, Queue& queue);

  [[nodiscard]] Queue& queue() const { return queue_; }

  /// An array parameter's extents. Throws a `ShapeError` unless they fit `sizes`.
  [[nodiscard]] std::span<const Index> shape(std::size_t port, std::span<const Index> sizes) const;

  /// An array parameter's elements on the device. Never null.
  std::byte* array(std::size_t port);

  /// The scalars of all parameters that are elements, in order. No output overlaps them.
  [[nodiscard]] std::span<const Scalar> scalars() const { return {scalars_.data(), scalars_.size()}; }

  /// Throws a `ShapeError` if the caller's output for an array result does not fit `sizes`.
  void check_output(std::size_t port, std::span<const Index> sizes) const;

  /// Memory for an array result, of these extents if `exact`, and else for a vector that is at most so long. It is the
  /// caller's output if that is safe: see `ResultBinding::may_replace`.
  std::byte* allocate_result(std::size_t port, std::span<const Index> extents, bool exact,
                             std::span<const std::size_t> may_replace = {});

  /// Says where an array result is. All work on it must have been issued.
  void give_array(std::size_t port, const std::byte* address, std::span<const Index> extents);

  /// Gives the next scalar of the results that are elements.
  void give_scalar(Scalar scalar);

  /// Memory on the device until the call ends.
  std::byte* temporary(std::size_t bytes);

  /// The call's `FaultRecord`, for the caller to clear. `has_fault_record` says whether it has been asked for before.
  std::byte* fault_record(const std::shared_ptr<const Plan>& plan);
  [[nodiscard]] bool has_fault_record() const { return plan_ != nullptr; }

  /// Waits, copies to the host, and throws a fault that the arguments or the work so far have had.
  void fetch(std::span<const Transfer> transfers);

  /// Whether a fault can be left for the results to throw, as it must be if a GPU would not have waited.
  [[nodiscard]] bool defers_faults() const;

  /// Leaves this error, which the host has met, for the results to throw.
  void defer(std::exception_ptr error);

  /// Completes the outputs. Waits only if one of them is not on the device.
  void finish();

 private:
  struct Output {
    const detail::Operand* operand = nullptr;
    std::byte* address = nullptr;  ///< Where the result is: the operand's own memory, or `block`.
    std::size_t bytes = 0;
    Block block = {};
  };

  struct ScalarOutput {
    const detail::Operand* operand = nullptr;
    ir::Field field;
    Scalar value = {};
  };

  [[nodiscard]] bool is_here(const detail::Operand& operand) const;
  [[nodiscard]] bool overlap_here(const detail::Operand& a, const detail::Operand& b) const;
  [[nodiscard]] bool may_write_in_place(const detail::Operand& output, std::span<const std::size_t> may_replace) const;
  std::byte* place(const detail::Operand& argument, bool copy);
  void take_scalars(const detail::Operand& argument);
  void deliver(const detail::Operand& output, std::size_t offset, const std::byte* from, std::size_t bytes);
  void deliver_array(Output& output);
  void deliver_scalar(const ScalarOutput& output);
  void inherit(Verdict::Pointer verdict);
  Verdict::Pointer verdict_without_waiting();

  ir::DefaultFloatMode float_mode_;
  const Invocation& invocation_;
  Queue& queue_;
  Few<const detail::Operand*> arrays_;  ///< By parameter port; null for elements.
  Few<Scalar, 16> scalars_;
  Few<Output, 4> outputs_;  ///< By result port; without an operand for elements.
  Few<ScalarOutput> scalar_outputs_;
  std::size_t scalars_given_ = 0;
  Few<Block, 4> temporaries_;
  Few<Transfer> downloads_;
  Few<Verdict::Pointer, 4> inherited_;
  Block fault_record_;
  std::shared_ptr<const Plan> plan_;  ///< Null until there is a fault record.
  Issuing issuing_;                   ///< Last, so that the queue is sealed before any block goes back to the pool.
};

}  // namespace kiln::runtime

// The faults of calls that did not wait.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <span>

#include "specialise/runtime/plan.hpp"
#include "specialise/runtime/pool.hpp"

namespace kiln::runtime {

/// The error of a record that a kernel has filled in, else null.
std::exception_ptr error_of(const FaultRecord& record, const Plan& plan);

/// Whether a result is sound: that is so if its own call reported no fault, and its arguments were sound. A null
/// verdict is a sound one. Reading the records waits, so it is put off until someone asks.
class Verdict : public std::enable_shared_from_this<Verdict> {
 public:
  using Pointer = std::shared_ptr<Verdict>;

  /// A call's `FaultRecord` on a GPU.
  struct Record {
    Block block;
    std::shared_ptr<const Plan> plan;
  };

  explicit Verdict(std::exception_ptr error);
  Verdict(std::span<const Pointer> inherited, std::shared_ptr<Record> record);

  /// The verdict on a call with these arguments and, unless it is null, this record. Its queue must have been sealed.
  static Pointer combine(std::span<const Pointer> inherited, std::shared_ptr<Record> record);

  /// Waits for the calls that it depends on, and throws the fault of the earliest that had one.
  void require_sound();

 private:
  /// A chain of calls waits once in so many, so that their records do not pile up.
  static constexpr int most_depth = 512;

  struct Pending;
  void settle();
  void collect(Pending& pending);

  std::atomic<bool> settled_ = false;
  std::exception_ptr error_;  ///< Valid once it is settled.
  int depth_ = 0;
  Few<Pointer, 2> inherited_;       ///< Dropped when it is settled,
  std::shared_ptr<Record> record_;  ///< like this.
};

}  // namespace kiln::runtime

// Runs jobs on one device, one after another: the work of one thread, with a stream of its own.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <string>

#include "specialise/jobs/residency.hpp"

namespace kiln::jobs {

/// The memory that the routine needs beside these operands, as far as that is known before it runs.
std::size_t scratch_bytes(const detail::Routine& routine, std::span<const detail::Operand> arguments);

struct Outcome {
  /// What may still help a job that failed without changing anything.
  enum class Remedy : std::uint8_t { none, more_memory, another_device };

  std::exception_ptr error = {};
  Remedy remedy = Remedy::none;
  Clock::time_point ended = {};
  Clock::duration upload = {};
  Clock::duration compute = {};
  double sharers = 1;  ///< How many jobs were computing on the device meanwhile, this one among them.
};

class Runner {
 public:
  /// What the runners of one device have in common.
  struct Setting {
    runtime::Device& device;
    std::size_t position;  ///< In the scheduler's list.
    Options options;       ///< For staged functions on this device.
    std::atomic<int> computing = 0;
  };

  /// The lane names its track in a profile.
  Runner(Setting& setting, Residency& residency, std::size_t lane)
      : setting_(setting), residency_(residency), lane_(lane) {}

  /// A job that succeeds lets go of its code.
  Outcome run(Task& task) noexcept;

 private:
  const runtime::Executable& executable_for(const Task& task) const;
  void call(const runtime::Executable& executable, const Task& task, const Residency::Lease& lease);
  void record(const Task& task, const Outcome& outcome, std::size_t bytes_copied) const;

  Setting& setting_;
  Residency& residency_;
  std::size_t lane_;
  std::shared_ptr<runtime::Queue> queue_;  ///< Null until a GPU's first job.
};

/// "file:line", or nothing where the place is not known.
std::string origin_text(const Task& task);

}  // namespace kiln::jobs

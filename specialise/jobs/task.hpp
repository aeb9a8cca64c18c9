// A job, as the scheduler's parts see it.
//
// It *waits* for its predecessors, is *queued* on a device, *runs*, and is *finished*. Its results may then still be on
// a GPU. It is *settled* once someone has waited for it: its results are on the host, and its memory is the user's.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <kiln/detail/submission.hpp>
#include <kiln/scheduler.hpp>

#include "specialise/jobs/dependencies.hpp"
#include "specialise/jobs/pace.hpp"
#include "specialise/jobs/regions.hpp"
#include "specialise/runtime/pool.hpp"
#include "specialise/runtime/shapes.hpp"

namespace kiln::jobs {

using Clock = std::chrono::steady_clock;
using runtime::Few;

inline Region region_of(const detail::Operand& operand) {
  const auto begin = reinterpret_cast<std::uintptr_t>(operand.data);
  return {begin, begin + runtime::bytes_of(operand)};
}

/// A routine and its executables, shared by its unfinished jobs.
struct Code {
  explicit Code(detail::Routine given) : routine(std::move(given)) {}

  struct Build {
    std::mutex mutex;
    std::shared_ptr<const runtime::Executable> executable;
  };

  const detail::Routine routine;
  Build for_cpu;
  Build for_cuda;
};

/// What is known of a routine, also between its jobs. It does not keep the code, which may hold a user's library open.
struct Record {
  struct OnDevice {
    Pace pace;
    bool has_run = false;
  };

  std::vector<OnDevice> devices;
  double credit = 0;  ///< The seconds that its jobs have computed since one was sent to an untried device.
  std::weak_ptr<Code> code;
};

/// The seconds that a job should take on a device.
struct Forecast {
  double copies = 0;
  double compute = 0;
};

/// The engine's mutex guards what changes after it is submitted, but whoever runs it has `code` and `alone` to itself.
struct Task : Node {
  [[nodiscard]] std::span<const detail::Operand> arguments() const { return std::span(operands).first(argument_count); }
  [[nodiscard]] std::span<const detail::Operand> outputs() const { return std::span(operands).subspan(argument_count); }

  // What it does.
  std::uint64_t serial = 0;  ///< Its place in the order of submission, from 1.
  ir::Location origin;
  std::shared_ptr<Code> code;
  std::shared_ptr<Record> record;
  std::vector<detail::Operand> operands;  ///< The arguments, and then the outputs.
  std::size_t argument_count = 0;
  std::shared_ptr<void> owned;
  Few<std::byte, 32> scalars;  ///< Copies of the scalar arguments that no earlier job writes.
  std::size_t bytes = 0;       ///< Of its arrays, by which its speed is judged.

  // The memory that it uses while it is unsettled.
  Few<Region, 3> reads;
  Few<Region, 1> writes;

  // Where it goes. Devices are positions in the scheduler's list.
  Few<std::size_t, 4> candidates;
  std::optional<std::size_t> device;
  Forecast forecast;
  bool alone = false;  ///< Whether it has run out of memory on its device, and is to have all of it.
  bool cold = false;   ///< Whether it started before any job of its routine had ended on that device.

  // How it went.
  Clock::time_point submitted;
  Clock::time_point started;
  Job::Times times;
  bool watched = false;  ///< Whether a thread sleeps until it is finished.
};

}  // namespace kiln::jobs

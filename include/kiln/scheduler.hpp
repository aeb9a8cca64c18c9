// Jobs that run in the background, on all of a machine's devices. With embedded kernels this needs the runtime alone.
#pragma once

#include <chrono>
#include <cstddef>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/detail/submission.hpp>
#include <kiln/kiln.hpp>

namespace kiln {

namespace jobs {
class Engine;
struct Task;
}  // namespace jobs

struct DeviceInfo {
  Target target = Target::cpu;  ///< `cpu` or `cuda`.
  int ordinal = 0;
  std::string name = {};
  Index processors = 0;  ///< A GPU's multiprocessors, or the CPU's threads.
  int capability = 0;    ///< A GPU's compute capability, as 90 for sm_90.
  std::size_t memory_bytes = 0;
  std::size_t budget_bytes = 0;  ///< What a scheduler may fill with its jobs' arrays.

  /// Whether the two are one device.
  bool operator==(const DeviceInfo& other) const { return target == other.target && ordinal == other.ordinal; }
};

/// Prints the name.
std::ostream& operator<<(std::ostream& out, const DeviceInfo& device);

/// The GPUs, and then the CPU. A rank of a cluster has its share of the GPUs.
std::vector<DeviceInfo> devices();

/// The job reads this: a range, an `Array`, a `view`, a `DeviceArray` or a variable.
template <class T>
detail::Access<detail::Direction::in, T> in(T&& data, ir::Location where = ir::here()) {
  return {std::forward<T>(data), where};
}

/// The job's next result goes here. It must have the result's shape.
template <class T>
detail::Access<detail::Direction::out, T> out(T&& data, ir::Location where = ir::here()) {
  return {std::forward<T>(data), where};
}

/// The job reads this, and its next result goes here.
template <class T>
detail::Access<detail::Direction::inout, T> inout(T&& data, ir::Location where = ir::here()) {
  return {std::forward<T>(data), where};
}

/// A handle to a submitted job. It may be copied, dropped, or kept beyond its scheduler.
class Job {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Times {
    Seconds queued = {};  ///< Waiting for other jobs, for memory or for a compiler.
    Seconds upload = {};  ///< Bringing the arguments to the device. Zero if they were there.
    Seconds compute = {};
    Seconds download = {};  ///< Bringing the results back for a wait. Zero if they were there, or were overwritten.
  };

  /// No job, to be assigned to.
  Job() = default;
  Job(std::shared_ptr<jobs::Engine> engine, std::shared_ptr<jobs::Task> task)
      : engine_(std::move(engine)), task_(std::move(task)) {}

  /// Waits for this job and those that it depends on, brings their results back, and throws what the job threw. Their
  /// memory is then the caller's again, except what other jobs use that have not been waited for.
  void wait() const;

  /// Where it ran. This waits until it has, but brings nothing back. A job that never reached one throws its error.
  DeviceInfo device() const;

  /// Waits like `wait`, but leaves the job's error for that to throw.
  [[nodiscard]] Times times() const;

 private:
  [[nodiscard]] jobs::Engine& engine() const;

  std::shared_ptr<jobs::Engine> engine_;
  std::shared_ptr<jobs::Task> task_;
};

std::ostream& operator<<(std::ostream& out, const Job::Times& times);

/// Jobs give the results that they would give if run in the order submitted. Any threads may submit and wait.
class Scheduler {
 public:
  /// Submits to some of a scheduler's devices.
  class Pinned {
   public:
    template <class F, class... Arguments>
    Job submit(F&& f, Arguments&&... arguments) const {
      using Signature = typename decltype(detail::job_signature<std::remove_reference_t<F>>())::type;
      const ir::Location origin = detail::origin_of(arguments...);
      using Given = detail::Given<Signature, decltype(detail::to_access(std::declval<Arguments>()))...>;
      if (Given::collects) catch_up();
      const auto given =
          std::make_shared<Given>(std::make_tuple(detail::to_access(std::forward<Arguments>(arguments))...),
                                  [this](auto variable) { fetch(variable); });
      const auto inputs = given->inputs();
      const auto outputs = given->outputs();
      return start({detail::routine_of(f, origin), inputs, outputs, given, origin});
    }

   private:
    friend Scheduler;
    Pinned(const Scheduler& scheduler, Target target, std::optional<int> ordinal)
        : scheduler_(&scheduler), target_(target), ordinal_(ordinal) {}

    /// Brings back all results, since a range that is not contiguous may read any memory.
    void catch_up() const;
    void fetch(std::span<const std::byte> variable) const;
    [[nodiscard]] Job start(detail::Submission submission) const;

    const Scheduler* scheduler_;
    Target target_;
    std::optional<int> ordinal_;
  };

  /// Every GPU, and the CPU.
  Scheduler() : Scheduler(kiln::devices()) {}

  /// Some of `kiln::devices()`, each with its `budget_bytes`. Staged functions are compiled with `options`. Its target,
  /// or else `KILN_TARGET`, confines those and embedded kernels to that target's devices, unless they are pinned.
  explicit Scheduler(const std::vector<DeviceInfo>& devices, const Options& options = {});

  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Waits like `wait`, but throws nothing.
  ~Scheduler();

  /// Starts a staged function, a `Program`, a `Kernel` or an embedded kernel. It takes the `in`, `inout` and plain
  /// scalar arguments in their order, and its results go to the `inout` and `out` ones in theirs. That memory is the
  /// scheduler's until the job has been waited for.
  template <class F, class... Arguments>
  Job submit(F&& f, Arguments&&... arguments) {
    return on(Target::automatic).submit(f, std::forward<Arguments>(arguments)...);
  }

  /// Pins a job to one device, or to those of one target: `scheduler.on(Target::cuda).submit(...)`.
  [[nodiscard]] Pinned on(const DeviceInfo& device) { return {*this, device.target, device.ordinal}; }
  [[nodiscard]] Pinned on(Target target, std::optional<int> ordinal = {}) { return {*this, target, ordinal}; }

  /// Waits for all jobs so far. Of their errors that no wait has thrown yet, it throws the earliest and drops the rest.
  void wait();

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const;

 private:
  std::shared_ptr<jobs::Engine> engine_;
};

}  // namespace kiln

// The graph of jobs, and the threads that run it.
//
// `History` turns a job's memory into its predecessors. When those are finished, `Dispatcher` queues it on a device. A
// thread of that device takes it, and its `Runner` has `Residency` bring the arguments, and calls the kernel. Results
// come back on the thread that waits for them.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "specialise/jobs/dispatcher.hpp"
#include "specialise/jobs/history.hpp"
#include "specialise/jobs/runner.hpp"
#include "specialise/runtime/birthplace.hpp"

namespace kiln::jobs {

/// Any device if the target is `automatic`.
struct Pin {
  Target target = Target::automatic;
  std::optional<int> ordinal;
};

class Engine {
 public:
  /// The two lists describe the same devices.
  Engine(std::span<runtime::Device* const> devices, std::vector<DeviceInfo> described, const Options& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { stop(); }

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return described_; }

  /// True in a process that was forked after the engine was made. Its threads are missing there, and may have left its
  /// locks held, so nothing but `devices` may be called, not even the destructor.
  [[nodiscard]] bool is_inherited() const noexcept { return !birthplace_.is_here(); }

  std::shared_ptr<Task> submit(detail::Submission submission, const Pin& pin);

  // As in `Job` and `Scheduler`.
  void wait(const std::shared_ptr<Task>& task);
  void wait_for_all();
  DeviceInfo device_of(const std::shared_ptr<Task>& task);
  Job::Times times_of(const std::shared_ptr<Task>& task);

  /// Waits for each job that writes some of the region, and throws the error that spoils it.
  void wait_for_writers(Region region);

  /// Settles every job so far.
  void catch_up();

  /// Settles every job, and ends the threads.
  void stop() noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Tasks = std::map<std::uint64_t, std::shared_ptr<Task>>;  ///< By serial.

  /// A device's threads.
  struct Crew {
    Crew(runtime::Device& device, std::size_t position, const Options& options) : setting{device, position, options} {}

    Runner::Setting setting;
    std::size_t size = 0;
    std::condition_variable has_work;
  };

  void choose_candidates(Task& task, const detail::Routine& routine, const Pin& pin) const;
  void attach_code(Task& task, detail::Routine& routine);
  void link(Task& task) noexcept;
  void advance(Task& ready, Clock::time_point now) noexcept;
  void fail(Task& task, std::exception_ptr error);

  void work(Crew& crew, std::size_t lane);
  void conclude(Task& task, const Outcome& outcome);
  void wake_crews();

  void await(Task& task, Lock& lock);
  std::shared_ptr<Failure> settle(Task& task, Lock& lock);
  std::shared_ptr<Failure> settle_with_ancestors(const std::shared_ptr<Task>& task, Lock& lock);
  void settle_all(Lock& lock);
  [[noreturn]] void raise(std::shared_ptr<Failure> failure);

  const runtime::Birthplace birthplace_;
  const std::vector<DeviceInfo> described_;
  const Target confined_to_;  ///< For routines that could run on any target.
  const int host_threads_;
  Residency residency_;
  std::deque<Crew> crews_;
  std::vector<std::thread> threads_;

  std::mutex mutex_;  ///< Guards what follows, and the tasks. It is taken before the residency's.
  std::condition_variable finished_;
  Dispatcher dispatcher_;
  History history_;
  Tasks unsettled_;
  std::map<std::array<std::uint64_t, 2>, std::shared_ptr<Record>> records_;
  std::map<std::uint64_t, std::shared_ptr<Failure>> unthrown_;  ///< By serial.
  std::uint64_t submitted_ = 0;
  bool stopping_ = false;
};

}  // namespace kiln::jobs

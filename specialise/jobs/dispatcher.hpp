// Gives each job that is ready to the device where it should finish first. This is only bookkeeping, under the
// engine's mutex.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "specialise/jobs/task.hpp"
#include "specialise/runtime/device.hpp"

namespace kiln::jobs {

/// A guess at a device's speed, which stands until a routine has been timed.
Rating rating_of(const runtime::Device& device);

class Dispatcher {
 public:
  using CopySeconds = std::function<double(const Task& task, std::size_t device)>;

  Dispatcher(std::span<const Rating> ratings, CopySeconds copy_seconds);

  /// For a routine that has not run yet.
  [[nodiscard]] std::shared_ptr<Record> new_record() const;

  /// Queues the job on one of its candidates.
  void place(Task& task, Clock::time_point now);

  [[nodiscard]] std::size_t queued(std::size_t device) const { return stations_[device].queue.size(); }
  [[nodiscard]] std::size_t running(std::size_t device) const { return stations_[device].running.size(); }

  /// Takes the first job of a queue that is not empty.
  Task& start(std::size_t device, Clock::time_point now);

  /// Ends a job that was started. If it succeeded, `seconds` is what it would have taken with the device to itself.
  void end(Task& task, std::optional<double> seconds);

  /// Places the queued jobs anew by what is known now, unless that was done too recently to be worth its cost.
  void reconsider(Clock::time_point now);

 private:
  struct Station {
    Rating rating;
    std::deque<Task*> queue = {};
    Forecast backlog = {};  ///< Of the queue.
    std::vector<const Task*> running = {};
  };

  [[nodiscard]] double finish_seconds(std::size_t device, Forecast forecast, Clock::time_point now) const;

  std::vector<Station> stations_;
  CopySeconds copy_seconds_;
  Clock::time_point reconsidered_;
};

}  // namespace kiln::jobs

#include "specialise/jobs/dispatcher.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kiln::jobs {
namespace {

/// Some tens of times what it costs to place a job.
constexpr std::chrono::microseconds pause_for_each_job(20);

/// A guess may be wrong, so an idle device gets a job on trial once that would add little to what has been spent.
bool deserves_trial(const Task& task, std::size_t device, Forecast forecast) {
  constexpr double setting_up = 0.05;
  constexpr double patience = 16;
  return task.record->credit >= patience * (setting_up + forecast.copies + forecast.compute) &&
         !task.record->devices[device].pace.effort(task.bytes);
}

/// A device that has not run the routine is expected to find it as hard as another did.
double compute_seconds(const Task& task, std::size_t device) {
  std::optional<double> elsewhere;
  for (const Record::OnDevice& other : task.record->devices) {
    if (!elsewhere) elsewhere = other.pace.effort(task.bytes);
  }
  return task.record->devices[device].pace.seconds(task.bytes, elsewhere.value_or(1));
}

}  // namespace

Rating rating_of(const runtime::Device& device) {
  const auto processors = static_cast<double>(device.workers());
  if (device.is_host()) return {.latency = 1e-6, .bandwidth = 5e9 * processors};
  constexpr double bytes_a_cycle = 10;
  return {.latency = 15e-6, .bandwidth = bytes_a_cycle * processors * std::max(device.properties().clock_khz, 1) * 1e3};
}

Dispatcher::Dispatcher(std::span<const Rating> ratings, CopySeconds copy_seconds)
    : copy_seconds_(std::move(copy_seconds)) {
  for (const Rating rating : ratings) stations_.push_back({rating});
}

std::shared_ptr<Record> Dispatcher::new_record() const {
  auto record = std::make_shared<Record>();
  for (const Station& station : stations_) record->devices.push_back({Pace(station.rating)});
  return record;
}

/// The job's copies follow those of the queue, and overlap with its kernels.
double Dispatcher::finish_seconds(std::size_t device, Forecast forecast, Clock::time_point now) const {
  const Station& station = stations_[device];
  double busy = station.backlog.compute;
  for (const Task* task : station.running) {
    // One that is late is expected to go on for as long again.
    busy += std::abs(task->forecast.copies + task->forecast.compute - Job::Seconds(now - task->started).count());
  }
  return std::max(busy, station.backlog.copies + forecast.copies) + forecast.compute;
}

void Dispatcher::place(Task& task, Clock::time_point now) {
  double earliest = std::numeric_limits<double>::infinity();
  for (const std::size_t device : task.candidates) {
    const Forecast forecast = {copy_seconds_(task, device), compute_seconds(task, device)};
    const bool on_trial = queued(device) + running(device) == 0 && deserves_trial(task, device, forecast);
    if (on_trial) task.record->credit = 0;
    if (const double finish = on_trial ? 0 : finish_seconds(device, forecast, now); finish < earliest) {
      earliest = finish;
      task.device = device;
      task.forecast = forecast;
    }
  }
  Station& station = stations_[*task.device];
  station.queue.push_back(&task);
  station.backlog.copies += task.forecast.copies;
  station.backlog.compute += task.forecast.compute;
}

Task& Dispatcher::start(std::size_t device, Clock::time_point now) {
  Station& station = stations_[device];
  Task& task = *station.queue.front();
  station.queue.pop_front();
  station.backlog.copies -= task.forecast.copies;
  station.backlog.compute -= task.forecast.compute;
  if (station.queue.empty()) station.backlog = {};  // Rounding errors end here.
  station.running.push_back(&task);
  task.started = now;
  task.cold = !task.record->devices[device].has_run;
  return task;
}

void Dispatcher::end(Task& task, std::optional<double> seconds) {
  const std::size_t device = *task.device;
  std::erase(stations_[device].running, &task);
  if (!seconds) return;
  Record::OnDevice& known = task.record->devices[device];
  // A cold run also loads code and fills pools, so only good news from it is believed.
  if (!task.cold || *seconds < compute_seconds(task, device)) known.pace.learn(task.bytes, *seconds);
  known.has_run = true;
  task.record->credit += *seconds;
}

void Dispatcher::reconsider(Clock::time_point now) {
  std::size_t count = 0;
  for (const Station& station : stations_) count += station.queue.size();
  if (stations_.size() == 1 || count == 0 || now - reconsidered_ < count * pause_for_each_job) return;
  reconsidered_ = now;

  std::vector<Task*> tasks;
  tasks.reserve(count);
  for (Station& station : stations_) {
    tasks.insert(tasks.end(), station.queue.begin(), station.queue.end());
    station.queue.clear();
    station.backlog = {};
  }
  std::ranges::sort(tasks, {}, &Task::serial);
  for (Task* task : tasks) place(*task, now);
}

}  // namespace kiln::jobs

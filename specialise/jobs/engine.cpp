#include "specialise/jobs/engine.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/executable.hpp"
#include "specialise/runtime/profile.hpp"

namespace kiln::jobs {
namespace {

using detail::Operand;
namespace profile = runtime::profile;

/// One job uploads while another computes, and a third fills the gaps between their kernels.
constexpr int gpu_lanes = 3;
constexpr int most_cpu_lanes = 4;

/// When so many routines have been timed, all are forgotten.
constexpr std::size_t most_records = 1024;

std::vector<Rating> ratings_of(std::span<runtime::Device* const> devices) {
  std::vector<Rating> ratings;
  for (const runtime::Device* device : devices) ratings.push_back(rating_of(*device));
  return ratings;
}

/// The interpreter runs on the CPU.
bool serves(const DeviceInfo& device, Target target) {
  return target == Target::automatic || device.target == (target == Target::reference ? Target::cpu : target);
}

std::shared_ptr<Task> make_task(detail::Submission& submission) {
  if (!submission.routine.program && !submission.routine.kernel.executable) {
    throw Error(runtime::prefix_of(submission.origin) + "submit: this Kernel is empty");
  }
  for (const Operand& output : submission.outputs) {
    const auto overlaps = [&](const Operand& other) { return region_of(other).overlaps(region_of(output)); };
    if (std::any_of(submission.outputs.data(), &output, overlaps)) {
      throw Error(runtime::prefix_of(submission.origin) + "submit: two outputs of one job overlap");
    }
  }
  auto task = std::make_shared<Task>();
  task->origin = submission.origin;
  task->owned = std::move(submission.owned);
  task->argument_count = submission.arguments.size();
  task->operands.reserve(submission.arguments.size() + submission.outputs.size());
  std::size_t scalar_bytes = 0;
  for (const auto operands : {submission.arguments, submission.outputs}) {
    for (const Operand& operand : operands) {
      task->operands.push_back(operand);
      (operand.rank > 0 ? task->bytes : scalar_bytes) += runtime::bytes_of(operand);
    }
  }
  task->scalars.reserve(scalar_bytes);  // Operands will point into it.
  task->submitted = Clock::now();
  return task;
}

}  // namespace

Engine::Engine(std::span<runtime::Device* const> devices, std::vector<DeviceInfo> described, const Options& options)
    : described_(std::move(described)),
      confined_to_(runtime::requested(options.target)),
      host_threads_(omp_get_max_threads()),
      residency_(devices, described_),
      dispatcher_(ratings_of(devices),
                  [this](const Task& task, std::size_t device) { return residency_.copy_seconds(task, device); }) {
  profile::enabled();  // If that throws, it does so here and not on a thread of the scheduler's.
  for (runtime::Device* device : devices) {
    Options own = options;
    own.target = device->is_host() && confined_to_ == Target::reference ? confined_to_ : device->properties().target;
    Crew& crew = crews_.emplace_back(*device, crews_.size(), own);
    crew.size = device->is_host() ? std::clamp(host_threads_, 2, most_cpu_lanes) : gpu_lanes;
  }
  try {
    for (Crew& crew : crews_) {
      for (std::size_t lane = 1; lane <= crew.size; ++lane)
        threads_.emplace_back(&Engine::work, this, std::ref(crew), lane);
    }
  } catch (const std::exception& error) {
    stop();
    throw DeviceError(fmt::format("cannot start the scheduler's threads: {}", error.what()));
  }
}

void Engine::stop() noexcept {
  Lock lock(mutex_);
  settle_all(lock);
  stopping_ = true;
  lock.unlock();
  for (Crew& crew : crews_) crew.has_work.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

// ---- Submitting ----

/// Throws a `DeviceError` if there is none.
void Engine::choose_candidates(Task& task, const detail::Routine& routine, const Pin& pin) const {
  const bool is_portable = routine.program || !routine.variants.empty();
  const Target wanted = pin.target == Target::automatic && is_portable ? confined_to_ : pin.target;
  const runtime::Executable* const executable = routine.kernel.executable.get();
  const std::size_t scratch = scratch_bytes(routine, task.arguments());
  std::string refusals;
  for (std::size_t position = 0; position < described_.size(); ++position) {
    const DeviceInfo& device = described_[position];
    if (!serves(device, wanted) || pin.ordinal.value_or(device.ordinal) != device.ordinal) continue;
    const bool runs = executable == nullptr || executable->runs_on(device.target) ||
                      (device.target == Target::cpu && executable->runs_on(Target::reference));
    const std::size_t needed = residency_.room_needed(task, position) + scratch;
    if (runs && needed <= device.budget_bytes) {
      task.candidates.push_back(position);
    } else if (task.candidates.empty()) {
      refusals += refusals.empty() ? "" : "; ";
      refusals +=
          runs ? fmt::format("it needs {} bytes on {}, whose budget is {}", needed, device.name, device.budget_bytes)
               : fmt::format("its kernel has no code for {}", device.name);
    }
  }
  if (!task.candidates.empty()) return;
  if (refusals.empty()) {
    refusals = fmt::format("the scheduler has no {} device{}", name_of(wanted),
                           pin.ordinal ? fmt::format(" {}", *pin.ordinal) : "");
  }
  throw DeviceError(fmt::format("{}no device can run the job: {}", runtime::prefix_of(task.origin), refusals));
}

void Engine::attach_code(Task& task, detail::Routine& routine) {
  if (records_.size() == most_records && !records_.contains(routine.identity)) records_.clear();
  std::shared_ptr<Record>& record = records_[routine.identity];
  if (!record) record = dispatcher_.new_record();
  task.record = record;
  task.code = record->code.lock();
  if (!task.code) record->code = task.code = std::make_shared<Code>(std::move(routine));
}

/// A job that is half in the graph could be neither run nor taken out, so running out of memory here ends the process.
void Engine::link(Task& task) noexcept {
  for (Operand& argument : std::span(task.operands).first(task.argument_count)) {
    const Region region = region_of(argument);
    if (argument.rank == 0 && argument.storage == nullptr && history_.a_writer_of(region) == nullptr &&
        !history_.failure_in(region)) {
      argument.data = task.scalars.data() + task.scalars.size();
      task.scalars.insert(task.scalars.end(), region.data(), region.data() + region.bytes());
      continue;
    }
    task.reads.push_back(region);
  }
  for (const Operand& output : task.outputs()) task.writes.push_back(region_of(output));
  history_.add(task);
}

std::shared_ptr<Task> Engine::submit(detail::Submission submission, const Pin& pin) {
  std::shared_ptr<Task> task = make_task(submission);
  std::exception_ptr refusal;
  try {
    choose_candidates(*task, submission.routine, pin);
  } catch (const DeviceError&) {
    refusal = std::current_exception();
  }

  const Lock lock(mutex_);
  task->serial = ++submitted_;
  attach_code(*task, submission.routine);
  if (refusal) fail(*task, refusal);
  unsettled_.emplace_hint(unsettled_.end(), task->serial, task);
  link(*task);
  if (task->is_ready()) {
    advance(*task, task->submitted);
    wake_crews();
  }
  return task;
}

void Engine::fail(Task& task, std::exception_ptr error) {
  task.failure = std::make_shared<Failure>(Failure{std::move(error), task.serial});
  unthrown_.emplace(task.serial, task.failure);
}

// ---- Running ----

/// Queues a job whose predecessors are finished. One that has failed or has run is finished, which may ready others.
void Engine::advance(Task& ready, Clock::time_point now) noexcept {
  for (Few<Task*> tasks = {&ready}; !tasks.empty();) {
    Task& task = *tasks.back();
    tasks.pop_back();
    if (!task.failure && task.code) {
      dispatcher_.place(task, now);
      continue;
    }
    task.code.reset();
    task.times.queued = std::max<Job::Seconds>(now - task.submitted - task.times.upload - task.times.compute, {});
    if (task.watched) finished_.notify_all();
    const std::size_t known = tasks.size();
    for (Node* next : task.finish()) tasks.push_back(static_cast<Task*>(next));
    std::sort(tasks.begin() + known, tasks.end(), [](const Task* a, const Task* b) { return a->serial > b->serial; });
  }
}

/// One thread of each device that has jobs queued. When it has taken one, it wakes the next.
void Engine::wake_crews() {
  for (Crew& crew : crews_) {
    if (dispatcher_.queued(crew.setting.position) > 0) crew.has_work.notify_one();
  }
}

void Engine::work(Crew& crew, std::size_t lane) {
  const std::size_t device = crew.setting.position;
  Runner runner(crew.setting, residency_, lane);
  Lock lock(mutex_);
  for (;;) {
    if (dispatcher_.queued(device) == 0) wake_crews();
    crew.has_work.wait(lock, [&] { return stopping_ || dispatcher_.queued(device) > 0; });
    if (stopping_) return;
    Task& task = dispatcher_.start(device, Clock::now());
    // Jobs that run at once share out the CPU's threads.
    const auto sharers =
        static_cast<int>(std::min(crew.size, dispatcher_.running(device) + dispatcher_.queued(device)));
    wake_crews();
    lock.unlock();
    omp_set_num_threads((host_threads_ + sharers - 1) / sharers);
    const Outcome outcome = runner.run(task);
    lock.lock();
    conclude(task, outcome);
  }
}

void Engine::conclude(Task& task, const Outcome& outcome) {
  using Remedy = Outcome::Remedy;
  task.times.upload = outcome.upload;
  task.times.compute = outcome.compute;
  dispatcher_.end(task, outcome.error ? std::nullopt : std::optional(task.times.compute.count() / outcome.sharers));
  task.alone = outcome.remedy == Remedy::more_memory;
  if (outcome.remedy == Remedy::another_device) task.candidates.erase(std::ranges::find(task.candidates, *task.device));
  if (outcome.error && (outcome.remedy == Remedy::none || task.candidates.empty())) fail(task, outcome.error);
  dispatcher_.reconsider(outcome.ended);
  advance(task, outcome.ended);
}

// ---- Waiting ----

void Engine::await(Task& task, Lock& lock) {
  // The CPU's only job is done sooner here than a thread could wake up for it, and then wake this one.
  const bool is_queued_on_cpu = !task.is_finished() && task.device && described_[*task.device].target == Target::cpu;
  if (is_queued_on_cpu && !task.has_followers() && dispatcher_.running(*task.device) == 0 &&
      dispatcher_.queued(*task.device) == 1) {
    Runner runner(crews_[*task.device].setting, residency_, 0);
    dispatcher_.start(*task.device, Clock::now());
    lock.unlock();
    const Outcome outcome = runner.run(task);
    lock.lock();
    conclude(task, outcome);
    wake_crews();
  }
  task.watched = true;
  finished_.wait(lock, [&] { return task.is_finished(); });
}

/// Its predecessors are settled. Gives the failure to bring its results back, if there is one.
std::shared_ptr<Failure> Engine::settle(Task& task, Lock& lock) {
  await(task, lock);
  if (task.is_settled()) return nullptr;

  std::shared_ptr<Failure> loss;
  if (task.failure || described_[*task.device].target == Target::cuda) {
    const Few<Region, 4> results = history_.lasting_results(task);
    lock.unlock();
    const Clock::time_point start = Clock::now();
    std::size_t bytes = 0;
    std::exception_ptr error;
    try {
      for (const Region part : results) bytes += residency_.bring_home(part);
    } catch (...) {
      error = std::current_exception();
    }
    const Clock::duration length = Clock::now() - start;
    if (bytes > 0 && profile::enabled()) {
      profile::record({"job", fmt::format("job {} download", task.serial), origin_text(task), bytes}, start, length);
    }
    lock.lock();
    if (bytes > 0) task.times.download += length;
    if (task.is_settled()) return nullptr;  // By another thread.
    if (error) {
      if (!task.failure) fail(task, error);
      loss = task.failure;
    }
  }

  history_.remove(task, [&](Region part) { residency_.forget(part); });
  task.settle();
  task.operands = std::vector<Operand>();
  task.owned.reset();
  task.record.reset();
  unsettled_.erase(task.serial);
  return loss;
}

std::shared_ptr<Failure> Engine::settle_with_ancestors(const std::shared_ptr<Task>& task, Lock& lock) {
  Tasks tasks = {{task->serial, task}};
  for (Node* ancestor : task->ancestors()) {
    const auto earlier = std::static_pointer_cast<Task>(ancestor->shared_from_this());
    tasks.emplace(earlier->serial, earlier);
  }
  std::shared_ptr<Failure> first_loss;
  for (const auto& [serial, next] : tasks) {
    std::shared_ptr<Failure> loss = settle(*next, lock);
    if (!first_loss) first_loss = std::move(loss);
  }
  return first_loss;
}

void Engine::settle_all(Lock& lock) {
  for (const std::uint64_t last = submitted_; !unsettled_.empty() && unsettled_.begin()->first <= last;) {
    const std::shared_ptr<Task> task = unsettled_.begin()->second;
    settle(*task, lock);
  }
}

void Engine::catch_up() {
  Lock lock(mutex_);
  settle_all(lock);
}

void Engine::raise(std::shared_ptr<Failure> failure) {
  failure->thrown = true;
  unthrown_.erase(failure->serial);
  if (unthrown_.empty()) history_.forget_failures();
  std::rethrow_exception(failure->error);
}

void Engine::wait(const std::shared_ptr<Task>& task) {
  Lock lock(mutex_);
  std::shared_ptr<Failure> loss = settle_with_ancestors(task, lock);
  if (task->failure || loss) raise(task->failure ? task->failure : std::move(loss));
}

void Engine::wait_for_writers(Region region) {
  Lock lock(mutex_);
  while (const Task* writer = history_.a_writer_of(region)) {
    const std::shared_ptr<Task> task = unsettled_.at(writer->serial);
    lock.unlock();
    wait(task);
    lock.lock();
  }
  if (std::shared_ptr<Failure> failure = history_.failure_in(region)) raise(std::move(failure));
}

void Engine::wait_for_all() {
  Lock lock(mutex_);
  const std::uint64_t last = submitted_;
  settle_all(lock);
  std::shared_ptr<Failure> earliest;
  while (!unthrown_.empty() && unthrown_.begin()->first <= last) {
    std::shared_ptr<Failure> failure = std::move(unthrown_.extract(unthrown_.begin()).mapped());
    failure->thrown = true;
    if (!earliest) earliest = std::move(failure);
  }
  if (earliest) raise(std::move(earliest));
}

DeviceInfo Engine::device_of(const std::shared_ptr<Task>& task) {
  Lock lock(mutex_);
  await(*task, lock);
  if (!task->device) std::rethrow_exception(task->failure->error);
  return described_[*task->device];
}

Job::Times Engine::times_of(const std::shared_ptr<Task>& task) {
  Lock lock(mutex_);
  settle_with_ancestors(task, lock);
  return task->times;
}

}  // namespace kiln::jobs

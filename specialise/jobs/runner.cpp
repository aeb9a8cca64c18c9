#include "specialise/jobs/runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "specialise/runtime/compiled.hpp"
#include "specialise/runtime/out_of_memory.hpp"
#include "specialise/runtime/profile.hpp"

namespace kiln::jobs {
namespace {

using detail::Operand;
namespace profile = runtime::profile;

bool accepts(const Variant& variant, std::span<const Operand> arguments) {
  auto sizes = variant.sizes.begin();
  return std::ranges::all_of(arguments, [&](const Operand& argument) {
    return argument.rank == 0 || runtime::fits(argument.shape(), *sizes++);
  });
}

/// Counts its own lifetime among the device's kernels, and the others that it met.
class Computing {
 public:
  Computing(std::atomic<int>& count, Outcome& outcome) : count_(count), outcome_(outcome), at_start_(++count) {}
  Computing(const Computing&) = delete;
  Computing& operator=(const Computing&) = delete;
  ~Computing() {
    outcome_.ended = Clock::now();
    outcome_.compute = outcome_.ended - start_;
    outcome_.sharers = (at_start_ + count_--) / 2.0;
  }

 private:
  std::atomic<int>& count_;
  Outcome& outcome_;
  int at_start_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

std::size_t scratch_bytes(const detail::Routine& routine, std::span<const Operand> arguments) {
  for (const Variant& variant : routine.variants) {
    if (accepts(variant, arguments)) return variant.scratch_bytes;
  }
  const auto* compiled = dynamic_cast<const runtime::Compiled*>(routine.kernel.executable.get());
  return compiled != nullptr ? compiled->plan().scratch_bytes : 0;
}

std::string origin_text(const Task& task) {
  return task.origin.line == 0 ? "" : fmt::format("{}:{}", task.origin.file, task.origin.line);
}

const runtime::Executable& Runner::executable_for(const Task& task) const {
  const detail::Routine& routine = task.code->routine;
  if (!routine.program) return *routine.kernel.executable;
  Code::Build& build = setting_.device.is_host() ? task.code->for_cpu : task.code->for_cuda;
  const std::scoped_lock lock(build.mutex);
  if (!build.executable) {
    build.executable = routine.compile(routine.program, nullptr, setting_.options, task.origin).executable;
  }
  return *build.executable;
}

void Runner::call(const runtime::Executable& executable, const Task& task, const Residency::Lease& lease) {
  runtime::Device& device = setting_.device;
  Few<Operand, 6> operands(task.operands.begin(), task.operands.end());
  // Borrowed, so that the call is not ordered after the streams that filled the buffers, which have other work by now.
  Few<std::shared_ptr<runtime::Storage>, 6> storages;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    Operand& operand = operands[k];
    if (std::byte* const address = lease.address_of(k)) {
      operand.data = address;
      operand.storage =
          storages.emplace_back(std::make_shared<runtime::Storage>(device, address, runtime::bytes_of(operand))).get();
    }
  }
  const std::span all(operands.data(), operands.size());
  const auto outputs = all.subspan(task.argument_count);
  try {
    executable.call({all.first(task.argument_count), outputs, queue_.get(), task.origin, device.properties().target});
    for (const Operand& output : outputs) {
      if (output.storage != nullptr) output.storage->download({});  // Waits, and throws a fault.
    }
  } catch (...) {
    if (queue_) queue_->drain();  // Before the buffers go.
    throw;
  }
}

Outcome Runner::run(Task& task) noexcept {
  using Remedy = Outcome::Remedy;
  Outcome outcome;
  bool may_have_written = false;
  const auto fail = [&](Remedy remedy) {
    outcome.error = std::current_exception();
    outcome.remedy = may_have_written ? Remedy::none : remedy;
    outcome.ended = Clock::now();
  };
  std::size_t bytes_copied = 0;
  try {
    try {
      const runtime::Executable& executable = executable_for(task);
      if (!queue_ && !setting_.device.is_host()) queue_ = setting_.device.make_queue();
      Residency::Lease lease(residency_, task, setting_.position, scratch_bytes(task.code->routine, task.arguments()));
      outcome.upload = lease.time_copying();
      bytes_copied = lease.bytes_copied();
      // Only writing over its own arguments spoils a job for a second attempt.
      for (std::size_t k = task.argument_count; k < task.operands.size(); ++k) {
        const auto overlaps = [&](const Operand& other) {
          return region_of(other).overlaps(region_of(task.operands[k]));
        };
        if (lease.address_of(k) == nullptr && std::ranges::any_of(task.arguments(), overlaps)) may_have_written = true;
      }
      {
        const Computing computing(setting_.computing, outcome);
        call(executable, task, lease);
      }
      lease.commit();
    } catch (const std::bad_alloc&) {
      runtime::throw_out_of_memory();
    }
    task.code.reset();
  } catch (const runtime::OutOfMemory&) {
    fail(task.alone ? Remedy::another_device : Remedy::more_memory);
  } catch (const DeviceError&) {
    fail(Remedy::another_device);
  } catch (const CompileError&) {
    fail(Remedy::another_device);
  } catch (...) {
    fail(Remedy::none);
  }
  if (profile::enabled()) record(task, outcome, bytes_copied);
  return outcome;
}

void Runner::record(const Task& task, const Outcome& outcome, std::size_t bytes_copied) const {
  const std::string origin = origin_text(task);
  const std::string track = fmt::format("jobs on {}, lane {}", setting_.device.properties().name, lane_);
  const auto add = [&](std::string_view phase, std::size_t bytes, Clock::time_point end, Clock::duration length) {
    profile::record({"job", fmt::format("job {}{}", task.serial, phase), origin, bytes, track}, end - length, length);
  };
  if (bytes_copied > 0) add(" upload", bytes_copied, outcome.ended - outcome.compute, outcome.upload);
  add(outcome.error ? " failed" : "", 0, outcome.ended, outcome.compute);
}

}  // namespace kiln::jobs

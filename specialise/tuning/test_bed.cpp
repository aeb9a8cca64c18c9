#include "specialise/tuning/test_bed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"
#include "specialise/tuning/comparison.hpp"

namespace kiln::tuning {
namespace {

using detail::Operand;

/// The time that `issue` and all the work that it gives the queue take.
template <class F>
double seconds_on(runtime::Queue& queue, const F& issue) {
  const auto start = std::chrono::steady_clock::now();
  issue();
  queue.download({});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Stands before a module, to run its launches one by one and add up their times.
class Stopwatch final : public runtime::Module {
 public:
  Stopwatch(runtime::Module& module, std::vector<double>& seconds) : module_(module), seconds_(seconds) {}

  void run(const runtime::Batch& batch, runtime::Queue& queue) override {
    queue.download({});  // Earlier work, such as a library's, is not to count.
    batch.for_each([&](const runtime::Batch::Command& command) {
      const double taken = seconds_on(queue, [&] { module_.run_one(command, queue); });
      if (command.entry < seconds_.size()) seconds_[command.entry] += taken;
    });
  }

 private:
  runtime::Module& module_;
  std::vector<double>& seconds_;
};

/// The operand of a result that a call has just made.
Operand as_made(const Operand& result) {
  Operand made = {.layout = result.layout, .rank = result.rank, .data = result.data};
  if (result.new_memory != nullptr) {
    std::copy_n(result.new_extents, result.rank, made.extents.begin());
    made.data = static_cast<std::byte*>(result.new_memory->data());
  }
  return made;
}

}  // namespace

TestBed::TestBed(const runtime::Compiled& usual, runtime::Queue& queue, std::span<const Operand> arguments,
                 std::span<const Operand> results)
    : queue_(queue) {
  for (const Operand& argument : arguments) {
    const runtime::Device& home = argument.storage != nullptr ? argument.storage->device() : runtime::host();
    arguments_.push_back(argument.rank == 0 || &home == &queue.device() ? argument : place(argument));
  }
  usual.call({arguments_, results, &queue_});
  for (const Operand& result : results) {
    expected_.push_back(as_made(result));
    outputs_.push_back(place(expected_.back()));
  }
  // A timing is to be long beside the clock's steps and the wait for the device.
  constexpr double long_enough = 5e-4;
  constexpr int most_calls = 1024;
  while (calls_ < most_calls && time(usual) * calls_ < long_enough) calls_ *= 2;
}

Operand TestBed::place(Operand operand) {
  const auto& storage = memory_.emplace_back(detail::copy_to_device(queue_, operand));
  operand.storage = storage.get();
  operand.data = storage->address();
  return operand;
}

void TestBed::check(const runtime::Compiled& kernel, double tolerance) const {
  // The outputs hold the last candidate's results, which would hide an element that this one does not write.
  for (std::size_t port = 0; port < outputs_.size(); ++port) {
    const std::span right(expected_[port].data, runtime::bytes_of(expected_[port]));
    const detail::HostMemory wrong(right.size());
    std::ranges::transform(right, static_cast<std::byte*>(wrong.data()), std::bit_not{});
    const runtime::Issuing issuing(queue_);
    queue_.upload({outputs_[port].data, wrong.data(), right.size()});
  }
  kernel.call(invocation());
  for (std::size_t port = 0; port < outputs_.size(); ++port) {
    Operand actual = expected_[port];
    const detail::HostMemory memory(runtime::bytes_of(actual));
    actual.data = static_cast<std::byte*>(memory.data());
    detail::copy_to_host(outputs_[port], actual.data);
    const std::string difference = mismatch(actual, expected_[port], tolerance);
    if (!difference.empty()) throw Error(fmt::format("result {} is not the default's: {}", port, difference));
  }
}

double TestBed::time(const runtime::Compiled& kernel) const {
  const auto calls = [&] {
    for (int call = 0; call < calls_; ++call) kernel.call(invocation());
  };
  return seconds_on(queue_, calls) / calls_;
}

std::vector<double> TestBed::time_entries(const runtime::Compiled& kernel) const {
  const runtime::Loaded& loaded = kernel.load_on(queue_.device());
  const auto plan = std::make_shared<const runtime::Plan>(kernel.plan());
  std::vector<double> seconds(plan->entries.size());
  const runtime::Loaded timed = {std::make_unique<Stopwatch>(*loaded.module, seconds), loaded.literals};
  const runtime::Invocation operands = invocation();
  runtime::Call call(plan->signature, operands, queue_);
  execute(plan, timed, call);
  return seconds;
}

}  // namespace kiln::tuning

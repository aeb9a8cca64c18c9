#include "tests/simt/state.hpp"

#include <fmt/format.h>

#include <sstream>
#include <utility>

namespace kiln::simt {
namespace {

/// Past this a real driver makes the host wait, too.
constexpr std::size_t most_pending = 1024;
constexpr std::string_view image_marker = "//emulated-image";

std::unique_lock<std::mutex> lock_when_idle() {
  std::unique_lock lock(state().mutex);
  for (const Device& device : state().devices) device.run_all();
  return lock;
}

}  // namespace

bool Mark::reached() const { return !queue || queue->done() >= position; }

void Mark::wait() const {
  while (!reached()) queue->run_next();
}

void Queue::push(std::vector<Mark> after, std::function<void()> work) {
  if (pending_.size() == most_pending) run_next();
  pending_.push_back({std::move(after), std::move(work)});
}

void Queue::run_next() {
  const Item item = std::move(pending_.front());
  pending_.pop_front();
  for (const Mark& mark : item.after) mark.wait();
  item.work();
  ++done_;
}

void Device::run_all() const {
  for (const auto& queue : queues) queue->end().wait();
  default_queue->end().wait();
}

bool State::begin_call(std::string_view symbol) {
  ++calls[std::string(symbol)];
  if (!calls_before_failure || (!failing_symbol.empty() && symbol != failing_symbol)) return false;
  if ((*calls_before_failure)-- > 0) return false;
  calls_before_failure.reset();
  return true;
}

State& state() {
  static State& only = *new State;
  return only;
}

std::string ImageHeader::text() const {
  return fmt::format("{} {:d} {} {}\n", image_marker, is_ptx, arch, nvrtc_version);
}

std::optional<ImageHeader> ImageHeader::read(std::string_view image) {
  std::istringstream line(std::string(image.substr(0, image.find('\n'))));
  line.imbue(std::locale::classic());
  std::string marker;
  ImageHeader header;
  line >> marker >> header.is_ptx >> header.arch >> header.nvrtc_version;
  return line && marker == image_marker ? std::optional(header) : std::nullopt;
}

void fail_call(std::size_t skipped, std::string_view symbol) {
  const std::scoped_lock lock(state().mutex);
  state().calls_before_failure = skipped;
  state().failing_symbol = symbol;
}

bool cancel_failure() {
  const std::scoped_lock lock(state().mutex);
  return std::exchange(state().calls_before_failure, std::nullopt).has_value();
}

std::size_t call_count(std::string_view symbol) {
  const std::scoped_lock lock(state().mutex);
  std::size_t count = 0;
  for (const auto& [name, calls] : state().calls) count += symbol.empty() || name == symbol ? calls : 0;
  return count;
}

Resources resources() {
  const std::scoped_lock lock(state().mutex);
  Resources live = {.allocations = state().memory.count(), .handles = state().handles};
  for (const Device& device : state().devices) live.device_bytes += state().memory.bytes_on(device.serial);
  return live;
}

std::map<std::string, Traffic> take_traffic() {
  const auto lock = lock_when_idle();
  return std::exchange(state().traffic, {});
}

std::vector<std::string> take_violations() {
  const auto lock = lock_when_idle();
  for (Device& device : state().devices) device.failed = false;
  return std::exchange(state().violations, {});
}

}  // namespace kiln::simt

#include "specialise/tuning/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include <kiln/error.hpp>

#include "specialise/kernels/knobs.hpp"
#include "specialise/runtime/shapes.hpp"

namespace kiln::tuning {
namespace {

using AllSizes = std::vector<std::vector<Index>>;

constexpr double too_far = std::numeric_limits<double>::infinity();

/// In doublings. Choices carry over to an extent that is up to four times as long or short. They also carry over to and
/// from `dynamic`, which counts as very long: code for all sizes follows the largest that were tuned.
double extent_distance(Index a, Index b) {
  const auto doublings = [](Index extent) { return extent == dynamic ? 64 : std::log2(std::max<Index>(extent, 1)); };
  const double apart = std::abs(doublings(a) - doublings(b));
  return apart <= 2 || a == dynamic || b == dynamic ? apart : too_far;
}

double sizes_distance(const AllSizes& a, const AllSizes& b) {
  if (!std::ranges::equal(a, b, {}, std::ranges::size, std::ranges::size)) return too_far;
  double total = 0;
  for (std::size_t array = 0; array < a.size(); ++array) {
    for (std::size_t axis = 0; axis < a[array].size(); ++axis) total += extent_distance(a[array][axis], b[array][axis]);
  }
  return total;
}

std::string sizes_text(const AllSizes& sizes) {
  std::vector<std::string> shapes;
  for (const std::vector<Index>& shape : sizes) shapes.push_back(runtime::shape_text(shape, true));
  return fmt::to_string(fmt::join(shapes, " "));
}

/// The entry to follow, or else null and the reason.
std::pair<const Entry*, std::string> select_entry(const TuningFile& file, const Subject& wanted) {
  std::vector<const Entry*> left;
  std::set<std::string> devices;
  for (const Entry& entry : file.entries) {
    if (entry.subject.function != wanted.function) continue;
    devices.insert(entry.subject.device);
    if (entry.subject.target == wanted.target && entry.subject.device == wanted.device) left.push_back(&entry);
  }
  if (devices.empty()) return {nullptr, "it has no entry for this function, which may have changed since it was tuned"};
  if (left.empty()) {
    return {nullptr, fmt::format("this function was tuned on another device: {}", fmt::join(devices, "; "))};
  }
  std::erase_if(left, [&](const Entry* entry) {
    return entry->subject.checks != wanted.checks || entry->subject.fast_math != wanted.fast_math;
  });
  if (left.empty()) return {nullptr, "this function was tuned with another setting of checks or fast_math"};
  const auto distance = [&](const Entry* entry) { return sizes_distance(entry->subject.sizes, wanted.sizes); };
  const Entry* nearest = std::ranges::min(left, {}, distance);
  if (distance(nearest) != too_far) return {nearest, ""};
  return {nullptr, fmt::format("this function was tuned for other sizes: {}", sizes_text(nearest->subject.sizes))};
}

/// Another release may have had other knobs.
void drop_unknown_knobs(Advice& advice) {
  const auto drop_from = [&](KnobValues& values) {
    std::erase_if(values, [&](const auto& value) {
      if (kernels::find_knob(value.first) != nullptr) return false;
      advice.notes.push_back(fmt::format("ignores \"{}\", since there is no such knob", value.first));
      return true;
    });
  };
  drop_from(advice.choices.plan);
  for (KernelChoices& kernel : advice.choices.kernels) drop_from(kernel.values);
}

}  // namespace

Advice advise(const TuningFile& file, const Subject& subject, const Schedule& schedule) {
  const auto [entry, reason] = select_entry(file, subject);
  if (entry == nullptr) return {.notes = {fmt::format("ignores \"{}\": {}", file.name, reason)}};
  Advice advice = {entry->choices, {fmt::format("follows \"{}\", as tuned on {}", file.name, subject.device)}};
  if (entry->subject.sizes != subject.sizes) advice.notes[0] += " for the sizes " + sizes_text(entry->subject.sizes);
  drop_unknown_knobs(advice);
  try {
    const Schedule whole = overridden(schedule, advice.choices.plan);
    for (const KernelChoices& kernel : advice.choices.kernels) overridden(whole, kernel.values);
  } catch (const Error& error) {
    throw Error(fmt::format("the tuning file \"{}\" has a bad value in entries[{}]: {}", file.name,
                            entry - file.entries.data(), error.what()));
  }
  return advice;
}

std::vector<std::string> devices_in(const TuningFile& file, const Subject& subject) {
  std::set<std::string> devices;
  for (const Entry& entry : file.entries) {
    const bool matches = entry.subject.function == subject.function && entry.subject.target == subject.target;
    if (matches && !entry.subject.device.empty()) devices.insert(entry.subject.device);
  }
  return {devices.begin(), devices.end()};
}

}  // namespace kiln::tuning

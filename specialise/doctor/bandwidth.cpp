#include "specialise/doctor/bandwidth.hpp"

#include <algorithm>
#include <array>

#include <kiln/device.hpp>

#include "specialise/doctor/isolation.hpp"
#include "specialise/runtime/devices.hpp"

namespace kiln::doctor {

double bandwidth_of(const Workload& workload) {
  const auto seconds_each = [&](int count) {
    const Clock::time_point start = Clock::now();
    for (int k = 0; k < count; ++k) workload.run();
    workload.wait();
    return Seconds(Clock::now() - start).count() / count;
  };
  seconds_each(1);
  const double estimate = seconds_each(1);
  if (estimate > 0.1) return workload.bytes / estimate;
  std::array<double, 5> samples = {};
  for (double& sample : samples) sample = seconds_each(static_cast<int>(5e-3 / estimate) + 1);
  std::ranges::sort(samples);
  return workload.bytes / samples[samples.size() / 2];
}

Workload copy_on(Target target) {
  const std::vector<float> ones(timed_elements(target), 1);
  const DeviceVector<float> from = to_device(ones, target);
  const DeviceVector<float> to = to_device(from, target);
  runtime::Queue& queue = runtime::device_of(target).default_queue();
  const std::size_t bytes = ones.size() * sizeof(float);
  const auto copy = [=, &queue] {
    const runtime::Issuing issuing(queue);
    queue.copy({to.data(), from.data(), bytes});
  };
  return {.run = copy, .wait = [&queue] { queue.wait(); }, .bytes = 2 * static_cast<double>(bytes)};
}

}  // namespace kiln::doctor

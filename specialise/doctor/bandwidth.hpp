// Measures the bytes per second that a kernel moves, and those of the device's own copy for comparison.
#pragma once

#include "specialise/doctor/doctor.hpp"

namespace kiln::doctor {

/// The elements of a timed argument. They must overflow the caches, and on a GPU also outlast a launch.
inline Index timed_elements(Target target) { return Index{1} << (target == Target::cuda ? 26 : 24); }

/// The median bytes per second of a few runs. Short runs are timed in batches, so that waiting costs little.
double bandwidth_of(const Workload& workload);

/// The device's own copy of so many floats, which no kernel that reads and writes memory can beat by much.
Workload copy_on(Target target);

}  // namespace kiln::doctor

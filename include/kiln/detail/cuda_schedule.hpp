// For programs that include this header by name. `CudaSchedule` is in the one below.
#pragma once

#include <kiln/schedule.hpp>

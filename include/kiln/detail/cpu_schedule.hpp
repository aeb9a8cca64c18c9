#pragma once

#include <kiln/detail/vocabulary.hpp>

namespace kiln {

struct CpuSchedule {
  bool operator==(const CpuSchedule&) const = default;
};

}  // namespace kiln

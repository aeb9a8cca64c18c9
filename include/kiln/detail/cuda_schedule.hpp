#pragma once

#include <kiln/detail/vocabulary.hpp>

namespace kiln {

struct CudaSchedule {
  bool operator==(const CudaSchedule&) const = default;
};

}  // namespace kiln

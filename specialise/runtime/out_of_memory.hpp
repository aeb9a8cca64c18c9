// The one `DeviceError` that freeing memory may cure.
#pragma once

#include <kiln/error.hpp>

namespace kiln::runtime {

class OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace kiln::runtime

// What the emulator finds wrong with a kernel.
#pragma once

#include <stdexcept>

namespace kiln::simt {

/// Something that hardware would refuse, or on which a kernel's result would be undefined.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kiln::simt

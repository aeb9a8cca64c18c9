// A thread can tell the processor to round in another direction, to treat subnormal numbers as zero, or to trap on an
// invalid operation. Audio code does so on purpose, and a library built with -ffast-math may do so by accident. kiln's
// results must not depend on that, so whatever computes with floating numbers first puts the default mode in force.
#pragma once

#include <fpu_control.h>
#include <xmmintrin.h>

#include <cfenv>

namespace kiln::ir {

/// While this lives, its thread computes as IEEE 754 does by default. The thread then gets its own mode back.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : changed_(!is_in_force()) {
    if (!changed_) return;
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (changed_) std::fesetenv(&before_);
  }

 private:
  /// Reading the two control registers takes a few cycles, where saving the whole environment takes hundreds.
  static bool is_in_force() {
    fpu_control_t x87 = 0;
    _FPU_GETCW(x87);
    return x87 == _FPU_DEFAULT && (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK;
  }

  bool changed_;
  std::fenv_t before_;
};

}  // namespace kiln::ir

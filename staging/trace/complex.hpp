// Arithmetic on complex numbers, in terms of the IR's real operations. A complex number is two fields, the real part
// first, and a real operand beside it is one field.
#pragma once

#include "staging/trace/scalars.hpp"

namespace kiln::trace {

/// Arithmetic, `abs` or `exp`, where at least one operand is complex.
Values apply_to_complex(const Builder& b, Op op, const Elements& operands);

/// `x`, with an imaginary part of zero if it has none.
Values as_complex(const Builder& b, const Values& x);

}  // namespace kiln::trace

// Whether a candidate's results are those of the default schedule.
#pragma once

#include <string>

#include <kiln/detail/erased.hpp>

namespace kiln::tuning {

/// Empty if two results on the host, of one type and shape, agree. Else a sentence on the first scalar that does not.
///
/// Knobs may regroup a floating sum, which changes its rounding. So a floating value may be off by `tolerance` times
/// its type's epsilon times its size. That size is taken as the value's own plus the mean of its field, since a sum
/// that cancels to nearly nothing has the error of its neighbours that do not.
std::string mismatch(const detail::Operand& actual, const detail::Operand& expected, double tolerance);

}  // namespace kiln::tuning

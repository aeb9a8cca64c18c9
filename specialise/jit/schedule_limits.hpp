// The range of each number in a `Schedule`.
#pragma once

#include <kiln/schedule.hpp>

namespace kiln::jit {

/// Throws an `Error` that names the first number that is out of its range.
void validate(const Schedule& schedule);

}  // namespace kiln::jit

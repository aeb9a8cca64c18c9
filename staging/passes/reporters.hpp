// Sometimes a value is used only so that its faults are found. A derivative uses its function's result in that way.
//
//   t = generate (i) { report(...) };  c = f(t)       becomes      c = fold (i) { t[i] == t[i] }
//
// Once checks have become `Report`s, only the nodes that hold those need to run, and all that follows them can go.
#pragma once

#include "staging/ir/builder.hpp"

namespace kiln::passes {

/// A `bool` that makes the same reports as `value`, and does as little else as it can.
Value just_reports(const ir::Builder& b, Value value);

}  // namespace kiln::passes

// Each pass makes a new program from an old one. `pipeline.cpp` has their order.
#pragma once

#include "staging/passes/pipeline.hpp"

namespace kiln::passes {

/// Makes known sizes constants, and extents that must be equal one value. Requirements on the arguments alone are
/// checked first, so the rest assumes them. Takes what a loop never changes out of its state, and drops the checks for
/// faults if they are not wanted. Throws a `ShapeError` that the sizes make certain.
ir::Program bind_sizes(const ir::Program& program, const Request& request);

/// Holds a fold's positions, such as that of `argmin`, in 32 bits where they fit.
ir::Program narrow_folds(const ir::Program& program, const Request& request);

/// Drops the fields of elements, the state of loops and the results of branches that nothing needs.
ir::Program prune(const ir::Program& program, const Request& request);

/// Removes the checks whose faults a `select`, `cond`, `&&` or `||` is sure to throw away.
ir::Program prove_checks(const ir::Program& program, const Request& request);

/// Replaces poison by ordinary values, and `Check`s by `Report`s where a fault is certain to matter.
ir::Program lower_faults(const ir::Program& program, const Request& request);

/// Adds copies, so that each array result is made by one collective that can write it in the host's layout, and so that
/// the arrays which loops and branches pass on are densely packed. Fusion removes what it can of their cost.
ir::Program isolate_arrays(const ir::Program& program, const Request& request);

/// Decides which products are added without being rounded, and which math functions the target computes.
ir::Program settle_rounding(const ir::Program& program, const Request& request);

/// Computes the elements of a `Generate` where they are read, unless storing them is cheaper; and unrolls short folds
/// within element functions.
ir::Program fuse(const ir::Program& program, const Request& request);

/// Gives a long fold an array of its own if it shares an element with one that walks through memory the other way.
ir::Program separate_folds(const ir::Program& program, const Request& request);

}  // namespace kiln::passes

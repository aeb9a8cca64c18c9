// Each pass makes a new program from an old one, or hands the old one back if it has nothing to change. pipeline.cpp
// has their order, and each one's own file opens with an example.
#pragma once

#include "staging/passes/pipeline.hpp"

namespace kiln::passes {

/// Makes known sizes constants, and extents that must be equal one value. It leaves the user's program as it is.
ir::Program bind_sizes(const ir::Program& program, const Request& request);

/// Makes one of the collectives, loops and branches that the program has twice.
ir::Program merge_repeats(ir::Program&& program, const Request& request);

/// Makes one batched `Contraction` of those that the elements of an element function would each compute.
ir::Program batch_contractions(ir::Program&& program, const Request& request);

/// Replaces each `Contraction` by a call of BLAS, or by folds.
ir::Program lower_contractions(ir::Program&& program, const Request& request);

/// Computes with `float16` and `bfloat16` in `float`, between conversions.
ir::Program widen_halves(ir::Program&& program, const Request& request);

/// Holds a fold's positions, such as that of `argmin`, in 32 bits where they fit.
ir::Program narrow_folds(ir::Program&& program, const Request& request);

/// Drops the fields of elements, the state of loops and the results of branches that nothing needs.
ir::Program prune(ir::Program&& program, const Request& request);

/// Removes the checks whose faults a `select`, `cond`, `&&` or `||` is sure to throw away.
ir::Program prove_checks(ir::Program&& program, const Request& request);

/// Replaces poison by ordinary values, and `Check`s by `Report`s where a fault is certain to matter.
ir::Program lower_faults(ir::Program&& program, const Request& request);

/// Takes scans, sorts, loops over arrays and repeated work out of element functions, to run once for all elements.
ir::Program batch(ir::Program&& program, const Request& request);

/// Adds copies of the arrays that must lie in memory in a certain way: results, and what loops and libraries take.
ir::Program isolate_arrays(ir::Program&& program, const Request& request);

/// Decides which products are added without being rounded, and which math functions the target computes.
ir::Program settle_rounding(ir::Program&& program, const Request& request);

/// Computes the elements of a `Generate` where they are read, unless storing them is cheaper.
ir::Program fuse(ir::Program&& program, const Request& request);

/// Makes one loop of the scan of a row and the fold that uses it, where the rows are short or many.
ir::Program fuse_scans(ir::Program&& program, const Request& request);

/// Moves a loop over arrays into their elements, if those do not depend on each other.
ir::Program sink_loops(ir::Program&& program, const Request& request);

/// Gives a long fold an array of its own if it shares an element with one that walks through memory the other way.
ir::Program separate_folds(ir::Program&& program, const Request& request);

/// Makes one permute of those that send their elements to the same places.
ir::Program merge_permutes(ir::Program&& program, const Request& request);

/// Moves the reads of an array before its update, so that the update can be done in place.
ir::Program reuse_arrays(ir::Program&& program, const Request& request);

}  // namespace kiln::passes

// Makes one node of the many that an element function would run, one for each element. See batch.cpp.
#pragma once

#include "staging/ir/builder.hpp"

namespace kiln::passes {

/// What stands for each result of a node that lies in an element function, and uses these of its counters. The work is
/// done outside, with a leading axis for each counter. The results are reads of that, or arrays of such reads.
Values lift(const ir::Builder& b, const Node& node, const Values& counters);

/// The same for a fold, or a loop over scalars, that is to stay in one thread. Only its results become arrays.
Values lift_results(const ir::Builder& b, const Node& node, const Values& counters);

/// Adds the copy of a node, but reads a row of a lifted array straight from that array, and drops a copy of all its
/// rows. So no copy comes between a lifted update and its loop's state, or between a lifted node and a result.
Value add_without_rows(const ir::Builder& b, Node node);

}  // namespace kiln::passes

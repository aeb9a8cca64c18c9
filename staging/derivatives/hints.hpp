// A *hint* is a node that gives a value unchanged, and says how to differentiate it. `stop_gradient(x)` is the
// simplest. Hints cost nothing at run time, because they are taken out when the trace ends.
#pragma once

#include "staging/ir/builder.hpp"
#include "staging/ir/program.hpp"

namespace kiln::trace::derivatives {

/// The results of a new hint.
Values hinted(const ir::Builder& b, ir::Hint::Role role, const Values& given, const Values& sources = {},
              std::vector<ir::Region> regions = {});

/// The value under a new name. Differentiating by that name does not touch the value's other uses.
Value input(const ir::Builder& b, Value x);

/// The value, without a derivative.
Value constant(const ir::Builder& b, Value x);

/// `stored`, with the derivative of `computed`. The two are equal, but only `stored` is ever evaluated.
Value like(const ir::Builder& b, Value stored, Value computed);

/// A copy of the program without hints, which keeps the original as its `hinted`.
ir::Program without_hints(ir::Program program);

}  // namespace kiln::trace::derivatives

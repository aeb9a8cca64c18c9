// The work of the pass `lower_contractions` for one node, for other passes that come to make a `Contraction`.
#pragma once

#include "staging/ir/builder.hpp"
#include "staging/passes/pipeline.hpp"

namespace kiln::passes {

/// The arrays of a `Contraction`, from a call of BLAS or from folds. The node need not have been added, but its
/// operands are values of the builder's graph. It must lie outside all element functions, as a library's call must.
ir::PortValues lower_contraction(const ir::Builder& b, const Node& contraction, const Request& request);

}  // namespace kiln::passes

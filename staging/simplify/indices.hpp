// The canonical form of i64 arithmetic.
#pragma once

#include <optional>

#include "staging/ir/graph.hpp"

namespace kiln::simplify {

/// The canonical value of an i64 sum, product, quotient or remainder, if it has one. Taking a position apart and
/// putting it together again cancels, in either order: that is what lets a `reshape` cost nothing.
std::optional<Value> canonical(Graph& graph, const Node& node);

}  // namespace kiln::simplify

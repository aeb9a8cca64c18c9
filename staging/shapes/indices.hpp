// The canonical form of i64 arithmetic.
#pragma once

#include <optional>

#include "staging/ir/graph.hpp"

namespace kiln::shapes {

/// The canonical value of an i64 sum, product, quotient or remainder, if it has one. Taking a position apart and
/// putting it together again cancels, in either order: that is what lets a `reshape` cost nothing.
std::optional<ir::Value> canonical(ir::Graph& graph, const ir::Node& node);

}  // namespace kiln::shapes

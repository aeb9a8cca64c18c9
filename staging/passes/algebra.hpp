// Builds nodes in their simplest form: folds constants, decides comparisons, and keeps indices canonical.
#pragma once

#include "staging/ir/graph.hpp"

namespace kiln::passes {

/// Adds a node, or something simpler with the same value and the same faults.
ir::Value simplified(ir::Graph& graph, ir::Node node);

/// An operation that is not a conversion.
ir::Value apply(ir::Graph& graph, ir::Op op, ir::Values operands);

/// The value as memory would hold it. Only a product that waits for its sum (see `Apply::by_target`) changes.
ir::Value rounded(ir::Graph& graph, ir::Value value);

ir::Value cast(ir::Graph& graph, ir::ScalarType type, ir::Value value);

/// The product of extents; 1 for none.
ir::Value product(ir::Graph& graph, std::span<const ir::Value> extents);

/// The row-major position of `indices` among `extents`.
ir::Value flatten(ir::Graph& graph, std::span<const ir::Value> indices, std::span<const ir::Value> extents);

/// The indices of a row-major position.
ir::Values unflatten(ir::Graph& graph, ir::Value position, std::span<const ir::Value> extents);

/// The extent of each counter.
ir::Values extents_of(const ir::Graph& graph, std::span<const ir::Value> counters);

}  // namespace kiln::passes

// *Inner arrays* are those that an element function makes, with other contents for each element.
//
// Most need no memory: `sum(row * row)` is a loop in the element's own thread. But `sort(row)` does. Such a node is
// *lifted*: it runs once for all elements, with an axis for each counter that it uses (see passes/batch.cpp). That
// takes one shape for all elements, which is what this analysis checks.
#pragma once

#include <optional>
#include <string>

#include "staging/ir/placement.hpp"
#include "staging/ir/program.hpp"

namespace kiln::analysis {

/// Whether a node works on whole arrays in a way that one element's thread cannot.
bool needs_memory(const Graph& graph, const Node& node);

/// The counters and variables of element functions that a value uses, with the outermost first.
Values inner_variables(const Graph& graph, const ir::Placement& placement, Value value);

/// Whether all are counters of collectives, and none belongs to a loop, an operator or a subroutine.
bool are_plain_counters(const Graph& graph, const ir::Placement& placement, const Values& variables);

/// The nodes in element functions that need memory, and the loops there whose variables those use, in ascending order.
Values nodes_to_lift(const Graph& graph, const ir::Placement& placement);

/// Why one of those nodes cannot be lifted, as a sentence for the user; nothing if it can.
std::optional<std::string> obstacle_to_lifting(const Graph& graph, const ir::Placement& placement, Value value);

}  // namespace kiln::analysis

// One scalar operation as C++ text.
#pragma once

#include <span>
#include <string>

#include "staging/ir/graph.hpp"

namespace kiln::emit {

struct Operand {
  std::string text;
  ScalarType held = ScalarType::i64;  ///< The type of `text`, which for an i64 may be i32.
};

/// An `Apply` node's value, as an expression that converts to `held` without loss. It is C++'s own operator where the
/// operands' bounds show that this is defined, and else the prelude's function.
std::string expression(const Graph& graph, const Node& node, std::span<const Operand> operands, ScalarType held);

/// The operand's text, as exactly this type.
std::string converted(const Operand& operand, ScalarType type);

}  // namespace kiln::emit

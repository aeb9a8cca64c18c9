// Holds a program against the rules of `node.hpp`.
#pragma once

#include "staging/ir/program.hpp"

namespace kiln::ir {

/// Throws an `InternalError` that names the first broken rule. Nodes that the program does not use are ignored.
void verify(const Program& program);

}  // namespace kiln::ir

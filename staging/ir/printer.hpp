// Programs as text, for people. Each node stands in the region where `Placement` computes it.
#pragma once

#include <string>

#include "staging/ir/program.hpp"

namespace kiln::ir {

std::string print(const Program& program);

/// What `roots` use. They may have free variables, as a kernel's values do.
std::string print(const Graph& graph, Span roots);

}  // namespace kiln::ir

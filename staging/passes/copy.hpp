// What passes share when they make one program from another.
#pragma once

#include <functional>

#include "staging/ir/copier.hpp"
#include "staging/ir/program.hpp"
#include "staging/simplify/simplify.hpp"

namespace kiln::passes {

/// The roots, and the parameters that they do not use.
Values interface_of(const ir::Program& program);

/// Gives `target` the parameters, results and requirements of `source`, as `copy` translates them.
void copy_interface(const ir::Program& source, ir::Program& target, const std::function<Value(Value)>& copy);

/// Gives the copy of one value. For one that a pass leaves as it is, that is `copies.copy(value)`.
using Rule = std::function<Value(Value value, ir::Copier& copies, const ir::Builder& b)>;

/// A new program, with what `rule` gives for each value that is in use. It sees them in ascending order.
ir::Program copy_program(const ir::Program& source, const Rule& rule);

}  // namespace kiln::passes

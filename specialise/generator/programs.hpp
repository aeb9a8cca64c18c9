// The programs that the generator compiles, made from the one that was traced.
#pragma once

#include "staging/ir/program.hpp"

namespace kiln::generator {

/// The program with each source file named without its folder, so that no output depends on where it was built.
ir::Program without_folders(const ir::Program& program);

/// A program with the same parameters, whose results are the extents of this one's array results, as `Index` scalars.
ir::Program result_extents(ir::Program program);

}  // namespace kiln::generator

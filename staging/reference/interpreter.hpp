// The reference interpreter: the meaning of a program, against which the compilers are tested.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "staging/ir/program.hpp"

namespace kiln::reference {

/// One parameter port, in host memory and in the layout of the program's signature.
struct Input {
  const void* data = nullptr;
  std::span<const Index> extents;  ///< None for an element.
};

/// Gives the memory for a result port with these extents (none for an element). It may throw.
using Allocate = std::function<void*(std::size_t port, std::span<const Index> extents)>;

/// Runs a traced program. All results are complete, and every `allocate` has returned, before the first is written:
/// so they may overlap the inputs. Throws `ShapeError`, `EvaluationError`, or `DeviceError` if memory runs out.
void interpret(const ir::Program& program, std::span<const Input> inputs, const Allocate& allocate);

}  // namespace kiln::reference

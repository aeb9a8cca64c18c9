// A program prepared for the interpreter: a list of instructions for each block, and a *register* for each value.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "staging/ir/program.hpp"

namespace kiln::reference {

/// A value's register is its own number. The results of nodes that have several follow those of all values.
struct Instruction {
  /// What dominates the time has a code of its own.
  enum class Code : std::uint8_t { strict, choice, read, other };

  Code code = Code::other;
  const Node* node = nullptr;
  std::size_t target = 0;
  std::array<std::size_t, 3> operands = {};  ///< Of an `Apply`. The last is repeated to fill the three.
  decltype(ir::Operation::evaluate) evaluate = nullptr;
  ScalarType operand_type = ScalarType::boolean;
  std::size_t first_result = 0;  ///< Its own results; for a `Project`, those of its node.
  std::size_t first_block = 0;   ///< That of its first region, which the others follow; for a `Call`, the function's.
  std::size_t field_count = 0;
  bool is_requirement = false;
  std::vector<std::size_t> dead = {};  ///< Registers whose arrays nothing needs afterwards.
};

struct Listing {
  explicit Listing(const ir::Program& program);

  std::vector<std::vector<Instruction>> blocks;  ///< As `ir::Placement` numbers them. Constants are not listed.
  std::size_t register_count = 0;
};

}  // namespace kiln::reference

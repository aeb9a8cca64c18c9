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
  std::vector<std::size_t> dead = {};   ///< Registers whose arrays nothing needs afterwards.
  std::vector<std::size_t> taken = {};  ///< A loop only: those of `dead` that it needs just to start.
};

struct BlockCode {
  std::vector<Instruction> instructions;
  /// An element function only. Its instructions are ordered by the last counter that they use, and this has the first
  /// for each counter. While the earlier counters keep their values, the instructions before that need not run again.
  std::vector<std::size_t> first_using = {};
  std::vector<std::size_t> given = {};  ///< Registers whose arrays nothing needs once the block's results are taken.
};

struct Listing {
  explicit Listing(const ir::Program& program);

  std::vector<BlockCode> blocks;  ///< As `ir::Placement` numbers them. Constants are not listed.
  std::size_t register_count = 0;
};

}  // namespace kiln::reference

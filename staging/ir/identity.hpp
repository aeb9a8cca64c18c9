// A hash of what a program means.
#pragma once

#include <compare>
#include <cstdint>

#include "staging/ir/program.hpp"

namespace kiln::ir {

struct Identity {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const Identity&) const = default;
};

/// Covers the signature, the nodes in use, their sites and the bytes of constant arrays. The order in which the nodes
/// were made does not count, and neither does `Node::location`. It is the same in every process.
Identity identity_of(const Program& program);

/// The same without the sites' files, lines and wording, so that it stays when the user's source moves.
Identity identity_without_lines(const Program& program);

}  // namespace kiln::ir

// What a `Staged` holds.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include <kiln/detail/trace.hpp>

#include "staging/ir/graph.hpp"

namespace kiln::trace {

/// An extent or a field. Constants stay outside all graphs, so that any trace can use them.
struct Term {
  ScalarType type = ScalarType::boolean;
  std::variant<Value, ir::Constant, ir::Literal> source;
};

struct PortTerms {
  std::vector<Term> extents;
  std::vector<Term> fields;
};

struct Staged::Data {
  std::vector<PortTerms> ports;
  std::uint64_t scope = 0;  ///< The `Scope` that made it, or 0 if all its terms are constants.
  Location made = {};
};

}  // namespace kiln::trace

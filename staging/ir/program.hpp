// A traced function.
#pragma once

#include <vector>

#include <kiln/detail/signature.hpp>

#include "staging/ir/graph.hpp"

namespace kiln::ir {

/// The values of one port.
struct PortValues {
  Values extents;
  Values fields;
};

struct Program {
  Graph graph;
  Signature signature;
  /// `Argument`s, whose positions count up through each port's extents and then its fields.
  std::vector<PortValues> parameters;
  std::vector<PortValues> results;
  /// Shape `Check`s outside all control flow and element functions. One that fails is an error even if no result uses
  /// it, and comes before any other error. Poison that one merely inherits counts only where a result gets it.
  Values requirements;
  /// What the numbers in `Report`s refer to.
  std::vector<Site> sites;

  /// The requirements, then each result's extents and fields.
  [[nodiscard]] Values roots() const;
};

}  // namespace kiln::ir

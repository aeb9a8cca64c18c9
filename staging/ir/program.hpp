// A traced function: its graph, and which values are its parameters and results.
#pragma once

#include <vector>

#include <kiln/detail/signature.hpp>

#include "staging/ir/graph.hpp"

namespace kiln::runtime {
class Library;
}

namespace kiln::ir {

struct Program {
  Graph graph;
  /// How the parameters and results lie in memory. Each is a *port*: one array, or one element.
  Signature signature;
  /// `Argument`s, whose positions count up through each port's extents and then its fields.
  std::vector<PortValues> parameters;
  std::vector<PortValues> results;
  /// The checks of shapes that lie outside all branches, loops and element functions. One that fails is an error even
  /// if no result uses it, and comes before any other error. If one only gets poison from its operands, that counts as
  /// any other poison does: where it reaches a result.
  Values requirements;
  /// Values that are computed for their effects alone: a `bool` that assertions poison, and the count of printed lines.
  Values effects;
  /// What the numbers in `Report`s refer to.
  std::vector<Site> sites;
  /// The user's libraries, which `LibraryName`s refer to. The passes only hand them on.
  std::vector<std::shared_ptr<runtime::Library>> libraries;
  /// The same program with its `Hint`s, if it had any. A trace that calls it may yet be differentiated, and takes this.
  std::shared_ptr<const Program> hinted = {};

  /// The requirements, the effects, and then each result's extents and fields.
  [[nodiscard]] Values roots() const { return joined(joined(requirements, effects), flattened(results)); }
};

/// Throws the error of a `Check` whose condition is sure to be false. A detail that is not known shows as "?".
void raise_if_certain(const Graph& graph, Value check);

/// Throws `LibraryUnavailable`, for a `LibraryCall` without a fallback.
[[noreturn]] void raise_unavailable(const Node& call, std::string_view reason);

}  // namespace kiln::ir

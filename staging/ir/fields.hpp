// How values pass through the nodes that have several results.
//
// Such a node works on a list of *fields*: those of a collective's elements, the values of a loop's state, or the
// results of a branch or a call. In `fold from (0, 1) by ((a, b), (c, d)) { (a + c, b * d) }`, the second field starts
// as 1, is seen as the variables `b` and `d`, and is given anew by `b * d`. A pass that adds or drops a field, or
// follows one, asks here where it appears, and so needs no case for each kind.
#pragma once

#include <boost/container/static_vector.hpp>

#include "staging/ir/graph.hpp"

namespace kiln::ir {

/// What one region does with its node's fields.
struct RegionFields {
  const Region* region = nullptr;
  std::size_t copies = 0;  ///< How many times its last parameters are the fields: twice for `combine`, once for a step.
  bool gives = true;       ///< Whether its first results are the fields.
};

struct Fields {
  std::size_t count = 0;
  Span initial = {};  ///< Their first values, which are the node's last operands; or none.
  boost::container::static_vector<RegionFields, 3> regions = {};
  /// Values inside the regions that steer all fields: a position, a key, a segment's start, a decision to keep.
  Span steering = {};
  /// A collective only: the region whose counters run over its results, or for a fold over its elements.
  const Region* space = nullptr;
};

/// A node with a single result has no fields. Those of a `Call` are its function's.
Fields fields_of(const Graph& graph, const Node& node);

/// Whether a node is used only through `Project`s, or as the function of a `Call`.
bool has_several_results(const Node& node);

}  // namespace kiln::ir

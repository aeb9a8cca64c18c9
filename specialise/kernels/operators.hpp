// What can be told about the operator of a fold, a scan or a permute by looking at it.
//
// A user promises only that it is associative. If it also commutes, threads may take elements in any order. If it has
// an *identity*, an element that changes nothing, a thread without an element can hold that, and need not keep a flag.
#pragma once

#include <optional>
#include <vector>

#include "staging/ir/graph.hpp"

namespace kiln::kernels {

struct Laws {
  bool commutative = false;
  /// For each field, the one operation that combines it, if every field is combined alone like that.
  std::optional<std::vector<Op>> operations = {};
  /// The identity's fields. They are known whenever `operations` is.
  std::optional<std::vector<ir::Bits>> identity = {};
};

Laws laws_of(const Graph& graph, const ir::Region& combine);
Laws laws_of(const Graph& graph, const Node& fold);

}  // namespace kiln::kernels

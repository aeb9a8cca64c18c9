// Follows an array through its updates.
//
//   y = xs with y[0] = 1;   z = for (i, s = y) { s with s[i] += 1 }      z comes from y, which comes from xs
//
// If nothing else needs the earlier array, the two can have the same memory.
#pragma once

#include <optional>
#include <unordered_map>

#include "staging/ir/graph.hpp"

namespace kiln::analysis {

class Lineage {
 public:
  /// `values` are all that are in use, in ascending order.
  Lineage(const Graph& graph, const Values& values);

  /// The array of which this one is a changed copy: by an update, or by a loop or branch that only updates it.
  [[nodiscard]] std::optional<Value> predecessor(Value array) const;

  /// For each array that has a successor, the first node that makes one.
  [[nodiscard]] const std::unordered_map<Value, Value>& updaters() const { return updaters_; }

 private:
  [[nodiscard]] std::optional<Value> find_predecessor(const Node& project) const;
  [[nodiscard]] std::optional<Value> common_origin(Value first, Value second) const;

  const Graph& graph_;
  std::unordered_map<Value, Value> predecessors_;
  std::unordered_map<Value, Value> updaters_;
};

/// Whether a read in the element of an update is of the very place that this element replaces, as in `xs.at(r) += v`.
/// That is the one kind of read of the old array that is safe while the update overwrites it.
bool reads_own_place(const Graph& graph, const Node& permute, const Node& read);

}  // namespace kiln::analysis

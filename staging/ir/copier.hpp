// Copies nodes from one graph to another. Graphs never change, so this is how one program is made from another.
//
// The copier remembers the copy of each value. Going through the source in ascending order, a pass takes each node in
// terms of the copies so far, changes it if it wants to, and adds it. A pass that needs several copies of one node, as
// inlining does, uses `simplify::Rewriter`, which keeps such a table for each place where it inlines.
#pragma once

#include "staging/ir/builder.hpp"

namespace kiln::ir {

class Copier {
 public:
  Copier(const Graph& source, const Builder& target) : source_(source), target_(target), copies_(source.size()) {}

  Value& operator[](Value value) { return copies_[index_of(value)]; }

  Values operator()(Span values) {
    return each(values, [&](Value value) { return (*this)[value]; });
  }

  /// A node of the source in terms of the copies so far.
  Node translate(Node node) {
    for (Value& operand : node.operands) operand = (*this)[operand];
    for (Region& region : node.regions) region = {(*this)(region.parameters), (*this)(region.results)};
    return node;
  }

  Node translate(Value value) { return translate(source_[value]); }

  /// Adds the copy of a node that needs no change.
  Value copy(Value value) { return target_.add_copy(translate(value)); }

 private:
  const Graph& source_;
  const Builder& target_;
  Values copies_;
};

}  // namespace kiln::ir

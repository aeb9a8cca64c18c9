// Says where each part of a program runs: on the *host*, which steps through the plan, or in a kernel on the *device*.
//
// The host computes what follows from sizes and scalar arguments, and steps through the loops and branches that hold
// work on whole arrays. All else is the device's, and so is any scalar that comes from an array's elements.
#pragma once

#include <unordered_set>

#include "staging/ir/placement.hpp"
#include "staging/ir/program.hpp"

namespace kiln::analysis {

class HostSplit {
 public:
  explicit HostSplit(const ir::Program& program);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const ir::Placement& placement() const { return placement_; }

  /// Whether the host steps through this loop or branch, because it holds whole-array work.
  [[nodiscard]] bool is_host_control(Value node) const { return host_control_.contains(node); }

  /// Whether the host steps through this block. Every other block lies within a kernel.
  [[nodiscard]] bool is_host_block(std::size_t block) const {
    return block == ir::Placement::outermost || is_host_control(placement_[block].owner);
  }

  /// Whether only a kernel can compute a scalar, as one that comes from arrays. The host would have to wait for it.
  [[nodiscard]] bool is_on_device(Value scalar) const { return on_device_.contains(scalar); }

 private:
  const Graph& graph_;
  ir::Placement placement_;
  std::unordered_set<Value> host_control_;
  std::unordered_set<Value> on_device_;
};

}  // namespace kiln::analysis

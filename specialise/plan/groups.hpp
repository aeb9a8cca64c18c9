// Divides the work of one block of the host into groups, each of which is one kernel or one loop or branch.
#pragma once

#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "staging/ir/placement.hpp"
#include "staging/ir/program.hpp"

namespace kiln::plan {

/// Something that lies in memory or a register: one result of a node, or an argument, literal or variable.
struct Datum {
  ir::Value node = {};
  std::size_t result = 0;

  auto operator<=>(const Datum&) const = default;
};

Datum datum_of(const ir::Graph& graph, ir::Value value);

/// Where each part of an optimised program runs.
class Residence {
 public:
  explicit Residence(const ir::Program& program);

  [[nodiscard]] const ir::Graph& graph() const { return graph_; }
  [[nodiscard]] const ir::Placement& placement() const { return placement_; }

  /// Whether the host steps through this loop or branch, because it holds whole-array work.
  [[nodiscard]] bool is_host_control(ir::Value node) const { return host_control_.contains(node); }

  /// Whether a scalar comes from arrays, so that the host would have to wait for it.
  [[nodiscard]] bool is_on_device(ir::Value scalar) const { return on_device_.contains(scalar); }

 private:
  const ir::Graph& graph_;
  ir::Placement placement_;
  std::unordered_set<ir::Value> host_control_;
  std::unordered_set<ir::Value> on_device_;
};

struct Use {
  ir::Value value = {};
  bool pointwise = true;  ///< Only ever read at the index of the element that is being computed.
};

using Uses = std::map<Datum, Use>;

/// Either any number of `Generate`s and `Fold`s over one index space, and the scalar work that follows the folds; or
/// one other collective, and the `Generate`s that map its results; or one library call, or loop or branch of the host.
struct Group {
  ir::Values members;
  ir::Values scalars;                  ///< Expressions to compute and keep on the device.
  ir::Values extents;                  ///< Of the index space that further members must have.
  Uses uses;                           ///< What it needs from outside itself.
  std::map<Datum, ir::Value> exports;  ///< The members' results that are needed outside it.
};

struct Grouping {
  std::vector<Group> groups;  ///< In the order of running.
  Uses final_uses;            ///< What the block's results need after the last group.
};

/// Groups compute those of `results` that belong on the device. The host will want `sizes` for itself.
Grouping group_block(const Residence& residence, std::size_t block, std::span<const ir::Value> results,
                     std::span<const ir::Value> sizes = {});

}  // namespace kiln::plan

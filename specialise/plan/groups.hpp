// Divides the work of one block of the host into groups, each of which is one kernel or one loop or branch.
#pragma once

#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "specialise/plan/kept.hpp"

namespace kiln::plan {

/// Something that lies in memory or a register: one result of a node, or an argument, literal, variable or kept scalar.
struct Datum {
  ir::Value node = {};
  std::size_t result = 0;

  auto operator<=>(const Datum&) const = default;
};

Datum datum_of(const ir::Graph& graph, ir::Value value);

/// Where each part of an optimised program runs, and the scalars that it keeps (see kept.hpp).
class Residence : public passes::Residence {
 public:
  explicit Residence(const ir::Program& program) : passes::Residence(program), kept_(choose_kept(program, *this)) {}

  [[nodiscard]] bool is_kept(ir::Value scalar) const { return kept_.contains(scalar); }
  [[nodiscard]] bool is_kept_on_host(ir::Value scalar) const { return is_kept(scalar) && !is_on_device(scalar); }

 private:
  std::unordered_set<ir::Value> kept_;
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

/// The group that computes one scalar and nothing else.
Group group_of_scalar(const Residence& residence, ir::Value scalar);

}  // namespace kiln::plan

// Divides the work of one block of the host into *groups*, each of which is one kernel, or one loop or branch.
//
// Fusion has inlined producers into their readers. What is left to merge are neighbours: in `(2 * xs, sum(xs))`,
// neither result reads the other, but both run over the same index space, so one kernel can make both.
#pragma once

#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "specialise/plan/kept.hpp"

namespace kiln::plan {

/// Something that lies in memory or a register: one result of a node, or an argument, literal, variable or kept scalar.
struct Datum {
  Value node = {};
  std::size_t result = 0;

  auto operator<=>(const Datum&) const = default;
};

Datum datum_of(const Graph& graph, Value value);

/// How an optimised program is divided between host and device, and the scalars that it keeps (see kept.hpp).
class Division : public analysis::HostSplit {
 public:
  explicit Division(const ir::Program& program)
      : analysis::HostSplit(program),
        lineage_(program.graph, program.graph.reachable(program.roots())),
        kept_(choose_kept(program, *this, lineage_)) {}

  [[nodiscard]] const analysis::Lineage& lineage() const { return lineage_; }

  [[nodiscard]] bool is_kept(Value scalar) const { return kept_.contains(scalar); }
  [[nodiscard]] bool is_kept_on_host(Value scalar) const { return is_kept(scalar) && !is_on_device(scalar); }

 private:
  analysis::Lineage lineage_;
  std::unordered_set<Value> kept_;
};

struct Use {
  Value value = {};
  bool pointwise = true;  ///< Only ever read at the index of the element that is being computed.
};

using Uses = std::map<Datum, Use>;

/// Either any number of `Generate`s and `Fold`s over one index space, and the scalar work that follows the folds; or
/// one other collective, and the `Generate`s that map its results; or one library call, print, or loop or branch of the
/// host.
struct Group {
  Values members;
  Values scalars;                  ///< Expressions to compute and keep on the device.
  Values extents;                  ///< Of the index space that further members must have.
  Uses uses;                       ///< What it needs from outside itself.
  std::map<Datum, Value> exports;  ///< The members' results that are needed outside it.
  /// A permute or a loop only: what it goes on reading while it works, and so may not overwrite.
  std::set<Datum> held = {};
};

struct Grouping {
  std::vector<Group> groups;  ///< In the order of running.
  Uses final_uses;            ///< What the block's results need after the last group.
};

/// Groups compute those of `results` that belong on the device. The host will want `sizes` for itself.
Grouping group_block(const Division& division, std::size_t block, Span results, Span sizes = {});

/// The group that computes one scalar and nothing else.
Group group_of_scalar(const Division& division, Value scalar);

}  // namespace kiln::plan

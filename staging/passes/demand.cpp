#include "staging/passes/demand.hpp"

#include <algorithm>
#include <bitset>
#include <utility>

#include "staging/simplify/inequalities.hpp"

namespace kiln::passes {
namespace {

/// How a value is used, as a set of the flags below. None is set for a value that only a requirement needs.
using Use = std::bitset<4>;

constexpr Use wanted = 1U << 0U;     ///< It may reach a result. With no other flag, it is sure to.
constexpr Use skippable = 1U << 1U;  ///< A condition of the whole program may throw it away.
constexpr Use masked = 1U << 2U;     ///< A condition that differs between elements or steps may throw it away.
constexpr Use by_while = 1U << 3U;   ///< A loop that its poison would end may depend on it.

bool has(Use use, Use flag) { return (use & flag).any(); }

/// The use of something that a condition may throw away.
Use doubted(Use use, Use reason) { return has(use, wanted) ? use | reason : use; }

class DemandFinder {
 public:
  DemandFinder(const ir::Program& program, const analysis::Flow& flow, const ir::Placement& placement)
      : program_(program), graph_(program.graph), flow_(flow), placement_(placement), uses_(graph_.size()) {}

  Demand run() {
    while (propagate()) {
      // A sure use may turn out doubtful in the next round.
      for (Uses& uses : uses_) uses.is_sure = false;
    }
    Demand demand;
    for (const Value value : flow_.values()) {
      const Node& node = graph_[value];
      if (node.is_collective() && use_of(value) == wanted) demand.eager.insert(value);
      const bool is_boundary = node.is<ir::Cond, ir::For, ir::While>() || uses_[index_of(value)].enters_loop;
      if (is_boundary && !has(use_of(value), masked)) demand.spoiled_whole.insert(value);
    }
    return demand;
  }

 private:
  struct Uses {
    Use all;
    bool is_sure = false;      ///< One use is sure to need all of the value.
    bool enters_loop = false;  ///< It is an array, and a loop of the host that it lies outside reads it.
  };

  /// Goes from users down to what they use. Returns whether the state of a loop asks for another round.
  bool propagate() {
    for (const ir::PortValues& port : program_.results) {
      for (const Value value : port.extents) note(value, wanted);
      for (const Value value : port.fields) note(value, wanted);
    }
    for (const Value effect : program_.effects) note(effect, wanted);
    bool again = false;
    for (auto value = flow_.values().rbegin(); value != flow_.values().rend(); ++value) {
      if (!graph_[*value].is<ir::Counter, ir::Variable>()) {
        visit(*value);
      } else if (has(use_of(*value), by_while)) {
        // Otherwise the state of a loop is needed as the loop's results are, whatever a step does with it.
        for (const Value origin : flow_.origins(*value)) again = note(origin, by_while) || again;
      }
    }
    return again;
  }

  [[nodiscard]] Use use_of(Value value) const {
    const Uses& uses = uses_[index_of(value)];
    return uses.is_sure ? uses.all & (wanted | by_while) : uses.all;
  }

  /// Returns whether the use adds a flag.
  bool note(Value value, Use use, bool needs_all = true) {
    Uses& uses = uses_[index_of(value)];
    uses.is_sure = uses.is_sure || (needs_all && (use & ~by_while) == wanted);
    const Use before = std::exchange(uses.all, uses.all | use);
    return uses.all != before;
  }

  /// Whether a loop could run for ever after a fault has been reported. One with arrays in its state cannot: the host
  /// steps it, and sees the report before it goes on.
  [[nodiscard]] bool could_spin(const Node& node) const {
    return node.is<ir::While>() && !graph_.has_arrays(node.operands);
  }

  /// The element of an empty array may have been simplified to a certain fault, which of course never happens.
  [[nodiscard]] bool is_empty(const Node& collective) const {
    return std::ranges::any_of(as_collective(collective).extents,
                               [&](Value extent) { return graph_.known(extent) == 0; });
  }

  [[nodiscard]] Use reason_of(Value condition) const {
    return graph_.free_variables(condition).empty() ? skippable : masked;
  }

  /// Why a block may not run.
  [[nodiscard]] Use reason_in(std::size_t block) const {
    const Node& owner = graph_[placement_[block].owner];
    if (owner.is<ir::Cond>()) return reason_of(as_cond(owner).condition);
    return placement_[block].in_element ? masked : skippable;
  }

  /// Notes a use in one block, of a value that may lie outside it.
  void note_from(std::size_t block, Value value, Use use, bool needs_all = true) {
    for (const std::size_t home = placement_.home(value); block != home && block != ir::Placement::outermost;
         block = placement_[block].parent) {
      const Node& owner = graph_[placement_[block].owner];
      const bool is_host_loop = placement_[block].is_outer_loop();
      if (is_host_loop && graph_[value].type.rank > 0) uses_[index_of(value)].enters_loop = true;
      const bool is_sure_to_run = is_host_loop && owner.is<ir::For>() && graph_.bounds(as_for(owner).count).low > 0;
      if (owner.is_collective() ? !is_empty(owner) : is_sure_to_run) continue;
      use = doubted(use, reason_in(block)) | (could_spin(owner) ? by_while : Use{});
    }
    note(value, use, needs_all);
  }

  /// Whether a read visits every element: each index is a counter of its own, over the whole of its axis.
  [[nodiscard]] bool reads_all(const Node& read) const {
    const Span indices = as_read(read).indices;
    const auto covers = [&](Value index, Value extent) {
      return graph_[index].is<ir::Counter>() && graph_.extent_of(index) == extent &&
             std::ranges::count(indices, index) == 1;
    };
    return graph_.known(as_read(read).guard) == 1 &&
           std::ranges::equal(indices, graph_[as_read(read).array].extents(), covers);
  }

  /// Why a choice may throw away one of its operands, if it may.
  [[nodiscard]] Use reason_for(const Node& node, std::size_t operand) const {
    if (!node.chooses() || operand == 0) return {};
    const Value condition = as_binary(node).left;
    if (reason_of(condition) == skippable) return skippable;
    // `concat` and the edges of stencils choose by the very condition that guards the read. Such a choice throws away
    // nothing that was read.
    const Node& side = graph_[node.operands[operand]];
    if (!node.applies(Op::select) || !side.is<ir::Read>() || graph_.can_fail(as_read(side).guard)) return masked;
    const auto [array, guard, indices] = as_read(side);
    const bool repeats_guard =
        operand == 1 ? simplify::implies(graph_, guard, condition)
                     : graph_[guard].applies(Op::logical_not) && as_unary(graph_[guard]).operand == condition;
    const bool has_faulty_index = std::ranges::any_of(indices, [&](Value x) { return graph_.can_fail(x); });
    return repeats_guard && !has_faulty_index ? Use{} : masked;
  }

  void visit(Value value) {
    const Node& node = graph_[value];
    const std::size_t home = placement_.home(value);
    const Use use = use_of(value) | (could_spin(node) ? by_while : Use{});
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      // A projection or a read may need only a part of its first operand.
      const bool needs_all = k > 0 || (node.is<ir::Read>() ? reads_all(node) : !node.is<ir::Project>());
      note_from(home, node.operands[k], doubted(use, reason_for(node, k)), needs_all);
    }
    for (const ir::Region& region : node.regions) {
      const std::size_t inside = placement_.inner(region);
      // Fusion may lift things out of a branch or loop within an element function, but out of no other.
      const bool may_be_skipped = !node.is_collective() && placement_[inside].in_element;
      for (const Value result : region.results) {
        note_from(inside, result, may_be_skipped ? doubted(use, masked) : use);
      }
    }
  }

  const ir::Program& program_;
  const Graph& graph_;
  const analysis::Flow& flow_;
  const ir::Placement& placement_;
  std::vector<Uses> uses_;
};

}  // namespace

Demand find_demand(const ir::Program& program, const analysis::Flow& flow, const ir::Placement& placement) {
  return DemandFinder(program, flow, placement).run();
}

}  // namespace kiln::passes

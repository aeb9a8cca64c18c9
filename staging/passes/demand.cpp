#include "staging/passes/demand.hpp"

#include <algorithm>
#include <utility>

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Op;
using ir::Value;

/// How a value is used, from the least to the most cautious.
enum class Use : std::uint8_t { certain, conditional, by_while };

class Demand {
 public:
  Demand(const ir::Graph& graph, const Flow& flow, const ir::Placement& placement)
      : graph_(graph), flow_(flow), placement_(placement), uses_(graph.size()) {}

  /// Goes from users down to what they use. Returns whether the state of a loop asks for another round.
  bool propagate(std::span<const Value> roots) {
    for (const Value root : roots) note(root, Use::certain);
    bool again = false;
    for (auto value = flow_.values().rbegin(); value != flow_.values().rend(); ++value) {
      const Node& node = graph_[*value];
      if (!node.is<ir::Counter, ir::Variable>()) {
        visit(*value);
      } else if (node.type.rank > 0 || use_of(*value) == Use::by_while) {
        for (const Value origin : flow_.origins(*value)) again = note(origin, use_of(*value)) || again;
      }
    }
    return again;
  }

  void forget_certainty() {
    for (Uses& uses : uses_) uses.certain = false;
  }

  /// One certain use makes a scalar needed. Another element of an array may lie under a `select`, so all uses count.
  [[nodiscard]] Use use_of(Value value) const {
    const Uses& uses = uses_[ir::index_of(value)];
    const Node& node = graph_[value];
    const bool has_parts = node.type.rank > 0 || !node.regions.empty() || node.is<ir::LibraryCall>();
    return uses.certain && uses.worst == Use::conditional && !has_parts ? Use::certain : uses.worst;
  }

 private:
  struct Uses {
    bool certain = false;
    Use worst = Use::certain;
  };

  bool note(Value value, Use use) {
    Uses& uses = uses_[ir::index_of(value)];
    uses.certain = uses.certain || use == Use::certain;
    return std::exchange(uses.worst, std::max(uses.worst, use)) < use;
  }

  /// A loop with array state is stepped by the host, which sees a reported fault before it goes on.
  [[nodiscard]] bool could_spin(const Node& node) const {
    return node.is<ir::While>() &&
           std::none_of(node.operands.begin(), node.operands.end(), [&](Value x) { return graph_[x].type.rank > 0; });
  }

  /// Whatever its elements compute may have been simplified to a fault, which none of them meets.
  [[nodiscard]] bool is_empty(const Node& collective) const {
    return std::ranges::any_of(collective.regions[0].parameters,
                               [&](Value counter) { return graph_.known(graph_.extent_of(counter)) == 0; });
  }

  void note_from(std::size_t block, Value value, Use use) {
    for (const std::size_t home = placement_.home(value); block != home && block != ir::Placement::outermost;
         block = placement_[block].parent) {
      const Node& owner = graph_[placement_[block].owner];
      const bool is_sure_to_run =
          owner.is<ir::For>() && !placement_[block].in_element && graph_.bounds(owner.operands[0]).low > 0;
      if ((owner.is_collective() && !is_empty(owner)) || is_sure_to_run) continue;
      use = std::max(use, could_spin(owner) ? Use::by_while : Use::conditional);
    }
    note(value, use);
  }

  void visit(Value value) {
    const Node& node = graph_[value];
    const std::size_t home = placement_.home(value);
    const Use use = could_spin(node) ? Use::by_while : use_of(value);
    const bool chooses = node.applies(Op::select) || node.applies(Op::logical_and) || node.applies(Op::logical_or);
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      note_from(home, node.operands[k], chooses && k > 0 ? std::max(use, Use::conditional) : use);
    }
    for (std::size_t k = 0; k < node.regions.size(); ++k) {
      const std::size_t inside = placement_.inner(value, k);
      // Fusion may lift things out of a branch or loop within an element function, but out of no other.
      const bool may_be_skipped = !node.is_collective() && placement_[inside].in_element;
      for (const Value result : node.regions[k].results) {
        note_from(inside, result, may_be_skipped ? std::max(use, Use::conditional) : use);
      }
    }
  }

  const ir::Graph& graph_;
  const Flow& flow_;
  const ir::Placement& placement_;
  std::vector<Uses> uses_;
};

}  // namespace

std::unordered_set<Value> find_eager(const ir::Graph& graph, const Flow& flow, const ir::Placement& placement,
                                     std::span<const Value> roots) {
  // A certain use may turn out conditional in a later round, so each round starts from the worst uses alone.
  Demand demand(graph, flow, placement);
  while (demand.propagate(roots)) demand.forget_certainty();
  std::unordered_set<Value> eager;
  for (const Value value : flow.values()) {
    if (graph[value].is_collective() && demand.use_of(value) == Use::certain) eager.insert(value);
  }
  return eager;
}

}  // namespace kiln::passes

#include "staging/ir/placement.hpp"

#include <algorithm>
#include <queue>

#include "staging/ir/fields.hpp"

namespace kiln::ir {

// Users come after what they use, so going down from the last node meets every use of a node before the node.
Placement::Placement(const Graph& graph, Span roots, const std::function<bool(Value)>& given) : blocks_(1) {
  std::priority_queue<Value> pending;
  const auto use = [&](Value value, std::size_t block) {
    if (graph[value].is<Counter, Variable>() || (given && given(value))) return;
    std::optional<std::uint32_t>& home = homes_[value];
    if (!home) pending.push(value);
    home = common_ancestor(home.value_or(block), block);
  };
  for (const Value root : roots) use(root, outermost);

  while (!pending.empty()) {
    const Value value = pending.top();
    pending.pop();
    const Node& node = graph[value];
    const std::size_t block = hoisted(graph, value, home(value));
    homes_[value] = block;
    blocks_[block].nodes.push_back(value);
    for (const Value operand : node.operands) use(operand, block);

    for (const Region& region : node.regions) {
      const std::size_t inside = inner_[&region] = blocks_.size();
      blocks_.push_back({.parent = block,
                         .depth = blocks_[block].depth + 1,
                         .owner = value,
                         .region = &region,
                         .repeats = !node.is<Cond, Report>(),
                         .in_element = blocks_[block].in_element || node.is_collective() || node.is<Function>(),
                         .nodes = {}});
      for (const Value parameter : region.parameters) {
        homes_[parameter] = inside;
        for (const Value extent : graph[parameter].extents()) use(extent, block);
      }
      for (const Value result : region.results) use(result, inside);
    }
  }
  for (Block& block : blocks_) std::ranges::reverse(block.nodes);
}

std::size_t Placement::common_ancestor(std::size_t a, std::size_t b) const {
  while (a != b) {
    std::size_t& deeper = blocks_[a].depth > blocks_[b].depth ? a : b;
    deeper = blocks_[deeper].parent;
  }
  return a;
}

std::size_t Placement::hoisted(const Graph& graph, Value value, std::size_t latest) const {
  std::size_t least_depth = 0;
  for (const Value variable : graph.free_variables(value)) {
    if (const auto binder = homes_.find(variable)) least_depth = std::max(least_depth, blocks_[*binder].depth);
  }
  // A report's details are computed only when it fails. The host can do arithmetic there, but cannot launch kernels.
  const bool is_work = has_several_results(graph[value]);
  while (is_work && latest != outermost && graph[blocks_[latest].owner].is<Report>()) latest = blocks_[latest].parent;
  std::size_t best = latest;
  for (std::size_t block = latest; blocks_[block].depth > least_depth; block = blocks_[block].parent) {
    if (blocks_[block].repeats) {
      best = blocks_[block].parent;
    } else if (!blocks_[block].in_element) {
      break;
    }
  }
  return best;
}

}  // namespace kiln::ir

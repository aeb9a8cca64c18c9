// Makes one of the collectives, loops and branches that a program has twice.
//
//   (xs - sum(xs)) / sum(xs)
//
// The graph merges equal nodes by itself, but not these two folds, since each was traced with a counter and variables
// of its own. Two nodes are *alike* if they are equal once the parameters of one stand for those of the other.
//
// A merged node is computed in a block that holds both its users. Two nodes in different branches therefore stay apart:
// merged, they would be computed even when neither branch is taken.
#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <range/v3/view/zip.hpp>
#include <set>
#include <unordered_map>

#include "staging/ir/placement.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

/// The simplifier orders the operands of `a * b` by their age, which may differ between two nodes that are alike.
bool commutes(const Node& node) { return node.is<ir::Apply>() && ir::describe(node.as<ir::Apply>().op).commutative; }

/// For each value, a hash that is blind to which counters and variables it uses. Nodes that are alike have the same.
std::vector<std::size_t> outlines_of(const Graph& graph) {
  std::vector<std::size_t> outlines(graph.size());
  for (std::size_t k = 0; k < graph.size(); ++k) {
    const Node& node = graph[static_cast<Value>(k)];
    outlines[k] = node.is<ir::Counter, ir::Variable>() ? node.kind.index() : ir::hash_of_kind(node);
    const auto add = [&](Value used) { boost::hash_combine(outlines[k], outlines[index_of(used)]); };
    commutes(node)
        ? boost::hash_combine(outlines[k], outlines[index_of(node.operands[0])] + outlines[index_of(node.operands[1])])
        : node.for_each_use(add);
  }
  return outlines;
}

bool are_alike(const Graph& graph, Value first, Value second) {
  std::unordered_map<Value, Value> partners;  // For each parameter met within the first, that within the second.
  std::set<std::pair<Value, Value>> seen;
  std::vector<std::pair<Value, Value>> pending = {{first, second}};
  const auto pair_up = [&](Span xs, Span ys) {
    for (const auto& [x, y] : ranges::views::zip(xs, ys)) {
      if (x != y && seen.emplace(x, y).second) pending.emplace_back(x, y);
    }
    return xs.size() == ys.size();
  };
  while (!pending.empty()) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    const Node& a = graph[x];
    const Node& b = graph[y];
    // What uses none of the parameters lies outside both nodes, and had to be the very same value.
    const auto is_inner = [&](Value variable) { return partners.contains(variable); };
    if (x != first && std::ranges::none_of(graph.free_variables(x), is_inner)) return false;
    const bool same_kind = a.is<ir::Counter, ir::Variable>()
                               ? is_inner(x) && partners.at(x) == y
                               : a.kind == b.kind || (a.is<ir::Report>() && b.is<ir::Report>());
    if (!same_kind || a.type != b.type) return false;
    Values others = b.operands;
    if (commutes(a) && (as_binary(a).left == others.back() || as_binary(a).right == others.front()))
      std::ranges::reverse(others);
    if (!pair_up(a.operands, others)) return false;
    for (const auto& [p, q] : ranges::views::zip(a.regions, b.regions)) {
      if (!pair_up(p.parameters, q.parameters) || !pair_up(p.results, q.results)) return false;
      for (const auto& [parameter, partner] : ranges::views::zip(p.parameters, q.parameters))
        partners[parameter] = partner;
    }
  }
  return true;
}

}  // namespace

ir::Program merge_repeats(ir::Program&& program, const Request& /*request*/) {
  const Graph& graph = program.graph;
  const std::vector<std::size_t> outlines = outlines_of(graph);
  std::unordered_map<std::size_t, Values> unmerged;
  bool may_repeat = false;
  for (const Value value : graph.reachable(program.roots())) {
    if (!graph[value].regions.empty()) may_repeat |= !unmerged.try_emplace(outlines[index_of(value)]).second;
  }
  if (!may_repeat) return std::move(program);

  const ir::Placement placement(graph, program.roots());
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    const Value copy = copies.copy(value);
    if (graph[value].regions.empty()) return copy;
    // Only the latest few are tried, which keeps the pass linear.
    constexpr std::size_t most_tried = 8;
    Values& earlier = unmerged.at(outlines[index_of(value)]);
    for (const Value other : Span(earlier).last(std::min(earlier.size(), most_tried))) {
      if (placement.encloses(placement.home(other), placement.home(value)) &&
          are_alike(b.graph(), copies[other], copy)) {
        return copies[other];
      }
    }
    earlier.push_back(value);
    return copy;
  });
}

}  // namespace kiln::passes

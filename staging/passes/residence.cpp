#include "staging/passes/residence.hpp"

#include <algorithm>

#include "staging/passes/flow.hpp"

namespace kiln::passes {

using ir::Node;
using ir::Value;
using ir::Values;

Residence::Residence(const ir::Program& program) : graph_(program.graph), placement_(graph_, program.roots()) {
  // Inner blocks come after outer ones.
  for (std::size_t block = placement_.size(); block-- > 1;) {
    const Node& owner = graph_[placement_[block].owner];
    if (placement_[block].in_element || !owner.is<ir::Cond, ir::For, ir::While>()) continue;
    const Values& nodes = placement_[block].nodes;
    const Values& results = owner.regions[0].results;
    if (std::any_of(nodes.begin(), nodes.end(),
                    [&](Value x) {
                      return graph_[x].is_collective() || graph_[x].is<ir::LibraryCall>() || is_host_control(x);
                    }) ||
        std::any_of(results.begin(), results.end(), [&](Value x) { return graph_[x].type.rank > 0; })) {
      host_control_.insert(placement_[block].owner);
    }
  }
  const Flow flow(graph_, program.roots());
  const auto is_seed = [&](Value value) {
    const Node& node = graph_[value];
    // The host waits for a filter's length at once.
    return node.is<ir::Read>() || node.is_by_target() ||
           (node.is<ir::Project>() && !is_host_control(node.operands[0]) && !graph_[node.operands[0]].is<ir::Filter>());
  };
  on_device_ = flow.spread(is_seed, [&](Value value) {
    if (graph_[value].is<ir::Project, ir::Variable>()) return flow.origins(value);
    Values sources;
    if (graph_[value].is<ir::Apply, ir::Report>())
      graph_[value].for_each_use([&](Value used) { sources.push_back(used); });
    // A report's anchors are not computed.
    if (graph_[value].is<ir::Report>())
      sources.erase(sources.begin() + 2, sources.begin() + std::ssize(graph_[value].operands));
    return sources;
  });
}

}  // namespace kiln::passes

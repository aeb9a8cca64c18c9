#include "staging/analysis/host_split.hpp"

#include <algorithm>

#include "staging/analysis/flow.hpp"

namespace kiln::analysis {

HostSplit::HostSplit(const ir::Program& program) : graph_(program.graph), placement_(graph_, program.roots()) {
  // Inner blocks come after outer ones.
  for (std::size_t block = placement_.size(); block-- > 1;) {
    const Node& owner = graph_[placement_[block].owner];
    if (placement_[block].in_element || !owner.is<ir::Cond, ir::For, ir::While>()) continue;
    const auto launches = [&](Value x) {
      return graph_[x].is_collective() || graph_[x].is<ir::LibraryCall, ir::Print>() || is_host_control(x);
    };
    if (std::ranges::any_of(placement_[block].nodes, launches) ||
        graph_.has_arrays(placement_[block].region->results)) {
      host_control_.insert(placement_[block].owner);
    }
  }
  const Flow flow(graph_, program.roots());
  const auto is_seed = [&](Value value) {
    const Node& node = graph_[value];
    // The host waits for a filter's length at once.
    return node.is<ir::Read>() || node.is_by_target() ||
           (node.is<ir::Project>() && !is_host_control(as_project(node).whole) && !graph_.maker_of<ir::Filter>(value));
  };
  on_device_ = flow.spread(is_seed, [&](Value value) {
    const Node& node = graph_[value];
    if (node.is<ir::Project, ir::Variable>()) return flow.origins(value);
    if (!node.is<ir::Report>()) return node.is<ir::Apply>() ? node.operands : Values{};
    const auto report = as_report(node);
    return joined({report.failed, report.value}, report.details.results);  // Its anchors are not computed.
  });
}

}  // namespace kiln::analysis

#include "specialise/plan/kept.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

namespace kiln::plan {
namespace {

/// The most operations that a kernel repeats for one shared scalar.
constexpr std::size_t longest_chain = 48;

/// Whether it is a step of scalar arithmetic that lies outside all kernels, and so is copied into those that use it.
bool is_link(const analysis::HostSplit& split, Value value) {
  return split.graph()[value].is<ir::Apply, ir::Read>() && split.is_host_block(split.placement().home(value));
}

/// The links that more than one piece of work needs. A piece is any other node that the host meets, or a root.
std::unordered_set<Value> find_shared(const analysis::HostSplit& split, const Values& roots, const Values& values) {
  const ir::Placement& placement = split.placement();
  std::unordered_set<Value> shared;
  std::unordered_map<Value, Value> pieces;
  for (const Value root : roots) pieces[root] = root;
  for (auto user = values.rbegin(); user != values.rend(); ++user) {
    Value piece = is_link(split, *user) ? pieces.at(*user) : *user;
    while (!split.is_host_block(placement.home(piece))) piece = placement[placement.home(piece)].owner;
    split.graph()[*user].for_each_use([&](Value used) {
      if (!is_link(split, used)) return;
      if (pieces.try_emplace(used, piece).first->second != piece || shared.contains(*user)) shared.insert(used);
    });
  }
  return shared;
}

/// The reads of single elements that would be repeated during or after an update of their array.
std::unordered_set<Value> find_overtaken(const analysis::HostSplit& split, const analysis::Lineage& lineage,
                                         const Values& roots, const Values& values) {
  if (lineage.updaters().empty()) return {};
  const Graph& graph = split.graph();
  const ir::Placement& placement = split.placement();
  constexpr auto at_the_end = static_cast<Value>(std::numeric_limits<std::uint32_t>::max());
  std::vector<Value> last_pieces(graph.size());
  for (const Value root : roots) last_pieces[index_of(root)] = at_the_end;
  std::unordered_set<Value> overtaken;
  for (auto user = values.rbegin(); user != values.rend(); ++user) {
    const Node& node = graph[*user];
    if (node.is<ir::Counter, ir::Variable>()) continue;
    const bool is_on_host = split.is_host_block(placement.home(*user));
    if (node.is<ir::Read>() && is_on_host) {
      const auto updater = lineage.updaters().find(as_read(node).array);
      if (updater != lineage.updaters().end() && last_pieces[index_of(*user)] >= updater->second)
        overtaken.insert(*user);
    }
    const bool is_piece =
        is_on_host && (overtaken.contains(*user) || !node.is<ir::Apply, ir::Read, ir::Report, ir::Function>());
    const auto pass_on = [&](Value used, Value piece) {
      last_pieces[index_of(used)] = std::max(last_pieces[index_of(used)], piece);
    };
    node.for_each_use([&](Value used) { pass_on(used, is_piece ? *user : last_pieces[index_of(*user)]); });
  }
  return overtaken;
}

bool ends_long_chain(const analysis::HostSplit& split, const std::unordered_set<Value>& kept, Value end) {
  Values chain = {end};
  for (std::size_t next = 0; next < chain.size() && chain.size() <= longest_chain; ++next) {
    for (const Value operand : split.graph()[chain[next]].operands) {
      if (is_link(split, operand) && !kept.contains(operand) && std::ranges::count(chain, operand) == 0)
        chain.push_back(operand);
    }
  }
  return chain.size() > longest_chain;
}

}  // namespace

std::unordered_set<Value> choose_kept(const ir::Program& program, const analysis::HostSplit& split,
                                      const analysis::Lineage& lineage) {
  const Values roots = program.roots();
  const Values values = program.graph.reachable(roots);
  const std::unordered_set<Value> shared = find_shared(split, roots, values);
  std::unordered_set<Value> kept = find_overtaken(split, lineage, roots, values);
  for (const Value value : values) {
    if (!is_link(split, value)) continue;
    const auto* apply = std::get_if<ir::Apply>(&program.graph[value].kind);
    const bool rounds_on_host = apply != nullptr && ir::describe(apply->op).approximate && !split.is_on_device(value);
    if (rounds_on_host || (shared.contains(value) && ends_long_chain(split, kept, value))) kept.insert(value);
  }
  return kept;
}

}  // namespace kiln::plan

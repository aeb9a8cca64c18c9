#include "specialise/plan/kept.hpp"

#include <algorithm>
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

std::unordered_set<Value> choose_kept(const ir::Program& program, const analysis::HostSplit& split) {
  const Values roots = program.roots();
  const Values values = program.graph.reachable(roots);
  const std::unordered_set<Value> shared = find_shared(split, roots, values);
  std::unordered_set<Value> kept;
  for (const Value value : values) {
    if (!is_link(split, value)) continue;
    const auto* apply = std::get_if<ir::Apply>(&program.graph[value].kind);
    const bool rounds_on_host = apply != nullptr && ir::describe(apply->op).approximate && !split.is_on_device(value);
    if (rounds_on_host || (shared.contains(value) && ends_long_chain(split, kept, value))) kept.insert(value);
  }
  return kept;
}

}  // namespace kiln::plan

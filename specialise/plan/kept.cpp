#include "specialise/plan/kept.hpp"

#include <algorithm>
#include <unordered_map>

#include "staging/ir/operations.hpp"

namespace kiln::plan {
namespace {

using ir::Value;

/// The most operations that a kernel repeats for one shared scalar.
constexpr std::size_t longest_chain = 48;

/// Whether it is a step of scalar arithmetic that lies outside all kernels, and so is copied into those that use it.
bool is_link(const passes::Residence& residence, Value value) {
  return residence.graph()[value].is<ir::Apply, ir::Read>() &&
         residence.is_host_block(residence.placement().home(value));
}

/// The links that more than one piece of work needs. A piece is any other node that the host meets, or a root.
std::unordered_set<Value> find_shared(const passes::Residence& residence, const ir::Values& roots,
                                      const ir::Values& values) {
  const ir::Placement& placement = residence.placement();
  std::unordered_set<Value> shared;
  std::unordered_map<Value, Value> pieces;
  for (const Value root : roots) pieces[root] = root;
  for (auto user = values.rbegin(); user != values.rend(); ++user) {
    Value piece = is_link(residence, *user) ? pieces.at(*user) : *user;
    while (!residence.is_host_block(placement.home(piece))) piece = placement[placement.home(piece)].owner;
    residence.graph()[*user].for_each_use([&](Value used) {
      if (!is_link(residence, used)) return;
      if (pieces.try_emplace(used, piece).first->second != piece || shared.contains(*user)) shared.insert(used);
    });
  }
  return shared;
}

bool ends_long_chain(const passes::Residence& residence, const std::unordered_set<Value>& kept, Value end) {
  ir::Values chain = {end};
  for (std::size_t next = 0; next < chain.size() && chain.size() <= longest_chain; ++next) {
    for (const Value operand : residence.graph()[chain[next]].operands) {
      if (is_link(residence, operand) && !kept.contains(operand) && std::ranges::count(chain, operand) == 0)
        chain.push_back(operand);
    }
  }
  return chain.size() > longest_chain;
}

}  // namespace

std::unordered_set<Value> choose_kept(const ir::Program& program, const passes::Residence& residence) {
  const ir::Values roots = program.roots();
  const ir::Values values = program.graph.reachable(roots);
  const std::unordered_set<Value> shared = find_shared(residence, roots, values);
  std::unordered_set<Value> kept;
  for (const Value value : values) {
    if (!is_link(residence, value)) continue;
    const auto* apply = std::get_if<ir::Apply>(&program.graph[value].kind);
    const bool rounds_on_host =
        apply != nullptr && ir::describe(apply->op).approximate && !residence.is_on_device(value);
    if (rounds_on_host || (shared.contains(value) && ends_long_chain(residence, kept, value))) kept.insert(value);
  }
  return kept;
}

}  // namespace kiln::plan

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/rewriter.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Value;
using ir::Values;
using ValueSet = std::unordered_set<Value>;

/// The requirements that the arguments' extents and scalars decide.
ValueSet find_preconditions(const ir::Program& program) {
  const ValueSet required(program.requirements.begin(), program.requirements.end());
  ValueSet early;
  ValueSet preconditions;
  for (const Value value : program.graph.reachable(program.requirements)) {
    const Node& node = program.graph[value];
    const bool simple = node.is<ir::Constant, ir::Argument, ir::Apply>() || required.contains(value);
    if (!simple ||
        !std::all_of(node.operands.begin(), node.operands.end(), [&](Value x) { return early.contains(x); })) {
      continue;
    }
    early.insert(value);
    if (node.is<ir::Check>()) preconditions.insert(value);
  }
  return preconditions;
}

class Binder : public Rewriter {
 public:
  Binder(const ir::Graph& source, ir::Graph& target, const ValueSet& preconditions, const Request& request)
      : Rewriter(source, target), preconditions_(preconditions), request_(request) {}

 private:
  std::optional<Value> rewrite(Scope scope, Value value) override {
    const Node& node = source()[value];
    if (node.is<ir::Check>()) {
      const bool unwanted = !request_.checks && node.as<ir::Check>().site.kind == ir::Site::Kind::fault;
      if (unwanted || preconditions_.contains(value)) return need(scope, node.operands[1]);
    }
    if (node.is<ir::Usable>())
      return target().boolean(request_.obstacle && !request_.obstacle(node.as<ir::Usable>().library));
    if (node.is<ir::For, ir::While>()) return rewrite_loop(scope, value);
    if (node.is<ir::Project>() && source()[node.operands[0]].is<ir::For, ir::While>())
      return rewrite_state(scope, value);
    return Rewriter::rewrite(scope, value);
  }

  /// Supposes that the extents of the state never change, and withdraws that for each one that then does.
  std::optional<Value> rewrite_loop(Scope scope, Value value) {
    Node loop = source()[value];
    ir::Region& step = loop.regions[0];
    const auto operands = need(scope, loop.operands);
    if (!operands) return std::nullopt;
    const std::size_t skipped = step.parameters.size() - step.results.size();
    ValueSet extents;
    for (const Value variable : step.parameters)
      extents.insert(source()[variable].extents().begin(), source()[variable].extents().end());
    Arguments fixed(step.parameters.size());
    for (std::size_t k = 1; k < fixed.size(); ++k) {
      if (extents.contains(step.parameters[k]) || step.results[k - skipped] == step.parameters[k])
        fixed[k] = (*operands)[k];
    }

    Scope body = scope;
    for (Arguments supposed; supposed != fixed;) {
      supposed = fixed;
      body = enter(scope, value, 0, supposed);
      for (std::size_t k = 1; k < fixed.size(); ++k) {
        if (!fixed[k]) continue;
        const auto next = need(body, step.results[k - skipped]);
        if (!next) return std::nullopt;
        if (next != fixed[k]) fixed[k].reset();
      }
    }

    std::vector<bool> changes(step.results.size(), true);
    for (std::size_t k = fixed.size(); k-- > 1;) {
      if (!fixed[k]) continue;
      changes[k - skipped] = false;
      const auto at = static_cast<std::ptrdiff_t>(k);
      loop.operands.erase(loop.operands.begin() + at);
      step.parameters.erase(step.parameters.begin() + at);
      step.results.erase(step.results.begin() + at - static_cast<std::ptrdiff_t>(skipped));
    }
    const auto copy = rebuild(scope, value, loop, {&body, 1});
    if (copy) changing_state_[*copy] = std::move(changes);
    return copy;
  }

  std::optional<Value> rewrite_state(Scope scope, Value value) {
    Node project = source()[value];
    const auto loop = need(scope, project.operands[0]);
    if (!loop) return std::nullopt;
    const std::vector<bool>& changes = changing_state_.at(*loop);
    const std::size_t result = project.as<ir::Project>().result;
    if (!changes[result])
      return need(scope, std::span(source()[project.operands[0]].operands).last(changes.size())[result]);
    const auto earlier = std::count(changes.begin(), changes.begin() + static_cast<std::ptrdiff_t>(result), true);
    project.kind = ir::Project{static_cast<std::size_t>(earlier)};
    return rebuild(scope, value, project);
  }

  const ValueSet& preconditions_;
  const Request& request_;
  std::unordered_map<Value, std::vector<bool>> changing_state_;
};

/// Sets of extents that are equal, each led by a constant if it has one.
class EqualExtents {
 public:
  explicit EqualExtents(const ir::Graph& graph) : graph_(graph) {}

  void assume(Value condition) {
    const Node& node = graph_[condition];
    if (node.applies(ir::Op::logical_and)) {
      for (const Value part : node.operands) assume(part);
    } else if (node.applies(ir::Op::equal) && is_extent(node.operands[0]) && is_extent(node.operands[1])) {
      Value kept = leader(node.operands[0]);
      Value led = leader(node.operands[1]);
      if (std::pair(!graph_.known(led), led) < std::pair(!graph_.known(kept), kept)) std::swap(kept, led);
      if (kept != led && !graph_.known(led)) leaders_[led] = kept;
    }
  }

  [[nodiscard]] Value leader(Value extent) const {
    for (auto next = leaders_.find(extent); next != leaders_.end(); next = leaders_.find(extent)) extent = next->second;
    return extent;
  }

 private:
  [[nodiscard]] bool is_extent(Value value) const {
    return graph_.known(value) >= 0 || (graph_[value].is<ir::Argument>() && graph_[value].as<ir::Argument>().is_extent);
  }

  const ir::Graph& graph_;
  std::unordered_map<Value, Value> leaders_;
};

void throw_if_it_fails(const ir::Graph& graph, Value requirement) {
  const Node& check = graph[requirement];
  if (!check.is<ir::Check>() || graph.known(check.operands[0]) != 0) return;
  ir::Site site = check.as<ir::Check>().site;
  std::vector<Index> details;
  std::size_t place = site.message.find("{}");
  for (const Value detail : std::span(check.operands).subspan(2)) {
    if (place == std::string::npos) break;
    if (const auto known = graph.known(detail)) {
      details.push_back(*known);
    } else {
      site.message.replace(place, 2, 1, '?');
    }
    place = site.message.find("{}", place + 1);
  }
  ir::raise(site, details);
}

}  // namespace

ir::Program bind_sizes(const ir::Program& program, const Request& request) {
  ir::Program bound;
  ir::Graph& graph = bound.graph;
  const ValueSet preconditions = find_preconditions(program);

  // The preconditions themselves must not assume what they check.
  Binder checker(program.graph, graph, preconditions, request);
  auto sizes = request.sizes.begin();
  for (const ir::PortValues& parameter : program.parameters) {
    for (std::size_t axis = 0; axis < parameter.extents.size(); ++axis) {
      if (sizes->at(axis) != dynamic) checker.replace(parameter.extents[axis], graph.index(sizes->at(axis)));
    }
    if (!parameter.extents.empty()) ++sizes;
  }
  EqualExtents equal(graph);
  for (const Value requirement : program.requirements) {
    if (!preconditions.contains(requirement)) continue;
    Node check = program.graph[requirement];
    check.operands = checker(check.operands);
    equal.assume(check.operands[0]);
    bound.requirements.push_back(simplified(graph, std::move(check)));
  }

  Binder binder(program.graph, graph, preconditions, request);
  for (const ir::PortValues& parameter : program.parameters) {
    for (const Value extent : parameter.extents) binder.replace(extent, equal.leader(checker(extent)));
  }
  copy_interface(program, bound, [&](Value value) { return binder(value); });
  for (const Value requirement : bound.requirements) throw_if_it_fails(graph, requirement);
  return bound;
}

}  // namespace kiln::passes

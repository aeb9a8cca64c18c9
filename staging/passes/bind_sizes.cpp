// Makes known sizes constants, and extents that must be equal one value. For `xs * ys`, specialised for 100 `xs`:
//
//   k = check(n == m, n);  generate [k] { ... }     becomes     require check(100 == m);  generate [100] { ... }
//
// A check of shapes that the arguments alone decide is a *precondition*. The host makes it before any kernel runs, so
// the rest of the program may assume it. If the sizes make it fail for certain, this pass throws its `ShapeError`.
//
// The pass also takes out of a loop's state whatever the loop never changes, above all the extents of its arrays, which
// then are constants too. It decides which libraries are usable, and drops unwanted checks for faults.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

using ValueSet = std::unordered_set<Value>;

/// The requirements that the arguments' extents and scalars decide.
ValueSet find_preconditions(const ir::Program& program) {
  const ValueSet required(program.requirements.begin(), program.requirements.end());
  ValueSet early;
  ValueSet preconditions;
  for (const Value value : program.graph.reachable(program.requirements)) {
    const Node& node = program.graph[value];
    const bool simple = node.is<ir::Constant, ir::Argument, ir::Apply>() || required.contains(value);
    if (!simple || !std::ranges::all_of(node.operands, [&](Value x) { return early.contains(x); })) continue;
    early.insert(value);
    if (node.is<ir::Check>()) preconditions.insert(value);
  }
  return preconditions;
}

class Binder : public simplify::Rewriter {
 public:
  Binder(const Graph& source, Graph& target, const ValueSet& preconditions, const Request& request)
      : Rewriter(source, target), preconditions_(preconditions), request_(request) {}

 private:
  std::optional<Value> rewrite(Scope scope, Value value) override {
    const Node& node = source()[value];
    if (node.is<ir::Check>()) {
      const bool unwanted = !request_.checks && node.as<ir::Check>().site.kind == ir::Site::Kind::fault;
      if (unwanted || preconditions_.contains(value)) return need(scope, as_check(node).value);
    }
    if (node.is<ir::Usable>()) return target().boolean(request_.can_use(node.as<ir::Usable>().library));
    if (node.is<ir::For, ir::While>()) return rewrite_loop(scope, value);
    if (source().maker_of<ir::For, ir::While>(value) != nullptr) return rewrite_state(scope, value);
    const auto copy = Rewriter::rewrite(scope, value);
    return copy ? std::optional(original_of(*copy)) : std::nullopt;
  }

  /// Once extents are known to be equal, an array may turn out to be a plain copy of another.
  [[nodiscard]] Value original_of(Value array) const {
    const Node* const generate = target().maker_of<ir::Generate>(array);
    const Values copied = generate != nullptr ? target().copied_by(as_collective(*generate).element) : Values{};
    return copied.empty() ? array : copied[as_project(target()[array]).result];
  }

  /// Whether a value of a loop's state only keeps the greatest or the least of some extent.
  [[nodiscard]] bool tracks_extreme(Value variable, Value next) const {
    const Node& node = source()[next];
    return node.type.scalar == ScalarType::i64 && (node.applies(Op::min) || node.applies(Op::max)) &&
           as_binary(node).left == variable;
  }

  /// Supposes that the extents of the state keep their initial values, and copies the step. If one then comes out
  /// different, it tries again without supposing that of it.
  ///
  /// The loop's operands and the step's parameters correspond one to one. The first of them, a count or a condition,
  /// always stays. The step has no result for a counter.
  std::optional<Value> rewrite_loop(Scope scope, Value value) {
    Node loop = source()[value];
    ir::Region& step = as_loop(loop).step;
    const auto operands = need(scope, loop.operands);
    if (!operands) return std::nullopt;
    const std::size_t skipped = step.parameters.size() - step.results.size();
    ValueSet extents;
    for (const Value variable : step.parameters)
      extents.insert(source()[variable].extents().begin(), source()[variable].extents().end());
    Arguments fixed(step.parameters.size());
    for (std::size_t k = 1; k < fixed.size(); ++k) {
      const Value variable = step.parameters[k];
      const Value next = step.results[k - skipped];
      if (extents.contains(variable) || next == variable || tracks_extreme(variable, next)) fixed[k] = (*operands)[k];
    }

    Scope body = scope;
    for (Arguments supposed; supposed != fixed;) {
      supposed = fixed;
      body = enter(scope, value, as_loop(source()[value]).step, supposed);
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
    const auto [original, result] = as_project(source()[value]);
    const auto loop = need(scope, original);
    if (!loop) return std::nullopt;
    const std::vector<bool>& changes = changing_state_.at(*loop);
    if (!changes[result]) return need(scope, as_loop(source()[original]).initial[result]);
    const auto earlier = std::count(changes.begin(), changes.begin() + static_cast<std::ptrdiff_t>(result), true);
    project.kind = ir::Project{static_cast<std::size_t>(earlier)};
    return rebuild(scope, value, project);
  }

  const ValueSet& preconditions_;
  const Request& request_;
  std::unordered_map<Value, std::vector<bool>> changing_state_;
};

/// Sets of extents that are equal. Each set is stood for by its *leader*, which is a constant if it has one.
class EqualExtents {
 public:
  explicit EqualExtents(const Graph& graph) : graph_(graph) {}

  void assume(Value condition) {
    const Node& node = graph_[condition];
    if (node.applies(Op::logical_and)) {
      for (const Value part : node.operands) assume(part);
    } else if (node.applies(Op::equal) && is_extent(as_binary(node).left) && is_extent(as_binary(node).right)) {
      Value kept = leader(as_binary(node).left);
      Value led = leader(as_binary(node).right);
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

  const Graph& graph_;
  std::unordered_map<Value, Value> leaders_;
};

}  // namespace

ir::Program bind_sizes(const ir::Program& program, const Request& request) {
  ir::Program bound;
  Graph& graph = bound.graph;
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
    equal.assume(as_check(check).condition);
    bound.requirements.push_back(simplify::Builder(graph).add(std::move(check)));
  }

  Binder binder(program.graph, graph, preconditions, request);
  for (const ir::PortValues& parameter : program.parameters) {
    for (const Value extent : parameter.extents) binder.replace(extent, equal.leader(checker(extent)));
  }
  copy_interface(program, bound, [&](Value value) { return binder(value); });
  for (const Value requirement : bound.requirements) ir::raise_if_certain(graph, requirement);
  return bound;
}

}  // namespace kiln::passes

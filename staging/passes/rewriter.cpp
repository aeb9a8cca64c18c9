#include "staging/passes/rewriter.hpp"

#include <algorithm>

#include "staging/passes/algebra.hpp"

namespace kiln::passes {

using ir::Node;
using ir::Op;
using ir::Value;
using ir::Values;

Rewriter::Rewriter(const ir::Graph& source, ir::Graph& target) : source_(source), target_(target), scopes_(1) {
  scopes_[0].guard = target.boolean(true);
}

Value Rewriter::operator()(Value value) { return finish(Scope::outermost, {&value, 1})[0]; }

Values Rewriter::operator()(std::span<const Value> values) { return finish(Scope::outermost, values); }

void Rewriter::replace(Value value, Value copy) { at(Scope::outermost).copies[value] = copy; }

Values Rewriter::instantiate(Value node, std::size_t region, const Values& arguments) {
  const Scope scope = enter(Scope::outermost, node, region, {arguments.begin(), arguments.end()});
  return finish(scope, source_[node].regions[region].results);
}

ir::Region Rewriter::copy_region(Value node, std::size_t region) {
  const Scope scope = enter(Scope::outermost, node, region);
  const ir::Region& original = source_[node].regions[region];
  Values parameters = finish(scope, original.parameters);
  return {std::move(parameters), finish(scope, original.results)};
}

Values Rewriter::finish(Scope scope, std::span<const Value> values) {
  while (true) {
    if (auto copies = need(scope, values)) return std::move(*copies);
    while (!pending_.empty()) {
      const auto [home, value] = pending_.back();
      if (at(home).copies.contains(value)) {
        pending_.pop_back();
      } else if (const auto copy = rewrite(home, value)) {
        at(home).copies.emplace(value, *copy);
      }
    }
  }
}

Rewriter::Scope Rewriter::owner(Scope scope, Value value) {
  while (scope != Scope::outermost && !source_.depends_on(value, at(scope).parameters)) scope = at(scope).parent;
  return scope;
}

std::optional<Value> Rewriter::need(Scope scope, Value value) {
  const Scope home = owner(scope, value);
  if (const auto copy = at(home).copies.find(value); copy != at(home).copies.end()) return copy->second;
  pending_.emplace_back(home, value);
  return std::nullopt;
}

std::optional<Values> Rewriter::need(Scope scope, std::span<const Value> values) {
  // Backwards, so that the first is on top of the stack, and copies keep the order of the source.
  Values copies(values.size());
  bool complete = true;
  for (std::size_t k = values.size(); k-- > 0;) {
    const auto copy = need(scope, values[k]);
    complete = complete && copy;
    copies[k] = copy.value_or(Value{});
  }
  return complete ? std::optional(std::move(copies)) : std::nullopt;
}

Rewriter::Scope Rewriter::enter(Scope scope, Value node, std::size_t region, const Arguments& arguments,
                                std::optional<Value> guard) {
  const Scope parent = owner(scope, node);
  const Value whole_guard = guard ? apply(target_, Op::logical_and, {at(parent).guard, *guard}) : at(parent).guard;
  const auto [entry, is_new] =
      entered_.try_emplace({parent, node, region, arguments, whole_guard}, static_cast<Scope>(scopes_.size()));
  if (is_new) {
    Bindings& bindings =
        scopes_.emplace_back(Bindings{parent, source_[node].regions[region].parameters, whole_guard, {}});
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (const auto& argument = arguments[k]) bindings.copies.emplace(bindings.parameters[k], *argument);
    }
  }
  return entry->second;
}

std::optional<Value> Rewriter::rebuild(Scope scope, Value value, const Node& node, std::span<const Scope> inner) {
  auto operands = need(scope, node.operands);
  if (!operands) return std::nullopt;
  if (node.is<ir::Counter>()) return target_.counter(guarded_count(scope, node.operands[0], operands->front()));
  if (node.is<ir::Variable>()) return target_.variable(node.type.scalar, std::move(*operands));

  std::vector<ir::Region> regions;
  for (std::size_t k = 0; k < node.regions.size(); ++k) {
    const Scope body = inner.empty() ? enter(scope, value, k) : inner[k];
    auto parameters = need(body, node.regions[k].parameters);
    auto results = parameters ? need(body, node.regions[k].results) : std::nullopt;
    if (!parameters || !results) return std::nullopt;
    regions.push_back({std::move(*parameters), std::move(*results)});
  }
  Node copy = {node.kind, node.type, std::move(*operands), std::move(regions), node.location};
  apply_guard(scope, copy);
  if (node.is<ir::Read, ir::Load>()) {
    const auto address = std::span(copy.operands).subspan(node.is<ir::Read>() ? 1 : 0);
    address[0] = access_guard(scope, node, address);
  }
  return simplified(target_, std::move(copy));
}

Value Rewriter::access_guard(Scope scope, const Node& access, std::span<const Value> copies) {
  Value guard = copies[0];
  const auto keep = [&](Value variable) {
    if (!target_[variable].is<ir::Counter>()) return;
    const Value extent = target_.extent_of(variable);
    const auto uses_it = [&](Value copy) { return target_.depends_on(copy, variable); };
    if (target_.bounds(extent).high > 0 && std::ranges::any_of(copies, uses_it)) return;
    guard = apply(target_, Op::logical_and, {guard, apply(target_, Op::less, {target_.index(0), extent})});
  };
  for (const Value operand : std::span(access.operands).subspan(access.is<ir::Read>() ? 1 : 0)) {
    for (const Value variable : source_.free_variables(operand)) {
      const auto& made = at(owner(scope, variable)).copies;
      const auto copy = made.find(variable);
      if (copy != made.end()) std::ranges::for_each(target_.free_variables(copy->second), keep);
    }
  }
  return guard;
}

void Rewriter::apply_guard(Scope scope, Node& copy) {
  const Value guard = at(scope).guard;
  if (target_.known(guard) == 1) return;
  if (copy.is<ir::Read, ir::Call, ir::Load, ir::While, ir::Report>()) {
    Value& condition = copy.operands[copy.is<ir::Read, ir::Call>() ? 1 : 0];
    condition = apply(target_, Op::logical_and, {guard, condition});
  } else if (copy.is<ir::Fold, ir::For>()) {
    const std::size_t axes = copy.is<ir::For>() ? 1 : copy.regions[0].parameters.size();
    for (std::size_t axis = 0; axis < axes; ++axis)
      copy.operands[axis] = target_.extent_of(copy.regions[0].parameters[axis]);
  }
}

// A count that was computed from an index out of range could be vast.
Value Rewriter::guarded_count(Scope scope, Value original, Value copy) {
  if (source_.free_variables(original).empty()) return copy;
  return apply(target_, Op::select, {at(scope).guard, copy, target_.index(0)});
}

std::optional<Value> Rewriter::inline_read(Scope scope, const Node& read) {
  const auto operands = need(scope, std::span(read.operands).subspan(1));
  if (!operands) return std::nullopt;
  const Node& project = source_[read.operands[0]];
  const Value generate = project.operands[0];
  const Value guard = apply(target_, Op::logical_and, {at(scope).guard, access_guard(scope, read, *operands)});
  const Scope body = enter(scope, generate, 0, {operands->begin() + 1, operands->end()}, guard);
  const auto element = need(body, source_[generate].regions[0].results[project.as<ir::Project>().result]);
  if (!element) return std::nullopt;
  return apply(target_, Op::select, {operands->front(), *element, target_.constant(read.type.scalar, 0)});
}

namespace {

class Substitution : public Rewriter {
 public:
  Substitution(ir::Graph& graph, std::span<const Value> from) : Rewriter(graph, graph) {
    for (const Value value : from) {
      const Values& free = graph.free_variables(value);
      replaces_closed_value_ = replaces_closed_value_ || free.empty();
      if (!free.empty()) variables_.push_back(free.back());
    }
    std::sort(variables_.begin(), variables_.end());
    variables_.erase(std::unique(variables_.begin(), variables_.end()), variables_.end());
  }

 private:
  std::optional<Value> rewrite(Scope scope, Value value) override {
    const bool untouched = source()[value].is<ir::Counter, ir::Variable>() ||
                           (!replaces_closed_value_ && !source().depends_on(value, variables_));
    return scope == Scope::outermost && untouched ? value : Rewriter::rewrite(scope, value);
  }

  Values variables_;  ///< Whatever uses a replaced value uses one of these.
  bool replaces_closed_value_ = false;
};

}  // namespace

Values substitute(ir::Graph& graph, std::span<const Value> values, std::span<const Value> from,
                  std::span<const Value> to) {
  Substitution substitution(graph, from);
  for (std::size_t k = 0; k < from.size(); ++k) substitution.replace(from[k], to[k]);
  return substitution(values);
}

}  // namespace kiln::passes

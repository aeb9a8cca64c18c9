#include "staging/simplify/rewriter.hpp"

#include <algorithm>
#include <range/v3/view/zip.hpp>

namespace kiln::simplify {

Rewriter::Rewriter(const Graph& source, Graph& target) : source_(source), builder_(target), scopes_(1) {
  at(Scope::outermost).guard = target.boolean(true);
}

Values Rewriter::instantiate(const ir::Region& region, const Values& arguments) {
  const Scope scope = open(Scope::outermost, region, {arguments.begin(), arguments.end()}, at(Scope::outermost).guard);
  return finish(scope, region.results);
}

ir::Region Rewriter::copy_region(const ir::Region& region) {
  const Scope scope = open(Scope::outermost, region, {}, at(Scope::outermost).guard);
  return {finish(scope, region.parameters), finish(scope, region.results)};
}

Values Rewriter::finish(Scope scope, Span values) {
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

std::optional<Values> Rewriter::need(Scope scope, Span values) {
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

Rewriter::Scope Rewriter::enter(Scope scope, Value node, const ir::Region& region, const Arguments& arguments,
                                std::optional<Value> guard) {
  const Scope parent = owner(scope, node);
  return open(parent, region, arguments, guard ? builder_.both(at(parent).guard, *guard) : at(parent).guard);
}

Rewriter::Scope Rewriter::open(Scope parent, const ir::Region& region, const Arguments& arguments, Value guard) {
  const auto [entry, is_new] = opened_.try_emplace({parent, &region, arguments, guard}, Scope{scopes_.size()});
  if (is_new) {
    Bindings& bindings = scopes_.emplace_back(Bindings{parent, region.parameters, guard, {}});
    for (const auto& [parameter, argument] : ranges::views::zip(region.parameters, arguments)) {
      if (argument) bindings.copies.emplace(parameter, *argument);
    }
  }
  return entry->second;
}

std::optional<Value> Rewriter::rebuild(Scope scope, Value value, const Node& node, std::span<const Scope> inner) {
  auto operands = need(scope, node.operands);
  if (!operands) return std::nullopt;
  std::vector<ir::Region> regions;
  for (std::size_t k = 0; k < node.regions.size(); ++k) {
    const Scope body = inner.empty() ? enter(scope, value, source_[value].regions[k]) : inner[k];
    auto parameters = need(body, node.regions[k].parameters);
    auto results = parameters ? need(body, node.regions[k].results) : std::nullopt;
    if (!parameters || !results) return std::nullopt;
    regions.push_back({std::move(*parameters), std::move(*results)});
  }
  Node copy = {node.kind, node.type, std::move(*operands), std::move(regions), node.location};
  // An extent that is the same for all elements was not computed from an index out of range, and needs no guard.
  const bool is_safe = node.is<ir::Counter>() && source_.free_variables(source_.extent_of(value)).empty();
  if (!is_safe && target().known(at(scope).guard) != 1) apply_guard(at(scope).guard, copy);
  if (node.is<ir::Read>()) as_read(copy).guard = access_guard(scope, node, ir::address_of(copy));
  if (node.is<ir::Load>()) as_load(copy).guard = access_guard(scope, node, ir::address_of(copy));
  return builder_.add_copy(std::move(copy));
}

Value Rewriter::access_guard(Scope scope, const Node& access, Span copies) {
  Value guard = copies.front();
  const auto ask_if_lost = [&](Value variable) {
    if (!target()[variable].is<ir::Counter>()) return;
    const Value extent = target().extent_of(variable);
    const auto uses_it = [&](Value copy) { return target().depends_on(copy, variable); };
    if (target().bounds(extent).high > 0 && std::ranges::any_of(copies, uses_it)) return;
    guard = builder_.both(guard, builder_.less(builder_.index(0), extent));
  };
  for (const Value operand : ir::address_of(access)) {
    for (const Value variable : source_.free_variables(operand)) {
      const auto& made = at(owner(scope, variable)).copies;
      const auto copy = made.find(variable);
      if (copy != made.end()) std::ranges::for_each(target().free_variables(copy->second), ask_if_lost);
    }
  }
  return guard;
}

/// An element function that is inlined at a guarded read may be given indices that are out of range. So where the guard
/// is false, each of its nodes that could then do harm is made to do nothing.
void Rewriter::apply_guard(Value guard, Node& copy) {
  const auto restrict = [&](Value& condition) { condition = builder_.both(guard, condition); };
  ir::match(
      copy, [&](const ir::Read&) { restrict(as_read(copy).guard); },
      [&](const ir::Load&) { restrict(as_load(copy).guard); }, [&](const ir::Call&) { restrict(as_call(copy).guard); },
      [&](const ir::While&) { restrict(as_while(copy).starts); },
      [&](const ir::Report&) { restrict(as_report(copy).failed); },
      // A count that comes from such an index could be vast. A fold or a loop takes the one that its counter was given.
      [&](const ir::Counter&) { as_unary(copy).operand = builder_.zero_unless(guard, as_unary(copy).operand); },
      [&](const ir::For&) { as_for(copy).count = target().extent_of(as_for(copy).counter); },
      [&](const ir::Fold&) {
        const auto [extents, element] = as_collective(copy);
        std::ranges::copy(target().extents_of(element.parameters), extents.begin());
      },
      [](ir::AnyOf<ir::Constant, ir::Argument, ir::Literal, ir::Variable, ir::Apply, ir::Check, ir::Project, ir::Cond,
                   ir::Function, ir::Usable>) {},
      // These are never left inside an element function that is inlined.
      [](ir::AnyOf<ir::Generate, ir::Scan, ir::SegmentedFold, ir::Permute, ir::Filter, ir::Sort, ir::Contraction,
                   ir::LibraryCall, ir::Print, ir::Store, ir::Hint>) {});
}

std::optional<Value> Rewriter::inline_read(Scope scope, const Node& read) {
  const auto address = need(scope, ir::address_of(read));
  if (!address) return std::nullopt;
  const auto [generate, field] = as_project(source_[as_read(read).array]);
  const ir::Region& element = as_collective(source_[generate]).element;
  const Value guard = builder_.both(at(scope).guard, access_guard(scope, read, *address));
  const auto value =
      need(enter(scope, generate, element, {address->begin() + 1, address->end()}, guard), element.results[field]);
  return value ? std::optional(builder_.zero_unless(address->front(), *value)) : std::nullopt;
}

namespace {

class Substitution : public Rewriter {
 public:
  Substitution(Graph& graph, Span from) : Rewriter(graph, graph) {
    for (const Value value : from) {
      const Values& free = graph.free_variables(value);
      replaces_closed_value_ = replaces_closed_value_ || free.empty();
      if (!free.empty()) variables_.push_back(free.back());
    }
    ir::sort_uniquely(variables_);
  }

 private:
  std::optional<Value> rewrite(Scope scope, Value value) override {
    const bool untouched = source()[value].is<ir::Counter, ir::Variable>() ||
                           (!replaces_closed_value_ && !source().depends_on(value, variables_));
    return scope == Scope::outermost && untouched ? value : Rewriter::rewrite(scope, value);
  }

  /// Whatever uses a replaced value uses one of these, unless some replaced value has no variables.
  Values variables_;
  bool replaces_closed_value_ = false;
};

}  // namespace

Values substitute(Graph& graph, Span values, Span from, Span to) {
  Substitution substitution(graph, from);
  for (const auto& [old, fresh] : ranges::views::zip(from, to)) substitution.replace(old, fresh);
  return substitution(values);
}

}  // namespace kiln::simplify

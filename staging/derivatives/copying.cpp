#include "staging/derivatives/copying.hpp"

#include <algorithm>
#include <range/v3/view/reverse.hpp>
#include <range/v3/view/zip.hpp>

#include "staging/trace/shapes.hpp"

namespace kiln::trace::derivatives {
namespace {

/// Makes a node do nothing where the guard is false.
void restrict_node(const Builder& b, Value guard, Node& node) {
  const auto restrict = [&](Value& condition) { condition = b.both(guard, condition); };
  if (node.is<ir::Read>()) restrict(as_read(node).guard);
  if (node.is<ir::Call>()) restrict(as_call(node).guard);
  if (node.is<ir::While>()) restrict(as_while(node).starts);
  if (node.is<ir::SegmentedFold>()) restrict(as_segmented_fold(node).guard);
  if (node.is<ir::Counter>()) as_unary(node).operand = b.zero_unless(guard, as_unary(node).operand);
}

/// A node's first operands repeat the extents of its regions' counters.
void follow_counters(const Graph& graph, Node& node) {
  auto next = node.operands.begin();
  for (const Region& region : node.regions) {
    for (const Value parameter : region.parameters) {
      if (graph[parameter].is<ir::Counter>()) *next++ = graph.extent_of(parameter);
    }
  }
}

}  // namespace

Value Copy::replace_results(Value node, Values results) {
  results_[node] = std::move(results);
  return node;
}

void Copy::run(Span roots, const std::function<bool(Value)>& changes, const Rule& rule) {
  const Graph& graph = b_.graph();
  // A node that is copied gets new parameters, so whatever uses those is copied too.
  std::unordered_set<Value> renamed;
  const auto is_renamed = [&](Value variable) { return renamed.contains(variable); };
  Values copied;
  ir::walk(roots, [&](Value value, const auto& visit) {
    if (copies_.contains(value) || (!changes(value) && std::ranges::none_of(graph.free_variables(value), is_renamed)))
      return;
    copied.push_back(value);
    graph[value].for_each_use(visit);
    for (const Region& region : graph[value].regions) {
      renamed.insert(region.parameters.begin(), region.parameters.end());
      std::ranges::for_each(region.parameters, visit);
    }
  });
  for (const Value value : ranges::views::reverse(copied)) {
    if (copies_.contains(value)) continue;
    Node node = graph[value];
    if (node.is<ir::Project>() && results_.contains(as_project(node).whole)) {
      copies_[value] = results_.at(as_project(node).whole).at(as_project(node).result);
      continue;
    }
    node.operands = (*this)(node.operands);
    for (Region& region : node.regions) region = {(*this)(region.parameters), (*this)(region.results)};
    const std::optional<Value> decided = rule(value, node);
    copies_[value] = decided ? *decided : b_.add_copy(std::move(node));
  }
}

Value Copy::operator()(Value value) const {
  const auto copy = copies_.find(value);
  return copy == copies_.end() ? value : copy->second;
}

Values Copy::operator()(Span values) const {
  return each(values, [&](Value value) { return (*this)(value); });
}

std::unordered_set<Value> users_of(const Graph& graph, Span roots, Span seeds,
                                   const std::function<bool(Value)>& stops) {
  std::unordered_set<Value> users(seeds.begin(), seeds.end());
  if (seeds.empty()) return users;
  const Value first = std::ranges::min(seeds);
  const Values later = ir::walk(roots, [&](Value value, const auto& visit) {
    if (value > first && !stops(value)) graph[value].for_each_use(visit);
  });
  for (const Value value : later) {
    if (graph[value].is<ir::Counter, ir::Variable>()) continue;
    graph[value].for_each_use([&](Value used) {
      if (users.contains(used) && !stops(value)) users.insert(value);
    });
  }
  return users;
}

Bindings bound(Span parameters, Span values, std::optional<Value> valid) {
  Bindings bindings;
  for (const auto& [parameter, value] : ranges::views::zip(parameters, values))
    bindings.push_back({parameter, value, valid});
  return bindings;
}

Value validity_for(const Builder& b, Value value, const Bindings& bindings) {
  Values conditions;
  for (const Binding& binding : bindings) {
    if (binding.valid && b.graph().depends_on(value, binding.parameter) &&
        std::ranges::count(conditions, *binding.valid) == 0)
      conditions.push_back(*binding.valid);
  }
  Value all = b.boolean(true);
  for (const Value condition : conditions) all = b.both(all, condition);
  return all;
}

Values instantiate(const Builder& b, Span values, const Bindings& bindings) {
  const Graph& graph = b.graph();
  Copy copy(b);
  for (const Binding& binding : bindings) copy.replace(binding.parameter, binding.value);
  const Values parameters = each(bindings, [](const Binding& binding) { return binding.parameter; });
  const auto guard = [&](Value original, Node& node) -> std::optional<Value> {
    if (node.is<ir::Apply, ir::Project>()) return std::nullopt;
    restrict_node(b, validity_for(b, original, bindings), node);
    follow_counters(graph, node);
    if (node.is<ir::Contraction>()) {
      for (auto&& [old, extent] :
           ranges::views::zip(as_contraction(graph[original]).extents, as_contraction(node).extents))
        extent = b.zero_unless(validity_for(b, old, bindings), extent);
    }
    if (auto* permute = std::get_if<ir::Permute>(&node.kind)) {
      const Value valid = validity_for(b, as_permute(graph[original]).position, bindings);
      as_permute(node).position = b.select(valid, as_permute(node).position, b.index(-1));
      permute->distinct = permute->distinct && graph.known(valid) == 1;
    }
    return std::nullopt;
  };
  copy.run(values, [&](Value value) { return graph.depends_on(value, parameters); }, guard);
  return copy(values);
}

Value instantiate(const Builder& b, Value value, const Bindings& bindings) {
  return instantiate(b, Values{value}, bindings).front();
}

Region renewed(const Builder& b, const Region& region) {
  Bindings bindings;
  Values fresh;
  for (const Value parameter : region.parameters) {
    Node node = b.graph()[parameter];
    if (!node.operands.empty()) node.operands = instantiate(b, node.operands, bindings);
    bindings.push_back({parameter, fresh.emplace_back(b.add_copy(std::move(node)))});
  }
  return {fresh, instantiate(b, region.results, bindings)};
}

Value add_renewed(const Builder& b, Node node) {
  for (Region& region : node.regions) region = renewed(b, region);
  return b.add(std::move(node));
}

Value zeros_like(const Builder& b, Value x) {
  return tabulated(b, shape_of(b, x), [&](const Values& /*at*/) { return b.zero(b.type_of(x)); });
}

Value variable_like(const Builder& b, Value x) { return b.graph().variable(b.type_of(x), shape_of(b, x)); }

Value result_like(const Builder& b, Value node, std::size_t k, Value x) {
  return b.graph().project(node, k, b.type_of(x), shape_of(b, x));
}

Value tabulated(const Builder& b, const Values& extents, const std::function<Value(const Values&)>& f) {
  return b.generate(extents, [&](const Values& at) { return Values{f(at)}; }).fields.front();
}

Value element_at(const Builder& b, Value x, const Values& at, std::optional<Value> guard) {
  const Value exists = b.both(guard.value_or(b.boolean(true)), is_within(b, at, shape_of(b, x)));
  return at.empty() ? b.zero_unless(exists, x) : b.read(x, at, exists);
}

Value fitted(const Builder& b, Value x, const Values& extents) {
  if (std::ranges::equal(b.graph()[x].extents(), extents)) return x;
  return tabulated(b, extents, [&](const Values& at) { return element_at(b, x, at); });
}

Values tabulated(const Builder& b, const Region& element) {
  const auto at = [&](const Values& indices) {
    return instantiate(b, element.results, bound(element.parameters, indices));
  };
  return b.generate(b.graph().extents_of(element.parameters), at).fields;
}

Values reduced(const Builder& b, Op op, const Region& element) {
  const Values zeros = each(element.results, [&](Value x) { return b.zero(b.type_of(x)); });
  const Region combine = b.combine(zeros, [&](const Values& x, const Values& y) {
    return each(ranges::views::zip(x, y), [&](const auto& sides) { return b.apply(op, {sides.first, sides.second}); });
  });
  return b.fold({.commutative = true}, element, zeros, combine);
}

Values element_counters(const Builder& b, Value value) {
  Values counters = b.graph().free_variables(value);
  std::erase_if(counters,
                [&](Value x) { return !b.graph()[x].is<ir::Counter>() || b.tracer().loop_counters.contains(x); });
  return counters;
}

Value longest(const Builder& b, Value count, Span counters) {
  for (const Value counter : ranges::views::reverse(counters)) {
    if (b.graph().depends_on(count, counter)) count = reduced(b, Op::max, renewed(b, {{counter}, {count}})).front();
  }
  return count;
}

}  // namespace kiln::trace::derivatives

#include "staging/derivatives/forward.hpp"

#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/derivatives/hints.hpp"
#include "staging/derivatives/libraries.hpp"
#include "staging/derivatives/partials.hpp"
#include "staging/derivatives/reverse.hpp"
#include "staging/fft/transforms.hpp"
#include "staging/ir/fields.hpp"

namespace kiln::trace::derivatives {

void Forward::seed(Value value, std::optional<Value> tangent) {
  active_.declare(value, tangent.has_value());
  if (tangent) tangents_[value] = fitted(b_, *tangent, shape_of(b_, value));
}

Values Forward::tangents(Span values) {
  for (const Value value : active_.analyse(values)) visit(value);
  return each(values, [&](Value value) { return tangent(value); });
}

Value Forward::tangent(Value value) {
  if (!active_(value)) return zeros_like(b_, value);
  if (!tangents_.contains(value) && graph_[value].is<ir::Variable>()) tangents_[value] = variable_like(b_, value);
  if (!tangents_.contains(value)) visit(value);  // The body of a call may share a node that is still to come.
  return tangents_.at(value);
}

void Forward::visit(Value value) {
  if (tangents_.contains(value) || results_.contains(value) || twins_.contains(value)) return;
  const Node& node = graph_[value];
  b_.move_to(node.location);
  const auto give = [&](Value tangent) { tangents_[value] = tangent; };
  const auto give_all = [&](Values tangents) { results_[value] = std::move(tangents); };
  ir::match(
      node, [&](const ir::Apply&) { give(of_application(value)); },
      [&](const ir::Read&) { give(b_.read(tangent(as_read(node).array), as_read(node).indices, as_read(node).guard)); },
      [&](const ir::Check&) { give(tangent(as_check(node).value)); },
      [&](const ir::Project&) { give(of_result(value)); },
      [&](ir::AnyOf<ir::Collective, ir::Loop>) { twins_[value] = twin_of(value); },
      [&](const ir::Cond&) { give_all(of_branch(node)); },
      [&](const ir::Call&) { give_all(tangents(inlined_call(b_, node))); },
      [&](const ir::Contraction&) { give_all(of_contraction(node)); },
      [&](const ir::Hint&) { give_all(of_hint(node)); }, [&](const ir::LibraryCall&) { require_fallback(b_, node); },
      [](ir::AnyOf<ir::Leaf, ir::Function, ir::Usable, ir::Print, ir::Report, ir::Load, ir::Store>) {});
}

Value Forward::of_application(Value value) {
  const Node& node = graph_[value];
  if (node.applies(Op::select)) {
    const auto [condition, yes, no] = as_select(node);
    const Value first = tangent(yes);
    return yes == no ? first : b_.select(condition, first, tangent(no));
  }
  std::optional<Value> sum;
  for (std::size_t k = 0; k < node.operands.size(); ++k) {
    if (!active_(node.operands[k])) continue;
    if (const auto term = times_slope(b_, value, k, tangent(node.operands[k]), false))
      sum = sum ? b_.plus(*sum, *term) : *term;
  }
  return sum ? b_.cast(node.type.scalar, *sum) : b_.zero(node.type.scalar);
}

Value Forward::of_result(Value value) {
  const auto [whole, result] = as_project(graph_[value]);
  if (graph_[whole].is<ir::LibraryCall>()) return zeros_like(b_, value);  // The branch around it ignores this.
  visit(whole);
  if (results_.contains(whole)) return fitted(b_, results_.at(whole)[result], shape_of(b_, value));
  // A scan's totals follow its arrays.
  const auto& [twin, positions, width] = twins_.at(whole);
  return result_like(b_, twin, (result / positions.size() * width) + positions[result % positions.size()], value);
}

Forward::Twin Forward::twin_of(Value value) {
  const Node& node = graph_[value];
  const ir::Fields fields = fields_of(graph_, node);
  std::vector<std::size_t> moving;
  for (std::size_t k = 0; k < fields.count; ++k) {
    if (active_.of_field(value, k)) moving.push_back(k);
  }
  const auto tangents_in = [&](Span all) { return each(moving, [&](std::size_t k) { return tangent(all[k]); }); };
  const auto needs_values = [&](const ir::RegionFields& use) {
    if (use.copies == 0) return false;
    if (!use.gives || node.is<ir::While>()) return true;
    const Span variables = Span(use.region->parameters).last(use.copies * fields.count);
    return std::ranges::any_of(tangents_in(use.region->results),
                               [&](Value x) { return graph_.depends_on(x, variables); });
  };
  const bool keeps_values = std::ranges::any_of(fields.regions, needs_values);
  const auto widened = [&](Span all) {
    return joined(to_values(all.first(keeps_values ? fields.count : 0)), tangents_in(all));
  };

  Node twin = node;
  if (!fields.initial.empty()) {
    twin.operands.resize(twin.operands.size() - fields.count);
    append(twin.operands, widened(fields.initial));
  }
  for (auto&& [use, region] : ranges::views::zip(fields.regions, twin.regions)) {
    const auto& [parameters, results] = *use.region;
    const std::size_t own = parameters.size() - (use.copies * fields.count);
    region.parameters.resize(own);
    for (std::size_t copy = 0; copy < use.copies; ++copy)
      append(region.parameters, widened(Span(parameters).subspan(own + (copy * fields.count), fields.count)));
    if (use.gives) region.results = joined(widened(results), to_values(Span(results).subspan(fields.count)));
  }
  // Of tied operands `max` takes the first one's tangent, so the order has come to matter.
  if (auto* fold = std::get_if<ir::Fold>(&twin.kind)) fold->commutative = fold->commutative && !keeps_values;

  Twin made = {add_renewed(b_, std::move(twin)), std::vector<std::size_t>(fields.count),
               keeps_values ? fields.count : 0};
  for (const std::size_t k : moving) made.positions[k] = made.width++;
  return made;
}

Values Forward::of_branch(const Node& node) {
  const auto [condition, yes, no] = as_cond(node);
  if (const auto call = fourier_call(graph_, node)) {
    const PortValues rows = {call->rows.extents, tangents(call->rows.fields)};
    return fft::routine_of(b_, call->routine, rows, call->signal).fields;
  }
  if (graph_[condition].is<ir::Usable>()) return tangents(no.results);

  // The sides' arrays may differ in shape. Each result is as large as the side that is taken.
  const Values first = tangents(yes.results);
  const Values second = tangents(no.results);
  const bool selects = b_.scope().in_element && graph_.has_arrays(first);
  const Value twin = selects ? Value{} : b_.cond(condition, first, second);
  Values results;
  for (const auto& [x, y] : ranges::views::zip(first, second)) {
    const Values extents =
        shape_of(b_, x) == shape_of(b_, y) ? shape_of(b_, x) : b_.select(condition, shape_of(b_, x), shape_of(b_, y));
    const auto chosen = [&, &x = x, &y = y, condition = condition](const Values& at) {
      const Value own = element_at(b_, x, at);
      return b_.select(condition, own, element_at(b_, y, at));
    };
    results.push_back(selects ? tabulated(b_, extents, chosen)
                              : graph_.project(twin, results.size(), b_.type_of(x), extents));
  }
  return results;
}

Values Forward::of_contraction(const Node& node) {
  const auto parts = as_contraction(node);
  const auto product = [&](const Values& left, const Values& right) {
    return b_.contract(Builder::contraction(node.as<ir::Contraction>(), to_values(parts.extents), left, right));
  };
  std::vector<PortValues> terms;
  if (std::ranges::any_of(parts.left, std::cref(active_)))
    terms.push_back(product(tangents(parts.left), to_values(parts.right)));
  if (std::ranges::any_of(parts.right, std::cref(active_)))
    terms.push_back(product(to_values(parts.left), tangents(parts.right)));
  if (terms.size() == 1) return terms.front().fields;
  return each(ranges::views::zip(terms[0].fields, terms[1].fields), [&](const auto& pair) {
    return tabulated(b_, terms[0].extents, [&](const Values& at) {
      const Value first = b_.read(pair.first, at);
      return b_.plus(first, b_.read(pair.second, at));
    });
  });
}

Values Forward::of_hint(const Node& node) {
  const auto [role, given, sources] = as_hint(node);
  switch (role) {
    case ir::Hint::Role::product: {
      std::optional<Value> sum;
      for (const auto& [moving, other] : {std::pair(sources[0], sources[1]), std::pair(sources[1], sources[0])}) {
        if (!active_(moving)) continue;
        const Value term = doubly_protected_product(b_, tangent(moving), other);
        sum = sum ? b_.plus(*sum, term) : term;
      }
      return {sum.value()};
    }
    case ir::Hint::Role::checkpoint:
      return tangents(instantiate(b_, node.regions.front().results, bound(node.regions.front().parameters, sources)));
    case ir::Hint::Role::custom: {
      // The user's rule multiplies a cotangent by the transposed Jacobian. Reverse mode transposes that once more.
      const Values cotangents = each(given, [&](Value x) { return input(b_, zeros_like(b_, x)); });
      const Region& rule = node.regions.front();
      Values pulled = instantiate(b_, rule.results, bound(rule.parameters, joined(to_values(sources), cotangents)));
      return pull_back(b_, cotangents, pulled, tangents(sources));
    }
    case ir::Hint::Role::input:
    case ir::Hint::Role::like:
    case ir::Hint::Role::constant:
      break;
  }
  return tangents(sources);
}

}  // namespace kiln::trace::derivatives

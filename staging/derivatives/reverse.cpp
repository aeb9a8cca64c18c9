#include "staging/derivatives/reverse.hpp"

#include <algorithm>
#include <range/v3/view/reverse.hpp>
#include <range/v3/view/zip.hpp>
#include <set>

#include "staging/derivatives/hints.hpp"
#include "staging/derivatives/libraries.hpp"
#include "staging/derivatives/partials.hpp"
#include "staging/fft/transforms.hpp"
#include "staging/ir/fields.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::trace::derivatives {
namespace {

/// How many of an element's counters it takes to decide a value. The others only repeat it.
std::size_t depth_among(const Graph& graph, Value value, const Values& counters) {
  std::size_t depth = counters.size();
  while (depth > 0 && !graph.depends_on(value, counters[depth - 1])) --depth;
  return depth;
}

/// An equal value that the passes do not see through, so that they cannot merge what uses it with the original's users.
Value opaque_copy(const Builder& b, Value x) {
  const auto element = [&](const Values& at) { return b.max(element_at(b, x, at), element_at(b, x, at)); };
  return is_array(b, x) ? like(b, tabulated(b, shape_of(b, x), element), x) : x;
}

}  // namespace

Values pull_back(Builder& b, const Values& inputs, Values& outputs, const Values& cotangents, bool is_chosen) {
  const auto is_inner = [&](Value x) { return !element_counters(b, x).empty(); };
  const bool in_element = b.scope().in_element || std::ranges::any_of(joined(outputs, cotangents), is_inner);
  return Reverse(b, in_element).run(inputs, outputs, cotangents, is_chosen);
}

Values Reverse::run(const Values& inputs, Values& outputs, const Values& cotangents, bool is_chosen) {
  for (const Value x : inputs) active_.declare(x, true);
  waiting_.insert(inputs.begin(), inputs.end());
  Cotangents found = sweep(outputs, each(cotangents, [&](Value x) { return std::optional(Given{x, is_chosen}); }), {});
  return each(inputs, [&](Value x) {
    b_.move_to(graph_[x].location);
    return total(b_, x, found[x], {});
  });
}

Reverse::Extent Reverse::extent_of_sweep(Span outputs) {
  active_.analyse(outputs);
  Extent extent;
  const ir::Placement placement(graph_, outputs, [&](Value value) {
    // A result that only this branch uses must still wait for its node, which lies outside.
    const Node& node = graph_[value];
    if (node.is<ir::Project>() && waiting_.contains(as_project(node).whole) && waiting_.insert(value).second)
      late_results_.emplace(as_project(node).whole, value);
    if (waiting_.contains(value) && active_(value)) extent.boundary.push_back(value);
    return !active_(value) || waiting_.contains(value);
  });
  extent.nodes = placement[ir::Placement::outermost].nodes;
  ir::sort_uniquely(extent.boundary);
  return extent;
}

Cotangents Reverse::sweep(Values& outputs, const Givens& givens, const SweepOptions& options) {
  const auto wanted = [&] {
    Values values;
    for (const auto& [output, given] : ranges::views::zip(outputs, givens)) {
      if (given) values.push_back(output);
    }
    return values;
  };
  const bool was_in_element = std::exchange(in_element_, in_element_ || !options.counters.empty());
  record_loops(extent_of_sweep(wanted()).nodes, outputs);
  auto [nodes, boundary] = extent_of_sweep(wanted());
  waiting_.insert(nodes.begin(), nodes.end());

  Cotangents table;
  Cotangents* const outer_table = std::exchange(table_, &table);
  for (const Value value : boundary) {
    const auto start = options.start && is_array(b_, value) ? options.start(value) : std::nullopt;
    if (start) table[value].whole = start;
  }
  std::map<Value, Value> stored;
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (givens[k]) add(outputs[k], *givens[k]);
    if (k < options.stored.size() && options.stored[k]) stored.emplace(outputs[k], *options.stored[k]);
  }

  // In `generate (i, j)`, a row's own folds and arrays are met once for each `i`, after the sums over `j`.
  const Values& counters = options.counters;
  std::set<std::size_t, std::greater<>> levels = {counters.size()};
  for (const Value value : nodes) {
    const bool is_work = has_several_results(graph_[value]) && !graph_[value].is<ir::Hint>();
    if (is_work || is_array(b_, value)) levels.insert(depth_among(graph_, value, counters));
  }
  levels.insert(0);
  for (auto level = levels.begin(); level != levels.end(); ++level) {
    const bool is_last = *level == 0;
    const std::size_t above = is_last ? 0 : *std::next(level);
    for (const Value value : ranges::views::reverse(nodes)) {
      const std::size_t depth = depth_among(graph_, value, counters);
      if (depth <= *level && (is_last || depth > above)) visit(value);
    }
    if (is_last) break;
    const bool is_whole_element = *level == counters.size() && above == 0;
    table = leave(b_, to_values(Span(counters).subspan(above, *level - above)), table,
                  is_whole_element ? stored : std::map<Value, Value>{});
    if (above == 0) in_element_ = was_in_element;
  }
  table_ = outer_table;
  return table;
}

void Reverse::descend(Values outputs, const Givens& givens, const SweepOptions& options) {
  for (auto& [target, cotangent] : sweep(outputs, givens, options)) add(target, std::move(cotangent));
}

void Reverse::add(Value target, Cotangent cotangent) {
  if (!active_(target)) return;
  if (cotangent.whole) cotangent.whole = fitted(b_, *cotangent.whole, shape_of(b_, target));
  accumulate(b_, (*table_)[target], std::move(cotangent));
}

std::optional<Reverse::Given> Reverse::take(Value value) {
  const auto entry = table_->extract(value);
  if (!entry) return std::nullopt;
  return Given{total(b_, value, entry.mapped(), steps_), entry.mapped().is_chosen};
}

/// The value under a new name, at which sweeps stop.
Value Reverse::leaf(Value value, bool active) {
  const Value name = input(b_, value);
  active_.declare(name, active);
  waiting_.insert(name);
  return name;
}

void Reverse::visit(Value value) {
  while (const auto late = late_results_.extract(value)) visit(late.mapped());
  waiting_.erase(value);
  const Node& node = graph_[value];
  b_.move_to(node.location);
  const std::optional<Given> given = take(value);
  const auto results = results_.extract(value);
  if (!given && !results) return;
  Givens givens = results ? std::move(results.mapped()) : Givens{};
  const bool has_totals = node.is<ir::Scan>() && node.as<ir::Scan>().exclusive;
  givens.resize(fields_of(graph_, node).count * (has_totals ? 2 : 1));
  ir::match(
      node, [&](const ir::Apply&) { visit_application(value, given.value()); },
      [&](const ir::Read&) {
        const auto [array, guard, indices] = as_read(node);
        add(array, {{}, {{{}, guard, to_values(indices), given.value().value}}, given.value().is_chosen});
      },
      [&](const ir::Check&) { add(as_check(node).value, given.value()); },
      [&](const ir::Project&) {
        Givens& all = results_[as_project(node).whole];
        all.resize(std::max(all.size(), as_project(node).result + 1));
        std::optional<Given>& own = all[as_project(node).result];
        if (!own) return void(own = given);
        // One result may have been taken twice, with extents that differ only in their checks.
        const bool is_chosen = own->is_chosen || given.value().is_chosen;
        own = {total(b_, value, {own->value, {term_of(b_, given.value().value)}}, {}), is_chosen};
      },
      [&](const ir::Generate&) { visit_generate(value, givens); }, [&](const ir::Fold&) { visit_fold(node, givens); },
      [&](const ir::Scan&) { visit_scan(value, givens); },
      [&](const ir::SegmentedFold&) { visit_segments(node, givens); },
      [&](const ir::Permute&) { visit_permute(node, givens); }, [&](const ir::Filter&) { visit_filter(node, givens); },
      [&](const ir::Sort&) { visit_sort(node, givens); },
      [&](const ir::Contraction&) { visit_contraction(node, givens); },
      [&](const ir::Cond&) { visit_branch(node, givens); },
      [&](ir::Loop) { recordings_.contains(value) ? visit_recorded(value, givens) : visit_by_jacobian(value, givens); },
      [&](const ir::Call&) { descend(inlined_call(b_, node), givens); },
      [&](const ir::Hint&) { visit_hint(node, givens); }, [&](const ir::LibraryCall&) { require_fallback(b_, node); },
      [](ir::AnyOf<ir::Leaf, ir::Function, ir::Usable, ir::Print, ir::Report, ir::Load, ir::Store>) {});
}

void Reverse::visit_application(Value value, const Given& given) {
  const Node& node = graph_[value];
  if (node.applies(Op::select) && as_select(node).yes == as_select(node).no) return add(as_select(node).yes, given);
  const bool drops_nan = drops_operand(graph_, node);
  for (std::size_t k = 0; k < node.operands.size(); ++k) {
    const Value operand = node.operands[k];
    const auto amount = active_(operand) ? times_slope(b_, value, k, given.value, given.is_chosen) : std::nullopt;
    if (amount) add(operand, Given{b_.cast(b_.type_of(operand), *amount), given.is_chosen || drops_nan});
  }
}

void Reverse::visit_branch(const Node& node, const Givens& givens) {
  const auto [condition, yes, no] = as_cond(node);
  if (const auto call = fourier_call(graph_, node)) {
    PortValues rows = {shape_of(b_, no.results.front()), {}};
    for (const auto& [result, given] : ranges::views::zip(no.results, givens))
      rows.fields.push_back(given ? fitted(b_, given->value, rows.extents) : zeros_like(b_, result));
    const PortValues pulled = fft::transposed_routine_of(b_, call->routine, rows, call->signal);
    return descend(call->rows.fields, each(pulled.fields, [](Value x) { return std::optional(Given{x}); }));
  }
  if (graph_[condition].is<ir::Usable>()) return descend(no.results, givens);
  if (in_element_) return visit_branch_in_element(node, givens);

  // Both sides add to the arrays that there are so far, which lets a small change stay small.
  const Cotangents& so_far = *table_;
  const auto start = [&](Value x) { return is_array(b_, x) && so_far.contains(x) ? so_far.at(x).whole : std::nullopt; };
  std::array<Cotangents, 2> sides;
  for (auto&& [side, region] : ranges::views::zip(sides, node.regions)) {
    Values outputs = region.results;
    side = sweep(outputs, givens, {.start = start});
  }
  Values targets;
  for (const Cotangents& side : sides) {
    for (const auto& [target, cotangent] : side) {
      if (!cotangent.terms.empty() || cotangent.whole != start(target)) targets.push_back(target);
    }
  }
  ir::sort_uniquely(targets);
  const auto totals = [&](Cotangents& side) {
    return each(targets, [&](Value x) {
      return total(b_, x, side.try_emplace(x, Cotangent{start(x), {}}).first->second, steps_);
    });
  };
  const Values first = totals(sides[0]);
  const Value chosen = b_.cond(condition, first, totals(sides[1]));
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (start(targets[k])) table_->at(targets[k]).whole.reset();
    add(targets[k], Given{result_like(b_, chosen, k, targets[k]), true});
  }
}

/// Here a branch cannot give arrays. Their terms leave it with its condition in their guards.
void Reverse::visit_branch_in_element(const Node& node, const Givens& givens) {
  const Value condition = as_cond(node).condition;
  std::map<Value, std::array<Value, 2>> scalars;
  for (std::size_t side = 0; side < 2; ++side) {
    Values outputs = node.regions[side].results;
    for (auto& [target, cotangent] : sweep(outputs, givens, {})) {
      if (!is_array(b_, target)) {
        const Value zero = b_.number(target, 0);
        scalars.try_emplace(target, std::array{zero, zero}).first->second.at(side) = cotangent.whole.value();
        continue;
      }
      if (cotangent.whole) cotangent.terms.push_back(term_of(b_, *cotangent.whole));
      for (Term& term : cotangent.terms)
        term.guard = b_.both(side == 0 ? condition : b_.negation(condition), term.guard);
      add(target, {{}, std::move(cotangent.terms), true});
    }
  }
  const auto side_of = [&](std::size_t side) {
    return each(scalars, [&](const auto& entry) { return entry.second.at(side); });
  };
  const Value chosen = b_.cond(condition, side_of(0), side_of(1));
  for (std::size_t k = 0; const auto& entry : scalars)
    add(entry.first, Given{result_like(b_, chosen, k++, entry.first), true});
}

void Reverse::visit_hint(const Node& node, const Givens& givens) {
  const auto [role, results, sources] = as_hint(node);
  switch (role) {
    case ir::Hint::Role::input:
    case ir::Hint::Role::like:
      return add(sources.front(), givens.front().value());
    case ir::Hint::Role::product:
      add(sources[0], Given{doubly_protected_product(b_, givens.front().value().value, sources[1]), true});
      return add(sources[1], Given{doubly_protected_product(b_, givens.front().value().value, sources[0]), true});
    case ir::Hint::Role::checkpoint: {
      const Values again = each(sources, [&](Value x) { return opaque_copy(b_, x); });
      return descend(instantiate(b_, node.regions.front().results, bound(node.regions.front().parameters, again)),
                     givens);
    }
    case ir::Hint::Role::custom:
      return visit_own_rule(node, givens);
    case ir::Hint::Role::constant:
      return;
  }
}

void Reverse::visit_own_rule(const Node& node, const Givens& givens) {
  const auto [role, results, sources] = as_hint(node);
  const Region& rule = node.regions.front();
  Values arguments = to_values(sources);
  bool is_chosen = false;
  for (const auto& [result, given] : ranges::views::zip(results, givens)) {
    arguments.push_back(given ? given->value : zeros_like(b_, result));
    is_chosen = is_chosen || (given && given->is_chosen);
  }
  // A rule for scalars is protected as a product is. Of one for arrays, kiln cannot tell which elements belong
  // together.
  const bool is_protected = is_chosen && !graph_.has_arrays(arguments);
  Value counts = b_.boolean(false);
  for (const Value x : Span(arguments).last(is_protected ? results.size() : 0))
    counts = b_.either(counts, b_.apply(Op::not_equal, {x, b_.number(x, 0)}));
  const Values pulled = instantiate(b_, rule.results, bound(rule.parameters, arguments));
  for (const auto& [source, x] : ranges::views::zip(sources, pulled))
    add(source, Given{is_protected ? like(b_, b_.zero_unless(counts, x), x) : x, is_chosen});
}

}  // namespace kiln::trace::derivatives

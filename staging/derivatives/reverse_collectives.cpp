// Each rule works out the cotangent of one element from those of the results, and then sweeps the element function.
#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/derivatives/forward.hpp"
#include "staging/derivatives/hints.hpp"
#include "staging/derivatives/partials.hpp"
#include "staging/derivatives/prepare.hpp"
#include "staging/derivatives/restating.hpp"
#include "staging/derivatives/reverse.hpp"
#include "staging/trace/scalars.hpp"

namespace kiln::trace::derivatives {
namespace {

Values with_index(Values at, std::size_t axis, Value index) {
  at[axis] = index;
  return at;
}

/// The row-major position of the element that a fold by `min` or `max` gives, or -1 for its initial value.
Value position_of_extreme(const Builder& b, const Node& fold, std::size_t field) {
  const auto [extents, initial, element, combine] = as_fold(fold);
  const bool wants_least = b.graph()[combine.results[field]].applies(Op::min);
  const auto holds = [&](Value first, Value later) {
    return b.either(is_nan(b, first), wants_least ? b.at_most(first, later) : b.at_most(later, first));
  };
  const Values start = {initial[field], b.index(-1)};
  const Region better = b.combine(start, [&](const Values& x, const Values& y) {
    return b.select(b.select(b.less(x[1], y[1]), holds(x[0], y[0]), b.negation(holds(y[0], x[0]))), x, y);
  });
  const Region numbered = {element.parameters, {element.results[field], b.flatten(element.parameters, extents)}};
  return b.fold({.commutative = true}, renewed(b, numbered), start, better).back();
}

/// The maps g -> c + M g, by which a scan's cotangent goes one step back. Composing them is associative, so all steps
/// together are another scan. An element of it is c, and then the entries of M that can ever be other than zero.
class AffineMaps {
 public:
  using Entries = std::map<std::pair<std::size_t, std::size_t>, Value>;

  AffineMaps(const Builder& b, std::size_t size, const Entries& entries) : b_(b), size_(size) {
    for (const auto& entry : entries) positions_[entry.first];
    for (std::size_t via = 0; via < size; ++via) {
      for (std::size_t row = 0; row < size; ++row) {
        for (std::size_t column = 0; column < size; ++column) {
          if (positions_.contains({row, via}) && positions_.contains({via, column})) positions_[{row, column}];
        }
      }
    }
    for (std::size_t next = size; auto& entry : positions_) entry.second = next++;
  }

  [[nodiscard]] Values element(const Values& offsets, const Entries& entries) const {
    return joined(offsets, each(positions_, [&](const auto& entry) {
                    return entries.contains(entry.first) ? entries.at(entry.first)
                                                         : b_.number(offsets[entry.first.first], 0);
                  }));
  }

  /// `then` after `first`.
  [[nodiscard]] Values composed(const Values& first, const Values& then) const {
    Values result = each(then, [&](Value x) { return b_.number(x, 0); });
    std::copy_n(then.begin(), size_, result.begin());
    const auto add_product = [&](std::size_t to, Value x, Value y) {
      const Value product = doubly_protected_product(b_, x, b_.cast(b_.type_of(x), y));
      result[to] = result[to] == b_.number(x, 0) ? product : b_.plus(result[to], product);
    };
    for (const auto& [outer, position] : positions_) {
      add_product(outer.first, then[position], first[outer.second]);
      for (const auto& [inner, earlier] : positions_) {
        if (inner.first == outer.second)
          add_product(positions_.at({outer.first, inner.second}), then[position], first[earlier]);
      }
    }
    return result;
  }

 private:
  const Builder& b_;
  std::size_t size_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> positions_;
};

/// For the active fields: how each of an operator's results (the column) changes with each of its left element's (the
/// row).
AffineMaps::Entries slopes_by_left(Builder& b, const Region& combine, const std::vector<std::size_t>& active,
                                   Values left, const Values& right, Value valid) {
  for (const std::size_t k : active) left[k] = input(b, left[k]);
  const Values results = combined(b, combine, left, right, valid);
  const Values moving = each(active, [&](std::size_t k) { return results[k]; });
  AffineMaps::Entries entries;
  for (std::size_t row = 0; row < active.size(); ++row) {
    const Value moved = left[active[row]];
    Forward forward(b);
    forward.seed(moved, b.number(moved, 1));
    const Values slopes = forward.tangents(moving);
    for (std::size_t column = 0; column < slopes.size(); ++column) {
      if (forward.is_active(moving[column])) entries[{row, column}] = b.cast(b.type_of(moved), slopes[column]);
    }
  }
  return entries;
}

}  // namespace

bool Reverse::combines_by(const Graph& graph, const Region& combine, const Givens& givens,
                          std::initializer_list<Op> ops) {
  for (std::size_t k = 0; k < givens.size(); ++k) {
    if (!givens[k]) continue;
    const std::size_t field = k % combine.results.size();
    const Node& node = graph[combine.results[field]];
    Values sides = {left_side(combine)[field], right_side(combine)[field]};
    if (node.applies(Op::add) && node.operands != sides) std::ranges::reverse(sides);
    if (node.operands != sides || std::ranges::none_of(ops, [&](Op op) { return node.applies(op); })) return false;
  }
  return true;
}

void Reverse::visit_elements(const Region& element, const Givens& givens,
                             const std::function<Value(Value)>& cotangent_of,
                             std::vector<std::optional<Value>> stored) {
  Givens own = givens;
  for (std::optional<Given>& given : own) {
    if (given) given->value = cotangent_of(given->value);
  }
  descend(to_values(Span(element.results).first(own.size())), own, {element.parameters, std::move(stored)});
}

void Reverse::visit_generate(Value value, const Givens& givens) {
  const auto [extents, element] = as_collective(graph_[value]);
  // The slope of `exp(x)` is the result itself. Reading it from the array lets fusion choose whether to store that.
  std::vector<std::optional<Value>> stored;
  for (const Value result : element.results) {
    const Node& node = graph_[result];
    const bool is_costly = graph_.maker_of<ir::Fold>(result) != nullptr ||
                           (node.is<ir::Apply>() && ir::describe(node.as<ir::Apply>().op).cost > 1);
    const Value array = graph_.project(value, stored.size(), node.type.scalar, to_values(extents));
    stored.push_back(is_costly && graph_.depends_on(result, element.parameters) ? std::optional(array) : std::nullopt);
  }
  visit_elements(
      element, givens, [&, &at = element.parameters](Value array) { return element_at(b_, array, at); }, stored);
}

void Reverse::visit_fold(const Node& node, const Givens& givens) {
  const auto [extents, initial, element, combine] = as_fold(node);
  if (!combines_by(graph_, combine, givens, {Op::add, Op::min, Op::max}))
    return descend(restated_fold(b_, node), givens);
  Givens sums = givens;
  for (std::size_t k = 0; k < givens.size(); ++k) {
    if (!givens[k]) continue;
    if (graph_[combine.results[k]].applies(Op::add)) {
      add(initial[k], givens[k].value());
      continue;
    }
    // An extreme is just one of the elements.
    sums[k].reset();
    const Value position = position_of_extreme(b_, node, k);
    const Value is_element = b_.at_most(b_.index(0), position);
    const Value winner =
        instantiate(b_, element.results[k], bound(element.parameters, b_.unflatten(position, extents), is_element));
    descend({b_.select(is_element, winner, initial[k])}, {givens[k]});
  }
  visit_elements(element, sums, std::identity{});
}

// Write s(p) for the running fold after the element at step p, so that s(p) = combine(s(p - 1), x(p)). The cotangent of
// s(p) is its own, plus that of s(p + 1) times the operator's slope there. A scan from the end finds all those. Each
// step can then be swept by itself, as an element of a map.
void Reverse::visit_scan(Value value, const Givens& givens) {
  const Node& node = graph_[value];
  const auto [axis, exclusive, backward] = node.as<ir::Scan>();
  const auto parts = as_fold(node);
  const std::size_t count = parts.combine.results.size();
  const Values extents = to_values(parts.extents);
  const Value length = extents[axis];
  const Value last = b_.minus(length, b_.index(1));
  const auto step_of = [&, axis = axis, backward = backward](const Values& at) {
    return backward ? b_.minus(last, at[axis]) : at[axis];
  };
  const auto at_step = [&, axis = axis, backward = backward](const Values& at, Value step) {
    return with_index(at, axis, backward ? b_.minus(last, step) : step);
  };
  const auto given_at = [&](std::size_t k, const Values& at, std::optional<Value> guard) {
    return givens[k] ? element_at(b_, givens[k].value().value, at, guard)
                     : b_.number(parts.combine.results[k % count], 0);
  };

  const bool only_adds = combines_by(graph_, parts.combine, givens, {Op::add});
  std::vector<std::size_t> active;
  for (std::size_t k = 0; k < count; ++k) {
    if (only_adds ? givens[k] || (exclusive && givens[count + k]) : active_.of_field(value, k)) active.push_back(k);
  }
  const PortValues elements = {extents, tabulated(b_, parts.element)};
  const auto frozen = [&](Value x) { return leaf(x, false); };
  const PortValues running = {extents, each(b_.project(value, parts.combine.results, extents).fields, frozen)};
  // The running fold before a step. That before the first of an inclusive scan does not exist.
  const auto before = [&, exclusive = exclusive](const Values& at, Value step, Value exists) {
    return b_.read(running, at_step(at, exclusive ? step : b_.minus(step, b_.index(1))), exists);
  };

  std::optional<AffineMaps> maps;
  const auto step_back = [&, axis = axis, exclusive = exclusive](const Values& at) {
    const Value step = b_.minus(last, at[axis]);
    const Value next = b_.plus(step, b_.index(1));
    const Value has_next = b_.less(next, length);
    Values own = each(active, [&](std::size_t k) {
      if (!exclusive) return given_at(k, at_step(at, step), {});
      return b_.select(has_next, given_at(k, at_step(at, next), has_next), given_at(count + k, {}, {}));
    });
    if (only_adds) return own;
    const Values earlier = before(at, next, has_next);
    const auto slopes =
        slopes_by_left(b_, parts.combine, active, earlier, b_.read(elements, at_step(at, next), has_next), has_next);
    return maps.emplace(b_, active.size(), slopes).element(own, slopes);
  };
  const Values totals = scanned(b_, extents, axis, step_back, [&](const Values& x, const Values& y) {
    if (maps) return maps->composed(x, y);
    return each(ranges::views::zip(x, y), [&](const auto& pair) { return b_.plus(pair.first, pair.second); });
  });

  const Region steps = b_.region(extents, [&, exclusive = exclusive](const Values& at) {
    const Value is_later = b_.less(b_.index(0), step_of(at));
    const Values own = b_.read(elements, at);
    const Values earlier = before(at, step_of(at), is_later);
    if (exclusive) return combined(b_, parts.combine, b_.select(is_later, earlier, to_values(parts.initial)), own);
    return only_adds ? own : b_.select(is_later, combined(b_, parts.combine, earlier, own, is_later), own);
  });
  const bool is_chosen = !only_adds || std::ranges::any_of(givens, [](const auto& x) { return x && x->is_chosen; });
  Givens of_steps(count);
  for (const auto& [k, array] : ranges::views::zip(active, totals)) of_steps[k] = {array, is_chosen};
  const Values from_end = with_index(steps.parameters, axis, b_.minus(last, step_of(steps.parameters)));
  visit_elements(steps, of_steps, [&](Value array) { return b_.read(array, from_end); });

  // The initial value is also the first prefix; or if there is none, the total.
  const Value has_steps = b_.less(b_.index(0), length);
  for (const std::size_t k : exclusive ? active : std::vector<std::size_t>{}) {
    const Value first = given_at(k, at_step(extents, b_.index(0)), has_steps);
    add(parts.initial[k], Given{b_.select(has_steps, first, given_at(count + k, {}, {})), is_chosen});
  }
}

void Reverse::visit_segments(const Node& node, const Givens& givens) {
  const auto fold = as_segmented_fold(node);
  if (!combines_by(graph_, fold.combine, givens, {Op::add})) return descend(restated_segments(b_, node), givens);
  for (const auto& [initial, given] : ranges::views::zip(fold.initial, givens)) {
    if (!given) continue;
    const Region all = b_.elements_of({shape_of(b_, given->value), {given->value}});
    add(initial, Given{reduced(b_, Op::add, all).front(), given->is_chosen});
  }
  const Values segment = {b_.read(segment_numbers(b_, node), fold.element.parameters)};
  visit_elements(fold.element, givens, [&](Value array) { return element_at(b_, array, segment); });
}

void Reverse::visit_permute(const Node& node, const Givens& givens) {
  const auto parts = as_permute(node);
  const ir::Permute kind = node.as<ir::Permute>();
  const bool replaces = overwrites(parts.combine);
  if (!replaces && !combines_by(graph_, parts.combine, givens, {Op::add}))
    return descend(restated_permute(b_, node), givens);

  const Values extents = graph_.extents_of(parts.defaults.parameters);
  const Values place = b_.unflatten(parts.position, extents);
  const Value is_kept = kind.distinct ? b_.boolean(true) : b_.at_most(b_.index(0), parts.position);
  Givens of_elements = givens;
  Givens of_defaults = givens;
  for (std::size_t k = 0; k < givens.size(); ++k) {
    if (!givens[k]) continue;
    const PortValues cotangent = {extents, {fitted(b_, givens[k].value().value, extents)}};
    of_elements[k] = {cotangent.fields.front(), givens[k].value().is_chosen || !kind.distinct};
    if (!replaces) continue;
    // What was overwritten had no effect.
    const Region zeros =
        renewed(b_, {parts.element.parameters, {b_.number(cotangent.fields.front(), 0), parts.position}});
    const Region overwrite =
        b_.combine(cotangent.fields, [](const Values& fresh, const Values& /*old*/) { return fresh; });
    const Value cleared = b_.permute(zeros, overwrite, b_.elements_of(cotangent), kind);
    of_defaults[k] = {result_like(b_, cleared, 0, cotangent.fields.front()), true};
  }
  if (const Values old = graph_.copied_by(parts.defaults); !old.empty()) {
    for (const auto& [array, given] : ranges::views::zip(old, of_defaults)) {
      if (given) add(array, *given);
    }
  } else {
    visit_elements(parts.defaults, of_defaults,
                   [&](Value array) { return element_at(b_, array, parts.defaults.parameters); });
  }
  visit_elements(parts.element, of_elements, [&](Value array) { return b_.read(array, place, is_kept); });
}

void Reverse::visit_filter(const Node& node, const Givens& givens) {
  const auto parts = as_filter(node);
  const auto one_if_kept = [&](const Values& at) {
    return Values{b_.cast(ScalarType::i64, instantiate(b_, parts.keep, bound(parts.element.parameters, at)))};
  };
  const auto sum = [&](const Values& x, const Values& y) { return Values{b_.plus(x[0], y[0])}; };
  const Value counts = scanned(b_, {parts.extent}, 0, one_if_kept, sum).front();
  const Value position = b_.minus(b_.read(counts, parts.element.parameters), b_.index(1));
  const Value exists = b_.both(parts.keep, b_.at_most(b_.index(0), position));
  Givens chosen = givens;
  for (std::optional<Given>& given : chosen) {
    if (given) given->is_chosen = true;
  }
  visit_elements(parts.element, chosen, [&](Value array) { return element_at(b_, array, {position}, exists); });
}

void Reverse::visit_sort(const Node& node, const Givens& givens) {
  const auto [length, element, key] = as_sort(node);
  const Value own_key = instantiate(b_, key.results.front(), bound(key.parameters, element.results));
  const Region numbered = renewed(b_, {element.parameters, {own_key, element.parameters.front()}});
  const Values record = b_.variables_like(numbered.results);
  const Value origins = b_.project(b_.sort(numbered, {record, {record.front()}}), record, {length}).fields.back();

  // Each position goes back to where its element came from.
  const Region back = b_.region(Values{length}, [&](const Values& at) { return Values{at[0], b_.read(origins, at)}; });
  const Region overwrite = b_.combine({&length, 1}, [](const Values& fresh, const Values& /*old*/) { return fresh; });
  const Region none = b_.region(Values{length}, [&](const Values& /*at*/) { return Values{b_.index(0)}; });
  const Values rank = {b_.read(result_like(b_, b_.permute(back, overwrite, none), 0, origins), element.parameters)};
  visit_elements(element, givens, [&](Value array) { return element_at(b_, array, rank); });
}

void Reverse::visit_contraction(const Node& node, const Givens& givens) {
  const auto& kind = node.as<ir::Contraction>();
  const auto parts = as_contraction(node);
  const Values counters = b_.counters(parts.extents);
  const Values outer = to_values(Span(counters).first(kind.rank));
  const auto along = [&](const std::vector<std::size_t>& axes) {
    return each(axes, [&](std::size_t k) { return counters[k]; });
  };
  // In a complex product the real part has the terms ac and -bd, and the imaginary part ad and bc.
  const auto pull = [&](Span own, const Values& own_at, Span other, const Values& other_at) {
    for (std::size_t x = 0; x < own.size(); ++x) {
      for (std::size_t y = 0; y < other.size(); ++y) {
        if (!givens[x ^ y] || !active_(own[x])) continue;
        auto [cotangent, is_chosen] = givens[x ^ y].value();
        const auto negated = [&, array = cotangent](const Values& at) {
          return b_.apply(Op::negate, {element_at(b_, array, at)});
        };
        if (x + y == 2) cotangent = tabulated(b_, shape_of(b_, cotangent), negated);
        const Value first = element_at(b_, fitted(b_, cotangent, graph_.extents_of(outer)), outer);
        const Value second = b_.read(other[y], other_at);
        const Value amount = is_chosen ? protected_product(b_, first, second) : b_.times(first, second);
        add(own[x], {{}, {{counters, b_.boolean(true), own_at, amount}}, is_chosen});
      }
    }
  };
  pull(parts.left, along(kind.left), parts.right, along(kind.right));
  pull(parts.right, along(kind.right), parts.left, along(kind.left));
}

}  // namespace kiln::trace::derivatives

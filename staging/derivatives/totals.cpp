// Turns the terms of a cotangent into one array. Each term takes the first of these forms that suits it:
//
//   a product of matrices, if it sums the products of two arrays' elements, so that BLAS can compute it;
//   an update in place, if it touches a small part of an array that a loop carries;
//   a gather, if its indices can be solved (see inversion.cpp). All gathers share one `Generate`;
//   a scatter.
#include <algorithm>

#include "staging/derivatives/terms.hpp"
#include "staging/simplify/polynomial.hpp"
#include "staging/trace/scalars.hpp"
#include "staging/trace/updates.hpp"

namespace kiln::trace::derivatives {
namespace {

bool holds(Span values, Value value) { return std::ranges::count(values, value) > 0; }

/// A factor of a product, without the NaNs and infinities that only meet zeros in the other one. A protected product
/// ignores those, and BLAS would not.
Value without_unused_faults(const Builder& b, const Node& factor, const Node& cotangent) {
  const Span own = as_read(factor).indices;
  const Span other = as_read(cotangent).indices;
  Values unshared = to_values(other);
  std::erase_if(unshared, [&](Value counter) { return holds(own, counter); });
  const Value met = b.read(as_read(cotangent).array, other);
  const Value is_nonzero = b.apply(Op::not_equal, {met, b.number(met, 0)});
  Values shared = to_values(other);
  std::erase_if(shared, [&](Value counter) { return !holds(own, counter); });
  const Value is_used = tabulated(b, {shared, reduced(b, Op::max, renewed(b, {unshared, {is_nonzero}}))}).front();
  const Value x = b.read(as_read(factor).array, own);
  return tabulated(b, {to_values(own), {b.zero_unless(b.either(is_finite(b, x), b.read(is_used, shared)), x)}}).front();
}

/// The term as a `Contraction`, if it is a product of matrices.
std::optional<Value> as_contraction(const Builder& b, const Term& term) {
  const Graph& graph = b.graph();
  const Node* const hint = graph.maker_of<ir::Hint>(term.amount);
  const bool is_protected = hint != nullptr && as_hint(*hint).role == ir::Hint::Role::product;
  if (graph.known(term.guard) != 1 || (!is_protected && !graph[term.amount].applies(Op::multiply))) return std::nullopt;
  const Span factors = is_protected ? as_hint(*hint).sources : Span(graph[term.amount].operands);
  const auto are_counters = [&](Span indices) {
    return std::ranges::all_of(indices,
                               [&](Value i) { return holds(term.counters, i) && std::ranges::count(indices, i) == 1; });
  };
  const auto is_plain_read = [&](Value x) {
    return graph[x].is<ir::Read>() && graph.known(as_read(graph[x]).guard) == 1 &&
           are_counters(as_read(graph[x]).indices) && !graph.depends_on(as_read(graph[x]).array, term.counters);
  };
  const auto is_ragged = [&](Value counter) { return graph.depends_on(graph.extent_of(counter), term.counters); };
  if (!std::ranges::all_of(factors, is_plain_read) || !are_counters(term.indices) ||
      term.counters.size() == term.indices.size() || std::ranges::any_of(term.counters, is_ragged))
    return std::nullopt;

  const Node& left = graph[factors[0]];
  const Node& right = graph[factors[1]];
  Values order = term.indices;
  bool has_rows = false;
  bool has_columns = false;
  for (const Value counter : term.counters) {
    const bool in_left = holds(as_read(left).indices, counter);
    const bool in_right = holds(as_read(right).indices, counter);
    const bool is_kept = holds(term.indices, counter);
    if (is_kept ? !in_left && !in_right : !in_left || !in_right) return std::nullopt;
    if (!is_kept) order.push_back(counter);
    has_rows = has_rows || !in_right;
    has_columns = has_columns || !in_left;
  }
  if (!has_rows || !has_columns) return std::nullopt;
  const auto axes_of = [&](const Node& read) {
    return each(as_read(read).indices,
                [&](Value i) { return static_cast<std::size_t>(std::ranges::find(order, i) - order.begin()); });
  };
  const ir::Contraction kind = {term.indices.size(), order.size() - term.indices.size(), axes_of(left), axes_of(right)};
  const Value second = is_protected ? without_unused_faults(b, right, left) : as_read(right).array;
  return b.contract(Builder::contraction(kind, graph.extents_of(order), {as_read(left).array}, {second}))
      .fields.front();
}

/// Whether a term in a loop touches far less than the whole array: a row, an element, or a window that moves.
bool is_thin(const Graph& graph, const Term& term, const Values& extents, Span steps) {
  constexpr Index few = 64;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Value index = term.indices[axis];
    const auto is_short = [&](Value counter) {
      return !graph.depends_on(index, counter) || graph.bounds(graph.extent_of(counter)).high <= few;
    };
    if (graph.bounds(extents[axis]).high > few && std::ranges::all_of(term.counters, is_short)) return true;
    if (graph.depends_on(index, steps)) return true;
  }
  return false;
}

Value added_by_permute(const Builder& b, Value array, const Region& element, ir::Permute kind) {
  const auto combine = [&](const Values& x, const Values& y) { return kind.distinct ? x : Values{b.plus(x[0], y[0])}; };
  const PortValues old = {shape_of(b, array), {array}};
  return result_like(b, b.permute(element, b.combine(old.fields, combine), b.elements_of(old), kind), 0, array);
}

/// The array with a term added in place, if each element is plainly touched at most once. That needs no atomics.
std::optional<Value> updated(const Builder& b, Value array, const Term& term) {
  Graph& graph = b.graph();
  Values moving;
  for (const Value index : term.indices) {
    Values own = term.counters;
    std::erase_if(own, [&](Value counter) { return !graph.depends_on(index, counter); });
    if (own.empty()) continue;
    const auto stride = simplify::Polynomial::of(graph, index).stride(graph, own.front());
    if (own.size() > 1 || holds(moving, own.front()) || !stride || stride->as_constant().value_or(0) == 0)
      return std::nullopt;
    moving.push_back(own.front());
  }
  Values extents = moving.empty() ? Values{b.index(1)} : graph.extents_of(moving);
  const auto varies = [&](Value x) { return graph.depends_on(x, term.counters); };
  if (std::ranges::any_of(extents, varies) || varies(term.guard) || comes_from_data(graph, {&term.guard, 1}))
    return std::nullopt;

  extents[0] = b.zero_unless(term.guard, extents[0]);
  const Gather amount = inverted(b, {term.counters, b.boolean(true), moving, term.amount}).value();
  const Region element = b.region(extents, [&](const Values& at) {
    const Values place = instantiate(b, term.indices, bound(moving, at));
    const Value old = b.read(array, place, term.guard);
    return Values{b.plus(old, amount(at)), b.flatten(place, shape_of(b, array))};
  });
  return added_by_permute(b, array, element, {.distinct = true});
}

/// The elements of a `Permute` form a rectangle. So a counter whose extent varies gets the longest, and skips the rest.
Value scattered(const Builder& b, Value array, const Term& term) {
  Graph& graph = b.graph();
  Bindings bindings;
  Values counters;
  Value exists = b.boolean(true);
  for (const Value counter : term.counters) {
    const Value extent = graph.extent_of(counter);
    const Value i = counters.emplace_back(graph.counter(longest(b, extent, term.counters)));
    if (graph.extent_of(i) != extent) exists = b.both(exists, b.less(i, instantiate(b, extent, bindings)));
    bindings.push_back({counter, i, graph.extent_of(i) != extent ? std::optional(exists) : std::nullopt});
  }
  if (counters.empty()) counters = b.counters(Values{b.index(1)});
  const Values parts =
      instantiate(b, Values{term.amount, term.guard, b.flatten(term.indices, shape_of(b, array))}, bindings);
  return added_by_permute(b, array, {counters, {parts[0], b.select(b.both(exists, parts[1]), parts[2], b.index(-1))}},
                          {});
}

/// Makes one of the terms that differ only in their amounts.
std::vector<Term> merged(const Builder& b, const std::vector<Term>& terms) {
  std::vector<Term> distinct;
  std::map<std::tuple<Values, Value, Values>, std::size_t> positions;
  for (const Term& term : terms) {
    const auto [position, is_new] = positions.try_emplace({term.counters, term.guard, term.indices}, distinct.size());
    if (is_new) distinct.push_back(term);
    if (!is_new) distinct[position->second].amount = b.plus(distinct[position->second].amount, term.amount);
  }
  return distinct;
}

}  // namespace

Term term_of(const Builder& b, Value whole) {
  const Values at = b.counters(shape_of(b, whole));
  return {at, b.boolean(true), at, element_at(b, whole, at)};
}

void accumulate(const Builder& b, Cotangent& sum, Cotangent more) {
  sum.is_chosen = sum.is_chosen || more.is_chosen;
  append(sum.terms, more.terms);
  if (!more.whole) return;
  if (!sum.whole) {
    sum.whole = more.whole;
  } else if (is_array(b, *more.whole)) {
    sum.terms.push_back(term_of(b, *more.whole));
  } else {
    sum.whole = b.plus(*sum.whole, *more.whole);
  }
}

Value total(const Builder& b, Value value, const Cotangent& cotangent, Span steps) {
  const Values extents = shape_of(b, value);
  // An array whose shape differs between the elements of an element function cannot be stored.
  const bool can_scatter =
      std::ranges::all_of(extents, [&](Value extent) { return element_counters(b, extent).empty(); });
  std::vector<Term> terms;
  for (const Term& term : cotangent.terms) {
    const std::optional<Value> product = as_contraction(b, term);
    terms.push_back(product ? term_of(b, *product) : term);
  }
  std::vector<Gather> gathers;
  std::vector<Term> in_place;
  for (const Term& term : merged(b, terms)) {
    const bool is_update = can_scatter && cotangent.whole && !steps.empty() && is_thin(b.graph(), term, extents, steps);
    if (auto gather = is_update ? std::nullopt : inverted(b, term)) {
      gathers.push_back(std::move(*gather));
    } else if (can_scatter) {
      in_place.push_back(term);
    } else {
      gathers.push_back(searched(b, term));
    }
  }

  const auto element = [&](const Values& at) {
    std::optional<Value> sum;
    if (cotangent.whole) sum = element_at(b, *cotangent.whole, at);
    for (const Gather& gather : gathers) sum = sum ? b.plus(*sum, gather(at)) : gather(at);
    return sum.value_or(b.zero(b.type_of(value)));
  };
  Value result =
      gathers.empty() && cotangent.whole ? fitted(b, *cotangent.whole, extents) : tabulated(b, extents, element);
  for (const Term& term : in_place) {
    const std::optional<Value> plainly = updated(b, result, term);
    result = plainly ? *plainly : scattered(b, result, term);
  }
  return result;
}

}  // namespace kiln::trace::derivatives

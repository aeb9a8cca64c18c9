// Takes cotangents out of an element function. Inside, each is what one element adds; outside, it is the sum for all.
//
//   generate (i) { a * x[i] }      inside:   ā += ȳ[i] * x[i]                x̄[i] += ȳ[i] * a
//                                  outside:  ā += fold (i) { ȳ[i] * x[i] }   for each i:  x̄[i] += ȳ[i] * a
//
// A term is later evaluated in the order of its own array's elements, which may not be that of the element function. A
// fold or a loop that belonged to one `i` would then be computed again and again. So such work is first *stacked*: it
// becomes an array over `i`, which the terms read. Fusion decides whether that array is ever stored.
#include <algorithm>
#include <unordered_set>

#include "staging/analysis/cost.hpp"
#include "staging/derivatives/terms.hpp"

namespace kiln::trace::derivatives {
namespace {

/// The work, in simple operations, that terms must have in common before they are computed together.
constexpr Index least_shared_work = 24;

struct Leaving {
  Value target;
  Term term;
};

Values parts_of(const std::vector<Leaving>& all) {
  Values parts;
  for (const auto& [target, term] : all)
    append(parts, joined(joined(term.counters, term.indices), {term.guard, term.amount}));
  return parts;
}

class Stacker {
 public:
  /// `fresh` are the counters by which the results know the element.
  Stacker(const Builder& b, const Values& counters, const Values& fresh)
      : b_(b), graph_(b.graph()), counters_(counters), copy_(b) {
    for (std::size_t k = 0; k < counters.size(); ++k) copy_.replace(counters[k], fresh[k]);
  }

  void note_stored(Value value, Value array) {
    copy_.replace(value, element_at(b_, array, copy_(counters_)));
    stored_.insert(value);
  }

  /// Finds the arrays, folds and loops that belong to one element, and not to one step of something within it.
  void find_work(const std::vector<Leaving>& all) {
    std::unordered_set<Value> deeper;
    for (const Leaving& leaving : all) deeper.insert(leaving.term.counters.begin(), leaving.term.counters.end());
    const auto is_deeper = [&](Value variable) { return deeper.contains(variable); };
    const auto varies = [&](Value x) { return graph_.depends_on(x, counters_); };
    ir::walk(parts_of(all), [&](Value value, const auto& visit) {
      if (!varies(value) || stored_.contains(value)) return;
      const Node& node = graph_[value];
      node.for_each_use(visit);
      for (const Region& region : node.regions) deeper.insert(region.parameters.begin(), region.parameters.end());
      const bool is_work =
          node.type.rank > 0 || graph_.maker_of<ir::Fold, ir::Scan, ir::For, ir::While>(value) != nullptr;
      if (node.is<ir::Project>() && is_work && std::ranges::none_of(graph_.free_variables(value), is_deeper) &&
          std::ranges::none_of(node.extents(), varies) && counters_.size() + node.type.rank <= max_rank)
        results_[as_project(node).whole][to_values(node.extents())].push_back(value);
    });
  }

  void rewrite(std::vector<Leaving>& all) {
    copy_.run(
        parts_of(all), [&](Value value) { return graph_.depends_on(value, counters_); },
        [&](Value original, Node& node) { return rewrite(original, node); });
    for (auto& [target, term] : all)
      term = {copy_(term.counters), copy_(term.guard), copy_(term.indices), copy_(term.amount)};
  }

 private:
  struct Row {
    Value array;
    Values at;
  };

  std::optional<Value> rewrite(Value original, const Node& node) {
    if (node.is<ir::Read>() && rows_.contains(as_read(graph_[original]).array)) {
      const auto& [array, at] = rows_.at(as_read(graph_[original]).array);
      return b_.read(array, joined(at, to_values(as_read(node).indices)), as_read(node).guard);
    }
    if (!results_.contains(original)) return std::nullopt;
    const Value whole = b_.add(node);
    Values at = copy_(counters_);
    std::erase_if(at, [&](Value counter) { return !graph_.depends_on(whole, counter); });
    if (at.empty()) return whole;
    for (const auto& [extents, results] : results_.at(original)) {
      const Values own = b_.counters(copy_(extents));
      const Values elements = each(results, [&](Value result) {
        const Value copy =
            graph_.project(whole, as_project(graph_[result]).result, b_.type_of(result), graph_.extents_of(own));
        return element_at(b_, copy, own);
      });
      const Values arrays = tabulated(b_, {joined(at, own), elements});
      for (std::size_t k = 0; k < arrays.size(); ++k) {
        const auto element = [&](const Values& within) { return b_.read(arrays[k], joined(at, within)); };
        copy_.replace(results[k], tabulated(b_, graph_.extents_of(own), element));
        rows_[results[k]] = {arrays[k], at};
      }
    }
    return whole;
  }

  const Builder& b_;
  Graph& graph_;
  const Values& counters_;
  Copy copy_;
  std::unordered_set<Value> stored_;
  std::map<Value, std::map<Values, Values>> results_;  ///< For each node to stack, its results by their shapes.
  std::map<Value, Row> rows_;
};

/// Whether all elements add to the same place.
bool is_summed(const Graph& graph, const Term& term, const Values& counters) {
  return term.counters.empty() &&
         std::ranges::none_of(term.indices, [&](Value i) { return graph.depends_on(i, counters); });
}

/// An update of a single element has a counter too, which needs no fold.
Values sums_over(const Builder& b, const Values& counters, const Values& amounts) {
  const Value extent = b.graph().extent_of(counters.front());
  if (counters.size() > 1 || b.graph().bounds(extent).high > 1)
    return reduced(b, Op::add, renewed(b, {counters, amounts}));
  const Value exists = b.less(b.index(0), extent);
  return each(instantiate(b, amounts, {{counters.front(), b.index(0), exists}}),
              [&](Value x) { return b.zero_unless(exists, x); });
}

/// One fold adds up all the terms that stay in one place.
void sum_in_place(const Builder& b, const Values& counters, const std::vector<Leaving*>& summed) {
  if (summed.empty()) return;
  const Values amounts = each(summed, [&](const Leaving* x) { return b.zero_unless(x->term.guard, x->term.amount); });
  const Values sums = sums_over(b, counters, amounts);
  for (std::size_t k = 0; k < sums.size(); ++k) {
    auto& [target, term] = *summed[k];
    const Values extents = shape_of(b, target);
    term.amount = sums[k];
    term.guard = b.boolean(true);
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const Value i = term.indices[axis];
      term.guard = b.both(term.guard, b.both(b.at_most(b.index(0), i), b.less(i, extents[axis])));
    }
  }
}

/// Terms that have much work in common get their amounts from one `Generate`.
void share_work(const Builder& b, const Values& counters, const std::vector<Leaving*>& pointwise) {
  const Values amounts = each(pointwise, [](const Leaving* x) { return x->term.amount; });
  Index apart = 0;
  for (const Value amount : amounts) apart += analysis::cost_of(b.graph(), {&amount, 1}, counters);
  const Index together = analysis::cost_of(b.graph(), amounts, counters);
  // Each amount that is stored must also be written and read.
  if (apart - together < least_shared_work + (4 * std::ssize(amounts))) return;
  const Values arrays = tabulated(b, {counters, amounts});
  for (std::size_t k = 0; k < arrays.size(); ++k) pointwise[k]->term.amount = b.read(arrays[k], counters);
}

}  // namespace

Cotangents leave(const Builder& b, const Values& counters, const Cotangents& inside,
                 const std::map<Value, Value>& stored) {
  const Graph& graph = b.graph();
  std::vector<Leaving> all;
  for (const auto& [target, cotangent] : inside) {
    if (cotangent.whole) all.push_back({target, term_of(b, *cotangent.whole)});
    for (const Term& term : cotangent.terms) all.push_back({target, term});
  }
  const auto stays = [&](const Leaving& x) { return is_summed(graph, x.term, counters); };
  const auto is_aligned = [&](const Leaving& x) { return x.term.counters.empty() && x.term.indices == counters; };
  const bool keeps_order = std::ranges::all_of(all, stays) || std::ranges::all_of(all, is_aligned);

  const Values fresh = b.counters(graph.extents_of(counters));
  Stacker stacker(b, counters, fresh);
  for (const auto& [value, array] : stored) stacker.note_stored(value, array);
  if (!keeps_order) stacker.find_work(all);
  stacker.rewrite(all);

  std::vector<Leaving*> summed;
  std::vector<Leaving*> pointwise;
  for (Leaving& leaving : all) {
    Term& term = leaving.term;
    const auto is_used = [&](Value counter) {
      return std::ranges::any_of(term.indices, [&](Value i) { return graph.depends_on(i, counter); });
    };
    if (is_summed(graph, term, fresh)) {
      summed.push_back(&leaving);
      continue;
    }
    if (term.counters.empty() && term.indices.size() >= fresh.size() && std::ranges::all_of(fresh, is_used))
      pointwise.push_back(&leaving);
    term.counters = joined(fresh, term.counters);
  }
  sum_in_place(b, fresh, summed);
  share_work(b, fresh, pointwise);

  Cotangents outside;
  for (const auto& [target, term] : all) {
    const bool is_chosen = inside.at(target).is_chosen;
    accumulate(b, outside[target],
               is_array(b, target) ? Cotangent{{}, {term}, is_chosen} : Cotangent{term.amount, {}, is_chosen});
  }
  return outside;
}

}  // namespace kiln::trace::derivatives

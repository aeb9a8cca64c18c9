// The counters that a node uses are its *batch*. Each value of them is a *row*.
#include "staging/passes/lifting.hpp"

#include <algorithm>
#include <map>
#include <range/v3/view/zip.hpp>

#include <kiln/error.hpp>

#include "staging/ir/fields.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

using ir::Region;

Values without_last(const Values& values) { return {values.begin(), values.end() - 1}; }

/// The read in the element of an inner array that is just a row of a larger one; else null.
const Node* read_of_row(const Graph& graph, Value array) {
  const Node* const generate = graph.maker_of<ir::Generate>(array);
  if (generate == nullptr) return nullptr;
  const auto& [counters, fields] = as_collective(*generate).element;
  const Node& read = graph[fields[as_project(graph[array]).result]];
  if (!read.is<ir::Read>()) return nullptr;
  const auto [whole, guard, indices] = as_read(read);
  if (graph.known(guard) != 1 || indices.size() < counters.size() || graph.depends_on(whole, counters)) return nullptr;
  const auto is_outer = [&, &own = counters](Value i) {
    return graph[i].is<ir::Counter>() && !graph.depends_on(i, own);
  };
  const bool is_row = std::ranges::equal(indices.last(counters.size()), counters) &&
                      std::ranges::all_of(indices.first(indices.size() - counters.size()), is_outer) &&
                      std::ranges::equal(graph[whole].extents().last(counters.size()), graph[array].extents());
  return is_row ? &read : nullptr;
}

class Lifter {
 public:
  Lifter(const ir::Builder& b, const Values& batch, ir::Location where)
      : b_(b), graph_(b.graph()), batch_(batch), rows_(graph_.extents_of(batch)), where_(where) {}

  Values run(const Node& node) {
    return ir::match<Values>(
        node, [&](const ir::Generate&) { return rows_of(stacked(as_collective(node).element)); },
        [&](const ir::Scan& kind) {
          const auto [extents, initial, element, combine] = as_fold(node);
          return kind.exclusive ? exclusive_scan(element, initial, combine, kind.backward)
                                : scan(kind, element, combine);
        },
        [&](const ir::SegmentedFold&) { return segmented_fold(node); },
        [&](const ir::Permute& kind) {
          const auto [element, combine, defaults, position] = as_permute(node);
          return permute(kind, element, combine, defaults);
        },
        [&](const ir::Filter&) { return filter(as_filter(node).element); },
        [&](const ir::Sort&) { return sort(as_sort(node).element, as_sort(node).key); },
        [&](ir::Loop) { return loop(node); },
        [](ir::AnyOf<ir::Single, ir::Fold, ir::Cond, ir::Function, ir::Call, ir::Contraction, ir::LibraryCall,
                     ir::Hint>) -> Values { throw InternalError("this kind of node is never lifted"); });
  }

  Values results_only(const Node& node) {
    return rows_of(stacked({{}, b_.project(graph_.add(node), fields_of(graph_, node).initial).fields}));
  }

 private:
  // ---- Between one row and all of them ----

  /// The same region, with counters for the batch before its own.
  Region widened(const Region& region) {
    const Values old = joined(batch_, region.parameters);
    return b_.region(graph_.extents_of(old),
                     [&](const Values& fresh) { return simplify::substitute(graph_, region.results, old, fresh); });
  }

  /// A region's results for all rows, as arrays.
  Values stacked(const Region& region) {
    const Region all = widened(region);
    const Values extents = graph_.extents_of(all.parameters);
    return b_.project(b_.add({ir::Generate{}, {}, extents, {all}, where_}), all.results, extents).fields;
  }

  /// The row that the element function is at.
  Value row_of(Value array) {
    const auto element = [&](const Values& at) { return Values{b_.read(array, joined(batch_, at))}; };
    return b_.generate(to_values(graph_[array].extents().subspan(batch_.size())), element, where_).fields.front();
  }

  Values rows_of(const Values& arrays) {
    return each(arrays, [&](Value array) { return row_of(array); });
  }

  Values read(const Values& arrays, const Values& at, std::optional<Value> guard = {}) {
    return b_.read({{}, arrays}, at, guard);
  }

  /// An array of a region's results that is computed wherever it is read.
  Values inner_array(const Region& region) {
    const Values extents = graph_.extents_of(region.parameters);
    return b_.project(b_.add({ir::Generate{}, {}, extents, {region}, where_}), region.results, extents).fields;
  }

  Value collective(ir::Kind kind, std::vector<Region> regions) {
    Values extents = graph_.extents_of(regions.front().parameters);
    if (std::holds_alternative<ir::Permute>(kind)) append(extents, graph_.extents_of(regions.back().parameters));
    return b_.add({std::move(kind), {}, extents, std::move(regions), where_});
  }

  Region operator_of(Op op, Value like) {
    return b_.combine({&like, 1}, [&](const Values& x, const Values& y) { return Values{b_.apply(op, {x[0], y[0]})}; });
  }

  /// The fold of one value for each row.
  Value over_rows(Op op, Value value, Value neutral) {
    return b_.fold({.commutative = true}, widened({{}, {value}}), {neutral}, operator_of(op, value), where_).front();
  }

  /// An operator cannot use counters. So those that it needs become further fields, which this gives.
  Values carry_batch(Region& combine) {
    Values used = batch_;
    const Values free = graph_.free_variables(combine.results);
    std::erase_if(used, [&](Value counter) { return !std::ranges::binary_search(free, counter); });
    const Values left = joined(to_values(left_side(combine)), b_.variables_like(used));
    const Values carried = b_.variables_like(used);
    combine = {joined(joined(left, to_values(right_side(combine))), carried),
               joined(simplify::substitute(graph_, combine.results, used, carried), carried)};
    return used;
  }

  // ---- Scans ----

  Values scan(const ir::Scan& kind, Region element, Region combine) {
    const Values fields = element.results;
    append(element.results, carry_batch(combine));
    const Region all = widened(element);
    const Value node = collective(ir::Scan{.axis = batch_.size() + kind.axis}, {all, combine});
    return rows_of(b_.project(node, fields, graph_.extents_of(all.parameters)).fields);
  }

  /// Only a vector has an exclusive scan. This is the inclusive one of each row with its initial value put before it.
  Values exclusive_scan(const Region& element, Span initial, const Region& combine, bool backward) {
    const Value length = graph_.extent_of(element.parameters.front());
    const Values elements = inner_array(element);
    const auto in_order = [&](Value k) { return backward ? b_.minus(b_.minus(length, b_.index(1)), k) : k; };
    const Region padded = b_.region(Values{b_.plus(length, b_.index(1))}, [&](const Values& at) {
      const Value is_element = b_.less(b_.index(0), at[0]);
      const Values own = read(elements, {in_order(b_.minus(at[0], b_.index(1)))}, is_element);
      return b_.select(is_element, own, to_values(initial));
    });
    const Values sums = scan({}, padded, combine);
    const auto prefix = [&](const Values& at) { return read(sums, {in_order(at[0])}); };
    return joined(b_.generate({length}, prefix, where_).fields, read(sums, {length}));
  }

  /// Each segment is an ordinary fold, of a length of its own.
  Values segmented_fold(const Node& node) {
    const auto fold = as_segmented_fold(node);
    const Values elements = inner_array(fold.element);
    const Values starts = inner_array(fold.start);
    const auto segment = [&](const Values& at) {
      const Value next = b_.plus(at[0], b_.index(1));
      const Value has_next = b_.less(next, fold.segments);
      const Value begin = read(starts, at).front();
      const Value end = b_.select(has_next, read(starts, {next}, has_next).front(), fold.count);
      const Region members = b_.region(Values{b_.zero_unless(fold.guard, b_.minus(end, begin))},
                                       [&](const Values& k) { return read(elements, {b_.plus(begin, k[0])}); });
      return b_.fold({}, members, to_values(fold.initial), fold.combine, where_);
    };
    return rows_of(stacked(b_.region(Values{fold.segments}, segment)));
  }

  // ---- Permutes, filters and sorts ----

  /// Rows may have different counts of updates. Each then gets as many as the longest, and drops those that it lacks.
  Region padded_updates(const Region& element) {
    const Values extents = graph_.extents_of(element.parameters);
    const auto longest = [&](Value extent) {
      return graph_.depends_on(extent, batch_) ? over_rows(Op::max, extent, b_.index(0)) : extent;
    };
    const Values updates = inner_array(element);
    return b_.region(each(extents, longest), [&](const Values& at) {
      Value exists = b_.boolean(true);
      for (const auto& [i, extent] : ranges::views::zip(at, extents)) exists = b_.both(exists, b_.less(i, extent));
      Values fields = read(updates, at, exists);
      fields.back() = b_.select(exists, fields.back(), b_.index(-1));
      return fields;
    });
  }

  Values permute(ir::Permute kind, Region element, Region combine, Region defaults) {
    const auto is_uneven = [&](Value counter) { return graph_.depends_on(graph_.extent_of(counter), batch_); };
    if (std::ranges::any_of(element.parameters, is_uneven)) {
      element = padded_updates(element);
      kind.distinct = false;
    }
    const Value own = element.results.back();
    const Value size = b_.product(graph_.extents_of(defaults.parameters));
    const Value moved = b_.plus(b_.times(b_.flatten(batch_, rows_), size), own);
    const Values fields = defaults.results;
    const Values carried = carry_batch(combine);
    element.results = joined(without_last(element.results), carried);
    element.results.push_back(kind.distinct ? moved : b_.select(b_.less(own, b_.index(0)), b_.index(-1), moved));
    append(defaults.results, carried);
    const Region all_defaults = widened(defaults);
    const Value node = collective(kind, {widened(element), combine, all_defaults});
    return rows_of(b_.project(node, fields, graph_.extents_of(all_defaults.parameters)).fields);
  }

  /// The first `count` elements of a row, after each has gone to the position that `target` gives, or nowhere for -1.
  Values moved(const Values& elements, Value count, const std::function<Value(Value)>& target) {
    const Values length = to_values(graph_[elements.front()].extents());
    const Region sources = b_.region(length, [&](const Values& at) { return Values{at[0], target(at[0])}; });
    const Region keep_fresh = b_.combine(length, [](const Values& fresh, const Values& /*old*/) { return fresh; });
    const Values origins =
        permute({}, sources, keep_fresh, b_.region(length, [&](const Values& /*at*/) { return Values{b_.index(0)}; }));
    return b_.generate({count}, [&](const Values& at) { return read(elements, read(origins, at)); }, where_).fields;
  }

  Values filter(const Region& element) {
    const Value length = graph_.extent_of(element.parameters.front());
    const Values elements = rows_of(stacked(element));
    const auto is_kept = [&](Value k) { return b_.read(elements.back(), {&k, 1}); };
    const Region ones =
        b_.region({&length, 1}, [&](const Values& at) { return Values{b_.cast(ScalarType::i64, is_kept(at[0]))}; });
    const Values kept_so_far = scan({}, ones, operator_of(Op::add, length));
    const Value total = read(kept_so_far, {b_.minus(length, b_.index(1))}, b_.less(b_.index(0), length)).front();
    const Value count = b_.min(b_.max(total, b_.index(0)), length);  // This only shows its bounds.
    const auto target = [&](Value k) {
      return b_.minus(b_.zero_unless(is_kept(k), read(kept_so_far, {k}).front()), b_.index(1));
    };
    Values results = moved(elements, count, target);
    results.back() = count;
    return results;
  }

  Values sort(const Region& element, const Region& key) {
    const Region all = widened(element);
    const Value node = collective(ir::Sort{}, {all, key});
    return rows_of(b_.project(node, element.results, graph_.extents_of(all.parameters)).fields);
  }

  // ---- Loops ----

  /// Scalars and arrays of one row, as arrays of all rows. Those of one shape are made together, and so share work.
  /// Where `going` is false, a row has its `old` values instead.
  Values stacked_state(Span values, Span shapes, Value going, Span old = {}) {
    std::map<Values, std::vector<std::size_t>> by_shape;
    for (std::size_t k = 0; k < values.size(); ++k) by_shape[to_values(graph_[shapes[k]].extents())].push_back(k);
    Values arrays(values.size());
    for (const auto& [extents, members] : by_shape) {
      const Region element = b_.region(extents, [&, &members = members](const Values& at) {
        const auto element_of = [&](Value x) { return at.empty() ? x : b_.read(x, at); };
        return each(members, [&](std::size_t k) {
          return old.empty() ? element_of(values[k]) : b_.select(going, element_of(values[k]), element_of(old[k]));
        });
      });
      const Values made = stacked(element);
      for (const auto& [k, array] : ranges::views::zip(members, made)) arrays[k] = array;
    }
    return arrays;
  }

  /// All rows take each step together. A `While` goes on until the last row stops, and those that have stopped wait.
  Values loop(const Node& node) {
    const auto [initial, state, step] = as_loop(node);
    const Values first = stacked_state(initial, state, b_.boolean(true));
    const auto variable_for = [&](Value x) {
      return graph_.variable(graph_.type_of(x), to_values(graph_[x].extents()));
    };
    const Values variables = each(first, variable_for);
    const Values current = rows_of(variables);
    const Values next = simplify::substitute(graph_, step.results, state, current);
    const auto last = [&](Value lifted, std::size_t k) {
      return rows_of(each(first, [&](Value x) {
        return graph_.project(lifted, k++, graph_.type_of(x), to_values(graph_[x].extents()));
      }));
    };
    if (node.is<ir::For>()) {
      const Values after = stacked_state(next, state, b_.boolean(true));
      return last(b_.for_loop(as_for(node).counter, first, variables, after), 0);
    }
    const Values after = stacked_state(next, state, current.front(), current);
    const auto any = [&](Value going) { return over_rows(Op::bit_or, row_of(going), b_.boolean(false)); };
    return last(
        b_.while_loop(joined({any(first.front())}, first), joined({graph_.variable(ScalarType::boolean)}, variables),
                      joined({any(after.front())}, after)),
        1);
  }

  const ir::Builder& b_;
  Graph& graph_;
  const Values& batch_;
  Values rows_;  ///< The extents of the batch.
  ir::Location where_;
};

}  // namespace

Value add_without_rows(const ir::Builder& b, Node node) {
  const Graph& graph = b.graph();
  if (const Node* const row = node.is<ir::Read>() ? read_of_row(graph, as_read(node).array) : nullptr) {
    const auto [whole, always, all] = as_read(*row);
    const Span own = as_read(node).indices;
    return b.read(whole, joined(to_values(all.first(all.size() - own.size())), to_values(own)), as_read(node).guard);
  }
  const Value value = b.add_copy(std::move(node));
  const Node* const row = read_of_row(graph, value);
  return row != nullptr && graph[as_read(*row).array].type == graph[value].type ? as_read(*row).array : value;
}

Values lift(const ir::Builder& b, const Node& node, const Values& counters) {
  return Lifter(b, counters, node.location).run(node);
}

Values lift_results(const ir::Builder& b, const Node& node, const Values& counters) {
  return Lifter(b, counters, node.location).results_only(node);
}

}  // namespace kiln::passes

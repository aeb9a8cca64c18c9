// Solves the indices of a term for its counters: which values of them add to the element at `j`?
//
//   x̄[2i + 1]          i = (j - 1) / 2, if that is whole
//   x̄[i * m + k]       i = j / m and k = j % m, given that k < m
//   x̄[i + k]           each k, with i = j - k: the transpose of a convolution is a convolution
//   x̄[max(i - 1, 0)]   i = j + 1; and also i = 0, if j is 0
//
// A counter that no index decides is summed over. An index that comes from data has no solution, and needs a scatter.
#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/derivatives/terms.hpp"
#include "staging/simplify/polynomial.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::derivatives {
namespace {

using simplify::Polynomial;

/// The longest stride, and the widest edge of a stencil, that is worth trying each position of.
constexpr Index most_tried = 16;
constexpr std::size_t most_solutions = 32;

/// One family of the counters' values that add to an element. No two families overlap.
struct Solution {
  Bindings solved;
  Values sums;        ///< New counters, which the solved ones may use.
  Values conditions;  ///< These may use the term's own counters.
};

using Solutions = std::optional<std::vector<Solution>>;

Solutions both_ways(Solutions first, const Solutions& second) {
  if (!first || !second) return std::nullopt;
  append(*first, *second);
  return first;
}

class Solver {
 public:
  Solver(const Builder& b, const Term& term) : b_(b), graph_(b.graph()), term_(term) {}

  [[nodiscard]] Solutions run(const Values& at) const {
    Solution start;
    std::vector<std::pair<Value, Value>> equations;
    for (const auto& [index, target] : ranges::views::zip(term_.indices, at)) {
      // `q / e` and `q % e` together give `q`.
      const Node& node = graph_[index];
      const Node* const before = equations.empty() ? nullptr : &graph_[equations.back().first];
      if (before != nullptr && before->applies(Op::divide) && node.applies(Op::modulo) &&
          before->operands == node.operands && !varies(as_binary(node).right)) {
        const auto [whole, extent] = as_binary(node);
        equations.back() = {whole, b_.plus(b_.times(equations.back().second, extent), target)};
        start.conditions.push_back(b_.less(target, extent));
      } else {
        equations.emplace_back(index, target);
      }
    }
    std::ranges::stable_sort(equations, {},
                             [&](const auto& equation) { return unsolved_in(equation.first, start).size(); });
    std::vector<Solution> solutions = {start};
    for (const auto& [index, target] : equations) {
      Solutions further = std::vector<Solution>{};
      for (const Solution& so_far : solutions) further = both_ways(further, solve(index, target, so_far));
      if (!further || further->size() > most_solutions) return std::nullopt;
      solutions = std::move(*further);
    }
    return solutions;
  }

 private:
  [[nodiscard]] bool varies(Value x) const { return graph_.depends_on(x, term_.counters); }

  /// The counters that a value uses, other than through the extent of another, and that are still to be found.
  [[nodiscard]] Values unsolved_in(Value x, const Solution& solution) const {
    Values counters = ir::walk({&x, 1}, [&](Value part, const auto& visit) {
      if (varies(part) && !graph_[part].is<ir::Counter>()) graph_[part].for_each_use(visit);
    });
    std::erase_if(counters, [&](Value part) {
      return std::ranges::count(term_.counters, part) == 0 ||
             std::ranges::count(solution.solved, part, &Binding::parameter) > 0;
    });
    return counters;
  }

  /// Whether only arithmetic leads from the counters to a value, so that it is safe for any values of them.
  [[nodiscard]] bool is_arithmetic(Value x) const {
    const Values parts = ir::walk({&x, 1}, [&](Value part, const auto& visit) {
      if (varies(part) && graph_[part].is<ir::Apply>()) graph_[part].for_each_use(visit);
    });
    return std::ranges::all_of(parts,
                               [&](Value part) { return !varies(part) || graph_[part].is<ir::Apply, ir::Counter>(); });
  }

  [[nodiscard]] static Solution with(Solution solution, Value condition) {
    solution.conditions.push_back(condition);
    return solution;
  }

  Value new_sum(Solution& solution, Value extent) const { return solution.sums.emplace_back(graph_.counter(extent)); }

  [[nodiscard]] Solutions solve(Value index, Value target, const Solution& solution) const {
    if (unsolved_in(index, solution).empty()) return std::vector{with(solution, b_.equal(index, target))};
    return solve(Polynomial::of(graph_, index), target, solution);
  }

  [[nodiscard]] Solutions solve(Polynomial index, Value target, Solution solution) const {
    // What is known moves to the other side.
    const auto is_open = [&](Value atom) { return !unsolved_in(atom, solution).empty(); };
    Polynomial known;
    for (const auto& [monomial, coefficient] : index.terms()) {
      if (std::ranges::none_of(monomial, is_open)) known = known + Polynomial(monomial, coefficient);
    }
    index = index - known;
    const Value offset = known.build(graph_);
    if (!is_arithmetic(offset)) return std::nullopt;
    if (known != Polynomial()) target = b_.minus(target, instantiate(b_, offset, solution.solved));

    Values open = index.atoms();
    std::erase_if(open, std::not_fn(is_open));
    if (open.empty()) return std::vector{with(solution, b_.equal(b_.index(0), target))};
    if (open.size() > 1) return solve_several(index, open, target, solution);
    const Index step = index.coefficient(open);
    if (index.terms().size() != 1 || step == 0) return std::nullopt;
    if (step == -1) target = b_.apply(Op::negate, {target});
    if (step != 1 && step != -1) {
      solution.conditions.push_back(b_.equal(b_.apply(Op::modulo, {target, b_.index(step)}), b_.index(0)));
      target = b_.apply(Op::divide, {target, b_.index(step)});
    }
    return solve_atom(open.front(), target, std::move(solution));
  }

  [[nodiscard]] Solutions solve_several(const Polynomial& index, const Values& open, Value target,
                                        Solution solution) const {
    const auto is_plain = [&](Value x) { return graph_[x].is<ir::Counter>() && !varies(graph_.extent_of(x)); };
    if (!std::ranges::all_of(open, is_plain)) return std::nullopt;
    for (const Value digit : open) {
      const Value radix = graph_.extent_of(digit);
      const auto rest = index.coefficient({digit}) == 1 ? divided(index - Polynomial({digit}, 1), radix) : std::nullopt;
      if (!rest) continue;
      solution.conditions.push_back(b_.at_most(b_.index(0), target));
      solution.solved.push_back({digit, b_.apply(Op::modulo, {target, radix})});
      return solve(*rest, b_.apply(Op::divide, {target, radix}), solution);
    }
    if (open.size() != 2 || index.terms().size() != 2) return std::nullopt;
    const auto stride = [&](Value x) { return std::abs(index.coefficient({x})); };
    const auto [dense, sparse] = std::ranges::minmax(open[0], open[1], {}, stride);
    if (stride(dense) != 1 || stride(sparse) > most_tried) return std::nullopt;
    if (stride(sparse) > 1) {
      solution.solved.push_back({dense, new_sum(solution, graph_.extent_of(dense))});
      return solve(index, target, solution);
    }
    return std::vector{along_diagonal(index, open[0], open[1], target, std::move(solution))};
  }

  /// For ±i ± k. Either could be summed over, and the shorter is less work.
  [[nodiscard]] Solution along_diagonal(const Polynomial& index, Value i, Value k, Value target,
                                        Solution solution) const {
    const auto [n, m] = std::pair(graph_.extent_of(i), graph_.extent_of(k));
    const auto is_short = [&](Value extent) { return graph_.bounds(extent).high <= most_tried; };
    const Value takes_k = is_short(m) || is_short(n) ? b_.boolean(is_short(m)) : b_.at_most(m, n);
    const Value r = new_sum(solution, b_.select(takes_k, m, n));
    const auto partner = [&](Value own, Value other) {
      const Value rest = b_.minus(target, b_.times(b_.index(index.coefficient({other})), r));
      return b_.times(b_.index(index.coefficient({own})), rest);
    };
    solution.solved.push_back({i, b_.select(takes_k, partner(i, k), r)});
    solution.solved.push_back({k, b_.select(takes_k, r, partner(k, i))});
    return solution;
  }

  /// A polynomial with positive coefficients, over a value that each of its terms is a multiple of.
  [[nodiscard]] std::optional<Polynomial> divided(const Polynomial& whole, Value by) const {
    const Polynomial divisor = Polynomial::of(graph_, by);
    if (divisor.terms().size() != 1) return std::nullopt;
    const auto& [factors, scale] = *divisor.terms().begin();
    Polynomial quotient;
    for (const auto& [monomial, coefficient] : whole.terms()) {
      if (coefficient <= 0 || scale <= 0 || coefficient % scale != 0 || !std::ranges::includes(monomial, factors))
        return std::nullopt;
      Values left;
      std::ranges::set_difference(monomial, factors, std::back_inserter(left));
      quotient = quotient + Polynomial(left, coefficient / scale);
    }
    return quotient;
  }

  [[nodiscard]] Solutions solve_atom(Value atom, Value target, Solution solution) const {
    const Node& node = graph_[atom];
    if (node.is<ir::Counter>()) {
      solution.solved.push_back({atom, target});
      return std::vector{solution};
    }
    if (!node.is<ir::Apply>() || !is_arithmetic(atom)) return std::nullopt;
    const auto [x, y] = as_binary(node);
    if (node.applies(Op::select)) return solve_choice(atom, x, as_select(node).yes, y, target, solution);
    if (node.applies(Op::min)) return solve_choice(atom, b_.at_most(x, y), x, y, target, solution);
    if (node.applies(Op::max)) return solve_choice(atom, b_.at_most(y, x), x, y, target, solution);

    // `i / d` repeats each element d times, and `i % d` repeats the first d elements.
    const bool repeats = node.applies(Op::divide) || node.applies(Op::modulo);
    if (!repeats || !graph_[x].is<ir::Counter>() || varies(graph_.extent_of(x)) || varies(y)) return std::nullopt;
    const Value period = b_.apply(Op::abs, {y});
    const Value count = graph_.extent_of(x);
    if (node.applies(Op::divide)) {
      solution.solved.push_back({x, b_.plus(b_.times(target, y), new_sum(solution, b_.min(period, count)))});
    } else {
      const Value rounds = b_.apply(Op::divide, {b_.plus(count, b_.minus(period, b_.index(1))), period});
      solution.solved.push_back({x, b_.plus(b_.times(new_sum(solution, rounds), period), target)});
    }
    return std::vector{with(solution, b_.equal(atom, target))};
  }

  [[nodiscard]] Solutions solve_choice(Value atom, Value condition, Value yes, Value no, Value target,
                                       const Solution& solution) const {
    const Solutions inside = solve(yes, target, with(solution, condition));
    Solution beyond = with(solution, b_.negation(condition));
    const Values counters = unsolved_in(atom, solution);
    if (counters.size() != 1 || !try_edge(condition, counters.front(), beyond))
      return both_ways(inside, solve(no, target, beyond));
    return both_ways(inside, std::vector{with(beyond, b_.equal(no, target))});
  }

  /// If a condition fails only for a few values at one end of a counter, lets the solution try each of those. Whatever
  /// a stencil does beyond its edge then needs no solving.
  bool try_edge(Value condition, Value counter, Solution& solution) const {
    const Node& node = graph_[condition];
    const bool compares = node.applies(Op::less) || node.applies(Op::less_equal);
    if (!compares || graph_.type_of(as_binary(node).left) != ScalarType::i64) return false;
    const Polynomial margin = Polynomial::of(graph_, as_binary(node).right) -
                              Polynomial::of(graph_, as_binary(node).left) - Polynomial(node.applies(Op::less) ? 1 : 0);
    const Index slope = margin.coefficient({counter});
    const Polynomial rest = margin - Polynomial({counter}, slope);
    if ((slope != 1 && slope != -1) || varies(rest.build(graph_))) return false;
    const Polynomial first = slope == 1 ? Polynomial() : rest + Polynomial(1);
    const auto width = slope == 1 ? (Polynomial() - rest).as_constant() : room_after(first, graph_.extent_of(counter));
    if (!width || *width > most_tried) return false;
    const Value offset = *width == 1 ? b_.index(0) : new_sum(solution, b_.index(std::max<Index>(*width, 0)));
    solution.solved.push_back({counter, b_.plus(first.build(graph_), offset)});
    return true;
  }

  /// A constant that is no less than `extent - first`.
  [[nodiscard]] std::optional<Index> room_after(const Polynomial& first, Value extent) const {
    const Node& node = graph_[extent];
    if (const auto exact = (Polynomial::of(graph_, extent) - first).as_constant()) return exact;
    if (node.is<ir::Check>()) return room_after(first, as_check(node).value);
    if (!node.applies(Op::min)) return std::nullopt;
    const auto left = room_after(first, as_binary(node).left);
    return left ? left : room_after(first, as_binary(node).right);
  }

  const Builder& b_;
  Graph& graph_;
  const Term& term_;
};

/// The sum over counters, of which the later may have extents that use the earlier.
Value summed_over(const Builder& b, Span counters, Value amount) {
  while (!counters.empty()) {
    std::size_t count = 1;
    const auto is_free = [&](Value inner) {
      return !b.graph().depends_on(inner, counters[counters.size() - count - 1]);
    };
    while (count < counters.size() && std::ranges::all_of(counters.last(count), is_free)) ++count;
    amount = reduced(b, Op::add, {to_values(counters.last(count)), {amount}}).front();
    counters = counters.first(counters.size() - count);
  }
  return amount;
}

/// What one solution adds.
Value gathered(const Builder& b, const Term& term, Solution solution) {
  Graph& graph = b.graph();
  // Several solutions may have inherited one counter, and each fold needs its own.
  const Values shared = std::exchange(solution.sums, b.counters(graph.extents_of(solution.sums)));
  Bindings bindings = bound(shared, solution.sums);
  Values conditions;
  for (const Value counter : term.counters) {
    const Value original = graph.extent_of(counter);
    const Value extent = b.zero_unless(validity_for(b, original, bindings), instantiate(b, original, bindings));
    const auto solved = std::ranges::find(solution.solved, counter, &Binding::parameter);
    if (solved == solution.solved.end()) {
      bindings.push_back({counter, solution.sums.emplace_back(graph.counter(extent))});
      continue;
    }
    const Value i = instantiate(b, solved->value, bindings);
    const Value from_start = graph[i].is<ir::Counter>() ? b.boolean(true) : b.at_most(b.index(0), i);
    bindings.push_back({counter, i, conditions.emplace_back(b.both(from_start, is_within(b, {i}, {extent})))});
  }
  Values parts = instantiate(b, joined(solution.conditions, {term.guard, term.amount}), bindings);
  append(conditions, Span(parts).first(parts.size() - 1));
  Value outer = b.boolean(true);
  Value inner = outer;
  for (const Value condition : conditions) {
    Value& side = graph.depends_on(condition, solution.sums) ? inner : outer;
    side = b.both(side, condition);
  }
  return b.zero_unless(outer, summed_over(b, solution.sums, b.zero_unless(inner, parts.back())));
}

}  // namespace

std::optional<Gather> inverted(const Builder& b, const Term& term) {
  if (!Solver(b, term).run(b.variables_like(term.indices))) return std::nullopt;
  return [&b, term](const Values& at) {
    const Values parts = each(Solver(b, term).run(at).value(), [&](const Solution& x) { return gathered(b, term, x); });
    Value sum = parts.front();
    for (const Value part : Span(parts).subspan(1)) sum = b.plus(sum, part);
    return sum;
  };
}

Gather searched(const Builder& b, const Term& term) {
  return [&b, term](const Values& at) {
    const auto matches = [&](const auto& pair) { return b.equal(pair.first, pair.second); };
    return gathered(b, term, {{}, {}, each(ranges::views::zip(term.indices, at), matches)});
  };
}

}  // namespace kiln::trace::derivatives

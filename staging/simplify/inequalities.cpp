// To prove that `n - i - 1 >= 0`, take the latest atom, here the counter `i`. The polynomial falls as `i` grows, so it
// is least at the largest `i`, which is `n - 1`. Putting that in leaves `0 >= 0`. In general this repeats, one atom at
// a time, until the constant bounds of what is left decide the matter.
#include "staging/simplify/inequalities.hpp"

#include <algorithm>

namespace kiln::simplify {
namespace {

/// Coefficients wrap, so the proof stops well before a product of two of them could.
bool has_modest_coefficients(const Polynomial& polynomial) {
  constexpr Index largest_factor = Index{1} << 31;
  constexpr Index largest_constant = Index{1} << 60;
  return std::all_of(polynomial.terms().begin(), polynomial.terms().end(), [&](const auto& term) {
    const Index limit = term.first.empty() ? largest_constant : largest_factor;
    return -limit <= term.second && term.second <= limit;
  });
}

ir::Wide largest_coefficient(const Polynomial& polynomial) {
  ir::Wide largest = 0;
  for (const auto& term : polynomial.terms())
    largest = std::max({largest, ir::Wide{term.second}, -ir::Wide{term.second}});
  return largest;
}

bool product_is_exact(const Polynomial& a, const Polynomial& b) {
  return largest_coefficient(a) * largest_coefficient(b) <= ir::Wide{1} << 58;
}

class Prover {
 public:
  Prover(const Graph& graph, const Polynomial& question) : graph_(graph), question_(question) {}

  bool prove(const Polynomial& goal) {
    const ir::Interval bounds = goal.bounds(graph_);
    if (bounds.low >= 0) return true;
    if (bounds.high < 0 || --budget_ < 0 || !goal.is_small() || !has_modest_coefficients(goal)) return false;
    const Value atom = goal.atoms().back();
    const auto parts = goal.linear_in(atom);
    if (!parts) return false;
    const ir::Interval slope = parts->first.bounds(graph_);
    if (slope.low < 0 && slope.high > 0) return false;
    const Goal linear = {parts->first, parts->second, slope.low >= 0};
    const ir::Wide extreme = linear.rising ? least(atom) : graph_.bounds(atom).high;
    return prove_by_definition(linear, graph_[atom]) || prove_at(linear, Polynomial(static_cast<Index>(extreme)));
  }

 private:
  /// `slope * atom + rest >= 0`
  struct Goal {
    Polynomial slope;
    Polynomial rest;
    bool rising = false;
  };

  /// The extent of a counter that is in range is at least 1, also after the counter has left the goal.
  [[nodiscard]] ir::Wide least(Value atom) const {
    const auto counts_it = [&](Value x) { return graph_[x].is<ir::Counter>() && graph_.extent_of(x) == atom; };
    const auto is_within = [&](Value x) { return std::ranges::any_of(graph_.free_variables(x), counts_it); };
    const ir::Wide low = graph_.bounds(atom).low;
    return low < 1 && std::ranges::any_of(question_.atoms(), is_within) ? 1 : low;
  }

  bool prove_at(const Goal& goal, const Polynomial& bound) {
    return product_is_exact(goal.slope, bound) && prove((goal.slope * bound) + goal.rest);
  }

  bool prove_by_definition(const Goal& goal, const Node& atom) {
    const auto holds_at = [&](Value bound) { return prove_at(goal, exactly(graph_, bound)); };
    if (!atom.is<ir::Counter, ir::Apply>()) return false;
    const auto [left, right] = as_binary(atom);
    if (atom.is<ir::Counter>()) return !goal.rising && prove_at(goal, exactly(graph_, left) - Polynomial(1));
    if (atom.applies(Op::select)) return holds_at(as_select(atom).yes) && holds_at(as_select(atom).no);
    if (atom.applies(Op::min) || atom.applies(Op::max)) {
      const bool either_bounds_it = atom.applies(Op::max) == goal.rising;
      return either_bounds_it ? holds_at(left) || holds_at(right) : holds_at(left) && holds_at(right);
    }
    const bool divides = atom.applies(Op::divide) || atom.applies(Op::modulo);
    if (!divides || goal.rising || graph_.bounds(right).low < 1 || !prove(exactly(graph_, left))) return false;
    if (atom.applies(Op::modulo)) return prove_at(goal, exactly(graph_, right) - Polynomial(1)) || holds_at(left);
    return prove_above_quotient(goal, exactly(graph_, left), exactly(graph_, right));
  }

  /// From `divisor * quotient <= dividend`. The goal is an integer, so it is enough that it lies above -1.
  bool prove_above_quotient(const Goal& goal, const Polynomial& dividend, const Polynomial& divisor) {
    const Polynomial rest = goal.rest + Polynomial(1);
    return product_is_exact(rest, divisor) &&
           prove_at({goal.slope, (rest * divisor) - Polynomial(1), goal.rising}, dividend);
  }

  const Graph& graph_;
  const Polynomial& question_;
  int budget_ = 32;
};

bool implies_within(const Graph& graph, Value premise, Value conclusion, int& budget) {
  if (premise == conclusion) return true;
  if (--budget < 0) return false;
  const auto holds = [&](Value given, Value wanted) { return implies_within(graph, given, wanted, budget); };
  const Node& given = graph[premise];
  const Node& wanted = graph[conclusion];
  if (wanted.applies(Op::logical_and))
    return std::ranges::all_of(wanted.operands, [&](Value x) { return holds(premise, x); });
  if (given.applies(Op::logical_and))
    return std::ranges::any_of(given.operands, [&](Value x) { return holds(x, conclusion); });
  const auto have = margin_of(graph, premise);
  const auto need = margin_of(graph, conclusion);
  return have && need && is_non_negative(graph, *need - *have);
}

}  // namespace

Polynomial exactly(const Graph& graph, Value value) {
  Polynomial polynomial = Polynomial::of(graph, value);
  const bool exact =
      has_modest_coefficients(polynomial) && polynomial.bounds(graph).within(ir::range_of(ScalarType::i64));
  return exact ? polynomial : Polynomial({value}, 1);
}

bool is_non_negative(const Graph& graph, const Polynomial& polynomial) {
  return Prover(graph, polynomial).prove(polynomial);
}

bool is_at_most(const Graph& graph, Value a, Value b, Index gap) {
  if (graph.bounds(a).high + gap <= graph.bounds(b).low || (a == b && gap <= 0)) return true;
  return graph.type_of(a) == ScalarType::i64 && graph.bounds(a).low + gap <= graph.bounds(b).high &&
         is_non_negative(graph, exactly(graph, b) - exactly(graph, a) - Polynomial(gap));
}

std::optional<Polynomial> margin_of(const Graph& graph, Value condition) {
  const bool negated = graph[condition].applies(Op::logical_not);
  const Node& node = graph[negated ? as_unary(graph[condition]).operand : condition];
  const bool strict = node.applies(Op::less);
  if (!strict && !node.applies(Op::less_equal)) return std::nullopt;
  const auto [left, right] = as_binary(node);
  if (graph.type_of(left) != ScalarType::i64) return std::nullopt;
  const Polynomial margin = exactly(graph, right) - exactly(graph, left) - Polynomial(strict ? 1 : 0);
  return negated ? Polynomial(-1) - margin : margin;
}

bool implies(const Graph& graph, Value premise, Value conclusion) {
  int budget = 48;
  return implies_within(graph, premise, conclusion, budget);
}

}  // namespace kiln::simplify

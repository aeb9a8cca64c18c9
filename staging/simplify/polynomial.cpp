#include "staging/simplify/polynomial.hpp"

#include <algorithm>

namespace kiln::simplify {
namespace {

constexpr std::size_t most_terms = 12;
constexpr std::size_t most_factors = max_rank + 1;

/// How many nodes one reading may expand. It bounds the depth of recursion too.
constexpr int reading_budget = 96;

Index wrapped_sum(Index a, Index b) { return static_cast<Index>(static_cast<ir::Bits>(a) + static_cast<ir::Bits>(b)); }

Index wrapped_product(Index a, Index b) {
  return static_cast<Index>(static_cast<ir::Bits>(a) * static_cast<ir::Bits>(b));
}

Polynomial expand(const Graph& graph, Value value, int& budget) {
  if (const auto constant = graph.known(value)) return Polynomial(*constant);
  const Node& node = graph[value];
  const bool ring = node.applies(Op::add) || node.applies(Op::subtract) || node.applies(Op::multiply);
  if ((!ring && !node.applies(Op::negate)) || --budget < 0) return {{value}, 1};
  const Polynomial a = expand(graph, as_binary(node).left, budget);
  if (!ring) return Polynomial() - a;
  const Polynomial b = expand(graph, as_binary(node).right, budget);
  Polynomial whole = node.applies(Op::multiply) ? a * b : node.applies(Op::add) ? a + b : a - b;
  return whole.is_small() ? whole : Polynomial({value}, 1);
}

/// Terms that use only outer variables come first, so that their sum leaves inner loops.
Value innermost_variable(const Graph& graph, const Polynomial::Monomial& monomial) {
  Value innermost = {};
  for (const Value atom : monomial) {
    if (const Values& free = graph.free_variables(atom); !free.empty()) innermost = std::max(innermost, free.back());
  }
  return innermost;
}

}  // namespace

Polynomial::Polynomial(Index constant) { add_term({}, constant); }

Polynomial::Polynomial(Monomial monomial, Index coefficient) {
  std::ranges::sort(monomial);
  add_term(monomial, coefficient);
}

Polynomial Polynomial::of(const Graph& graph, Value value) {
  int budget = reading_budget;
  Polynomial whole = expand(graph, value, budget);
  return budget < 0 ? Polynomial({value}, 1) : whole;
}

Value Polynomial::build(Graph& graph) const {
  std::vector<std::pair<Monomial, Index>> ordered(terms_.begin(), terms_.end());
  std::ranges::stable_sort(ordered, [&](const auto& a, const auto& b) {
    return std::pair(a.first.empty(), innermost_variable(graph, a.first)) <
           std::pair(b.first.empty(), innermost_variable(graph, b.first));
  });
  const auto join = [&](Op op, std::optional<Value> a, Value b) {
    return a ? graph.add(graph.application(op, {*a, b})) : b;
  };
  std::optional<Value> sum;
  for (const auto& [monomial, coefficient] : ordered) {
    const bool subtracted = sum && coefficient < 0;
    const Index factor = subtracted ? wrapped_product(coefficient, -1) : coefficient;
    std::optional<Value> term;
    for (const Value atom : monomial) term = join(Op::multiply, term, atom);
    const Value scaled = term && factor == 1 ? *term : join(Op::multiply, term, graph.index(factor));
    sum = join(subtracted ? Op::subtract : Op::add, sum, scaled);
  }
  return sum ? *sum : graph.index(0);
}

Index Polynomial::coefficient(const Monomial& monomial) const {
  const auto term = terms_.find(monomial);
  return term == terms_.end() ? 0 : term->second;
}

std::optional<Index> Polynomial::as_constant() const {
  if (terms_.size() > (terms_.contains({}) ? 1U : 0U)) return std::nullopt;
  return constant_term();
}

std::optional<std::pair<Polynomial, Polynomial>> Polynomial::linear_in(Value atom) const {
  Polynomial slope;
  Polynomial rest;
  for (const auto& [monomial, coefficient] : terms_) {
    Monomial others = monomial;
    const std::size_t degree = std::erase(others, atom);
    if (degree > 1) return std::nullopt;
    (degree == 1 ? slope : rest).add_term(others, coefficient);
  }
  return std::pair(slope, rest);
}

Values Polynomial::atoms() const {
  Values all;
  for (const auto& term : terms_) append(all, term.first);
  ir::sort_uniquely(all);
  return all;
}

std::optional<Polynomial> Polynomial::stride(const Graph& graph, Value counter) const {
  for (const Value atom : atoms()) {
    if (atom != counter && graph.depends_on(atom, counter)) return std::nullopt;
  }
  const auto parts = linear_in(counter);
  return parts ? std::optional(parts->first) : std::nullopt;
}

ir::Interval Polynomial::bounds(const Graph& graph) const {
  ir::Interval sum;
  for (const auto& [monomial, coefficient] : terms_) {
    ir::Interval term = {coefficient, coefficient};
    for (const Value atom : monomial) term = term * graph.bounds(atom);
    sum = sum + term;
  }
  return sum;
}

bool Polynomial::is_small() const {
  return terms_.size() <= most_terms &&
         std::ranges::all_of(terms_, [](const auto& term) { return term.first.size() <= most_factors; });
}

void Polynomial::add_term(const Monomial& monomial, Index coefficient) {
  Index& total = terms_[monomial];
  total = wrapped_sum(total, coefficient);
  if (total == 0) terms_.erase(monomial);
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b.terms_) a.add_term(monomial, coefficient);
  return a;
}

Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + (b * Polynomial(-1)); }

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, x] : a.terms_) {
    for (const auto& [right, y] : b.terms_) {
      Polynomial::Monomial both;
      std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(both));
      product.add_term(both, wrapped_product(x, y));
    }
  }
  return product;
}

}  // namespace kiln::simplify

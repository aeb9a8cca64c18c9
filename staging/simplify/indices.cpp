#include "staging/simplify/indices.hpp"

#include <algorithm>

#include "staging/simplify/inequalities.hpp"
#include "staging/simplify/polynomial.hpp"

namespace kiln::simplify {
namespace {

/// Uses `x % d == x - d * (x / d)` where that makes the quotient cancel.
std::optional<Polynomial> recombined_once(const Graph& graph, const Polynomial& polynomial) {
  const Values atoms = polynomial.atoms();
  for (const Value remainder : atoms) {
    if (!graph[remainder].applies(Op::modulo)) continue;
    const auto [dividend, divisor] = as_binary(graph[remainder]);
    const auto quotient = std::ranges::find_if(atoms, [&](Value atom) {
      return graph[atom].applies(Op::divide) && graph[atom].operands == graph[remainder].operands;
    });
    const auto parts = polynomial.linear_in(remainder);
    if (quotient == atoms.end() || !parts) continue;
    const Polynomial multiple = Polynomial::of(graph, divisor) * Polynomial({*quotient}, 1);
    Polynomial candidate = (parts->first * (Polynomial::of(graph, dividend) - multiple)) + parts->second;
    const Values left = candidate.atoms();
    if (!std::ranges::binary_search(left, *quotient)) return candidate;
  }
  return std::nullopt;
}

/// Multiplying out helps indices, but would only add work to arithmetic on data.
bool involves_data(const Graph& graph, const Polynomial& polynomial) {
  const Values atoms = polynomial.atoms();
  return std::ranges::any_of(atoms, [&](Value atom) { return graph[atom].is<ir::Read, ir::Load>(); });
}

std::optional<Value> canonical_ring(Graph& graph, const Node& node) {
  const Polynomial a = Polynomial::of(graph, as_binary(node).left);
  const Polynomial b = Polynomial::of(graph, as_binary(node).right);
  Polynomial result = Polynomial() - b;
  if (node.applies(Op::add)) result = a + b;
  if (node.applies(Op::subtract)) result = a - b;
  if (node.applies(Op::multiply)) {
    result = a * b;
    if (a.terms().size() > 1 && b.terms().size() > 1 && involves_data(graph, result)) return std::nullopt;
  }
  while (auto simpler = recombined_once(graph, result)) result = std::move(*simpler);
  return result.is_small() ? std::optional(result.build(graph)) : std::nullopt;
}

/// `(d * whole + part) / d` is `whole + part / d`, if neither is negative.
std::optional<Value> canonical_division(Graph& graph, const Node& node) {
  const bool quotient = node.applies(Op::divide);
  const auto [dividend, by] = as_binary(node);
  const std::optional<Index> divisor = graph.known(by);
  if (divisor == 1) return quotient ? dividend : graph.index(0);
  if (!divisor || *divisor <= 0) return std::nullopt;

  Polynomial whole;
  Polynomial part;
  const Polynomial exact = exactly(graph, dividend);
  for (const auto& [monomial, coefficient] : exact.terms()) {
    const Index multiples = monomial.empty() || coefficient % *divisor == 0 ? coefficient / *divisor : 0;
    whole = whole + Polynomial(monomial, multiples);
    part = part + Polynomial(monomial, coefficient - (multiples * *divisor));
  }
  const ir::Interval range = part.bounds(graph);
  if (range.low < 0 || !is_non_negative(graph, whole)) return std::nullopt;
  if (range.high < *divisor) return (quotient ? whole : part).build(graph);
  if (whole.atoms().empty()) return std::nullopt;
  const Value rest = graph.add(graph.application(node.as<ir::Apply>().op, {part.build(graph), by}));
  return quotient ? (whole + Polynomial({rest}, 1)).build(graph) : rest;
}

}  // namespace

std::optional<Value> canonical(Graph& graph, const Node& node) {
  switch (node.as<ir::Apply>().op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::negate:
      return canonical_ring(graph, node);
    case Op::divide:
    case Op::modulo:
      return canonical_division(graph, node);
    default:
      return std::nullopt;
  }
}

}  // namespace kiln::simplify

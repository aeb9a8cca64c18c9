// Sizes and indices, multiplied out: `(i + 1) * n + j` is read as `i * n + n + j`.
//
// In this form two expressions that are equal look the same, and it is easy to see how far one moves when a counter
// steps. The simplifier reads an i64 value into it, and builds the value anew in one fixed order.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "staging/ir/graph.hpp"

namespace kiln::simplify {

/// A sum of products of *atoms*: i64 values that are not themselves sums or products. Coefficients wrap, as i64 does.
class Polynomial {
 public:
  using Monomial = Values;  ///< Atoms in ascending order; none for the constant term.

  Polynomial() = default;
  explicit Polynomial(Index constant);
  Polynomial(Monomial monomial, Index coefficient);

  /// Reads an i64 value. One that is too large to expand is a single atom.
  static Polynomial of(const Graph& graph, Value value);

  /// The canonical node. Its last step adds the constant term, so `x` and `x + 1` share all else.
  Value build(Graph& graph) const;

  [[nodiscard]] const std::map<Monomial, Index>& terms() const { return terms_; }
  [[nodiscard]] Index coefficient(const Monomial& monomial) const;
  [[nodiscard]] Index constant_term() const { return coefficient({}); }
  [[nodiscard]] std::optional<Index> as_constant() const;

  /// Each atom once, in ascending order.
  [[nodiscard]] Values atoms() const;

  /// `(a, b)` such that this is `a * atom + b`, unless the atom is squared.
  [[nodiscard]] std::optional<std::pair<Polynomial, Polynomial>> linear_in(Value atom) const;

  /// How much the value grows with each step of `counter`, if that is the same for all steps.
  [[nodiscard]] std::optional<Polynomial> stride(const Graph& graph, Value counter) const;

  /// Bounds of the exact value, before it wraps.
  [[nodiscard]] ir::Interval bounds(const Graph& graph) const;

  /// Whether it is small enough to be worth keeping in this form.
  [[nodiscard]] bool is_small() const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  bool operator==(const Polynomial&) const = default;

 private:
  void add_term(const Monomial& monomial, Index coefficient);

  std::map<Monomial, Index> terms_;
};

}  // namespace kiln::simplify

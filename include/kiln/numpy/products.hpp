// Sums of products: `dot`, `outer`, `matmul` and `einsum`.
//
// Those that come to a product of floating matrices, or to a batch of them, go to BLAS. The others fuse like any fold.
#pragma once

#include <kiln/detail/subscripts.hpp>
#include <kiln/index_space.hpp>

namespace kiln {

namespace trace::products {

Staged dot(const Staged& left, const Staged& right, Location where);
Staged outer(const Staged& left, const Staged& right, Location where);
Staged matmul(const Staged& left, const Staged& right, Location where);

/// `labels` has an entry for each operand.
Staged einsum(const List& operands, const detail::Labels* labels, const detail::Labels& result, Location where);

}  // namespace trace::products

namespace detail {

/// The type of number that some factors share.
template <class... Xs>
using FactorElement = typename Leader<Xs...>::type;

/// An element or an array, as opposed to a tuple of arrays.
template <class X>
concept Factor = SinglePort<Lifted<X>>;

template <int Rank, class A, class B>
auto product_of(decltype(trace::products::dot) multiply, const A& a, const B& b, Location where) {
  using E = FactorElement<A, B>;
  require_domain<Domain::number, E>();
  refuse_subscripts<Rank <= max_rank ? Mistake::none : Mistake::result_rank>();
  return Code<ArrayOrElement<E, Rank <= max_rank ? Rank : 0>>(
      multiply(operand<E>(a, where), operand<E>(b, where), where));
}

template <Subscripts Text, class... Xs>
auto einsum_of(Location where, const Xs&... xs) {
  using E = FactorElement<Xs...>;
  require_domain<Domain::number, E>();
  constexpr Equation<sizeof...(Xs)> equation(Text.text, {lifted_rank<Xs>...});
  refuse_subscripts<equation.mistake>();
  return Code<ArrayOrElement<E, equation.mistake == Mistake::none ? equation.result.rank : 0>>(
      trace::products::einsum({operand<E>(xs, where)...}, equation.operands.data(), equation.result, where));
}

}  // namespace detail

namespace np {

/// Sums over the last axis of `a`, and the last but one of `b` or its only one. The result has the other axes of `a`,
/// and then those of `b`. With an element on either side it is a plain product. Nothing is conjugated.
template <detail::Liftable A, detail::Liftable B>
auto dot(const A& a, const B& b, trace::Location where = trace::here()) {
  constexpr int summed = detail::lifted_rank<A> > 0 && detail::lifted_rank<B> > 0 ? 2 : 0;
  constexpr int rank = detail::lifted_rank<A> + detail::lifted_rank<B> - summed;
  return detail::product_of<rank>(trace::products::dot, a, b, where);
}

/// The matrix of `a[i] * b[j]`. Both are flattened first.
template <detail::Liftable A, detail::Liftable B>
auto outer(const A& a, const B& b, trace::Location where = trace::here()) {
  return detail::product_of<2>(trace::products::outer, a, b, where);
}

/// The product of the matrices in the last two axes. The axes before those are batches, and broadcast. A vector is a
/// row on the left and a column on the right, and leaves no axis in the result.
///
/// Its constraint makes it the better match where `kiln::matmul` is in sight too.
template <detail::Liftable A, detail::Liftable B>
  requires detail::Factor<A> && detail::Factor<B>
auto matmul(const A& a, const B& b, trace::Location where = trace::here()) {
  constexpr int left = detail::lifted_rank<A>;
  constexpr int right = detail::lifted_rank<B>;
  static_assert(left > 0 && right > 0, "kiln: wrong rank; matmul takes two arrays, so multiply by an element with *");
  constexpr int rank = left == 1 ? right - 1 : right == 1 ? left - 1 : left > right ? left : right;
  return detail::product_of<(rank > 0 ? rank : 0)>(trace::products::matmul, a, b, where);
}

/// Einstein's notation, as in `einsum<"bid,bjd->bij">(q, k)`. Each axis has a letter, and axes with one letter share an
/// index. The operands are multiplied, and summed over the letters that the result lacks.
///
/// - Without `->`, the result has the letters that occur once, in alphabetical order with capitals first.
/// - A letter that an operand has twice takes its diagonal, so "ii" is the trace.
/// - `...` stands for the axes that have no letter, which broadcast.
template <detail::Subscripts Text, detail::Liftable A>
auto einsum(const A& a, trace::Location where = trace::here()) {
  return detail::einsum_of<Text>(where, a);
}

template <detail::Subscripts Text, detail::Liftable A, detail::Liftable B>
auto einsum(const A& a, const B& b, trace::Location where = trace::here()) {
  return detail::einsum_of<Text>(where, a, b);
}

template <detail::Subscripts Text, detail::Liftable A, detail::Liftable B, detail::Liftable C>
auto einsum(const A& a, const B& b, const C& c, trace::Location where = trace::here()) {
  return detail::einsum_of<Text>(where, a, b, c);
}

template <detail::Subscripts Text, detail::Liftable A, detail::Liftable B, detail::Liftable C, detail::Liftable D>
auto einsum(const A& a, const B& b, const C& c, const D& d, trace::Location where = trace::here()) {
  return detail::einsum_of<Text>(where, a, b, c, d);
}

/// With more than four operands, an error names the line of the enclosing operation.
template <detail::Subscripts Text, detail::Liftable... Xs>
  requires(sizeof...(Xs) > 4)
auto einsum(const Xs&... xs) {
  return detail::einsum_of<Text>({}, xs...);
}

}  // namespace np
}  // namespace kiln

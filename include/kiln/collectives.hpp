// Folds, scans, permutations, filtering and sorting. An operator must be associative, and need not be commutative.
#pragma once

#include <kiln/index_space.hpp>

namespace kiln {

/// What the index function of `permute` gives for an element that is to be dropped.
inline constexpr Ignore ignore;

namespace detail {

template <class E, class F>
auto operator_body(F& op, Location where) {
  return [&op, where](const trace::List& x) { return stage<E>(detail::call(op, Code<E>(x[0]), Code<E>(x[1])), where); };
}

/// The result of folding one axis away.
template <class E, class X>
using Folded = Code<ArrayOrElement<E, zip_rank<X>() - 1>>;

/// `maximum(x, 0)` of a single element is meant as `max`. Its result has a deduced type so that it speaks first.
template <class AxisType, class X>
auto require_axes() {
  require_fold_of_extreme<!std::is_same_v<AxisType, AxisOfExtreme> || (lifted_rank<X> > 0)>();
}

template <class X>
Staged segment_lengths(const X& lengths, Location where) {
  require_domain<Domain::integer, LiftedElement<X>>();
  return detail::array<1>(lengths, where);
}

template <class X, class Init, class F>
auto exclusive_scan(decltype(trace::scanl) scan, const X& xs, const Init& init, F& op, Location where) {
  using E = LiftedElement<X>;
  const Staged both = scan(detail::array<1>(xs, where), stage<E>(init, where), operator_body<E>(op, where), where);
  return std::pair(Code<Vector<E>>(trace::ports(both, 0, 1)), Code<E>(trace::ports(both, 1, 1)));
}

}  // namespace detail

/// All elements in row-major order, to one. `init` enters once, leftmost.
template <detail::Liftable X, detail::Liftable Init = Code<detail::LiftedElement<X>>, class F>
auto fold(const X& xs, const Init& init, F&& op, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  return Code<E>(trace::fold(detail::array(xs, where), std::nullopt, detail::stage<E>(init, where),
                             detail::operator_body<E>(op, where), where));
}

template <detail::Liftable X, detail::Liftable Init = Code<detail::LiftedElement<X>>, class F>
auto fold(const X& xs, detail::Axis axis, const Init& init, F&& op, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  return detail::Folded<E, X>(trace::fold(detail::array(xs, where), axis.number(), detail::stage<E>(init, where),
                                          detail::operator_body<E>(op, where), where));
}

#define KILN_REDUCTION(name, domain, Result, Axis)                                                             \
  template <detail::Liftable X>                                                                                \
  auto name(const X& xs, trace::Location where = trace::here()) {                                              \
    detail::require_domain<detail::Domain::domain, detail::LiftedElement<X>>();                                \
    return Code<Result>(trace::reduce(trace::Reduction::name, detail::array(xs, where), std::nullopt, where)); \
  }                                                                                                            \
  template <detail::Liftable X>                                                                                \
  auto name(const X& xs, detail::Axis axis, trace::Location where = trace::here()) {                           \
    detail::require_axes<detail::Axis, X>();                                                                   \
    detail::require_domain<detail::Domain::domain, detail::LiftedElement<X>>();                                \
    return detail::Folded<Result, X>(                                                                          \
        trace::reduce(trace::Reduction::name, detail::array(xs, where), axis.number(), where));                \
  }

// Each takes `(xs)` or `(xs, axis)`. The last four are a `ShapeError` where a result has no element to come from.
KILN_REDUCTION(sum, number, detail::LiftedElement<X>, Axis)
KILN_REDUCTION(product, number, detail::LiftedElement<X>, Axis)
KILN_REDUCTION(all_of, boolean, detail::LiftedElement<X>, Axis)
KILN_REDUCTION(any_of, boolean, detail::LiftedElement<X>, Axis)
KILN_REDUCTION(minimum, scalar, detail::LiftedElement<X>, AxisOfExtreme)
KILN_REDUCTION(maximum, scalar, detail::LiftedElement<X>, AxisOfExtreme)
KILN_REDUCTION(argmin, scalar, Index, Axis)
KILN_REDUCTION(argmax, scalar, Index, Axis)
#undef KILN_REDUCTION

/// Never compile: they are here to explain why NumPy's `minimum(xs, ys)` and `maximum(0, xs)` do not.
template <bool Sound = false>
auto minimum(detail::Anything /*a*/, detail::AnyCode /*b*/) {
  detail::require_fold_of_extreme<Sound>();
  return detail::Failed{};
}

template <bool Sound = false>
auto maximum(detail::Anything a, detail::AnyCode b) {
  return kiln::minimum<Sound>(a, b);
}

/// A `std::pair` of the exclusive prefixes and the total.
template <detail::Liftable X, detail::Liftable Init = Code<detail::LiftedElement<X>>, class F>
auto scanl(const X& xs, const Init& init, F&& op, trace::Location where = trace::here()) {
  return detail::exclusive_scan(trace::scanl, xs, init, op, where);
}

/// The same from the right. Operands keep the array's order, and `init` is rightmost.
template <detail::Liftable X, detail::Liftable Init = Code<detail::LiftedElement<X>>, class F>
auto scanr(const X& xs, const Init& init, F&& op, trace::Location where = trace::here()) {
  return detail::exclusive_scan(trace::scanr, xs, init, op, where);
}

template <detail::Liftable X, class F>
auto inclusive_scan(const X& xs, detail::Axis axis, F&& op, trace::Location where = trace::here()) {
  const auto body = detail::operator_body<detail::LiftedElement<X>>(op, where);
  return Code<detail::Lifted<X>>(trace::inclusive_scan(detail::array(xs, where), axis.number(), body, where));
}

/// Over all elements in row-major order. The result has the shape of `xs`.
template <detail::Liftable X, class F>
auto inclusive_scan(const X& xs, F&& op, trace::Location where = trace::here()) {
  const Code<detail::Lifted<X>> whole(detail::array(xs, where));
  return kiln::reshape(kiln::inclusive_scan(kiln::flatten(whole, where), 0, op, where), whole.shape(where), where);
}

/// A fold of each run of `lengths[k]` elements. The runs must cover `xs` exactly.
template <detail::Liftable X, detail::Liftable Lengths, detail::Liftable Init = Code<detail::LiftedElement<X>>, class F>
auto fold_segments(const X& xs, const Lengths& lengths, const Init& init, F&& op,
                   trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  return Code<Vector<E>>(trace::fold_segments(detail::array<1>(xs, where), detail::segment_lengths(lengths, where),
                                              detail::stage<E>(init, where), detail::operator_body<E>(op, where),
                                              where));
}

/// An inclusive scan of each run.
template <detail::Liftable X, detail::Liftable Lengths, class F>
auto scan_segments(const X& xs, const Lengths& lengths, F&& op, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  return Code<Vector<E>>(trace::scan_segments(detail::array<1>(xs, where), detail::segment_lengths(lengths, where),
                                              detail::operator_body<E>(op, where), where));
}

/// A copy of `defaults`, with `result[f(i)] = op(xs[i], result[f(i)])` for each `i`, in any order and grouping.
template <detail::Liftable Defaults, detail::Liftable X, class F, class Op>
auto permute(const Defaults& defaults, const X& xs, F&& f, Op&& op, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<Defaults>;
  const auto position = detail::index_body<detail::zip_rank<X>(), detail::zip_rank<Defaults>()>(f, where);
  const trace::Staged source = detail::stage<Array<E, detail::zip_rank<X>()>>(xs, where);
  return Code<detail::Lifted<Defaults>>(
      trace::permute(detail::array(defaults, where), source, position, detail::operator_body<E>(op, where), where));
}

/// The elements of a vector for which `keep` holds, in order.
template <detail::Liftable X, class F>
auto filter(const X& xs, F&& keep, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  return Code<Vector<E>>(trace::filter(detail::array<1>(xs, where), detail::predicate_body<E>(keep, where), where));
}

/// Stable and ascending. NaNs come last, and the two zeros are equal.
template <detail::Liftable X>
auto sort(const X& xs, trace::Location where = trace::here()) {
  static_assert(detail::Scalar<detail::LiftedElement<X>>,
                "kiln: a sort's key must be a scalar; choose one with sort_by");
  return Code<detail::Lifted<X>>(trace::sort(detail::array<1>(xs, where), where));
}

template <detail::Liftable X, class F>
auto sort_by(const X& xs, F&& key, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  using Key = detail::ResultOnParts<F, E>;
  static_assert(detail::Scalar<Key>, "kiln: a sort's key must be a scalar; choose one with sort_by");
  return Code<Vector<E>>(trace::sort_by(detail::array<1>(xs, where), detail::unary_body<Key, E>(key, where), where));
}

template <detail::Liftable A, detail::Liftable B>
auto matmul(const A& a, const B& b, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<A>;
  detail::require_domain<detail::Domain::number, E>();
  return Code<Matrix<E>>(trace::matmul(detail::array<2>(a, where), detail::stage<Matrix<E>>(b, where), where));
}

}  // namespace kiln

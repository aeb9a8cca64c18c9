// Reductions. Each takes `(xs)`, `(xs, axis)` or `(xs, np::axes(0, 1))`, and then perhaps `np::keepdims`.
#pragma once

#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

struct Keepdims {};

struct Ddof {
  AnyInteger count;
};

/// Reads the arguments of a reduction that follow its array. `A`, the first of them, may name axes. `Own` is an option
/// that this reduction alone takes.
template <class X, class Own, class A, class... Options>
struct Reducing {
  static_assert((NamesAxes<A> || OptionAmong<A, NoAxes, Keepdims, Own>) && (OptionAmong<Options, Keepdims, Own> && ...),
                "kiln: a reduction takes an axis or np::axes(0, 1), and then np::keepdims; np::var and np::std also "
                "take np::ddof(1)");

  static constexpr bool keepdims = OneOf<Keepdims, A, Options...>;
  static constexpr int rank = keepdims ? zip_rank<X>() : NamesAxes<A> ? rank_without<X, count_of_axes<A>>() : 0;

  template <class E>
  using Result = Code<ArrayOrElement<E, rank>>;
};

template <class E>
constexpr void require_fractional() {
  static_assert(Floating<typename RealPart<E>::type>,
                "kiln: this function takes float or double; convert with kiln::cast<float>(x)");
}

/// `np::max(xs, ys)` and `np::max(xs, 0.0f)` are meant as `np::maximum`.
template <class X, class A>
constexpr bool compares_two = is_code<A> || Floating<A> || (lifted_rank<X> == 0 && NamesAxes<A>);

template <class E, class X, class A, class B>
auto reduction(decltype(trace::numpy::sum) reduce, const X& xs, const A& a, const B& /*b*/, Location where) {
  using R = Reducing<X, Absent, A, B>;
  return typename R::template Result<E>(reduce(detail::array(xs, where), {axes_in(a).numbers, R::keepdims}, where));
}

/// `min` or `max`.
template <class X, class A, class B>
auto extreme(decltype(trace::numpy::sum) reduce, const X& xs, const A& a, const B& b, Location where) {
  static_assert(!compares_two<X, A>,
                "kiln: np::min and np::max reduce one array; to compare two values element by element, use "
                "np::minimum or np::maximum");
  require_domain<Domain::scalar, LiftedElement<X>>();
  if constexpr (compares_two<X, A>) {
    return Failed{};
  } else {
    return reduction<LiftedElement<X>>(reduce, xs, a, b, where);
  }
}

/// `var` or `std`.
template <class X, class A, class B, class C>
auto spread(decltype(trace::numpy::variance) reduce, const X& xs, const A& a, const B& b, const C& c, Location where) {
  using R = Reducing<X, Ddof, A, B, C>;
  require_fractional<LiftedElement<X>>();
  const Staged ddof = option(Ddof{0}, a, b, c).count.staged;
  return typename R::template Result<RealOf<Lifted<X>>>(
      reduce(detail::array(xs, where), {axes_in(a).numbers, R::keepdims}, ddof, where));
}

}  // namespace detail

namespace np {

/// Leaves each reduced axis in the result with extent 1, so that the result broadcasts against the array.
inline constexpr detail::Keepdims keepdims;

/// Makes `var` and `std` divide by the count of elements less this.
inline detail::Ddof ddof(const detail::AnyInteger& count) { return {count}; }

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared, and `Result` is a type.
#define KILN_REDUCTION(name, requirement, Result)                                                   \
  template <detail::Liftable X, class A = detail::NoAxes, class B = detail::Absent>                 \
  auto name(const X& xs, const A& a = {}, const B& b = {}, trace::Location where = trace::here()) { \
    using E = detail::LiftedElement<X>;                                                             \
    detail::requirement<E>();                                                                       \
    return detail::reduction<Result>(trace::numpy::name, xs, a, b, where);                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Integers and `bool`s are widened to 64 bits.
KILN_REDUCTION(sum, require_summable, detail::Widened<E>)
KILN_REDUCTION(prod, require_summable, detail::Widened<E>)

// An element counts if it is not zero.
KILN_REDUCTION(any, require_summable, bool)
KILN_REDUCTION(all, require_summable, bool)
KILN_REDUCTION(count_nonzero, require_summable, Index)

// The first such element, or the first NaN. Over several axes, its row-major position among them.
KILN_REDUCTION(argmin, require_scalar, Index)
KILN_REDUCTION(argmax, require_scalar, Index)

KILN_REDUCTION(mean, require_fractional, E)
KILN_REDUCTION(median, require_floating, E)

/// `log(sum(exp(xs)))`, without overflow.
KILN_REDUCTION(logsumexp, require_floating, E)

/// The Euclidean length, unlike the core's `norm`.
KILN_REDUCTION(norm, require_fractional, detail::RealOf<E>)
#undef KILN_REDUCTION

template <detail::Liftable X, class A = detail::NoAxes, class B = detail::Absent>
auto min(const X& xs, const A& a = {}, const B& b = {}, trace::Location where = trace::here()) {
  return detail::extreme(trace::numpy::min, xs, a, b, where);
}

template <detail::Liftable X, class A = detail::NoAxes, class B = detail::Absent>
auto max(const X& xs, const A& a = {}, const B& b = {}, trace::Location where = trace::here()) {
  return detail::extreme(trace::numpy::max, xs, a, b, where);
}

template <detail::Liftable X, class A = detail::NoAxes, class B = detail::Absent, class C = detail::Absent>
auto var(const X& xs, const A& a = {}, const B& b = {}, const C& c = {}, trace::Location where = trace::here()) {
  return detail::spread(trace::numpy::variance, xs, a, b, c, where);
}

template <detail::Liftable X, class A = detail::NoAxes, class B = detail::Absent, class C = detail::Absent>
auto std(const X& xs, const A& a = {}, const B& b = {}, const C& c = {}, trace::Location where = trace::here()) {
  return detail::spread(trace::numpy::standard_deviation, xs, a, b, c, where);
}

/// The value below which a share `q` of the elements lies, interpolated linearly between two of them. For a vector of
/// shares, the result has a new first axis.
template <detail::Liftable X, detail::Liftable Q, class A = detail::NoAxes, class B = detail::Absent>
auto quantile(const X& xs, const Q& q, const A& a = {}, const B& /*b*/ = {}, trace::Location where = trace::here()) {
  using R = detail::Reducing<X, detail::Absent, A, B>;
  detail::require_floating<detail::LiftedElement<X>>();
  detail::require_domain<detail::Domain::real, detail::LiftedElement<Q>>();
  return detail::Reranked<X, detail::lifted_rank<Q> + R::rank>(trace::numpy::quantile(
      detail::array(xs, where), detail::erased(q, where), {detail::axes_in(a).numbers, R::keepdims}, where));
}

template <detail::Liftable X, std::size_t N, class A = detail::NoAxes, class B = detail::Absent>
auto quantile(const X& xs, const double (&q)[N], const A& a = {}, const B& b = {},
              trace::Location where = trace::here()) {
  return np::quantile(xs, kiln::use(std::to_array(q)), a, b, where);
}

/// The sum of what `diagonal` gives for the same arguments.
template <detail::Liftable X>
auto trace(const X& xs, const detail::AnyInteger& offset = 0, detail::Axis first = 0, detail::Axis second = 1,
           trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  detail::require_summable<E>();
  return Code<detail::ArrayOrElement<detail::Widened<E>, std::max(detail::lifted_rank<X> - 2, 0)>>(
      trace::numpy::diagonal_sum(detail::matrices(xs, where), offset.staged, first.number(), second.number(), where));
}

}  // namespace np
}  // namespace kiln

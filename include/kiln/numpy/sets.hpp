// Searching, counting and binning. Several of these give arrays whose length depends on the data.
#pragma once

#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

struct Minlength {
  AnyInteger count;
};

template <class X>
Staged bin_numbers(const X& xs, Location where) {
  require_domain<Domain::bits, LiftedElement<X>>();
  return detail::array<1>(xs, where);
}

/// A parameter that takes a plain or staged number of any real type.
struct AnyReal {
  template <Liftable X>
  AnyReal(const X& x, Location where = here()) : staged(erased(x, where)) {
    require_domain<Domain::real, Lifted<X>>();
  }

  Staged staged;
};

template <class X, class Bins>
auto binned(const X& xs, const Bins& bins, const trace::List& range, Location where) {
  using E = LiftedElement<X>;
  require_domain<Domain::real, E>();
  constexpr bool has_edges = lifted_rank<Bins> > 0;
  using Edge = std::conditional_t<has_edges, E, std::conditional_t<Floating<E> && sizeof(E) <= 4, float, double>>;
  Staged given;
  if constexpr (has_edges) {
    given = stage<Vector<E>>(bins, where);
  } else {
    given = integer(bins, where);
  }
  return pair_of_ports<Vector<Index>, Vector<Edge>>(
      trace::numpy::histogram(detail::array(xs, where), given, range, where));
}

}  // namespace detail

namespace np {

/// The distinct elements, ascending. All NaNs count as one.
template <detail::Liftable X>
auto unique(const X& xs, trace::Location where = trace::here()) {
  detail::require_scalar<detail::LiftedElement<X>>();
  return detail::Reranked<X, 1>(trace::numpy::unique(detail::array(xs, where), where));
}

/// A `std::pair` of the distinct elements and how often each occurs. Here, as in NumPy, each NaN is distinct.
template <detail::Liftable X>
auto unique_counts(const X& xs, trace::Location where = trace::here()) {
  detail::require_scalar<detail::LiftedElement<X>>();
  return detail::pair_of_ports<Vector<detail::LiftedElement<X>>, Vector<Index>>(
      trace::numpy::unique_counts(detail::array(xs, where), where));
}

/// Whether `searchsorted` puts a value before the elements that equal it, or after them.
inline constexpr auto left = trace::numpy::Side::left;
inline constexpr auto right = trace::numpy::Side::right;

/// For each value, the position at which it could be inserted into a sorted vector.
template <detail::Liftable X, detail::Liftable V>
auto searchsorted(const X& sorted, const V& values, trace::numpy::Side side = left,
                  trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  detail::require_scalar<E>();
  return detail::Retyped<V, Index>(
      trace::numpy::searchsorted(detail::array<1>(sorted, where), detail::operand<E>(values, where), side, where));
}

/// Where the elements are not zero: a `std::tuple` with a vector of positions for each axis.
template <detail::Liftable X>
auto nonzero(const X& xs, trace::Location where = trace::here()) {
  detail::require_summable<detail::LiftedElement<X>>();
  return detail::tuple_of_ports<Vector<Index>, detail::zip_rank<X>()>(
      trace::numpy::nonzero(detail::array(xs, where), where));
}

/// For each element, whether it equals one of `members`.
template <detail::Liftable X, detail::Liftable Members>
auto isin(const X& xs, const Members& members, trace::Location where = trace::here()) {
  using E = typename detail::Leader<X, Members>::type;
  detail::require_scalar<E>();
  return detail::Retyped<X, bool>(
      trace::numpy::isin(detail::operand<E>(xs, where), detail::operand<E>(members, where), where));
}

/// The least length of what `bincount` gives.
inline detail::Minlength minlength(const detail::AnyInteger& count) { return {count}; }

/// How often each of 0, 1, ... up to the largest element occurs. A negative element is a fault.
template <detail::Liftable X>
auto bincount(const X& xs, const detail::Minlength& least = {0}, trace::Location where = trace::here()) {
  return Code<Vector<detail::Dependent<Index, X>>>(
      trace::numpy::bincount(detail::bin_numbers(xs, where), std::nullopt, least.count.staged, where));
}

/// The same, but each element adds its weight.
template <detail::Liftable X, detail::Liftable Weights>
auto bincount(const X& xs, const Weights& weights, const detail::Minlength& least = {0},
              trace::Location where = trace::here()) {
  static_assert(detail::lifted_rank<Weights> == 1,
                "kiln: np::bincount takes a vector of weights here; name a least length, as in np::minlength(10)");
  detail::require_domain<detail::Domain::number, detail::LiftedElement<Weights>>();
  return detail::Reranked<Weights, 1>(trace::numpy::bincount(
      detail::bin_numbers(xs, where), detail::erased(weights, where), least.count.staged, where));
}

/// A `std::pair` of the count of elements in each bin, and the bins' edges. `bins` is a vector of edges, or a count of
/// equal bins from the least element to the greatest. A bin holds its left edge, and the last one its right edge too.
template <detail::Liftable X, detail::Liftable Bins = int>
auto histogram(const X& xs, const Bins& bins = 10, trace::Location where = trace::here()) {
  return detail::binned(xs, bins, {}, where);
}

/// `histogram(xs, bins, {low, high})`. Elements outside that range are not counted.
template <detail::Liftable X, detail::Liftable Bins>
auto histogram(const X& xs, const Bins& bins, const detail::AnyReal (&range)[2],
               trace::Location where = trace::here()) {
  static_assert(detail::lifted_rank<Bins> == 0,
                "kiln: np::histogram takes a range with a count of bins, not with edges");
  return detail::binned(xs, bins, {range[0].staged, range[1].staged}, where);
}

/// The height at `x` of the straight lines through the points `(xp[i], fp[i])`, where `xp` ascends. Beyond the ends it
/// is `before` and `after`, by default the heights of the outer points.
template <detail::Liftable X, detail::Liftable Xp, detail::Liftable Fp, class Before = detail::Absent,
          class After = detail::Absent>
auto interp(const X& x, const Xp& xp, const Fp& fp, const Before& before = {}, const After& after = {},
            trace::Location where = trace::here()) {
  using E = detail::LiftedElement<Xp>;
  detail::require_floating<E>();
  trace::List outside;
  if constexpr (!std::is_same_v<Before, detail::Absent>) outside.push_back(detail::stage<E>(before, where));
  if constexpr (!std::is_same_v<After, detail::Absent>) outside.push_back(detail::stage<E>(after, where));
  return detail::Retyped<X, E>(trace::numpy::interp(detail::operand<E>(x, where), detail::array<1>(xp, where),
                                                    detail::stage<Vector<E>>(fp, where), outside, where));
}

}  // namespace np
}  // namespace kiln

// Functions that work on each line of elements along an axis, and keep that axis.
#pragma once

#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

struct FullOverlap {};

/// A parameter that takes `np::full`, `np::same` or `np::valid`.
struct OverlapMode {
  constexpr OverlapMode(trace::numpy::Overlap given) : mode(given) {}
  constexpr OverlapMode(void (* /*full*/)(FullOverlap)) : mode(trace::numpy::Overlap::full) {}

  trace::numpy::Overlap mode;
};

/// `convolve` or `correlate`.
template <class X, class Y>
auto sliding_products(decltype(trace::numpy::convolve) slide, const X& xs, const Y& ys, OverlapMode overlap,
                      Location where) {
  using E = LiftedElement<X>;
  require_domain<Domain::number, E>();
  return Code<Vector<E>>(slide(detail::array<1>(xs, where), stage<Vector<E>>(ys, where), overlap.mode, where));
}

}  // namespace detail

namespace np {

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define KILN_CUMULATIVE(name)                                                                                          \
  template <detail::Liftable X>                                                                                        \
  auto name(const X& xs, detail::Axis axis, trace::Location where = trace::here()) {                                   \
    using E = detail::LiftedElement<X>;                                                                                \
    detail::require_summable<E>();                                                                                     \
    return detail::Retyped<X, detail::Widened<E>>(trace::numpy::name(detail::array(xs, where), axis.number(), where)); \
  }                                                                                                                    \
  template <detail::Liftable X>                                                                                        \
  auto name(const X& xs, trace::Location where = trace::here()) {                                                      \
    using E = detail::LiftedElement<X>;                                                                                \
    detail::require_summable<E>();                                                                                     \
    return Code<Vector<detail::Widened<E>>>(trace::numpy::name(detail::array(xs, where), std::nullopt, where));        \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Integers and `bool`s are widened to 64 bits. Without an axis, the result is a vector.
KILN_CUMULATIVE(cumsum)
KILN_CUMULATIVE(cumprod)
#undef KILN_CUMULATIVE

/// Each element less the one before it, `order` times over. Of `bool`s, whether they differ.
template <detail::Liftable X>
auto diff(const X& xs, int order = 1, detail::Axis axis = -1, trace::Location where = trace::here()) {
  detail::require_summable<detail::LiftedElement<X>>();
  return Code<detail::Lifted<X>>(trace::numpy::diff(detail::array(xs, where), order, axis.number(), where));
}

/// `exp(xs)`, scaled to a sum of 1 along an axis or several, without overflow.
template <detail::Liftable X, class Axes = int>
auto softmax(const X& xs, const Axes& along = -1, trace::Location where = trace::here()) {
  detail::require_floating<detail::LiftedElement<X>>();
  return Code<detail::Lifted<X>>(
      trace::numpy::softmax(detail::array(xs, where), detail::only_axes_in(along).numbers, where));
}

/// Stable and ascending, with NaNs last.
template <detail::Liftable X>
auto sort(const X& xs, detail::Axis axis = -1, trace::Location where = trace::here()) {
  detail::require_scalar<detail::LiftedElement<X>>();
  return Code<detail::Lifted<X>>(trace::numpy::sort(detail::array(xs, where), axis.number(), where));
}

/// The positions from which `sort` takes its elements.
template <detail::Liftable X>
auto argsort(const X& xs, detail::Axis axis = -1, trace::Location where = trace::here()) {
  detail::require_scalar<detail::LiftedElement<X>>();
  return detail::Retyped<X, Index>(trace::numpy::argsort(detail::array(xs, where), axis.number(), where));
}

/// A `std::pair` of the `k` largest elements along the last axis, descending, and their positions. Equal elements keep
/// their order, and a NaN is larger than any number.
template <detail::Liftable X>
auto top_k(const X& xs, const detail::AnyInteger& k, trace::Location where = trace::here()) {
  detail::require_scalar<detail::LiftedElement<X>>();
  return detail::pair_of_ports<detail::Lifted<X>, Array<Index, detail::zip_rank<X>()>>(
      trace::numpy::top_k(detail::array(xs, where), k.staged, where));
}

// The shifts for which `convolve` and `correlate` give a result. `full` has all at which the vectors overlap; it is a
// function only because `np::full` also makes arrays.
inline void full(detail::FullOverlap /*mode*/) {}
inline constexpr auto same = trace::numpy::Overlap::same;    ///< The middle ones, as many as the longer has elements.
inline constexpr auto valid = trace::numpy::Overlap::valid;  ///< Those at which the shorter lies within the longer.

template <detail::Liftable X, detail::Liftable Y>
auto convolve(const X& xs, const Y& ys, detail::OverlapMode mode = trace::numpy::Overlap::full,
              trace::Location where = trace::here()) {
  return detail::sliding_products(trace::numpy::convolve, xs, ys, mode, where);
}

/// A convolution with `ys` reversed and conjugated.
template <detail::Liftable X, detail::Liftable Y>
auto correlate(const X& xs, const Y& ys, detail::OverlapMode mode = valid, trace::Location where = trace::here()) {
  return detail::sliding_products(trace::numpy::correlate, xs, ys, mode, where);
}

}  // namespace np
}  // namespace kiln

// The same elements in another arrangement. These only change where elements are read from, so they copy nothing.
#pragma once

#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

template <class Positions>
Staged positions_in(const Positions& positions, Location where) {
  static_assert(Integer<LiftedElement<Positions>>,
                "kiln: an index, a count or an extent must be an integer; use kiln::cast<Index>(x)");
  return erased(positions, where);
}

}  // namespace detail

namespace np {

/// One extent may be a plain -1, which stands for whatever keeps the size.
template <detail::Liftable X, detail::Liftable Shape>
auto reshape(const X& xs, const Shape& shape, trace::Location where = trace::here()) {
  return detail::Reranked<X, detail::shape_rank<Shape>()>(
      trace::numpy::reshape(detail::erased(xs, where), detail::erased(shape, where), where));
}

template <detail::Liftable X, std::size_t N>
auto reshape(const X& xs, const detail::AnyInteger (&shape)[N], trace::Location where = trace::here()) {
  return np::reshape(xs, detail::braced_shape(shape, where), where);
}

template <detail::Liftable X>
auto ravel(const X& xs, trace::Location where = trace::here()) {
  return detail::Reranked<X, 1>(trace::numpy::ravel(detail::erased(xs, where), where));
}

/// Axis `k` of the result is axis `order[k]` of `xs`. Without an order, the axes are reversed.
template <detail::Liftable X, class Order = detail::NoAxes>
auto transpose(const X& xs, const Order& order = {}, trace::Location where = trace::here()) {
  static_assert(!detail::NamesAxes<Order> || detail::count_of_axes<Order> == detail::lifted_rank<X>,
                "kiln: np::transpose takes each axis once, as in np::axes(0, 2, 1); np::swapaxes takes only two");
  return Code<detail::Lifted<X>>(
      trace::numpy::transpose(detail::array(xs, where), detail::only_axes_in(order).numbers, where));
}

template <detail::Liftable X>
auto swapaxes(const X& xs, detail::Axis first, detail::Axis second, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(
      trace::numpy::swapaxes(detail::array(xs, where), first.number(), second.number(), where));
}

/// The other axes keep their order.
template <detail::Liftable X, class From, class To>
auto moveaxis(const X& xs, const From& from, const To& to, trace::Location where = trace::here()) {
  static_assert(detail::count_of_axes<From> == detail::count_of_axes<To>,
                "kiln: np::moveaxis takes one new place for each axis that it moves");
  return Code<detail::Lifted<X>>(trace::numpy::moveaxis(detail::array(xs, where), detail::only_axes_in(from).numbers,
                                                        detail::only_axes_in(to).numbers, where));
}

/// New axes of extent 1, at these places in the result.
template <detail::Liftable X, class Axes>
auto expand_dims(const X& xs, const Axes& places, trace::Location where = trace::here()) {
  return detail::Reranked<X, detail::lifted_rank<X> + detail::count_of_axes<Axes>>(
      trace::numpy::expand_dims(detail::erased(xs, where), detail::only_axes_in(places).numbers, where));
}

/// Without these axes, whose extents must be 1.
template <detail::Liftable X, class Axes = detail::NoAxes>
auto squeeze(const X& xs, const Axes& dropped = {}, trace::Location where = trace::here()) {
  static_assert(
      detail::NamesAxes<Axes>,
      "kiln: np::squeeze needs its axis, since a rank cannot depend on the extents; write np::squeeze(xs, 0)");
  return detail::Reranked<X, detail::rank_without<X, detail::count_of_axes<Axes>>()>(
      trace::numpy::squeeze(detail::array(xs, where), detail::axes_in(dropped).numbers, where));
}

/// Unlike an operator, this stretches any axis whose extent turns out to be 1, even an argument's.
template <detail::Liftable X, detail::Liftable Shape>
auto broadcast_to(const X& xs, const Shape& shape, trace::Location where = trace::here()) {
  static_assert(detail::lifted_rank<X> <= detail::shape_rank<Shape>(),
                "kiln: wrong rank; np::broadcast_to takes no axis away, so give an extent for each");
  return detail::Reranked<X, detail::shape_rank<Shape>()>(
      trace::numpy::broadcast_to(detail::erased(xs, where), detail::erased(shape, where), where));
}

template <detail::Liftable X, std::size_t N>
auto broadcast_to(const X& xs, const detail::AnyInteger (&shape)[N], trace::Location where = trace::here()) {
  return np::broadcast_to(xs, detail::braced_shape(shape, where), where);
}

/// The opposite order along some axes, or along all.
template <detail::Liftable X, class Axes = detail::NoAxes>
auto flip(const X& xs, const Axes& along = {}, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(
      trace::numpy::flip(detail::array(xs, where), detail::only_axes_in(along).numbers, where));
}

/// Each element moves `shift` places on, and those that leave at one end come back at the other.
template <detail::Liftable X>
auto roll(const X& xs, const detail::AnyInteger& shift, detail::Axis axis, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(trace::numpy::roll(detail::array(xs, where), shift.staged, axis.number(), where));
}

/// The same in row-major order.
template <detail::Liftable X>
auto roll(const X& xs, const detail::AnyInteger& shift, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(trace::numpy::roll(detail::array(xs, where), shift.staged, std::nullopt, where));
}

/// The two axes go, and their diagonal becomes the last axis.
template <detail::Liftable X>
auto diagonal(const X& xs, const detail::AnyInteger& offset = 0, detail::Axis first = 0, detail::Axis second = 1,
              trace::Location where = trace::here()) {
  return detail::Reranked<X, detail::zip_rank<X>() - 1>(
      trace::numpy::diagonal(detail::matrices(xs, where), offset.staged, first.number(), second.number(), where));
}

/// The slices at some positions along an axis, whose place the positions' own axes take. A negative one is a fault.
template <detail::Liftable X, detail::Liftable Positions>
auto take(const X& xs, const Positions& positions, detail::Axis axis, trace::Location where = trace::here()) {
  return detail::Reranked<X, detail::zip_rank<X>() - 1 + detail::lifted_rank<Positions>>(
      trace::numpy::take(detail::array(xs, where), detail::positions_in(positions, where), axis.number(), where));
}

/// The elements at some row-major positions.
template <detail::Liftable X, detail::Liftable Positions>
auto take(const X& xs, const Positions& positions, trace::Location where = trace::here()) {
  return detail::Reranked<X, detail::lifted_rank<Positions>>(
      trace::numpy::take(detail::array(xs, where), detail::positions_in(positions, where), std::nullopt, where));
}

/// Each line along the axis has positions of its own, such as `argsort` gives.
template <detail::Liftable X, detail::Liftable Positions>
auto take_along_axis(const X& xs, const Positions& positions, detail::Axis axis = -1,
                     trace::Location where = trace::here()) {
  static_assert(detail::lifted_rank<X> == detail::lifted_rank<Positions>,
                "kiln: wrong rank; np::take_along_axis takes positions with the array's rank, so use np::keepdims or "
                "np::expand_dims");
  return Code<detail::Lifted<X>>(trace::numpy::take_along_axis(
      detail::array(xs, where), detail::positions_in(positions, where), axis.number(), where));
}

}  // namespace np
}  // namespace kiln

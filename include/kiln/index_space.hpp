// Making arrays, mapping over them and rearranging them. Data comes first and the function last.
#pragma once

#include <kiln/parts.hpp>

namespace kiln {
namespace detail {

/// An array. Its rank must be `Rank`, if one is given.
template <int Rank = 0, class X>
Staged array(const X& xs, Location where) {
  constexpr int rank = lifted_rank<X>;
  static_assert(rank > 0, "kiln: wrong rank; this takes an array, such as a Code<Vector<T>>, and not an element");
  static_assert(rank == 0 || Rank != 1 || rank == 1, "kiln: wrong rank; this takes a vector, so flatten or slice it");
  static_assert(rank == 0 || Rank != 2 || rank == 2, "kiln: wrong rank; this takes a matrix, so reshape or slice it");
  return erased(xs, where);
}

template <class Shape>
constexpr int shape_rank() {
  constexpr int rank = axis_count<Lifted<Shape>>();
  static_assert(rank > 0, "kiln: a shape is an integer for each axis; write kiln::shape(m, n) or xs.shape()");
  return rank > 0 ? rank : 1;
}

template <class E, int Rank>
auto array_of(const Staged& staged) {
  static_assert(Element<E>, "kiln: an array's elements cannot hold arrays; fold or index the inner array");
  return Code<Array<std::conditional_t<Element<E>, E, Index>, Rank>>(staged);
}

template <int Rank, class Indices>
constexpr void require_indices() {
  static_assert(axis_count<Indices>() > 0,
                "kiln: an index, a count or an extent must be an integer; use kiln::cast<Index>(x)");
  static_assert(axis_count<Indices>() == 0 || axis_count<Indices>() == Rank,
                "kiln: wrong rank; give one index for each axis, as in std::tuple{i, j}");
}

/// The body of a function from the indices of `From` axes to those of `To`.
template <int From, int To, class F>
auto index_body(F& f, Location where) {
  return [&f, where](const trace::List& at) {
    const auto indices = detail::call_on_indices<From>(f, at);
    using Given = std::remove_const_t<decltype(indices)>;
    using Indices = std::conditional_t<OneOf<Given, Ignore, Failed>, std::array<Index, To>, Lifted<Given>>;
    require_indices<To, Indices>();
    return stage<Indices>(indices, where);
  };
}

template <class X, class... Xs>
constexpr int zip_rank() {
  static_assert(((lifted_rank<Xs> == lifted_rank<X>) && ...),
                "kiln: wrong rank; make the ranks agree with slice, replicate or reshape, or change the type");
  return lifted_rank<X> > 0 ? lifted_rank<X> : 1;
}

template <class F, class... Xs>
auto zip_arrays_with(F& f, Location where, const Xs&... arrays) {
  using R = Lifted<decltype(detail::call(f, std::declval<Code<LiftedElement<Xs>>>()...))>;
  const auto body = [&](const trace::List& elements) {
    return with_positions<sizeof...(Xs)>([&]<class... I>(I...) {
      return stage<R>(detail::call(f, Code<LiftedElement<Xs>>(elements[I::value])...), where);
    });
  };
  return array_of<R, zip_rank<Xs...>()>(trace::zip_with({detail::array(arrays, where)...}, body, where));
}

template <class... Xs>
auto zip_arrays(Location where, const Xs&... arrays) {
  const auto body = [&](const trace::List& elements) { return trace::join_fields(elements, where); };
  return array_of<std::tuple<LiftedElement<Xs>...>, zip_rank<Xs...>()>(
      trace::zip_with({detail::array(arrays, where)...}, body, where));
}

template <class Entry>
auto axis_entry(const Entry& entry, Location where) {
  if constexpr (OneOf<Entry, All, Absent>) {
    return std::nullopt;
  } else {
    return integer(entry, where);
  }
}

/// `slice`, or else `replicate`.
template <bool Slices, class X, class... Entries>
auto along_axes(const X& xs, Location where, const Entries&... entries) {
  constexpr int larger = (int{!std::is_same_v<Entries, Absent>} + ...);
  constexpr int smaller = (int{std::is_same_v<Entries, All>} + ...);
  static_assert(lifted_rank<X> == (Slices ? larger : smaller),
                "kiln: wrong rank; give one entry for each axis of the larger array, with `all` for each axis of the "
                "smaller");
  require_domain<Domain::element, LiftedElement<X>>();
  const std::optional<Staged> given[] = {axis_entry(entries, where)...};
  const trace::Axes axes(given, given + larger);
  const Staged result = (Slices ? trace::slice : trace::replicate)(erased(xs, where), axes, where);
  return Code<ArrayOrElement<LiftedElement<X>, Slices ? smaller : larger>>(result);
}

}  // namespace detail

/// The extents of an array that is to be made, each a plain or staged integer.
template <detail::Liftable... Extents>
  requires(sizeof...(Extents) > 0)
Code<std::array<Index, sizeof...(Extents)>> shape(const Extents&... extents) {
  const trace::Staged given = trace::join_fields({detail::integer(extents, {})...}, {});
  return Code<std::array<Index, sizeof...(Extents)>>(trace::to_indices(given, {}));
}

/// The array of `f(i, j, ...)`.
template <detail::Liftable Shape, class F>
auto generate(const Shape& shape, F&& f, trace::Location where = trace::here()) {
  constexpr int rank = detail::shape_rank<Shape>();
  using E = detail::ResultOnIndices<rank, F>;
  const auto body = [&](const trace::List& at) {
    return detail::stage<E>(detail::call_on_indices<rank>(f, at), where);
  };
  return detail::array_of<E, rank>(trace::generate(detail::erased(shape, where), body, where));
}

template <detail::Liftable Shape, detail::Liftable X>
auto fill(const Shape& shape, const X& element, trace::Location where = trace::here()) {
  return detail::array_of<detail::Lifted<X>, detail::shape_rank<Shape>()>(
      trace::fill(detail::erased(shape, where), detail::erased(element, where), where));
}

/// 0, 1, ..., `count - 1`.
template <detail::Liftable Count>
auto iota(const Count& count, trace::Location where = trace::here()) {
  detail::require_indices<1, detail::Lifted<Count>>();
  return detail::array_of<Index, detail::shape_rank<Count>()>(trace::iota(detail::erased(count, where), where));
}

template <detail::Liftable X, class F>
auto map(const X& xs, F&& f, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  using R = detail::ResultOnParts<F, E>;
  return detail::array_of<R, detail::zip_rank<X>()>(
      trace::zip_with({detail::array(xs, where)}, detail::unary_body<R, E>(f, where), where));
}

/// Tuples of the arrays' elements, over the intersection of their shapes.
template <detail::Liftable X, detail::Liftable Y>
auto zip(const X& xs, const Y& ys, trace::Location where = trace::here()) {
  return detail::zip_arrays(where, xs, ys);
}

template <detail::Liftable X, detail::Liftable... Xs>
  requires(sizeof...(Xs) != 1)
auto zip(const X& xs, const Xs&... others) {
  return detail::zip_arrays({}, xs, others...);
}

/// `zip_with(xs, ys..., f)`: `f` of the arrays' elements, over the intersection of their shapes.
template <detail::Liftable X, detail::Liftable Y, class F>
auto zip_with(const X& xs, const Y& ys, F&& f, trace::Location where = trace::here()) {
  return detail::zip_arrays_with(f, where, xs, ys);
}

template <detail::Liftable X, class... Rest>
  requires(sizeof...(Rest) == 1 || sizeof...(Rest) > 2)
auto zip_with(const X& xs, Rest&&... rest) {
  const auto given = std::tie(xs, rest...);
  return detail::with_positions<sizeof...(Rest)>([&]<class... I>(I...) {
    return detail::zip_arrays_with(std::get<sizeof...(Rest)>(given), {}, std::get<I::value>(given)...);
  });
}

/// An array for each part of the elements: a `std::pair` of them for pairs, else a `std::tuple`.
template <detail::Liftable X>
auto unzip(const X& xs, trace::Location where = trace::here()) {
  using E = detail::LiftedElement<X>;
  static_assert(detail::Compound<E>, "kiln: unzip takes an array of compound elements, such as zip gives");
  const Code<detail::Lifted<X>> whole(detail::array(xs, where));
  if constexpr (requires { typename E::first_type; }) {
    return std::pair(detail::part_of<0>(whole), detail::part_of<1>(whole));
  } else {
    return detail::with_positions<detail::Parts<E>::count>(
        [&]<class... I>(I...) { return std::make_tuple(detail::part_of<I::value>(whole)...); });
  }
}

/// The same elements in row-major order. The sizes must agree.
template <detail::Liftable X, detail::Liftable Shape>
auto reshape(const X& xs, const Shape& shape, trace::Location where = trace::here()) {
  return detail::array_of<detail::LiftedElement<X>, detail::shape_rank<Shape>()>(
      trace::reshape(detail::array(xs, where), detail::erased(shape, where), where));
}

template <detail::Liftable X>
auto flatten(const X& xs, trace::Location where = trace::here()) {
  return detail::array_of<detail::LiftedElement<X>, 1>(trace::flatten(detail::array(xs, where), where));
}

#define KILN_ALONG_AXES(name, slices)                                                                                  \
  template <detail::Liftable X, class A, class B = detail::Absent, class C = detail::Absent, class D = detail::Absent, \
            class E = detail::Absent, class F = detail::Absent, class G = detail::Absent, class H = detail::Absent>    \
  auto name(const X& xs, const A& a, const B& b = {}, const C& c = {}, const D& d = {}, const E& e = {},               \
            const F& f = {}, const G& g = {}, const H& h = {}, trace::Location where = trace::here()) {                \
    return detail::along_axes<slices>(xs, where, a, b, c, d, e, f, g, h);                                              \
  }

/// `slice(xs, 2, all)`: a position or `all` for each axis of `xs`.
KILN_ALONG_AXES(slice, true)

/// `replicate(xs, 2, all)`: a count for each new axis, and `all` for each axis of `xs`.
KILN_ALONG_AXES(replicate, false)
#undef KILN_ALONG_AXES

/// The array of `xs[f(i, j, ...)]`.
template <detail::Liftable X, detail::Liftable Shape, class F>
auto backpermute(const X& xs, const Shape& shape, F&& f, trace::Location where = trace::here()) {
  constexpr int rank = detail::shape_rank<Shape>();
  const auto body = detail::index_body<rank, detail::zip_rank<X>()>(f, where);
  return detail::array_of<detail::LiftedElement<X>, rank>(
      trace::backpermute(detail::array(xs, where), detail::erased(shape, where), body, where));
}

/// The array of `xs[indices[i]]`. Its shape is that of `indices`.
template <detail::Liftable X, detail::Liftable Indices>
auto gather(const X& xs, const Indices& indices, trace::Location where = trace::here()) {
  detail::require_indices<detail::zip_rank<X>(), detail::LiftedElement<Indices>>();
  return detail::array_of<detail::LiftedElement<X>, detail::zip_rank<Indices>()>(
      trace::gather(detail::array(xs, where), detail::array(indices, where), where));
}

template <detail::Liftable X>
Code<detail::Lifted<X>> transpose(const X& matrix, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(trace::transpose(detail::array<2>(matrix, where), where));
}

template <detail::Liftable X>
Code<detail::Lifted<X>> reverse(const X& xs, detail::Axis axis = 0, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(trace::reverse(detail::array(xs, where), axis.number(), where));
}

/// The first `count` along an axis. Here and in `drop`, `count` is clamped between 0 and the extent.
template <detail::Liftable X, detail::Liftable Count>
Code<detail::Lifted<X>> take(const X& xs, const Count& count, detail::Axis axis = 0,
                             trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(
      trace::take(detail::array(xs, where), detail::integer(count, where), axis.number(), where));
}

template <detail::Liftable X, detail::Liftable Count>
Code<detail::Lifted<X>> drop(const X& xs, const Count& count, detail::Axis axis = 0,
                             trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(
      trace::drop(detail::array(xs, where), detail::integer(count, where), axis.number(), where));
}

/// `xs` and then `ys` along an axis. Their other extents must agree.
template <detail::Liftable X, detail::Liftable Y>
Code<detail::Lifted<X>> concat(const X& xs, const Y& ys, detail::Axis axis = 0, trace::Location where = trace::here()) {
  using T = detail::Lifted<X>;
  return Code<T>(trace::concat(detail::array(xs, where), detail::stage<T>(ys, where), axis.number(), where));
}

}  // namespace kiln

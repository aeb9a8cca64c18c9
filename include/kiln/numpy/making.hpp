// Making arrays. A shape is one integer, `{m, n}` or another array's `shape()`, and its extents may be staged.
#pragma once

#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

struct Endpoint {
  bool included = true;
};

template <class E>
inline constexpr E zero_of = {};
template <class E>
inline constexpr E one_of = E(1);

/// The type that the user has named, as in `arange<float>`, or else the default.
template <class Named, class Default>
using NamedOr = std::conditional_t<std::is_void_v<Named>, Default, Named>;

/// The type of the first bound that is a `float16` or a `bfloat16`, staged or plain.
template <class Otherwise, class... Bounds>
struct HalfAmong : std::type_identity<Otherwise> {};
template <class Otherwise, class First, class... Rest>
struct HalfAmong<Otherwise, First, Rest...>
    : std::conditional_t<is_half<Lifted<First>>, std::type_identity<Lifted<First>>, HalfAmong<Otherwise, Rest...>> {};

template <class Otherwise, class... Bounds>
using WidestPlain =
    std::conditional_t<OneOf<double, Bounds...>, double, std::conditional_t<OneOf<float, Bounds...>, float, Otherwise>>;

/// The type of a staged floating bound, else that of a two-byte one, else the widest of the plain floating ones, else
/// `Otherwise`.
template <class Otherwise, class... Bounds>
using TypeOfBounds =
    std::conditional_t<OneOf<Code<double>, Bounds...>, double,
                       std::conditional_t<OneOf<Code<float>, Bounds...>, float,
                                          typename HalfAmong<WidestPlain<Otherwise, Bounds...>, Bounds...>::type>>;

template <class X>
Staged real_number(const X& x, Location where) {
  static_assert(Integer<Lifted<X>> || Floating<Lifted<X>>,
                "kiln: a bound or a step is one integer or floating number; broadcast the result to get more axes");
  return erased(x, where);
}

template <class E, class Shape, class X>
auto filled(std::string_view name, const Shape& shape, const X& element, Location where) {
  return array_of<E, shape_rank<Shape>()>(
      trace::numpy::full(name, erased(shape, where), stage<E>(element, where), where));
}

template <class T, class X, class V>
auto filled_like(std::string_view name, const X& xs, const V& element, Location where) {
  const Code<std::array<Index, zip_rank<X>()>> shape(trace::shape_of(detail::array(xs, where), where));
  return filled<NamedOr<T, LiftedElement<X>>>(name, shape, element, where);
}

template <class... Given>
auto grids(Location where, const Given&... given) {
  constexpr int rank = (int{!OptionAmong<Given, trace::numpy::Indexing>} + ...);
  trace::List vectors;
  const auto add = [&]<class G>(const G& xs) {
    if constexpr (!OptionAmong<G, trace::numpy::Indexing>) vectors.push_back(detail::array<1>(xs, where));
  };
  (add(given), ...);
  const Staged all = trace::numpy::meshgrid(vectors, option(trace::numpy::Indexing::xy, given...), where);
  std::size_t next = 0;
  const auto grid = [&]<class G>(const G& /*xs*/) {
    if constexpr (OptionAmong<G, trace::numpy::Indexing>) {
      return std::tuple();
    } else {
      return std::make_tuple(Reranked<G, rank>(trace::ports(all, next++, 1)));
    }
  };
  // Braces fix the order of the calls.
  return std::apply([](const auto&... one) { return std::tuple_cat(one...); },
                    std::tuple<decltype(grid(given))...>{grid(given)...});
}

}  // namespace detail

namespace np {

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define KILN_FILLED(name, element)                                                        \
  template <class T = double, detail::Liftable Shape>                                     \
  auto name(const Shape& shape, trace::Location where = trace::here()) {                  \
    return detail::filled<T>("np::" #name, shape, element<T>, where);                     \
  }                                                                                       \
  template <class T = double, std::size_t N>                                              \
  auto name(const detail::AnyInteger(&shape)[N], trace::Location where = trace::here()) { \
    return np::name<T>(detail::braced_shape(shape, where), where);                        \
  }                                                                                       \
  template <class T = void, detail::Liftable X>                                           \
  auto name##_like(const X& xs, trace::Location where = trace::here()) {                  \
    using E = detail::NamedOr<T, detail::LiftedElement<X>>;                               \
    return detail::filled_like<T>("np::" #name "_like", xs, element<E>, where);           \
  }
// NOLINTEND(bugprone-macro-parentheses)

KILN_FILLED(zeros, detail::zero_of)
KILN_FILLED(ones, detail::one_of)
#undef KILN_FILLED

/// Of the element's type, unless another is named.
template <class T = void, detail::Liftable Shape, detail::Liftable X>
auto full(const Shape& shape, const X& element, trace::Location where = trace::here()) {
  return detail::filled<detail::NamedOr<T, detail::Lifted<X>>>("np::full", shape, element, where);
}

template <class T = void, std::size_t N, detail::Liftable X>
auto full(const detail::AnyInteger (&shape)[N], const X& element, trace::Location where = trace::here()) {
  return np::full<T>(detail::braced_shape(shape, where), element, where);
}

template <class T = void, detail::Liftable X, detail::Liftable V>
auto full_like(const X& xs, const V& element, trace::Location where = trace::here()) {
  return detail::filled_like<T>("np::full_like", xs, element, where);
}

/// From `start` up to `stop`, exclusive. Integers give `Index`es, unless another type is named.
template <class T = void, detail::Liftable Start, detail::Liftable Stop, detail::Liftable Step = int>
auto arange(const Start& start, const Stop& stop, const Step& step = 1, trace::Location where = trace::here()) {
  using E = detail::NamedOr<T, detail::TypeOfBounds<Index, Start, Stop, Step>>;
  detail::require_domain<detail::Domain::real, E>();
  return Code<Vector<E>>(trace::numpy::arange(detail::real_number(start, where), detail::real_number(stop, where),
                                              detail::real_number(step, where), detail::scalar_type<E>, where));
}

template <class T = void, detail::Liftable Stop>
auto arange(const Stop& stop, trace::Location where = trace::here()) {
  return np::arange<T>(0, stop, 1, where);
}

/// Whether `linspace` ends with its `stop`.
constexpr detail::Endpoint endpoint(bool included) { return {included}; }

/// Evenly spaced numbers. Integer bounds give `double`s, unless another type is named.
template <class T = void, detail::Liftable Start, detail::Liftable Stop>
auto linspace(const Start& start, const Stop& stop, const detail::AnyInteger& count = 50, detail::Endpoint last = {},
              trace::Location where = trace::here()) {
  using E = detail::NamedOr<T, detail::TypeOfBounds<double, Start, Stop>>;
  detail::require_domain<detail::Domain::floating, E>();
  return Code<Vector<E>>(trace::numpy::linspace(detail::real_number(start, where), detail::real_number(stop, where),
                                                count.staged, last.included, detail::scalar_type<E>, where));
}

/// Here and below, `offset` chooses a diagonal: 0 is the main one, and those above it are positive.
template <class T = double>
Code<Matrix<T>> eye(const detail::AnyInteger& rows, const detail::AnyInteger& columns,
                    const detail::AnyInteger& offset = 0, trace::Location where = trace::here()) {
  const trace::Staged one = detail::erased(detail::one_of<T>, where);
  return Code<Matrix<T>>(trace::numpy::eye(rows.staged, columns.staged, offset.staged, one, where));
}

template <class T = double, detail::Liftable Count>
Code<Matrix<T>> eye(const Count& rows, trace::Location where = trace::here()) {
  return np::eye<T>(rows, rows, 0, where);
}

/// Zeros above a diagonal of the last two axes.
template <detail::Liftable X>
auto tril(const X& xs, const detail::AnyInteger& offset = 0, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(trace::numpy::tril(detail::matrices(xs, where), offset.staged, where));
}

/// Zeros below it.
template <detail::Liftable X>
auto triu(const X& xs, const detail::AnyInteger& offset = 0, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(trace::numpy::triu(detail::matrices(xs, where), offset.staged, where));
}

/// A matrix with a vector as its diagonal, or the diagonal of a matrix.
template <detail::Liftable X>
auto diag(const X& xs, const detail::AnyInteger& offset = 0, trace::Location where = trace::here()) {
  static_assert(detail::lifted_rank<X> <= 2,
                "kiln: wrong rank; np::diag takes a vector or a matrix, so use np::diagonal");
  constexpr int rank = detail::lifted_rank<X> == 1 ? 2 : 1;
  return detail::Reranked<X, rank>(trace::numpy::diag(detail::array(xs, where), offset.staged, where));
}

/// For `meshgrid`. With `ij` each vector runs along the axis of its place; `xy`, the default, swaps the first two.
inline constexpr auto xy = trace::numpy::Indexing::xy;
inline constexpr auto ij = trace::numpy::Indexing::ij;

/// `meshgrid(xs, ys..., indexing)`: a `std::tuple` with an array of coordinates for each vector.
template <detail::Liftable X, class A = detail::Absent, class B = detail::Absent, class C = detail::Absent,
          class D = detail::Absent>
auto meshgrid(const X& xs, const A& a = {}, const B& b = {}, const C& c = {}, const D& d = {},
              trace::Location where = trace::here()) {
  return detail::grids(where, xs, a, b, c, d);
}

template <detail::Liftable X, class... Rest>
  requires(sizeof...(Rest) > 4)
auto meshgrid(const X& xs, const Rest&... rest) {
  return detail::grids({}, xs, rest...);
}

}  // namespace np
}  // namespace kiln

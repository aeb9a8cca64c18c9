// What the functions of `kiln::np` take beside arrays: axes, counts, shapes in braces, and named options.
//
// C++ has no keyword arguments, so each option is a value with a type of its own, such as `np::ddof(1)`. A function
// has a few parameters that default to `Absent`, and looks among them for the types that it knows.
#pragma once

#include <kiln/detail/trace_numpy.hpp>
#include <kiln/index_space.hpp>
#include <kiln/math.hpp>

namespace kiln {
namespace detail {

/// A parameter that takes a plain or staged integer of any type.
struct AnyInteger {
  template <Liftable X>
  AnyInteger(const X& x, Location where = here()) : staged(integer(x, where)) {}

  Staged staged;
};

/// `{m, n}` as a shape.
template <std::size_t N>
Code<std::array<Index, N>> braced_shape(const AnyInteger (&extents)[N], Location where) {
  trace::List fields;
  for (const AnyInteger& extent : extents) fields.push_back(extent.staged);
  return Code<std::array<Index, N>>(trace::to_indices(trace::join_fields(fields, where), where));
}

/// The type of `np::axes(...)`.
template <std::size_t N>
struct AxisNumbers {
  std::array<int, N> numbers;
};

/// Axes that were left out.
struct NoAxes {
  NoAxes() = default;

  /// Never compiles: it is here to explain why `{0, 1}` does not.
  template <class... More>
  NoAxes(int /*first*/, More... /*more*/) {
    static_assert(never<More...>, "kiln: braces do not list axes; write np::axes(0, 1)");
  }
};

template <class A>
inline constexpr bool is_axis_list = false;
template <std::size_t N>
inline constexpr bool is_axis_list<AxisNumbers<N>> = true;

/// Whether an argument is meant as one axis or several, and not as an option.
template <class A>
concept NamesAxes = is_axis_list<A> || std::is_convertible_v<const A&, int> || is_code<A>;

/// The axes that an argument names, which are none if it is an option or was left out.
template <class A>
auto axes_in(const A& given) {
  static_assert(!is_code<A>, "kiln: this argument is an axis; give a plain integer, which may be negative");
  if constexpr (is_axis_list<A>) {
    return given;
  } else if constexpr (std::is_convertible_v<const A&, int>) {
    return AxisNumbers<1>{{Axis(given).number()}};
  } else {
    return AxisNumbers<0>{};
  }
}

/// The same, where no option may stand.
template <class A>
auto only_axes_in(const A& given) {
  static_assert(NamesAxes<A> || std::is_same_v<A, NoAxes>,
                "kiln: this argument names axes; give a plain integer, or several as in np::axes(0, 1)");
  return axes_in(given);
}

template <class A>
inline constexpr int count_of_axes = NamesAxes<A> ? 1 : 0;
template <std::size_t N>
inline constexpr int count_of_axes<AxisNumbers<N>> = N;

/// The rank that is left when `Count` axes go.
template <class X, int Count>
constexpr int rank_without() {
  static_assert(Count <= zip_rank<X>(), "kiln: wrong rank; the array has fewer axes than this takes away");
  return Count <= zip_rank<X>() ? zip_rank<X>() - Count : 0;
}

/// An array with at least two axes.
template <class X>
Staged matrices(const X& xs, Location where) {
  static_assert(lifted_rank<X> >= 2, "kiln: wrong rank; this takes an array with two axes or more, so reshape it");
  return erased(xs, where);
}

/// Whether an argument is one of these options, or was left out.
template <class Given, class... Options>
concept OptionAmong = OneOf<Given, Absent, Options...>;

/// The argument of this type, or else `chosen`.
template <class Option, class... Given>
Option option(Option chosen, const Given&... given) {
  const auto consider = [&]<class G>(const G& candidate) {
    if constexpr (std::is_same_v<G, Option>) chosen = candidate;
  };
  (consider(given), ...);
  return chosen;
}

/// The type in which NumPy sums and multiplies.
template <class E>
using Widened =
    std::conditional_t<!std::is_integral_v<E>, E,
                       std::conditional_t<std::is_unsigned_v<E> && !std::is_same_v<E, bool>, std::uint64_t, Index>>;

template <class E>
constexpr void require_summable() {
  if constexpr (!std::is_same_v<E, bool>) require_domain<Domain::number, E>();
}

template <class E>
constexpr void require_scalar() {
  require_domain<Domain::scalar, E>();
}

template <class E>
constexpr void require_floating() {
  require_domain<Domain::floating, E>();
}

/// An array of `X`'s elements, or at rank 0 one of them.
template <class X, int Rank>
using Reranked = Code<ArrayOrElement<LiftedElement<X>, Rank>>;

/// An `E` for each element of `X`.
template <class X, class E>
using Retyped = Code<ArrayOrElement<E, lifted_rank<X>>>;

/// A `std::tuple` with a `Code<T>` for each of `N` ports.
template <class T, std::size_t N>
auto tuple_of_ports(const Staged& all) {
  return with_positions<N>(
      [&]<class... I>(I...) { return std::make_tuple(Code<T>(trace::ports(all, I::value, 1))...); });
}

template <class First, class Second>
auto pair_of_ports(const Staged& both) {
  return std::pair(Code<First>(trace::ports(both, 0, 1)), Code<Second>(trace::ports(both, 1, 1)));
}

}  // namespace detail

namespace np {

/// Several axes, where NumPy takes a tuple of them.
template <class First, class... Rest>
constexpr detail::AxisNumbers<1 + sizeof...(Rest)> axes(const First& first, const Rest&... rest) {
  return {{detail::Axis(first).number(), detail::Axis(rest).number()...}};
}

}  // namespace np
}  // namespace kiln

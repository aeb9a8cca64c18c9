// Larger arrays from smaller ones, and back.
#pragma once

#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

/// The staged type of an operand, or of the first in a tuple or a container of them.
template <class X>
struct FirstOperand : std::type_identity<Lifted<X>> {};
template <class X>
  requires is_tuple<X>
struct FirstOperand<X> : std::type_identity<Lifted<std::tuple_element_t<0, X>>> {};
template <class X>
  requires is_code<typename X::value_type>
struct FirstOperand<X> : std::type_identity<Lifted<typename X::value_type>> {};

/// The arguments of `concatenate` and `stack`: operands of type `T`, singly or together, and then perhaps an axis.
template <class T>
struct Joined {
  template <class X, class... Rest>
  void add(const X& x, const Rest&... rest) {
    if constexpr (is_tuple<X>) {
      std::apply([&](const auto&... part) { (operands.push_back(stage<T>(part, where)), ...); }, x);
    } else if constexpr (requires { requires is_code<typename X::value_type>; }) {
      for (const auto& part : x) operands.push_back(stage<T>(part, where));
    } else if constexpr (std::is_convertible_v<const X&, int>) {
      static_assert((std::is_same_v<Rest, Absent> && ...),
                    "kiln: a plain number here is the axis, which comes last; make an operand with kiln::constant");
      axis = Axis(x).number();
    } else if constexpr (!std::is_same_v<X, Absent>) {
      operands.push_back(stage<T>(x, where));
    }
    if constexpr (sizeof...(Rest) > 0) add(rest...);
  }

  Location where;
  trace::List operands = {};
  int axis = 0;
};

/// `stack`, or else `concatenate`.
template <bool Stacks, class X, class... Rest>
auto join_arrays(Location where, const X& first, const Rest&... rest) {
  using T = typename FirstOperand<X>::type;
  static_assert(Stacks || rank_of<T> > 0, "kiln: wrong rank; np::concatenate takes arrays, and np::stack elements too");
  Joined<T> joined{where};
  joined.add(first, rest...);
  return Code<Array<ElementOf<T>, Stacks ? rank_of<T> + 1 : zip_rank<Code<T>>()>>(
      (Stacks ? trace::numpy::stack : trace::numpy::concatenate)(joined.operands, joined.axis, where));
}

template <class V>
struct ConstantValues {
  V value;
};

template <class X, class Mode>
auto padded(const X& xs, const trace::List& widths, const Mode& mode, Location where) {
  using E = LiftedElement<X>;
  using trace::numpy::Padding;
  Staged constant = erased(E{}, where);
  if constexpr (requires { ConstantValues{mode.value}; }) {
    constant = stage<E>(mode.value, where);
  } else {
    static_assert(OptionAmong<Mode, Padding>,
                  "kiln: np::pad takes np::constant_values(v), np::edge, np::reflect, np::symmetric or np::wrap");
  }
  return Code<Lifted<X>>(
      trace::numpy::pad(detail::array(xs, where), widths, option(Padding::constant, mode), constant, where));
}

template <class Counts>
Staged repeat_counts(const Counts& counts, Location where) {
  static_assert(Integer<LiftedElement<Counts>> && lifted_rank<Counts> <= 1,
                "kiln: np::repeat takes one integer, or a vector with one for each element");
  return erased(counts, where);
}

}  // namespace detail

namespace np {

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define KILN_JOINING(name, stacks)                                                                       \
  template <class X, class A = detail::Absent, class B = detail::Absent, class C = detail::Absent,       \
            class D = detail::Absent>                                                                    \
  auto name(const X& first, const A& a = {}, const B& b = {}, const C& c = {}, const D& d = {},          \
            trace::Location where = trace::here()) {                                                     \
    return detail::join_arrays<stacks>(where, first, a, b, c, d);                                        \
  }                                                                                                      \
  template <class X, class... Rest>                                                                      \
    requires(sizeof...(Rest) > 4)                                                                        \
  auto name(const X& first, const Rest&... rest) {                                                       \
    return detail::join_arrays<stacks>({}, first, rest...);                                              \
  }                                                                                                      \
  template <class T, std::size_t N>                                                                      \
  auto name(const Code<T>(&operands)[N], detail::Axis axis = 0, trace::Location where = trace::here()) { \
    return detail::join_arrays<stacks>(where, std::to_array(operands), axis.number());                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// `concatenate(a, b, c, axis)`: one after the other, along axis 0 by default. The arrays may also come in braces, a
/// tuple or a `std::vector`.
KILN_JOINING(concatenate, false)

/// The same along a new axis.
KILN_JOINING(stack, true)
#undef KILN_JOINING

/// A `std::tuple` of `N` equal parts.
template <std::size_t N, detail::Liftable X>
auto split(const X& xs, detail::Axis axis = 0, trace::Location where = trace::here()) {
  static_assert(N > 0, "kiln: np::split gives at least one part; write np::split<2>(xs)");
  return detail::tuple_of_ports<detail::Lifted<X>, N>(
      trace::numpy::split(detail::array(xs, where), N, axis.number(), where));
}

/// Never compiles: it is here to explain why NumPy's `split(xs, 2)` does not.
template <class T>
auto split(const Code<T>& xs, detail::Anything /*parts*/, detail::Anything /*axis*/ = {}) {
  static_assert(detail::never<T>, "kiln: the count of parts is part of the result's type; write np::split<2>(xs)");
  return xs;
}

/// Copies of the whole array, side by side. The counts are written as a shape, and belong to the last axes.
template <detail::Liftable X, detail::Liftable Counts>
auto tile(const X& xs, const Counts& counts, trace::Location where = trace::here()) {
  return detail::Reranked<X, std::max(detail::lifted_rank<X>, detail::shape_rank<Counts>())>(
      trace::numpy::tile(detail::erased(xs, where), detail::erased(counts, where), where));
}

template <detail::Liftable X, std::size_t N>
auto tile(const X& xs, const detail::AnyInteger (&counts)[N], trace::Location where = trace::here()) {
  return np::tile(xs, detail::braced_shape(counts, where), where);
}

/// Each slice along the axis several times. `counts` is one integer, or a vector with one for each slice.
template <detail::Liftable X, detail::Liftable Counts>
auto repeat(const X& xs, const Counts& counts, detail::Axis axis, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(
      trace::numpy::repeat(detail::array(xs, where), detail::repeat_counts(counts, where), axis.number(), where));
}

/// The same of each element, as a vector.
template <detail::Liftable X, detail::Liftable Counts>
auto repeat(const X& xs, const Counts& counts, trace::Location where = trace::here()) {
  return detail::Reranked<X, 1>(
      trace::numpy::repeat(detail::erased(xs, where), detail::repeat_counts(counts, where), std::nullopt, where));
}

// What `pad` puts before [1, 2, 3], where by default it puts zeros.
inline constexpr auto edge = trace::numpy::Padding::edge;            ///< 1, 1
inline constexpr auto reflect = trace::numpy::Padding::reflect;      ///< 3, 2
inline constexpr auto symmetric = trace::numpy::Padding::symmetric;  ///< 2, 1
inline constexpr auto wrap = trace::numpy::Padding::wrap;            ///< 2, 3

template <detail::Liftable V>
detail::ConstantValues<V> constant_values(const V& value) {
  return {value};
}

/// `width` more elements at both ends of each axis.
template <detail::Liftable X, class Mode = detail::Absent>
auto pad(const X& xs, const detail::AnyInteger& width, const Mode& mode = {}, trace::Location where = trace::here()) {
  return detail::padded(xs, {width.staged, width.staged}, mode, where);
}

/// `pad(xs, {before, after})`, on each axis.
template <detail::Liftable X, class Mode = detail::Absent>
auto pad(const X& xs, const detail::AnyInteger (&widths)[2], const Mode& mode = {},
         trace::Location where = trace::here()) {
  return detail::padded(xs, {widths[0].staged, widths[1].staged}, mode, where);
}

/// `pad(m, {{above, below}, {left, right}})`.
template <detail::Liftable X, std::size_t N, class Mode = detail::Absent>
auto pad(const X& xs, const detail::AnyInteger (&widths)[N][2], const Mode& mode = {},
         trace::Location where = trace::here()) {
  static_assert(N == 1 || N == detail::lifted_rank<X>, "kiln: wrong rank; give np::pad two widths for each axis");
  trace::List all;
  for (const auto& ends : widths) {
    for (const detail::AnyInteger& width : ends) all.push_back(width.staged);
  }
  return detail::padded(xs, all, mode, where);
}

}  // namespace np
}  // namespace kiln

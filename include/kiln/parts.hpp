// Constants, and building and opening compound values.
#pragma once

#include <kiln/array.hpp>
#include <kiln/code.hpp>

namespace kiln {

/// A plain value, or a pair or tuple of staged and plain ones at any depth, as one `Code`.
template <detail::Liftable X>
Code<detail::Lifted<X>> lift(const X& x, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(detail::erased(x, where));
}

/// A staged pair or tuple as a plain one of `Code`s, at any depth. Any other `Code` stays as it is.
template <detail::Liftable X>
detail::Unlifted<detail::Lifted<X>> unlift(const X& x, trace::Location where = trace::here()) {
  return kiln::lift(x, where);
}

template <detail::Liftable X>
Code<detail::Lifted<X>> constant(const X& x, trace::Location where = trace::here()) {
  return kiln::lift(x, where);
}

/// A constant of a named type, as in `constant<float>(1)`.
template <detail::Stageable T, detail::Liftable X>
  requires(!std::is_same_v<T, X>)
Code<T> constant(const X& x, trace::Location where = trace::here()) {
  return Code<T>(detail::stage<T>(x, where));
}

/// A snapshot of an `Array`, a `view` or any range, as a constant array.
template <detail::Traversable Values>
auto use(Values&& values) {
  if constexpr (requires { values.shape(); }) {
    using Plain = std::remove_cvref_t<Values>;
    using T = Array<typename Plain::value_type, Plain::rank>;
    return Code<T>(trace::constant(detail::port_layout<T>(), values.shape(), values.data()));
  } else {
    using E = detail::ValueOf<Values>;
    std::vector<std::array<E, 1>> elements;  // Unlike a `std::vector<bool>`, this is contiguous for every `E`.
    detail::traverse(values, [&](auto&& value) { elements.push_back({E(value)}); });
    const std::array extents = {static_cast<Index>(elements.size())};
    return Code<Vector<E>>(trace::constant(detail::port_layout<Vector<E>>(), extents, elements.data()));
  }
}

using std::get;

/// A part of a compound, or of each element of an array of them.
template <std::size_t I, class T>
auto get(const Code<T>& x) {
  using E = detail::ElementOf<T>;
  if constexpr (requires { requires I < detail::Parts<E>::count; }) {
    return detail::part_of<I>(x);
  } else {
    static_assert(detail::never<T>, "kiln: this value has no such part; count the parts of a compound from 0");
    return x;
  }
}

/// A compound from a staged or plain value for each part.
template <detail::Compound T, detail::Liftable... Xs>
Code<T> make(const Xs&... parts) {
  constexpr bool complete = sizeof...(Xs) == detail::Parts<T>::count;
  static_assert(complete, "kiln: wrong number of parts; give make<T> one value for each part of T");
  if constexpr (complete)
    return Code<T>(detail::stage<T>(std::tie(parts...), {}));
  else
    return {};
}

/// A copy of a struct, or of an array of them, with another value for one member.
template <detail::Liftable X, class M, class Owner, detail::Liftable V = Code<M>>
auto with(const X& x, M Owner::* member, const V& value, trace::Location where = trace::here()) {
  using S = detail::LiftedElement<X>;
  const std::size_t first = detail::start_of_member<S>(member, where);
  const trace::Staged whole = detail::erased(x, where);
  if constexpr (detail::StructOfArrays<S>) {
    const std::size_t next = first + detail::port_count<M>();
    return Code<S>(trace::join_ports({trace::ports(whole, 0, first), detail::stage<M>(value, where),
                                      trace::ports(whole, next, whole.port_count() - next)},
                                     where));
  } else {
    return detail::Mapped<S, X, V>(trace::replace_fields(whole, first, detail::operand<M>(value, where), where));
  }
}

/// `modify(xs..., f)` is `lift(f(unlift(xs)...))`.
template <detail::Liftable X, class... Rest>
  requires(sizeof...(Rest) > 0)
auto modify(const X& x, Rest&&... rest) {
  const auto all = std::tie(x, rest...);
  auto& f = std::get<sizeof...(Rest)>(all);
  using Opened = detail::Unlifted<detail::Lifted<X>>;
  if constexpr (sizeof...(Rest) == 1 && detail::is_tuple<Opened> && !std::is_invocable_v<decltype(f), Opened&>) {
    const auto on_parts = [&](const auto&... parts) { return detail::call(f, parts...); };
    return kiln::lift(std::apply(on_parts, kiln::unlift(x, {})), {});
  } else {
    return detail::with_positions<sizeof...(Rest)>([&]<class... I>(I...) {
      return kiln::lift(detail::call(f, kiln::unlift(std::get<I::value>(all), {})...), {});
    });
  }
}

namespace detail {

template <class Whole, class A, class B>
auto rebuild_pair(const A& a, const B& b, Location where) {
  static_assert(is_tuple<Whole> && Parts<Whole>::count == 2, "kiln: map_first and map_second take a pair; use modify");
  if constexpr (requires { typename Whole::first_type; }) {
    return kiln::lift(std::pair<A, B>(a, b), where);
  } else {
    return kiln::lift(std::tie(a, b), where);
  }
}

}  // namespace detail

template <detail::Liftable X, class F>
auto map_first(const X& pair, F&& f, trace::Location where = trace::here()) {
  const auto [first, second] = kiln::lift(pair, where);
  return detail::rebuild_pair<detail::Lifted<X>>(detail::call_on_parts(f, first), second, where);
}

template <detail::Liftable X, class F>
auto map_second(const X& pair, F&& f, trace::Location where = trace::here()) {
  const auto [first, second] = kiln::lift(pair, where);
  return detail::rebuild_pair<detail::Lifted<X>>(first, detail::call_on_parts(f, second), where);
}

}  // namespace kiln

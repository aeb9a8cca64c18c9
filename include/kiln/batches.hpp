// Functions of whole slices along axis 0: side by side with `vmap`, and one after another with `scan_loop`.
#pragma once

#include <kiln/index_space.hpp>

namespace kiln {
namespace detail {

/// One slice of an array along axis 0, or of each array of a pair or tuple.
template <class T>
struct Slice : std::type_identity<ArrayOrElement<ElementOf<T>, (rank_of<T> > 0 ? rank_of<T> - 1 : 0)>> {
  static_assert(rank_of<T> > 0, "kiln: wrong rank; this goes along an array, so let the function capture an element");
};

template <class T>
using SliceOf = typename Slice<T>::type;

template <class A, class B>
struct Slice<std::pair<A, B>> : std::type_identity<std::pair<SliceOf<A>, SliceOf<B>>> {};
template <class... Ts>
struct Slice<std::tuple<Ts...>> : std::type_identity<std::tuple<SliceOf<Ts>...>> {};

/// Many values of type `T`, stacked: an array with one more axis, or for a pair or tuple one of those for each part.
template <class T>
struct Stack : std::type_identity<Array<ElementOf<T>, rank_of<T> + 1>> {
  static_assert(SinglePort<T>, "kiln: a struct of arrays cannot be stacked; give a tuple of its members");
  static_assert(rank_of<T> < max_rank, "kiln: stacking these would give an array of more than 8 axes; reshape them");

  static void add_ports(trace::List& ports, const Code<T>& x) { ports.push_back(x.staged()); }
};

template <class T>
using Stacked = typename Stack<T>::type;

template <class Whole, class Result>
struct StackOfParts : std::type_identity<Result> {
  static void add_ports(trace::List& ports, const Code<Whole>& x) {
    for_each_part<Whole>([&]<class I>(I) { Stack<Part<Whole, I::value>>::add_ports(ports, part_of<I::value>(x)); });
  }
};

template <class A, class B>
struct Stack<std::pair<A, B>> : StackOfParts<std::pair<A, B>, std::pair<Stacked<A>, Stacked<B>>> {};
template <class... Ts>
struct Stack<std::tuple<Ts...>> : StackOfParts<std::tuple<Ts...>, std::tuple<Stacked<Ts>...>> {};

/// A value with a port for each array of its stack.
template <class T>
Staged as_ports(const Code<T>& x, Location where) {
  trace::List ports;
  Stack<T>::add_ports(ports, x);
  return trace::join_ports(ports, where);
}

/// The slice of a `T`, from a port for each of its arrays. Slices of vectors are elements, and a tuple of those is one.
template <class T>
Code<SliceOf<T>> from_ports(const Staged& ports, Location where) {
  if constexpr (is_tuple<T>) {
    return with_positions<Parts<T>::count>([&]<class... I>(I...) {
      const auto part = [&]<class J>(J) {
        using P = Part<T, J::value>;
        return from_ports<P>(trace::ports(ports, ports_before<T, J::value>, port_count<P>()), where).staged();
      };
      return Code<SliceOf<T>>(join<SliceOf<T>>({part(I{})...}, where));
    });
  } else {
    return Code<SliceOf<T>>(ports);
  }
}

template <class F, class... Xs>
auto map_slices(F& f, Location where, const Xs&... arrays) {
  // A lone tuple of arrays may come to `f` part by part, as it does to the functions of `map`.
  const auto call_f = [&](const auto&... slices) {
    if constexpr (sizeof...(slices) == 1) {
      return detail::call_on_parts(f, slices...);
    } else {
      return detail::call(f, slices...);
    }
  };
  using R = Lifted<decltype(call_f(std::declval<Code<SliceOf<Lifted<Xs>>>>()...))>;
  const auto body = [&](const trace::List& slices) {
    return with_positions<sizeof...(Xs)>([&]<class... I>(I...) {
      return as_ports(Code<R>(stage<R>(call_f(from_ports<Lifted<Xs>>(slices[I::value], where)...), where)), where);
    });
  };
  return Code<Stacked<R>>(trace::vmap({erased(arrays, where)...}, body, where));
}

}  // namespace detail

/// `vmap(xs, ys..., f)`: `f` of each slice along axis 0, stacked. A pair or tuple of outputs gives one of arrays.
template <detail::Liftable X, class F>
auto vmap(const X& xs, F&& f, trace::Location where = trace::here()) {
  return detail::map_slices(f, where, xs);
}

template <detail::Liftable X, detail::Liftable Y, class F>
  requires(!std::is_same_v<std::remove_cvref_t<F>, trace::Location>)
auto vmap(const X& xs, const Y& ys, F&& f, trace::Location where = trace::here()) {
  return detail::map_slices(f, where, xs, ys);
}

template <detail::Liftable X, detail::Liftable Y, detail::Liftable Z, class F>
  requires(!std::is_same_v<std::remove_cvref_t<F>, trace::Location>)
auto vmap(const X& xs, const Y& ys, const Z& zs, F&& f, trace::Location where = trace::here()) {
  return detail::map_slices(f, where, xs, ys, zs);
}

template <detail::Liftable X, detail::Liftable Y, detail::Liftable Z, detail::Liftable W, class F>
  requires(!std::is_same_v<std::remove_cvref_t<F>, trace::Location>)
auto vmap(const X& xs, const Y& ys, const Z& zs, const W& ws, F&& f, trace::Location where = trace::here()) {
  return detail::map_slices(f, where, xs, ys, zs, ws);
}

template <detail::Liftable X, class... Rest>
  requires(sizeof...(Rest) > 4 && !detail::OneOf<trace::Location, std::remove_cvref_t<Rest>...>)
auto vmap(const X& xs, Rest&&... rest) {
  const auto given = std::tie(xs, rest...);
  return detail::with_positions<sizeof...(Rest)>([&]<class... I>(I...) {
    return detail::map_slices(std::get<sizeof...(Rest)>(given), {}, std::get<I::value>(given)...);
  });
}

/// Goes through the slices of `xs` in order. `step(state, x)` gives the next state, of the same shape, and an output.
/// The result is a `std::pair` of the last state and the stacked outputs. `xs` may be a pair or tuple of arrays.
template <detail::Liftable X, detail::Liftable State, class Step>
auto scan_loop(const X& xs, const State& state, Step&& step, trace::Location where = trace::here()) {
  using T = detail::Lifted<State>;
  using Slice = Code<detail::SliceOf<detail::Lifted<X>>>;
  using Given = decltype(detail::call_on_parts(step, std::declval<Slice>(), std::declval<Code<T>>()));
  using Both = detail::Lifted<Given>;
  if constexpr (requires { requires detail::is_tuple<Both> && detail::Parts<Both>::count == 2; }) {
    using Output = detail::Part<Both, 1>;
    const auto body = [&](const trace::List& x) {
      const auto [next, output] =
          detail::call_on_parts(step, detail::from_ports<detail::Lifted<X>>(x[1], where), Code<T>(x[0]));
      const Code<Output> staged(detail::stage<Output>(output, where));
      return trace::join_ports({detail::stage<T>(next, where), detail::as_ports(staged, where)}, where);
    };
    const trace::Staged results =
        trace::scan_loop(detail::erased(xs, where), detail::erased(state, where), body, where);
    constexpr std::size_t count = detail::port_count<T>();
    return std::pair(Code<T>(trace::ports(results, 0, count)),
                     Code<detail::Stacked<Output>>(trace::ports(results, count, results.port_count() - count)));
  } else {
    static_assert(std::is_same_v<Given, detail::Failed>,
                  "kiln: the step of scan_loop gives two values; return std::pair{state, output}");
    return std::pair(Code<T>(), Code<Vector<Index>>());
  }
}

}  // namespace kiln

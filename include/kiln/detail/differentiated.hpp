// The types behind <kiln/autodiff.hpp>. A *transform* is called with the user's function, their line, and `Code`s.
#pragma once

#include <kiln/detail/trace_derivatives.hpp>
#include <kiln/program.hpp>

namespace kiln::detail {

/// The type of a function's result for `Code`s of these types.
template <class F, class... Ps>
using ResultFor = Lifted<decltype(detail::call(std::declval<F&>(), std::declval<Code<Ps>>()...))>;

/// The function as the untyped layer calls it, with its result as an `R`.
template <class R, class... Ps, class F>
auto body_of(F& f, Location where) {
  return [&f, where](const trace::List& xs) {
    return with_positions<sizeof...(Ps)>(
        [&]<class... I>(I...) { return stage<R>(detail::call(f, Code<Ps>(xs[I::value])...), where); });
  };
}

/// A `T` from the ports that start at `first`.
template <class T>
Code<T> ports_as(const Staged& all, std::size_t first) {
  return Code<T>(trace::ports(all, first, port_count<T>()));
}

template <std::size_t I, class... Ts>
using Nth = std::tuple_element_t<I, std::tuple<Ts...>>;

/// A transform that keeps the function's parameters.
struct SameParameters {
  template <class F, class... Ps>
  static Types<Ps...> parameters(Types<Ps...>);
};

template <bool WithValue, std::size_t... Positions>
struct Gradient : SameParameters {
  template <class F, class... Ps>
  auto operator()(F& f, Location where, const Code<Ps>&... xs) const {
    using R = ResultFor<F, Ps...>;
    constexpr bool has_parameters = sizeof...(Ps) > 0 && ((Positions < sizeof...(Ps)) && ...);
    static_assert(has_parameters, "kiln: the function has no parameter at this position; they count from 0");
    static_assert(Floating<R>,
                  "kiln: a gradient is that of one floating number; sum the result, or use vjp, jvp or jacobian");
    if constexpr (has_parameters && Floating<R>) {
      std::vector<bool> varied(sizeof...(Ps));
      varied[0] = sizeof...(Positions) == 0;
      ((varied[Positions] = true), ...);
      const Staged all = trace::derivatives::vjp(WithValue ? "value_and_grad" : "grad", body_of<R, Ps...>(f, where),
                                                 {xs.staged()...}, varied, {}, where);
      const auto by = [&]<std::size_t I>(Position<I>) {
        constexpr std::array counts = {port_count<Ps>()...};
        std::size_t first = 1;
        for (std::size_t k = 0; k != I; ++k) first += varied[k] ? counts[k] : 0;
        return ports_as<Nth<I, Ps...>>(all, first);
      };
      if constexpr (sizeof...(Positions) == 0) {
        return finish(ports_as<R>(all, 0), by(Position<0>{}));
      } else {
        return finish(ports_as<R>(all, 0),
                      Code(std::tuple<Code<Nth<Positions, Ps...>>...>(by(Position<Positions>{})...)));
      }
    } else {
      return Failed{};
    }
  }

 private:
  template <class R, class G>
  static auto finish(const Code<R>& value, const Code<G>& gradient) {
    if constexpr (WithValue) {
      return Code<std::pair<R, G>>(value, gradient);
    } else {
      return gradient;
    }
  }
};

struct PushForward {
  template <class F, class... Ps>
  static Types<Ps..., Ps...> parameters(Types<Ps...>);

  template <class F, class... Ts>
  auto operator()(F& f, Location where, const Code<Ts>&... xs) const {
    constexpr std::size_t count = sizeof...(Ts) / 2;
    return with_positions<count>([&]<class... I>(I...) {
      static_assert(
          sizeof...(Ts) % 2 == 0 && (std::is_same_v<Nth<I::value, Ts...>, Nth<count + I::value, Ts...>> && ...),
          "kiln: jvp takes the arguments, and then a tangent of the same type for each");
      using R = ResultFor<F, Nth<I::value, Ts...>...>;
      const trace::List all = {xs.staged()...};
      const Staged both = trace::derivatives::jvp(body_of<R, Nth<I::value, Ts...>...>(f, where), {all[I::value]...},
                                                  {all[count + I::value]...}, where);
      return Code<std::pair<R, R>>(ports_as<R>(both, 0), ports_as<R>(both, port_count<R>()));
    });
  }
};

struct PullBack {
  template <class F, class... Ps>
  static Types<Ps..., ResultFor<F, Ps...>> parameters(Types<Ps...>);

  template <class F, class... Ts>
  auto operator()(F& f, Location where, const Code<Ts>&... xs) const {
    constexpr std::size_t count = sizeof...(Ts) - 1;
    return with_positions<count>([&]<class... I>(I...) {
      using R = ResultFor<F, Nth<I::value, Ts...>...>;
      using Arguments = std::tuple<Nth<I::value, Ts...>...>;
      const trace::List all = {xs.staged()...};
      const Staged both =
          trace::derivatives::vjp("vjp", body_of<R, Nth<I::value, Ts...>...>(f, where), {all[I::value]...},
                                  std::vector(count, true), stage<R>(std::get<count>(std::tie(xs...)), where), where);
      [[maybe_unused]] constexpr std::array<std::size_t, count> counts = {port_count<Nth<I::value, Ts...>>()...};
      [[maybe_unused]] std::size_t next = port_count<R>();
      const trace::List parts = {trace::ports(both, std::exchange(next, next + counts[I::value]), counts[I::value])...};
      return Code<std::pair<R, Arguments>>(ports_as<R>(both, 0), Code<Arguments>(join<Arguments>(parts, where)));
    });
  }
};

struct Jacobian : SameParameters {
  constexpr explicit Jacobian(std::string_view called) : name(called) {}

  template <class F, class P, class... Ps>
  auto operator()(F& f, Location where, const Code<P>& x, const Code<Ps>&... xs) const {
    using R = ResultFor<F, P, Ps...>;
    static_assert(rank_of<P> == 1 && rank_of<R> <= 1 && Floating<ElementOf<P>> && Floating<ElementOf<R>>,
                  "kiln: jacobian and hessian take a function of a vector of floating numbers, whose result is such a "
                  "vector or one number; flatten the others, or use jvp or vjp");
    return Code<Matrix<ElementOf<R>>>(
        trace::derivatives::jacobian(name, body_of<R, P, Ps...>(f, where), {x.staged(), xs.staged()...}, where));
  }

  std::string_view name;
};

template <class Backward>
struct CustomRule : SameParameters {
  constexpr explicit CustomRule(Backward rule) : backward(std::move(rule)) {}

  template <class F, class... Ps>
  auto operator()(F& f, Location where, const Code<Ps>&... xs) const {
    using R = ResultFor<F, Ps...>;
    using Cotangents = std::tuple<Ps...>;
    Backward callable = backward;
    const auto as_tuple = body_of<Cotangents, Ps..., R>(callable, where);
    // A tuple of elements is one port, but each argument has its own.
    const auto by_argument = [&](const trace::List& given) {
      const Code<Cotangents> all(as_tuple(given));
      return with_positions<sizeof...(Ps)>(
          [&]<class... I>(I...) { return trace::join_ports({part_of<I::value>(all).staged()...}, where); });
    };
    return Code<R>(trace::derivatives::custom_vjp(body_of<R, Ps...>(f, where), by_argument, {xs.staged()...}, where));
  }

  Backward backward;
};

struct Checkpoint : SameParameters {
  template <class F, class... Ps>
  auto operator()(F& f, Location where, const Code<Ps>&... xs) const {
    using R = ResultFor<F, Ps...>;
    return Code<R>(trace::derivatives::checkpoint(body_of<R, Ps...>(f, where), {xs.staged()...}, where));
  }
};

/// A transformed function. If the user's has fixed parameters so has this, and it is then a staged function itself.
template <class Transform, class F, class Parameters = void>
struct Transformed {
  template <Liftable... Xs>
  auto operator()(const Xs&... xs) const {
    F callable = f;
    return transform(callable, where, Code<Lifted<Xs>>(erased(xs, where))...);
  }

  Transform transform;
  F f;
  Location where;
};

template <class Transform, class F, class... Ps>
struct Transformed<Transform, F, Types<Ps...>> {
  auto operator()(const Code<Ps>&... xs) const {
    F callable = f;
    return transform(callable, where, xs...);
  }

  Transform transform;
  F f;
  Location where;
};

template <class Transform, class F>
constexpr auto transformed(Transform transform, F f, Location where) {
  if constexpr (StagedFunction<F>) {
    using Parameters = decltype(Transform::template parameters<F>(ParameterTypes<F>{}));
    return Transformed<Transform, F, Parameters>{std::move(transform), std::move(f), where};
  } else {
    return Transformed<Transform, F>{std::move(transform), std::move(f), where};
  }
}

}  // namespace kiln::detail

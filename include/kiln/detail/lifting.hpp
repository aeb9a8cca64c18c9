// From C++ values to staged ones: which type each stands for, and how a user's function is called on them.
#pragma once

#include <kiln/detail/elements.hpp>
#include <kiln/detail/mixed_types.hpp>
#include <kiln/detail/trace.hpp>

namespace kiln {

template <class T>
class Code;

/// The type of `ignore`.
struct Ignore {};

namespace detail {

using trace::here;
using trace::Location;
using trace::Staged;

/// Stands for a result once a compile error has been reported, so that no second one follows.
struct Failed {};

template <class...>
inline constexpr bool never = false;

/// `T`, but not before the other type is known.
template <class T, class Other>
using Dependent = std::conditional_t<never<Other>, Other, T>;

template <class X>
inline constexpr bool is_code = false;
template <class T>
inline constexpr bool is_code<Code<T>> = true;

/// The type that a value of type `X` has when it is staged, if it can be.
template <class X>
struct Lift {};

template <class X>
using Lifted = typename Lift<std::remove_cvref_t<X>>::type;

/// A staged value, a plain one, or a pair, tuple or `std::array` of both.
template <class X>
concept Liftable = requires { typename Lifted<X>; };

template <class X>
  requires(!is_tuple<X> && !is_std_array<X> && !is_code<X> && Stageable<X>)
struct Lift<X> : std::type_identity<X> {};
template <class T>
struct Lift<Code<T>> : std::type_identity<T> {};
template <Liftable A, Liftable B>
struct Lift<std::pair<A, B>> : std::type_identity<std::pair<Lifted<A>, Lifted<B>>> {};
template <Liftable... Xs>
struct Lift<std::tuple<Xs...>> : std::type_identity<std::tuple<Lifted<Xs>...>> {};
template <Liftable X, std::size_t N>
  requires Element<Lifted<X>>
struct Lift<std::array<X, N>> : std::type_identity<std::array<Lifted<X>, N>> {};
template <>
struct Lift<Ignore> : std::type_identity<Index> {};
template <>
struct Lift<Failed> : std::type_identity<Index> {};

template <class X>
using LiftedElement = ElementOf<Lifted<X>>;

template <class X>
inline constexpr int lifted_rank = rank_of<Lifted<X>>;

/// The pair or tuple of `Code`s that a staged one opens into, at any depth.
template <class T>
struct Unlift : std::type_identity<Code<T>> {};

template <class T>
using Unlifted = typename Unlift<T>::type;

template <class A, class B>
struct Unlift<std::pair<A, B>> : std::type_identity<std::pair<Unlifted<A>, Unlifted<B>>> {};
template <class... Ts>
struct Unlift<std::tuple<Ts...>> : std::type_identity<std::tuple<Unlifted<Ts>...>> {};

/// The count of integers in an index or a shape; 0 for a type that is neither.
template <class T>
constexpr int axis_count() {
  if constexpr (is_tuple<T> || is_std_array<T>) {
    return with_positions<Parts<T>::count>(
        []<class... I>(I...) { return (Integer<Part<T, I::value>> && ...) ? int{sizeof...(I)} : 0; });
  } else {
    return Integer<T> ? 1 : 0;
  }
}

template <class T>
constexpr std::size_t port_count() {
  std::size_t count = 0;
  for_each_port<T>([&](auto /*port*/) { ++count; });
  return count;
}

template <SinglePort T>
trace::PortLayout port_layout() {
  static const auto fields = fields_of<ElementOf<T>>();
  return {rank_of<T>, sizeof(ElementOf<T>), fields.data(), fields.size()};
}

/// The count of ports, and of fields, in the parts of `T` before part `I`.
template <class T, std::size_t I>
inline constexpr std::size_t ports_before =
    with_positions<I>([]<class... J>(J...) { return (std::size_t{0} + ... + port_count<Part<T, J::value>>()); });

template <class T, std::size_t I>
inline constexpr std::size_t fields_before =
    with_positions<I>([]<class... J>(J...) { return (std::size_t{0} + ... + field_count<Part<T, J::value>>()); });

template <class T, std::size_t N, std::size_t I>
inline constexpr std::size_t fields_before<std::array<T, N>, I> = I * field_count<T>();

/// Part `I` of a compound, or of each element of an array of them.
template <std::size_t I, class T>
auto part_of(const Code<T>& x) {
  using E = ElementOf<T>;
  using P = Part<E, I>;
  if constexpr (SinglePort<T>) {
    return Code<ArrayOrElement<P, rank_of<T>>>(trace::fields(x.staged(), fields_before<E, I>, field_count<P>()));
  } else {
    return Code<P>(trace::ports(x.staged(), ports_before<T, I>, port_count<P>()));
  }
}

template <class T>
Staged join(const trace::List& parts, Location where) {
  return Element<T> ? trace::join_fields(parts, where) : trace::join_ports(parts, where);
}

template <class T, class X>
Staged mismatch() {
  if constexpr (rank_of<T> != lifted_rank<X>) {
    static_assert(never<T, X>,
                  "kiln: wrong rank; make the ranks agree with slice, replicate or reshape, or change the type");
  } else {
    refuse_mixed_types<ElementOf<T>, LiftedElement<X>>();
  }
  return {};
}

template <class T, class X>
concept SameCountOfParts = Compound<T> && (is_tuple<X> || is_std_array<X>) && Parts<T>::count == Parts<X>::count;

/// Whether `stage<T>` has a meaning for an `X`, or at least a clear objection. Other conversions do not exist, so that
/// they stay out of the way of the user's own overloads.
template <class X, class T>
concept Resembles = std::is_same_v<X, T> || std::is_same_v<X, Failed> || SameCountOfParts<T, X> ||
                    (Scalar<X> && (Scalar<T> || is_complex<T>)) || (is_complex<X> && is_complex<T>) ||
                    (std::is_same_v<X, Ignore> && axis_count<T>() > 0);

/// `x` as a staged `T`. Plain numbers, at any depth, adopt the type that they stand in for.
template <class T, class X>
Staged stage(const X& x, Location where) {
  if constexpr (std::is_same_v<X, Code<T>>) {
    return x.staged();
  } else if constexpr (std::is_same_v<X, Failed>) {
    return {};
  } else if constexpr (Scalar<T> && Scalar<X>) {
    static_assert(Floating<T> || !Floating<X>,
                  "kiln: a floating number cannot adopt an integer type; write an integer, or convert the staged side "
                  "with kiln::cast<T>(x)");
    return trace::adopt(scalar_type<X>, &x, scalar_type<T>, where);
  } else if constexpr (std::is_same_v<X, T> && Element<T>) {
    return trace::constant(port_layout<T>(), {}, &x);
  } else if constexpr (std::is_same_v<X, T> && SinglePort<T>) {
    return trace::constant(port_layout<T>(), x.shape(), x.data());
  } else if constexpr (std::is_same_v<X, T> && StructOfArrays<T>) {
    return with_positions<Parts<T>::count>([&]<class... I>(I...) {
      return join<T>({stage<Part<T, I::value>>(Parts<T>::template get<I::value>(x), where)...}, where);
    });
  } else if constexpr (is_complex<T> && Scalar<X>) {
    return stage<T>(std::pair(x, 0), where);
  } else if constexpr (is_complex<T> && is_complex<X>) {
    return stage<T>(std::pair(x.real(), x.imag()), where);
  } else if constexpr (std::is_same_v<X, Ignore> && axis_count<T>() > 0) {
    trace::List indices;
    for (const ir::Field& field : fields_of<T>()) indices.push_back(trace::ignored(field.type, where));
    return trace::join_fields(indices, where);
  } else if constexpr (SameCountOfParts<T, X>) {
    return with_positions<Parts<T>::count>(
        [&]<class... I>(I...) { return join<T>({stage<Part<T, I::value>>(std::get<I::value>(x), where)...}, where); });
  } else {
    return mismatch<T, X>();
  }
}

/// `x` as a staged value of its own type.
template <Liftable X>
Staged erased(const X& x, Location where) {
  return stage<Lifted<X>>(x, where);
}

template <class X>
inline constexpr int authority = std::is_same_v<X, Ignore> || std::is_same_v<X, Failed> ? 0
                                 : Scalar<X>                                            ? 1
                                 : lifted_rank<X> > 0                                   ? 4
                                 : is_code<X>                                           ? 3
                                                                                        : 2;

/// The one type that two values have when they are staged: the more authoritative side's, part by part.
template <class A, class B>
struct Unify : std::type_identity<Lifted<std::conditional_t<(authority<A> < authority<B>), B, A>>> {};

template <class A, class B>
using Unified = typename Unify<std::remove_cvref_t<A>, std::remove_cvref_t<B>>::type;

template <Scalar A, Scalar B>
struct Unify<A, B> : std::common_type<A, B> {};
template <Scalar A, Scalar B>
  requires(is_half<A> != is_half<B>)
struct Unify<A, B> : std::conditional<is_half<A>, A, B> {};
template <class A1, class A2, class B1, class B2>
struct Unify<std::pair<A1, A2>, std::pair<B1, B2>> : std::type_identity<std::pair<Unified<A1, B1>, Unified<A2, B2>>> {};
template <class... As, class... Bs>
  requires(sizeof...(As) == sizeof...(Bs))
struct Unify<std::tuple<As...>, std::tuple<Bs...>> : std::type_identity<std::tuple<Unified<As, Bs>...>> {};
template <class A, class B, std::size_t N>
struct Unify<std::array<A, N>, std::array<B, N>> : std::type_identity<std::array<Unified<A, B>, N>> {};

/// Calls a function of the user's.
template <class F, class... Arguments>
auto call(F& f, Arguments... arguments) {
  if constexpr (!std::is_invocable_v<F&, Arguments&...>) {
    static_assert(never<F, Arguments...>,
                  "kiln: this function has the wrong number or types of parameters; give it one Code for each element, "
                  "axis or part that the operation passes");
    return Failed{};
  } else if constexpr (!Liftable<std::invoke_result_t<F&, Arguments&...>>) {
    static_assert(never<F>, "kiln: this function's result cannot be staged; return a Code, or a pair or tuple of them");
    return Failed{};
  } else {
    return f(arguments...);
  }
}

/// `f(leading..., last)`, or else with one argument for each part of `last`.
template <class F, class T, class... Leading>
auto call_on_parts(F& f, const Code<T>& last, const Leading&... leading) {
  if constexpr (Compound<T> && !std::is_invocable_v<F&, Leading&..., Code<T>&>) {
    return with_positions<Parts<T>::count>(
        [&]<class... I>(I...) { return detail::call(f, leading..., part_of<I::value>(last)...); });
  } else {
    return detail::call(f, leading..., last);
  }
}

template <class F, class T>
using ResultOnParts = Lifted<decltype(detail::call_on_parts(std::declval<F&>(), std::declval<Code<T>>()))>;

/// Calls an index function.
template <int Rank, class F>
auto call_on_indices(F& f, const trace::List& at) {
  return with_positions<Rank>(
      [&]<class... I>(I...) { return detail::call(f, Code<Dependent<Index, I>>(at[I::value])...); });
}

template <int Rank, class F>
using ResultOnIndices = Lifted<decltype(detail::call_on_indices<Rank>(std::declval<F&>(), {}))>;

/// The body of a function of one `In`, whose result becomes an `Out`.
template <class Out, class In, class F>
auto unary_body(F& f, Location where) {
  return [&f, where](const trace::List& x) { return stage<Out>(detail::call_on_parts(f, Code<In>(x[0])), where); };
}

/// The body of a predicate on `In`.
template <class In, class F>
auto predicate_body(F& f, Location where) {
  constexpr bool decides = std::is_same_v<ResultOnParts<F, In>, bool>;
  static_assert(decides, "kiln: a condition must be a Code<bool>; compare the value, as in x != 0");
  return unary_body<ResultOnParts<F, In>, In>(f, where);
}

}  // namespace detail
}  // namespace kiln

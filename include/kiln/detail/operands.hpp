// The types that scalar operations take and give, and the wrappers through which operators learn their place.
#pragma once

#include <kiln/detail/axis.hpp>
#include <kiln/detail/lifting.hpp>

namespace kiln::detail {

enum class Domain : std::uint8_t { element, scalar, number, real, integer, bits, floating, boolean };

/// Reports an element type that an operation does not take.
template <Domain D, class E>
constexpr void require_domain() {
  using enum Domain;
  static_assert(D != element || Element<E>, "kiln: this operation takes elements or arrays; apply it to each part");
  static_assert(D != scalar || Scalar<E>, "kiln: this operation takes scalars; apply it to each part");
  static_assert(D != number || Integer<E> || Floating<E> || is_complex<E>,
                "kiln: arithmetic takes numbers; convert a bool with kiln::cast<T>(x), or work on each part");
  static_assert(D != real || Integer<E> || Floating<E>,
                "kiln: this operation takes integers or floating numbers; convert with kiln::cast<T>(x)");
  static_assert((D != integer || Integer<E>) && (D != bits || Integer<E> || std::is_same_v<E, bool>),
                "kiln: this operation takes integers; convert with kiln::cast<T>(x)");
  static_assert(D != floating || Floating<E>,
                "kiln: this function takes float or double; convert with kiln::cast<float>(x)");
  static_assert(D != boolean || std::is_same_v<E, bool>,
                "kiln: a condition must be a Code<bool>; compare the value, as in x != 0");
}

/// The rank to which operands broadcast.
template <class... Xs>
constexpr int common_rank() {
  int highest = 0;
  ((highest = highest < lifted_rank<Xs> ? lifted_rank<Xs> : highest), ...);
  return highest;
}

/// The result of an operation on `Xs` that gives an `E` for each element.
template <class E, class... Xs>
using Mapped = Code<ArrayOrElement<E, common_rank<Xs...>()>>;

/// The element type that all operands share: that of the first one that is not a plain number.
template <class X, class... Xs>
struct Leader : std::type_identity<LiftedElement<X>> {};
template <Scalar X, class Y, class... Xs>
struct Leader<X, Y, Xs...> : Leader<Y, Xs...> {};

template <class... Xs>
concept AnyStaged = (Liftable<Xs> && ...) && (is_code<Xs> || ...);

/// `x` as an `E`, or as an array of them if it is an array.
template <class E, class X>
Staged operand(const X& x, Location where) {
  return stage<ArrayOrElement<E, lifted_rank<X>>>(x, where);
}

/// An operation on operands of one type. It gives that type too, unless `Result` names another.
template <Domain D, class Result = void, class Op, class... Xs>
auto uniform(Op op, Location where, const Xs&... xs) {
  using E = typename Leader<Xs...>::type;
  require_domain<D, E>();
  using R = std::conditional_t<std::is_void_v<Result>, E, Result>;
  return Mapped<R, Xs...>(trace::apply(op, {operand<E>(xs, where)...}, where));
}

/// An operation whose second operand is a count, of any integer type.
template <Domain D, class Result = void, class Op, class X, class Count>
auto counted(Op op, Location where, const X& x, const Count& count) {
  require_domain<D, LiftedElement<X>>();
  require_domain<Domain::integer, LiftedElement<Count>>();
  using R = std::conditional_t<std::is_void_v<Result>, LiftedElement<X>, Result>;
  return Mapped<R, X, Count>(trace::apply(op, {erased(x, where), erased(count, where)}, where));
}

/// A count, a length or a position: one integer of any type.
template <class X>
Staged integer(const X& x, Location where) {
  static_assert(Integer<Lifted<X>>,
                "kiln: an index, a count or an extent must be an integer; use kiln::cast<Index>(x)");
  return erased(x, where);
}

// An operator can have no default argument, but the constructor that converts its operand can.

/// The operand whose type is the operator's.
template <class T>
struct Own {
  Own(const Code<T>& x, Location at = here()) : code(x), where(at) {}

  const Code<T>& code;
  Location where;
};

/// The type with more axes goes first, and then a complex number's before a real one's.
template <class T>
inline constexpr int standing = 2 * rank_of<T> + (is_complex<ElementOf<T>> ? 1 : 0);

/// Whether an operator between an `A` and a `B` has the type of `A`.
template <class A, class B>
inline constexpr bool outranks = standing<B> < standing<A>;  // NOLINT(misc-redundant-expression): A may be B.

/// The other operand. Of the operators of two `Code`s, just one accepts the pair.
template <class T, bool OnTheLeft>
struct Other {
  template <Liftable X>
    requires(!is_code<X> || (OnTheLeft ? outranks<T, Lifted<X>> : !outranks<Lifted<X>, T>))
  Other(const X& x, Location at = here()) : staged(convert(x, at)), where(at) {}

  template <class X>
  static Staged convert(const X& x, Location at) {
    using E = ElementOf<T>;
    constexpr int rank = lifted_rank<X>;
    if constexpr (is_complex<E> && Scalar<LiftedElement<X>>) {
      return stage<ArrayOrElement<typename E::value_type, rank>>(x, at);
    } else {
      return stage<ArrayOrElement<E, rank>>(x, at);
    }
  }

  Staged staged;
  Location where;
};

// Parameters for overloads that exist only to explain a mistake. Since each needs a conversion, such an overload loses
// to any that really takes the arguments.

struct AnyCode {
  template <class T>
  AnyCode(const Code<T>& /*x*/) {}
};

struct Anything {
  Anything() = default;

  template <class X>
  Anything(const X& /*x*/) {}
};

/// An index into `Rank` axes.
template <int Rank>
struct Subscript {
  template <Liftable X>
  Subscript(const X& x, Location at = here()) : staged(erased(x, at)), where(at) {
    constexpr int count = axis_count<Lifted<X>>();
    static_assert(count > 0, "kiln: an index, a count or an extent must be an integer; use kiln::cast<Index>(x)");
    static_assert(count == 0 || count == Rank, "kiln: wrong rank; give one index for each axis, as in xs(i, j)");
  }

  Staged staged;
  Location where;
};

/// The first field of a member within its struct, or its first port within a struct of arrays.
template <class S, class M, class Owner>
std::size_t start_of_member(M Owner::* member, Location where) {
  static_assert(Reflected<S> && std::is_base_of_v<Owner, S>, "kiln: name a member of this struct, as in &Body::mass");
  const S probe{};
  std::optional<std::size_t> first;
  for_each_part<S>([&]<class I>(I) {
    if constexpr (std::is_same_v<Part<S, I::value>, M>) {
      if (&Parts<S>::template get<I::value>(probe) != &(probe.*member)) return;
      if constexpr (Element<S>) {
        first = fields_before<S, I::value>;
      } else {
        first = ports_before<S, I::value>;
      }
    }
  });
  if (!first) trace::reject("this member is not reflected; list it in the struct's Hana macro", where);
  return *first;
}

}  // namespace kiln::detail

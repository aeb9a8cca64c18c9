// Conversions, `select`, and the functions on integers and their bits. Each also applies to whole arrays.
#pragma once

#include <bit>
#include <cmath>

#include <kiln/code.hpp>

namespace kiln {

/// Floating to integer truncates and saturates, and NaN gives 0. To `bool` it is `x != 0`.
template <class To, detail::Liftable X>
auto cast(const X& x, trace::Location where = trace::here()) {
  using From = detail::LiftedElement<X>;
  const trace::Staged staged = detail::erased(x, where);
  if constexpr (detail::is_complex<To> && (detail::is_complex<From> || detail::Scalar<From>)) {
    const trace::Staged parts = trace::cast(staged, detail::scalar_type<typename To::value_type>, where);
    return detail::Mapped<To, X>(detail::is_complex<From> ? parts
                                                          : trace::apply(trace::Derived::to_complex, {parts}, where));
  } else {
    static_assert(detail::Scalar<To> && detail::Scalar<From>,
                  "kiln: cast converts scalars; name the element's type, as in kiln::cast<float>(xs)");
    return detail::Mapped<To, X>(trace::cast(staged, detail::scalar_type<To>, where));
  }
}

template <class To, class T>
auto bit_cast(const Code<T>& x, trace::Location where = trace::here()) {
  detail::require_domain<detail::Domain::real, To>();
  detail::require_domain<detail::Domain::real, detail::ElementOf<T>>();
  static_assert(sizeof(To) == sizeof(detail::ElementOf<T>), "kiln: bit_cast needs types of one size; use kiln::cast");
  return detail::Mapped<To, Code<T>>(trace::bit_cast(x.staged(), detail::scalar_type<To>, where));
}

/// A scalar condition picks a whole value, and an array condition each element. The other side cannot fault.
template <detail::Liftable C, detail::Liftable A, detail::Liftable B>
auto select(const C& condition, const A& a, const B& b, trace::Location where = trace::here()) {
  detail::require_domain<detail::Domain::boolean, detail::LiftedElement<C>>();
  using E = detail::ElementOf<detail::Unified<A, B>>;
  if constexpr (detail::lifted_rank<C> > 0) detail::require_domain<detail::Domain::element, E>();
  const trace::Staged choice = detail::erased(condition, where);
  return detail::Mapped<E, C, A, B>(
      trace::select(choice, detail::operand<E>(a, where), detail::operand<E>(b, where), where));
}

// On plain numbers alone, these names mean what they do in the standard library.
using std::bit_cast, std::countl_zero, std::countr_zero, std::max, std::min, std::popcount;

// The second overload of each is more specialised than the standard one, for when both are in sight.
#define KILN_EXTREME(name)                                                                  \
  template <class A, class B>                                                               \
    requires detail::AnyStaged<A, B>                                                        \
  auto name(const A& a, const B& b, trace::Location where = trace::here()) {                \
    return detail::uniform<detail::Domain::scalar>(ir::Op::name, where, a, b);              \
  }                                                                                         \
  template <class T>                                                                        \
  Code<T> name(const Code<T>& a, const Code<T>& b, trace::Location where = trace::here()) { \
    return detail::uniform<detail::Domain::scalar>(ir::Op::name, where, a, b);              \
  }

KILN_EXTREME(min)
KILN_EXTREME(max)
#undef KILN_EXTREME

template <class X, class Low, class High>
  requires detail::AnyStaged<X, Low, High>
auto clamp(const X& x, const Low& low, const High& high, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::scalar>(trace::Derived::clamp, where, x, low, high);
}

template <class T>
Code<T> clamp(const Code<T>& x, const Code<T>& low, const Code<T>& high, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::scalar>(trace::Derived::clamp, where, x, low, high);
}

/// On plain numbers. `std::clamp` would bring all of <algorithm> into the user's file.
template <detail::Scalar T>
constexpr const T& clamp(const T& x, const T& low, const T& high) {
  return std::min(std::max(x, low), high);
}

namespace detail {

template <ir::Op Operation>
struct Extreme {
  template <Liftable A, Liftable B>
  auto operator()(const A& a, const B& b) const {
    if constexpr (AnyStaged<A, B>) {
      return uniform<Domain::scalar>(Operation, {}, a, b);
    } else {
      // On the host too a NaN wins, and -0 is the smaller zero.
      const std::common_type_t<A, B> x = a;
      const std::common_type_t<A, B> y = b;
      const auto is_nan = [](auto z) { return std::isnan(static_cast<double>(z)); };
      const bool x_is_less = x < y || (x == y && std::signbit(static_cast<double>(x)));
      return is_nan(x) || (!is_nan(y) && x_is_less == (Operation == ir::Op::min)) ? x : y;
    }
  }
};

}  // namespace detail

/// Function objects, for folds and scans.
namespace ops {
inline constexpr detail::Extreme<ir::Op::min> min;
inline constexpr detail::Extreme<ir::Op::max> max;
}  // namespace ops

/// -1, 0 or 1. A zero or a NaN stays as it is.
template <class T>
Code<T> sign(const Code<T>& x, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::real>(trace::Derived::sign, where, x);
}

template <detail::Scalar T>
constexpr T sign(T x) {
  return x > T{} ? T{1} : x < T{} ? static_cast<T>(-1) : x;
}

/// Division that rounds down, and its remainder, which has the divisor's sign.
template <detail::Liftable A, detail::Liftable B>
auto floor_div(const A& a, const B& b, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::real>(trace::Derived::floor_div, where, a, b);
}

template <detail::Liftable A, detail::Liftable B>
auto floor_mod(const A& a, const B& b, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::real>(trace::Derived::floor_mod, where, a, b);
}

/// The `T` with just this bit set; 0 for a position outside the type.
template <class T, detail::Liftable Position>
auto bit(const Position& position, trace::Location where = trace::here()) {
  return detail::counted<detail::Domain::integer>(ir::Op::shift_left, where, T{1}, position);
}

#define KILN_COUNTED(name, Result, op)                                               \
  template <detail::Liftable X, detail::Liftable Count>                              \
  auto name(const X& x, const Count& count, trace::Location where = trace::here()) { \
    return detail::counted<detail::Domain::integer, Result>(op, where, x, count);    \
  }

KILN_COUNTED(set_bit, void, trace::Derived::set_bit)
KILN_COUNTED(clear_bit, void, trace::Derived::clear_bit)
KILN_COUNTED(complement_bit, void, trace::Derived::complement_bit)
KILN_COUNTED(test_bit, bool, trace::Derived::test_bit)
KILN_COUNTED(shift, void, trace::Derived::shift)
KILN_COUNTED(rotate, void, ir::Op::rotate_left)
KILN_COUNTED(rotl, void, ir::Op::rotate_left)
KILN_COUNTED(rotr, void, trace::Derived::rotate_right)
#undef KILN_COUNTED

#define KILN_COUNTING(name)                                                       \
  template <class T>                                                              \
  auto name(const Code<T>& x, trace::Location where = trace::here()) {            \
    return detail::uniform<detail::Domain::integer, int>(ir::Op::name, where, x); \
  }

KILN_COUNTING(popcount)
KILN_COUNTING(countl_zero)
KILN_COUNTING(countr_zero)
#undef KILN_COUNTING

}  // namespace kiln

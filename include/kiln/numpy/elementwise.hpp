// Functions of single elements. Their operands may be arrays, which broadcast, or plain numbers.
#pragma once

#include <limits>

#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

template <Domain D, class... Xs>
auto ufunc(trace::numpy::Elementwise function, Location where, const Xs&... xs) {
  using E = typename Leader<Xs...>::type;
  require_domain<D, E>();
  return Mapped<E, Xs...>(trace::numpy::apply(function, {operand<E>(xs, where)...}, where));
}

struct RelativeTolerance {
  double value = trace::numpy::Closeness{}.relative;
};

struct AbsoluteTolerance {
  double value = trace::numpy::Closeness{}.absolute;
};

struct EqualNan {};

/// `isclose` or `allclose`.
template <class X, class Y, class... Options>
Staged compare_closely(decltype(trace::numpy::isclose) compare, const X& x, const Y& y, Location where,
                       const Options&... options) {
  using E = typename Leader<X, Y>::type;
  require_domain<Domain::number, E>();
  static_assert((OptionAmong<Options, RelativeTolerance, AbsoluteTolerance, EqualNan> && ...),
                "kiln: a tolerance is named; write np::rtol(1e-5), np::atol(1e-8) or np::equal_nan");
  const trace::numpy::Closeness closeness = {option(RelativeTolerance{}, options...).value,
                                             option(AbsoluteTolerance{}, options...).value,
                                             OneOf<EqualNan, Options...>};
  return compare(operand<E>(x, where), operand<E>(y, where), closeness, where);
}

}  // namespace detail

namespace np {

inline constexpr double pi = 3.141592653589793;
inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// These mean in NumPy what they mean in the core.
// clang-format off
using kiln::abs, kiln::fabs, kiln::sign, kiln::sqrt, kiln::cbrt, kiln::hypot;
using kiln::exp, kiln::exp2, kiln::expm1, kiln::log, kiln::log2, kiln::log10, kiln::log1p;
using kiln::sin, kiln::cos, kiln::tan, kiln::asin, kiln::acos, kiln::atan, kiln::atan2;
using kiln::sinh, kiln::cosh, kiln::tanh, kiln::asinh, kiln::acosh, kiln::atanh;
using kiln::floor, kiln::ceil, kiln::trunc, kiln::rint, kiln::fmod, kiln::fmin, kiln::fmax;
using kiln::copysign, kiln::nextafter, kiln::ldexp, kiln::isnan, kiln::isinf, kiln::isfinite, kiln::signbit;
using kiln::real, kiln::imag, kiln::conj;

// NumPy has no function of these names.
using kiln::rsqrt, kiln::erf, kiln::erfc, kiln::lgamma, kiln::tgamma, kiln::fma, kiln::cast;
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define KILN_SYNONYM(name, core)                                       \
  template <class T>                                                   \
  auto name(const Code<T>& x, trace::Location where = trace::here()) { \
    return kiln::core(x, where);                                       \
  }

#define KILN_BINARY(name, function, domain)                                                         \
  template <detail::Liftable A, detail::Liftable B>                                                 \
  auto name(const A& a, const B& b, trace::Location where = trace::here()) {                        \
    return detail::ufunc<detail::Domain::domain>(trace::numpy::Elementwise::function, where, a, b); \
  }
// NOLINTEND(bugprone-macro-parentheses)

KILN_SYNONYM(absolute, abs)
KILN_SYNONYM(angle, arg)
KILN_SYNONYM(arcsin, asin)
KILN_SYNONYM(arccos, acos)
KILN_SYNONYM(arctan, atan)
KILN_SYNONYM(arcsinh, asinh)
KILN_SYNONYM(arccosh, acosh)
KILN_SYNONYM(arctanh, atanh)

KILN_BINARY(maximum, maximum, scalar)
KILN_BINARY(minimum, minimum, scalar)
KILN_BINARY(logaddexp, logaddexp, floating)
KILN_BINARY(floor_divide, floor_divide, real)

/// With the sign of the divisor, unlike the core's `remainder`.
KILN_BINARY(remainder, remainder, real)
KILN_BINARY(mod, remainder, real)

/// A negative power of an integer is a fault.
KILN_BINARY(power, power, real)
KILN_BINARY(pow, power, real)
#undef KILN_SYNONYM
#undef KILN_BINARY

/// Never compile: they are here to explain why the core's `maximum(xs)` and `minimum(xs)` have no like.
template <class T>
auto maximum(const Code<T>& xs) {
  static_assert(detail::never<T>,
                "kiln: np::minimum and np::maximum compare two values; to reduce one array, use np::min or np::max");
  return xs;
}

template <class T>
auto minimum(const Code<T>& xs) {
  return np::maximum(xs);
}

template <class Y, class X>
  requires detail::AnyStaged<Y, X>
auto arctan2(const Y& y, const X& x, trace::Location where = trace::here()) {
  return kiln::atan2(y, x, where);
}

template <detail::Liftable X>
auto square(const X& x, trace::Location where = trace::here()) {
  return detail::ufunc<detail::Domain::number>(trace::numpy::Elementwise::square, where, x);
}

/// To a count of decimal places. A half goes to the even neighbour, unlike in the core's `round`.
template <detail::Liftable X>
auto round(const X& x, int decimals = 0, trace::Location where = trace::here()) {
  detail::require_domain<detail::Domain::floating, detail::LiftedElement<X>>();
  return Code<detail::Lifted<X>>(trace::numpy::round(detail::erased(x, where), decimals, where));
}

/// For one bound alone, use `maximum` or `minimum`.
template <detail::Liftable X, detail::Liftable Low, detail::Liftable High>
auto clip(const X& x, const Low& low, const High& high, trace::Location where = trace::here()) {
  return detail::ufunc<detail::Domain::scalar>(trace::numpy::Elementwise::clip, where, x, low, high);
}

/// `a` where the condition holds, else `b`. A fault in an element that is not chosen does not count.
template <detail::Liftable C, detail::Liftable A, detail::Liftable B>
auto where(const C& condition, const A& a, const B& b, trace::Location at = trace::here()) {
  using E = detail::ElementOf<detail::Unified<A, B>>;
  detail::require_domain<detail::Domain::boolean, detail::LiftedElement<C>>();
  detail::require_domain<detail::Domain::element, E>();
  const trace::List operands = {detail::erased(condition, at), detail::operand<E>(a, at), detail::operand<E>(b, at)};
  return detail::Mapped<E, C, A, B>(trace::numpy::apply(trace::numpy::Elementwise::where, operands, at));
}

// The options of `isclose` and `allclose`.
constexpr detail::RelativeTolerance rtol(double value) { return {value}; }
constexpr detail::AbsoluteTolerance atol(double value) { return {value}; }
inline constexpr detail::EqualNan equal_nan;

/// Whether `abs(x - y) <= atol + rtol * abs(y)`. An infinity is close only to itself.
template <detail::Liftable X, detail::Liftable Y, class A = detail::Absent, class B = detail::Absent,
          class C = detail::Absent>
auto isclose(const X& x, const Y& y, const A& a = {}, const B& b = {}, const C& c = {},
             trace::Location where = trace::here()) {
  return detail::Mapped<bool, X, Y>(detail::compare_closely(trace::numpy::isclose, x, y, where, a, b, c));
}

template <detail::Liftable X, detail::Liftable Y, class A = detail::Absent, class B = detail::Absent,
          class C = detail::Absent>
auto allclose(const X& x, const Y& y, const A& a = {}, const B& b = {}, const C& c = {},
              trace::Location where = trace::here()) {
  return Code<detail::Dependent<bool, X>>(detail::compare_closely(trace::numpy::allclose, x, y, where, a, b, c));
}

}  // namespace np
}  // namespace kiln

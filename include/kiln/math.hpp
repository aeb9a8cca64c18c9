// The functions of <cmath> and <complex>. Each also applies to whole arrays; on plain numbers it is the standard one.
#pragma once

#include <cmath>
#include <complex>

#include <kiln/detail/std_math.hpp>
#include <kiln/scalars.hpp>

namespace kiln {

#define KILN_UNARY_AS(name, Result, op)                                     \
  template <class T>                                                        \
  auto name(const Code<T>& x, trace::Location where = trace::here()) {      \
    return detail::uniform<detail::Domain::floating, Result>(op, where, x); \
  }

#define KILN_UNARY(name) \
  using std::name;       \
  KILN_UNARY_AS(name, void, ir::Op::name)

#define KILN_BINARY(name)                                                        \
  using std::name;                                                               \
  template <class A, class B>                                                    \
    requires detail::AnyStaged<A, B>                                             \
  auto name(const A& a, const B& b, trace::Location where = trace::here()) {     \
    return detail::uniform<detail::Domain::floating>(ir::Op::name, where, a, b); \
  }

#define KILN_ROUNDED(name, Integer, rounding)                          \
  using std::name;                                                     \
  template <class T>                                                   \
  auto name(const Code<T>& x, trace::Location where = trace::here()) { \
    return kiln::cast<Integer>(kiln::rounding(x, where), where);       \
  }

#define KILN_SCALING(name)                                                            \
  using std::name;                                                                    \
  template <class X, class Count>                                                     \
    requires detail::AnyStaged<X, Count>                                              \
  auto name(const X& x, const Count& count, trace::Location where = trace::here()) {  \
    return detail::counted<detail::Domain::floating>(ir::Op::ldexp, where, x, count); \
  }

// clang-format off
KILN_UNARY(sqrt) KILN_UNARY(cbrt) KILN_UNARY(exp2) KILN_UNARY(expm1)
KILN_UNARY(log) KILN_UNARY(log2) KILN_UNARY(log10) KILN_UNARY(log1p) KILN_UNARY(logb)
KILN_UNARY(sin) KILN_UNARY(cos) KILN_UNARY(tan) KILN_UNARY(asin) KILN_UNARY(acos) KILN_UNARY(atan)
KILN_UNARY(sinh) KILN_UNARY(cosh) KILN_UNARY(tanh) KILN_UNARY(asinh) KILN_UNARY(acosh) KILN_UNARY(atanh)
KILN_UNARY(erf) KILN_UNARY(erfc) KILN_UNARY(lgamma) KILN_UNARY(tgamma)
KILN_UNARY(floor) KILN_UNARY(ceil) KILN_UNARY(trunc) KILN_UNARY(round) KILN_UNARY(rint)

KILN_BINARY(pow) KILN_BINARY(atan2) KILN_BINARY(hypot) KILN_BINARY(fmod) KILN_BINARY(remainder)
KILN_BINARY(copysign) KILN_BINARY(fmin) KILN_BINARY(fmax) KILN_BINARY(fdim) KILN_BINARY(nextafter)

KILN_ROUNDED(lround, long, round) KILN_ROUNDED(llround, long long, round)
KILN_ROUNDED(lrint, long, rint) KILN_ROUNDED(llrint, long long, rint)

KILN_SCALING(ldexp) KILN_SCALING(scalbn) KILN_SCALING(scalbln)

KILN_UNARY_AS(rsqrt, void, ir::Op::rsqrt)
KILN_UNARY_AS(fabs, void, ir::Op::abs)
KILN_UNARY_AS(nearbyint, void, ir::Op::rint)
KILN_UNARY_AS(ilogb, int, ir::Op::ilogb)
KILN_UNARY_AS(isnan, bool, trace::Derived::isnan)
KILN_UNARY_AS(isinf, bool, trace::Derived::isinf)
KILN_UNARY_AS(isfinite, bool, trace::Derived::isfinite)
KILN_UNARY_AS(signbit, bool, trace::Derived::signbit)

#undef KILN_UNARY_AS
#undef KILN_UNARY
#undef KILN_BINARY
#undef KILN_ROUNDED
#undef KILN_SCALING

using std::abs, std::exp, std::fabs, std::fma, std::frexp, std::ilogb, std::isfinite, std::isinf, std::isnan;
using std::modf, std::nearbyint, std::remquo, std::signbit, std::arg, std::conj, std::imag, std::norm, std::real;
// clang-format on

template <detail::OneOf<float, double> T>
T rsqrt(T x) {
  return 1 / std::sqrt(x);
}

template <class A, class B, class C>
  requires detail::AnyStaged<A, B, C>
auto fma(const A& a, const B& b, const C& c, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::floating>(ir::Op::fma, where, a, b, c);
}

namespace detail {

/// The first of an operation's two results. The second goes to `second`, as it does in C.
template <class Result, class Second, class... Xs>
Result with_second_result(trace::Derived op, Code<Second>* second, Location where, const Xs&... xs) {
  const Staged both = uniform<Domain::floating>(op, where, xs...).staged();
  *second = Code<Second>(trace::fields(both, 1, 1));
  return Result(trace::fields(both, 0, 1));
}

/// The type of a complex number's parts, or a real number's own.
template <class E>
struct RealPart : std::type_identity<E> {};
template <class T>
struct RealPart<std::complex<T>> : std::type_identity<T> {};

template <class T>
using RealOf = typename RealPart<ElementOf<T>>::type;

template <class T>
concept Complex = is_complex<ElementOf<T>>;

}  // namespace detail

template <class T>
Code<T> frexp(const Code<T>& x, detail::Mapped<int, Code<T>>* exponent, trace::Location where = trace::here()) {
  return detail::with_second_result<Code<T>>(trace::Derived::frexp, exponent, where, x);
}

template <class T>
Code<T> modf(const Code<T>& x, Code<T>* whole, trace::Location where = trace::here()) {
  return detail::with_second_result<Code<T>>(trace::Derived::modf, whole, where, x);
}

template <class A, class B>
  requires detail::AnyStaged<A, B>
auto remquo(const A& a, const B& b, detail::Mapped<int, A, B>* quotient, trace::Location where = trace::here()) {
  using Result = detail::Mapped<typename detail::Leader<A, B>::type, A, B>;
  return detail::with_second_result<Result>(trace::Derived::remquo, quotient, where, a, b);
}

template <class T>
auto abs(const Code<T>& x, trace::Location where = trace::here()) {
  if constexpr (detail::Complex<T>) detail::require_domain<detail::Domain::floating, detail::RealOf<T>>();
  return detail::uniform<detail::Domain::number, detail::RealOf<T>>(ir::Op::abs, where, x);
}

template <class T>
Code<T> exp(const Code<T>& x, trace::Location where = trace::here()) {
  detail::require_domain<detail::Domain::floating, detail::RealOf<T>>();
  return Code<T>(trace::apply(ir::Op::exp, {x.staged()}, where));
}

template <detail::Complex T>
auto real(const Code<T>& z) {
  return detail::part_of<0>(z);
}

template <detail::Complex T>
auto imag(const Code<T>& z) {
  return detail::part_of<1>(z);
}

template <detail::Complex T>
Code<T> conj(const Code<T>& z, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::number>(trace::Derived::conj, where, z);
}

/// The square of the magnitude.
template <detail::Complex T>
auto norm(const Code<T>& z, trace::Location where = trace::here()) {
  return detail::uniform<detail::Domain::number, detail::RealOf<T>>(trace::Derived::norm, where, z);
}

template <detail::Complex T>
auto arg(const Code<T>& z, trace::Location where = trace::here()) {
  detail::require_domain<detail::Domain::floating, detail::RealOf<T>>();
  return detail::uniform<detail::Domain::number, detail::RealOf<T>>(trace::Derived::arg, where, z);
}

}  // namespace kiln

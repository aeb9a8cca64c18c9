// `std::sqrt(x)` cannot work on a `Code`, and the compiler would answer it with a list of every overload that it has
// tried. The overloads here accept such a call, only to stop it with one sentence.
//
// The standard reserves its namespace, but a qualified call looks nowhere else. These do no harm there: each needs a
// conversion from a `Code`, so it loses to kiln's own function and to a user's, and no plain number can reach it.
#pragma once

#include <cmath>
#include <complex>

#include <kiln/code.hpp>

// NOLINTBEGIN(cert-dcl58-cpp)
namespace std {

// A `Code` may be the first operand, or follow plain numbers.
#define KILN_EXPLAIN(name)                                                                                      \
  template <class T = void>                                                                                     \
  auto name(kiln::detail::AnyCode, kiln::detail::Anything = {}, kiln::detail::Anything = {}) {                  \
    static_assert(kiln::detail::never<T>, "kiln: std::" #name " takes no Code; write kiln::" #name " instead"); \
    return 0;                                                                                                   \
  }
#define KILN_EXPLAIN_BINARY(name)                                                \
  KILN_EXPLAIN(name)                                                             \
  template <class T = void>                                                      \
  auto name(double, kiln::detail::AnyCode second, kiln::detail::Anything = {}) { \
    return std::name<T>(second);                                                 \
  }

// clang-format off
KILN_EXPLAIN(abs) KILN_EXPLAIN(fabs) KILN_EXPLAIN(sqrt) KILN_EXPLAIN(cbrt) KILN_EXPLAIN(exp) KILN_EXPLAIN(exp2)
KILN_EXPLAIN(expm1) KILN_EXPLAIN(log) KILN_EXPLAIN(log2) KILN_EXPLAIN(log10) KILN_EXPLAIN(log1p) KILN_EXPLAIN(logb)
KILN_EXPLAIN(ilogb) KILN_EXPLAIN(sin) KILN_EXPLAIN(cos) KILN_EXPLAIN(tan) KILN_EXPLAIN(asin) KILN_EXPLAIN(acos)
KILN_EXPLAIN(atan) KILN_EXPLAIN(sinh) KILN_EXPLAIN(cosh) KILN_EXPLAIN(tanh) KILN_EXPLAIN(asinh) KILN_EXPLAIN(acosh)
KILN_EXPLAIN(atanh) KILN_EXPLAIN(erf) KILN_EXPLAIN(erfc) KILN_EXPLAIN(lgamma) KILN_EXPLAIN(tgamma) KILN_EXPLAIN(floor)
KILN_EXPLAIN(ceil) KILN_EXPLAIN(trunc) KILN_EXPLAIN(round) KILN_EXPLAIN(rint) KILN_EXPLAIN(nearbyint)
KILN_EXPLAIN(lround) KILN_EXPLAIN(llround) KILN_EXPLAIN(lrint) KILN_EXPLAIN(llrint) KILN_EXPLAIN(frexp)
KILN_EXPLAIN(modf) KILN_EXPLAIN(isnan) KILN_EXPLAIN(isinf) KILN_EXPLAIN(isfinite) KILN_EXPLAIN(signbit)
KILN_EXPLAIN(real) KILN_EXPLAIN(imag) KILN_EXPLAIN(conj) KILN_EXPLAIN(norm) KILN_EXPLAIN(arg)

KILN_EXPLAIN_BINARY(pow) KILN_EXPLAIN_BINARY(atan2) KILN_EXPLAIN_BINARY(hypot) KILN_EXPLAIN_BINARY(fmod)
KILN_EXPLAIN_BINARY(remainder) KILN_EXPLAIN_BINARY(remquo) KILN_EXPLAIN_BINARY(copysign) KILN_EXPLAIN_BINARY(fmin)
KILN_EXPLAIN_BINARY(fmax) KILN_EXPLAIN_BINARY(fdim) KILN_EXPLAIN_BINARY(nextafter) KILN_EXPLAIN_BINARY(fma)
KILN_EXPLAIN_BINARY(ldexp) KILN_EXPLAIN_BINARY(scalbn) KILN_EXPLAIN_BINARY(scalbln)
KILN_EXPLAIN_BINARY(min) KILN_EXPLAIN_BINARY(max) KILN_EXPLAIN_BINARY(clamp)
// clang-format on

#undef KILN_EXPLAIN
#undef KILN_EXPLAIN_BINARY

}  // namespace std
// NOLINTEND(cert-dcl58-cpp)

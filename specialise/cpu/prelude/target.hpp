// What the scalar functions need from the CPU target: attributes, and the C library's math without its header.
#pragma once

// On the command line this would link in code that makes the whole process flush subnormals.
#if defined(KILN_FAST_MATH) && !defined(__clang__)
#pragma GCC optimize("fast-math")
#endif

// It would copy code into the branches of a choice, after which the loop does not vectorise.
#ifndef __clang__
#pragma GCC optimize("no-thread-jumps")
#endif

#define KILN_INLINE __attribute__((always_inline))
#define KILN_FUNCTION inline KILN_INLINE
#define KILN_LAMBDA
#define KILN_ENTRY extern "C" __attribute__((visibility("default")))

// Stands before a loop whose iterations are independent.
#ifdef __clang__
#define KILN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define KILN_INDEPENDENT _Pragma("GCC ivdep")
#endif

// Stands within a loop that is too short for vectors, and saves the compiler from making them.
#define KILN_SCALAR __asm__ volatile("")

// Makes the compiler forget how a variable was computed.
#define KILN_OPAQUE(variable) __asm__("" : "+r"(variable))

// glibc has had vector versions of five functions since 2.22, and of most others since 2.35. KILN_GLIBC is the minor
// version that the code may rely on.
#if defined(__x86_64__) && !defined(__clang__) && KILN_GLIBC >= 22
#define KILN_SINCE_22 __attribute__((simd("notinbranch")))
#else
#define KILN_SINCE_22
#endif
#if KILN_GLIBC >= 35
#define KILN_SINCE_35 KILN_SINCE_22
#else
#define KILN_SINCE_35
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the attributes are no expression
#define KILN_UNARY(name, attributes)        \
  attributes float name##f(float) noexcept; \
  attributes double name(double) noexcept;
#define KILN_BINARY(name, attributes)              \
  attributes float name##f(float, float) noexcept; \
  attributes double name(double, double) noexcept;
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
extern "C" {
KILN_UNARY(exp, KILN_SINCE_22) KILN_UNARY(log, KILN_SINCE_22) KILN_BINARY(pow, KILN_SINCE_22)
KILN_UNARY(sin, KILN_SINCE_22) KILN_UNARY(cos, KILN_SINCE_22) KILN_UNARY(tan, KILN_SINCE_35)
KILN_UNARY(exp2, KILN_SINCE_35) KILN_UNARY(expm1, KILN_SINCE_35) KILN_UNARY(cbrt, KILN_SINCE_35)
KILN_UNARY(log2, KILN_SINCE_35) KILN_UNARY(log10, KILN_SINCE_35) KILN_UNARY(log1p, KILN_SINCE_35)
KILN_UNARY(asin, KILN_SINCE_35) KILN_UNARY(acos, KILN_SINCE_35) KILN_UNARY(atan, KILN_SINCE_35)
KILN_UNARY(sinh, KILN_SINCE_35) KILN_UNARY(cosh, KILN_SINCE_35) KILN_UNARY(tanh, KILN_SINCE_35)
KILN_UNARY(asinh, KILN_SINCE_35) KILN_UNARY(acosh, KILN_SINCE_35) KILN_UNARY(atanh, KILN_SINCE_35)
KILN_UNARY(erf, KILN_SINCE_35) KILN_UNARY(erfc, KILN_SINCE_35)
KILN_BINARY(atan2, KILN_SINCE_35) KILN_BINARY(hypot, KILN_SINCE_35)
KILN_UNARY(sqrt, ) KILN_UNARY(fabs, ) KILN_UNARY(logb, ) KILN_UNARY(lgamma, ) KILN_UNARY(tgamma, )
KILN_UNARY(floor, ) KILN_UNARY(ceil, ) KILN_UNARY(trunc, ) KILN_UNARY(round, ) KILN_UNARY(rint, )
KILN_BINARY(fmod, ) KILN_BINARY(remainder, ) KILN_BINARY(copysign, ) KILN_BINARY(nextafter, )
KILN_BINARY(fmin, ) KILN_BINARY(fmax, ) KILN_BINARY(fdim, )
int ilogbf(float) noexcept;
int ilogb(double) noexcept;
float ldexpf(float, int) noexcept;
double ldexp(double, int) noexcept;
float fmaf(float, float, float) noexcept;
double fma(double, double, double) noexcept;
}
// clang-format on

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

// With AVX-512, g++ 12 crashes on a minimum or maximum of 8- or 16-bit integers that a choice follows, if one operand
// is still in memory. This makes it load operands first.
#if defined(KILN_SHORT_INTEGERS) && defined(__AVX512BW__) && !defined(__clang__)
#pragma GCC optimize("no-tree-ter")
#endif

#define KILN_INLINE __attribute__((always_inline))
#define KILN_FUNCTION inline KILN_INLINE
#define KILN_LAMBDA
// No other library can replace a protected function, so a compiled loop may inline it.
#define KILN_ENTRY extern "C" __attribute__((visibility("protected")))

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

#define KILN_UNARY(name)         \
  float name##f(float) noexcept; \
  double name(double) noexcept;
#define KILN_BINARY(name)               \
  float name##f(float, float) noexcept; \
  double name(double, double) noexcept;

// clang-format off
extern "C" {
KILN_UNARY(exp) KILN_UNARY(exp2) KILN_UNARY(expm1) KILN_UNARY(log) KILN_UNARY(log2) KILN_UNARY(log10) KILN_UNARY(log1p)
KILN_UNARY(sin) KILN_UNARY(cos) KILN_UNARY(tan) KILN_UNARY(asin) KILN_UNARY(acos) KILN_UNARY(atan) KILN_UNARY(sinh)
KILN_UNARY(cosh) KILN_UNARY(tanh) KILN_UNARY(asinh) KILN_UNARY(acosh) KILN_UNARY(atanh) KILN_UNARY(erf) KILN_UNARY(erfc)
KILN_UNARY(sqrt) KILN_UNARY(cbrt) KILN_UNARY(fabs) KILN_UNARY(logb) KILN_UNARY(lgamma) KILN_UNARY(tgamma)
KILN_UNARY(floor) KILN_UNARY(ceil) KILN_UNARY(trunc) KILN_UNARY(round) KILN_UNARY(rint)
KILN_BINARY(pow) KILN_BINARY(atan2) KILN_BINARY(hypot) KILN_BINARY(fmod) KILN_BINARY(remainder) KILN_BINARY(copysign)
KILN_BINARY(nextafter) KILN_BINARY(fmin) KILN_BINARY(fmax) KILN_BINARY(fdim)
int ilogbf(float) noexcept;
int ilogb(double) noexcept;
float ldexpf(float, int) noexcept;
double ldexp(double, int) noexcept;
float fmaf(float, float, float) noexcept;
double fma(double, double, double) noexcept;
}
// clang-format on

// Calls the C library's math so that one argument always gives one result.
//
// glibc has a function such as `sinf` in several versions: for a scalar, and for vectors of each width. They differ in
// the last bits, and the compiler has one more of its own, for constants. A loop would use one version for its body and
// others for its last few elements, so two loops over the same numbers would disagree.
//
// So a module calls a function of its own name, which the compiler cannot see through. Each of that function's versions
// repeats its lanes to fill the widest vector, and calls the same version of glibc's. The names of vector versions are
// those of the x86-64 vector function ABI: "_ZGV", a letter for the instruction set, "N", the lanes, and a "v" for each
// parameter.
#pragma once

#include "specialise/cpu/prelude/loops.hpp"

namespace kiln {

template <class T, int Bytes>
using VectorOf __attribute__((vector_size(Bytes))) = T;

/// The lanes of `from` in turn, as many as a `To` has.
template <class T, class To, class From>
KILN_FUNCTION To relaned(From from) {
  T given[sizeof(From) / sizeof(T)];
  T wanted[sizeof(To) / sizeof(T)];
  __builtin_memcpy(given, &from, sizeof given);
#pragma GCC unroll 16
  for (u64 lane = 0; lane < sizeof wanted / sizeof(T); ++lane) wanted[lane] = given[lane % (sizeof given / sizeof(T))];
  To to;
  __builtin_memcpy(&to, wanted, sizeof to);
  return to;
}

}  // namespace kiln

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
// clang-format off
#define KILN_PARAMETERS_1(V) V x
#define KILN_PARAMETERS_2(V) V x, V y
#define KILN_ARGUMENTS_1(f) f(x)
#define KILN_ARGUMENTS_2(f) f(x), f(y)

// Declares the module's own function, and makes `kiln::name` call it.
#define KILN_OWN_MATH(name, T, c_name, arity, ...) \
  T own_##c_name(KILN_PARAMETERS_##arity(T)) noexcept __asm__("kiln_" #c_name) __attribute__((const, ##__VA_ARGS__)); \
  namespace kiln { KILN_FUNCTION T name(KILN_PARAMETERS_##arity(T)) { return own_##c_name(KILN_ARGUMENTS_##arity()); } }

// A weak function is never inlined, nor specialised for a constant.
#define KILN_SCALAR_MATH(name, T, c_name, arity) \
  KILN_OWN_MATH(name, T, c_name, arity) \
  extern "C" __attribute__((weak)) T kiln_##c_name(KILN_PARAMETERS_##arity(T)) noexcept { \
    return ::c_name(KILN_ARGUMENTS_##arity()); \
  }

// NOLINTBEGIN(readability-identifier-naming): these names end in a type, by which they are chosen
#define KILN_VERSION_f32(set, floats, doubles, parameters) "_ZGV" set "N" floats parameters "_"
#define KILN_VERSION_f64(set, floats, doubles, parameters) "_ZGV" set "N" doubles parameters "_"
// NOLINTEND(readability-identifier-naming)
#define KILN_V_1 "v"
#define KILN_V_2 "vv"
#define KILN_SSE(T, arity) KILN_VERSION_##T("b", "4", "2", KILN_V_##arity)
#define KILN_AVX(T, arity) KILN_VERSION_##T("c", "8", "4", KILN_V_##arity)
#define KILN_AVX2(T, arity) KILN_VERSION_##T("d", "8", "4", KILN_V_##arity)
#define KILN_AVX512(T, arity) KILN_VERSION_##T("e", "16", "8", KILN_V_##arity)

// One version of the module's own function, for the type `V`.
#define KILN_FORWARD(label, V, prefix, T, c_name, arity) \
  namespace kiln::label { \
    using Given_##c_name = V; \
    Given_##c_name c_name(KILN_PARAMETERS_##arity(Given_##c_name)) noexcept __asm__(prefix "kiln_" #c_name); \
    __attribute__((weak)) Given_##c_name c_name(KILN_PARAMETERS_##arity(Given_##c_name)) noexcept { \
      constexpr auto widened = [](Given_##c_name lanes) KILN_INLINE { return relaned<T, Widest<T>>(lanes); }; \
      return relaned<T, Given_##c_name>(widest::c_name(KILN_ARGUMENTS_##arity(widened))); \
    } \
  }

#if defined(__AVX512F__)
#define KILN_WIDEST KILN_AVX512
#define KILN_FORWARD_WIDE(T, c_name, arity) \
  KILN_FORWARD(avx512, Widest<T>, KILN_AVX512(T, arity), T, c_name, arity) \
  KILN_FORWARD(avx2, Lanes32<T>, KILN_AVX2(T, arity), T, c_name, arity) \
  KILN_FORWARD(avx, Lanes32<T>, KILN_AVX(T, arity), T, c_name, arity)
#elif defined(__AVX2__)
#define KILN_WIDEST KILN_AVX2
#define KILN_FORWARD_WIDE(T, c_name, arity) \
  KILN_FORWARD(avx2, Widest<T>, KILN_AVX2(T, arity), T, c_name, arity) \
  KILN_FORWARD(avx, Widest<T>, KILN_AVX(T, arity), T, c_name, arity)
#elif defined(__AVX__)
#define KILN_WIDEST KILN_AVX
#define KILN_FORWARD_WIDE(T, c_name, arity) KILN_FORWARD(avx, Widest<T>, KILN_AVX(T, arity), T, c_name, arity)
#else
#define KILN_WIDEST KILN_SSE
#define KILN_FORWARD_WIDE(T, c_name, arity)
#endif

namespace kiln {
template <class T> using Lanes16 = VectorOf<T, 16>;
template <class T> using Lanes32 = VectorOf<T, 32>;
#ifdef __AVX__
template <class T> using Widest = VectorOf<T, vector_bytes == 64 ? 64 : 32>;
#else
template <class T> using Widest = Lanes16<T>;
#endif
}  // namespace kiln

#define KILN_VECTOR_MATH(name, T, c_name, arity) \
  KILN_OWN_MATH(name, T, c_name, arity, simd("notinbranch")) \
  namespace kiln::widest { \
    Widest<T> c_name(KILN_PARAMETERS_##arity(Widest<T>)) noexcept __asm__(KILN_WIDEST(T, arity) #c_name) \
        __attribute__((visibility("default"))); \
  } \
  KILN_FORWARD(scalar, T, "", T, c_name, arity) \
  KILN_FORWARD(sse, Lanes16<T>, KILN_SSE(T, arity), T, c_name, arity) \
  KILN_FORWARD_WIDE(T, c_name, arity)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

// glibc has had vector versions of five functions since 2.22, and of most others since 2.35. KILN_GLIBC is the minor
// version that the code may rely on. Only g++ calls vector versions.
#if defined(__x86_64__) && !defined(__clang__) && KILN_GLIBC >= 22
#define KILN_MATH_SINCE_22 KILN_VECTOR_MATH
#else
#define KILN_MATH_SINCE_22 KILN_SCALAR_MATH
#endif
#if KILN_GLIBC >= 35
#define KILN_MATH_SINCE_35 KILN_MATH_SINCE_22
#else
#define KILN_MATH_SINCE_35 KILN_SCALAR_MATH
#endif

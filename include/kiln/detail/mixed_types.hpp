// The error for operands of two types. A `static_assert` takes only a literal sentence, so to name both types there is
// one for each pair of number types, of which one fails.
#pragma once

#include <complex>
#include <type_traits>

// clang-format off
#define KILN_FIRST_TYPES(F) \
  F(bool) F(char) F(signed char) F(unsigned char) F(short) F(unsigned short) F(int) F(unsigned) F(long) \
  F(unsigned long) F(long long) F(unsigned long long) F(float) F(double) F(std::complex<float>) F(std::complex<double>)
#define KILN_SECOND_TYPES(F, A) \
  F(A, bool) F(A, char) F(A, signed char) F(A, unsigned char) F(A, short) F(A, unsigned short) F(A, int) \
  F(A, unsigned) F(A, long) F(A, unsigned long) F(A, long long) F(A, unsigned long long) F(A, float) F(A, double) \
  F(A, std::complex<float>) F(A, std::complex<double>)
// clang-format on

#define KILN_SENTENCE "kiln: mixed types; convert one side with kiln::cast<T>(x)"
#define KILN_IS(A) , std::is_same<T, A>
#define KILN_REFUSE_PAIR(A, B) static_assert(!std::is_same_v<Other, B>, KILN_SENTENCE ", as " #A " meets " #B);
#define KILN_REFUSE_ANY_BESIDE(A)          \
  if constexpr (std::is_same_v<One, A>) {  \
    KILN_SECOND_TYPES(KILN_REFUSE_PAIR, A) \
  }

namespace kiln::detail {

template <class T>
inline constexpr bool has_plain_name = std::disjunction_v<std::false_type KILN_FIRST_TYPES(KILN_IS)>;

/// Never compiles. For a compound, the compiler's line above the error gives the types.
template <class One, class Other>
constexpr auto refuse_mixed_types() {
  static_assert(has_plain_name<One> && has_plain_name<Other>, KILN_SENTENCE);
  KILN_FIRST_TYPES(KILN_REFUSE_ANY_BESIDE)
}

}  // namespace kiln::detail

#undef KILN_FIRST_TYPES
#undef KILN_SECOND_TYPES
#undef KILN_SENTENCE
#undef KILN_IS
#undef KILN_REFUSE_PAIR
#undef KILN_REFUSE_ANY_BESIDE

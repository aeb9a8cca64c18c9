// Scalar functions in forms that vectorise better than the shared ones. As they are not templates, calls prefer them.
#pragma once

#include "specialise/cpu/prelude/target.hpp"

#include "specialise/emit/prelude/halves.hpp"

namespace kiln {

template <class Bits>
KILN_FUNCTION Bits mask(bool condition) {
  return condition ? -1 : 0;
}

template <class T, class Mask>
KILN_FUNCTION T choose(Mask mask, T yes, T no) {
  using Bits = Unsigned<T>;
  return bit_cast<T>(Bits((bit_cast<Bits>(yes) & Bits(mask)) | (bit_cast<Bits>(no) & ~Bits(mask))));
}

#ifndef KILN_FAST_MATH

/// The two choices differ only for zeros of different signs, or for a NaN, which all bits set are too.
template <class T>
KILN_FUNCTION T larger_floating(T a, T b) {
  using Bits = Unsigned<T>;
  const Bits both = bit_cast<Bits>(a < b ? b : a) & bit_cast<Bits>(b < a ? a : b);
  return bit_cast<T>(both | mask<Bits>(__builtin_isunordered(a, b)));
}

KILN_FUNCTION f32 max(f32 a, f32 b) { return larger_floating(a, b); }
KILN_FUNCTION f64 max(f64 a, f64 b) { return larger_floating(a, b); }

/// Within about 1 ulp. glibc's vector version is a call, and falls back to scalars wherever the result underflows, as
/// it does under a softmax's mask. The series is Taylor's, on what is left after taking out a power of two.
KILN_FUNCTION f32 exp(f32 x) {
  constexpr f32 rounder = 0x1.8p23F;  // Adding it leaves an integer in the low bits.
  const f32 shifted = multiply_add(x, 1.44269504F, rounder);
  const f32 twos = shifted - rounder;
  const f32 r = multiply_add(twos, 2.12194440e-4F, multiply_add(twos, -0.693359375F, x));
  f32 tail = multiply_add(r, 1.0F / 5040, 1.0F / 720);
  tail = multiply_add(r, multiply_add(r, tail, 1.0F / 120), 1.0F / 24);
  tail = multiply_add(r, multiply_add(r, tail, 1.0F / 6), 0.5F);
  // The power is applied in two halves, so that it may overflow or be subnormal.
  const u32 power = bit_cast<u32>(shifted) + 254;
  const f32 result =
      (1 + multiply_add(r * r, tail, r)) * bit_cast<f32>(power / 2 << 23) * bit_cast<f32>((power - power / 2) << 23);
  // Beyond these bounds it is junk. Replacing it now keeps the comparisons out of the long chain of steps above.
  return x < -104.0F ? 0.0F : x > 89.0F ? __builtin_inff() : result;
}

KILN_FUNCTION f64 exp(f64 x) {
  constexpr f64 rounder = 0x1.8p52;
  const f64 shifted = multiply_add(x, 0x1.71547652b82fep0, rounder);
  const f64 twos = shifted - rounder;
  const f64 r = multiply_add(twos, -0x1.a39ef35793c76p-33, multiply_add(twos, -0x1.62e42feep-1, x));
  // The even and the odd terms are two chains, which the processor works on at once.
  const f64 square = r * r;
  f64 even = multiply_add(square, multiply_add(square, 1.0 / 479001600, 1.0 / 3628800), 1.0 / 40320);
  f64 odd = multiply_add(square, multiply_add(square, 1.0 / 6227020800, 1.0 / 39916800), 1.0 / 362880);
  even = multiply_add(square, multiply_add(square, multiply_add(square, even, 1.0 / 720), 1.0 / 24), 0.5);
  odd = multiply_add(square, multiply_add(square, multiply_add(square, odd, 1.0 / 5040), 1.0 / 120), 1.0 / 6);
  const u64 power = bit_cast<u64>(shifted) + 2046;
  const f64 result = (1 + multiply_add(square, multiply_add(r, odd, even), r)) * bit_cast<f64>(power / 2 << 52) *
                     bit_cast<f64>((power - power / 2) << 52);
  return x < -746.0 ? 0.0 : x > 710.0 ? __builtin_inf() : result;
}

#else

KILN_FUNCTION f32 min(f32 a, f32 b) { return a < b ? a : b; }
KILN_FUNCTION f64 min(f64 a, f64 b) { return a < b ? a : b; }
KILN_FUNCTION f32 max(f32 a, f32 b) { return a < b ? b : a; }
KILN_FUNCTION f64 max(f64 a, f64 b) { return a < b ? b : a; }

#endif

}  // namespace kiln

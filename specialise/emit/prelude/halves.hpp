// `float16` and `bfloat16` in generated code, where they are only bits that convert to and from `f32`.
//
// `from_f16` is exact. `to_f16` rounds to the nearest value, and a tie to the even one. `through_f16` is the one after
// the other, which is how each result inside a fused expression is rounded. `bf16` has the same three.
//
// A GPU has instructions for these. So has a CPU with F16C, but neither g++ 12 nor clang 19 puts those into the loops
// that it vectorises. There each conversion is plain arithmetic without branches, which both do vectorise. See also
// cpu/prelude/half_strips.hpp.
#pragma once

#include "specialise/emit/prelude/scalars.hpp"

using f16 = u16;
using bf16 = u16;

namespace kiln {

constexpr u32 f32_sign = 0x80000000;
constexpr u32 f32_exponent = 0x7f800000;

/// The bits of the `f32` that is 2 to this power.
KILN_FUNCTION constexpr u32 power_of_two(int power) { return u32(127 + power) << 23; }

// ---- float16 ----

#if defined(__CUDA_ARCH__)

KILN_FUNCTION f32 from_f16(f16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}

KILN_FUNCTION f16 to_f16(f32 x) {
  f16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

KILN_FUNCTION f32 through_f16(f32 x) { return from_f16(to_f16(x)); }

#else

KILN_FUNCTION f32 from_f16(f16 x) {
  const u32 moved = u32(i32(i16(x))) << 13;
  // With the three bits above it set, the exponent of an infinity or a NaN is that of an f32's. Others are then 112 too
  // large.
  const f32 normal = bit_cast<f32>((moved & 0x0fffe000) | 0x70000000) * 0x1p-112F;
  // A subnormal number has been given a leading 1 that it lacks. This takes it away, and is the larger for any other.
  const f32 subnormal = multiply_add(normal, 2.0F, -0x1p-14F);
  return bit_cast<f32>(bit_cast<u32>(subnormal < normal ? subnormal : normal) | (moved & f32_sign));
}

/// A power of two whose last bit is worth as much as that of an `f16` of this size. Adding it makes the processor
/// round.
KILN_FUNCTION u32 f16_rounder(i32 size) {
  return u32(max(i32(size & f32_exponent), i32(power_of_two(-14)))) + (13 << 23);
}

KILN_FUNCTION f16 to_f16(f32 x) {
  const u32 bits = bit_cast<u32>(x);
  const i32 size = min(i32(bits & ~f32_sign), i32(power_of_two(16)));
  const u32 rounder = f16_rounder(size);
  // The sum's low bits are the digits. The leading one among them adds 1 to the exponent, or 2 if they have carried.
  const u32 digits = bit_cast<u32>(bit_cast<f32>(size) + bit_cast<f32>(rounder));
  const u32 number = digits + ((rounder - power_of_two(-1)) >> 13);
  return f16((i32(bits & ~f32_sign) > i32(f32_exponent) ? 0x7e00 : number) | (bits >> 16 & 0x8000));
}

#if defined(KILN_FAST_MATH)
// The compiler would cancel the steps of the other form against each other.
KILN_FUNCTION f32 through_f16(f32 x) { return from_f16(to_f16(x)); }
#else
KILN_FUNCTION f32 through_f16(f32 x) {
  const i32 size = i32(bit_cast<u32>(x) & ~f32_sign);
  const f32 rounder = bit_cast<f32>(f16_rounder(min(size, i32(power_of_two(16)))));
  // The first product overflows just where an f16 does.
  const f32 rounded = (bit_cast<f32>(size) + rounder - rounder) * 0x1p112F * 0x1p-112F;
  return bit_cast<f32>(bit_cast<u32>(rounded) | (bit_cast<u32>(x) & f32_sign));
}
#endif

#endif

// ---- bfloat16 ----

KILN_FUNCTION f32 from_bf16(bf16 x) { return bit_cast<f32>(u32(x) << 16); }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

KILN_FUNCTION bf16 to_bf16(f32 x) {
  bf16 narrow;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

KILN_FUNCTION f32 through_bf16(f32 x) { return from_bf16(to_bf16(x)); }

#else

/// Adds just under half of the last bit that stays, and the rest of that half if the bit is 1. A NaN only gets a bit
/// that keeps it one.
KILN_FUNCTION u32 carried_to_bf16(f32 x) {
  const u32 bits = bit_cast<u32>(x);
  return is_nan(x) ? bits | 0x00400000 : bits + 0x7fff + (bits >> 16 & 1);
}

KILN_FUNCTION bf16 to_bf16(f32 x) { return bf16(carried_to_bf16(x) >> 16); }
KILN_FUNCTION f32 through_bf16(f32 x) { return bit_cast<f32>(carried_to_bf16(x) & 0xffff0000); }

#endif

}  // namespace kiln

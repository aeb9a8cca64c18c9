// Converts a run of neighbouring `f16`s at once, with the processor's own instructions where it has F16C.
//
// Those are several times as fast as the arithmetic in halves.hpp, but the compilers do not put them into a loop that
// they vectorise. So a strip's loads are converted before its loop, and its stores after it.
#pragma once

#include "specialise/cpu/prelude/loops.hpp"

namespace kiln {

#if defined(__F16C__)
inline constexpr i64 converted_lanes = vector_bytes == 64 ? 16 : 8;
using NarrowLanes = f16 __attribute__((vector_size(2 * converted_lanes), may_alias, aligned(2)));
using WideLanes = f32 __attribute__((vector_size(4 * converted_lanes), may_alias, aligned(4)));
#endif

KILN_FUNCTION void strip_from_f16(f32* to, const f16* from, i64 count) {
  read_ahead(from, count);
  i64 done = 0;
#if defined(__F16C__)
  for (; done + converted_lanes <= count; done += converted_lanes) {
    WideLanes wide;
    __asm__("vcvtph2ps %1, %0" : "=x"(wide) : "m"(*reinterpret_cast<const NarrowLanes*>(from + done)));
    *reinterpret_cast<WideLanes*>(to + done) = wide;
  }
#endif
  for (; done < count; ++done) {
#if defined(__F16C__)
    KILN_SCALAR;
#endif
    to[done] = from_f16(from[done]);
  }
}

KILN_FUNCTION void strip_to_f16(f16* to, const f32* from, i64 count) {
  i64 done = 0;
#if defined(__F16C__)
  for (; done + converted_lanes <= count; done += converted_lanes) {
    NarrowLanes narrow;
    // The 0 asks for the nearest value, and the even one in a tie.
    __asm__("vcvtps2ph $0, %1, %0" : "=x"(narrow) : "x"(*reinterpret_cast<const WideLanes*>(from + done)));
    *reinterpret_cast<NarrowLanes*>(to + done) = narrow;
  }
#endif
  for (; done < count; ++done) {
#if defined(__F16C__)
    KILN_SCALAR;
#endif
    to[done] = to_f16(from[done]);
  }
}

}  // namespace kiln

// All that kiln's algorithms ask of the hardware beyond barriers and atomics. Each piece of PTX has a portable twin.
// Exchanges are always among all 32 lanes, and blocks and grids have one dimension.
#pragma once

#include "specialise/cuda/prelude/keywords.cuh"
#include "specialise/emit/prelude/halves.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "kiln needs sm_70 or later, where the lanes of a warp can wait for each other"
#endif

namespace kiln {

constexpr u32 all_lanes = 0xffffffffU;

KILN_FUNCTION int thread_index() { return int(threadIdx.x); }
KILN_FUNCTION int lane_index() { return int(threadIdx.x % 32); }
KILN_FUNCTION int warp_index() { return int(threadIdx.x / 32); }

KILN_FUNCTION u32 ballot(bool vote) { return __ballot_sync(all_lanes, vote); }
KILN_FUNCTION u32 word_from_lane(u32 word, int lane) { return __shfl_sync(all_lanes, word, lane); }
KILN_FUNCTION u32 word_from_below(u32 word, int distance) { return __shfl_up_sync(all_lanes, word, distance); }
KILN_FUNCTION u32 word_from_partner(u32 word, int bit) { return __shfl_xor_sync(all_lanes, word, bit); }

/// Every loop that waits for another thread calls this.
KILN_FUNCTION void pause(u32 nanoseconds) { __nanosleep(nanoseconds); }

#ifdef __CUDA_ARCH__

// These order nothing else, so they clobber no memory. The address is global.
KILN_FUNCTION u64 load_relaxed(const u64* at) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(__cvta_generic_to_global(at)));
  return word;
}

KILN_FUNCTION void store_relaxed(u64* at, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(__cvta_generic_to_global(at)), "l"(word));
}

/// The lanes that hold the same byte. `match.any` takes a step for each distinct value, and so longer than 8 votes.
KILN_FUNCTION u32 lanes_with_byte(u32 byte) {
  u32 lanes = all_lanes;
#pragma unroll
  for (u32 bit = 1; bit < 256; bit *= 4) {
    asm volatile(
        "{ .reg .pred set; .reg .b32 low, high;"
        "  and.b32 low, %1, %2; setp.ne.u32 set, low, 0; vote.sync.ballot.b32 low, set, -1; @!set not.b32 low, low;"
        "  and.b32 high, %1, %3; setp.ne.u32 set, high, 0; vote.sync.ballot.b32 high, set, -1; @!set not.b32 high, "
        "high;"
        "  lop3.b32 %0, %0, low, high, 0x80; }"
        : "+r"(lanes)
        : "r"(byte), "r"(bit), "r"(2 * bit));
  }
  return lanes;
}

#if __CUDA_ARCH__ >= 800
// One instruction each. Their twins are the templates of the scalar prelude.
KILN_FUNCTION f32 min(f32 a, f32 b) {
  f32 least;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(least) : "f"(a), "f"(b));
  return least;
}

KILN_FUNCTION f32 max(f32 a, f32 b) {
  f32 greatest;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(greatest) : "f"(a), "f"(b));
  return greatest;
}
#endif

#else

KILN_FUNCTION u64 load_relaxed(const u64* at) { return *static_cast<const volatile u64*>(at); }
KILN_FUNCTION void store_relaxed(u64* at, u64 word) { *static_cast<volatile u64*>(at) = word; }
KILN_FUNCTION u32 lanes_with_byte(u32 byte) { return __match_any_sync(all_lanes, byte); }

#endif

/// One of a launch's arguments, where there are too many to be parameters.
template <class T>
KILN_FUNCTION T argument(const u64* arguments, int position) {
  return bit_cast<T>(Unsigned<T>(arguments[position]));
}

/// Removes the fastest axis from a row-major position, and gives the index along it.
template <class I, class Extent>
KILN_FUNCTION I take_index(I& position, Extent extent) {
  const Unsigned<I> whole = position;
  position = I(whole / Unsigned<I>(extent));
  return I(whole - Unsigned<I>(position) * Unsigned<I>(extent));
}

}  // namespace kiln

// What NVRTC knows without a header, for the host compiler. It stands before each emulated module.
//
// The module is compiled with ThreadSanitizer's instrumentation but without its library. The hooks below then show the
// emulator every access to memory.
#pragma once

#include "tests/simt/prelude/interface.hpp"

// The names, types and definitions here are CUDA's.
// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses, misc-definitions-in-headers)
// clang-format off
#define __device__
#define __host__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static

#define SIMT_UNWATCHED __attribute__((no_sanitize_thread))
#define SIMT_BUILTIN SIMT_UNWATCHED inline

namespace kiln::simt::interface {

__attribute__((section(".data"))) Host host;

SIMT_UNWATCHED __attribute__((always_inline)) inline void watch(const void* address, Address bytes, Address alignment,
                                                                Access kind) {
  if (reinterpret_cast<Address>(address) - host.stacks >= host.stack_bytes) host.access(address, bytes, alignment, kind);
}

SIMT_BUILTIN Position position() { return *host.position; }
SIMT_BUILTIN Word lane() { return host.position->thread.x % 32; }

template <class T>
SIMT_BUILTIN T shuffle(Word mask, T value, Word source) {
  Word words[2] = {};
  __builtin_memcpy(words, &value, sizeof value);
  for (Word k = 0; 4 * k < sizeof value; ++k) words[k] = host.collective(Collective::shuffle, mask, words[k], source);
  __builtin_memcpy(&value, words, sizeof value);
  return value;
}

/// Makes its call when it is constructed, since only between braces are arguments evaluated in order.
template <class... P>
struct Call {
  SIMT_UNWATCHED Call(void (*kernel)(P...), P... arguments) { kernel(arguments...); }
};

template <auto Kernel>
struct Signature;

template <class... P, void (*Kernel)(P...)>
struct Signature<Kernel> {
  static constexpr Word bytes[] = {sizeof(P)..., 0};
  SIMT_UNWATCHED static void run(void** parameters) {
    Call<P...>{Kernel, *static_cast<P*>(*parameters++)...};
  }
  static constexpr Entry entry(const char* name, Word most_threads = 1024, Word /*least_blocks*/ = 0) {
    return {name, run, bytes, sizeof...(P), most_threads};
  }
};

}  // namespace kiln::simt::interface

#define SIMT ::kiln::simt::interface

#define SIMT_HOOK(name, bytes, kind) \
  SIMT_UNWATCHED void __tsan_##name##bytes(void* at) { SIMT::watch(at, bytes, bytes, SIMT::Access::kind); }
#define SIMT_HOOKS(bytes)                                      \
  SIMT_HOOK(read, bytes, read) SIMT_HOOK(write, bytes, write) \
  SIMT_HOOK(volatile_read, bytes, atomic) SIMT_HOOK(volatile_write, bytes, volatile_write)

extern "C" {
SIMT_HOOKS(1) SIMT_HOOKS(2) SIMT_HOOKS(4) SIMT_HOOKS(8) SIMT_HOOKS(16)
SIMT_UNWATCHED void __tsan_read_range(void* at, unsigned long bytes) { SIMT::watch(at, bytes, 1, SIMT::Access::read); }
SIMT_UNWATCHED void __tsan_write_range(void* at, unsigned long bytes) { SIMT::watch(at, bytes, 1, SIMT::Access::write); }
SIMT_UNWATCHED void __tsan_init() {}
// Hidden, since a program such as Python exports its own symbols of these names.
[[gnu::visibility("hidden")]] extern char __ehdr_start[], __bss_start[], _end[];
}

#define threadIdx (SIMT::position().thread)
#define blockIdx (SIMT::position().block)
#define blockDim (SIMT::position().threads)
#define gridDim (SIMT::position().blocks)

// ---- Blocks and warps ----

SIMT_BUILTIN void __syncthreads() { SIMT::host.barrier(__builtin_return_address(0), false); }
SIMT_BUILTIN int __syncthreads_or(int vote) { return SIMT::host.barrier(__builtin_return_address(0), vote != 0) != 0; }
SIMT_BUILTIN void __syncwarp(unsigned mask = ~0U) { SIMT::host.collective(SIMT::Collective::synchronise, mask, 0, 0); }
SIMT_BUILTIN void __nanosleep(unsigned) { SIMT::host.pause(); }
SIMT_BUILTIN void __trap() { SIMT::host.trap(); }
inline void __threadfence() {}
inline void __threadfence_block() {}

SIMT_BUILTIN unsigned __ballot_sync(unsigned mask, int vote) {
  return SIMT::host.collective(SIMT::Collective::ballot, mask, vote != 0, 0);
}
SIMT_BUILTIN int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
SIMT_BUILTIN unsigned __match_any_sync(unsigned mask, unsigned value) {
  return SIMT::host.collective(SIMT::Collective::match, mask, value, 0);
}

template <class T>
SIMT_BUILTIN T __shfl_sync(unsigned mask, T value, int source) {
  return SIMT::shuffle(mask, value, source & 31);
}
template <class T>
SIMT_BUILTIN T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  return SIMT::shuffle(mask, value, SIMT::lane() < distance ? SIMT::lane() : SIMT::lane() - distance);
}
template <class T>
SIMT_BUILTIN T __shfl_xor_sync(unsigned mask, T value, int flipped) {
  return SIMT::shuffle(mask, value, (SIMT::lane() ^ flipped) & 31);
}

// ---- Atomics, for the types that hardware has. The emulator may run other threads before each. ----

#define SIMT_ATOMIC(name, T, updated)                          \
  SIMT_BUILTIN T name(T* at, T x) {                            \
    SIMT::watch(at, sizeof x, sizeof x, SIMT::Access::atomic); \
    const T old = *at;                                         \
    *at = (updated);                                           \
    return old;                                                \
  }

#define SIMT_ORDERED_ATOMICS(T) SIMT_ATOMIC(atomicMin, T, x < old ? x : old) SIMT_ATOMIC(atomicMax, T, x > old ? x : old)

#define SIMT_INTEGER_ATOMICS(T)                                \
  SIMT_ORDERED_ATOMICS(T)                                      \
  SIMT_ATOMIC(atomicAdd, T, old + x)                           \
  SIMT_ATOMIC(atomicAnd, T, old & x)                           \
  SIMT_ATOMIC(atomicOr, T, old | x)                            \
  SIMT_ATOMIC(atomicXor, T, old ^ x)                           \
  SIMT_ATOMIC(atomicExch, T, x)                                \
  SIMT_BUILTIN T atomicCAS(T* at, T expected, T x) {           \
    SIMT::watch(at, sizeof x, sizeof x, SIMT::Access::atomic); \
    const T old = *at;                                         \
    if (old == expected) *at = x;                              \
    return old;                                                \
  }

SIMT_INTEGER_ATOMICS(int)
SIMT_INTEGER_ATOMICS(unsigned)
SIMT_INTEGER_ATOMICS(unsigned long long)
SIMT_ORDERED_ATOMICS(long long)
SIMT_ATOMIC(atomicAdd, float, old + x)
SIMT_ATOMIC(atomicAdd, double, old + x)
SIMT_ATOMIC(atomicInc, unsigned, old >= x ? 0 : old + 1)

// ---- Scalar functions ----

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ULL * a * b >> 32; }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }

#define SIMT_MATH_1(name) float name##f(float); double name(double);
#define SIMT_MATH_2(name) float name##f(float, float); double name(double, double);

extern "C" {
SIMT_MATH_1(sqrt) SIMT_MATH_1(cbrt) SIMT_MATH_1(exp) SIMT_MATH_1(exp2) SIMT_MATH_1(expm1) SIMT_MATH_1(log)
SIMT_MATH_1(log2) SIMT_MATH_1(log10) SIMT_MATH_1(log1p) SIMT_MATH_1(logb) SIMT_MATH_1(sin) SIMT_MATH_1(cos)
SIMT_MATH_1(tan) SIMT_MATH_1(asin) SIMT_MATH_1(acos) SIMT_MATH_1(atan) SIMT_MATH_1(sinh) SIMT_MATH_1(cosh)
SIMT_MATH_1(tanh) SIMT_MATH_1(asinh) SIMT_MATH_1(acosh) SIMT_MATH_1(atanh) SIMT_MATH_1(erf) SIMT_MATH_1(erfc)
SIMT_MATH_1(lgamma) SIMT_MATH_1(tgamma) SIMT_MATH_1(floor) SIMT_MATH_1(ceil) SIMT_MATH_1(trunc) SIMT_MATH_1(round)
SIMT_MATH_1(rint) SIMT_MATH_1(fabs) SIMT_MATH_2(pow) SIMT_MATH_2(atan2) SIMT_MATH_2(hypot) SIMT_MATH_2(fmod)
SIMT_MATH_2(remainder) SIMT_MATH_2(copysign) SIMT_MATH_2(fmin) SIMT_MATH_2(fmax) SIMT_MATH_2(fdim)
SIMT_MATH_2(nextafter)
int ilogbf(float);
int ilogb(double);
float ldexpf(float, int);
double ldexp(double, int);
float fmaf(float, float, float);
double fma(double, double, double);
void* memcpy(void*, const void*, unsigned long);
}

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __expf(float x) { return expf(x); }
inline float __logf(float x) { return logf(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline unsigned long __cvta_generic_to_global(const void* at) { return reinterpret_cast<unsigned long>(at); }
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses, misc-definitions-in-headers)

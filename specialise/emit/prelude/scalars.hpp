// The scalar operations of generated code, on every target. None has undefined behaviour, and none needs a branch,
// so loops over them vectorise. The target has defined KILN_FUNCTION and declared C's math functions.

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

namespace kiln {

// clang-format off
template <int Bytes> struct UnsignedOf;
template <> struct UnsignedOf<1> { using Type = u8; };
template <> struct UnsignedOf<2> { using Type = u16; };
template <> struct UnsignedOf<4> { using Type = u32; };
template <> struct UnsignedOf<8> { using Type = u64; };
template <class T> using Unsigned = typename UnsignedOf<sizeof(T)>::Type;

/// The unsigned type in which arithmetic on T wraps, and is not promoted to `int`.
template <class T> using Ring = decltype(Unsigned<T>() + 0U);

template <class T> constexpr bool is_floating = false;
template <> inline constexpr bool is_floating<f32> = true;
template <> inline constexpr bool is_floating<f64> = true;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr int width = sizeof(T) * 8;
template <class T> constexpr T highest = T(Unsigned<T>(-1) >> (is_signed<T> ? 1 : 0));
template <class T> constexpr T lowest = T(~highest<T>);

/// The fields of one element.
template <class... Fields> struct Record {};
template <class Last> struct Record<Last> { Last first; };
template <class First, class... Rest> struct Record<First, Rest...> { First first; Record<Rest...> rest; };
// clang-format on

template <int K, class R>
KILN_FUNCTION auto& get(R& record) {
  if constexpr (K == 0) {
    return record.first;
  } else {
    return kiln::get<K - 1>(record.rest);
  }
}

template <class To, class From>
KILN_FUNCTION To bit_cast(From x) {
  union {
    From from;
    To to;
  } both = {x};
  return both.to;
}

/// Rounds to single precision. When g++ 12 vectorises `double(float(x))`, it drops both conversions. It cannot if a
/// choice stands between them, so here is one that changes nothing.
KILN_FUNCTION f32 narrow(f64 x) {
  const f32 rounded = f32(x);
#if defined(__GNUC__) && !defined(__clang__)
  return rounded == rounded ? rounded : rounded + rounded;  // NOLINT(misc-redundant-expression)
#else
  return rounded;
#endif
}

// ---- Integers ----

// clang-format off
template <class T> KILN_FUNCTION T add(T a, T b) { return T(Ring<T>(a) + Ring<T>(b)); }
template <class T> KILN_FUNCTION T subtract(T a, T b) { return T(Ring<T>(a) - Ring<T>(b)); }
template <class T> KILN_FUNCTION T multiply(T a, T b) { return T(Ring<T>(a) * Ring<T>(b)); }
template <class T> KILN_FUNCTION T negate(T a) { return T(Ring<T>(0) - Ring<T>(a)); }
// clang-format on

template <class T>
KILN_FUNCTION T divide(T a, T b) {
  if (is_signed<T> && b == T(-1)) return kiln::negate(a);
  return b == 0 ? T(0) : T(a / b);
}

template <class T>
KILN_FUNCTION T modulo(T a, T b) {
  return b == 0 || (is_signed<T> && b == T(-1)) ? T(0) : T(a % b);
}

template <class T>
KILN_FUNCTION T shift_left(T a, i64 count) {
  return u64(count) < width<T> ? T(Ring<T>(a) << (count & (width<T> - 1))) : T(0);
}

template <class T>
KILN_FUNCTION T shift_right(T a, i64 count) {
  const bool fits = u64(count) < width<T>;
  const T shifted = T(a >> (fits ? int(count) : width<T> - 1));
  return fits || is_signed<T> ? shifted : T(0);
}

template <class T>
KILN_FUNCTION T rotate_left(T a, i64 count) {
  const Ring<T> bits = Unsigned<T>(a);
  const int left = int(count & (width<T> - 1));
  return T(bits << left | bits >> (-left & (width<T> - 1)));
}

template <class T>
KILN_FUNCTION i32 popcount(T a) {
#ifdef __CUDACC__
  return sizeof(T) == 8 ? __popcll(a) : __popc(Unsigned<T>(a));
#else
  return sizeof(T) == 8 ? __builtin_popcountll(a) : __builtin_popcount(Unsigned<T>(a));
#endif
}

template <class T>
KILN_FUNCTION i32 countl_zero(T a) {
#ifdef __CUDACC__
  return sizeof(T) == 8 ? __clzll(a) : __clz(Unsigned<T>(a)) - (32 - width<T>);
#else
  return a == 0 ? width<T> : __builtin_clzll(Unsigned<T>(a)) - (64 - width<T>);
#endif
}

template <class T>
KILN_FUNCTION i32 countr_zero(T a) {
  return kiln::popcount(T(~Ring<T>(a) & (Ring<T>(a) - 1)));
}

KILN_FUNCTION i64 size_product(i64 a, i64 b) {
  constexpr i64 limit = 1LL << 56;
  return a < 0 || b < 0 || a > limit || b > limit || (a != 0 && b > limit / a) ? -1 : a * b;
}

// ---- All numbers ----

/// The two choices differ only for a NaN or for two zeros, and their bits together are then that NaN or -0.
template <class T>
KILN_FUNCTION T min(T a, T b) {
  const T one = a < b ? a : b;
  if constexpr (is_floating<T>) {
    return kiln::bit_cast<T>(kiln::bit_cast<Unsigned<T>>(one) | kiln::bit_cast<Unsigned<T>>(b < a ? b : a));
  } else {
    return one;
  }
}

template <class T>
KILN_FUNCTION T max(T a, T b) {
  if constexpr (is_floating<T>) {
    return -kiln::min(-a, -b);
  } else {
    return a < b ? b : a;
  }
}

template <class T>
KILN_FUNCTION T abs(T a) {
  if constexpr (is_floating<T>) {
    return sizeof(T) == 4 ? ::fabsf(f32(a)) : T(::fabs(f64(a)));
  } else {
    return a > 0 || !is_signed<T> ? a : kiln::negate(a);
  }
}

/// From floating to integer: truncates and saturates, and takes NaN to 0.
template <class To, class From>
KILN_FUNCTION To saturate(From x) {
  const bool inside = (x > From(lowest<To>)) & (x < From(highest<To>));
  const To truncated = To(inside ? x : From(0));
  return x >= From(highest<To>) ? highest<To> : x <= From(lowest<To>) ? lowest<To> : truncated;
}

// ---- Math. These are templates so that a module compiles only those that it uses. ----

#define KILN_MATH(name)                     \
  template <class T, class... More>         \
  KILN_FUNCTION T name(T x, More... more) { \
    if constexpr (sizeof(T) == 4) {         \
      return ::name##f(x, more...);         \
    } else {                                \
      return ::name(x, more...);            \
    }                                       \
  }

// clang-format off
KILN_MATH(sqrt) KILN_MATH(cbrt) KILN_MATH(exp) KILN_MATH(exp2) KILN_MATH(expm1) KILN_MATH(log) KILN_MATH(log2)
KILN_MATH(log10) KILN_MATH(log1p) KILN_MATH(logb) KILN_MATH(sin) KILN_MATH(cos) KILN_MATH(tan) KILN_MATH(asin)
KILN_MATH(acos) KILN_MATH(atan) KILN_MATH(sinh) KILN_MATH(cosh) KILN_MATH(tanh) KILN_MATH(asinh) KILN_MATH(acosh)
KILN_MATH(atanh) KILN_MATH(erf) KILN_MATH(erfc) KILN_MATH(lgamma) KILN_MATH(tgamma) KILN_MATH(floor) KILN_MATH(ceil)
KILN_MATH(trunc) KILN_MATH(rint) KILN_MATH(pow) KILN_MATH(atan2) KILN_MATH(hypot) KILN_MATH(fmod) KILN_MATH(remainder)
KILN_MATH(copysign) KILN_MATH(fdim) KILN_MATH(nextafter) KILN_MATH(fma)
#ifdef __CUDACC__
KILN_MATH(rsqrt)
#else
template <class T> KILN_FUNCTION T rsqrt(T x) { return 1 / kiln::sqrt(x); }
#endif
#undef KILN_MATH

template <class T> KILN_FUNCTION bool is_nan(T x) { return x != x; }  // NOLINT(misc-redundant-expression)
template <class T> KILN_FUNCTION T fmin(T a, T b) { return is_nan(a) ? b : is_nan(b) ? a : kiln::min(a, b); }
template <class T> KILN_FUNCTION T fmax(T a, T b) { return is_nan(a) ? b : is_nan(b) ? a : kiln::max(a, b); }
// clang-format on

/// `a * b + c`. It rounds once where the processor has an instruction for that, and else twice.
template <class T>
KILN_FUNCTION T multiply_add(T a, T b, T c) {
#if defined(__CUDACC__) || defined(__FMA__)
  return kiln::fma(a, b, c);
#else
  return a * b + c;
#endif
}

/// Adds the number just below a half, which carries exactly where rounding goes away from zero.
template <class T>
KILN_FUNCTION T round(T x) {
  return kiln::trunc(x + kiln::copysign(sizeof(T) == 4 ? T(0.49999997F) : T(0.49999999999999994), x));
}

template <class T>
KILN_FUNCTION i32 ilogb(T x) {
  return is_nan(x) ? lowest<i32> : kiln::saturate<i32>(kiln::logb(x));
}

template <class T>
KILN_FUNCTION T ldexp(T x, i64 exponent) {
  const int bounded = int(kiln::max(kiln::min(exponent, 1LL << 16), -(1LL << 16)));
  return sizeof(T) == 4 ? ::ldexpf(f32(x), bounded) : T(::ldexp(f64(x), bounded));
}

}  // namespace kiln

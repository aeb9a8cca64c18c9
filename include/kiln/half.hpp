// Floating numbers of two bytes, on the host and staged. See docs/half.md.
//
//              sign   exponent   fraction   largest   decimal digits
//   float16      1        5         10       65504          3
//   bfloat16     1        8          7       3.4e38         2
//
// They are a way to store numbers. An operation converts its operands to `float`, which is exact, computes there, and
// rounds the result to the nearest value of the type; a tie goes to the one whose last bit is 0.
#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <type_traits>

#include <kiln/detail/vocabulary.hpp>

namespace kiln {

// NOLINTBEGIN(readability-identifier-naming): they are spelled like the built-in numbers.
struct float16;
struct bfloat16;
// NOLINTEND(readability-identifier-naming)

namespace detail {

template <>
inline constexpr bool is_half<float16> = true;
template <>
inline constexpr bool is_half<bfloat16> = true;

template <class T>
concept PlainNumber = std::is_arithmetic_v<T> || is_half<T>;

/// All that the two types have in common. `Self` is the type, whose fraction has `FractionBits` bits.
template <class Self, int FractionBits>
class TwoByteFloat {
 public:
  static constexpr ir::ScalarType scalar_type = FractionBits == 10 ? ir::ScalarType::f16 : ir::ScalarType::bf16;

  TwoByteFloat() = default;  // NOLINT(bugprone-crtp-constructor-accessibility): both types inherit it.

  /// Any other type than `float` is converted to `float` on the way, in both directions.
  template <PlainNumber Number>
  constexpr explicit TwoByteFloat(Number x) : bits_(rounded(static_cast<float>(x))) {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr explicit operator Number() const {
    return static_cast<Number>(widened());
  }

  friend constexpr Self operator+(Self a) { return a; }
  friend constexpr Self operator-(Self a) { return std::bit_cast<Self>(static_cast<std::uint16_t>(a.bits_ ^ sign)); }
  friend constexpr Self operator+(Self a, Self b) { return Self(a.widened() + b.widened()); }
  friend constexpr Self operator-(Self a, Self b) { return Self(a.widened() - b.widened()); }
  friend constexpr Self operator*(Self a, Self b) { return Self(a.widened() * b.widened()); }
  friend constexpr Self operator/(Self a, Self b) { return Self(a.widened() / b.widened()); }
  friend constexpr Self& operator+=(Self& a, Self b) { return a = a + b; }
  friend constexpr Self& operator-=(Self& a, Self b) { return a = a - b; }
  friend constexpr Self& operator*=(Self& a, Self b) { return a = a * b; }
  friend constexpr Self& operator/=(Self& a, Self b) { return a = a / b; }
  friend constexpr bool operator==(Self a, Self b) { return a.widened() == b.widened(); }
  friend constexpr std::partial_ordering operator<=>(Self a, Self b) { return a.widened() <=> b.widened(); }

  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, Self x) {
    return out << x.widened();
  }

 private:
  // The conversions use integers alone, so the thread's rounding mode cannot change them.
  static constexpr std::uint32_t sign = 0x8000;
  static constexpr std::uint32_t leading_one = 1U << FractionBits;
  static constexpr std::uint32_t infinity = sign - leading_one;
  static constexpr std::uint32_t float_infinity = 0x7f800000;
  static constexpr int extra_bits = 23 - FractionBits;  ///< In the fraction of a `float`.
  /// What a `float` has more in its exponent's bits, for the same number.
  static constexpr int extra_bias = 128 - (1 << (14 - FractionBits));

  [[nodiscard]] constexpr float widened() const {
    std::uint32_t size = bits_ & (sign - 1);
    if (size >= infinity) {
      size = (size << extra_bits) | float_infinity;
    } else if (size != 0) {
      // A subnormal number lacks the leading 1. If `float` has the range, it shifts up until it has one.
      int bias = extra_bias;
      for (; size < leading_one && bias > 0; --bias) size *= 2;
      size = (size << extra_bits) + (static_cast<std::uint32_t>(bias) << 23);
    }
    return std::bit_cast<float>(((bits_ & sign) << 16) | size);
  }

  static constexpr std::uint16_t rounded(float x) {
    const auto bits = std::bit_cast<std::uint32_t>(x);
    return static_cast<std::uint16_t>(((bits >> 16) & sign) | rounded_size(bits & 0x7fffffff));
  }

  static constexpr std::uint32_t rounded_size(std::uint32_t size) {
    if (size > float_infinity) return infinity | (leading_one / 2);
    // Below the least normal exponent, each further step down drops one more bit.
    const int exponent = size < (1U << 23) ? 1 : static_cast<int>(size >> 23);
    const int below = exponent > extra_bias ? 0 : extra_bias + 1 - exponent;
    const int dropped = extra_bits + below;
    if (dropped > 24) return 0;
    const std::uint32_t exact = size - (static_cast<std::uint32_t>(extra_bias - below) << 23);
    // Just under half a unit is added, and the rest of that half if the last bit to stay is 1.
    const std::uint32_t nearest = (exact + (1U << (dropped - 1)) - 1 + ((exact >> dropped) & 1)) >> dropped;
    return nearest < infinity ? nearest : infinity;
  }

  std::uint16_t bits_;
};

/// `std::numeric_limits`, but for the decimal exponents.
template <class T, int FractionBits>
struct TwoByteLimits : std::numeric_limits<float> {
  static constexpr bool is_iec559 = FractionBits == 10;
  static constexpr int digits = FractionBits + 1;
  static constexpr int digits10 = FractionBits * 3 / 10;
  static constexpr int max_digits10 = digits10 + 2;
  static constexpr int max_exponent = 1 << (14 - FractionBits);
  static constexpr int min_exponent = 3 - max_exponent;

  static constexpr T min() noexcept { return with_bits(1 << FractionBits); }
  static constexpr T max() noexcept { return with_bits(all_exponent - 1); }
  static constexpr T lowest() noexcept { return -max(); }
  static constexpr T epsilon() noexcept { return T(1.0F / (1 << FractionBits)); }
  static constexpr T round_error() noexcept { return T(0.5F); }
  static constexpr T infinity() noexcept { return with_bits(all_exponent); }
  static constexpr T denorm_min() noexcept { return with_bits(1); }
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  static constexpr T quiet_NaN() noexcept { return with_bits(all_exponent + (1 << (FractionBits - 1))); }
  static constexpr T signaling_NaN() noexcept { return with_bits(all_exponent + 1); }
  // NOLINTEND(readability-identifier-naming)

 private:
  static constexpr int all_exponent = 0x8000 - (1 << FractionBits);
  static constexpr T with_bits(int bits) { return std::bit_cast<T>(static_cast<std::uint16_t>(bits)); }
};

}  // namespace detail

/// IEEE 754's binary16: NumPy's `float16`, and CUDA's `__half`.
struct float16 : detail::TwoByteFloat<float16, 10> {
  using TwoByteFloat::TwoByteFloat;
};

/// The upper two bytes of a `float`: the same range, with fewer digits.
struct bfloat16 : detail::TwoByteFloat<bfloat16, 7> {
  using TwoByteFloat::TwoByteFloat;
};

}  // namespace kiln

template <>
struct std::numeric_limits<kiln::float16> : kiln::detail::TwoByteLimits<kiln::float16, 10> {
  static constexpr int min_exponent10 = -4;
  static constexpr int max_exponent10 = 4;
};

/// Its decimal exponents are those of `float`.
template <>
struct std::numeric_limits<kiln::bfloat16> : kiln::detail::TwoByteLimits<kiln::bfloat16, 7> {};

// The few plain types that the typed headers share with the compiled libraries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kiln {

using Index = std::int64_t;

/// An extent that is not known before the call.
inline constexpr Index dynamic = -1;

inline constexpr int max_rank = 8;

namespace detail {

/// True of `float16` and `bfloat16`. Only <kiln/half.hpp> names them, so a program without it may have its own.
template <class T>
inline constexpr bool is_half = false;

}  // namespace detail

namespace ir {

enum class ScalarType : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, f16, bf16 };

/// A scalar of any type: integers extended to 64 bits by their signedness, floats as their zero-extended bits.
using Bits = std::uint64_t;

/// See <kiln/debug.hpp>.
inline constexpr Index max_printed_lines = 1000;
inline constexpr Index max_printed_elements = 24;

/// A node of a graph, and the value that it computes.
enum class Value : std::uint32_t {};

/// A place in the user's source. `file` has static storage.
///
/// Many public functions end in a `Location` that defaults to the place of the call. A braced list must never reach
/// that parameter: in `sum(m, {0, 1})` it would be a null file and a line. So a place is made only by naming the type.
struct Location {
  constexpr Location() = default;

  template <class File>
    requires std::is_convertible_v<File, const char*>
  constexpr explicit Location(File in_file, std::uint32_t at_line) : file(in_file), line(at_line) {}

  const char* file = "";
  std::uint32_t line = 0;
};

/// As a default argument, the place of the call.
constexpr Location here(const char* file = __builtin_FILE(), std::uint32_t line = __builtin_LINE()) {
  return Location(file, line);
}

/// The scalar operations. All are total; `staging/ir/operations.cpp` gives their types and meaning.
// clang-format off
enum class Op : std::uint8_t {
  add, subtract, multiply, divide, modulo, negate, abs, min, max,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right, rotate_left, popcount, countl_zero, countr_zero,
  equal, not_equal, less, less_equal, logical_and, logical_or, logical_not,
  select, cast, bit_cast, size_product,
  sqrt, rsqrt, cbrt, exp, exp2, expm1, log, log2, log10, log1p, logb, ilogb,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, lgamma, tgamma,
  floor, ceil, trunc, round, rint,
  pow, atan2, hypot, fmod, remainder, copysign, fmin, fmax, fdim, nextafter, ldexp, fma,
};
// clang-format on

}  // namespace ir
}  // namespace kiln

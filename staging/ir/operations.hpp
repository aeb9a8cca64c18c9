// Scalar types and the table of scalar operations.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include <kiln/detail/vocabulary.hpp>
#include <kiln/half.hpp>

namespace kiln::ir {

/// A *half* is a `float16` or a `bfloat16`. An operation on halves is that on `float`s, with its result rounded.
constexpr bool is_half(ScalarType type) { return type == ScalarType::f16 || type == ScalarType::bf16; }
constexpr bool is_floating(ScalarType type) {
  return type == ScalarType::f32 || type == ScalarType::f64 || is_half(type);
}
constexpr bool is_signed_integer(ScalarType type) { return type >= ScalarType::i8 && type <= ScalarType::i64; }
constexpr bool is_unsigned_integer(ScalarType type) { return type >= ScalarType::u8 && type <= ScalarType::u64; }
constexpr bool is_integer(ScalarType type) { return is_signed_integer(type) || is_unsigned_integer(type); }

/// The type in which arithmetic on `type` is carried out.
constexpr ScalarType computed_as(ScalarType type) { return is_half(type) ? ScalarType::f32 : type; }

/// The same for a number on the host.
template <class T>
constexpr auto computable(T x) {
  return static_cast<std::conditional_t<detail::is_half<T>, float, T>>(x);
}

/// Calls `f` with a zero of the C++ type that `type` stands for.
template <class F>
constexpr decltype(auto) with_type(ScalarType type, F&& f) {
  // clang-format off
  switch (type) {
    case ScalarType::boolean: return f(bool{});
    case ScalarType::i8: return f(std::int8_t{});
    case ScalarType::i16: return f(std::int16_t{});
    case ScalarType::i32: return f(std::int32_t{});
    case ScalarType::i64: return f(std::int64_t{});
    case ScalarType::u8: return f(std::uint8_t{});
    case ScalarType::u16: return f(std::uint16_t{});
    case ScalarType::u32: return f(std::uint32_t{});
    case ScalarType::u64: return f(std::uint64_t{});
    case ScalarType::f16: return f(float16{});
    case ScalarType::bf16: return f(bfloat16{});
    case ScalarType::f32: return f(float{});
    case ScalarType::f64: break;
  }
  // clang-format on
  return f(double{});
}

constexpr std::size_t size_of(ScalarType type) {
  return with_type(type, [](auto zero) { return sizeof zero; });
}

constexpr ScalarType unsigned_type(std::size_t bytes) {
  return bytes == 1 ? ScalarType::u8 : bytes == 2 ? ScalarType::u16 : bytes == 4 ? ScalarType::u32 : ScalarType::u64;
}

template <class T>
constexpr Bits to_bits(T x) {
  if constexpr (detail::is_half<T>) {
    return std::bit_cast<std::uint16_t>(x);
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(x);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<Bits>(x);
  } else {
    return static_cast<Bits>(x);
  }
}

template <class T>
constexpr T from_bits(Bits bits) {
  if constexpr (detail::is_half<T>) {
    return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

Bits load_scalar(ScalarType type, const void* from);
void store_scalar(ScalarType type, Bits bits, void* to);

/// `bool`, `i32`, `f64` and so on: the name in printed programs and in generated code.
std::string_view name_of(ScalarType type);

/// The shortest text that reads back as the same value, in any locale. A half is written as its `float` is.
std::string to_text(ScalarType type, Bits bits);

/// The types that an operation's first operand may have.
enum class Domain : std::uint8_t { any, number, integer, integer_or_bool, floating, boolean, index };

/// How the other operands' types and the result's follow from the first operand's, T.
enum class Form : std::uint8_t {
  uniform,     ///< T... -> T
  comparison,  ///< T, T -> bool
  counted,     ///< T, i64 -> T
  counting,    ///< T -> i32
  choice,      ///< bool, U, U -> U
  conversion,  ///< T -> U
};

using Operands = std::array<Bits, 3>;

struct Operation {
  Op op;
  std::string_view name;    ///< Also the function that generated code calls.
  std::string_view symbol;  ///< The C++ operator that means the same wherever C++ defines it; empty if none.
  int arity;
  Domain domain;
  Form form;
  bool commutative;
  int cost;  ///< Roughly, in additions.
  Bits (*evaluate)(ScalarType operand, ScalarType result, const Operands& operands);
  /// Whether two math libraries may give results a few ulp apart. Every other operation has one right result.
  bool approximate = false;
};

const Operation& describe(Op op);

bool contains(Domain domain, ScalarType type);

/// The largest count of elements. `size_product` gives -1 past it, and for a negative operand.
inline constexpr Index max_size = Index{1} << 56;

}  // namespace kiln::ir

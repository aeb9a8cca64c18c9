#include "staging/ir/operations.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <limits>

#include <kiln/error.hpp>

namespace kiln::ir {
namespace {

template <class T>
constexpr bool is_in(Domain domain) {
  constexpr bool boolean = std::is_same_v<T, bool>;
  // clang-format off
  switch (domain) {
    case Domain::number: return !boolean;
    case Domain::integer: return std::is_integral_v<T> && !boolean;
    case Domain::integer_or_bool: return std::is_integral_v<T>;
    case Domain::floating: return std::is_floating_point_v<T> || detail::is_half<T>;
    case Domain::boolean: return boolean;
    case Domain::index: return std::is_same_v<T, Index>;
    case Domain::any: break;
  }
  // clang-format on
  return true;
}

template <class T>
constexpr Index width = Index{sizeof(T)} * 8;

/// Integers compute as 64 unsigned bits, so that they wrap when they are narrowed again.
template <class T>
auto ring(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(x);
  } else {
    return x;
  }
}

template <class T>
auto as_unsigned(T x) {
  return static_cast<std::make_unsigned_t<T>>(x);
}

template <class T>
bool is_minus_one(T x) {
  return std::is_signed_v<T> && x == static_cast<T>(-1);
}

template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
    if (is_minus_one(b)) return static_cast<T>(-ring(a));
  }
  return static_cast<T>(a / b);
}

template <class T>
T magnitude(T a) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fabs(a);
  } else {
    return a > 0 ? a : static_cast<T>(-ring(a));
  }
}

/// The usual order, with -0 before +0.
template <class T>
bool precedes(T a, T b) {
  return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

template <class T>
T smaller(T a, T b) {
  return std::isnan(a) || precedes(a, b) ? a : b;
}

template <class T>
T larger(T a, T b) {
  return std::isnan(a) || precedes(b, a) ? a : b;
}

template <class T>
T skipping_nan(T a, T b, T otherwise) {
  if (std::isnan(a)) return b;
  return std::isnan(b) ? a : otherwise;
}

template <class T>
T shifted_right(T a, Index count) {
  if (count >= 0 && count < width<T>) return static_cast<T>(a >> count);
  return static_cast<T>(std::is_signed_v<T> ? a >> (width<T> - 1) : 0);
}

template <class To, class From>
To convert(From x) {
  if constexpr (std::is_floating_point_v<From> && is_in<To>(Domain::integer)) {
    if (std::isnan(x)) return 0;
    if (x <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
    if (x >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
  }
  return static_cast<To>(x);
}

Bits evaluate_cast(ScalarType from, ScalarType to, const Operands& x) {
  return with_type(from, [&]<class From>(From) {
    return with_type(to, [&]<class To>(To) { return to_bits(convert<To>(computable(from_bits<From>(x[0])))); });
  });
}

Bits evaluate_bit_cast(ScalarType /*from*/, ScalarType to, const Operands& x) {
  return with_type(to, [&]<class To>(To) { return to_bits(from_bits<To>(x[0])); });
}

Bits evaluate_select(ScalarType /*condition*/, ScalarType /*result*/, const Operands& x) {
  return x[0] != 0 ? x[1] : x[2];
}

Index size_product(Index a, Index b) {
  Index product = 0;
  const bool valid = a >= 0 && b >= 0 && a <= max_size && b <= max_size && !__builtin_mul_overflow(a, b, &product);
  return valid && product <= max_size ? product : -1;
}

// `std::lgamma` writes a global, so threads may not share it.
float log_gamma(float x) {
  int sign = 0;
  return lgammaf_r(x, &sign);
}

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

template <class T>
int exponent_of(T x) {
  return std::isnan(x) || x == 0 ? std::numeric_limits<int>::min() : std::ilogb(x);
}

template <int Arity, Domain D, Form F, class Meaning>
Bits evaluate(ScalarType operand, ScalarType /*result*/, const Operands& x) {
  return with_type(operand, [&]<class T>(T) -> Bits {
    if constexpr (is_in<T>(D)) {
      using Second = std::conditional_t<F == Form::counted, Index, T>;
      using Result = std::conditional_t<F == Form::comparison, bool, std::conditional_t<F == Form::counting, int, T>>;
      const auto first = computable(from_bits<T>(x[0]));
      if constexpr (Arity == 1) {
        return to_bits(static_cast<Result>(Meaning{}(first)));
      } else if constexpr (Arity == 2) {
        return to_bits(static_cast<Result>(Meaning{}(first, computable(from_bits<Second>(x[1])))));
      } else {
        return to_bits(
            static_cast<Result>(Meaning{}(first, computable(from_bits<T>(x[1])), computable(from_bits<T>(x[2])))));
      }
    } else {
      throw InternalError(fmt::format("an operation was applied to {}, outside its domain", name_of(operand)));
    }
  });
}

template <int Arity, Domain D, Form F = Form::uniform, class Meaning>
constexpr Operation row(Op op, std::string_view name, std::string_view symbol, int cost, Meaning /*meaning*/) {
  return {op, name, symbol, Arity, D, F, false, cost, &evaluate<Arity, D, F, Meaning>};
}

template <int Arity = 1, class Meaning>
constexpr Operation math(Op op, std::string_view name, int cost, Meaning meaning) {
  return row<Arity, Domain::floating>(op, name, "", cost, meaning);
}

template <int Arity = 1, class Meaning>
constexpr Operation approximation(Op op, std::string_view name, int cost, Meaning meaning) {
  Operation operation = math<Arity>(op, name, cost, meaning);
  operation.approximate = true;
  return operation;
}

constexpr Operation commuting(Operation operation) {
  operation.commutative = true;
  return operation;
}

using enum Domain;
using enum Form;

// clang-format off
constexpr std::array table = {
    commuting(row<2, number>(Op::add, "add", "+", 1, [](auto a, auto b) { return ring(a) + ring(b); })),
    row<2, number>(Op::subtract, "subtract", "-", 1, [](auto a, auto b) { return ring(a) - ring(b); }),
    commuting(row<2, number>(Op::multiply, "multiply", "*", 1, [](auto a, auto b) { return ring(a) * ring(b); })),
    row<2, number>(Op::divide, "divide", "/", 6, [](auto a, auto b) { return quotient(a, b); }),
    row<2, integer>(Op::modulo, "modulo", "%", 6, [](auto a, auto b) { return b == 0 || is_minus_one(b) ? 0 : a % b; }),
    row<1, number>(Op::negate, "negate", "-", 1, [](auto a) { return -ring(a); }),
    row<1, number>(Op::abs, "abs", "", 1, [](auto a) { return magnitude(a); }),
    commuting(row<2, any>(Op::min, "min", "", 1, [](auto a, auto b) { return smaller(a, b); })),
    commuting(row<2, any>(Op::max, "max", "", 1, [](auto a, auto b) { return larger(a, b); })),
    commuting(row<2, integer_or_bool>(Op::bit_and, "bit_and", "&", 1, [](auto a, auto b) { return a & b; })),
    commuting(row<2, integer_or_bool>(Op::bit_or, "bit_or", "|", 1, [](auto a, auto b) { return a | b; })),
    commuting(row<2, integer_or_bool>(Op::bit_xor, "bit_xor", "^", 1, [](auto a, auto b) { return a ^ b; })),
    row<1, integer>(Op::bit_not, "bit_not", "~", 1, [](auto a) { return ~a; }),
    row<2, integer, counted>(Op::shift_left, "shift_left", "<<", 1,
                             []<class T>(T a, Index n) { return n >= 0 && n < width<T> ? ring(a) << n : 0; }),
    row<2, integer, counted>(Op::shift_right, "shift_right", ">>", 1, [](auto a, Index n) { return shifted_right(a, n); }),
    row<2, integer, counted>(Op::rotate_left, "rotate_left", "", 1,
                             [](auto a, Index n) { return std::rotl(as_unsigned(a), static_cast<int>(n & 63)); }),
    row<1, integer, counting>(Op::popcount, "popcount", "", 1, [](auto a) { return std::popcount(as_unsigned(a)); }),
    row<1, integer, counting>(Op::countl_zero, "countl_zero", "", 1, [](auto a) { return std::countl_zero(as_unsigned(a)); }),
    row<1, integer, counting>(Op::countr_zero, "countr_zero", "", 1, [](auto a) { return std::countr_zero(as_unsigned(a)); }),
    commuting(row<2, any, comparison>(Op::equal, "equal", "==", 1, [](auto a, auto b) { return a == b; })),
    commuting(row<2, any, comparison>(Op::not_equal, "not_equal", "!=", 1, [](auto a, auto b) { return a != b; })),
    row<2, any, comparison>(Op::less, "less", "<", 1, [](auto a, auto b) { return a < b; }),
    row<2, any, comparison>(Op::less_equal, "less_equal", "<=", 1, [](auto a, auto b) { return a <= b; }),
    row<2, boolean>(Op::logical_and, "logical_and", "&", 1, [](bool a, bool b) { return a && b; }),
    row<2, boolean>(Op::logical_or, "logical_or", "|", 1, [](bool a, bool b) { return a || b; }),
    row<1, boolean>(Op::logical_not, "logical_not", "!", 1, [](bool a) { return !a; }),
    Operation{Op::select, "select", "", 3, boolean, choice, false, 1, evaluate_select},
    Operation{Op::cast, "cast", "", 1, any, conversion, false, 1, evaluate_cast},
    Operation{Op::bit_cast, "bit_cast", "", 1, number, conversion, false, 0, evaluate_bit_cast},
    row<2, index>(Op::size_product, "size_product", "", 2, [](Index a, Index b) { return size_product(a, b); }),
    math(Op::sqrt, "sqrt", 6, [](auto x) { return std::sqrt(x); }),
    approximation(Op::rsqrt, "rsqrt", 8, [](auto x) { return 1 / std::sqrt(x); }),
    approximation(Op::cbrt, "cbrt", 24, [](auto x) { return std::cbrt(x); }),
    approximation(Op::exp, "exp", 16, [](auto x) { return std::exp(x); }),
    approximation(Op::exp2, "exp2", 16, [](auto x) { return std::exp2(x); }),
    approximation(Op::expm1, "expm1", 24, [](auto x) { return std::expm1(x); }),
    approximation(Op::log, "log", 20, [](auto x) { return std::log(x); }),
    approximation(Op::log2, "log2", 20, [](auto x) { return std::log2(x); }),
    approximation(Op::log10, "log10", 20, [](auto x) { return std::log10(x); }),
    approximation(Op::log1p, "log1p", 24, [](auto x) { return std::log1p(x); }),
    math(Op::logb, "logb", 8, [](auto x) { return std::logb(x); }),
    row<1, floating, counting>(Op::ilogb, "ilogb", "", 8, [](auto x) { return exponent_of(x); }),
    approximation(Op::sin, "sin", 24, [](auto x) { return std::sin(x); }),
    approximation(Op::cos, "cos", 24, [](auto x) { return std::cos(x); }),
    approximation(Op::tan, "tan", 32, [](auto x) { return std::tan(x); }),
    approximation(Op::asin, "asin", 32, [](auto x) { return std::asin(x); }),
    approximation(Op::acos, "acos", 32, [](auto x) { return std::acos(x); }),
    approximation(Op::atan, "atan", 32, [](auto x) { return std::atan(x); }),
    approximation(Op::sinh, "sinh", 32, [](auto x) { return std::sinh(x); }),
    approximation(Op::cosh, "cosh", 32, [](auto x) { return std::cosh(x); }),
    approximation(Op::tanh, "tanh", 32, [](auto x) { return std::tanh(x); }),
    approximation(Op::asinh, "asinh", 48, [](auto x) { return std::asinh(x); }),
    approximation(Op::acosh, "acosh", 48, [](auto x) { return std::acosh(x); }),
    approximation(Op::atanh, "atanh", 48, [](auto x) { return std::atanh(x); }),
    approximation(Op::erf, "erf", 32, [](auto x) { return std::erf(x); }),
    approximation(Op::erfc, "erfc", 48, [](auto x) { return std::erfc(x); }),
    approximation(Op::lgamma, "lgamma", 96, [](auto x) { return log_gamma(x); }),
    approximation(Op::tgamma, "tgamma", 96, [](auto x) { return std::tgamma(x); }),
    math(Op::floor, "floor", 1, [](auto x) { return std::floor(x); }),
    math(Op::ceil, "ceil", 1, [](auto x) { return std::ceil(x); }),
    math(Op::trunc, "trunc", 1, [](auto x) { return std::trunc(x); }),
    math(Op::round, "round", 3, [](auto x) { return std::round(x); }),
    math(Op::rint, "rint", 1, [](auto x) { return std::rint(x); }),
    approximation<2>(Op::pow, "pow", 64, [](auto x, auto y) { return std::pow(x, y); }),
    approximation<2>(Op::atan2, "atan2", 48, [](auto x, auto y) { return std::atan2(x, y); }),
    approximation<2>(Op::hypot, "hypot", 16, [](auto x, auto y) { return std::hypot(x, y); }),
    math<2>(Op::fmod, "fmod", 48, [](auto x, auto y) { return std::fmod(x, y); }),
    math<2>(Op::remainder, "remainder", 48, [](auto x, auto y) { return std::remainder(x, y); }),
    math<2>(Op::copysign, "copysign", 1, [](auto x, auto y) { return std::copysign(x, y); }),
    commuting(math<2>(Op::fmin, "fmin", 1, [](auto x, auto y) { return skipping_nan(x, y, smaller(x, y)); })),
    commuting(math<2>(Op::fmax, "fmax", 1, [](auto x, auto y) { return skipping_nan(x, y, larger(x, y)); })),
    math<2>(Op::fdim, "fdim", 2, [](auto x, auto y) { return std::fdim(x, y); }),
    math<2>(Op::nextafter, "nextafter", 8, [](auto x, auto y) { return std::nextafter(x, y); }),
    row<2, floating, counted>(Op::ldexp, "ldexp", "", 8, [](auto x, Index n) { return std::scalbln(x, n); }),
    math<3>(Op::fma, "fma", 1, [](auto x, auto y, auto z) { return std::fma(x, y, z); }),
};
// clang-format on

constexpr bool table_follows_enum() {
  for (std::size_t k = 0; k < table.size(); ++k) {
    if (table[k].op != static_cast<Op>(k)) return false;
  }
  return table.back().op == Op::fma;
}
static_assert(table_follows_enum());

}  // namespace

const Operation& describe(Op op) { return table.at(static_cast<std::size_t>(op)); }

bool contains(Domain domain, ScalarType type) {
  return with_type(type, [&]<class T>(T) { return is_in<T>(domain); });
}

Bits load_scalar(ScalarType type, const void* from) {
  // C, NumPy and DLPack take any byte but 0 for true.
  if (type == ScalarType::boolean) return *static_cast<const std::uint8_t*>(from) != 0 ? 1 : 0;
  return with_type(type, [&](auto x) {
    std::memcpy(&x, from, sizeof x);
    return to_bits(x);
  });
}

void store_scalar(ScalarType type, Bits bits, void* to) {
  with_type(type, [&]<class T>(T) {
    const T x = from_bits<T>(bits);
    std::memcpy(to, &x, sizeof x);
  });
}

std::string_view name_of(ScalarType type) {
  static constexpr std::array names = {"bool", "i8",  "i16", "i32", "i64", "u8",  "u16",
                                       "u32",  "u64", "f32", "f64", "f16", "bf16"};
  return names.at(static_cast<std::size_t>(type));
}

std::string to_text(ScalarType type, Bits bits) {
  return with_type(type, [&]<class T>(T) { return fmt::format("{}", computable(from_bits<T>(bits))); });
}

}  // namespace kiln::ir

#include "staging/ir/interval.hpp"

#include <algorithm>
#include <limits>

#include "staging/ir/operations.hpp"

namespace kiln::ir {
namespace {

constexpr Wide far = Wide{1} << 120;

Wide saturated(Wide x) { return std::clamp(x, -far, far); }

Wide times(Wide a, Wide b) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? far : -far;
  return saturated(product);
}

Interval negated(const Interval& a) { return {-a.high, -a.low}; }

Wide magnitude(const Interval& a) { return std::max(-a.low, a.high); }

Interval quotient(const Interval& a, const Interval& b) {
  if (b.low > 0) return {std::min(a.low / b.low, a.low / b.high), std::max(a.high / b.low, a.high / b.high)};
  return {a.low >= 0 && b.low >= 0 ? 0 : -magnitude(a), magnitude(a)};
}

Interval remainder(const Interval& a, const Interval& b) {
  // The index along an axis of 0 or 1 elements can only be 0. But as a counter must, it has to stay tied to its loop.
  const Wide largest = std::max<Wide>(magnitude(b) - 1, b.low == 0 && b.high == 1 ? 1 : 0);
  return {std::clamp<Wide>(a.low, -largest, 0), std::clamp<Wide>(a.high, 0, largest)};
}

Wide all_ones_from(Wide x) {
  Wide ones = 0;
  while (ones < x) ones = (ones * 2) + 1;
  return ones;
}

Interval bitwise_bounds(Op op, ScalarType type, const Interval& a, const Interval& b) {
  const Interval any = range_of(type);
  const bool fixed_count = b.low == b.high && b.low >= 0 && b.low < static_cast<Wide>(size_of(type)) * 8;
  switch (op) {
    case Op::bit_and:
      if (a.low < 0 && b.low < 0) return any;
      return {0, std::min(a.low < 0 ? any.high : a.high, b.low < 0 ? any.high : b.high)};
    case Op::shift_left:
      return fixed_count ? a * Interval{Wide{1} << b.low, Wide{1} << b.low} : any;
    case Op::shift_right:
      if (fixed_count) return {a.low >> b.low, a.high >> b.low};
      return {std::min<Wide>(a.low, 0), std::max<Wide>(a.high, 0)};
    default:
      return a.low >= 0 && b.low >= 0 ? Interval{0, all_ones_from(std::max(a.high, b.high))} : any;
  }
}

}  // namespace

Interval range_of(ScalarType type) {
  return with_type(type, []<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return Interval{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    } else {
      return Interval{-far, far};
    }
  });
}

Interval operator+(const Interval& a, const Interval& b) {
  // A saturated bound stands for an unknown one, so nothing may bring it back into range.
  return {a.low == -far || b.low == -far ? -far : saturated(a.low + b.low),
          a.high == far || b.high == far ? far : saturated(a.high + b.high)};
}

Interval operator*(const Interval& a, const Interval& b) {
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

Interval exact_bounds(Op op, ScalarType result, std::span<const Interval> operands) {
  if (is_floating(result)) return range_of(result);
  const Interval& a = operands.front();
  const Interval& b = operands.back();
  switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a + negated(b);
    case Op::multiply:
      return a * b;
    case Op::divide:
      return quotient(a, b);
    case Op::modulo:
      return remainder(a, b);
    case Op::negate:
      return negated(a);
    case Op::abs:
      return {0, magnitude(a)};
    case Op::min:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::max:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right:
      return bitwise_bounds(op, result, a, b);
    case Op::popcount:
    case Op::countl_zero:
    case Op::countr_zero:
      return {0, 64};
    case Op::select:
      return {std::min(operands[1].low, b.low), std::max(operands[1].high, b.high)};
    case Op::cast:
      return a;
    case Op::size_product:
      return a.low >= 0 && b.low >= 0 && (a * b).high <= max_size && std::max(a.high, b.high) <= max_size
                 ? a * b
                 : Interval{-1, max_size};
    default:
      return range_of(result);
  }
}

}  // namespace kiln::ir

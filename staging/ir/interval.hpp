// Constant bounds of integer values.
#pragma once

#include <span>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::ir {

__extension__ using Wide = __int128;

/// Inclusive bounds. Those of a floating value mean nothing.
struct Interval {
  Wide low = 0;
  Wide high = 0;

  [[nodiscard]] bool within(const Interval& outer) const { return outer.low <= low && high <= outer.high; }
};

Interval range_of(ScalarType type);

/// Bounds of the exact sum and product. They saturate far outside every scalar type.
Interval operator+(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);

/// Bounds of an operation's result before it wraps around.
Interval exact_bounds(Op op, ScalarType result, std::span<const Interval> operands);

}  // namespace kiln::ir

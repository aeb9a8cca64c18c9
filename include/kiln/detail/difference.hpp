// What <kiln/testing.hpp> needs of the runtime, chiefly to compare results of any type.
#pragma once

#include <span>
#include <string>

#include <kiln/detail/marshal.hpp>

namespace kiln::detail {

bool has_gpu();

/// Empty if the two agree, and else a sentence on the first shape or scalar that does not. Floating values agree if
/// both are NaN, or they are within `tolerance` times the larger of 1 and the expected one. With a tolerance of 0 their
/// bits must be equal.
std::string difference(std::span<const Operand> actual, std::span<const Operand> expected, double tolerance);

/// The same, for an element, a host array, or a tuple or struct of these.
template <Stageable T>
std::string difference(const T& actual, const T& expected, double tolerance = 0) {
  return difference(detail::bind(actual), detail::bind(expected), tolerance);
}

}  // namespace kiln::detail

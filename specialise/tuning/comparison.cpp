#include "specialise/tuning/comparison.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "specialise/runtime/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::tuning {
namespace {

/// One scalar of each element of a result.
struct Column {
  const std::byte* first;
  std::size_t stride;
  std::size_t count;

  [[nodiscard]] const std::byte* address(std::size_t position) const { return first + position * stride; }

  template <class T>
  [[nodiscard]] T at(std::size_t position) const {
    T value;
    std::memcpy(&value, address(position), sizeof value);
    return value;
  }
};

template <class T>
std::size_t first_inexact(const Column& actual, const Column& expected, double tolerance) {
  double mean = 0;
  for (std::size_t i = 0; i < expected.count; ++i) {
    if (const auto e = static_cast<double>(expected.at<T>(i)); std::isfinite(e)) mean += std::abs(e) / expected.count;
  }
  // Halves are summed as `float`s. Those may differ as floats do, and then round to two neighbours.
  const auto epsilon = static_cast<double>(std::numeric_limits<T>::epsilon());
  const double relative =
      detail::is_half<T> ? epsilon + (tolerance * std::numeric_limits<float>::epsilon()) : tolerance * epsilon;
  for (std::size_t i = 0; i < expected.count; ++i) {
    const auto a = static_cast<double>(actual.at<T>(i));
    const auto e = static_cast<double>(expected.at<T>(i));
    const bool is_close = std::isfinite(e) && std::abs(a - e) <= relative * std::abs(e) + relative * mean;
    if (!is_close && a != e && !(std::isnan(a) && std::isnan(e))) return i;
  }
  return expected.count;
}

/// The position of the first that does not agree, or else their count.
std::size_t first_mismatch(ir::ScalarType type, const Column& actual, const Column& expected, double tolerance) {
  if (tolerance > 0 && type == ir::ScalarType::f32) return first_inexact<float>(actual, expected, tolerance);
  if (tolerance > 0 && type == ir::ScalarType::f64) return first_inexact<double>(actual, expected, tolerance);
  if (tolerance > 0 && type == ir::ScalarType::f16) return first_inexact<float16>(actual, expected, tolerance);
  if (tolerance > 0 && type == ir::ScalarType::bf16) return first_inexact<bfloat16>(actual, expected, tolerance);
  const std::size_t bytes = ir::size_of(type);
  std::size_t i = 0;
  while (i < expected.count && std::memcmp(actual.address(i), expected.address(i), bytes) == 0) ++i;
  return i;
}

}  // namespace

std::string mismatch(const detail::Operand& actual, const detail::Operand& expected, double tolerance) {
  const std::size_t bytes = runtime::bytes_of(expected);
  if (bytes == 0 || std::memcmp(actual.data, expected.data, bytes) == 0) return "";
  const std::size_t stride = expected.layout->stride;
  for (const auto [type, offset] : expected.layout->fields) {
    const Column found = {actual.data + offset, stride, bytes / stride};
    const Column wanted = {expected.data + offset, stride, bytes / stride};
    const std::size_t i = first_mismatch(type, found, wanted, tolerance);
    if (i == wanted.count) continue;
    return fmt::format("element {} has {}, not {}", i, ir::to_text(type, ir::load_scalar(type, found.address(i))),
                       ir::to_text(type, ir::load_scalar(type, wanted.address(i))));
  }
  return "";
}

}  // namespace kiln::tuning

#include "tests/support/difference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "specialise/runtime/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::test {
namespace {

bool agree(ir::ScalarType type, ir::Bits actual, ir::Bits expected, double tolerance) {
  if (actual == expected || !ir::is_floating(type)) return actual == expected;
  const auto value = [&](ir::Bits bits) {
    return type == ir::ScalarType::f32 ? ir::from_bits<float>(bits) : ir::from_bits<double>(bits);
  };
  const double a = value(actual);
  const double e = value(expected);
  if (std::isnan(a) && std::isnan(e)) return true;
  return tolerance > 0 && std::isfinite(e) && std::abs(a - e) <= tolerance * std::max(1.0, std::abs(e));
}

std::string port_difference(const detail::Operand& actual, const detail::Operand& expected, double tolerance) {
  const std::string shape = runtime::shape_text(expected.shape());
  if (!std::ranges::equal(actual.shape(), expected.shape())) {
    return fmt::format("the shape is {}, not {}", runtime::shape_text(actual.shape()), shape);
  }
  const detail::Layout& layout = *expected.layout;
  for (std::size_t start = 0; start < runtime::bytes_of(expected); start += layout.stride) {
    for (std::size_t field = 0; field < layout.fields.size(); ++field) {
      const auto [type, offset] = layout.fields[field];
      const ir::Bits a = ir::load_scalar(type, actual.data + start + offset);
      const ir::Bits e = ir::load_scalar(type, expected.data + start + offset);
      if (agree(type, a, e, tolerance)) continue;
      return fmt::format("field {} of element {} in the shape {} is {}, not {}", field, start / layout.stride, shape,
                         ir::to_text(type, a), ir::to_text(type, e));
    }
  }
  return {};
}

}  // namespace

std::string difference(std::span<const detail::Operand> actual, std::span<const detail::Operand> expected,
                       double tolerance) {
  for (std::size_t port = 0; port < expected.size(); ++port) {
    const std::string found = port_difference(actual[port], expected[port], tolerance);
    if (!found.empty()) return fmt::format("result {}: {}", port, found);
  }
  return {};
}

}  // namespace kiln::test

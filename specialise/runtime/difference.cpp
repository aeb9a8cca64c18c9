#include <kiln/detail/difference.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::detail {
namespace {

bool agree(ir::ScalarType type, ir::Bits actual, ir::Bits expected, double tolerance) {
  if (actual == expected || !ir::is_floating(type)) return actual == expected;
  const auto value = [&](ir::Bits bits) {
    return ir::from_bits<double>(ir::describe(ir::Op::cast).evaluate(type, ir::ScalarType::f64, {bits}));
  };
  const double a = value(actual);
  const double e = value(expected);
  if (std::isnan(a) && std::isnan(e)) return true;
  return tolerance > 0 && std::isfinite(e) && std::abs(a - e) <= tolerance * std::max(1.0, std::abs(e));
}

/// As "element [1, 2]", or "field 1 of element [1, 2]" where an element has several scalars.
std::string place_text(const Operand& operand, Index position, std::size_t field) {
  std::array<Index, max_rank> indices = {};
  for (int axis = operand.rank - 1; axis >= 0; --axis) {
    indices[axis] = position % operand.extents[axis];
    position /= operand.extents[axis];
  }
  const std::string element =
      operand.rank == 0 ? "the value" : "element " + runtime::shape_text(std::span(indices).first(operand.rank));
  return operand.layout->fields.size() == 1 ? element : fmt::format("field {} of {}", field, element);
}

std::string port_difference(const Operand& actual, const Operand& expected, double tolerance) {
  if (!std::ranges::equal(actual.shape(), expected.shape())) {
    return fmt::format("the shape is {}, not {}", runtime::shape_text(actual.shape()),
                       runtime::shape_text(expected.shape()));
  }
  const Layout& layout = *expected.layout;
  for (std::size_t start = 0; start < runtime::bytes_of(expected); start += layout.stride) {
    for (std::size_t field = 0; field < layout.fields.size(); ++field) {
      const auto [type, offset] = layout.fields[field];
      const ir::Bits a = ir::load_scalar(type, actual.data + start + offset);
      const ir::Bits e = ir::load_scalar(type, expected.data + start + offset);
      if (agree(type, a, e, tolerance)) continue;
      return fmt::format("{} is {}, not {}", place_text(expected, static_cast<Index>(start / layout.stride), field),
                         ir::to_text(type, a), ir::to_text(type, e));
    }
  }
  return {};
}

}  // namespace

bool has_gpu() { return !runtime::gpus().empty(); }

std::string difference(std::span<const Operand> actual, std::span<const Operand> expected, double tolerance) {
  for (std::size_t port = 0; port < expected.size(); ++port) {
    std::string found = port_difference(actual[port], expected[port], tolerance);
    if (!found.empty()) return expected.size() == 1 ? found : fmt::format("in result {}, {}", port, found);
  }
  return {};
}

}  // namespace kiln::detail

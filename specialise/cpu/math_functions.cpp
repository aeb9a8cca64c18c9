#include "specialise/cpu/math_functions.hpp"

#include <fmt/format.h>

#include "specialise/embedded_preludes.hpp"

namespace kiln::cpu {
namespace {

/// The macro that defines a function, by the version of glibc that first had it for vectors.
std::string_view macro_for(Op op) {
  if (op == Op::lgamma || op == Op::tgamma) return "KILN_SCALAR_MATH";
  const bool is_early = op == Op::exp || op == Op::log || op == Op::pow || op == Op::sin || op == Op::cos;
  return is_early ? "KILN_MATH_SINCE_22" : "KILN_MATH_SINCE_35";
}

}  // namespace

void MathFunctions::add_those_of(const kernels::Kernel& kernel) {
  for (const Value value : kernel.graph.reachable(kernels::roots_of(kernel.body))) {
    const Node& node = kernel.graph[value];
    if (node.is<ir::Apply>() && ir::describe(node.as<ir::Apply>().op).approximate)
      used_.emplace(node.as<ir::Apply>().op, node.type.scalar);
  }
}

std::string MathFunctions::source(bool fast_math) const {
  std::string definitions;
  for (const auto& [op, type] : used_) {
    const bool single = type == ScalarType::f32;
    const bool is_kilns_own = op == Op::rsqrt || (op == Op::exp && !fast_math);
    if (is_kilns_own) continue;
    const ir::Operation& operation = ir::describe(op);
    definitions += fmt::format("{0}({1}, {2}, {1}{3}, {4})\n", macro_for(op), operation.name, ir::name_of(type),
                               single ? "f" : "", operation.arity);
  }
  return definitions.empty() ? "" : fmt::format("\n{}\n{}", prelude::library_math.text, definitions);
}

}  // namespace kiln::cpu

#include "specialise/emit/expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "specialise/emit/writer.hpp"

namespace kiln::emit {
namespace {

std::string floating_literal(ScalarType type, ir::Bits bits) {
  const bool single = type == ScalarType::f32;
  if (!std::isfinite(single ? ir::from_bits<float>(bits) : ir::from_bits<double>(bits))) {
    return fmt::format("kiln::bit_cast<{}>({:#x}{})", ir::name_of(type), bits, single ? "U" : "ULL");
  }
  const std::string digits = ir::to_text(type, bits);
  return fmt::format("{}{}{}", digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "", single ? "F" : "");
}

std::string bare_literal(ScalarType type, ir::Bits bits) {
  if (ir::is_half(type)) return fmt::format("{}({:#x})", ir::name_of(type), bits);
  if (ir::is_floating(type)) return floating_literal(type, bits);
  std::string digits = ir::to_text(type, bits);
  if (ir::is_signed_integer(type) && static_cast<Index>(bits) == ir::range_of(type).low) {
    return fmt::format("kiln::lowest<{}>", ir::name_of(type));
  }
  if (type == ScalarType::boolean || type == ScalarType::i32) return digits;
  if (type == ScalarType::i64) return digits + "LL";
  if (type == ScalarType::u32) return digits + "U";
  if (type == ScalarType::u64) return digits + "ULL";
  return fmt::format("{}({})", ir::name_of(type), digits);
}

/// Whether C++'s operator, on operands of `type`, is defined for all values that these can have.
bool operator_is_defined(Op op, ScalarType type, std::span<const ir::Interval> bounds) {
  if (ir::describe(op).symbol.empty()) return false;
  if (!ir::is_integer(type)) return true;
  const ir::Interval& last = bounds.back();
  const bool wraps = type == ScalarType::u32 || type == ScalarType::u64;
  const auto fits = [&] { return ir::exact_bounds(op, type, bounds).within(ir::range_of(type)); };
  const bool valid_count = last.within({0, (static_cast<ir::Wide>(ir::size_of(type)) * 8) - 1});
  switch (op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::negate:
      return wraps || fits();
    case Op::divide:
    case Op::modulo:
      return last.low > 0 || last.high < -1;
    case Op::shift_left:
      return valid_count && wraps;
    case Op::shift_right:
      return valid_count;
    default:
      return true;
  }
}

/// The type in which the operation is carried out: 32 bits for an i64 only if nothing about it depends on the width.
ScalarType working_type(const Graph& graph, const Node& node, std::span<const Operand> operands, ScalarType held) {
  const Op op = node.as<ir::Apply>().op;
  const ScalarType type = graph.type_of(as_binary(node).left);
  const ir::Form form = ir::describe(op).form;
  const bool any_width = form == ir::Form::comparison || (form == ir::Form::uniform && op != Op::size_product);
  const bool all_narrow = held != ScalarType::i64 &&
                          std::ranges::all_of(operands, [](const Operand& x) { return x.held == ScalarType::i32; });
  return type == ScalarType::i64 && any_width && all_narrow ? ScalarType::i32 : type;
}

std::string conversion(const Graph& graph, const Node& node, const Operand& operand, ScalarType held) {
  const ScalarType from = graph.type_of(as_unary(node).operand);
  const ScalarType to = node.type.scalar;
  if (node.applies(Op::bit_cast))
    return fmt::format("kiln::bit_cast<{}>({})", ir::name_of(to), converted(operand, from));
  // `widen_halves` has left no other conversions of halves than those to and from `float`.
  if (ir::is_half(from)) return fmt::format("kiln::from_{}({})", ir::name_of(from), operand.text);
  if (ir::is_half(to)) return fmt::format("kiln::to_{}({})", ir::name_of(to), operand.text);
  if (to == ScalarType::boolean) return operand.text + " != 0";
  if (ir::is_floating(from) && !ir::is_floating(to)) {
    return fmt::format("kiln::saturate<{}>({})", ir::name_of(to), operand.text);
  }
  if (from == ScalarType::f64 && to == ScalarType::f32) return fmt::format("kiln::narrow({})", operand.text);
  return converted(operand, held);
}

}  // namespace

std::string literal(ScalarType type, ir::Bits bits) {
  const std::string text = bare_literal(type, bits);
  return text.front() == '-' ? "(" + text + ")" : text;
}

std::string converted(const Operand& operand, ScalarType type) {
  return operand.held == type ? operand.text : fmt::format("{}({})", ir::name_of(type), operand.text);
}

std::string expression(const Graph& graph, const Node& node, std::span<const Operand> operands, ScalarType held) {
  const ir::Operation& operation = ir::describe(node.as<ir::Apply>().op);
  if (operation.form == ir::Form::choice) {
    return fmt::format("{} ? {} : {}", operands[0].text, operands[1].text, operands[2].text);
  }
  if (operation.form == ir::Form::conversion) return conversion(graph, node, operands[0], held);
  if (node.applies(Op::fma) && node.is_by_target()) {
    return fmt::format("kiln::multiply_add({}, {}, {})", operands[0].text, operands[1].text, operands[2].text);
  }

  const std::vector<ir::Interval> bounds = each(node.operands, [&](Value x) { return graph.bounds(x); });
  ScalarType type = working_type(graph, node, operands, held);
  // Division is cheaper without a sign.
  if ((operation.op == Op::divide || operation.op == Op::modulo) && bounds[0].low >= 0 && bounds[1].low >= 0) {
    if (type == ScalarType::i32) type = ScalarType::u32;
    if (type == ScalarType::i64) type = ScalarType::u64;
  }
  std::vector<std::string> texts;
  for (const Operand& operand : operands) {
    const bool is_count = operation.form == ir::Form::counted && !texts.empty();
    texts.push_back(is_count ? operand.text : converted(operand, type));
  }
  if (!operator_is_defined(operation.op, type, bounds)) {
    return fmt::format("kiln::{}({})", operation.name, fmt::join(texts, ", "));
  }
  if (texts.size() == 1) return fmt::format("{}{}", operation.symbol, texts[0]);
  return fmt::format("{} {} {}", texts[0], operation.symbol, texts[1]);
}

}  // namespace kiln::emit

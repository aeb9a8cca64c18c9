// The Writer's ways to spell a scalar operation where the plain one would keep a loop from vectorising well.
//
// g++ turns logic on `bool` into branches, or into vectors of bytes that it then cannot match with the data's. So
// conditions are combined as masks, which are as wide as what was compared, and a choice takes its bits through one.

#include "specialise/cpu/writer.hpp"

namespace kiln::cpu {
namespace {

/// A vector holds half as many 64-bit integers, and before AVX-512 nothing converts them to floats.
bool is_small(const Graph& graph, Value value) {
  return graph.type_of(value) == ScalarType::i64 && graph.bounds(value).within(ir::range_of(ScalarType::i32));
}

bool is_comparison(const Node& node) {
  return node.is<ir::Apply>() && ir::describe(node.as<ir::Apply>().op).form == ir::Form::comparison;
}

bool compares_small(const Graph& graph, const Node& node) {
  return is_comparison(node) && is_small(graph, as_binary(node).left) && is_small(graph, as_binary(node).right);
}

}  // namespace

std::string Writer::mask(Value condition) const {
  const std::string text = name(condition);
  if (const auto known = masks_.find(text); known != masks_.end()) return known->second;
  const Node& node = graph()[condition];
  const bool as_compared = is_comparison(node) && !compares_small(graph(), node);
  return fmt::format("mask<i{}>({})", as_compared ? 8 * ir::size_of(graph().type_of(as_binary(node).left)) : 32, text);
}

void Writer::define_mask(Value condition, std::string_view expression) {
  std::string variable = constant("auto", "mask", expression);
  std::string text = fmt::format("({} < 0)", variable);
  masks_.emplace(text, std::move(variable));
  bind(condition, std::move(text));
}

std::optional<std::string> Writer::mask_form(const Node& node) const {
  if (node.type.scalar != ScalarType::boolean) return {};
  const auto operand = [&](std::size_t k) { return mask(node.operands[k]); };
  switch (node.as<ir::Apply>().op) {
    case Op::logical_not:
      return "~" + operand(0);
    case Op::logical_and:
    case Op::bit_and:
      return fmt::format("{} & {}", operand(0), operand(1));
    case Op::logical_or:
    case Op::bit_or:
      return fmt::format("{} | {}", operand(0), operand(1));
    case Op::select:
      return fmt::format("({0} & {1}) | (~{0} & {2})", operand(0), operand(1), operand(2));
    default:
      return {};
  }
}

std::optional<std::string> Writer::vector_form(Value value) const {
  const Node& node = graph()[value];
  const auto operand = [&](std::size_t k) { return name(node.operands[k]); };
  if (node.applies(Op::select)) {
    return fmt::format("choose<{}>({}, {}, {})", is_small(graph(), value) ? "i32" : type(value),
                       mask(as_select(node).condition), operand(1), operand(2));
  }
  if (compares_small(graph(), node)) {
    return fmt::format("i32({}) {} i32({})", operand(0), ir::describe(node.as<ir::Apply>().op).symbol, operand(1));
  }
  if (node.applies(Op::cast) && ir::is_floating(node.type.scalar) && is_small(graph(), as_unary(node).operand)) {
    return fmt::format("{}(i32({}))", type(value), operand(0));
  }
  return {};
}

bool Writer::write_for_vectors(Value value) {
  if (context_.scalar || !graph()[value].is<ir::Apply>()) return false;
  if (const std::optional<std::string> bits = mask_form(graph()[value])) {
    define_mask(value, *bits);
  } else if (const std::optional<std::string> expression = vector_form(value)) {
    define(value, *expression);
  }
  return available(value);
}

}  // namespace kiln::cpu

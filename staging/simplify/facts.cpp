#include "staging/simplify/facts.hpp"

#include <algorithm>

#include "staging/ir/builder.hpp"
#include "staging/simplify/inequalities.hpp"

namespace kiln::simplify {
namespace {

bool is_and(const Node& node) { return node.applies(Op::logical_and) || node.applies(Op::bit_and); }
bool is_or(const Node& node) { return node.applies(Op::logical_or) || node.applies(Op::bit_or); }
bool is_order(const Node& node) { return node.applies(Op::less) || node.applies(Op::less_equal); }

/// What is at least 0 exactly where `<` or `<=` has this value.
Polynomial margin(const Node& order, const Polynomial& difference, bool truth) {
  const Polynomial if_true = difference - Polynomial(order.applies(Op::less) ? 1 : 0);
  return truth ? if_true : Polynomial(-1) - if_true;
}

/// An integer as an i64, without the conversions that change nothing.
Value as_index(Graph& graph, Value value) {
  while (graph[value].applies(Op::cast)) {
    const Value source = as_unary(graph[value]).operand;
    if (!ir::is_integer(graph.type_of(source)) || !graph.bounds(source).within(ir::range_of(graph.type_of(value))))
      break;
    value = source;
  }
  if (const auto known = graph.known(value)) return graph.index(*known);
  return ir::Builder(graph).cast(ScalarType::i64, value);
}

}  // namespace

std::optional<Polynomial> Facts::difference_of(const Node& comparison) {
  if (!comparison.is<ir::Apply>() || ir::describe(comparison.as<ir::Apply>().op).form != ir::Form::comparison)
    return {};
  const auto is_index = [&](Value side) {
    return ir::is_integer(graph_.type_of(side)) && graph_.bounds(side).within(ir::range_of(ScalarType::i64));
  };
  if (!std::ranges::all_of(comparison.operands, is_index)) return {};
  const Value left = as_index(graph_, as_binary(comparison).left);
  const Value right = as_index(graph_, as_binary(comparison).right);
  return exactly(graph_, right) - exactly(graph_, left);
}

void Facts::assume(Value condition, bool truth) {
  if (--budget_ < 0 || !known_.emplace(condition, truth).second) return;
  const Node& node = graph_[condition];
  if (node.applies(Op::logical_not)) return assume(as_unary(node).operand, !truth);
  if (truth ? is_and(node) : is_or(node)) {
    for (const Value part : node.operands) assume(part, truth);
  } else if (const auto difference = difference_of(node)) {
    if (is_order(node)) {
      non_negative_.push_back(margin(node, *difference, truth));
    } else if (node.applies(Op::equal) == truth) {
      non_negative_.insert(non_negative_.end(), {*difference, Polynomial() - *difference});
    } else {
      non_zero_.push_back(*difference);
    }
  }
}

bool Facts::prove(Value condition, bool truth) {
  if (known_.contains({condition, truth}) || graph_.known(condition) == Index{truth}) return true;
  if (--budget_ < 0) return false;
  const Node& node = graph_[condition];
  if (node.applies(Op::logical_not)) return prove(as_unary(node).operand, !truth);
  if (is_and(node) || is_or(node)) {
    const auto proved = [&](Value part) { return prove(part, truth); };
    return is_and(node) == truth ? std::ranges::all_of(node.operands, proved)
                                 : std::ranges::any_of(node.operands, proved);
  }
  const auto difference = difference_of(node);
  if (!difference) return false;
  sharpen();
  if (is_order(node)) return prove_non_negative(margin(node, *difference, truth));
  const Polynomial opposite = Polynomial() - *difference;
  if (node.applies(Op::equal) == truth) return prove_non_negative(*difference) && prove_non_negative(opposite);
  return std::ranges::any_of(std::array{*difference, opposite}, [&](const Polynomial& side) {
    return std::ranges::count(non_zero_, side) > 0 || prove_non_negative(side - Polynomial(1));
  });
}

/// From `x != 0` and `x >= 0` follows `x - 1 >= 0`. Each such finding may settle the sign of another.
void Facts::sharpen() {
  const auto gives_margin = [&](const Polynomial& value) {
    for (const Polynomial& side : {value, Polynomial() - value}) {
      if (!prove_non_negative(side)) continue;
      non_negative_.push_back(side - Polynomial(1));
      return true;
    }
    return false;
  };
  while (std::erase_if(non_zero_, gives_margin) > 0) {
  }
}

/// A goal holds if it is at least as large as the sum of up to two polynomials that are known not to be negative.
bool Facts::prove_non_negative(const Polynomial& goal) {
  if (is_non_negative(graph_, goal)) return true;
  const auto follows = [&](const Polynomial& rest) { return is_non_negative(graph_, rest); };
  if (std::ranges::any_of(non_negative_, [&](const Polynomial& one) { return follows(goal - one); })) return true;
  for (auto one = non_negative_.begin(); one != non_negative_.end() && --budget_ >= 0; ++one) {
    const auto completes = [&](const Polynomial& other) { return (goal - *one - other).bounds(graph_).low >= 0; };
    if (std::any_of(non_negative_.begin(), one, completes)) return true;
  }
  return false;
}

}  // namespace kiln::simplify

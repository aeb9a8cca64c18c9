// Holds a fold's positions in 32 bits where they fit, which halves the registers and the vectors that they take.
//
// `argmin(xs)` folds pairs of a value and its position, an i64. Its operator only ever chooses one of two positions, so
// the result lies within the bounds of the elements' own. For 1000 elements, the field can be an i32.
#include <algorithm>
#include <map>

#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

/// The bounds of an i64 field whose operator only chooses one of its two sides, if they fit in 32 bits.
std::optional<ir::Interval> narrow_bounds(const Graph& graph, const Node& fold, std::size_t field) {
  const auto [extents, start, elements, combine] = as_fold(fold);
  const Node& result = graph[combine.results[field]];
  if (result.type.scalar != ScalarType::i64 || !result.applies(Op::select) ||
      !std::ranges::is_permutation(std::array{as_select(result).yes, as_select(result).no},
                                   std::array{left_side(combine)[field], right_side(combine)[field]})) {
    return std::nullopt;
  }
  const ir::Interval& element = graph.bounds(elements.results[field]);
  const ir::Interval& initial = graph.bounds(start[field]);
  const ir::Interval both = {std::min(element.low, initial.low), std::max(element.high, initial.high)};
  return both.within(ir::range_of(ScalarType::i32)) ? std::optional(both) : std::nullopt;
}

void narrow(const ir::Builder& b, Node& fold, std::size_t field) {
  Graph& graph = b.graph();
  const auto [extents, initial, element, combine] = as_fold(fold);
  element.results[field] = b.cast(ScalarType::i32, element.results[field]);
  initial[field] = b.cast(ScalarType::i32, initial[field]);
  const Values wide = combine.parameters;
  Values widened;
  for (std::size_t k = 0; k < wide.size(); ++k) {
    const ScalarType type = graph.type_of(wide[k]);
    combine.parameters[k] = graph.variable(k % initial.size() == field ? ScalarType::i32 : type);
    widened.push_back(b.cast(type, combine.parameters[k]));
  }
  combine.results = simplify::substitute(graph, combine.results, wide, widened);
  combine.results[field] = b.cast(ScalarType::i32, combine.results[field]);
}

}  // namespace

ir::Program narrow_folds(ir::Program&& program, const Request& /*request*/) {
  std::map<std::pair<Value, std::size_t>, ir::Interval> narrowed;
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    const Node& original = program.graph[value];
    Node node = copies.translate(original);
    for (std::size_t k = 0; node.is<ir::Fold>() && k < as_fold(node).initial.size(); ++k) {
      if (const auto bounds = narrow_bounds(b.graph(), node, k)) {
        narrowed[{value, k}] = *bounds;
        narrow(b, node, k);
      }
    }
    const auto field = node.is<ir::Project>() ? narrowed.find({as_project(original).whole, as_project(original).result})
                                              : narrowed.end();
    if (field == narrowed.end()) return b.add_copy(std::move(node));
    // The clamp changes no value. It shows the bounds to the checks that follow.
    const auto limit = [&](ir::Wide bound) {
      return b.graph().constant(ScalarType::i32, static_cast<ir::Bits>(bound));
    };
    node.type.scalar = ScalarType::i32;
    const Value result = b.add(std::move(node));
    const Value above = b.max(result, limit(field->second.low));
    return b.cast(ScalarType::i64, b.min(above, limit(field->second.high)));
  });
}

}  // namespace kiln::passes

#include <algorithm>
#include <map>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/rewriter.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Op;
using ir::ScalarType;
using ir::Value;

/// The bounds of an i64 field whose operator only chooses one of its two sides, if they fit in 32 bits.
std::optional<ir::Interval> narrow_bounds(const ir::Graph& graph, const Node& fold, std::size_t field) {
  const ir::Region& combine = fold.regions[1];
  const Node& result = graph[combine.results[field]];
  const ir::Values sides = {combine.parameters[field], combine.parameters[fold.field_count() + field]};
  if (result.type.scalar != ScalarType::i64 || !result.applies(Op::select) ||
      !std::ranges::is_permutation(std::span(result.operands).subspan(1), sides)) {
    return std::nullopt;
  }
  const ir::Interval& element = graph.bounds(fold.regions[0].results[field]);
  const ir::Interval& initial = graph.bounds(std::span(fold.operands).last(fold.field_count())[field]);
  const ir::Interval both = {std::min(element.low, initial.low), std::max(element.high, initial.high)};
  return both.within(ir::range_of(ScalarType::i32)) ? std::optional(both) : std::nullopt;
}

void narrow(ir::Graph& graph, Node& fold, std::size_t field) {
  const std::size_t count = fold.field_count();
  for (Value* value : {&fold.regions[0].results[field], &std::span(fold.operands).last(count)[field]}) {
    *value = cast(graph, ScalarType::i32, *value);
  }
  ir::Region& combine = fold.regions[1];
  const ir::Values wide = combine.parameters;
  ir::Values widened;
  for (std::size_t k = 0; k < wide.size(); ++k) {
    const ScalarType type = graph.type_of(wide[k]);
    combine.parameters[k] = graph.variable(k % count == field ? ScalarType::i32 : type);
    widened.push_back(cast(graph, type, combine.parameters[k]));
  }
  combine.results = substitute(graph, combine.results, wide, widened);
  combine.results[field] = cast(graph, ScalarType::i32, combine.results[field]);
}

}  // namespace

ir::Program narrow_folds(const ir::Program& program, const Request& /*request*/) {
  ir::Program narrowed;
  ir::Graph& graph = narrowed.graph;
  Copies copies(program.graph, graph);
  std::map<std::pair<Value, std::size_t>, ir::Interval> fields;
  for (const Value value : program.graph.reachable(interface_of(program))) {
    const Node& original = program.graph[value];
    Node node = copies.translate(original);
    for (std::size_t k = 0; node.is<ir::Fold>() && k < node.field_count(); ++k) {
      if (const auto bounds = narrow_bounds(graph, node, k)) {
        fields[{value, k}] = *bounds;
        narrow(graph, node, k);
      }
    }
    const auto field =
        node.is<ir::Project>() ? fields.find({original.operands[0], node.as<ir::Project>().result}) : fields.end();
    if (field == fields.end()) {
      copies[value] = copies.add(std::move(node));
      continue;
    }
    // The clamp changes no value. It shows the bounds to the checks that follow.
    const auto limit = [&](ir::Wide bound) { return graph.constant(ScalarType::i32, static_cast<ir::Bits>(bound)); };
    node.type.scalar = ScalarType::i32;
    const Value above = apply(graph, Op::max, {copies.add(std::move(node)), limit(field->second.low)});
    copies[value] = cast(graph, ScalarType::i64, apply(graph, Op::min, {above, limit(field->second.high)}));
  }
  copy_interface(program, narrowed, [&](Value value) { return copies[value]; });
  return narrowed;
}

}  // namespace kiln::passes

// Separates long folds that fusion has put in one element, if one goes along rows and another down columns.
//
//   generate (i) { fold (k) { m[k, i] } + fold (k) { m[i, k] } }
//
// becomes
//
//   t = generate (i) { fold (k) { m[k, i] } }
//   generate (i) { t[i] + fold (k) { m[i, k] } }
//
// Each fold then has a kernel that is shaped for it. The new array is small beside what its folds read.
#include <unordered_map>

#include "staging/analysis/direction.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

/// The folds that leave their elements, each with the element's counters that it uses.
std::unordered_map<Value, Values> choose_folds(const ir::Program& program) {
  const Graph& graph = program.graph;
  const ir::Placement placement(graph, program.roots());
  std::unordered_map<Value, Values> chosen;
  for (std::size_t block = 1; block < placement.size(); ++block) {
    const Value owner = placement[block].owner;
    if (!graph[owner].is<ir::Generate>()) continue;
    // For the folds that use each set of counters, the direction of the last one. It is the one that stays.
    std::map<Values, bool> directions;
    const Values folds = analysis::long_folds(graph, placement, owner);
    for (auto fold = folds.rbegin(); fold != folds.rend(); ++fold) {
      Values counters = as_collective(graph[owner]).element.parameters;
      std::erase_if(counters, [&](Value counter) { return !graph.depends_on(*fold, counter); });
      const bool down = analysis::goes_down_columns(graph, placement, *fold);
      if (directions.try_emplace(counters, down).first->second != down) chosen.emplace(*fold, std::move(counters));
    }
  }
  return chosen;
}

/// Reads of a new array for each of a fold's results.
Values store_results(const ir::Builder& b, Value fold, const Values& counters) {
  Graph& graph = b.graph();
  const Values results = b.project(fold, as_fold(graph[fold]).initial).fields;
  const auto element = [&](const Values& fresh) { return simplify::substitute(graph, results, counters, fresh); };
  const ir::Generate stored = {"its folds walk through memory in another direction than those beside them"};
  return b.read(b.generate(graph.extents_of(counters), element, graph[fold].location, stored), counters);
}

}  // namespace

ir::Program separate_folds(ir::Program&& program, const Request& /*request*/) {
  const std::unordered_map<Value, Values> chosen = choose_folds(program);
  if (chosen.empty()) return std::move(program);
  std::unordered_map<Value, Values> reads;
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    const Node& node = program.graph[value];
    if (node.is<ir::Project>() && reads.contains(as_project(node).whole))
      return reads.at(as_project(node).whole)[as_project(node).result];
    const Value copy = copies.copy(value);
    if (chosen.contains(value)) reads[value] = store_results(b, copy, copies(chosen.at(value)));
    return copy;
  });
}

}  // namespace kiln::passes

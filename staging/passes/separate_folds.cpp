// Parts long folds that fusion has put in one element, if one goes along rows and another down columns.
//
//   generate (i) { fold (k) { m[k, i] } + fold (k) { m[i, k] } }
//
// becomes
//
//   t = generate (i) { fold (k) { m[k, i] } }
//   generate (i) { t[i] + fold (k) { m[i, k] } }
//
// Each fold then has a kernel that is shaped for it. The new array is small beside what its folds read.
#include <algorithm>
#include <unordered_map>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/direction.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/rewriter.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Value;
using ir::Values;

/// The folds that leave their elements, each with the element's counters that it uses.
std::unordered_map<Value, Values> choose_folds(const ir::Program& program) {
  const ir::Graph& graph = program.graph;
  const ir::Placement placement(graph, program.roots());
  std::unordered_map<Value, Values> chosen;
  for (std::size_t block = 1; block < placement.size(); ++block) {
    const Value owner = placement[block].owner;
    if (!graph[owner].is<ir::Generate>()) continue;
    // For the folds that use each set of counters, the direction of the last one. It is the one that stays.
    std::map<Values, bool> directions;
    const Values folds = long_folds(graph, placement, owner);
    for (auto fold = folds.rbegin(); fold != folds.rend(); ++fold) {
      Values counters = graph[owner].regions[0].parameters;
      std::erase_if(counters, [&](Value counter) { return !graph.depends_on(*fold, counter); });
      const bool down = goes_down_columns(graph, placement, *fold);
      if (directions.try_emplace(counters, down).first->second != down) chosen.emplace(*fold, std::move(counters));
    }
  }
  return chosen;
}

/// Reads of a new array for each of a fold's results.
Values store_results(ir::Graph& graph, Value fold, const Values& counters) {
  Values results;
  for (const Value field : graph[fold].regions[1].results)
    results.push_back(graph.project(fold, results.size(), graph.type_of(field)));
  Values fields = generate(
      graph, extents_of(graph, counters), graph[fold].location,
      [&](const Values& fresh) { return substitute(graph, results, counters, fresh); },
      "its folds walk through memory in another direction than those beside them");
  for (Value& field : fields) field = read(graph, field, counters);
  return fields;
}

}  // namespace

ir::Program separate_folds(const ir::Program& program, const Request& /*request*/) {
  const std::unordered_map<Value, Values> chosen = choose_folds(program);
  if (chosen.empty()) return program;
  ir::Program separated;
  Copies copies(program.graph, separated.graph);
  std::unordered_map<Value, Values> reads;
  for (const Value value : program.graph.reachable(interface_of(program))) {
    const Node& node = program.graph[value];
    if (node.is<ir::Project>() && reads.contains(node.operands[0])) {
      copies[value] = reads.at(node.operands[0])[node.as<ir::Project>().result];
      continue;
    }
    copies[value] = copies.add(copies.translate(node));
    if (const auto fold = chosen.find(value); fold != chosen.end())
      reads[value] = store_results(separated.graph, copies[value], copies(fold->second));
  }
  copy_interface(program, separated, [&](Value value) { return copies[value]; });
  return separated;
}

}  // namespace kiln::passes

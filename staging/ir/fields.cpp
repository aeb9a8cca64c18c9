#include "staging/ir/fields.hpp"

namespace kiln::ir {

Fields fields_of(const Graph& graph, const Node& node) {
  return match<Fields>(
      node, [](Single) { return Fields{}; },
      [&](const Generate&) {
        const Region& element = as_collective(node).element;
        return Fields{.count = element.results.size(), .regions = {{&element}}, .space = &element};
      },
      [&](AnyOf<Fold, Scan>) {
        const auto [extents, initial, element, combine] = as_fold(node);
        return Fields{combine.results.size(), initial, {{&element}, {&combine, 2}}, {}, &element};
      },
      [&](const SegmentedFold&) {
        const auto fold = as_segmented_fold(node);
        return Fields{.count = fold.initial.size(),
                      .initial = fold.initial,
                      .regions = {{&fold.element}, {&fold.combine, 2}, {&fold.start, 0, false}},
                      .steering = fold.start.results,
                      .space = &fold.start};
      },
      [&](const Permute&) {
        const auto [element, combine, defaults, position] = as_permute(node);
        return Fields{combine.results.size(), {}, {{&element}, {&combine, 2}, {&defaults}}, {&position, 1}, &defaults};
      },
      [&](const Filter&) {
        const auto [extent, element, keep] = as_filter(node);
        return Fields{element.results.size() - 1, {}, {{&element}}, {&keep, 1}, &element};
      },
      [&](const Sort&) {
        const auto [length, element, key] = as_sort(node);
        return Fields{element.results.size(), {}, {{&element}, {&key, 1, false}}, key.results, &element};
      },
      [&](const Cond&) {
        const auto [condition, yes, no] = as_cond(node);
        return Fields{yes.results.size(), {}, {{&yes}, {&no}}};
      },
      [&](Loop) {
        const auto [initial, state, step] = as_loop(node);
        return Fields{initial.size(), initial, {{&step, 1}}};
      },
      [&](const Function&) { return Fields{as_function(node).body.results.size(), {}, {{&as_function(node).body}}}; },
      [&](const Call&) { return fields_of(graph, graph[as_call(node).function]); },
      [](const Hint& hint) { return Fields{hint.results}; },
      [&](const Contraction&) { return Fields{as_contraction(node).left.size()}; },
      [&](const LibraryCall& call) {
        Fields fields;
        for (const Port& port : call.signature.results) fields.count += port.fields.size();
        return fields;
      });
}

bool has_several_results(const Node& node) {
  return match<bool>(
      node, [](Single) { return false; },
      [](AnyOf<Collective, Cond, Loop, Function, Call, Contraction, LibraryCall, Hint>) { return true; });
}

}  // namespace kiln::ir

#include "staging/analysis/lineage.hpp"

#include <range/v3/view/zip.hpp>

#include "staging/simplify/polynomial.hpp"

namespace kiln::analysis {

Lineage::Lineage(const Graph& graph, const Values& values) : graph_(graph) {
  for (const Value value : values) {
    const Node& node = graph[value];
    if (!node.is<ir::Project>() || node.type.rank == 0) continue;
    const std::optional<Value> earlier = find_predecessor(node);
    if (!earlier || !std::ranges::equal(graph[*earlier].extents(), node.extents())) continue;
    predecessors_.emplace(value, *earlier);
    Value& updater = updaters_.try_emplace(*earlier, as_project(node).whole).first->second;
    updater = std::min(updater, as_project(node).whole);
  }
}

std::optional<Value> Lineage::predecessor(Value array) const {
  const auto found = predecessors_.find(array);
  return found == predecessors_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Value> Lineage::find_predecessor(const Node& project) const {
  const auto [whole, k] = as_project(project);
  const Node& maker = graph_[whole];
  if (maker.is<ir::Cond>()) return common_origin(as_cond(maker).yes.results[k], as_cond(maker).no.results[k]);
  if (maker.is<ir::For, ir::While>()) {
    const auto [initial, state, step] = as_loop(maker);
    return common_origin(step.results[k], state[k]) == state[k] ? std::optional(initial[k]) : std::nullopt;
  }
  const Values copied = maker.is<ir::Permute>() ? graph_.copied_by(as_permute(maker).defaults) : Values{};
  return copied.empty() ? std::nullopt : std::optional(copied[k]);
}

std::optional<Value> Lineage::common_origin(Value first, Value second) const {
  while (first != second) {
    Value& later = first < second ? second : first;
    const std::optional<Value> earlier = predecessor(later);
    if (!earlier) return std::nullopt;
    later = *earlier;
  }
  return first;
}

bool reads_own_place(const Graph& graph, const Node& permute, const Node& read) {
  using simplify::Polynomial;
  const auto [element, combine, defaults, position] = as_permute(permute);
  const auto [array, guard, indices] = as_read(read);
  // With several fields, one might be stored before another's last load. A read that does not use the element's
  // counters is made by all threads, and not just by the one that stores.
  const auto is_used = [&, at = indices](Value counter) {
    return std::ranges::any_of(at, [&](Value index) { return graph.depends_on(index, counter); });
  };
  if (!permute.as<ir::Permute>().distinct || defaults.results.size() != 1 ||
      !std::ranges::all_of(element.parameters, is_used))
    return false;
  Polynomial place;
  for (const auto& [index, extent] : ranges::views::zip(indices, graph[array].extents()))
    place = (place * Polynomial::of(graph, extent)) + Polynomial::of(graph, index);
  return place == Polynomial::of(graph, position);
}

}  // namespace kiln::analysis

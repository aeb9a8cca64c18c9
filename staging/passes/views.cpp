#include "staging/passes/views.hpp"

#include <algorithm>
#include <optional>

#include "staging/simplify/inequalities.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

using simplify::Polynomial;

/// An element of an array.
struct ArrayElement {
  ir::PortValues array;
  Values indices;
};

/// The element of another array that this one is a plain copy of, if it is.
std::optional<ArrayElement> original_of(Graph& graph, const ArrayElement& element) {
  const Node* const generate = graph.maker_of<ir::Generate>(element.array.fields.front());
  if (generate == nullptr) return std::nullopt;
  const ir::Region& region = as_collective(*generate).element;
  ArrayElement original;
  for (const Value field : element.array.fields) {
    if (graph.maker_of<ir::Generate>(field) != generate) return std::nullopt;
    const Node& read = graph[region.results[as_project(graph[field]).result]];
    if (!read.is<ir::Read>()) return std::nullopt;
    const auto [array, guard, indices] = as_read(read);
    if (graph.known(guard) != 1 || graph.depends_on(array, region.parameters)) return std::nullopt;
    if (original.array.fields.empty()) original = {{to_values(graph[array].extents()), {}}, to_values(indices)};
    if (original.indices != to_values(indices) || original.array.extents != to_values(graph[array].extents()))
      return std::nullopt;
    original.array.fields.push_back(array);
  }
  original.indices = simplify::substitute(graph, original.indices, region.parameters, element.indices);
  return original;
}

/// The view that has this element at these counters, if each counter moves its position evenly.
std::optional<View> as_view(const simplify::Builder& b, const ArrayElement& element, const Values& counters) {
  const Graph& graph = b.graph();
  const auto varies = [&](const Polynomial& x) {
    return std::ranges::any_of(x.atoms(), [&](Value atom) { return graph.depends_on(atom, counters); });
  };
  const Polynomial position = Polynomial::of(graph, b.flatten(element.indices, element.array.extents));
  View view = {element.array, graph.extents_of(counters), position, {}, {}};
  for (const Value counter : counters) {
    const auto parts = view.first.linear_in(counter);
    if (!parts || varies(parts->first)) return std::nullopt;
    view.strides.push_back(parts->first);
    view.first = parts->second;
    const auto moved = std::ranges::find_if(element.indices, [&](Value x) { return graph.depends_on(x, counter); });
    view.outermost_moved.push_back(moved - element.indices.begin());
  }
  return varies(view.first) ? std::nullopt : std::optional(std::move(view));
}

Polynomial count_of_elements(const Graph& graph, Span extents) {
  Polynomial count(1);
  for (const Value extent : extents) count = count * Polynomial::of(graph, extent);
  return count;
}

/// Whether its source would be computed, and stored, only for the view to take a part of it.
bool wastes_work(const Graph& graph, const View& view) {
  if (graph.maker_of<ir::Generate>(view.source.fields.front()) == nullptr) return false;
  Values moving;
  for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
    if (view.strides[axis] != Polynomial()) moving.push_back(view.extents[axis]);
  }
  return count_of_elements(graph, moving) != count_of_elements(graph, view.source.extents);
}

/// Whether `large` is `small` times some of these values and a factor of at least 1.
bool is_multiple(const Polynomial& large, const Polynomial& small, const Values& factors) {
  if (large.terms().size() != 1 || small.terms().size() != 1) return false;
  const auto& [large_atoms, large_coefficient] = *large.terms().begin();
  const auto& [small_atoms, small_coefficient] = *small.terms().begin();
  Values further;
  std::ranges::set_difference(large_atoms, small_atoms, std::back_inserter(further));
  return std::ranges::includes(large_atoms, small_atoms) && 0 < small_coefficient &&
         small_coefficient <= large_coefficient &&
         std::ranges::all_of(further, [&](Value atom) { return std::ranges::count(factors, atom) > 0; });
}

}  // namespace

bool View::run_fits_in(const Graph& graph, const std::vector<std::size_t>& axes, const Polynomial& distance) const {
  // The view is not empty, so none of these extents is 0.
  const Values positive = joined(extents, source.extents);
  const auto fits = [&](Span sides) {
    const Polynomial length = count_of_elements(graph, sides);
    return is_multiple(distance, length, positive) || simplify::is_non_negative(graph, distance - length);
  };
  if (fits(each(axes, [&](std::size_t axis) { return extents[axis]; }))) return true;
  // The run's own length may be hard to reason about, as that of a slice with staged bounds is. But if it moves only
  // along the source's last axes, it is no longer than those are together.
  std::size_t unmoved = source.extents.size();
  for (const std::size_t axis : axes) unmoved = std::min(unmoved, outermost_moved[axis]);
  for (std::size_t dropped = 0; dropped <= unmoved; ++dropped) {
    if (fits(Span(source.extents).subspan(dropped))) return true;
  }
  return false;
}

std::vector<View> views_of(Graph& graph, Span fields) {
  const simplify::Builder b(graph);
  const Values extents = to_values(graph[fields.front()].extents());
  const Values counters = b.counters(extents);
  std::vector<View> views;
  for (std::optional element = ArrayElement{{extents, to_values(fields)}, counters}; element;
       element = original_of(graph, *element)) {
    std::optional<View> view = as_view(b, *element, counters);
    if (!view) break;
    if (!wastes_work(graph, *view)) views.push_back(std::move(*view));
  }
  std::ranges::reverse(views);
  return views;
}

}  // namespace kiln::passes

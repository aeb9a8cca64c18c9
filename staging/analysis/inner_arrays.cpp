#include "staging/analysis/inner_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "staging/ir/fields.hpp"

namespace kiln::analysis {
namespace {

/// What the user calls a node that needs memory; empty for any other.
std::string_view users_name(const Graph& graph, const Node& node) {
  return ir::match<std::string_view>(
      node, [](const ir::Scan&) { return "a scan or segmented operation"; },
      [](const ir::SegmentedFold&) { return "a segmented fold"; },
      [](const ir::Permute&) { return "a permute or update"; }, [](const ir::Filter&) { return "a filter"; },
      [](const ir::Sort&) { return "a sort"; },
      [&](ir::Loop) { return graph.has_arrays(node.operands) ? "an array loop" : ""; },
      [](ir::AnyOf<ir::Single, ir::Generate, ir::Fold, ir::Cond, ir::Function, ir::Call, ir::Contraction,
                   ir::LibraryCall, ir::Hint>) { return ""; });
}

Value binder_of(const ir::Placement& placement, Value variable) { return placement[placement.home(variable)].owner; }

/// The extents that all elements must agree on. The updates of a permute may be of any count: they are padded.
Values shared_extents(const Graph& graph, const Node& node) {
  if (node.is_collective()) return graph.extents_of(fields_of(graph, node).space->parameters);
  Values extents = node.is<ir::For>() ? Values{as_for(node).count} : Values{};
  for (const Value variable : as_loop(node).state) append(extents, graph[variable].extents());
  return extents;
}

}  // namespace

bool needs_memory(const Graph& graph, const Node& node) { return !users_name(graph, node).empty(); }

Values inner_variables(const Graph& graph, const ir::Placement& placement, Value value) {
  Values variables = graph.free_variables(value);
  std::erase_if(variables, [&](Value variable) { return !placement[placement.home(variable)].in_element; });
  const auto order = [&](Value variable) {
    const ir::Block& block = placement[placement.home(variable)];
    return std::pair(block.depth,
                     std::ranges::find(block.region->parameters, variable) - block.region->parameters.begin());
  };
  std::ranges::sort(variables, {}, order);
  return variables;
}

bool are_plain_counters(const Graph& graph, const ir::Placement& placement, const Values& variables) {
  return std::ranges::all_of(variables, [&](Value variable) {
    return graph[variable].is<ir::Counter>() && graph[binder_of(placement, variable)].is_collective();
  });
}

Values nodes_to_lift(const Graph& graph, const ir::Placement& placement) {
  std::set<Value> found;
  for (std::size_t block = 0; block < placement.size(); ++block) {
    for (const Value value : placement[block].nodes) {
      if (placement[block].in_element && needs_memory(graph, graph[value])) found.insert(value);
    }
  }
  // A loop comes after all that it holds, so this goes on to those that it adds.
  for (const Value value : found) {
    for (const Value variable : inner_variables(graph, placement, value)) {
      if (graph[binder_of(placement, variable)].is<ir::For, ir::While>()) found.insert(binder_of(placement, variable));
    }
  }
  return {found.begin(), found.end()};
}

std::optional<std::string> obstacle_to_lifting(const Graph& graph, const ir::Placement& placement, Value value) {
  const std::string_view own_name = users_name(graph, graph[value]);
  const std::string_view name = own_name.empty() ? "a loop that works on whole arrays" : own_name;
  Values extents = shared_extents(graph, graph[value]);
  for (const Value variable : inner_variables(graph, placement, value)) {
    if (graph[variable].is<ir::Counter>()) {
      extents.push_back(graph.extent_of(variable));
    } else if (!graph[binder_of(placement, variable)].is<ir::For, ir::While>()) {
      return fmt::format(
          "{} depends on the parameters of an operator or a subroutine, where an array can only be "
          "indexed or folded; use a plain function in vmap, map or generate",
          name);
    }
  }
  // Once a counted loop is lifted, its counter is the host's.
  const auto differs = [&](Value variable) {
    return placement[placement.home(variable)].in_element &&
           !(graph[variable].is<ir::Counter>() && graph[binder_of(placement, variable)].is<ir::For>());
  };
  if (std::ranges::none_of(graph.free_variables(extents), differs)) return std::nullopt;
  return fmt::format(
      "{} inside an element function has a shape that depends on the element or slice, and such an array "
      "can only be indexed or folded; pad it to one shape, or work by segments",
      name);
}

}  // namespace kiln::analysis

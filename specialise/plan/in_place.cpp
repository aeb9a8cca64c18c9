#include "specialise/plan/in_place.hpp"

#include <algorithm>

namespace kiln::plan {
namespace {

bool uses_any(const Uses& uses, const Values& arguments) {
  return std::ranges::any_of(arguments, [&](Value argument) { return uses.contains({argument}); });
}

/// With one store for each element, which needs that element's load, no reordering can put the store first.
bool maps_over(const ir::Program& program, const Group& writer, std::size_t parameter, std::size_t result) {
  const Graph& graph = program.graph;
  const Values& fields = program.parameters[parameter].fields;
  const ir::Port& from = program.signature.parameters[parameter];
  const ir::Port& to = program.signature.results[result];
  return std::ranges::all_of(writer.members, [&](Value x) { return graph[x].is<ir::Generate>(); }) &&
         writer.exports.size() == 1 && fields.size() == 1 && from.stride == to.stride &&
         writer.uses.at({fields[0]}).pointwise && program.parameters[parameter].extents == writer.extents;
}

/// Whether the writer is an update of the parameter, which reads none of it but the places that it replaces.
bool updates(const ir::Program& program, const Group& writer, std::size_t parameter, std::size_t result,
             const Values& written) {
  const Graph& graph = program.graph;
  const Node& leader = graph[writer.members.front()];
  const Values copied = leader.is<ir::Permute>() ? graph.copied_by(as_permute(leader).defaults) : Values{};
  const auto is_kept_in = [&](Value field, Value argument) {
    return copied[as_project(graph[field]).result] == argument && !writer.held.contains({argument});
  };
  return copied.size() == written.size() &&
         program.signature.parameters[parameter] == program.signature.results[result] &&
         std::ranges::equal(written, program.parameters[parameter].fields, is_kept_in);
}

}  // namespace

std::optional<Value> first_version(const Division& division, const Grouping& grouping, Value array) {
  const Graph& graph = division.graph();
  std::optional<Value> first;
  while (graph[array].is<ir::Project>()) {
    const Value maker = as_project(graph[array]).whole;
    if (graph[maker].is_collective() && !graph[maker].is<ir::Filter>()) first = array;
    const std::optional<Value> earlier = division.lineage().predecessor(array);
    if (!earlier || grouping.final_uses.contains(datum_of(graph, *earlier))) break;
    const Datum datum = datum_of(graph, *earlier);
    const auto last_user = std::ranges::find_if(grouping.groups.rbegin(), grouping.groups.rend(),
                                                [&](const Group& later) { return later.uses.contains(datum); });
    if (last_user->members != Values{maker} || last_user->held.contains(datum)) break;
    array = *earlier;
  }
  return first;
}

std::vector<std::size_t> replaceable_parameters(const ir::Program& program, const Division& division,
                                                const Grouping& grouping, std::size_t result, const Values& written) {
  if (written.empty()) return {};
  const std::vector<Group>& groups = grouping.groups;
  const auto writer = std::ranges::find_if(
      groups, [&](const Group& group) { return group.exports.contains(datum_of(program.graph, written[0])); });
  std::vector<std::size_t> replaceable;
  for (std::size_t parameter = 0; parameter < program.parameters.size(); ++parameter) {
    const Values& fields = program.parameters[parameter].fields;
    // A loop or branch may hand the argument itself on to later groups.
    const auto keeps_it = [&](const Group& group) {
      const bool is_control = !group.members.empty() && division.is_host_control(group.members[0]);
      return (&group > &*writer || is_control) && uses_any(group.uses, fields);
    };
    if (program.parameters[parameter].extents.empty() || uses_any(grouping.final_uses, fields) ||
        std::ranges::any_of(groups, keeps_it)) {
      continue;
    }
    if (!uses_any(writer->uses, fields) || maps_over(program, *writer, parameter, result) ||
        updates(program, *writer, parameter, result, written))
      replaceable.push_back(parameter);
  }
  return replaceable;
}

}  // namespace kiln::plan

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

}  // namespace

std::vector<std::size_t> replaceable_parameters(const ir::Program& program, const Division& division,
                                                const Grouping& grouping, std::size_t result) {
  const Values& written = program.results[result].fields;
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
    if (!uses_any(writer->uses, fields) || maps_over(program, *writer, parameter, result))
      replaceable.push_back(parameter);
  }
  return replaceable;
}

}  // namespace kiln::plan

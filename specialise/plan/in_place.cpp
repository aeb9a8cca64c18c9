#include "specialise/plan/in_place.hpp"

#include <algorithm>

namespace kiln::plan {
namespace {

bool uses_any(const Uses& uses, const ir::Values& arguments) {
  return std::any_of(arguments.begin(), arguments.end(), [&](ir::Value argument) { return uses.contains({argument}); });
}

/// With one store for each element, which needs that element's load, no reordering can put the store first.
bool maps_over(const ir::Program& program, const Group& writer, std::size_t parameter, std::size_t result) {
  const ir::Graph& graph = program.graph;
  const ir::Values& fields = program.parameters[parameter].fields;
  const ir::Port& from = program.signature.parameters[parameter];
  const ir::Port& to = program.signature.results[result];
  return std::all_of(writer.members.begin(), writer.members.end(),
                     [&](ir::Value x) { return graph[x].is<ir::Generate>(); }) &&
         writer.exports.size() == 1 && fields.size() == 1 && from.stride == to.stride &&
         writer.uses.at({fields[0]}).pointwise && program.parameters[parameter].extents == writer.extents;
}

}  // namespace

std::vector<std::size_t> replaceable_parameters(const ir::Program& program, const Residence& residence,
                                                const Grouping& grouping, std::size_t result) {
  const ir::Values& written = program.results[result].fields;
  if (written.empty()) return {};
  const std::vector<Group>& groups = grouping.groups;
  const auto writer = std::find_if(groups.begin(), groups.end(), [&](const Group& group) {
    return group.exports.contains(datum_of(program.graph, written[0]));
  });
  std::vector<std::size_t> replaceable;
  for (std::size_t parameter = 0; parameter < program.parameters.size(); ++parameter) {
    const ir::Values& fields = program.parameters[parameter].fields;
    // A loop or branch may hand the argument itself on to later groups.
    const auto keeps_it = [&](const Group& group) {
      const bool is_control = !group.members.empty() && residence.is_host_control(group.members[0]);
      return (&group > &*writer || is_control) && uses_any(group.uses, fields);
    };
    if (program.parameters[parameter].extents.empty() || uses_any(grouping.final_uses, fields) ||
        std::any_of(groups.begin(), groups.end(), keeps_it)) {
      continue;
    }
    if (!uses_any(writer->uses, fields) || maps_over(program, *writer, parameter, result))
      replaceable.push_back(parameter);
  }
  return replaceable;
}

}  // namespace kiln::plan

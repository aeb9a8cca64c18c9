// The edges of a plan: where the arguments are put before its first step, and where the results lie after its last.
#include "specialise/plan/planner.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "specialise/plan/in_place.hpp"
#include "specialise/plan/state.hpp"

namespace kiln::plan {
namespace {

constexpr std::size_t literal_alignment = 64;

void place_literal(State& state, Value literal) {
  std::vector<std::byte>& bytes = state.plan.literal_bytes;
  bytes.resize((bytes.size() + literal_alignment - 1) / literal_alignment * literal_alignment);
  state.places.arrays[{literal}] = {state.plan.literals, "literals", ir::size_of(state.graph.type_of(literal)),
                                    bytes.size(), true};
  append(bytes, *state.graph[literal].as<ir::Literal>().bytes);
}

void bind_inputs(State& state) {
  std::vector<std::optional<ScalarPlace>> scalars;
  for (std::size_t port = 0; port < state.program.parameters.size(); ++port) {
    const auto& [extents, fields] = state.program.parameters[port];
    const ir::Port& layout = state.program.signature.parameters[port];
    runtime::ParameterBinding& binding = state.plan.parameters.emplace_back();
    binding.memory = state.host.new_slot();
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      binding.extents.push_back(state.host.new_register());
      scalars.emplace_back(ScalarPlace{{binding.extents.back(), state.nowhere}, true});
    }
    for (std::size_t k = 0; k < fields.size(); ++k) {
      if (extents.empty()) {
        binding.fields.push_back({state.host.new_register(), state.host.new_slot()});
        scalars.emplace_back(ScalarPlace{binding.fields.back()});
      } else {
        state.places.arrays[{fields[k]}] = {binding.memory, fmt::format("argument{}", port), layout.stride,
                                            layout.fields[k].offset};
        scalars.emplace_back();
      }
    }
  }
  std::set<std::size_t> checks;
  for (const Value value : state.graph.reachable(state.program.roots())) {
    const Node& node = state.graph[value];
    if (node.is<ir::Argument>() && node.type.rank == 0)
      state.places.scalars[{value}] = scalars[node.as<ir::Argument>().position].value();
    if (node.is<ir::Literal>()) place_literal(state, value);
    if (node.is<ir::LibraryCall>()) reserve_arguments(state, node);
    if (node.is<ir::Report>() && node.as<ir::Report>().check) checks.insert(*node.as<ir::Report>().check);
  }
  state.plan.check_count = checks.size();
}

/// The parts of the requirements that the host can compute from the arguments, before any kernel.
std::unordered_set<Value> known_at_start(const State& state) {
  std::unordered_set<Value> known;
  for (const Value value : state.graph.reachable(state.program.requirements)) {
    const Node& node = state.graph[value];
    bool is_known = node.is<ir::Constant, ir::Argument, ir::Apply, ir::Report>() && !node.is_by_target();
    node.for_each_use([&](Value used) { is_known = is_known && known.contains(used); });
    if (is_known) known.insert(value);
  }
  return known;
}

/// An array result is written in place by the kernel that makes it. If that is an update, then by the kernel that
/// makes its first version. Gives the arrays that are so written; none for a result that is copied at the end.
Values reserve_result(State& state, std::size_t port, const Grouping& grouping) {
  const auto& [extents, fields] = state.program.results[port];
  const ir::Port& layout = state.program.signature.results[port];
  runtime::ResultBinding& binding = state.plan.results.emplace_back();
  binding.memory = state.host.new_slot();
  if (extents.empty()) return {};
  const std::string name = fmt::format("result{}", port);
  if (is_dense(layout) && state.division.lineage().predecessor(fields[0])) {
    const std::optional<Value> first = first_version(state.division, grouping, fields[0]);
    const bool is_free = first && !state.places.arrays.contains(datum_of(state.graph, *first));
    if (is_free && first != fields[0]) {
      state.places.arrays[datum_of(state.graph, *first)] = {state.host.new_slot(), name, layout.stride};
      state.lent_ports[datum_of(state.graph, *first)] = port;
      return {*first};
    }
    if (state.graph.maker_of<ir::Permute>(fields[0]) == nullptr) return {};
  }
  for (std::size_t k = 0; k < fields.size(); ++k) {
    const Datum datum = datum_of(state.graph, fields[k]);
    state.places.arrays[datum] = {binding.memory, name, layout.stride, layout.fields[k].offset};
    state.result_ports[datum] = port;
  }
  return fields;
}

void bind_result(State& state, std::size_t port, const Grouping& grouping, const Values& written) {
  const auto& [extents, fields] = state.program.results[port];
  runtime::ResultBinding& binding = state.plan.results[port];
  if (extents.empty()) {
    for (const Value field : fields) binding.fields.push_back(state.cell_of(field));
    return;
  }
  if (written == fields) {
    state.allocate_result(port, extents, true);
  } else {
    state.host.share(binding.memory, state.places.arrays.at(datum_of(state.graph, fields[0])).slot);
  }
  binding.extents = state.on_host(extents);
  for (const Value extent : extents) binding.sizes.push_back(state.graph.known(extent).value_or(dynamic));
  binding.may_replace = replaceable_parameters(state.program, state.division, grouping, port, written);
}

void write_plan(State& state) {
  state.plan.signature = state.program.signature;
  state.plan.sites = state.program.sites;
  bind_inputs(state);
  Values awaited;
  const std::unordered_set<Value> preconditions = known_at_start(state);
  for (const Value requirement : state.program.requirements) {
    if (preconditions.contains(requirement)) {
      state.on_host(requirement);
    } else {
      awaited.push_back(requirement);
    }
  }
  append(awaited, state.program.effects);
  Values results = awaited;
  Values extents;
  for (const ir::PortValues& result : state.program.results) {
    append(results, result.fields);
    append(extents, result.extents);
  }
  const Grouping grouping = group_block(state.division, ir::Placement::outermost, results, extents);
  std::vector<Values> written;
  while (written.size() < state.program.results.size())
    written.push_back(reserve_result(state, written.size(), grouping));
  run_groups(state, grouping, ir::Placement::outermost);
  for (const Value requirement : awaited) state.cell_of(requirement);
  for (std::size_t port = 0; port < written.size(); ++port) bind_result(state, port, grouping, written[port]);
}

}  // namespace

runtime::Plan make_plan(const ir::Program& program, const passes::Request& request, kernels::Backend& backend) {
  ir::Program optimised = passes::optimise(program, request);
  runtime::Plan plan;
  State state(optimised, backend, plan);
  write_plan(state);
  backend.finish(plan, [&](runtime::Register name) { return state.host.constant_in(name); });
  auto sizes = request.sizes.begin();
  for (runtime::ParameterBinding& parameter : plan.parameters) {
    if (!parameter.extents.empty()) parameter.sizes = *sizes++;
  }
  return plan;
}

}  // namespace kiln::plan

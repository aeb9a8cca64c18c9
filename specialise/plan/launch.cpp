// The steps for one kernel: allocate what it makes, compute its grid and its workspaces, and launch it.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <kiln/error.hpp>

#include "specialise/plan/state.hpp"
#include "staging/ir/fields.hpp"

namespace kiln::plan {
namespace {

using kernels::Kernel;
using runtime::Register;
using runtime::step::LaunchArgument;

/// An identifier from the kernel's kind, the user's file and line, and a number that no other kernel has.
std::string kernel_name(const Kernel& kernel, ir::Location origin, std::size_t number) {
  constexpr std::array kinds = {"map", "scan", "segments", "permute", "filter", "sort"};
  static_assert(kinds.size() == std::variant_size_v<kernels::Body>);
  constexpr std::size_t longest_file = 40;
  const auto* map = std::get_if<kernels::Map>(&kernel.body);
  const std::string_view path = origin.file;
  std::string file(path.substr(path.rfind('/') + 1).substr(0, longest_file));
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  std::ranges::replace_if(file, std::not_fn(is_plain), '_');
  const char* kind = map != nullptr && map->axes.empty() ? "fold" : kinds.at(kernel.body.index());
  return file.empty() ? fmt::format("{}{}", kind, number) : fmt::format("{}{}_{}_{}", kind, number, file, origin.line);
}

/// The launches of one kernel may share a function. Its entries start at `first`.
std::size_t entry_for(runtime::Plan& plan, std::size_t first, const std::string& symbol, ir::Location origin) {
  for (std::size_t entry = first; entry < plan.entries.size(); ++entry) {
    if (plan.entries[entry].symbol == symbol) return entry;
  }
  plan.entries.push_back({symbol, fmt::format("{}:{}", origin.file, origin.line)});
  return plan.entries.size() - 1;
}

void launch(State& state, Extracted extracted, ir::Location origin) {
  Host& host = state.host;
  runtime::Plan& plan = state.plan;
  Kernel& kernel = extracted.kernel;
  kernel.name = kernel_name(kernel, origin, plan.kernel_count);
  kernel.gated = state.gate.has_value();
  const kernels::Lowered lowered = state.backend.lower(kernel);
  for (const std::string& shape : lowered.shapes) plan.shapes.push_back(fmt::format("{} is {}", kernel.name, shape));
  plan.kernel_count += lowered.kernel_count;

  std::vector<LaunchArgument> arguments(extracted.buffers.begin(), extracted.buffers.end());
  Registers registers;
  for (std::size_t k = 0; k < kernel.inputs.size(); ++k) {
    arguments.emplace_back(extracted.inputs[k].value);
    if (kernel.inputs[k].may_be_on_device) {
      arguments.emplace_back(extracted.inputs[k].memory);
    } else {
      registers.add(kernel.inputs[k].value, extracted.inputs[k].value);
    }
  }
  if (kernel.reports) arguments.emplace_back(runtime::step::Faults{});
  if (state.gate) arguments.insert(arguments.end(), {state.gate->marker, state.gate->condition, state.gate->step});

  const auto evaluate = [&](Value value) {
    return host.evaluate(kernel.graph, value, registers, [&](Value part) -> std::optional<Register> {
      if (kernel.graph[part].is<ir::Apply>()) return std::nullopt;
      throw InternalError(fmt::format("the launch of {} depends on a value that is not on the host", kernel.name));
    });
  };
  std::vector<runtime::Slot> workspaces;
  for (const kernels::Workspace& workspace : lowered.workspaces) {
    workspaces.push_back(host.new_slot());
    host.allocate(workspaces.back(), evaluate(workspace.count), workspace.element_bytes, workspace.zeroed);
    arguments.emplace_back(workspaces.back());
  }
  const std::size_t first_entry = plan.entries.size();
  for (const kernels::Launch& wanted : lowered.launches) {
    const Register when = wanted.when ? evaluate(*wanted.when) : host.constant(1);
    if (host.constant_in(when) == 0) continue;
    runtime::step::Launch step = {entry_for(plan, first_entry, wanted.symbol, origin), arguments,
                                  wanted.blocks ? evaluate(*wanted.blocks) : host.constant(1), wanted.threads,
                                  wanted.indirect};
    for (const Value extra : wanted.extras) step.arguments.emplace_back(evaluate(extra));
    if (host.constant_in(when)) {
      host.add(std::move(step));
    } else {
      host.branch(when, [&] { host.add(std::move(step)); });
    }
  }
  for (const runtime::Slot workspace : workspaces) host.release(workspace);
}

std::string_view reason_for_storing(const Node& node) {
  return ir::match<std::string_view>(
      node, [](const ir::Generate& kind) { return kind.stored_because; },
      [](const ir::Scan&) { return "it is a scan, and is not just mapped"; },
      [](const ir::SegmentedFold&) { return "it is a segmented fold, and is not just mapped"; },
      [](const ir::Sort&) { return "it is a sort, and is not just mapped"; },
      [](const ir::Filter&) { return "it is a filter"; },
      [](const ir::Permute&) { return "it is the target of a permute"; },
      // No kernel stores an array for these.
      [](ir::AnyOf<ir::Single, ir::Fold, ir::Cond, ir::Loop, ir::Function, ir::Call, ir::Contraction, ir::Hint,
                   ir::LibraryCall>) { return ""; });
}

/// Where the old array of an update lies, if one of its fields may have the same memory.
std::optional<Storage> reusable_storage(const State& state, Datum datum, const Spent& spent) {
  const Node& node = state.graph[datum.node];
  const Values copied = node.is<ir::Permute>() ? state.graph.copied_by(as_permute(node).defaults) : Values{};
  if (copied.empty() || std::ranges::count(copied, copied[datum.result]) > 1) return std::nullopt;
  const Datum old = datum_of(state.graph, copied[datum.result]);
  const Storage& storage = state.places.arrays.at(old);
  const bool is_dense = storage.stride == ir::size_of(state.graph.type_of(copied[datum.result]));
  return spent.contains(old) && is_dense ? std::optional(storage) : std::nullopt;
}

void allocate_array(State& state, Datum datum, const Spent& spent) {
  const Node& node = state.graph[datum.node];
  const Values extents = state.graph.extents_of(fields_of(state.graph, node).space->parameters);
  if (const auto result = state.result_ports.find(datum); result != state.result_ports.end()) {
    state.allocate_result(result->second, extents, !node.is<ir::Filter>());
    return;
  }
  const std::size_t bytes = ir::size_of(state.graph.type_of(as_collective(node).element.results[datum.result]));
  const auto count = [&] { return state.on_host(state.builder.product(extents)); };
  if (const auto lent = state.lent_ports.find(datum); lent != state.lent_ports.end()) {
    state.allocate_result(lent->second, extents, true);
    state.host.add(runtime::step::Lend{state.places.arrays.at(datum).slot, state.plan.results[lent->second].memory});
    return;
  }
  const bool is_placed = state.places.arrays.contains(datum);
  Storage& storage =
      is_placed ? state.places.arrays.at(datum) : state.places.arrays[datum] = temporary(state.host.new_slot(), bytes);
  if (const auto old = is_placed ? std::nullopt : reusable_storage(state, datum, spent)) {
    storage.aligned = old->aligned;
    state.host.reuse(storage.slot, old->slot, count(), bytes);
    state.reused.insert(datum);
    return;
  }
  if (state.allocated.insert(storage.slot).second) state.host.allocate(storage.slot, count(), storage.stride);
  if (state.explained.insert(datum.node).second) {
    const ir::Location origin = state.graph.location_of(datum.node);
    state.plan.stored.push_back(
        fmt::format("{}:{}: stored because {}", origin.file, origin.line, reason_for_storing(node)));
  }
}

void fetch_extents(State& state, const Node& node) {
  for (const ir::Region& region : node.regions) {
    for (const Value parameter : region.parameters) {
      if (state.graph[parameter].is<ir::Counter>()) state.on_host(state.graph.extent_of(parameter));
    }
  }
}

/// The register that says whether a permute must write its defaults. An update that is in place has them already.
Register lacks_defaults(State& state, Value permute) {
  const Values copied = state.graph.copied_by(as_permute(state.graph[permute]).defaults);
  const auto may_be_in_place = [&](std::size_t k) {
    const Storage& fresh = state.places.arrays.at({permute, k});
    const Storage& old = state.places.arrays.at(datum_of(state.graph, copied[k]));
    const bool is_result = state.result_ports.contains({permute, k}) || state.lent_ports.contains({permute, k});
    return state.reused.contains({permute, k}) || (is_result && state.graph[copied[k]].is<ir::Argument>() &&
                                                   fresh.stride == old.stride && fresh.offset == old.offset);
  };
  Register lacks = state.host.constant(copied.empty() ? 1 : 0);
  for (std::size_t k = 0; k < copied.size(); ++k) {
    if (!may_be_in_place(k)) return state.host.constant(1);
    const Register differs = state.host.new_register();
    state.host.add(runtime::step::Differ{differs, state.places.arrays.at({permute, k}).slot,
                                         state.places.arrays.at(datum_of(state.graph, copied[k])).slot});
    lacks = k == 0
                ? differs
                : state.host.compute(Op::bit_or, ScalarType::boolean, ScalarType::boolean, std::array{lacks, differs});
  }
  return lacks;
}

void run_permute(State& state, const Group& group, ir::Location origin) {
  const Value permute = group.members[0];
  const auto write_defaults = [&] {
    launch(state, extract_defaults(state.graph, group, state.places, state.plan.workers), origin);
  };
  if (const Register lacks = lacks_defaults(state, permute); state.host.constant_in(lacks)) {
    write_defaults();
  } else {
    state.host.branch(lacks, write_defaults);
  }
  const auto is_zero = [&](Value extent) { return state.graph.known(extent) == 0; };
  if (std::ranges::none_of(as_collective(state.graph[permute]).extents, is_zero))
    launch(state, extract(state.graph, group, state.places, state.plan.workers), origin);
}

}  // namespace

void run_kernel(State& state, const Group& group, const Spent& spent) {
  state.supply_kept(group);
  for (const Value member : group.members) {
    if (state.graph[member].is_collective()) fetch_extents(state, state.graph[member]);
  }
  const Value first = group.members.empty() ? group.scalars[0] : group.members[0];
  const Node& leader = state.graph[first];
  const ir::Location origin = state.graph.location_of(first);
  const std::size_t field_count = fields_of(state.graph, leader).count;
  std::set<Datum> outputs;
  for (const auto& [datum, value] : group.exports) {
    if (state.graph[value].type.rank > 0) outputs.insert(datum);
    if (state.graph[value].type.rank == 0 && !leader.is<ir::Filter>()) state.allocate_cell(datum);
  }
  for (std::size_t k = 0; leader.is<ir::Permute>() && k < field_count; ++k) outputs.insert({first, k});
  for (const Datum& output : outputs) allocate_array(state, output, spent);
  for (const Value scalar : group.scalars) state.allocate_cell({scalar});
  if (leader.is<ir::Filter>()) state.allocate_cell({first, field_count});

  if (leader.is<ir::Permute>()) return run_permute(state, group, origin);
  launch(state, extract(state.graph, group, state.places, state.plan.workers), origin);

  if (leader.is<ir::Filter>()) {
    ScalarPlace& length = state.places.scalars.at({first, field_count});
    state.host.add(runtime::step::Fetch{length.cell, ScalarType::i64});
    length.on_host = true;
  }
}

}  // namespace kiln::plan

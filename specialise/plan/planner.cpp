// Walks the blocks that the host runs. For each group it makes the extents known to the host, allocates what the group
// exports, launches its kernel, and releases what no later group needs.
#include "specialise/plan/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "specialise/plan/in_place.hpp"
#include "specialise/plan/launch.hpp"
#include "specialise/runtime/library.hpp"
#include "staging/ir/library.hpp"
#include "staging/ir/operations.hpp"
#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/flow.hpp"

namespace kiln::plan {
namespace {

using ir::Node;
using ir::ScalarType;
using ir::Value;
using ir::Values;
using runtime::Cell;
using runtime::Register;
using runtime::Slot;
namespace step = runtime::step;

constexpr std::size_t literal_alignment = 64;

std::string_view reason_for_storing(const Node& node) {
  if (node.is<ir::Generate>()) return node.as<ir::Generate>().stored_because;
  if (node.is<ir::Scan>()) return "it is a scan, and is not just mapped";
  if (node.is<ir::SegmentedFold>()) return "it is a segmented fold, and is not just mapped";
  if (node.is<ir::Sort>()) return "it is a sort, and is not just mapped";
  return node.is<ir::Filter>() ? "it is a filter" : "it is the target of a permute";
}

Storage temporary(Slot slot, std::size_t stride, std::size_t offset = 0) {
  return {slot, fmt::format("temporary{}", static_cast<std::size_t>(slot)), stride, offset, true};
}

class Planner {
 public:
  Planner(ir::Program& program, Backend& backend, runtime::Plan& plan)
      : program_(program),
        graph_(program.graph),
        residence_(program),
        backend_(backend),
        plan_(plan),
        host_(plan, backend.typical_workers()),
        nowhere_(host_.new_slot()) {}

  void run() {
    plan_.signature = program_.signature;
    plan_.sites = program_.sites;
    bind_inputs();
    Values awaited;
    const std::unordered_set<Value> preconditions = known_at_start();
    for (const Value requirement : program_.requirements) {
      if (preconditions.contains(requirement)) {
        on_host(requirement);
      } else {
        awaited.push_back(requirement);
      }
    }
    Values results = awaited;
    for (std::size_t port = 0; port < program_.results.size(); ++port) {
      passes::append(results, program_.results[port].fields);
      reserve_result(port);
    }
    Values extents;
    for (const ir::PortValues& result : program_.results) passes::append(extents, result.extents);
    const Grouping grouping = group_block(residence_, ir::Placement::outermost, results, extents);
    run_groups(grouping, ir::Placement::outermost);
    for (const Value requirement : awaited) cell_of(requirement);
    for (std::size_t port = 0; port < program_.results.size(); ++port) bind_result(port, grouping);
  }

 private:
  // ---- The program's edge ----

  void bind_inputs() {
    std::vector<std::optional<ScalarPlace>> scalars;
    for (std::size_t port = 0; port < program_.parameters.size(); ++port) {
      const auto& [extents, fields] = program_.parameters[port];
      const ir::Port& layout = program_.signature.parameters[port];
      runtime::ParameterBinding& binding = plan_.parameters.emplace_back();
      binding.memory = host_.new_slot();
      for (std::size_t axis = 0; axis < extents.size(); ++axis) {
        binding.extents.push_back(host_.new_register());
        scalars.emplace_back(ScalarPlace{{binding.extents.back(), nowhere_}, true});
      }
      for (std::size_t k = 0; k < fields.size(); ++k) {
        if (extents.empty()) {
          binding.fields.push_back({host_.new_register(), host_.new_slot()});
          scalars.emplace_back(ScalarPlace{binding.fields.back()});
        } else {
          places_.arrays[{fields[k]}] = {binding.memory, fmt::format("argument{}", port), layout.stride,
                                         layout.fields[k].offset};
          scalars.emplace_back();
        }
      }
    }
    std::set<std::size_t> checks;
    for (const Value value : graph_.reachable(program_.roots())) {
      const Node& node = graph_[value];
      if (node.is<ir::Argument>() && node.type.rank == 0)
        places_.scalars[{value}] = scalars[node.as<ir::Argument>().position].value();
      if (node.is<ir::Literal>()) place_literal(value);
      if (node.is<ir::LibraryCall>()) reserve_arguments(node);
      if (node.is<ir::Report>() && node.as<ir::Report>().check) checks.insert(*node.as<ir::Report>().check);
    }
    plan_.check_count = checks.size();
  }

  void place_literal(Value literal) {
    std::vector<std::byte>& bytes = plan_.literal_bytes;
    bytes.resize((bytes.size() + literal_alignment - 1) / literal_alignment * literal_alignment);
    places_.arrays[{literal}] = {plan_.literals, "literals", ir::size_of(graph_.type_of(literal)), bytes.size(), true};
    passes::append(bytes, *graph_[literal].as<ir::Literal>().bytes);
  }

  /// The parts of the requirements that the host can compute from the arguments, before any kernel.
  [[nodiscard]] std::unordered_set<Value> known_at_start() const {
    std::unordered_set<Value> known;
    for (const Value value : graph_.reachable(program_.requirements)) {
      const Node& node = graph_[value];
      bool is_known = node.is<ir::Constant, ir::Argument, ir::Apply, ir::Report>() && !node.is_by_target();
      node.for_each_use([&](Value used) { is_known = is_known && known.contains(used); });
      if (is_known) known.insert(value);
    }
    return known;
  }

  /// An array result is written in place by the kernel that makes it.
  void reserve_result(std::size_t port) {
    const auto& [extents, fields] = program_.results[port];
    const ir::Port& layout = program_.signature.results[port];
    runtime::ResultBinding& binding = plan_.results.emplace_back();
    binding.memory = host_.new_slot();
    for (std::size_t k = 0; k < fields.size() && !extents.empty(); ++k) {
      const Datum datum = datum_of(graph_, fields[k]);
      places_.arrays[datum] = {binding.memory, fmt::format("result{}", port), layout.stride, layout.fields[k].offset};
      result_ports_[datum] = port;
    }
  }

  void allocate_result(std::size_t port, std::span<const Value> extents, bool exact) {
    if (allocated_.insert(plan_.results[port].memory).second)
      host_.add(step::AllocateResult{port, all_on_host(extents), exact});
  }

  void bind_result(std::size_t port, const Grouping& grouping) {
    const auto& [extents, fields] = program_.results[port];
    runtime::ResultBinding& binding = plan_.results[port];
    if (extents.empty()) {
      for (const Value field : fields) binding.fields.push_back(cell_of(field));
      return;
    }
    allocate_result(port, extents, true);
    binding.extents = all_on_host(extents);
    for (const Value extent : extents) binding.sizes.push_back(graph_.known(extent).value_or(dynamic));
    binding.may_replace = replaceable_parameters(program_, residence_, grouping, port);
  }

  // ---- Scalars ----

  Register on_host(Value value) {
    return host_.evaluate(graph_, value, places_.registers, [this](Value part) -> std::optional<Register> {
      const bool is_in_cell = residence_.is_kept(part) && residence_.is_on_device(part);
      if (graph_[part].is<ir::Apply>() && !graph_[part].is_by_target() && !is_in_cell) return std::nullopt;
      return fetch(part);
    });
  }

  /// Computes the scalars that a group needs and the host keeps.
  void supply_kept(const Group& group) {
    for (const auto& [datum, use] : group.uses) {
      if (!residence_.is_kept_on_host(use.value) || places_.scalars.contains(datum)) continue;
      places_.scalars[datum] = {{on_host(use.value), nowhere_}, true};
      computed_scalars_.push_back(datum);
    }
  }

  std::vector<Register> all_on_host(std::span<const Value> values) {
    std::vector<Register> registers;
    for (const Value value : values) registers.push_back(on_host(value));
    return registers;
  }

  Register fetch(Value value) {
    const Node& node = graph_[value];
    if (node.is<ir::Report>()) {
      host_.branch(on_host(node.operands[0]), [&] {
        in_scope([&] {
          const std::vector<Register> details = all_on_host(node.regions[0].results);
          host_.add(step::Raise{details[0], {details.begin() + 1, details.end()}});
        });
      });
      return on_host(node.operands[1]);
    }
    const ScalarPlace place = place_of(value);
    if (!place.on_host) host_.add(step::Fetch{place.cell, node.type.scalar});
    return place.cell.value;
  }

  /// Where a scalar lies, after a kernel of its own if no group has computed it.
  ScalarPlace place_of(Value value) {
    const Datum datum = datum_of(graph_, value);
    if (!places_.scalars.contains(datum)) run_kernel(group_of_scalar(residence_, value));
    return places_.scalars.at(datum);
  }

  Cell cell_of(Value value) {
    const bool has_place = places_.scalars.contains(datum_of(graph_, value));
    if (!has_place && !residence_.is_on_device(value)) return {on_host(value), nowhere_};
    const ScalarPlace place = place_of(value);
    return {place.cell.value, place.on_host ? nowhere_ : place.cell.memory};
  }

  /// What steps that may be skipped have computed is forgotten after them.
  void in_scope(const std::function<void()>& body) {
    const std::size_t registers = places_.registers.size();
    const std::size_t mark = computed_scalars_.size();
    body();
    for (; computed_scalars_.size() > mark; computed_scalars_.pop_back())
      places_.scalars.erase(computed_scalars_.back());
    places_.registers.truncate(registers);
  }

  // ---- Kernels ----

  void run_groups(const Grouping& grouping, std::size_t block) {
    std::map<Datum, const Group*> last_users;
    for (const Group& group : grouping.groups) {
      for (const auto& use : group.uses) last_users[use.first] = &group;
    }
    for (const Group& group : grouping.groups) {
      if (!group.members.empty() && residence_.is_host_control(group.members[0])) {
        run_control(group);
      } else if (!group.members.empty() && graph_[group.members[0]].is<ir::LibraryCall>()) {
        run_library(group);
      } else {
        run_kernel(group);
      }
      for (const auto& use : group.uses) {
        if (last_users.at(use.first) == &group && !grouping.final_uses.contains(use.first)) release(use.first, block);
      }
    }
  }

  /// Gives back the memory of a temporary, if this block made it.
  void release(Datum datum, std::size_t block) {
    const Node& node = graph_[datum.node];
    if (node.is<ir::Argument, ir::Literal>() || result_ports_.contains(datum) ||
        residence_.is_kept_on_host(datum.node) || residence_.placement().home(datum.node) != block)
      return;
    if (const auto array = places_.arrays.find(datum); array != places_.arrays.end()) {
      host_.release(array->second.slot);
    } else if (const ScalarPlace& scalar = places_.scalars.at(datum); !scalar.on_host) {
      host_.release(scalar.cell.memory);
    }
  }

  void allocate_cell(Datum datum) {
    const Cell cell = {host_.new_register(), host_.new_slot()};
    host_.allocate(cell.memory, host_.constant(1), sizeof(ir::Bits));
    places_.scalars[datum] = {cell};
    computed_scalars_.push_back(datum);
  }

  void allocate_array(Datum datum) {
    const Node& node = graph_[datum.node];
    const Values extents =
        passes::extents_of(graph_, node.regions[node.is<ir::SegmentedFold, ir::Permute>() ? 2 : 0].parameters);
    if (const auto result = result_ports_.find(datum); result != result_ports_.end()) {
      allocate_result(result->second, extents, !node.is<ir::Filter>());
      return;
    }
    const std::size_t bytes = ir::size_of(graph_.type_of(node.regions[0].results[datum.result]));
    if (!places_.arrays.contains(datum)) places_.arrays[datum] = temporary(host_.new_slot(), bytes);
    const Storage& storage = places_.arrays.at(datum);
    if (allocated_.insert(storage.slot).second)
      host_.allocate(storage.slot, on_host(passes::product(graph_, extents)), storage.stride);
    if (explained_.insert(datum.node).second) {
      const ir::Location origin = graph_.location_of(datum.node);
      plan_.stored.push_back(
          fmt::format("{}:{}: stored because {}", origin.file, origin.line, reason_for_storing(node)));
    }
  }

  void fetch_extents(const Node& node) {
    for (const ir::Region& region : node.regions) {
      for (const Value parameter : region.parameters) {
        if (graph_[parameter].is<ir::Counter>()) on_host(graph_.extent_of(parameter));
      }
    }
  }

  void run_kernel(const Group& group) {
    supply_kept(group);
    for (const Value member : group.members) {
      if (graph_[member].is_collective()) fetch_extents(graph_[member]);
    }
    const Value first = group.members.empty() ? group.scalars[0] : group.members[0];
    const Node& leader = graph_[first];
    const ir::Location origin = graph_.location_of(first);
    std::set<Datum> outputs;
    for (const auto& [datum, value] : group.exports) {
      if (graph_[value].type.rank > 0) outputs.insert(datum);
      if (graph_[value].type.rank == 0 && !leader.is<ir::Filter>()) allocate_cell(datum);
    }
    for (std::size_t k = 0; leader.is<ir::Permute>() && k < leader.field_count(); ++k) outputs.insert({first, k});
    for (const Datum& output : outputs) allocate_array(output);
    for (const Value scalar : group.scalars) allocate_cell({scalar});
    if (leader.is<ir::Filter>()) allocate_cell({first, leader.field_count()});

    if (leader.is<ir::Permute>())
      launch(extract_defaults(graph_, group, places_, plan_.workers), origin, backend_, host_, plan_);
    launch(extract(graph_, group, places_, plan_.workers), origin, backend_, host_, plan_);

    if (leader.is<ir::Filter>()) {
      ScalarPlace& length = places_.scalars.at({first, leader.field_count()});
      host_.add(step::Fetch{length.cell, ScalarType::i64});
      length.on_host = true;
    }
  }

  // ---- Libraries ----

  /// A library takes compound elements in the host's layout, so their fields share one buffer.
  void reserve_arguments(const Node& call) {
    const std::vector<ir::PortValues> arguments = ir::library_ports(call).arguments;
    for (std::size_t port = 0; port < arguments.size(); ++port) {
      const ir::Port& layout = call.as<ir::LibraryCall>().signature.parameters[port];
      if (layout.rank == 0 || passes::is_dense(layout)) continue;
      const Slot slot = host_.new_slot();
      for (std::size_t k = 0; k < layout.fields.size(); ++k) {
        places_.arrays.try_emplace(datum_of(graph_, arguments[port].fields[k]),
                                   temporary(slot, layout.stride, layout.fields[k].offset));
      }
    }
  }

  void run_library(const Group& group) {
    const Value call = group.members[0];
    const auto& [library, signature, has_fallback] = graph_[call].as<ir::LibraryCall>();
    const ir::LibraryPorts ports = ir::library_ports(graph_[call]);
    step::CallLibrary step = {runtime::find_library(library.name, library.handle), {}, {}};
    for (const auto& [extents, fields] : ports.arguments) {
      const Slot memory =
          extents.empty() || fields.empty() ? nowhere_ : places_.arrays.at(datum_of(graph_, fields[0])).slot;
      step.arguments.push_back(
          {signature.parameters[step.arguments.size()], memory, all_on_host(extents.empty() ? fields : extents)});
    }
    std::vector<Slot> temporaries;
    for (Datum field = {call}; const Values& extents : ports.result_extents) {
      const ir::Port& layout = signature.results[step.results.size()];
      const auto result = result_ports_.find(field);
      if (result != result_ports_.end()) {
        allocate_result(result->second, extents, true);
        step.results.push_back({layout, plan_.results[result->second].memory, all_on_host(extents)});
        field.result += layout.fields.size();
        continue;
      }
      step.results.push_back({layout, temporaries.emplace_back(host_.new_slot()), all_on_host(extents)});
      host_.allocate(temporaries.back(), on_host(passes::product(graph_, extents)), layout.stride);
      // Each field has a share of its own, since they may be needed for different times.
      for (const ir::Field& part : layout.fields) {
        if (group.exports.contains(field)) {
          const Storage& storage = places_.arrays[field] = temporary(host_.new_slot(), layout.stride, part.offset);
          host_.share(storage.slot, temporaries.back());
        }
        ++field.result;
      }
    }
    host_.add(std::move(step));
    for (const Slot slot : temporaries) host_.release(slot);
    ++plan_.kernel_count;
  }

  // ---- Loops and branches ----

  /// A place for each field of a loop or branch, under the names of its results and of its variables.
  void place_fields(Value control) {
    const Values& results = graph_[control].regions[0].results;
    for (std::size_t k = 0; k < results.size(); ++k) {
      std::vector<Datum> names = {{control, k}};
      for (const Value variable : passes::field_variables(graph_, {control, k})) names.push_back({variable});
      const Values sources = passes::field_sources(graph_, {control, k});
      const bool on_device =
          std::any_of(sources.begin(), sources.end(), [&](Value x) { return residence_.is_on_device(x); });
      const Cell cell = {host_.new_register(), host_.new_slot()};
      const ir::Type type = graph_[results[k]].type;
      for (const Datum& name : names) {
        if (type.rank > 0) {
          places_.arrays[name] = {cell.memory, fmt::format("state{}", static_cast<std::size_t>(cell.memory)),
                                  ir::size_of(type.scalar)};
        } else {
          places_.scalars[name] = {cell, !on_device};
        }
      }
    }
  }

  /// Gives the fields these values, all at once: a value may be another field's old one.
  void assign_fields(Value control, std::span<const Value> values, const std::function<void()>& between = {}) {
    std::vector<Cell> held;
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Cell& copy = held.emplace_back(Cell{host_.new_register(), host_.new_slot()});
      if (graph_[values[k]].type.rank > 0) {
        host_.share(copy.memory, places_.arrays.at(datum_of(graph_, values[k])).slot);
      } else if (places_.scalars.at({control, k}).on_host) {
        host_.add(step::Copy{copy.value, on_host(values[k])});
      } else {
        const Cell cell = cell_of(values[k]);
        host_.add(step::Copy{copy.value, cell.value});
        host_.share(copy.memory, cell.memory);
      }
    }
    if (between) between();
    for (std::size_t k = 0; k < values.size(); ++k) {
      const bool is_array = graph_[values[k]].type.rank > 0;
      const ScalarPlace place =
          is_array ? ScalarPlace{{{}, places_.arrays.at({control, k}).slot}} : places_.scalars.at({control, k});
      if (!is_array) host_.add(step::Copy{place.cell.value, held[k].value});
      if (place.on_host) continue;
      host_.share(place.cell.memory, held[k].memory);
      host_.release(held[k].memory);
    }
  }

  void run_region(Value control, std::size_t region) {
    in_scope([&] {
      const std::size_t block = residence_.placement().inner(control, region);
      const Values& results = graph_[control].regions[region].results;
      const Grouping grouping = group_block(residence_, block, results);
      run_groups(grouping, block);
      assign_fields(control, results, [&] {
        for (const auto& use : grouping.final_uses) release(use.first, block);
      });
    });
  }

  void run_control(const Group& group) {
    const Value control = group.members[0];
    const Node& node = graph_[control];
    supply_kept(group);
    place_fields(control);
    if (node.is<ir::Cond>()) {
      host_.branch(on_host(node.operands[0]), [&] { run_region(control, 0); }, [&] { run_region(control, 1); });
      return;
    }
    assign_fields(control, std::span(node.operands).last(node.regions[0].results.size()));
    if (node.is<ir::For>()) {
      run_counted(control);
      return;
    }
    const ScalarPlace go = places_.scalars.at({control, 0});
    const auto test = [&] {
      if (!go.on_host) host_.add(step::Fetch{go.cell, ScalarType::boolean});
      return go.cell.value;
    };
    host_.loop(test, [&] { run_region(control, 0); });
  }

  void run_counted(Value loop) {
    const Register count = on_host(graph_[loop].operands[0]);
    const Register counter = host_.new_register();
    places_.scalars[{graph_[loop].regions[0].parameters[0]}] = {{counter, nowhere_}, true};
    host_.add(step::Copy{counter, host_.constant(0)});
    const auto test = [&] {
      return host_.compute(ir::Op::less, ScalarType::i64, ScalarType::boolean, std::array{counter, count});
    };
    host_.loop(test, [&] {
      run_region(loop, 0);
      host_.add(step::Compute{ir::Op::add, ScalarType::i64, ScalarType::i64, counter, {counter, host_.constant(1)}});
    });
  }

  const ir::Program& program_;
  ir::Graph& graph_;
  Residence residence_;
  Backend& backend_;
  runtime::Plan& plan_;
  Host host_;
  Slot nowhere_;  ///< Always empty.
  Places places_;
  std::vector<Datum> computed_scalars_;
  std::map<Datum, std::size_t> result_ports_;
  std::set<Slot> allocated_;
  std::set<Value> explained_;
};

}  // namespace

runtime::Plan make_plan(const ir::Program& program, const passes::Request& request, Backend& backend) {
  ir::Program optimised = passes::optimise(program, request);
  runtime::Plan plan;
  Planner(optimised, backend, plan).run();
  auto sizes = request.sizes.begin();
  for (runtime::ParameterBinding& parameter : plan.parameters) {
    if (!parameter.extents.empty()) parameter.sizes = *sizes++;
  }
  return plan;
}

}  // namespace kiln::plan

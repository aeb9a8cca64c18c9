// The steps for the blocks that the host runs: groups one after another, and jumps for loops and branches.
//
// A loop's arrays are never copied. Each value of its state has a slot, and at the end of a step that slot takes a
// share of the memory that the step has written, and gives up the old.
#include <fmt/format.h>

#include <algorithm>

#include "specialise/plan/state.hpp"
#include "staging/analysis/flow.hpp"

namespace kiln::plan {
namespace {

using runtime::Cell;
using runtime::Register;
namespace step = runtime::step;

/// Whether this block made a temporary, and so must give its memory back.
bool is_own(const State& state, Datum datum, std::size_t block) {
  return !state.graph[datum.node].is<ir::Argument, ir::Literal>() && !state.result_ports.contains(datum) &&
         !state.division.is_kept_on_host(datum.node) && state.division.placement().home(datum.node) == block;
}

void release(State& state, Datum datum) {
  if (const auto array = state.places.arrays.find(datum); array != state.places.arrays.end()) {
    state.host.release(array->second.slot);
  } else if (const ScalarPlace& scalar = state.places.scalars.at(datum); !scalar.on_host) {
    state.host.release(scalar.cell.memory);
  }
}

/// A place for each field of a loop or branch, under the names of its results and of its variables.
void place_fields(State& state, Value control) {
  const Values& results = state.graph[control].regions.front().results;
  for (std::size_t k = 0; k < results.size(); ++k) {
    std::vector<Datum> names = {{control, k}};
    for (const Value variable : analysis::field_variables(state.graph, {control, k})) names.push_back({variable});
    const Values sources = analysis::field_sources(state.graph, {control, k});
    const bool on_device = std::ranges::any_of(sources, [&](Value x) { return state.division.is_on_device(x); });
    const Cell cell = {state.host.new_register(), state.host.new_slot()};
    const ir::Type type = state.graph[results[k]].type;
    for (const Datum& name : names) {
      if (type.rank > 0) {
        state.places.arrays[name] = {cell.memory, fmt::format("state{}", static_cast<std::size_t>(cell.memory)),
                                     ir::size_of(type.scalar)};
      } else {
        state.places.scalars[name] = {cell, !on_device};
      }
    }
  }
}

/// Gives the fields these values, all at once: a value may be another field's old one.
void assign_fields(State& state, Value control, Span values, const std::function<void()>& between = {}) {
  std::vector<Cell> held;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Cell& copy = held.emplace_back(Cell{state.host.new_register(), state.host.new_slot()});
    if (state.graph[values[k]].type.rank > 0) {
      state.host.share(copy.memory, state.places.arrays.at(datum_of(state.graph, values[k])).slot);
    } else if (state.places.scalars.at({control, k}).on_host) {
      state.host.add(step::Copy{copy.value, state.on_host(values[k])});
    } else {
      const Cell cell = state.cell_of(values[k]);
      state.host.add(step::Copy{copy.value, cell.value});
      state.host.share(copy.memory, cell.memory);
    }
  }
  if (between) between();
  for (std::size_t k = 0; k < values.size(); ++k) {
    const bool is_array = state.graph[values[k]].type.rank > 0;
    const ScalarPlace place =
        is_array ? ScalarPlace{{{}, state.places.arrays.at({control, k}).slot}} : state.places.scalars.at({control, k});
    if (!is_array) state.host.add(step::Copy{place.cell.value, held[k].value});
    if (place.on_host) continue;
    state.host.share(place.cell.memory, held[k].memory);
    state.host.release(held[k].memory);
  }
}

void run_region(State& state, Value control, const ir::Region& region, const Spent& spent = {}) {
  state.in_scope([&] {
    const std::size_t block = state.division.placement().inner(region);
    const Values& results = region.results;
    const Grouping grouping = group_block(state.division, block, results);
    run_groups(state, grouping, block, spent);
    assign_fields(state, control, results, [&] {
      for (const auto& use : grouping.final_uses) {
        if (is_own(state, use.first, block)) release(state, use.first);
      }
    });
  });
}

void run_counted(State& state, Value loop) {
  const Register count = state.on_host(as_for(state.graph[loop]).count);
  const Register counter = state.host.new_register();
  state.places.scalars[{as_for(state.graph[loop]).counter}] = {{counter, state.nowhere}, true};
  state.host.add(step::Copy{counter, state.host.constant(0)});
  const auto test = [&] {
    return state.host.compute(Op::less, ScalarType::i64, ScalarType::boolean, std::array{counter, count});
  };
  state.host.loop(test, [&] {
    run_region(state, loop, as_loop(state.graph[loop]).step);
    state.host.add(
        step::Compute{Op::add, ScalarType::i64, ScalarType::i64, counter, {counter, state.host.constant(1)}});
  });
}

/// Whether the host launches steps before it knows their condition: see runtime/lookahead.hpp. A loop that prints
/// would wait at each step all the same.
bool runs_ahead(const State& state, Value loop) {
  const ir::Region& step = as_loop(state.graph[loop]).step;
  const auto prints = [&](Value x) {
    return state.graph[x].is<ir::Print>() && state.graph.depends_on(x, step.parameters);
  };
  return state.backend.steps_ahead() > 0 && !state.places.scalars.at({loop, 0}).on_host &&
         std::ranges::none_of(state.graph.reachable(step.results), prints);
}

void run_conditional(State& state, Value loop) {
  Host& host = state.host;
  const ScalarPlace go = state.places.scalars.at({loop, 0});
  const std::optional<runtime::Gate> outer_gate = state.gate;
  runtime::Step learn = step::Fetch{go.cell, ScalarType::boolean};
  if (runs_ahead(state, loop)) {
    // The host is ahead in one loop at a time, so nested loops share a gate.
    if (!state.gate) state.gate = {host.new_register(), host.new_register(), host.new_register()};
    const Register steps = host.new_register();
    host.add(step::Copy{steps, host.constant(0)});
    learn = step::RunAhead{go.cell, *state.gate, steps, static_cast<std::size_t>(state.backend.steps_ahead())};
  }
  const auto test = [&] {
    if (!go.on_host) host.add(learn);
    return go.cell.value;
  };
  host.loop(test, [&] { run_region(state, loop, as_loop(state.graph[loop]).step); });
  state.gate = outer_gate;
}

void run_control(State& state, const Group& group, const Spent& spent) {
  const Value control = group.members[0];
  const Node& node = state.graph[control];
  state.supply_kept(group);
  place_fields(state, control);
  if (node.is<ir::Cond>()) {
    const auto cond = as_cond(node);
    state.host.branch(
        state.on_host(cond.condition), [&] { run_region(state, control, cond.yes, spent); },
        [&] { run_region(state, control, cond.no, spent); });
    return;
  }
  assign_fields(state, control, as_loop(node).initial);
  for (const Datum datum : spent) release(state, datum);  // The state is then the only owner of its arrays.
  if (node.is<ir::For>()) return run_counted(state, control);
  run_conditional(state, control);
}

void run_print(State& state, const Group& group) {
  const auto [site, earlier, details] = as_print(state.graph[group.members[0]]);
  const auto fetched = [&](Value value) {
    const Cell cell = state.cell_of(value);
    if (cell.memory != state.nowhere) state.host.add(step::Fetch{cell, ScalarType::i64});
    return cell.value;
  };
  const Register count = fetched(earlier);
  state.host.add(step::Print{state.plan.sites.size(), count, each(details, fetched)});
  state.plan.sites.push_back(site);
  const Register next =
      state.host.compute(Op::add, ScalarType::i64, ScalarType::i64, std::array{count, state.host.constant(1)});
  state.places.scalars[{group.members[0]}] = {{next, state.nowhere}, true};
}

void run_group(State& state, const Group& group, const Spent& spent) {
  if (group.members.empty()) return run_kernel(state, group);
  const Value leader = group.members[0];
  if (state.division.is_host_control(leader)) return run_control(state, group, spent);
  if (state.graph[leader].is<ir::LibraryCall>()) return run_library(state, group);
  if (state.graph[leader].is<ir::Print>()) return run_print(state, group);
  run_kernel(state, group, spent);
}

}  // namespace

void run_groups(State& state, const Grouping& grouping, std::size_t block, const Spent& spent_outside) {
  std::map<Datum, const Group*> last_users;
  for (const Group& group : grouping.groups) {
    for (const auto& use : group.uses) last_users[use.first] = &group;
  }
  for (const Group& group : grouping.groups) {
    std::vector<Datum> finished;
    Spent spent;
    for (const auto& [datum, use] : group.uses) {
      if (last_users.at(datum) != &group || grouping.final_uses.contains(datum) ||
          !(is_own(state, datum, block) || spent_outside.contains(datum)))
        continue;
      finished.push_back(datum);
      if (state.graph[use.value].type.rank > 0 && !group.held.contains(datum)) spent.insert(datum);
    }
    run_group(state, group, spent);
    for (const Datum datum : finished) release(state, datum);
  }
}

}  // namespace kiln::plan

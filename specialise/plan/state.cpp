#include "specialise/plan/state.hpp"

namespace kiln::plan {

using runtime::Cell;
using runtime::Register;
namespace step = runtime::step;

State::State(ir::Program& optimised, kernels::Backend& target, runtime::Plan& result)
    : program(optimised),
      graph(optimised.graph),
      builder(graph),
      division(optimised),
      backend(target),
      plan(result),
      host(result, target.typical_workers()),
      nowhere(host.new_slot()) {}

Register State::on_host(Value value) {
  return host.evaluate(graph, value, places.registers, [this](Value part) -> std::optional<Register> {
    const bool is_in_cell = division.is_kept(part) && division.is_on_device(part);
    if (graph[part].is<ir::Apply>() && !graph[part].is_by_target() && !is_in_cell) return std::nullopt;
    return fetch(part);
  });
}

std::vector<Register> State::on_host(Span values) {
  return each(values, [&](Value value) { return on_host(value); });
}

Register State::fetch(Value value) {
  const Node& node = graph[value];
  if (node.is<ir::Report>()) {
    const auto report = as_report(node);
    const auto raise = [&] {
      const std::vector<Register> details = on_host(report.details.results);
      host.add(step::Raise{details.front(), {details.begin() + 1, details.end()}});
    };
    host.branch(on_host(report.failed), [&] { in_scope(raise); });
    return on_host(report.value);
  }
  const ScalarPlace place = place_of(value);
  if (!place.on_host) host.add(step::Fetch{place.cell, node.type.scalar});
  return place.cell.value;
}

/// Where a scalar lies, after a kernel of its own if no group has computed it.
ScalarPlace State::place_of(Value value) {
  const Datum datum = datum_of(graph, value);
  if (!places.scalars.contains(datum)) run_kernel(*this, group_of_scalar(division, value));
  return places.scalars.at(datum);
}

Cell State::cell_of(Value value) {
  const bool has_place = places.scalars.contains(datum_of(graph, value));
  if (!has_place && !division.is_on_device(value)) return {on_host(value), nowhere};
  const ScalarPlace place = place_of(value);
  return {place.cell.value, place.on_host ? nowhere : place.cell.memory};
}

void State::supply_kept(const Group& group) {
  for (const auto& [datum, use] : group.uses) {
    if (!division.is_kept_on_host(use.value) || places.scalars.contains(datum)) continue;
    places.scalars[datum] = {{on_host(use.value), nowhere}, true};
    computed_scalars_.push_back(datum);
  }
}

void State::allocate_cell(Datum datum) {
  const Cell cell = {host.new_register(), host.new_slot()};
  host.allocate(cell.memory, host.constant(1), sizeof(ir::Bits));
  places.scalars[datum] = {cell};
  computed_scalars_.push_back(datum);
}

void State::allocate_result(std::size_t port, Span extents, bool exact) {
  if (allocated.insert(plan.results[port].memory).second) host.add(step::AllocateResult{port, on_host(extents), exact});
}

void State::in_scope(const std::function<void()>& body) {
  const std::size_t registers = places.registers.size();
  const std::size_t mark = computed_scalars_.size();
  body();
  for (; computed_scalars_.size() > mark; computed_scalars_.pop_back()) places.scalars.erase(computed_scalars_.back());
  places.registers.truncate(registers);
}

}  // namespace kiln::plan

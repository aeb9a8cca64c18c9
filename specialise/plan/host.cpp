#include "specialise/plan/host.hpp"

#include <algorithm>

namespace kiln::plan {

using runtime::Register;
using runtime::Slot;
namespace step = runtime::step;

Host::Host(runtime::Plan& plan, Index typical_workers) : plan_(plan) {
  plan.workers = new_register();
  plan.literals = new_slot();
  typical_[plan.workers] = static_cast<ir::Bits>(typical_workers);
}

Register Host::new_register() {
  plan_.registers.push_back(0);
  return static_cast<Register>(plan_.registers.size() - 1);
}

Slot Host::new_slot() { return static_cast<Slot>(plan_.slot_count++); }

Register Host::constant(ir::Bits bits) {
  const auto [entry, is_new] = constants_.try_emplace(bits);
  if (is_new) {
    entry->second = new_register();
    plan_.registers.back() = known_[entry->second] = typical_[entry->second] = bits;
  }
  return entry->second;
}

std::optional<ir::Bits> Host::constant_in(Register place) const {
  const auto entry = known_.find(place);
  return entry == known_.end() ? std::nullopt : std::optional(entry->second);
}

Register Host::compute(Op op, ScalarType operand_type, ScalarType result_type, std::span<const Register> operands) {
  const auto value_from = [&](const std::map<Register, ir::Bits>& values) -> std::optional<ir::Bits> {
    ir::Operands bits = {};
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (!values.contains(operands[k])) return std::nullopt;
      bits.at(k) = values.at(operands[k]);
    }
    return ir::describe(op).evaluate(operand_type, result_type, bits);
  };
  if (const auto bits = value_from(known_)) return constant(*bits);
  step::Compute computation = {op, operand_type, result_type, new_register(), {}};
  std::ranges::copy(operands, computation.operands.begin());
  if (const auto bits = value_from(typical_)) typical_[computation.result] = *bits;
  add(computation);
  return computation.result;
}

Register Host::evaluate(const Graph& graph, Value value, Registers& registers, const Leaf& leaf) {
  for (Values pending = {value}; !pending.empty();) {
    const Value next = pending.back();
    const Node& node = graph[next];
    if (registers.find(next)) {
      pending.pop_back();
    } else if (const auto place = node.is<ir::Constant>() ? constant(node.as<ir::Constant>().bits) : leaf(next)) {
      registers.add(next, *place);
    } else {
      std::vector<Register> operands;
      for (const Value operand : node.operands) {
        if (const auto ready = registers.find(operand)) {
          operands.push_back(*ready);
        } else {
          pending.push_back(operand);
        }
      }
      if (operands.size() == node.operands.size()) {
        registers.add(next,
                      compute(node.as<ir::Apply>().op, graph.type_of(node.operands[0]), node.type.scalar, operands));
      }
    }
  }
  return registers.at(value);
}

void Host::allocate(Slot slot, Register count, std::size_t element_bytes, bool zeroed) {
  add(step::Allocate{slot, count, element_bytes, zeroed});
  lease(slot, count, element_bytes);
}

void Host::lease(Slot slot, Register count, std::size_t element_bytes) {
  const std::size_t bytes = typical_.contains(count) ? typical_.at(count) * element_bytes : 0;
  if (!typical_.contains(count)) plan_.scratch_varies = true;
  live_bytes_ += bytes;
  leases_[slot] = std::shared_ptr<void>(nullptr, [this, bytes](void* /*nothing*/) { live_bytes_ -= bytes; });
  plan_.scratch_bytes = std::max(plan_.scratch_bytes, live_bytes_);
}

void Host::reuse(Slot slot, Slot old, Register count, std::size_t element_bytes) {
  add(step::Reuse{{slot, count, element_bytes}, old});
  if (leases_[old].use_count() == 0) return lease(slot, count, element_bytes);
  leases_[slot] = leases_[old];
}

void Host::share(Slot to, Slot from) {
  add(step::Share{to, from});
  leases_[to] = leases_[from];
}

void Host::release(Slot slot) {
  add(step::Release{slot});
  leases_.erase(slot);
}

void Host::branch(Register condition, const std::function<void()>& yes, const std::function<void()>& no) {
  const std::size_t fork = plan_.steps.size();
  add(step::JumpUnless{condition});
  yes();
  const std::size_t skip = plan_.steps.size();
  if (no) add(step::Jump{});
  land<step::JumpUnless>(fork);
  if (!no) return;
  no();
  land<step::Jump>(skip);
}

void Host::loop(const std::function<Register()>& test, const std::function<void()>& body) {
  const std::size_t start = plan_.steps.size();
  branch(test(), [&] {
    body();
    add(step::Jump{start});
  });
}

}  // namespace kiln::plan

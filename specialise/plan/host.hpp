// Writes the steps of a plan, and follows what is known about registers and memory as it goes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "specialise/runtime/plan.hpp"
#include "staging/ir/graph.hpp"

namespace kiln::plan {

/// The registers that hold values of one graph at the current step.
class Registers {
 public:
  [[nodiscard]] std::optional<runtime::Register> find(Value value) const {
    const auto entry = places_.find(value);
    return entry == places_.end() ? std::nullopt : std::optional(entry->second);
  }

  [[nodiscard]] runtime::Register at(Value value) const { return places_.at(value); }

  void add(Value value, runtime::Register place) {
    if (places_.emplace(value, place).second) order_.push_back(value);
  }

  [[nodiscard]] std::size_t size() const { return order_.size(); }

  /// Forgets all but the first `count` that were added.
  void truncate(std::size_t count) {
    for (; order_.size() > count; order_.pop_back()) places_.erase(order_.back());
  }

 private:
  std::unordered_map<Value, runtime::Register> places_;
  Values order_;
};

class Host {
 public:
  Host(runtime::Plan& plan, Index typical_workers);

  runtime::Register new_register();
  runtime::Slot new_slot();
  runtime::Register constant(ir::Bits bits);

  void add(runtime::Step step) { plan_.steps.push_back(std::move(step)); }

  runtime::Register compute(Op op, ScalarType operand_type, ScalarType result_type,
                            std::span<const runtime::Register> operands);

  /// Gives the register of a value that the host does not compute from its operands; nothing for one that it does.
  using Leaf = std::function<std::optional<runtime::Register>(Value)>;

  /// Computes the constants and `Apply`s that are not in `registers` yet. It asks `leaf` first about all but constants.
  runtime::Register evaluate(const Graph& graph, Value value, Registers& registers, const Leaf& leaf);

  void allocate(runtime::Slot slot, runtime::Register count, std::size_t element_bytes, bool zeroed = false);
  /// The same, unless the slot can have the memory of `old`: see `step::Reuse`.
  void reuse(runtime::Slot slot, runtime::Slot old, runtime::Register count, std::size_t element_bytes);
  void share(runtime::Slot to, runtime::Slot from);
  void release(runtime::Slot slot);

  /// The steps that `yes` writes run if the condition holds, and else those of `no`.
  void branch(runtime::Register condition, const std::function<void()>& yes, const std::function<void()>& no = {});

  /// The steps that `test` writes run before each round, and give the register that says whether to go on.
  void loop(const std::function<runtime::Register()>& test, const std::function<void()>& body);

  /// The register's value, if the plan alone decides it.
  [[nodiscard]] std::optional<ir::Bits> constant_in(runtime::Register place) const;

 private:
  /// Counts memory as in use, for the report.
  void lease(runtime::Slot slot, runtime::Register count, std::size_t element_bytes);

  template <class Jump>
  void land(std::size_t jump) {
    std::get<Jump>(plan_.steps[jump]).target = plan_.steps.size();
  }

  runtime::Plan& plan_;
  std::map<ir::Bits, runtime::Register> constants_;
  std::map<runtime::Register, ir::Bits> known_;
  std::map<runtime::Register, ir::Bits> typical_;  ///< Also what follows from the typical count of workers.
  std::size_t live_bytes_ = 0;
  std::map<runtime::Slot, std::shared_ptr<void>> leases_;  ///< The last owner of one gives back its `live_bytes_`.
};

}  // namespace kiln::plan

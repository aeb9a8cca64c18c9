#include "specialise/runtime/host/shortcut.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "specialise/runtime/host/threads.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/float_mode.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::runtime {
namespace {

using detail::Operand;

// All that a shortcut needs lies on the stack.
constexpr std::size_t most_words = 256;
constexpr std::size_t most_ports = 16;
constexpr std::size_t scratch_bytes = 1024;

/// Whether an operand is memory of the host that holds no fault.
bool is_plain(const Operand& operand) {
  if (operand.storage == nullptr) return operand.data != nullptr;
  return operand.rank > 0 && operand.data != nullptr && operand.storage->device().is_host() &&
         !operand.storage->has_verdict();
}

/// Whether a result can be written straight to this output. Borrowed memory has rules of its own.
bool is_plain_output(const Operand& output) {
  if (output.new_extents != nullptr) return output.new_memory != nullptr;
  return is_plain(output) && (output.storage == nullptr || !output.storage->is_borrowed());
}

}  // namespace

/// One call. Each function that gives a `bool` says whether the call may go on.
class Shortcut::Attempt {
 public:
  Attempt(const Shortcut& shortcut, const Invocation& invocation)
      : shortcut_(shortcut), plan_(*shortcut.plan_), invocation_(invocation), slots_(plan_.registers.size()) {
    std::ranges::copy(plan_.registers, words_.begin());
    std::fill_n(words_.begin() + slots_, plan_.slot_count, 0);
  }

  bool run(const Loaded& loaded, Queue& queue) {
    at(plan_.workers) = available_threads();
    if (loaded.literals) point(plan_.literals, loaded.literals->address());
    if (!take_arguments() || !take_outputs()) return false;
    while (next_ < shortcut_.launch_) {
      if (!std::visit([&](const auto& step) { return perform(step); }, plan_.steps[next_++])) return false;
    }
    if (next_ != shortcut_.launch_ || unplaced_results_ != 0) return false;

    std::array<std::uint64_t, most_words> arguments;
    std::ranges::transform(shortcut_.arguments_, arguments.begin(), [&](std::size_t word) { return words_[word]; });
    const std::size_t entry = std::get<step::Launch>(plan_.steps[next_]).entry;
    loaded.module->run_one({entry, 1, 0, {arguments.data(), shortcut_.arguments_.size()}}, queue);
    give_scalars();
    return true;
  }

 private:
  std::uint64_t& at(Register name) { return words_[static_cast<std::size_t>(name)]; }
  std::uint64_t& at(Slot name) { return words_[slots_ + static_cast<std::size_t>(name)]; }
  void point(Slot slot, const void* address) { at(slot) = reinterpret_cast<std::uintptr_t>(address); }

  bool take_arguments() {
    auto scalar = shortcut_.scalar_parameters_.begin();
    std::size_t port = 0;
    for (const Operand& argument : invocation_.arguments) {
      if (!is_plain(argument)) return false;
      if (argument.rank == 0) {
        for (const auto [type, offset] : argument.layout->fields) {
          at(*scalar++) = ir::load_scalar(type, argument.data + offset);
        }
        continue;
      }
      while (plan_.signature.parameters[port].rank == 0) arrays_[port++] = nullptr;
      const ParameterBinding& binding = plan_.parameters[port];
      if (!fits(argument.shape(), binding.sizes)) return false;
      for (std::size_t axis = 0; axis < binding.extents.size(); ++axis)
        at(binding.extents[axis]) = argument.extents[axis];
      point(binding.memory, argument.data);
      arrays_[port++] = &argument;
    }
    array_ports_ = port;
    return true;
  }

  bool take_outputs() {
    std::size_t port = 0;
    for (const Operand& output : invocation_.outputs) {
      if (!is_plain_output(output)) return false;
      if (output.rank == 0) continue;
      while (plan_.signature.results[port].rank == 0) ++port;
      outputs_[port++] = &output;
      ++unplaced_results_;
    }
    return true;
  }

  /// Whether writing to an output would spoil an argument before it is read. See `ResultBinding::may_replace`.
  [[nodiscard]] bool spoils_argument(const Operand& output, const std::vector<std::size_t>& may_replace) const {
    for (std::size_t port = 0; port < array_ports_; ++port) {
      if (arrays_[port] == nullptr || !overlap(*arrays_[port], output)) continue;
      if (arrays_[port]->data != output.data || std::ranges::count(may_replace, port) == 0) return true;
    }
    return false;
  }

  bool perform(const step::AllocateResult& step) {
    const ResultBinding& binding = plan_.results[step.port];
    const Operand& output = *outputs_[step.port];
    if (!step.exact || at(binding.memory) != 0) return false;
    --unplaced_results_;
    if (output.new_extents != nullptr) {
      std::ranges::transform(step.extents, output.new_extents, [&](Register name) { return Index(at(name)); });
      const std::span<const Index> shape(output.new_extents, step.extents.size());
      *output.new_memory = detail::HostMemory(detail::count_bytes("call", shape, output.layout->stride));
      point(binding.memory, output.new_memory->data());
      return true;
    }
    point(binding.memory, output.data);
    return std::ranges::equal(step.extents, output.shape(), {}, [&](Register name) { return Index(at(name)); }) &&
           !spoils_argument(output, binding.may_replace);
  }

  /// Such as the cell in which a fold leaves its result.
  bool perform(const step::Allocate& step) {
    if (at(step.count) > scratch_bytes) return false;
    const std::size_t bytes = (at(step.count) * step.element_bytes / 64 + 1) * 64;
    if (bytes > scratch_bytes - scratch_used_) return false;
    if (step.zeroed) std::memset(&scratch_[scratch_used_], 0, bytes);
    point(step.slot, &scratch_[scratch_used_]);
    scratch_used_ += bytes;
    return true;
  }

  bool perform(const step::Compute& step) {
    const auto& [a, b, c] = step.operands;
    at(step.result) = ir::describe(step.op).evaluate(step.operand_type, step.result_type, {at(a), at(b), at(c)});
    return true;
  }

  bool perform(const step::Copy& step) {
    at(step.to) = at(step.from);
    return true;
  }

  /// Before the launch, no scalar is anywhere but in its register.
  bool perform(const step::Fetch& step) { return at(step.cell.memory) == 0; }

  bool perform(const step::Jump& step) {
    next_ = step.target;
    return true;
  }

  bool perform(const step::JumpUnless& step) {
    if (at(step.condition) == 0) next_ = step.target;
    return true;
  }

  /// Any other step is the executor's business.
  static bool perform(const auto& /*step*/) { return false; }

  void give_scalars() {
    auto cell = shortcut_.scalar_results_.begin();
    for (const Operand& output : invocation_.outputs) {
      if (output.rank > 0) continue;
      for (const auto [type, offset] : output.layout->fields) {
        const auto* const address = reinterpret_cast<const std::byte*>(at(cell->memory));
        ir::store_scalar(type, address != nullptr ? ir::load_scalar(type, address) : at(cell->value),
                         output.data + offset);
        ++cell;
      }
    }
  }

  ir::DefaultFloatMode float_mode_;
  const Shortcut& shortcut_;
  const Plan& plan_;
  const Invocation& invocation_;
  std::size_t slots_;  ///< Where they start among the words.
  std::size_t next_ = 0;
  std::size_t array_ports_ = 0;  ///< One more than the last array parameter's port.
  std::size_t unplaced_results_ = 0;
  std::size_t scratch_used_ = 0;

  // These are filled only as far as they are used.
  std::array<std::uint64_t, most_words> words_;     ///< The registers, and then the address in each slot.
  std::array<const Operand*, most_ports> arrays_;   ///< By parameter port; null for elements.
  std::array<const Operand*, most_ports> outputs_;  ///< By result port, for arrays.
  alignas(64) std::array<std::byte, scratch_bytes> scratch_;
};

std::optional<Shortcut> Shortcut::of(const Plan& plan) {
  const auto is_launch = [](const Step& step) { return std::holds_alternative<step::Launch>(step); };
  const auto is_release = [](const Step& step) { return std::holds_alternative<step::Release>(step); };
  const auto launch = std::ranges::find_if(plan.steps, is_launch);
  if (launch == plan.steps.end() || !std::all_of(launch + 1, plan.steps.end(), is_release)) return std::nullopt;

  Shortcut shortcut;
  shortcut.plan_ = &plan;
  shortcut.launch_ = launch - plan.steps.begin();
  for (const step::LaunchArgument& argument : std::get<step::Launch>(*launch).arguments) {
    if (const auto* name = std::get_if<Register>(&argument)) {
      shortcut.arguments_.push_back(static_cast<std::size_t>(*name));
    } else if (const auto* slot = std::get_if<Slot>(&argument)) {
      shortcut.arguments_.push_back(plan.registers.size() + static_cast<std::size_t>(*slot));
    } else {
      return std::nullopt;
    }
  }
  if (std::max(plan.registers.size() + plan.slot_count, shortcut.arguments_.size()) > most_words ||
      std::max(plan.parameters.size(), plan.results.size()) > most_ports) {
    return std::nullopt;
  }
  for (const ParameterBinding& binding : plan.parameters) {
    for (const Cell& cell : binding.fields) shortcut.scalar_parameters_.push_back(cell.value);
  }
  for (const ResultBinding& binding : plan.results) {
    shortcut.scalar_results_.insert(shortcut.scalar_results_.end(), binding.fields.begin(), binding.fields.end());
  }
  return shortcut;
}

bool Shortcut::call(const Loaded& loaded, const Invocation& invocation, Queue& queue) const {
  return Attempt(*this, invocation).run(loaded, queue);
}

}  // namespace kiln::runtime

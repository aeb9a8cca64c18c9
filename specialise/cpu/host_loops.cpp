#include "specialise/cpu/host_loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "specialise/emit/expression.hpp"
#include "specialise/emit/text.hpp"

namespace kiln::cpu {
namespace {

namespace step = runtime::step;
using runtime::Register;
using runtime::Slot;

class LoopWriter {
 public:
  LoopWriter(const runtime::Plan& plan, const ConstantIn& constant_in, const runtime::CompiledLoop& loop)
      : plan_(plan), constant_in_(constant_in), loop_(loop), entrances_{loop.begin} {
    for (std::size_t k = loop.begin; k < loop.end; ++k) {
      if (const auto* jump = std::get_if<step::Jump>(&plan.steps[k])) targets_.insert(jump->target);
      if (const auto* jump = std::get_if<step::JumpUnless>(&plan.steps[k])) targets_.insert(jump->target);
    }
  }

  std::string function(std::string_view name) {
    std::string body;
    for (at_ = loop_.begin; at_ < loop_.end; ++at_) {
      if (entrances_.contains(at_) || targets_.contains(at_)) body += fmt::format("step{}:\n", at_);
      const std::string code = std::visit([&](const auto& kind) { return spell(kind); }, plan_.steps[at_]);
      body += fmt::format("  {}\n", done_early_.contains(at_) ? ";" : code);
    }
    std::string cases;
    for (const std::size_t k : entrances_) cases += fmt::format("    case {0}: goto step{0};\n", k);
    return fmt::format(
        "\nKILN_ENTRY void {name}(const Host* host, const u64* words) {{\n"
        "  LoopState& state = *unpack<LoopState*>(words[0]);\n"
        "  u64* const __restrict__ r = state.registers;\n"
        "  Slot* const __restrict__ s = state.slots;\n"
        "  const auto ledger = state.ledger;\n"
        "  const Faults* const faults = state.faults;\n"
        "  const auto leave_at = [&](u64 step) {{ state.next = step; }};\n"
        "  switch (state.next) {{\n{cases}    default: return;\n  }}\n"
        "{body}step{end}:\n  leave_at({end});\n}}\n",
        fmt::arg("name", name), fmt::arg("cases", cases), fmt::arg("body", body), fmt::arg("end", loop_.end));
  }

 private:
  /// The statement that hands the present step to the executor.
  std::string hand_over() {
    entrances_.insert(at_ + 1);
    return fmt::format("return leave_at({});", at_);
  }

  [[nodiscard]] std::string word(Register name) const {
    const std::optional<ir::Bits> known = constant_in_(name);
    return known ? fmt::format("{}ULL", *known) : fmt::format("r[{}]", static_cast<std::size_t>(name));
  }

  static std::string slot(Slot name) { return fmt::format("s[{}]", static_cast<std::size_t>(name)); }
  static std::string word(Slot name) { return fmt::format("u64({}.address)", slot(name)); }
  static std::string word(step::Faults /*faults*/) { return "u64(faults)"; }

  std::string spell(const step::Compute& step) {
    const ir::Operation& operation = ir::describe(step.op);
    if (operation.approximate) return hand_over();  // The host's library and the kernels' round differently.
    Graph scratch;
    Node node = {ir::Apply{step.op}, {step.result_type}};
    std::vector<emit::Operand> operands;
    for (int k = 0; k < operation.arity; ++k) {
      ScalarType type = step.operand_type;
      if (k > 0 && operation.form == ir::Form::counted) type = ScalarType::i64;
      if (k > 0 && operation.form == ir::Form::choice) type = step.result_type;
      node.operands.push_back(scratch.variable(type));
      operands.push_back({fmt::format("unpack<{}>({})", ir::name_of(type), word(step.operands.at(k))), type});
    }
    return fmt::format("{} = to_word<{}>({});", word(step.result), ir::name_of(step.result_type),
                       emit::expression(scratch, node, operands, step.result_type));
  }

  std::string spell(const step::Copy& step) { return fmt::format("{} = {};", word(step.to), word(step.from)); }

  std::string spell(const step::Fetch& step) {
    // Any byte but 0 is true.
    const std::string_view stored = step.type == ScalarType::boolean ? "u8" : ir::name_of(step.type);
    return fmt::format(
        "if ({0}.address != nullptr) {{ if (faults != nullptr && faults->site != 0) {1} {2} = "
        "to_word<{3}>(*reinterpret_cast<{4}*>({0}.address)); }}",
        slot(step.cell.memory), hand_over(), word(step.cell.value), ir::name_of(step.type), stored);
  }

  std::string spell(const step::Allocate& step) {
    if (step.zeroed) return hand_over();
    return fmt::format("if (!allocate(ledger, {}, {}, {})) {}", slot(step.slot), word(step.count), step.element_bytes,
                       hand_over());
  }

  std::string spell(const step::Reuse& step) {
    return fmt::format("if (ledger.has_one_slot({0})) ledger.assign({1}, {0}); else {2}", slot(step.old),
                       slot(step.otherwise.slot), spell(step.otherwise));
  }

  std::string spell(const step::Differ& step) {
    return fmt::format("{} = {} != {};", word(step.result), word(step.first), word(step.second));
  }

  /// If the old slot is about to be released, its memory moves, and the count of its slots need not change.
  std::string spell(const step::Share& step) {
    for (std::size_t k = at_ + 1; k < loop_.end && !targets_.contains(k) && step.to != step.from; ++k) {
      const auto* release = std::get_if<step::Release>(&plan_.steps[k]);
      const auto* share = std::get_if<step::Share>(&plan_.steps[k]);
      if (release != nullptr && release->slot == step.from && done_early_.insert(k).second)
        return fmt::format("ledger.move({}, {});", slot(step.to), slot(step.from));
      const bool leaves_it_alone = share != nullptr
                                       ? share->to != step.from && share->from != step.from
                                       : release != nullptr || std::holds_alternative<step::Copy>(plan_.steps[k]);
      if (!leaves_it_alone) break;
    }
    return fmt::format("ledger.assign({}, {});", slot(step.to), slot(step.from));
  }

  static std::string spell(const step::Release& step) {
    return fmt::format("ledger.assign({}, {{}});", slot(step.slot));
  }

  std::string spell(const step::Launch& step) {
    const auto is_record = [](const step::LaunchArgument& x) { return std::holds_alternative<step::Faults>(x); };
    const auto words = each(step.arguments, [&](const step::LaunchArgument& argument) {
      return std::visit([&](auto source) { return word(source); }, argument);
    });
    // The first launch that can report makes the fault record.
    return fmt::format(
        "{{ {}const u64 arguments[] = {{{}}}; {}(host, arguments); }}",
        std::ranges::any_of(step.arguments, is_record) ? fmt::format("if (faults == nullptr) {} ", hand_over()) : "",
        emit::listed(words), plan_.entries[step.entry].symbol);
  }

  static std::string spell(const step::Jump& step) { return fmt::format("goto step{};", step.target); }

  std::string spell(const step::JumpUnless& step) {
    return fmt::format("if ({} == 0) goto step{};", word(step.condition), step.target);
  }

  std::string spell(ir::AnyOf<step::Raise, step::AllocateResult, step::Lend, step::Print, step::CallLibrary,
                              step::RunAhead> /*rare*/) {
    return hand_over();
  }

  const runtime::Plan& plan_;
  const ConstantIn& constant_in_;
  runtime::CompiledLoop loop_;
  std::size_t at_ = 0;
  std::set<std::size_t> entrances_;   ///< The steps at which the executor may call the function.
  std::set<std::size_t> targets_;     ///< Of jumps.
  std::set<std::size_t> done_early_;  ///< The releases that a move has done.
};

/// Whether each round makes an array so large that the executor's time is nothing beside it.
bool has_large_steps(const runtime::Plan& plan, const ConstantIn& constant_in, const runtime::CompiledLoop& loop) {
  constexpr ir::Bits large = 1 << 18;
  bool is_large = false;
  for (std::size_t k = loop.begin; k + 1 < loop.end; ++k) {
    const auto* jump = std::get_if<step::Jump>(&plan.steps[k]);
    if (jump != nullptr && jump->target <= k) return false;
    const auto* allocation = std::get_if<step::Allocate>(&plan.steps[k]);
    is_large = is_large || (allocation != nullptr && constant_in(allocation->count).value_or(0) >= large);
  }
  return is_large;
}

/// The user's line of the loop's first kernel, if it has one.
std::string origin_of(const runtime::Plan& plan, const runtime::CompiledLoop& loop) {
  for (std::size_t k = loop.begin; k < loop.end; ++k) {
    if (const auto* launch = std::get_if<step::Launch>(&plan.steps[k])) return plan.entries[launch->entry].origin;
  }
  return {};
}

}  // namespace

std::string compile_loops(runtime::Plan& plan, const ConstantIn& constant_in, Index most_steps,
                          const std::string& stem) {
  std::string code;
  // A loop ends in a jump back to its start. Going from the last step to the first, the outer loops are met first.
  for (std::size_t end = plan.steps.size(); end > 0;) {
    const auto* jump = std::get_if<step::Jump>(&plan.steps[end - 1]);
    const runtime::CompiledLoop loop = {jump != nullptr ? jump->target : end, end, plan.entries.size()};
    if (loop.begin >= end || static_cast<Index>(end - loop.begin) > most_steps ||
        has_large_steps(plan, constant_in, loop)) {
      --end;
      continue;
    }
    plan.entries.push_back({fmt::format("{}_{}", stem, plan.loops.size()), origin_of(plan, loop)});
    plan.loops.insert(plan.loops.begin(), loop);
    code += LoopWriter(plan, constant_in, loop).function(plan.entries.back().symbol);
    end = loop.begin;
  }
  return code;
}

}  // namespace kiln::cpu

#include "specialise/runtime/executor.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "specialise/runtime/arena.hpp"
#include "specialise/runtime/libraries/library.hpp"
#include "specialise/runtime/lookahead.hpp"
#include "specialise/runtime/profile.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::runtime {
namespace {

/// The most commands that a GPU's work is held back for, so that they can be replayed as one.
constexpr std::size_t batch_limit = 64;

/// What the function of a `CompiledLoop` works on.
struct LoopState {
  ir::Bits* registers;
  Memory* slots;
  Ledger<std::byte> ledger;
  std::uint64_t faults;  ///< The address of the call's `FaultRecord`, or 0 while it has none.
  std::size_t next;      ///< The step at which the function starts, and then that at which it has stopped.
};

class Executor {
 public:
  Executor(const std::shared_ptr<const Plan>& plan, const Loaded& loaded, Call& call)
      : shared_plan_(plan),
        plan_(*plan),
        loaded_(loaded),
        call_(call),
        queue_(call.queue()),
        on_host_(queue_.device().is_host()),
        registers_(plan_.registers.begin(), plan_.registers.end()),
        slots_(plan_.slot_count),
        arena_(queue_) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() {
    if (!arena_.is_empty()) queue_.seal();  // Before the blocks go back to the pool.
  }

  void run() {
    check_shapes();
    take_arguments();
    // A profile shows each kernel, so then the executor takes all steps itself.
    const bool takes_all = plan_.loops.empty() || profile::enabled();
    while (next_ < plan_.steps.size()) {
      if (!takes_all) run_compiled_steps();
      if (next_ < plan_.steps.size()) take_step();
    }
    flush();
    give_results();
    call_.finish();
  }

 private:
  void take_step() {
    const Step& step = plan_.steps[next_++];
    if (ahead_ && ahead_->must_look_before(step) && has_overshot()) return;
    std::visit([&](const auto& kind) { perform(kind); }, step);
  }

  /// If the next step lies in a compiled loop, goes on to the first step that the loop's function does not take.
  void run_compiled_steps() {
    const auto loop = std::ranges::upper_bound(plan_.loops, next_, {}, &CompiledLoop::end);
    if (loop == plan_.loops.end() || next_ < loop->begin) return;
    const std::uint64_t faults = call_.has_fault_record() ? word_of(step::Faults{}) : 0;
    LoopState state = {registers_.data(), slots_.data(), arena_.ledger(), faults, next_};
    enqueue({loop->entry, 1, 0, std::array<std::uint64_t, 1>{reinterpret_cast<std::uintptr_t>(&state)}});
    next_ = state.next;
  }

  ir::Bits& at(Register name) { return registers_[static_cast<std::size_t>(name)]; }
  Memory& at(Slot name) { return slots_[static_cast<std::size_t>(name)]; }

  Few<Index, ir::max_details> values_of(const std::vector<Register>& names) {
    Few<Index, ir::max_details> values;
    for (const Register name : names) values.push_back(static_cast<Index>(at(name)));
    return values;
  }

  template <class T, std::size_t N>
  static std::span<const T> span_of(const Few<T, N>& values) {
    return {values.data(), values.size()};
  }

  void check_shapes() {
    for (std::size_t port = 0; port < plan_.parameters.size(); ++port) {
      const ParameterBinding& binding = plan_.parameters[port];
      if (plan_.signature.parameters[port].rank == 0) continue;
      const std::span<const Index> shape = call_.shape(port, binding.sizes);
      for (std::size_t axis = 0; axis < binding.extents.size(); ++axis) at(binding.extents[axis]) = shape[axis];
    }
    for (std::size_t port = 0; port < plan_.results.size(); ++port) {
      if (plan_.signature.results[port].rank > 0) call_.check_output(port, plan_.results[port].sizes);
    }
  }

  void take_arguments() {
    at(plan_.workers) = queue_.device().workers();
    if (loaded_.literals) {
      loaded_.literals->read_on(queue_);
      at(plan_.literals).address = loaded_.literals->address();
    }
    auto scalar = call_.scalars().begin();
    for (std::size_t port = 0; port < plan_.parameters.size(); ++port) {
      const ParameterBinding& binding = plan_.parameters[port];
      if (plan_.signature.parameters[port].rank > 0) at(binding.memory).address = call_.array(port);
      for (const Cell& cell : binding.fields) {
        at(cell.value) = scalar->bits;
        if (scalar->address != nullptr) at(cell.memory).address = scalar->address;
        ++scalar;
      }
    }
  }

  void give_results() {
    for (std::size_t port = 0; port < plan_.results.size(); ++port) {
      const ResultBinding& binding = plan_.results[port];
      if (plan_.signature.results[port].rank > 0) {
        call_.give_array(port, at(binding.memory).address, span_of(values_of(binding.extents)));
      }
      for (const Cell& cell : binding.fields) call_.give_scalar({at(cell.value), at(cell.memory).address});
    }
  }

  void enqueue(const Batch::Command& command) {
    if (on_host_) {
      loaded_.module->run_one(command, queue_);
      return;
    }
    batch_.add(command);
    if (batch_.size() == batch_limit) flush();
  }

  void flush() {
    if (batch_.size() == 0) return;
    loaded_.module->run(batch_, queue_);
    batch_.reset();
  }

  void clear(std::byte* address, std::size_t bytes) {
    if (bytes > 0) enqueue({Batch::clear, 0, 0, std::array<std::uint64_t, 2>{word_of(address), bytes}});
  }

  /// Waits for the device. If a loop that the host has run ahead in has ended, this goes back to that end.
  bool has_overshot() {
    flush();
    const std::optional<std::size_t> end = ahead_->look(call_);
    next_ = end.value_or(next_);
    return end.has_value();
  }

  Memory allocate(std::size_t bytes, bool zeroed = false) {
    const bool apart = zeroed && ahead_;  // See lookahead.hpp.
    if (const Memory reused = arena_.reuse(bytes, apart); reused.address != nullptr) return reused;
    if (arena_.is_hoarding()) {
      flush();
      queue_.seal();
      arena_.give_back_idle();
    }
    return arena_.allocate(bytes, apart);
  }

  static std::uint64_t word_of(const std::byte* address) { return reinterpret_cast<std::uintptr_t>(address); }
  std::uint64_t word_of(Register name) { return at(name); }
  std::uint64_t word_of(Slot name) { return word_of(at(name).address); }
  std::uint64_t word_of(step::Faults /*faults*/) {
    const bool is_new = !call_.has_fault_record();
    std::byte* const record = call_.fault_record(shared_plan_);
    if (is_new) clear(record, sizeof(FaultRecord));
    return word_of(record);
  }

  void perform(const step::Compute& step) {
    const auto& [a, b, c] = step.operands;
    at(step.result) = ir::describe(step.op).evaluate(step.operand_type, step.result_type, {at(a), at(b), at(c)});
  }

  void perform(const step::Copy& step) { at(step.to) = at(step.from); }

  void perform(const step::Fetch& step) {
    const std::byte* const address = at(step.cell.memory).address;
    if (address == nullptr) return;
    flush();
    std::array<std::byte, sizeof(ir::Bits)> stored = {};
    call_.fetch(std::array{Transfer{stored.data(), address, ir::size_of(step.type)}});
    at(step.cell.value) = ir::load_scalar(step.type, stored.data());
  }

  void perform(const step::Raise& step) { ir::raise(plan_.sites.at(at(step.site)), span_of(values_of(step.details))); }

  void perform(const step::Allocate& step) {
    const std::size_t bytes = checked_bytes(static_cast<Index>(at(step.count)), step.element_bytes);
    const Memory memory = allocate(bytes, step.zeroed);
    arena_.assign(at(step.slot), memory);
    if (step.zeroed) clear(memory.address, bytes);
  }

  void perform(const step::AllocateResult& step) {
    const ResultBinding& binding = plan_.results[step.port];
    arena_.assign(at(binding.memory), {call_.allocate_result(step.port, span_of(values_of(step.extents)), step.exact,
                                                             binding.may_replace)});
  }

  void perform(const step::Lend& step) { arena_.assign(at(step.to), arena_.borrow(at(step.result).address)); }

  void perform(const step::Reuse& step) {
    if (!arena_.has_one_slot(at(step.old))) return perform(step.otherwise);
    arena_.assign(at(step.otherwise.slot), at(step.old));
  }

  void perform(const step::Differ& step) {
    at(step.result) = at(step.first).address != at(step.second).address ? 1 : 0;
  }

  void perform(const step::Print& step) {
    ir::print_line(plan_.sites[step.site], span_of(values_of(step.details)), static_cast<Index>(at(step.earlier)));
  }

  void perform(const step::Share& step) { arena_.assign(at(step.to), at(step.from)); }

  void perform(const step::Release& step) { arena_.assign(at(step.slot), {}); }

  void perform(const step::Launch& step) {
    const std::uint64_t blocks = on_host_ ? 1 : at(step.blocks);
    if (blocks == 0) return;
    if (ahead_) ahead_->note_launch();
    Few<std::uint64_t, 32> words;
    for (const auto& argument : step.arguments) {
      words.push_back(std::visit([&](auto source) { return word_of(source); }, argument));
    }
    if (!step.indirect) {
      enqueue({step.entry, blocks, step.threads, span_of(words)});
      return;
    }
    Memory table;
    arena_.assign(table, allocate(span_of(words).size_bytes()));
    flush();
    queue_.upload({table.address, words.data(), span_of(words).size_bytes()});
    enqueue({step.entry, blocks, step.threads, std::array{word_of(table.address)}});
    arena_.assign(table, {});
  }

  void perform(const step::CallLibrary& step) {
    std::deque<Few<Index, ir::max_details>> shapes;
    std::deque<std::vector<std::byte>> elements;
    const auto describe = [&](const step::LibraryOperand& operand) -> LibraryArray {
      if (operand.layout.rank > 0) {
        auto& shape = shapes.emplace_back();
        for (const Register extent : operand.values) shape.push_back(static_cast<Index>(at(extent)));
        return {at(operand.memory).address, span_of(shape)};
      }
      std::byte* const element = elements.emplace_back(operand.layout.stride).data();
      for (auto value = operand.values.begin(); const auto [type, offset] : operand.layout.fields) {
        ir::store_scalar(type, at(*value++), element + offset);
      }
      return {element, {}};
    };
    Few<LibraryArray> arguments;
    Few<LibraryArray> results;
    std::ranges::transform(step.arguments, std::back_inserter(arguments), describe);
    std::ranges::transform(step.results, std::back_inserter(results), describe);
    flush();
    step.library->launch(queue_, span_of(arguments), span_of(results));
  }

  void perform(const step::RunAhead& step) {
    if (at(step.condition.memory).address == nullptr) return;
    if (!ahead_)
      ahead_.emplace(std::span(registers_.data(), registers_.size()), std::span(slots_.data(), slots_.size()), arena_);
    if (std::byte* const marker = ahead_->take_stale_marker()) clear(marker, sizeof(Lookahead::Marker));
    if (!ahead_->begin_step(step, next_)) has_overshot();
  }

  void perform(const step::Jump& step) { next_ = step.target; }

  void perform(const step::JumpUnless& step) {
    if (at(step.condition) == 0) next_ = step.target;
  }

  const std::shared_ptr<const Plan>& shared_plan_;
  const Plan& plan_;
  const Loaded& loaded_;
  Call& call_;
  Queue& queue_;
  bool on_host_;
  std::size_t next_ = 0;
  Few<ir::Bits, 128> registers_;
  Few<Memory, 32> slots_;
  Arena arena_;
  Batch batch_;
  std::optional<Lookahead> ahead_;  ///< From the first `RunAhead` on.
};

}  // namespace

void execute(const std::shared_ptr<const Plan>& plan, const Loaded& loaded, Call& call) {
  Executor(plan, loaded, call).run();
}

}  // namespace kiln::runtime

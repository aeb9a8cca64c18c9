// Lets the host launch the steps of a `while_loop` without waiting for the GPU to say whether there is another.
//
// The host supposes that the loop goes on, and notes its registers and slots at the start of each step. Each kernel
// first passes a *gate* (cuda/prelude/gate.cuh): it returns at once if its step's condition is false, or an earlier one
// was. The first kernel to find that writes its step's number to the *marker*. Now and then the host *looks*: it waits,
// and reads the marker. If the loop has ended, the host goes back to what it noted for that step:
//
//   step           1   2   3   4   5   6   7   8
//   on the GPU     runs    runs    runs    idle        the marker says 7
//   the host       looks       looks           looks, and takes up the slots that it had before step 7
//
// The distance between two looks doubles, up to a limit. So a loop never has more idle steps than real ones.
//
// Going back is right because an idle step changes nothing. Its kernels write nothing. It does clear their workspaces,
// so those are kept apart from all other memory. And before it would do anything else that could be noticed, such as to
// raise an error, call a library or take new memory, the host looks.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "specialise/runtime/arena.hpp"
#include "specialise/runtime/call.hpp"

namespace kiln::runtime {

class Lookahead {
 public:
  /// The first step that did not run, counted from 1 since the last look. It is 0 while the loop goes on.
  using Marker = std::uint32_t;

  Lookahead(std::span<ir::Bits> registers, std::span<Memory> slots, Arena& arena);

  /// The marker's address if it must be cleared before the next step, and else null.
  std::byte* take_stale_marker();

  /// Supposes that the loop goes on with the plan's step `next`. False if it is time to look.
  bool begin_step(const step::RunAhead& loop, std::size_t next);

  void note_launch() { has_launched_ = true; }

  /// Whether the host must know that the loop still runs before it performs this.
  bool must_look_before(const Step& step);

  /// All launches must have been issued. If the loop has ended, this restores the registers and slots of that moment,
  /// with a false condition, and gives the position in the plan from which to go on.
  std::optional<std::size_t> look(Call& call);

 private:
  [[nodiscard]] ir::Bits& at(Register name) const { return registers_[static_cast<std::size_t>(name)]; }
  [[nodiscard]] Memory& at(Slot name) const { return slots_[static_cast<std::size_t>(name)]; }
  [[nodiscard]] bool takes_new_memory(const step::Allocate& step) const;
  void go_back_to(std::size_t step);

  std::span<ir::Bits> registers_;
  std::span<Memory> slots_;
  Arena& arena_;
  Memory marker_;
  bool is_marker_stale_ = true;

  // What has happened since the last look.
  const step::RunAhead* loop_ = nullptr;
  std::size_t start_ = 0;                  ///< Where in the plan the loop tests its condition.
  std::size_t steps_ = 0;                  ///< Those that may not have run.
  std::vector<ir::Bits> noted_registers_;  ///< All of them for each of those steps, like the next.
  std::vector<Memory> noted_slots_;
  Memory condition_;           ///< That of the latest step, held until the next step.
  bool has_launched_ = false;  ///< Whether a kernel of that step has been sent through its gate.
  std::size_t jumps_ = 0;
};

}  // namespace kiln::runtime

#include "specialise/runtime/lookahead.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace kiln::runtime {
namespace {

/// A step that would never have run may hold an inner loop of any length. So the host looks after this many jumps.
constexpr std::size_t most_jumps = 4096;

template <class... Kinds>
bool holds_any_of(const Step& step) {
  return (std::holds_alternative<Kinds>(step) || ...);
}

ir::Bits address_bits(const Memory& memory) { return reinterpret_cast<std::uintptr_t>(memory.address); }

}  // namespace

Lookahead::Lookahead(std::span<ir::Bits> registers, std::span<Memory> slots, Arena& arena)
    : registers_(registers), slots_(slots), arena_(arena) {
  arena_.assign(marker_, arena_.allocate(sizeof(Marker), false));
}

std::byte* Lookahead::take_stale_marker() { return std::exchange(is_marker_stale_, false) ? marker_.address : nullptr; }

bool Lookahead::begin_step(const step::RunAhead& loop, std::size_t next) {
  loop_ = &loop;
  start_ = next;
  noted_registers_.insert(noted_registers_.end(), registers_.begin(), registers_.end());
  noted_slots_.insert(noted_slots_.end(), slots_.begin(), slots_.end());
  arena_.assign(condition_, at(loop.condition.memory));
  has_launched_ = false;
  at(loop.condition.value) = 1;
  at(loop.gate.marker) = address_bits(marker_);
  at(loop.gate.condition) = address_bits(condition_);
  at(loop.gate.step) = ++steps_;
  return steps_ <= std::min<std::size_t>(++at(loop.steps) / 2, loop.most_steps);
}

bool Lookahead::takes_new_memory(const step::Allocate& step) const {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(at(step.count), step.element_bytes, &bytes) || !arena_.can_reuse(bytes, step.zeroed);
}

bool Lookahead::must_look_before(const Step& step) {
  if (steps_ == 0) return false;
  if (const auto* loop = std::get_if<step::RunAhead>(&step)) {
    // Only a kernel carries a false condition over to the marker, so a step without one cannot be left behind.
    return loop != loop_ || at(loop->condition.memory).address == nullptr || !has_launched_;
  }
  if (const auto* allocate = std::get_if<step::Allocate>(&step)) return takes_new_memory(*allocate);
  if (const auto* reuse = std::get_if<step::Reuse>(&step))
    return !arena_.has_one_slot(at(reuse->old)) && takes_new_memory(reuse->otherwise);
  if (const auto* fetch = std::get_if<step::Fetch>(&step)) return at(fetch->cell.memory).address != nullptr;
  // Arguments that lie in memory are uploaded whatever the gate says.
  if (const auto* launch = std::get_if<step::Launch>(&step)) return launch->indirect;
  if (std::holds_alternative<step::Jump>(step)) return ++jumps_ > most_jumps;
  return !holds_any_of<step::Compute, step::Copy, step::Differ, step::Share, step::Release, step::JumpUnless>(step);
}

void Lookahead::go_back_to(std::size_t step) {
  std::copy_n(noted_registers_.begin() + step * registers_.size(), registers_.size(), registers_.begin());
  for (std::size_t k = 0; k < slots_.size(); ++k) arena_.assign(slots_[k], noted_slots_[step * slots_.size() + k]);
  at(loop_->condition.value) = 0;
  is_marker_stale_ = true;
}

std::optional<std::size_t> Lookahead::look(Call& call) {
  Marker marker = 0;
  std::uint8_t goes_on = 0;
  call.fetch(std::array{Transfer{&marker, marker_.address, sizeof marker},
                        Transfer{&goes_on, condition_.address, sizeof goes_on}});
  const bool has_ended = marker != 0 || goes_on == 0;
  if (has_ended) go_back_to((marker != 0 ? marker : steps_) - 1);
  // What is left of the present step is sure to run, and so needs no gate.
  at(loop_->gate.marker) = at(loop_->gate.condition) = at(loop_->gate.step) = 0;
  noted_registers_.clear();
  noted_slots_.clear();
  steps_ = jumps_ = 0;
  return has_ended ? std::optional(start_) : std::nullopt;
}

}  // namespace kiln::runtime

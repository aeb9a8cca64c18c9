#include "tests/simt/shared_memory.hpp"

#include <algorithm>

namespace kiln::simt {
namespace {

constexpr std::size_t most_static_bytes = 48 * 1024;

bool same_warp(const Moment& a, const Moment& b) { return a.thread / 32 == b.thread / 32; }

}  // namespace

bool SharedMemory::Uses::race_with(const Moment& now) const {
  if (last.barrier != now.barrier) return false;
  if (several_warps || !same_warp(last, now)) return true;
  return last.warp_barrier == now.warp_barrier && (several_threads || last.thread != now.thread);
}

void SharedMemory::Uses::add(const Moment& now) {
  const bool concurrent = last.barrier == now.barrier;
  several_warps = concurrent && (several_warps || !same_warp(last, now));
  several_threads =
      concurrent && last.warp_barrier == now.warp_barrier && (several_threads || last.thread != now.thread);
  last = now;
}

void SharedMemory::reset(std::span<char> variables, std::uint64_t barrier) {
  variables_ = variables;
  first_barrier_ = barrier;
  history_.resize(std::max(history_.size(), variables.size()));
  bytes_written_ = 0;
  written_begin_ = written_end_ = 0;
  saved_.clear();
}

void SharedMemory::save() { saved_.assign(variables_.data() + written_begin_, variables_.data() + written_end_); }

void SharedMemory::restore() { std::ranges::copy(saved_, variables_.data() + written_begin_); }

std::string_view SharedMemory::check(std::size_t offset, std::size_t bytes, interface::Access kind, const Moment& now) {
  using enum interface::Access;
  if (kind == write) {
    written_begin_ = bytes_written_ == 0 ? offset : std::min(written_begin_, offset);
    written_end_ = std::max(written_end_, offset + bytes);
  }
  for (History& byte : std::span(history_).subspan(offset, bytes)) {
    if (byte.writes.race_with(now) || (kind != read && byte.reads.race_with(now)) ||
        (kind != atomic && byte.atomics.race_with(now))) {
      return "a race on shared memory: a barrier is missing";
    }
    if (byte.writes.last.barrier < first_barrier_) {
      if (kind != write) return "a read of uninitialised shared memory: a barrier may be missing";
      ++bytes_written_;
    }
    (kind == read ? byte.reads : kind == write ? byte.writes : byte.atomics).add(now);
  }
  return bytes_written_ > most_static_bytes ? "more than 48 KiB of static shared memory" : "";
}

}  // namespace kiln::simt

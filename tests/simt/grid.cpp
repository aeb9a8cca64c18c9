#include "tests/simt/grid.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <utility>

#include "tests/simt/fiber.hpp"
#include "tests/simt/shared_memory.hpp"
#include "tests/simt/violation.hpp"

namespace kiln::simt {
namespace {

using interface::Access;
using interface::Address;
using interface::Collective;
using interface::Word;

constexpr Word warp_size = 32;
constexpr Word most_threads = 1024;
constexpr std::size_t resident_blocks = 4;
constexpr std::size_t stack_bytes = std::size_t{2} << 20;
constexpr std::size_t all_stack_bytes = resident_blocks * most_threads * stack_bytes;
/// Turns in which no thread ends, passes a barrier or makes a plain access, after which threads must be waiting for
/// each other.
constexpr std::size_t most_idle_turns = 20000;

/// Each is a set of lanes, or a value for each lane.
struct Warp {
  Word alive = 0;
  Word runnable = 0;
  Word in_collective = 0;
  Collective collective = Collective::synchronise;
  std::array<Word, warp_size> values = {};
  std::array<Word, warp_size> sources = {};
  std::array<Word, warp_size> results = {};
  std::uint32_t barriers = 0;
};

struct Block {
  Word index = 0;
  Word alive = 0;
  Word at_barrier = 0;
  Word votes = 0;
  Word last_votes = 0;
  const void* barrier_site = nullptr;
  std::uint64_t barrier = 0;
  Word started_fibers = 0;  ///< These have finished their last thread and wait for another.
  std::array<Warp, most_threads / warp_size> warps;
  std::array<Fiber, most_threads> fibers;
  SharedMemory shared;
};

void finish_collective(Warp& warp) {
  Word ballot = 0;
  for (Word lane = 0; lane < warp_size; ++lane) ballot |= (warp.values[lane] & 1) << lane;
  for (Word lane = 0; lane < warp_size; ++lane) {
    Word& result = warp.results[lane];
    result = warp.collective == Collective::shuffle ? warp.values[warp.sources[lane]] : ballot;
    if (warp.collective != Collective::match) continue;
    result = 0;
    for (Word other = 0; other < warp_size; ++other) result |= Word{warp.values[other] == warp.values[lane]} << other;
  }
  if (warp.collective == Collective::synchronise) ++warp.barriers;
  warp.runnable = warp.in_collective;
  warp.in_collective = 0;
}

class Grid {
 public:
  static Grid& instance() {
    static Grid& grid = *new Grid;  // Static destructors may still launch.
    return grid;
  }

  void run(const Launch& launch, Memory& memory, Traffic& traffic) {
    launch_ = launch;
    memory_ = &memory;
    traffic_ = &traffic;
    exports_ = &launch.module->exports();
    recent_.fill(nullptr);
    position_ = {{}, {}, {launch.threads, 1, 1}, {launch.blocks, 1, 1}};
    connect(*exports_->host);
    ++traffic.launches;
    try {
      run_blocks();
    } catch (const Violation&) {
      for (Block& block : blocks_) block.alive = block.started_fibers = 0;
      throw;
    }
  }

 private:
  Grid() {
    void* stacks = mmap(nullptr, all_stack_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks == MAP_FAILED) throw std::bad_alloc();
    madvise(stacks, all_stack_bytes, MADV_NOHUGEPAGE);
    stacks_ = static_cast<std::byte*>(stacks);
  }

  void connect(interface::Host& host) {
    host.stacks = reinterpret_cast<Address>(stacks_);
    host.stack_bytes = all_stack_bytes;
    host.position = &position_;
    host.access = [](auto... arguments) { instance().access(arguments...); };
    host.barrier = [](auto... arguments) { return instance().barrier(arguments...); };
    host.collective = [](auto... arguments) { return instance().collective(arguments...); };
    host.pause = [] { instance().suspend(); };
    host.trap = [] { instance().fail("a trap"); };
  }

  // ---- The scheduler's side ----

  void run_blocks() {
    // A step that shares no factor with the count visits every block once.
    std::uint64_t step = random_() % launch_.blocks + 1;
    while (std::gcd(step, launch_.blocks) != 1) ++step;
    const std::uint64_t first = random_();
    std::uint64_t started = 0;
    block_ = nullptr;
    idle_turns_ = 0;
    while (started < launch_.blocks || std::ranges::any_of(blocks_, &Block::alive)) {
      Block& block = blocks_[random_() % std::min<std::size_t>(resident_blocks, launch_.blocks)];
      if (block.alive == 0 && started == launch_.blocks) continue;
      if (block.alive == 0) start(block, (first + step * started++) % launch_.blocks);
      switch_to(block);
      for (auto turns = random_() % 4 + 1; turns > 0 && block.alive > 0; --turns) take_turn();
    }
  }

  void start(Block& block, Word index) {
    block.index = index;
    block.alive = launch_.threads;
    block.at_barrier = block.votes = 0;
    block.barrier = ++clock_;
    block.shared.reset({exports_->shared_begin, exports_->image_end}, block.barrier);
    for (Word first = 0; first < launch_.threads; first += warp_size) {
      Warp& warp = block.warps[first / warp_size];
      warp.alive = warp.runnable = ~Word{0} >> (warp_size - std::min(warp_size, launch_.threads - first));
      warp.in_collective = 0;
    }
    for (Word& thread = block.started_fibers; thread < launch_.threads; ++thread) {
      block.fibers[thread].start(stack_of(block, thread), [] { instance().serve(); });
    }
  }

  /// A page below each stack is left inaccessible, and their tops are staggered so that they share no cache set.
  std::span<std::byte> stack_of(const Block& block, Word thread) {
    constexpr std::size_t guard = 1 << 16;
    std::byte* bottom = stacks_ + ((&block - blocks_.data()) * most_threads + thread) * stack_bytes + guard;
    if (mprotect(bottom, stack_bytes - guard, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    return {bottom, stack_bytes - guard - thread % 251 * 1088};
  }

  void switch_to(Block& block) {
    if (block_ != &block) {
      if (block_ != nullptr && block_->alive > 0) block_->shared.save();
      block.shared.restore();
    }
    block_ = &block;
    position_.block.x = block.index;
  }

  /// Lets each warp of the current block run for a while, and opens the barrier if all threads have come.
  void take_turn() {
    const Word warps = (launch_.threads + warp_size - 1) / warp_size;
    const Word first = random_() % warps;
    bool any_runnable = false;
    for (Word k = 0; k < warps; ++k) any_runnable |= run_warp((first + k) % warps);
    if (++idle_turns_ > most_idle_turns) refuse("threads wait for each other for ever");
    if (any_runnable || block_->alive == 0) return;
    if (block_->at_barrier != launch_.threads) refuse("a barrier or a warp's exchange that not all threads reach");
    for (Warp& warp : block_->warps) warp.runnable = warp.alive;
    block_->last_votes = std::exchange(block_->votes, 0);
    block_->at_barrier = 0;
    block_->barrier = ++clock_;
    idle_turns_ = 0;
  }

  /// Runs until the lanes end, reach a barrier or pause. True if any can go on.
  bool run_warp(Word index) {
    Warp& warp = block_->warps[index];
    const Word flip = random_() % warp_size;
    for (int exchanges = 0; exchanges < 64; ++exchanges) {
      for (Word k = 0; k < warp_size && warp.runnable != 0; ++k) {
        if ((warp.runnable >> (k ^ flip) & 1) == 0) continue;
        position_.thread.x = index * warp_size + (k ^ flip);
        block_->fibers[position_.thread.x].resume();
        if (!failure_.empty()) refuse(std::exchange(failure_, {}));
      }
      if (warp.in_collective != ~Word{0}) break;
      finish_collective(warp);
    }
    return warp.runnable != 0;
  }

  [[noreturn]] void refuse(std::string_view what) const {
    throw Violation(
        fmt::format("{}, block {}, thread {}: {}", launch_.entry->name, position_.block.x, position_.thread.x, what));
  }

  // ---- A thread's side ----

  [[nodiscard]] Word lane() const { return position_.thread.x % warp_size; }
  [[nodiscard]] Warp& warp() const { return block_->warps[position_.thread.x / warp_size]; }

  void suspend() { block_->fibers[position_.thread.x].suspend(); }

  void wait() {
    warp().runnable &= ~(Word{1} << lane());
    suspend();
  }

  /// Never returns: the fiber is abandoned.
  void fail(std::string_view what) {
    failure_ = what;
    suspend();
  }

  void fail_at(const char* what, Address bytes, const void* address) {
    failure_ = fmt::format("{} ({} bytes at {})", what, bytes, address);
    suspend();
  }

  [[noreturn]] void serve() {
    for (;;) {
      launch_.entry->call(launch_.parameters);
      warp().alive &= ~(Word{1} << lane());
      --block_->alive;
      idle_turns_ = 0;
      wait();
    }
  }

  Word barrier(const void* site, bool vote) {
    if (block_->at_barrier++ > 0 && site != block_->barrier_site) fail("threads wait at different barriers");
    block_->barrier_site = site;
    block_->votes += vote ? 1 : 0;
    wait();
    return block_->last_votes;
  }

  Word collective(Collective kind, Word mask, Word value, Word source) {
    Warp& own = warp();
    if (mask != ~Word{0}) fail("an exchange among part of a warp");
    if (own.in_collective != 0 && own.collective != kind) fail("lanes wait at different exchanges");
    own.collective = kind;
    own.in_collective |= Word{1} << lane();
    own.values[lane()] = value;
    own.sources[lane()] = source;
    wait();
    return own.results[lane()];
  }

  void access(const void* pointer, Address bytes, Address alignment, Access kind) {
    const auto* at = static_cast<const char*>(pointer);
    if (at >= exports_->image_begin && at < exports_->shared_begin) return;
    // Only threads that wait for others keep to atomic accesses that may change nothing.
    if (kind != Access::atomic) idle_turns_ = 0;
    if (kind == Access::volatile_write) kind = Access::atomic;
    if (kind == Access::atomic && random_() % 4 == 0) suspend();
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    if (address % alignment != 0) fail_at("a misaligned access", bytes, pointer);
    if (at >= exports_->shared_begin && at + bytes <= exports_->image_end) {
      const Moment now = {block_->barrier, warp().barriers, position_.thread.x};
      const std::string_view wrong = block_->shared.check(at - exports_->shared_begin, bytes, kind, now);
      if (!wrong.empty()) fail(wrong);
    } else {
      access_global(pointer, bytes, kind);
    }
  }

  void access_global(const void* pointer, Address bytes, Access kind) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    Allocation* allocation = find_allocation(address, bytes);
    if (allocation == nullptr) {
      return fail_at(kind == Access::read ? "a read out of bounds" : "a write out of bounds", bytes, pointer);
    }
    if (allocation->device != Allocation::pinned && allocation->device != launch_.device) {
      fail_at("an access to another device's memory", bytes, pointer);
    }
    std::uint8_t* written = &allocation->written[address - allocation->begin];
    if (kind == Access::write) std::memset(written, 1, bytes);
    // A wide load may cover padding, so one written byte is enough.
    if (*written == 0 && std::memchr(written, 1, bytes) == nullptr) {
      fail_at("a read of uninitialised memory", bytes, pointer);
    }
    if (kind == Access::atomic) {
      ++traffic_->atomics;
    } else {
      (kind == Access::read ? traffic_->bytes_read : traffic_->bytes_written) += bytes;
      if (bytes == 16) traffic_->wide_bytes += bytes;
    }
  }

  Allocation* find_allocation(std::uintptr_t address, Address bytes) {
    for (Allocation* allocation : recent_) {
      if (allocation != nullptr && allocation->holds(address, bytes)) return allocation;
    }
    std::shift_right(recent_.begin(), recent_.end(), 1);
    return recent_[0] = memory_->find(address, bytes);
  }

  std::byte* stacks_ = nullptr;
  std::array<Block, resident_blocks> blocks_;
  std::minstd_rand random_;
  std::uint64_t clock_ = 0;

  Launch launch_;
  Memory* memory_ = nullptr;
  Traffic* traffic_ = nullptr;
  const interface::Exports* exports_ = nullptr;
  std::array<Allocation*, 4> recent_ = {};
  interface::Position position_;
  Block* block_ = nullptr;
  std::size_t idle_turns_ = 0;
  std::string failure_;
};

}  // namespace

void run_grid(const Launch& launch, Memory& memory, Traffic& traffic) { Grid::instance().run(launch, memory, traffic); }

}  // namespace kiln::simt

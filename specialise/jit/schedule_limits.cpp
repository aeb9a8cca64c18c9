#include "specialise/jit/schedule_limits.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>

#include <kiln/error.hpp>

namespace kiln::jit {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

struct Range {
  Index least;
  Index most;
  bool power_of_two = false;
};

constexpr Range positive = {1, unlimited};
constexpr Range block_size = {32, 1024, true};
constexpr Range up_to_two_to(int power) { return {1, Index{1} << power}; }

template <class Part>
struct Knob {
  std::string_view name;
  Index Part::* number;
  Range range;
};

// Lanes, tiles and chunks lie on a thread's stack, which usually has 8 MiB.
#define KILN_KNOB(name, ...) \
  Knob { "cpu." #name, &CpuSchedule::name, __VA_ARGS__ }
constexpr std::array cpu_knobs = {
    KILN_KNOB(task_work, positive),      KILN_KNOB(few_rows, positive),           KILN_KNOB(unroll_limit, positive),
    KILN_KNOB(lanes, up_to_two_to(12)),  KILN_KNOB(loop_lanes, up_to_two_to(12)), KILN_KNOB(tile, up_to_two_to(16)),
    KILN_KNOB(chunk, up_to_two_to(19)),  KILN_KNOB(accumulators, positive),       KILN_KNOB(chain, up_to_two_to(48)),
    KILN_KNOB(private_target, positive), KILN_KNOB(sort_bytes, positive),         KILN_KNOB(streaming_bytes, positive),
};
#undef KILN_KNOB

/// However short a tile is, it fills a cache line of the stack.
constexpr Index most_tiles_in_chunk = Index{1} << 14;

constexpr Range modest = up_to_two_to(20);

#define KILN_KNOB(name, range) \
  Knob { "cuda." #name, &CudaSchedule::name, range }
// clang-format off
constexpr std::array cuda_knobs = {
    KILN_KNOB(threads, block_size),     KILN_KNOB(loop_threads, block_size), KILN_KNOB(scatter_threads, block_size),
    KILN_KNOB(unroll_work, modest),     KILN_KNOB(unroll_limit, modest),     KILN_KNOB(map_bytes, modest),
    KILN_KNOB(fold_bytes, modest),      KILN_KNOB(scan_bytes, modest),       KILN_KNOB(sort_bytes, modest),
    KILN_KNOB(segment_run, modest),     KILN_KNOB(stencil_rows, modest),     KILN_KNOB(stencil_width, modest),
    KILN_KNOB(transpose_side, modest),  KILN_KNOB(transpose_least, modest),  KILN_KNOB(resident_bytes, modest),
    KILN_KNOB(column_width, modest),    KILN_KNOB(many_rows, modest),        KILN_KNOB(fold_blocks, modest),
    KILN_KNOB(scatter_blocks, modest),  KILN_KNOB(block_rounds, modest),     KILN_KNOB(bin_bytes, modest),
    KILN_KNOB(backoff, modest),         KILN_KNOB(most_parameters, modest),
};
// clang-format on
#undef KILN_KNOB

static_assert(sizeof(CpuSchedule) == cpu_knobs.size() * sizeof(Index), "give each new number a range here");
static_assert(sizeof(CudaSchedule) == cuda_knobs.size() * sizeof(Index), "give each new number a range here");

void require(std::string_view name, Index number, Range range) {
  const bool inside = range.least <= number && number <= range.most;
  if (inside && (!range.power_of_two || std::has_single_bit(static_cast<std::uint64_t>(number)))) return;
  const std::string allowed =
      range.most == unlimited
          ? fmt::format("at least {}", range.least)
          : fmt::format("{}from {} to {}", range.power_of_two ? "a power of two " : "", range.least, range.most);
  throw Error(fmt::format("schedule.{} is {}, but it must be {}", name, number, allowed));
}

}  // namespace

void validate(const Schedule& schedule) {
  require("recompute_limit", schedule.recompute_limit, {0, unlimited});
  for (const auto& [name, number, range] : cpu_knobs) require(name, schedule.cpu.*number, range);
  for (const auto& [name, number, range] : cuda_knobs) require(name, schedule.cuda.*number, range);
  if (schedule.cpu.chunk > schedule.cpu.tile * most_tiles_in_chunk) {
    throw Error(fmt::format("schedule.cpu.chunk is {}, but it must be at most {} times schedule.cpu.tile, which is {}",
                            schedule.cpu.chunk, most_tiles_in_chunk, schedule.cpu.tile));
  }
}

}  // namespace kiln::jit

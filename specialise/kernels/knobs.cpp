#include "specialise/kernels/knobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include <kiln/error.hpp>

namespace kiln::kernels {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

constexpr Knob::Range up_to_two_to(int power) { return {1, Index{1} << power}; }
constexpr Knob::Range natural = {0, unlimited};
constexpr Knob::Range positive = {1, unlimited};
constexpr Knob::Range modest = up_to_two_to(20);
constexpr Knob::Range block_size = {32, 1024, true};

#define KILN_KNOB(member) \
  #member, [](const Schedule& x) -> Index { return x.member; }, [](Schedule& x, Index number) { x.member = number; }

std::vector<Knob> make_knobs() {
  // The CPU's lanes, tiles and chunks lie on a thread's stack, which usually has 8 MiB. Hence their limits.
  // clang-format off
  return {
      {KILN_KNOB(recompute_limit),      natural,          {},                                {12, 192},              {0, 4, 1000}},
      {KILN_KNOB(wide_indices),         {0, 1},           {},                                {},                     {1, 0}},
      {KILN_KNOB(unrolled_steps),       {0, 64},          {},                                {2, 32},                {0, 2, 16}},
      {KILN_KNOB(cpu.task_work),        positive,         {},                                {1 << 16, 1 << 20},     {1, 16, 64, 512}},
      {KILN_KNOB(cpu.few_rows),         positive,         {"lanes", "rows"},                 {8, 128},               {1, 2, 4}},
      {KILN_KNOB(cpu.unroll_limit),     positive,         {"lanes", "rows"},                 {4, 32},                {1, 2, 4}},
      {KILN_KNOB(cpu.lanes),            up_to_two_to(12), {"lanes", "scatter"},              {64, 1024},             {1, 4, 16}},
      {KILN_KNOB(cpu.loop_lanes),       up_to_two_to(12), {"lanes"},                         {32, 128},              {1, 4}},
      {KILN_KNOB(cpu.tile),             up_to_two_to(16), {},                                {256, 4096},            {1, 8, 64}},
      {KILN_KNOB(cpu.chunk),            up_to_two_to(19), {"scan_rows", "filter"},           {1 << 12, 1 << 16},     {1, 8, 32, 128}},
      {KILN_KNOB(cpu.accumulators),     positive,         {"fold", "rows", "lanes"},         {32, 128},              {1, 4, 8}},
      {KILN_KNOB(cpu.chain),            up_to_two_to(48), {"fold", "rows", "lanes"},         {},                     {1, 2, 8}},
      {KILN_KNOB(cpu.private_target),   positive,         {"scatter"},                       {1 << 16, 1 << 20},     {1, 4, 64}},
      {KILN_KNOB(cpu.sort_bytes),       positive,         {"sort"},                          {1 << 18, 1 << 22},     {1, 64, 1024}},
      {KILN_KNOB(cpu.streaming_bytes),  positive,         {},                                {1 << 22, 1 << 30},     {1, 256}},
      {KILN_KNOB(cpu.stencil_rows),     {1, 64},          {"lanes"},                         {1, 2, 8},              {1, 2, 3}},
      {KILN_KNOB(cpu.product_rows),     up_to_two_to(9),  {"product"},                       {96, 384},              {1, 5, 16}},
      {KILN_KNOB(cpu.product_columns),  up_to_two_to(9),  {"product"},                       {128, 512},             {1, 64}},
      {KILN_KNOB(cpu.product_depth),    up_to_two_to(9),  {"product"},                       {64, 256},              {1, 3, 16}},
      {KILN_KNOB(cpu.product_least),    positive,         {"product", "lanes"},              {1 << 30},              {1, 1, 2}},
      {KILN_KNOB(cpu.small_product),    natural,          {},                                {},                     {0, 64}},
      {KILN_KNOB(cpu.short_row),        {0, 64},          {"lanes", "rows"},                 {8, 64},                {0, 2, 8}},
      {KILN_KNOB(cpu.compiled_loop),    natural,          {},                                {},                     {0, 64}},
      {KILN_KNOB(cuda.threads),         block_size,       {},                                {128, 512},             {32, 32, 64}},
      {KILN_KNOB(cuda.loop_threads),    block_size,       {"patches"},                       {64, 256},              {32, 64}},
      {KILN_KNOB(cuda.scatter_threads), block_size,       {"bins", "direct", "pass"},        {256, 1024},            {32, 32, 64}},
      {KILN_KNOB(cuda.unroll_work),     modest,           {},                                {512, 4096},            {1, 64}},
      {KILN_KNOB(cuda.unroll_limit),    modest,           {"flat"},                          {},                     {1, 3}},
      {KILN_KNOB(cuda.map_bytes),       modest,           {"flat", "resident"},              {32, 128},              {1, 16, 32}},
      {KILN_KNOB(cuda.fold_bytes),      modest,           {"rows", "columns", "bins"},       {32, 64, 256},          {1, 16, 32}},
      {KILN_KNOB(cuda.scan_bytes),      modest,           {"scan_rows", "scan_columns", "tiles"}, {32, 64},          {1, 16, 32}},
      {KILN_KNOB(cuda.sort_bytes),      modest,           {"pass"},                          {64, 80, 112, 128},     {1, 16, 32}},
      {KILN_KNOB(cuda.segment_run),     modest,           {"balanced"},                      {7, 11, 19, 23},        {1, 2, 3}},
      {KILN_KNOB(cuda.stencil_rows),    modest,           {"stencil", "narrow_stencil"},     {1, 2, 8},              {1, 2}},
      {KILN_KNOB(cuda.stencil_width),   modest,           {"stencil", "narrow_stencil"},     {16, 64, 128},          {4, 8}},
      {KILN_KNOB(cuda.transpose_side),  modest,           {"transposed"},                    {32},                   {8, 32}},
      {KILN_KNOB(cuda.transpose_least), modest,           {"transposed"},                    {},                     {1, 4}},
      {KILN_KNOB(cuda.resident_bytes),  modest,           {"resident"},                      {1},                    {1, 256}},
      {KILN_KNOB(cuda.column_width),    modest,           {"columns"},                       {32, 64, 256},          {4, 32}},
      {KILN_KNOB(cuda.many_rows),       modest,           {"tiled"},                         {1 << 20},              {1, 8, 64}},
      {KILN_KNOB(cuda.fold_blocks),     modest,           {"rows", "columns"},               {4, 8, 12, 48},         {1, 2}},
      {KILN_KNOB(cuda.scatter_blocks),  modest,           {"bins", "direct", "pass"},        {2, 4, 12},             {1, 2}},
      {KILN_KNOB(cuda.block_rounds),    modest,           {"rows", "columns", "bins"},       {},                     {1, 1, 2}},
      {KILN_KNOB(cuda.bin_bytes),       modest,           {"bins"},                          {2048, 8192, 20480},    {1, 64, 1024}},
      {KILN_KNOB(cuda.backoff),         modest,           {"scan_rows", "scan_columns", "tiles", "pass"}, {1, 400, 1000}, {}},
      {KILN_KNOB(cuda.most_parameters), modest,           {},                                {},                     {1, 6, 512}},
      {KILN_KNOB(cuda.patch_width),     {1, 32, true},    {"patches"},                       {4, 16},                {1, 32}},
      {KILN_KNOB(cuda.map_blocks),      modest,           {"flat"},                          {32, 1024},             {1, 2}},
      {KILN_KNOB(cuda.column_run),      {1, 64},          {"scan_columns"},                  {4, 8},                 {1, 3}},
      {KILN_KNOB(cuda.steps_ahead),     {0, 1024},        {},                                {},                     {0, 1, 3}},
      {KILN_KNOB(cuda.product_cell),    {1, 8, true},     {"product", "small_product"},      {4},                    {1, 2, 4}},
      {KILN_KNOB(cuda.product_depth),   {1, 32, true},    {"product", "small_product"},      {16, 32},               {1, 2, 4}},
      {KILN_KNOB(cuda.product_least),   modest,           {"product", "small_product"},      {32},                   {1, 1, 2}},
      {KILN_KNOB(cuda.product_steps),   modest,           {"product", "small_product"},      {128, 2048},            {1, 4}},
      {KILN_KNOB(cuda.sorted_row),      {0, 8192},        {"network", "pass"},               {256, 1024},            {0, 4, 16}},
  };
  // clang-format on
}

#undef KILN_KNOB

}  // namespace

std::string Knob::allowed() const {
  if (range.most == unlimited) return fmt::format("at least {}", range.least);
  return fmt::format("{}from {} to {}", range.power_of_two ? "a power of two " : "", range.least, range.most);
}

// Never destroyed, since a destructor of the user's may compile a kernel while the process ends.
std::span<const Knob> knobs() {
  static const auto* const table = new std::vector(make_knobs());
  return *table;
}

const Knob* find_knob(std::string_view name) {
  const auto found = std::ranges::find(knobs(), name, &Knob::name);
  return found == knobs().end() ? nullptr : &*found;
}

void validate(const Schedule& schedule) {
  for (const Knob& knob : knobs()) {
    const Index number = knob.get(schedule);
    const auto [least, most, power_of_two] = knob.range;
    if (number < least || number > most || (power_of_two && !std::has_single_bit(static_cast<std::uint64_t>(number))))
      throw Error(fmt::format("schedule.{} is {}, but it must be {}", knob.name, number, knob.allowed()));
  }
  // However short a tile is, it fills a cache line of the stack.
  constexpr Index most_tiles_in_chunk = Index{1} << 14;
  if (schedule.cpu.chunk > schedule.cpu.tile * most_tiles_in_chunk) {
    throw Error(fmt::format("schedule.cpu.chunk is {}, but it must be at most {} times schedule.cpu.tile, which is {}",
                            schedule.cpu.chunk, most_tiles_in_chunk, schedule.cpu.tile));
  }
}

}  // namespace kiln::kernels

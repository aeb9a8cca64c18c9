#include "specialise/cpu/turned_rows.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "specialise/cpu/products.hpp"

namespace kiln::cpu {
namespace {

constexpr Index longest_turned = 64;
/// The compiler itself picks apart rows of up to this many elements.
constexpr Index longest_unturned = 4;

/// Whether the load may be done early for all lanes, and moves by the same distance from each to the next.
bool has_row_in_each_lane(const Graph& graph, Value load, Value counter) {
  const Node& node = graph[load];
  if (graph.known(as_load(node).guard) != 1 || graph.can_fail(load) || node.type.scalar == ScalarType::boolean)
    return false;
  const std::optional<Index> stride = step_of(graph, offset_of(node), counter);
  return stride ? *stride > longest_unturned : accesses_along(graph, {&load, 1}, counter).irregular == 0;
}

/// The rows whose folds have been written out, so that each element has a load of its own.
std::vector<ShortRows> find_unrolled(const Graph& graph, Span loads, Value counter) {
  std::map<std::tuple<std::size_t, ScalarType, Value>, ShortRows> candidates;
  for (const Value load : loads) {
    const Node& node = graph[load];
    const auto stride = step_of(graph, offset_of(node), counter);
    if (!stride || std::has_single_bit(static_cast<std::uint64_t>(*stride))) continue;
    const auto [start, shift] = kernels::without_constant(graph, offset_of(node));
    candidates[{node.as<ir::Load>().buffer, node.type.scalar, start}].loads.emplace_back(load, shift);
  }
  std::vector<ShortRows> found;
  for (auto& [key, rows] : candidates) {
    std::ranges::sort(rows.loads, {}, &std::pair<Value, Index>::second);
    const Index least = rows.loads.front().second;
    for (auto& [load, place] : rows.loads) place -= least;
    rows.longest = rows.loads.back().second + 1;
    const Index count = std::ssize(rows.loads);
    if (count > longest_unturned && rows.longest <= std::min(2 * count, longest_turned)) found.push_back(rows);
  }
  return found;
}

/// The expression of where a row starts, for the lane at `position`.
std::string write_row_start(Writer& out, const ShortRows& rows, Value counter, const std::string& position) {
  const Node& load = out.graph()[rows.loads.front().first];
  const std::string start = out.fresh("start");
  out.print("auto* {} = {};", start, out.pointer(buffer_of(load), load.type.scalar));
  out.block("", [&] {
    out.define(counter, position);
    if (rows.step) out.define(*rows.step, "0");
    out.print("{} += {};", start, out(offset_of(load)));
  });
  return start;
}

}  // namespace

bool walks_short_row(const Graph& graph, Value load, Value step, Value counter) {
  if (!graph[step].is<ir::Counter>()) return false;
  const Value length = graph.extent_of(step);
  return graph.bounds(length).high <= longest_turned && graph.free_variables(length).empty() &&
         !graph.can_fail(length) && step_of(graph, offset_of(graph[load]), step) == 1 &&
         has_row_in_each_lane(graph, load, counter);
}

std::vector<ShortRows> find_short_rows(const Graph& graph, Span values, Value counter) {
  constexpr std::size_t most_rows = 8;
  constexpr Index fewest_lanes = 16;
  if (graph.bounds(graph.extent_of(counter)).high < fewest_lanes) return {};
  const Values outer = graph.free_variables(values);
  std::vector<ShortRows> found;
  Values unrolled;
  for (const Value value : varying_with(graph, values, {&counter, 1})) {
    const Node& node = graph[value];
    if (!graph.depends_on(value, counter)) continue;
    if (node.is<ir::Fold>() && (folds_a_product(graph, node, counter) || !folds_side_by_side(graph, node, counter)))
      return {};
    if (!node.is<ir::Load>() || !has_row_in_each_lane(graph, value, counter)) continue;
    Values inner = to_values(graph.free_variables(value));
    std::erase_if(inner, [&](Value variable) { return std::ranges::count(outer, variable) > 0; });
    if (inner.empty()) unrolled.push_back(value);
    if (inner.size() == 1 && walks_short_row(graph, value, inner.front(), counter)) {
      const ir::Wide longest = graph.bounds(graph.extent_of(inner.front())).high;
      found.push_back({{{value, 0}}, inner.front(), static_cast<Index>(std::max<ir::Wide>(longest, 1))});
    }
  }
  append(found, find_unrolled(graph, unrolled, counter));
  return found.size() <= most_rows ? found : std::vector<ShortRows>();
}

Index most_lanes_for(const Graph& graph, const std::vector<ShortRows>& rows) {
  constexpr Index room = 1 << 13;
  Index bytes = 1;
  for (const ShortRows& row : rows) bytes += row.longest * kernels::bytes_of(graph, row.loads.front().first);
  return std::max<Index>(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(room / bytes))), 32);
}

TurnedRows::TurnedRows(Writer& out, const std::vector<ShortRows>& rows, const Strip& strip) : out_(out) {
  for (const ShortRows& row : rows) {
    out.use(prelude::transpose);
    const std::string start = write_row_start(out, row, strip.counter, strip.first);
    const std::string next = write_row_start(out, row, strip.counter, strip.first + " + 1");
    const std::string length = row.step ? out.size({&*row.step, 1}) : std::to_string(row.longest);
    const std::string memory = out.fresh("turned");
    out.print("TurnedRows<{}, {}, {}> {};", ir::name_of(out.graph().type_of(row.loads.front().first)), row.longest,
              strip.width, memory);
    const std::string view = out.constant(
        "auto", "view", call(memory + ".take", {start, fmt::format("{} - {}", next, start), length, strip.count}));
    for (const auto& [load, place] : row.loads) {
      out.keep_in(load, fmt::format("{}.of({})", view, strip.lane), row.step.value_or(out.graph().index(place)));
      loads_.push_back(load);
    }
  }
}

TurnedRows::~TurnedRows() {
  for (const Value load : loads_) out_.forget_kept(load);
}

}  // namespace kiln::cpu

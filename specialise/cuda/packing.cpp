#include "specialise/cuda/packing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "specialise/cuda/joins.hpp"
#include "specialise/kernels/accesses.hpp"
#include "specialise/kernels/unrolling.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::cuda {
namespace {

constexpr Index widest_access = 16;
constexpr Index widest_record = 64;
constexpr Index deepest = 16;

/// The elements that it takes for the widest contiguous access to end on a multiple of 16 bytes.
Index natural_width(const Graph& graph, const Elements& elements) {
  Index widest = 0;
  for (const Value value : body_of(graph, elements)) {
    if (!graph[value].is<ir::Load, ir::Store>()) continue;
    const Index step = kernels::byte_step_of(graph, value, elements.axes.back()).value_or(0);
    if (step <= widest_record) widest = std::max(widest, step);
  }
  return widest_access / std::gcd(widest, widest_access);
}

/// Folds that all elements share are no part of them.
ir::Placement placement_of(const Graph& graph, const Elements& elements) {
  return {graph, elements.results,
          [&](Value value) { return graph[value].is<ir::Fold>() && !graph.depends_on(value, elements.axes); }};
}

/// Nested loops count too: they may read whole records.
bool has_joins(kernels::Kernel& kernel, const Elements& elements) {
  const ir::Placement placement = placement_of(kernel.graph, elements);
  for (std::size_t block = 1; block < placement.size(); ++block) {
    if (!find_joins(kernel, placement[block].nodes).empty()) return true;
  }
  return !find_joins(kernel, body_of(kernel.graph, elements)).empty();
}

}  // namespace

std::string Packing::text() const { return fmt::format("{} packs of {} for each thread", depth, width); }

Values body_of(const Graph& graph, const Elements& elements) {
  Values nodes = placement_of(graph, elements)[ir::Placement::outermost].nodes;
  std::erase_if(nodes, [&](Value value) { return !graph.depends_on(value, elements.axes); });
  return nodes;
}

Values leading_loads(const Graph& graph, const Elements& elements) {
  Values loads;
  std::unordered_set<Value> late;
  for (const Value value : body_of(graph, elements)) {
    const Node& node = graph[value];
    const bool waits = std::ranges::any_of(node.operands, [&](Value operand) { return late.contains(operand); });
    if (node.is<ir::Load>() && !waits) loads.push_back(value);
    if (waits || !node.is<ir::Apply, ir::Load>()) late.insert(value);
  }
  return loads;
}

Packing choose_width(const Sizing& sizing, const Elements& elements, Index widest) {
  if (elements.axes.empty()) return {};
  Graph& graph = sizing.graph();
  const std::optional<Index> length = sizing.extent(elements.axes.back()).known();
  const Index affordable = std::min(widest, sizing.most_copies(elements));
  const Index sharing = std::min(kernels::neighbours_sharing_work(graph, elements), power_below(widest));
  Index width = std::max(std::min(natural_width(graph, elements), power_below(affordable)), sharing);
  // A pack does not straddle rows.
  while (width > 1 && length && (*length < width || (elements.axes.size() > 1 && *length % width != 0))) width /= 2;
  if (width > 1 && (sharing > 1 || has_joins(sizing.kernel(), kernels::unroll(graph, elements, width))))
    return {width, 1, true};
  return {1, 1, has_joins(sizing.kernel(), elements)};
}

Packing choose_packing(const Sizing& sizing, const Elements& elements, Index bytes) {
  const Graph& graph = sizing.graph();
  Packing packing = choose_width(sizing, elements);
  Index loaded = 0;
  for (const Value load : leading_loads(graph, elements)) loaded += kernels::bytes_of(graph, load);
  const Index wanted = bytes / std::max(packing.width * loaded, loaded == 0 ? widest_access : 1);
  const Index affordable = sizing.most_copies(elements) / packing.width;
  packing.depth = power_below(std::min({wanted, affordable, deepest}));
  return packing;
}

Packing shallower_for(Packing packing, const Size& count, Index threads) {
  while (packing.depth > 1 && count.most() <= threads * packing.per_thread() / 2) packing.depth /= 2;
  return packing;
}

}  // namespace kiln::cuda

#include "specialise/cuda/elements.hpp"

#include <algorithm>
#include <numeric>

#include "staging/ir/placement.hpp"
#include "staging/passes/algebra.hpp"
#include "staging/shapes/polynomial.hpp"

namespace kiln::cuda {
namespace {

using ir::Value;
using ir::Values;

constexpr Index widest_access = 16;
constexpr Index widest_record = 64;
constexpr Index deepest = 16;

/// The elements that it takes for the widest contiguous access to end on a multiple of 16 bytes.
Index natural_width(const ir::Graph& graph, const Elements& elements) {
  Index widest = 0;
  for (const Value value : body_of(graph, elements)) {
    if (!graph[value].is<ir::Load, ir::Store>()) continue;
    const Index step = step_of(graph, value, elements.axes.back()).value_or(0);
    if (step <= widest_record) widest = std::max(widest, step);
  }
  return widest_access / std::gcd(widest, widest_access);
}

/// Folds that all elements share are no part of them.
ir::Placement placement_of(const ir::Graph& graph, const Elements& elements) {
  return {graph, elements.results,
          [&](Value value) { return graph[value].is<ir::Fold>() && !graph.depends_on(value, elements.axes); }};
}

/// Nested loops count too: they may read whole records.
bool has_joins(plan::Kernel& kernel, const Elements& elements) {
  const ir::Placement placement = placement_of(kernel.graph, elements);
  for (std::size_t block = 1; block < placement.size(); ++block) {
    if (!find_joins(kernel, placement[block].nodes).empty()) return true;
  }
  return !find_joins(kernel, body_of(kernel.graph, elements)).empty();
}

std::string element_text(Writer& writer, std::span<const Value> results, const Yield& yield) {
  std::string fields = writer.record(results.first(yield.fields));
  return yield.tag_type.empty() ? fields : fmt::format("{{{}, {}}}", fields, writer.name(results[yield.fields]));
}

std::string declare_stage(Lowering& lowering, Writer& writer, std::string_view stem, const Elements& pack, Index width,
                          const Yield& yield) {
  const std::string_view index = lowering.index_type(lowering.count(pack.axes));
  const auto compute = [&] {
    writer.compute(pack.results);
    if (yield.record.empty()) return;
    const std::size_t each = pack.results.size() / static_cast<std::size_t>(width);
    std::vector<std::string> elements;
    for (std::size_t k = 0; k < static_cast<std::size_t>(width); ++k) {
      elements.push_back(element_text(writer, std::span(pack.results).subspan(k * each, each), yield));
    }
    writer.print("return kiln::Pack<{}, {}>{{{{{}}}}};", yield.type(), width, join(elements));
  };
  return writer.lambda(stem, fmt::format("{} position", index), [&] {
    writer.split(pack.axes, "position", index);
    writer.compute(leading_loads(lowering.graph(), pack));
    writer.block("return [=]() KILN_LAMBDA", compute, ";");
  });
}

}  // namespace

Values body_of(const ir::Graph& graph, const Elements& elements) {
  Values nodes = placement_of(graph, elements)[ir::Placement::outermost].nodes;
  std::erase_if(nodes, [&](Value value) { return !graph.depends_on(value, elements.axes); });
  return nodes;
}

Values leading_loads(const ir::Graph& graph, const Elements& elements) {
  Values loads;
  std::unordered_set<Value> late;
  for (const Value value : body_of(graph, elements)) {
    const ir::Node& node = graph[value];
    const bool waits = std::ranges::any_of(node.operands, [&](Value operand) { return late.contains(operand); });
    if (node.is<ir::Load>() && !waits) loads.push_back(value);
    if (waits || !node.is<ir::Apply, ir::Load>()) late.insert(value);
  }
  return loads;
}

std::optional<Index> step_of(const ir::Graph& graph, Value access, Value counter) {
  const auto stride = shapes::Polynomial::of(graph, offset_of(graph[access])).stride(graph, counter);
  const auto step = stride ? stride->as_constant() : std::nullopt;
  constexpr Index farthest = Index{1} << 56;
  if (!step || *step < -farthest || *step > farthest) return std::nullopt;
  return std::abs(*step) * bytes_of(graph, access);
}

Index cost_of(const ir::Graph& graph, const Elements& elements) {
  return std::max<Index>(plan::cost_of(graph, elements.results, elements.axes), 1);
}

Elements unroll(ir::Graph& graph, const Elements& elements, std::span<const Index> counts) {
  Elements cells = {elements.axes, {}};
  Values from;
  std::vector<Values> points = {{}};
  for (std::size_t axis = 0; axis < counts.size(); ++axis) {
    if (counts[axis] == 1) continue;
    from.push_back(elements.axes[axis]);
    cells.axes[axis] = graph.counter((Size(graph, graph.extent_of(from.back())) / counts[axis]).value());
    std::vector<Values> finer;
    for (const Values& point : points) {
      for (Index k = 0; k < counts[axis]; ++k) {
        finer.emplace_back(point).push_back((Size(graph, cells.axes[axis]) * counts[axis] + k).value());
      }
    }
    points = std::move(finer);
  }
  if (from.empty()) return elements;
  for (const Values& point : points) {
    const Values copy = plan::substitute(graph, elements.results, from, point);
    cells.results.insert(cells.results.end(), copy.begin(), copy.end());
  }
  return cells;
}

Elements unroll(ir::Graph& graph, const Elements& elements, Index width) {
  std::vector<Index> counts(elements.axes.size(), 1);
  if (width > 1) counts.back() = width;
  return unroll(graph, elements, counts);
}

Packing choose_width(Lowering& lowering, const Elements& elements, Index widest) {
  if (elements.axes.empty()) return {};
  ir::Graph& graph = lowering.graph();
  const std::optional<Index> length = lowering.extent(elements.axes.back()).known();
  const Index affordable = std::min(widest, lowering.most_copies(cost_of(graph, elements)));
  Index width = std::min(natural_width(graph, elements), power_below(affordable));
  // A pack does not straddle rows.
  while (width > 1 && length && (*length < width || (elements.axes.size() > 1 && *length % width != 0))) width /= 2;
  if (width > 1 && has_joins(lowering.kernel(), unroll(graph, elements, width))) return {width, 1, true};
  return {1, 1, has_joins(lowering.kernel(), elements)};
}

Packing choose_packing(Lowering& lowering, const Elements& elements, Index bytes) {
  const ir::Graph& graph = lowering.graph();
  Packing packing = choose_width(lowering, elements);
  Index loaded = 0;
  for (const Value load : leading_loads(graph, elements)) loaded += bytes_of(graph, load);
  const Index wanted = bytes / std::max(packing.width * loaded, loaded == 0 ? widest_access : 1);
  const Index affordable = lowering.most_copies(cost_of(graph, elements)) / packing.width;
  packing.depth = power_below(std::min({wanted, affordable, deepest}));
  return packing;
}

Packing shallower_for(Packing packing, const Size& count, Index threads) {
  while (packing.depth > 1 && count.most() <= threads * packing.per_thread() / 2) packing.depth /= 2;
  return packing;
}

LongBlocks choose_long_blocks(Lowering& lowering, const Elements& elements) {
  const CudaSchedule& schedule = lowering.schedule();
  const Size count = lowering.count(elements.axes);
  const Index threads = schedule.scatter_threads;
  const Packing packing = shallower_for(choose_packing(lowering, elements, schedule.fold_bytes / 2), count, threads);
  const Size possible = count.pieces_of(threads * packing.per_thread() * schedule.block_rounds);
  return {packing, threads, possible.at_most(lowering.workers() * schedule.scatter_blocks)};
}

std::string Yield::type() const {
  return tag_type.empty() ? record : fmt::format("kiln::Tagged<{}, {}>", record, tag_type);
}

std::string declare_source(Lowering& lowering, Writer& writer, const Elements& elements, const Packing& packing,
                           const Yield& yield) {
  lowering.use(Prelude::source);
  // Without axes there is one element, so nothing would be gained.
  if (!elements.axes.empty()) writer.hoist(elements.results);
  const std::string one = declare_stage(lowering, writer, "one", elements, 1, yield);
  if (!packing.joins) {
    std::string name = writer.fresh("source");
    writer.print("const auto {} = kiln::source<{}>({});", name, packing.depth, one);
    return name;
  }
  std::string wide;
  writer.joining([&] {
    wide = declare_stage(lowering, writer, "wide", unroll(lowering.graph(), elements, packing.width), packing.width,
                         yield);
  });
  if (elements.axes.size() > 1) writer.require((lowering.extent(elements.axes.back()) % packing.width).equals(0));
  const std::string aligned = writer.take_alignment();
  std::string name = writer.fresh("source");
  writer.print("const auto {} = kiln::source<{}, {}>({}, {}, {});", name, packing.width, packing.depth, wide, one,
               aligned);
  return name;
}

}  // namespace kiln::cuda

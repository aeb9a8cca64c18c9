// Sorts. See prelude/sort.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cuda {
namespace {

constexpr Index radix = 256;

/// Whether two kernels might round differently, as `fast_math` allows them to. The counts of the digits would then not
/// be those of the items, and the sort would write out of bounds.
bool may_round(const Graph& graph, const Values& values) {
  return std::ranges::any_of(graph.reachable(values), [&](Value value) {
    const Node& node = graph[value];
    const bool exact =
        node.applies(Op::select) || node.applies(Op::bit_cast) || node.applies(Op::negate) || node.applies(Op::abs);
    return node.is<ir::Call>() || (node.is<ir::Apply>() && ir::is_floating(node.type.scalar) && !exact);
  });
}

std::string items_at(std::string_view workspace, std::string_view item) {
  return fmt::format("static_cast<kiln::Words<{}>*>(static_cast<void*>({}))", item, workspace);
}

std::string declare_key(Writer& writer, const Radix& shape, std::string_view item) {
  return writer.lambda("key", fmt::format("{} item", item), [&] {
    if (shape.length) {
      return writer.print("return kiln::KeyInRow<{}>{{{}, u64({} / {})}};", shape.key_passes, field("item", 0),
                          field("item", 1), writer(*shape.length));
    }
    if (!shape.indirect) writer.unpack(shape.sort.key.parameters, "item");
    writer.print("return {};", shape.indirect ? field("item", 0) : writer(shape.sort.key.results.front()));
  });
}

/// The last pass of an indirect sort computes each element anew, at the position that its item holds.
std::string declare_sorted_store(Writer& writer, const Radix& shape, std::string_view item, std::string_view index) {
  const kernels::Sort& sort = shape.sort;
  if (!shape.indirect) return writer.declare_stores("store", sort.store, item);
  const std::string element = writer.declare_record(sort.element.results);
  const std::string store = writer.declare_stores("store", sort.store, element);
  return writer.lambda("gather", fmt::format("{} position, {} item", index, item), [&] {
    writer.define(shape.items.axes.front(), field("item", 1));
    writer.invoke(store, {"position", writer.record(sort.element.results, element)});
  });
}

/// A region of a row and a column, and maybe of more, as one of their row-major position.
ir::Region over_positions(Graph& graph, const ir::Region& region) {
  const simplify::Builder b(graph);
  const Span axes = Span(region.parameters).first(2);
  const Values extents = graph.extents_of(axes);
  const Value position = graph.counter(b.product(extents));
  return {joined({position}, to_values(Span(region.parameters).subspan(2))),
          simplify::substitute(graph, region.results, axes, b.unflatten(position, extents))};
}

Index bytes_to_hold(ir::Wide most) {
  Index bytes = 1;
  while (most >> (8 * bytes) > 0) ++bytes;
  return bytes;
}

Radix choose_radix(const Sizing& sizing, const kernels::Sort& given, const Size& when) {
  constexpr Index cheap = 16;
  Graph& graph = sizing.graph();
  const kernels::Sort sort = given.has_rows() ? kernels::Sort{over_positions(graph, given.element), given.key,
                                                              over_positions(graph, given.store)}
                                              : given;
  const Size count = sizing.count(sort.element.parameters);
  const bool indirect =
      given.has_rows() || sizing.words_of(sort.element.results) > 2 || may_round(graph, sort.key.results);
  Elements items = elements_of(sort.element);
  if (indirect) {
    items.results = simplify::substitute(graph, sort.key.results, sort.key.parameters, sort.element.results);
    const auto type = sizing.is_narrow(count) ? ScalarType::i32 : ScalarType::i64;
    items.results.push_back(simplify::Builder(graph).cast(type, items.axes.front()));
  }
  const Span axes = given.element.parameters;
  const Index key_passes = bytes_to_hold(graph.bounds(sort.key.results.front()).high);
  const Index passes =
      key_passes +
      (given.has_rows() ? bytes_to_hold(std::min<ir::Wide>(sizing.extent(axes.front()).most(), ir::max_size) - 1) : 0);
  const auto length = given.has_rows() ? std::optional(sizing.extent(axes.back()).at_least(1).value()) : std::nullopt;
  const Index affordable = std::min<Index>(sizing.schedule().sort_bytes, 128) / (4 * sizing.words_of(items.results));
  const auto enough = static_cast<Index>(std::min<ir::Wide>((count.most() + radix - 1) / radix, radix));
  const Index run = std::max<Index>(std::min(affordable, enough), 1);
  auto [counting, packing] = choose_long_blocks(sizing, "digits", items);
  const bool kept = may_round(graph, items.results) || sizing.cost_of(items) > cheap;
  counting.when = when;
  const Grid grid = {"pass", count.pieces_of(radix * run), radix, when};
  return {grid, counting, sort, items, packing, indirect, kept, passes, run, length, key_passes};
}

}  // namespace

Shapes choose(const Sizing& sizing, const kernels::Sort& sort) {
  const Network network = choose_network(sizing, sort);
  const Size is_short = *network.grid.when;
  // A vector is seldom short, so code for all sizes does without the network, and is quicker to compile.
  if (!sort.has_rows() && !is_short.known()) return {choose_radix(sizing, sort, sizing.always())};
  return {network, choose_radix(sizing, sort, !is_short)};
}

void write(Lowering& lowering, const Radix& shape) {
  const Elements& items = shape.items;
  const std::string_view index = lowering.index_type(lowering.count(items.axes));
  const Size count = lowering.count(items.axes).only_if(*shape.grid.when);
  const Index bytes = 4 * lowering.words_of(items.results);
  const std::string even = lowering.workspace("even", count * (shape.kept || shape.passes > 2 ? 1 : 0), bytes, false);
  const std::string odd = lowering.workspace("odd", count * (shape.passes > 1 ? 1 : 0), bytes, false);
  const std::string statuses = lowering.statuses((shape.grid.blocks + shape.passes) * radix, *shape.grid.when);
  const std::string workspace = fmt::format("kiln::SortWorkspace<{}>{{{}}}", shape.passes, statuses);

  lowering.launch(shape.counting, [&](Writer& writer) {
    writer.use(prelude::sort);
    const std::string item = writer.declare_record(items.results, "Item");
    const std::string source = writer.declare_source(items, shape.packing, {item, items.results.size()});
    const std::string key = declare_key(writer, shape, item);
    const std::string keep = writer.lambda("keep", fmt::format("{} position, {} item", index, item), [&] {
      if (shape.kept) writer.invoke("kiln::store_words", {items_at(even, item) + "[position]", "item"});
    });
    writer.invoke(instance("kiln::count_digits", {shape.counting.threads}),
                  {source, writer.pass_count(items.axes), key, keep, workspace});
  });
  lowering.launch(shape.grid, [&](Writer& writer) {
    const std::string pass = writer.extra("pass", lowering.size(0));
    const std::string item = writer.declare_record(items.results, "Item");
    writer.invoke(
        instance("kiln::sort", {shape.run, shape.kept}),
        {call("int", {pass}), writer.declare_source(items, {}, {item, items.results.size()}),
         writer.pass_count(items.axes), declare_key(writer, shape, item),
         declare_sorted_store(writer, shape, item, index), items_at(even, item), items_at(odd, item), workspace});
  });
  for (Index pass = 1; pass < shape.passes; ++pass) lowering.launch_again(lowering.size(pass));
}

}  // namespace kiln::cuda

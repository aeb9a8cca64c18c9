#include "specialise/cpu/products.hpp"

#include <algorithm>

#include "specialise/cpu/span.hpp"
#include "specialise/kernels/axes.hpp"
#include "specialise/kernels/operators.hpp"
#include "staging/analysis/cost.hpp"
#include "staging/ir/builder.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cpu {
namespace {

using kernels::ProductFold;

// ---- Choosing ----

/// A block lies on the stack, so the fields of its products and of their operands are limited.
bool fit_in_a_block(const Graph& graph, const std::vector<ProductFold>& products) {
  constexpr Index most_bytes = 256;
  Index bytes = 0;
  for (const ProductFold& product : products) {
    bytes += record_bytes(graph, as_fold(graph[product.fold]).initial);
    if (record_bytes(graph, joined(product.left, product.right)) > most_bytes) return false;
  }
  return !products.empty() && bytes <= most_bytes;
}

/// Vectors run along the columns, so there must be more of those.
bool are_worth_tiles(const Graph& graph, Span rows, Span columns, Index least) {
  return known_size(graph, rows).value_or(ir::max_size) >= least &&
         known_size(graph, columns).value_or(ir::max_size) / 2 >= least && least < ir::max_size;
}

Index no_more_than_exist(const Graph& graph, Span counters, Index wanted) {
  return std::clamp<Index>(known_size(graph, counters).value_or(wanted), 1, wanted);
}

TiledFold choose_tile(Graph& graph, const ProductFold& product, Index width, const CpuSchedule& schedule) {
  // A costly step gains little from its copies, and each takes time to compile.
  constexpr Index most_cost = 192;
  const Node& node = graph[product.fold];
  const auto fold = as_fold(node);
  const Values operands = joined(product.left, product.right);
  const Values step = uses_until(graph, joined(fold.element.results, fold.combine.results), [&](Value value) {
    return std::ranges::count(operands, value) > 0 || !graph[value].is<ir::Apply>();
  });
  Index narrowest = sizeof(double);
  Index cost = 0;
  Values uniform;
  for (const Value value : step) {
    const bool is_given = std::ranges::count(joined(operands, fold.combine.parameters), value) > 0;
    if (!is_given && !graph[value].is<ir::Apply, ir::Constant>()) uniform.push_back(value);
    const bool is_truth = graph.type_of(value) == ScalarType::boolean;
    narrowest = std::min<Index>(narrowest, is_truth ? sizeof(std::int32_t) : kernels::bytes_of(graph, value));
    if (!is_given && graph[value].is<ir::Apply>()) cost += ir::describe(graph[value].as<ir::Apply>().op).cost;
  }
  // The columns' operands for one run take as much room as they would if they were one `float`, in a whole block.
  const Index bytes = record_bytes(graph, product.right) * width / schedule.product_columns;
  return {product,
          uniform,
          each(fold.initial, [&](Value like) { return graph.variable(graph.type_of(like)); }),
          no_more_than_exist(graph, counters_of(node), scaled(schedule.product_depth, bytes, 1)),
          narrowest,
          std::max<Index>(most_cost / std::max<Index>(cost, 1), 1)};
}

ProductBlocks choose_blocks(Graph& graph, const std::vector<ProductFold>& products, Span rows, Index width,
                            Span following, const CpuSchedule& schedule) {
  ProductBlocks blocks = {to_values(rows), 0, width, {}, {}};
  Values results;
  Values variables;
  for (const ProductFold& product : products) {
    append(variables, blocks.folds.emplace_back(choose_tile(graph, product, width, schedule)).fields);
    append(results, ir::Builder(graph).project(product.fold, as_fold(graph[product.fold]).initial).fields);
  }
  const Index bytes = record_bytes(graph, variables) * width / schedule.product_columns;
  blocks.height = no_more_than_exist(graph, rows, scaled(schedule.product_rows, bytes, 1));
  blocks.following = simplify::substitute(graph, following, results, variables);
  return blocks;
}

std::vector<ProductFold> products_within(const Graph& graph, const Node& fold, Value counter) {
  return kernels::products_over(graph, as_fold(fold).element.results, counters_of(fold), {&counter, 1});
}

// ---- Writing ----

/// Writes `body` for each stretch of the last axis among `count` row-major positions from `first`, with the other axes
/// defined. It is given those columns, and the expression that, added to a column, counts it from `first`.
void for_each_stretch(Writer& out, const ir::Region& region, const std::string& first, const std::string& count,
                      const std::function<void(Columns, const std::string&)>& body) {
  const Span axes = region.parameters;
  const std::string line = out.fresh("line");
  const Columns columns{axes.back(), out.fresh("first"), out.fresh("count"), region.results};
  const std::string head = fmt::format("{}.walk({}, {} + {}, [&](i64 {}, i64 {}, i64 {}) KILN_INLINE", out.space(axes),
                                       first, first, count, line, columns.first, columns.count);
  const auto stretch = [&] {
    out.unflatten(axes.first(axes.size() - 1), line);
    body(columns, out.constant("i64", "shift", fmt::format("{} * {} - {}", line, out.size(axes.last(1)), first)));
  };
  out.block(head, stretch, ");");
}

/// The operands along some axes, with as few of those as will do.
ir::Region merged(Graph& graph, Span axes, Span operands) {
  ir::Region region = {to_values(axes), to_values(operands)};
  kernels::merge_axes(graph, region);
  return region;
}

/// Gives `sink` the operands at `count` row-major positions from `first`.
void write_packing(Writer& out, const ir::Region& operands, const std::string& first, const std::string& count,
                   const std::string& sink) {
  out.hoist(operands.results);
  for_each_stretch(out, operands, first, count, [&](Columns columns, const std::string& shift) {
    columns.action = [&](const Lanes& lanes, Span values) {
      out.print("{}({} + {}, {});", sink, shift, lanes.position(), out.record(values));
    };
    write_columns(out, columns);
  });
}

/// Whether the operands are just neighbours in memory.
bool lie_in_order(const Graph& graph, const ir::Region& operands) {
  const Node& load = graph[operands.results.front()];
  return operands.parameters.size() == 1 && operands.results.size() == 1 && load.is<ir::Load>() &&
         graph.known(as_load(load).guard) == 1 && step_of(graph, offset_of(load), operands.parameters.front()) == 1;
}

/// Returns the address of a row's operands for `count` steps from `first`: in their array, or else packed in `room`.
void write_row_operands(Writer& out, const ir::Region& operands, const std::string& first, const std::string& count) {
  const std::string type = out.record_type(operands.results);
  if (lie_in_order(out.graph(), operands)) {
    const Node& load = out.graph()[operands.results.front()];
    out.define(operands.parameters.front(), first);
    const std::string offset = out(offset_of(load));
    out.print("return reinterpret_cast<const {}*>({} + {});", type, out.pointer(buffer_of(load), load.type.scalar),
              offset);
    return;
  }
  write_packing(out, operands, first, count,
                out.lambda("pack", fmt::format("i64 k, const {}& x", type), [&] { out.line("room[k] = x;"); }));
  out.line("return room;");
}

/// Declares a lambda that uses the variables around it in place, since they may be whole arrays of lanes.
std::string local_lambda(Writer& out, std::string_view stem, std::string_view parameters,
                         const std::function<void()>& body) {
  std::string name = out.fresh(stem);
  out.block(fmt::format("const auto {} = [&]({}) KILN_INLINE", name, parameters), [&] { out.within({}, body); }, ";");
  return name;
}

/// Defines the struct of a product's step, and gives its name. Products with equal steps get the same one, so that
/// their tiles are compiled once.
std::string define_step(Writer& user, const TiledFold& tiled) {
  Graph& graph = user.graph();
  const ProductFold& product = tiled.product;
  const Node& node = graph[product.fold];
  const ir::Region& combine = as_fold(node).combine;
  // A sum that rounds starts each run anew, so that its errors do not pile up. Any other fold just goes on.
  const auto identity = graph.grouping_matters(combine) ? kernels::laws_of(graph, node).identity : std::nullopt;
  Values neutral;
  for (const ir::Bits bits : identity.value_or(std::vector<ir::Bits>{}))
    neutral.push_back(graph.constant(graph.type_of(combine.results[neutral.size()]), bits));
  return user.shared_struct("Step", [&](Writer& out) {
    const auto member = [&](std::string_view head, const std::function<void()>& body) {
      out.block(fmt::format("KILN_FUNCTION Result {} const", head), body);
    };
    out.print("using Result = {};", out.record_type(combine.results));
    out.print("{} uniform;", out.record_type(tiled.uniform));
    member("start(const Result& so_far)", [&] { out.print("return {};", identity ? out.record(neutral) : "so_far"); });
    member("next(const Result& so_far, const auto& left, const auto& right)", [&] {
      out.unpack(tiled.uniform, "uniform");
      out.unpack(left_side(combine), "so_far");
      out.unpack(product.left, "left");
      out.unpack(product.right, "right");
      out.combine_next(node);
      out.print("return {};", out.record(combine.results));
    });
    member("finish(const Result& left, const Result& right)",
           [&] { identity ? out.write_combine(combine) : out.line("return right;"); });
  });
}

/// Writes the code that gives a sink the columns' operands for the present step.
using PackColumns = std::function<void(Span operands, const std::string& sink)>;

/// Declares the results of one product for `height` rows from `top`, folds them, and gives their name.
std::string write_block(Writer& out, const ProductBlocks& blocks, const TiledFold& tiled, const std::string& top,
                        const std::string& height, const std::string& width, const PackColumns& pack_columns) {
  out.use(prelude::product);
  const ProductFold& product = tiled.product;
  const Node& node = out.graph()[product.fold];
  const auto fold = as_fold(node);
  out.hoist({&product.fold, 1});
  const std::string sink = out.fresh("sink");
  const std::string row = out.fresh("row");
  const std::string first = out.fresh("first");
  const std::string count = out.fresh("count");
  const std::string left_type = out.record_type(product.left);
  const std::string left =
      local_lambda(out, "left", fmt::format("i64 {}, i64 {}, i64 {}, {}* room", row, first, count, left_type), [&] {
        out.unflatten(blocks.rows, fmt::format("({} + {})", top, row));
        write_row_operands(out, merged(out.graph(), counters_of(node), product.left), first, count);
      });
  const std::string right = local_lambda(out, "right", fmt::format("i64 {}, const auto& {}", first, sink), [&] {
    out.unflatten(counters_of(node), first);
    pack_columns(product.right, sink);
  });
  const std::string step = fmt::format("{}{{{}}}", define_step(out, tiled), out.record(tiled.uniform));
  std::string name = out.fresh("block");
  const std::string result = out.record_type(fold.initial);
  out.print("{} {};",
            instance("ProductBlock", {result, blocks.height, blocks.width, tiled.narrowest, tiled.most_copies}), name);
  out.invoke(instance(name + ".fold", {left_type, out.record_type(product.right), tiled.depth}),
             {height, width, out.size(counters_of(node)), out.record(fold.initial), left, right, step});
  return name;
}

/// Tells the lanes where the products' fields are, in the blocks with these names.
void hold_fields(Lanes& lanes, const ProductBlocks& blocks, const std::vector<std::string>& names, std::string_view row,
                 std::string_view column) {
  for (std::size_t k = 0; k < names.size(); ++k) {
    const Values& fields = blocks.folds[k].fields;
    for (std::size_t f = 0; f < fields.size(); ++f) lanes.hold(fields[f], field(call(names[k], {row, column}), f));
  }
}

}  // namespace

std::optional<TiledMap> choose_tiles(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule) {
  const std::optional<kernels::Product> product = kernels::find_product(graph, map);
  if (!product || product->columns.back() != map.axes.back() || !fit_in_a_block(graph, product->folds) ||
      !are_worth_tiles(graph, product->rows, product->columns, schedule.product_least)) {
    return std::nullopt;
  }
  const Index bytes = record_bytes(graph, as_fold(graph[product->folds.front().fold]).initial);
  const Index width =
      no_more_than_exist(graph, product->columns, scaled(schedule.product_columns, std::min<Index>(bytes, 8), 1));
  return TiledMap{map, product->batches, product->columns,
                  choose_blocks(graph, product->folds, product->rows, width, map.results, schedule)};
}

void write(Writer& out, const TiledMap& shape) {
  // A tile's steps take a small share of the time that their operations would take one by one.
  constexpr Index speed_of_tiles = 8;
  const ProductBlocks& blocks = shape.blocks;
  const Span stores = blocks.following;
  out.hoist(shape.map.results);
  const Streaming streaming = write_streaming_flag(out, stores, shape.map.axes);
  const std::string block = out.lambda("block", "i64 batch, i64 top, i64 height, i64 first, i64 width", [&] {
    out.unflatten(shape.batches, "batch");
    const auto names = each(blocks.folds, [&](const TiledFold& fold) {
      return write_block(out, blocks, fold, "top", "height", "width", [&](Span operands, const std::string& sink) {
        write_packing(out, merged(out.graph(), shape.columns, operands), "first", "width", sink);
      });
    });
    out.hoist(stores);
    out.block("for (i64 row = 0; row < height; ++row)", [&] {
      out.unflatten(blocks.rows, "(top + row)");
      out.hoist(stores);
      for_each_stretch(out, {shape.columns, blocks.following}, "first", "width",
                       [&](Columns columns, const std::string& shift) {
                         columns.streaming = streaming;
                         columns.prepare = [&](Lanes& lanes) {
                           hold_fields(lanes, blocks, names, "row", fmt::format("{} + {}", shift, lanes.position()));
                         };
                         write_columns(out, columns);
                       });
    });
  });
  out.invoke(
      instance("product_blocks", {blocks.height, blocks.width}),
      {"team", out.size(shape.batches), fmt::format("Grid{{{}, {}}}", out.size(blocks.rows), out.size(shape.columns)),
       out.grain(fmt::format("({} / {})", out.work(shape.map.results), speed_of_tiles)), block});
}

bool folds_a_product(const Graph& graph, const Node& fold, Value counter) {
  const Span element = as_fold(fold).element.results;
  return !counters_of(fold).empty() &&
         std::ranges::none_of(element, [&](Value value) { return graph[value].is<ir::Store>(); }) &&
         are_worth_tiles(graph, counters_of(fold), {&counter, 1}, CpuSchedule{}.product_least) &&
         fit_in_a_block(graph, products_within(graph, fold, counter));
}

void write_fold_of_product(Writer& out, const Node& fold, const LaneTotals& strip) {
  Graph& graph = out.graph();
  const Span element = as_fold(fold).element.results;
  const ProductBlocks blocks = choose_blocks(graph, products_within(graph, fold, strip.counter), counters_of(fold),
                                             strip.width, element, out.schedule());
  const Threads threads = out.context().threads;
  const std::string steps = out.size(blocks.rows);
  const std::string work = fmt::format("({} * {} * {})", blocks.height, strip.count, out.work(element));
  const std::string number = out.fresh("number");
  const std::string outer_sink = out.fresh("sink");
  const auto in_lanes = [&](Lanes lanes, Span values, const std::string& sink) {
    lanes.run(values, [&] { out.print("{}({}, {});", sink, lanes.lane(), out.record(values)); });
  };
  // Each block of rows is folded by itself, and is then one step of the whole.
  const auto fold_block = [&] {
    const std::string top = out.constant("i64", "top", fmt::format("{} * {}", number, blocks.height));
    const std::string height =
        out.constant("i64", "height", fmt::format("smaller({}, {} - {})", blocks.height, steps, top));
    const auto names = each(blocks.folds, [&](const TiledFold& product) {
      return write_block(out, blocks, product, top, height, strip.count,
                         [&](Span operands, const std::string& sink) { in_lanes(*strip.lanes, operands, sink); });
    });
    const std::string row = out.fresh("row");
    const std::string sink = out.fresh("sink");
    const std::string step = local_lambda(out, "step", fmt::format("i64 {}, const auto& {}", row, sink), [&] {
      out.unflatten(blocks.rows, fmt::format("({} + {})", top, row));
      Lanes lanes = *strip.lanes;
      hold_fields(lanes, blocks, names, row, lanes.lane());
      in_lanes(lanes, blocks.following, sink);
    });
    const std::string part = out.fresh("part");
    out.print("Tile<{}, {}> {};", out.record_type(element), strip.width, part);
    out.invoke(instance("fold_steps", {out.schedule().chain}),
               {part, true, 0, height, strip.count, step, strip.combine});
    out.print("for (i64 lane = 0; lane < {}; ++lane) {}(lane, {}[lane]);", strip.count, outer_sink, part);
  };
  const std::string head =
      fmt::format("{}({}, pieces({}, {}), {}, {}, {}, [&](i64 {}, const auto& {}) KILN_INLINE",
                  instance("fold_lanes", {out.schedule().chain}), text_of(threads), steps, blocks.height,
                  threads ? out.grain(work) : "1", strip.count, strip.totals, number, outer_sink);
  out.block(head, [&] { out.within({}, fold_block); }, fmt::format(", {});", strip.combine));
}

}  // namespace kiln::cpu

// Maps whose folds are like a product of matrices. See kernels/products.hpp and prelude/product.cuh.
//
// A larger tile loads less for each step, and a smaller one gives more blocks and wastes less at the edges. So the
// largest is taken that the result fills well enough, and that gives each multiprocessor of a large GPU a block.
#include <algorithm>
#include <limits>

#include "specialise/cuda/shapes.hpp"
#include "specialise/kernels/accesses.hpp"

namespace kiln::cuda {
namespace {

using kernels::ProductFold;

constexpr Index enough_tiles = 128;
constexpr Index longest_chain = 4096;   ///< The terms that a floating sum may add one after another.
constexpr Index most_total_words = 64;  ///< Half of a thread's registers.
constexpr Index fewest_threads =
    64;  ///< With smaller blocks, a multiprocessor cannot hold all the threads that it might.

/// The lines of a side for each thread, below which the threads are made fewer first.
constexpr Index worthwhile_cell = 4;

class ProductChooser : Sizing {
 public:
  ProductChooser(const Sizing& sizing, const kernels::Product& product, const Values& stores)
      : Sizing(sizing),
        product_(product),
        stores_(stores),
        rows_(count(product.rows)),
        columns_(count(product.columns)) {
    for (const ProductFold& one : product.folds) {
      const auto fold = as_fold(graph()[one.fold]);
      total_words_ += words_of(fold.combine.results);
      left_words_ += words_of(one.left);
      right_words_ += words_of(one.right);
      // Only what uses both sides is repeated for each result.
      const auto is_operand = [&](Value x) {
        return std::ranges::count(one.left, x) + std::ranges::count(one.right, x) > 0;
      };
      const auto operations = std::ssize(kernels::uses_until(graph(), fold.element.results, is_operand));
      step_cost_ = std::max(
          step_cost_, operations - std::ssize(one.left) - std::ssize(one.right) + cost_of(elements_of(fold.combine)));
    }
  }

  /// The tiled shapes, and the condition under which none of them runs.
  [[nodiscard]] std::pair<Shapes, Size> choose(const Size& suits) const {
    Shapes shapes;
    Size left_over = suits;
    for (const Index halvings : {0, 1, 2}) {
      std::optional<ProductTiles> shape = tiles(halvings);
      if (!shape) return {{}, always()};
      const Size fills = rows_ * 2 > shape->rows.length() && columns_ * 2 > shape->columns.length();
      const Size blocks = tile_count(*shape) * possible_parts(*shape);
      Size wanted = halvings == 2 ? always() : fills && blocks >= enough_tiles;
      if (can_stall() && !has_runs(halvings)) wanted = wanted && !(longest_fold() > longest_chain);
      // Code for all sizes makes do with two sizes of tile, which keeps it quick to compile.
      if (wanted.known() == 0 || (halvings == 1 && !wanted.known())) continue;
      shape->grid.when = left_over && wanted;
      if (halvings > 0) shape->grid.shape = "small_product";
      shapes.emplace_back(*shape);
      if (wanted.known() == 1) break;
      left_over = left_over && !wanted;
    }
    return {shapes, !suits};
  }

 private:
  using Side = ProductTiles::Side;

  /// Halves a side, unless it is as short as it can be.
  static bool halve(Side& side, const Side& other) {
    const Index threads = side.threads * other.threads;
    if (side.cell <= worthwhile_cell && side.threads > 1 && threads > (side.cell > 1 ? fewest_threads : warp)) {
      side.threads /= 2;
    } else if (side.cell > 1) {
      side.cell /= 2;
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] Index shared_bytes_for(const ProductTiles& shape) const {
    constexpr Index padding = 4;
    return 4 * shape.depth *
           ((left_words_ * (shape.rows.length() + padding)) + (right_words_ * (shape.columns.length() + padding)));
  }

  /// Whether the fold may be a floating sum of so many terms that it must be made of runs.
  [[nodiscard]] bool can_stall(const ProductFold& one) const {
    const Node& fold = graph()[one.fold];
    return count(counters_of(fold)).most() > longest_chain && graph().grouping_matters(as_fold(fold).combine) &&
           kernels::laws_of(graph(), fold).identity;
  }

  [[nodiscard]] bool can_stall() const {
    return std::ranges::any_of(product_.folds, [&](const ProductFold& one) { return can_stall(one); });
  }

  /// Runs take twice the registers. So where only the call decides a fold's length, the largest tile is for short ones.
  [[nodiscard]] bool has_runs(Index halvings) const {
    const Size steps = longest_fold();
    return can_stall() && (halvings > 0 || steps.known() || !is_on_host(kernel(), steps.value()));
  }

  /// The largest tile that the registers allow, with its sides halved so often, and no longer than the result's.
  [[nodiscard]] std::pair<Side, Side> sides(Index halvings) const {
    const Index threads = std::min<Index>(schedule().threads, 256);
    Side rows = {schedule().product_cell, 1};
    Side columns = {schedule().product_cell, threads};
    for (; columns.threads > 2 * rows.threads; columns.threads /= 2) rows.threads *= 2;
    const auto is_too_large = [&] {
      const Index operand_words = (rows.cell * left_words_) + (columns.cell * right_words_);
      return rows.cell * columns.cell >
                 std::min(most_total_words / total_words_ / (has_runs(halvings) ? 2 : 1), most_copies(step_cost_)) ||
             operand_words > most_total_words / 3;
    };
    while (rows.cell * columns.cell > 1 && is_too_large()) (rows.cell > columns.cell ? rows : columns).cell /= 2;
    const Index longest = std::max<Index>(schedule().product_cell * columns.threads >> halvings, 1);
    const auto shorten = [&](Side& side, const Side& other, const Size& extent) {
      return (side.length() > longest || side.length() / 2 >= extent.most()) && halve(side, other);
    };
    for (bool shortened = true; shortened;) {
      shortened = shorten(rows, columns, rows_);
      shortened = shorten(columns, rows, columns_) || shortened;
    }
    return {rows, columns};
  }

  /// Nothing if the operands are too wide for shared memory.
  [[nodiscard]] std::optional<ProductTiles> tiles(Index halvings) const {
    const auto [rows, columns] = sides(halvings);
    const Index threads = rows.threads * columns.threads;
    ProductTiles shape = {{"product", size(0), threads}, product_, stores_, rows, columns, size(1), size(0)};
    // A thread that has few results needs more steps at a time, to have as many loads under way.
    const Index longer_side = std::max(rows.length(), columns.length());
    shape.depth =
        std::clamp<Index>(schedule().product_depth * threads / (2 * longer_side), schedule().product_depth, 32);
    const auto is_too_deep = [&] {
      const Index held_words =
          shape.depth * ((left_words_ * rows.length()) + (right_words_ * columns.length())) / threads;
      return shared_bytes_for(shape) > shared_bytes || held_words > most_total_words / 2 ||
             shape.depth / 2 >= longest_fold().most();
    };
    while (shape.depth > 1 && is_too_deep()) shape.depth /= 2;
    if (shared_bytes_for(shape) > shared_bytes) return std::nullopt;

    const Index cell = rows.cell * columns.cell;
    shape.unrolled_steps = std::min(shape.depth, power_below(most_copies(step_cost_ * cell)));
    shape.unrolled_rows = columns_.known() && most_copies(finishing_cost()) >= cell ? rows.cell : 1;
    const Size wanted_parts = multiprocessors() * (512 / threads) / tile_count(shape).at_least(1);
    shape.parts = wanted_parts.at_least(1).at_most(possible_parts(shape));
    shape.grid.blocks = tile_count(shape) * shape.parts;
    shape.status_words = tile_count(shape) * (shape.parts + -1) * (rows.length() * columns.length() * total_words_);
    shape.grid.roomy = true;
    shape.index = index_type(rows_.at_least(columns_).at_least(longest_fold()));
    for (const ProductFold& one : product_.folds) {
      shape.walks.push_back({has_runs(halvings) && can_stall(one),
                             lies_along_steps(one.fold, one.left, product_.rows.back()),
                             lies_along_steps(one.fold, one.right, product_.columns.back())});
    }
    return shape;
  }

  /// The cost of what follows the folds, for one result.
  [[nodiscard]] Index finishing_cost() const {
    const auto is_product = [&](Value x) { return std::ranges::count(product_.folds, x, &ProductFold::fold) > 0; };
    Index cost = 0;
    for (const Value value : kernels::uses_until(graph(), stores_, is_product)) {
      const auto* apply = std::get_if<ir::Apply>(&graph()[value].kind);
      if (graph().depends_on(value, product_.columns)) cost += apply != nullptr ? ir::describe(apply->op).cost : 1;
    }
    return cost;
  }

  [[nodiscard]] Size tile_count(const ProductTiles& shape) const {
    return count(product_.batches) * rows_.pieces_of(shape.rows.length()) * columns_.pieces_of(shape.columns.length());
  }

  [[nodiscard]] Size longest_fold() const {
    Size longest = size(0);
    for (const ProductFold& one : product_.folds) longest = longest.at_least(count(counters_of(graph()[one.fold])));
    return longest;
  }

  /// The most blocks that may share the steps of a tile. The last reads all the others' totals, so they are limited.
  [[nodiscard]] Size possible_parts(const ProductTiles& shape) const {
    constexpr Index most_parts = 128;
    constexpr Index most_multiprocessors = 256;
    const bool can_share = product_.folds.size() == 1 && is_on_host(kernel(), longest_fold().value()) &&
                           kernels::laws_of(graph(), graph()[product_.folds.front().fold]).identity &&
                           shape.rows.cell * shape.columns.cell * total_words_ <= most_total_words / 4;
    const bool fills_any_gpu = tile_count(shape).known().value_or(0) > most_multiprocessors * 256 / shape.grid.threads;
    return can_share && !fills_any_gpu ? (longest_fold() / schedule().product_steps).at_most(most_parts).at_least(1)
                                       : size(1);
  }

  /// Whether the operands' loads move less with a step of the fold than with one along their side. Each load votes.
  [[nodiscard]] bool lies_along_steps(Value fold, Span operands, Value side) const {
    const Span steps = counters_of(graph()[fold]);
    const auto distance = [&](Value load, Value counter) {
      const Index bytes = kernels::byte_step_of(graph(), load, counter).value_or(0);
      return bytes == 0 ? std::numeric_limits<Index>::max() : bytes;
    };
    Index votes = 0;
    for (const Value load : kernels::loads_varying_with(graph(), operands, steps)) {
      if (graph().depends_on(load, steps) && graph().depends_on(load, side))
        votes += distance(load, steps.back()) <= distance(load, side) ? 1 : -1;
    }
    return votes > 0;
  }

  const kernels::Product& product_;
  const Values& stores_;
  Size rows_;
  Size columns_;
  // These four are over all folds.
  Index total_words_ = 0;
  Index left_words_ = 0;
  Index right_words_ = 0;
  Index step_cost_ = 1;
};

/// Declares a lambda that takes a line of one side, does what depends only on that, and returns the lambda `rest`.
std::string declare_line(Writer& writer, std::string_view stem, std::string_view index, Span axes,
                         const Writer::Body& shared, std::string_view parameters, const Writer::Body& rest) {
  return writer.lambda(stem, fmt::format("{} line", index), [&] {
    writer.split(axes, "line", index);
    shared();
    writer.block(fmt::format("return [=]({}) KILN_LAMBDA", parameters), rest, ";");
  });
}

/// Writes one fold, and gives the type of its totals and the name of their cell.
std::pair<std::string, std::string> write_fold(Lowering& lowering, Writer& writer, const ProductTiles& shape,
                                               std::size_t k) {
  const ProductFold& product = shape.product.folds[k];
  const Node& node = lowering.graph()[product.fold];
  const auto fold = as_fold(node);
  const auto declare_side = [&](std::string_view stem, const Values& axes, const Values& operands,
                                const std::string& record) {
    return declare_line(
        writer, stem, shape.index, axes, [&] { writer.hoist(operands); }, fmt::format("{} step", shape.index),
        [&] {
          writer.split(fold.element.parameters, "step", shape.index);
          writer.print("return {};", writer.record(operands, record));
        });
  };
  const std::string element = writer.declare_record(fold.combine.results);
  const std::string left_type = writer.declare_record(product.left, "Left");
  const std::string right_type = writer.declare_record(product.right, "Right");
  const std::string left = declare_side("left", shape.product.rows, product.left, left_type);
  const std::string right = declare_side("right", shape.product.columns, product.right, right_type);
  const std::string step =
      writer.lambda("step", fmt::format("{} left, {} right, {} total", left_type, right_type, element), [&] {
        writer.unpack(product.left, "left");
        writer.unpack(product.right, "right");
        writer.unpack(left_side(fold.combine), "total");
        writer.combine_next(node);
        writer.print("return {};", writer.record(fold.combine.results, element));
      });

  const std::string op = writer.declare_operator(fold.combine, kernels::laws_of(lowering.graph(), node), element);
  const std::string steps = call(shape.index, {writer(lowering.count(fold.element.parameters).value())});
  const std::string totals = writer.fresh("totals");
  const auto [in_runs, left_along_steps, right_along_steps] = shape.walks[k];
  writer.print("auto {} = {};", totals,
               call(instance("tile.fold", {shape.unrolled_steps, in_runs, left_along_steps, right_along_steps}),
                    {op, steps, left, right, step, writer.record(fold.initial, element)}));
  if (shape.parts.known() != 1) writer.print("if (!{}) return;", call("tile.join_parts", {op, totals}));
  return {element, totals};
}

}  // namespace

std::pair<Shapes, Size> choose_product(const Sizing& sizing, const kernels::Map& map) {
  const std::optional<kernels::Product> product = kernels::find_product(sizing.graph(), map);
  if (!product) return {{}, sizing.always()};
  Size suits = sizing.count(product->rows).at_most(sizing.count(product->columns)) >= sizing.schedule().product_least;
  // Where neighbouring results belong to different batches, a tile would use little of each cache line.
  constexpr Index few_batches = 4;
  if (product->columns.back() != map.axes.back()) suits = suits && sizing.extent(map.axes.back()) < few_batches + 1;
  return ProductChooser(sizing, *product, map.results).choose(suits);
}

void write(Lowering& lowering, const ProductTiles& shape) {
  const kernels::Product& product = shape.product;
  const std::string statuses = lowering.statuses(shape.status_words, shape.parts > 1 && *shape.grid.when);
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::product);
    const auto side = [](const ProductTiles::Side& x) { return instance("kiln::Side", {x.cell, x.threads}); };
    writer.invoke("const auto tile = " +
                      instance("kiln::ProductTile", {side(shape.rows), side(shape.columns), shape.depth, shape.index}),
                  {writer.pass("rows", lowering.count(product.rows), shape.index),
                   writer.pass("columns", lowering.count(product.columns), shape.index),
                   writer.pass("parts", shape.parts), statuses});
    if (!product.batches.empty()) writer.line("u32 batch = tile.batch();");
    writer.split(product.batches, "batch", "u32");
    writer.hoist(shape.stores);

    std::vector<std::string> parameters = {fmt::format("{} column", shape.index)};
    std::vector<std::string> cells;
    for (std::size_t k = 0; k < product.folds.size(); ++k) {
      const auto [element, totals] = write_fold(lowering, writer, shape, k);
      parameters.push_back(fmt::format("{} total_{}", element, k));
      cells.push_back(totals);
    }
    const auto share_along_row = [&] {
      // The totals are bound first, so that nothing is hoisted out of their folds.
      for (std::size_t k = 0; k < cells.size(); ++k)
        writer.bind_record(product.folds[k].fold, fmt::format("total_{}", k));
      writer.hoist(shape.stores);
    };
    const std::string stores =
        declare_line(writer, "stores", shape.index, product.rows, share_along_row, emit::listed(parameters), [&] {
          writer.split(product.columns, "column", shape.index);
          writer.compute(shape.stores);
        });
    writer.invoke(instance("tile.finish", {shape.unrolled_rows}), {stores, emit::listed(cells)});
  });
}

}  // namespace kiln::cuda

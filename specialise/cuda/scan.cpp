// Scans and filters. See prelude/scan.cuh and prelude/column_scan.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "specialise/kernels/axes.hpp"
#include "specialise/kernels/unrolling.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cuda {
namespace {

// ---- Choosing ----

/// How a thread holds its part of a tile, in registers or in shared memory.
Packing choose_tile(const Sizing& sizing, const Elements& step, Index words, Index threads) {
  constexpr Index most_elements = 32;
  const Index bytes = std::min(sizing.schedule().scan_bytes, shared_bytes / threads);
  const Index elements = power_below(std::min({bytes / (4 * words), sizing.most_copies(step), most_elements}));
  Packing packing = choose_width(sizing, step, elements);
  packing.depth = elements / packing.width;
  return shallower_for(packing, sizing.count(step.axes), threads);
}

ScanWork work_of(const Sizing& sizing, const kernels::Scan& scan) {
  Graph& graph = sizing.graph();
  const Values& counters = scan.element.parameters;
  const bool is_vector = graph.known(graph.extent_of(counters.front())) == 1;
  const Values axes(counters.begin() + (is_vector ? 1 : 0), counters.end());
  const Values indices = is_vector ? joined({graph.index(0)}, axes) : axes;
  const Span variables = scan.store.parameters;
  return {scan,
          {axes, simplify::substitute(graph, scan.element.results, counters, indices)},
          to_values(variables.subspan(counters.size())),
          simplify::substitute(graph, scan.store.results, variables.first(counters.size()), indices)};
}

/// The element, its stores and one use of the operator: what a thread repeats for each element that it holds.
Elements one_step_of(Graph& graph, const ScanWork& work) {
  const Values& fields = work.element.results;
  const ir::Region& combine = work.scan.combine;
  const Values combined = simplify::substitute(graph, combine.results, combine.parameters, joined(fields, fields));
  return {work.element.axes, joined(simplify::substitute(graph, work.stores, work.prefix, combined), fields)};
}

/// With several rows, each element is tagged with whether it starts one.
bool restarts(const ScanWork& work) { return work.starts_row.has_value(); }

/// An upper bound on the words of an element with that tag.
Index tagged_words(const Sizing& sizing, const ScanWork& work) {
  return sizing.words_of(work.prefix) + (restarts(work) ? 2 : 0);
}

/// Marks the start of each row. A pack cannot straddle two rows, so where their length may not suit wide packs, the
/// rows become one axis if they follow each other in memory.
ScanWork with_row_starts(const Sizing& sizing, ScanWork work) {
  if (work.element.axes.size() == 1) return work;
  const Size length = sizing.extent(work.element.axes.back());
  work.starts_row = sizing.size(work.element.axes.back()).equals(0).value();
  constexpr Index widest_pack = 16;
  if ((length % widest_pack).known() == 0) return work;
  ir::Region merged = {work.element.axes, joined(work.element.results, work.stores)};
  kernels::merge_axes(sizing.graph(), merged);
  if (merged.parameters.size() > 1) return work;
  const std::size_t fields = work.element.results.size();
  work.element = {merged.parameters, to_values(Span(merged.results).first(fields))};
  work.stores = to_values(Span(merged.results).subspan(fields));
  work.starts_row = (sizing.size(merged.parameters.front()) % length.at_least(1)).equals(0).value();
  return work;
}

RowScan choose_row_scan(const Sizing& sizing, const ScanWork& work) {
  const Index words = tagged_words(sizing, work);
  const Index threads = sizing.threads_for((words + 2) / 4, sizing.schedule().threads);
  const Packing packing =
      choose_tile(sizing, one_step_of(sizing.graph(), work), restarts(work) ? words - 1 : words, threads);
  const Size tiles = sizing.count(work.element.axes).pieces_of(threads * packing.per_thread());
  return {{"scan_rows", tiles.at_least(work.scan.exclusive ? 1 : 0), threads}, work, packing};
}

/// The scanned axis of a scan along columns, and the others, which choose the column.
std::pair<Value, Values> step_and_columns(const ScanWork& work) {
  Values columns = work.element.axes;
  const Value step = columns[columns.size() - 2];
  std::erase(columns, step);
  return {step, columns};
}

ColumnScan choose_column_scan(const Sizing& sizing, const ScanWork& work) {
  const CudaSchedule& schedule = sizing.schedule();
  const auto [step, across] = step_and_columns(work);
  const Size columns = sizing.count(across);
  const Size steps = sizing.extent(step);
  const Index words = sizing.words_of(work.prefix);
  const Index threads = sizing.threads_for(4 * words, schedule.threads);
  const Index affordable = sizing.most_copies(one_step_of(sizing.graph(), work));
  const auto longest = static_cast<Index>(std::min<ir::Wide>(steps.most(), schedule.column_run));
  const Index run = std::max<Index>(std::min({schedule.scan_bytes / (8 * words), affordable, longest}), 1);
  const Size block = sizing.size(threads);
  const Size width = columns.power_above().at_most(warp).at_least(block / steps.pieces_of(run).power_above());
  const Size tiles_down = steps.pieces_of(block / width * run);
  return {{"scan_columns", tiles_down * columns.pieces_of(width), threads}, work, run, width, tiles_down};
}

/// A scan down a few columns as one along rows, whose elements have the fields of all those columns. Threads that each
/// took one column would use little of each sector. Nothing if there are more columns, or if they are too costly.
std::optional<kernels::Scan> with_columns_as_fields(const Sizing& sizing, const kernels::Scan& scan) {
  constexpr Index most_words = 8;
  Graph& graph = sizing.graph();
  const Span axes = scan.element.parameters;
  const Span prefix = Span(scan.store.parameters).subspan(axes.size());
  const Index columns = sizing.extent(axes.back()).known().value_or(0);
  const Index affordable = sizing.most_copies(one_step_of(graph, work_of(sizing, scan)));
  if (columns < 1 ||
      columns > std::min({sizing.schedule().unroll_limit, affordable, most_words / sizing.words_of(prefix)}) ||
      sizing.extent(axes[1]).most() <= sizing.schedule().column_run) {
    return std::nullopt;
  }
  const ir::Builder b(graph);
  kernels::Scan wide = {
      {to_values(axes.first(2)), kernels::repeat(graph, scan.element.results, axes.back(), graph.index(0), columns)},
      {}};
  wide.store.parameters = to_values(Span(scan.store.parameters).first(2));
  Values right_sides;
  for (Index column = 0; column < columns; ++column) {
    const Values left = b.variables_like(prefix);
    const Values right = b.variables_like(prefix);
    append(wide.combine.parameters, left);
    append(right_sides, right);
    append(wide.combine.results,
           simplify::substitute(graph, scan.combine.results, scan.combine.parameters, joined(left, right)));
    const Values own = b.variables_like(prefix);
    append(wide.store.parameters, own);
    append(wide.store.results, simplify::substitute(graph, scan.store.results, Span(scan.store.parameters).subspan(2),
                                                    joined({graph.index(column)}, own)));
  }
  append(wide.combine.parameters, right_sides);
  return wide;
}

// ---- Writing ----

/// The running total of an operator that rounds has two parts: see `Chain` in prelude/statuses.cuh.
Index status_words(Index element_words, bool rounds) { return rounds ? 2 * element_words : element_words; }

/// The lambda that stores a pack of prefixes.
std::string declare_pack_stores(const Sizing& sizing, Writer& writer, const ScanWork& work, Index width,
                                const Yield& yield) {
  Graph& graph = sizing.graph();
  const Elements pack = kernels::unroll(graph, {work.element.axes, work.stores}, width);
  const std::string_view index = sizing.index_type(sizing.count(pack.axes));
  const std::string parameters = fmt::format("{} position, const kiln::Pack<{}, {}>& pack", index, yield.type(), width);
  return writer.lambda("store", parameters, [&] {
    writer.split(pack.axes, "position", index);
    Values stores;
    for (Index k = 0; k < width; ++k) {
      const Values prefix = ir::Builder(graph).variables_like(work.prefix);
      writer.unpack(prefix, fmt::format("pack.values[{}]{}", k, yield.tag_type ? ".value" : ""));
      const auto own = std::span(pack.results).subspan(k * work.stores.size(), work.stores.size());
      append(stores, simplify::substitute(graph, own, work.prefix, prefix));
    }
    writer.compute(stores);
  });
}

}  // namespace

Shapes choose(const Sizing& sizing, const kernels::Scan& scan) {
  if (scan.is_along_rows()) return {choose_row_scan(sizing, with_row_starts(sizing, work_of(sizing, scan)))};
  if (const auto wide = with_columns_as_fields(sizing, scan)) return choose(sizing, *wide);
  return {choose_column_scan(sizing, work_of(sizing, scan))};
}

Shapes choose(const Sizing& sizing, const kernels::Filter& filter) {
  const Index words = sizing.words_of(filter.fields());
  const Index threads = sizing.threads_for(4 * words, sizing.schedule().threads);
  const Packing packing = choose_tile(sizing, elements_of(filter.element), words, threads);
  const Size tiles = sizing.count(filter.element.parameters).pieces_of(threads * packing.per_thread());
  return {FilterTiles{{"tiles", tiles.at_least(1), threads}, &filter, packing}};
}

void write(Lowering& lowering, const RowScan& shape) {
  const ScanWork& work = shape.work;
  const kernels::Scan& scan = work.scan;
  Elements element = work.element;
  if (restarts(work)) element.results.push_back(*work.starts_row);
  const bool rounds = lowering.graph().grouping_matters(scan.combine);
  const Size tiles = shape.grid.blocks;
  const std::string statuses = lowering.statuses(tiles * status_words(tagged_words(lowering, work), rounds), tiles > 1);
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::scan);
    Yield yield = {writer.declare_record(work.prefix), work.prefix.size()};
    std::string op =
        writer.declare_operator(scan.combine, kernels::laws_of(lowering.graph(), scan.combine), *yield.record);
    if (restarts(work)) {
      op = call("kiln::restarting", {op});
      yield.tag_type = "bool";
    }
    writer.hoist(work.stores);
    const std::string store_one = declare_pack_stores(lowering, writer, work, 1, yield);
    std::string store_wide = store_one;
    if (shape.packing.joins) {
      writer.joining([&] { store_wide = declare_pack_stores(lowering, writer, work, shape.packing.width, yield); });
    }
    const std::string source = writer.declare_source(element, shape.packing, yield);
    const std::string finish = writer.declare_stores("finish", scan.finish, yield.type());
    const std::string initial = writer.record(scan.initial, "");
    writer.invoke(instance("kiln::scan", {shape.grid.threads, scan.exclusive, rounds}),
                  {op, source, writer.pass_count(element.axes), initial, store_wide, store_one, finish, statuses});
  });
}

void write(Lowering& lowering, const ColumnScan& shape) {
  const ScanWork& work = shape.work;
  const ir::Region& combine = work.scan.combine;
  const auto axes = step_and_columns(work);
  const Size columns = lowering.count(axes.second);
  const Size steps = lowering.extent(axes.first);
  const std::string_view index = lowering.index_type(columns.at_least(steps));
  const bool rounds = lowering.graph().grouping_matters(combine);
  const Index words = status_words(lowering.words_of(work.prefix), rounds);
  const std::string statuses = lowering.statuses(shape.tiles_down * columns * words, shape.tiles_down > 1);
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::column_scan);
    const std::string record = writer.declare_record(work.prefix);
    const std::string op = writer.declare_operator(combine, kernels::laws_of(lowering.graph(), combine), record);
    writer.hoist(work.element.results);
    writer.hoist(work.stores);
    const std::string place = fmt::format("{0} column, {0} step", index);
    const auto locate = [&] {
      writer.split(axes.second, "column", index);
      writer.define(axes.first, "step");
    };
    const std::string element = writer.lambda("element", place, [&] {
      locate();
      writer.print("return {};", writer.record(work.element.results, record));
    });
    const std::string store = writer.lambda("store", fmt::format("{}, {} prefix", place, record), [&] {
      locate();
      writer.unpack(work.prefix, "prefix");
      writer.compute(work.stores);
    });
    writer.invoke(instance("kiln::scan_columns", {shape.grid.threads, shape.run, rounds}),
                  {op, writer.pass("columns", columns, index), writer.pass("steps", steps, index),
                   writer.pass("tile_width", shape.width), element, store, statuses});
  });
}

void write(Lowering& lowering, const FilterTiles& shape) {
  const kernels::Filter& filter = *shape.filter;
  const std::string statuses = lowering.statuses(shape.grid.blocks, shape.grid.blocks > 1);
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::scan);
    const Yield yield = {writer.declare_record(filter.fields()), filter.fields().size(), "bool"};
    const std::string source = writer.declare_source(elements_of(filter.element), shape.packing, yield);
    const std::string store = writer.declare_stores("store", filter.store, *yield.record);
    const std::string finish =
        writer.lambda("finish", filter.finish.parameters, "", [&] { writer.compute(filter.finish.results); });
    writer.invoke(instance("kiln::filter", {shape.grid.threads}),
                  {source, writer.pass_count(filter.element.parameters), store, finish, statuses});
  });
}

}  // namespace kiln::cuda

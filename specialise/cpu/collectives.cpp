// Scans, segmented folds, filters and sorts.
#include <algorithm>

#include "specialise/cpu/shapes.hpp"
#include "specialise/cpu/span.hpp"
#include "specialise/kernels/axes.hpp"
#include "specialise/kernels/operators.hpp"
#include "staging/simplify/simplify.hpp"

namespace kiln::cpu {
namespace {

Chunk choose_chunk(const Graph& graph, const CpuSchedule& schedule, Span fields) {
  const Index bytes = record_bytes(graph, fields);
  const Index tile = scaled(schedule.tile, bytes, 2);
  return {tile, std::max<Index>(1, scaled(schedule.chunk, bytes, 1) / tile)};
}

/// The span of the one row that a vector has.
std::string only_row(std::string_view rows) { return call(rows, {0}); }

void write_finish(Writer& out, const ir::Region& finish, std::string_view record) {
  out.unpack(finish.parameters, record);
  out.compute(finish.results);
}

/// A region with its first `axes` parameters, which are counters, merged where they can be.
ir::Region with_merged_axes(Graph& graph, const ir::Region& region, std::size_t axes) {
  ir::Region merged = {to_values(Span(region.parameters).first(axes)), region.results};
  kernels::merge_axes(graph, merged);
  append(merged.parameters, Span(region.parameters).subspan(axes));
  return merged;
}

/// The operator's laws, if prelude/scan_registers.hpp has each of its operations.
std::optional<kernels::Laws> laws_in_registers(const Graph& graph, const ir::Region& combine) {
  kernels::Laws laws = kernels::laws_of(graph, combine);
  if (!laws.operations || laws.operations->empty()) return {};
  for (Op& op : *laws.operations) {
    if (op == Op::fmin || op == Op::fmax) return {};
    op = op == Op::logical_and ? Op::bit_and : op == Op::logical_or ? Op::bit_or : op;
  }
  return laws;
}

/// The expression of the method that scans a tile.
std::string write_scan_method(Writer& out, const RowScan& shape) {
  if (!shape.in_registers) return "InTiles{}";
  out.use(prelude::scan_registers);
  Values identity;
  for (const Value field : shape.scan->combine.results)
    identity.push_back(
        out.graph().constant(out.graph().type_of(field), (*shape.in_registers->identity)[identity.size()]));
  const auto name_of = [](Op op) { return fmt::format("LaneOp::{}", ir::describe(op).name); };
  return call(instance("in_registers", {emit::listed(each(*shape.in_registers->operations, name_of))}),
              {out.record(identity)});
}

void write_short_rows(Writer& out, const RowScan& shape, std::string_view method, std::string_view combine) {
  const kernels::Scan& scan = *shape.scan;
  const Span axes = scan.element.parameters;
  const Span fields = scan.combine.results;
  const ir::Region element = with_merged_axes(out.graph(), scan.element, axes.size());
  const ir::Region store = with_merged_axes(out.graph(), scan.store, axes.size());
  const Span stored_axes = Span(store.parameters).first(store.parameters.size() - fields.size());
  const std::string rows = write_source_rows(out, element, fields.size(), element.parameters.size() == 1);
  const std::string stores = write_store_rows(out, store, stored_axes.size());
  out.invoke(instance("scan_short_rows", {shape.short_row, out.record_type(fields)}),
             {"team", out.size(axes.first(1)), out.size(axes.last(1)),
              out.grain(fmt::format("(4 + {})", out.work(scan.element.results))), out.space(element.parameters), rows,
              out.space(stored_axes), stores, method, combine});
}

}  // namespace

Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Scan& scan) {
  const Span fields = scan.combine.results;
  if (scan.is_along_rows()) {
    const Chunk chunk = choose_chunk(kernel.graph, schedule, fields);
    const bool has_rows =
        !scan.exclusive && kernel.graph.known(kernel.graph.extent_of(scan.element.parameters.front())) != 1;
    // A short row is summed in one chain, whose length bounds the rounding error.
    const Index short_row = has_rows ? std::min(chunk.tile, 2 * schedule.chain) : 0;
    return {RowScan{&scan, chunk, laws_in_registers(kernel.graph, scan.combine), short_row}};
  }
  return {LaneScan{&scan, scaled(2 * schedule.tile, record_bytes(kernel.graph, fields), 1)}};
}

Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::SegmentedFold& fold) {
  return {Segments{&fold, scaled(schedule.tile, record_bytes(kernel.graph, fold.initial), 4)}};
}

Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Filter& filter) {
  return {Filtering{&filter, choose_chunk(kernel.graph, schedule, filter.fields())}};
}

Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Sort& sort) {
  Graph& graph = kernel.graph;
  const std::size_t axes = sort.element.parameters.size();
  const Index record = record_bytes(graph, sort.element.results);
  const Index bytes = 8 + std::max<Index>(8, record) + record;
  // A batch takes an eighth of the cache, which it shares with the rows that are coming and going.
  return {SortedRows{&sort, with_merged_axes(graph, sort.element, axes), with_merged_axes(graph, sort.store, axes),
                     std::clamp<Index>(schedule.sort_bytes / 8 / bytes, 1, Index{1} << 30), bytes}};
}

void write(Writer& out, const LaneScan& shape) {
  out.use(prelude::scan_lanes);
  const kernels::Scan& scan = *shape.scan;
  const Span axes = scan.element.parameters;
  const Span fields = scan.combine.results;
  const std::string combine = out.combine(scan.combine);
  const std::string rows = write_source_rows(out, scan.element, fields.size(), false);
  const std::string stores = write_store_rows(out, scan.store, axes.size());
  const std::string extents = emit::listed(each(axes, [&](Value axis) { return out.size({&axis, 1}); }));
  out.invoke(instance("scan_lanes", {shape.width, out.graph().grouping_matters(scan.combine), out.record_type(fields)}),
             {"team", extents, out.grain(out.work(scan.element.results)), rows, stores, combine});
}

void write(Writer& out, const RowScan& shape) {
  out.use(prelude::scan);
  const kernels::Scan& scan = *shape.scan;
  const Span axes = scan.element.parameters;
  const Span fields = scan.combine.results;
  const std::string combine = out.combine(scan.combine);
  const std::string method = write_scan_method(out, shape);
  const std::string count = out.size(axes.first(1));
  const std::string length = out.size(axes.last(1));
  const ir::Interval lengths = out.graph().bounds(out.graph().extent_of(axes.back()));
  if (shape.short_row > 0 && lengths.low <= shape.short_row) {
    out.block(fmt::format("if ({} <= {})", length, shape.short_row), [&] {
      write_short_rows(out, shape, method, combine);
      out.line("return;");
    });
    if (lengths.high <= shape.short_row) return;
  }
  const std::string rows = write_source_rows(out, scan.element, fields.size());
  const std::string stores = write_store_rows(out, scan.store, axes.size());
  const std::string work =
      out.constant("f64", "work", fmt::format("f64({}) * (8 + {})", length, out.work(scan.element.results)));
  const std::string tasks = fmt::format("{} / {}", work, out.schedule().task_work);
  const std::string teams = out.constant("Teams", "teams", call("divide_team", {"team", count, tasks}));
  const auto scan_row = [&](std::string_view initial, std::string_view row) {
    const std::string start = fmt::format("Partial<{}>{{{}}}", out.record_type(fields), initial);
    return call(instance("scan", {shape.chunk.tile, shape.chunk.tiles, scan.exclusive,
                                  out.graph().grouping_matters(scan.combine)}),
                {teams + ".within", length, start, call(rows, {row}), call(stores, {row}), method, combine});
  };
  if (scan.exclusive) {
    return write_finish(out, scan.finish,
                        out.constant("auto", "total", scan_row(out.record(scan.initial) + ", true", "0")));
  }
  const std::string range = out.lambda("range", "i64 begin, i64 end", [&] {
    out.print("for (i64 row = begin; row < end; ++row) {};", scan_row("", "row"));
  });
  out.invoke("share", {teams + ".rows", count, out.grain(fmt::format("(1 + {})", work)), range});
}

void write(Writer& out, const Segments& shape) {
  out.use(prelude::segments);
  const kernels::SegmentedFold& fold = *shape.fold;
  const Span fields = fold.combine.results;
  out.block(fmt::format("if ({})", out(fold.guard)), [&] {
    const std::string combine = out.combine(fold.combine);
    const std::string rows = write_source_rows(out, fold.element, fields.size());
    out.hoist(fold.start.results);
    out.hoist(fold.store.results);
    const std::string start = out.lambda("start", "i64 segment", [&] {
      out.define(fold.start.parameters.front(), "segment");
      out.print("return {};", out(fold.start.results.front()));
    });
    const std::string store =
        out.lambda("store", fmt::format("i64 segment, const {}& value", out.record_type(fields)), [&] {
          out.define(fold.store.parameters.front(), "segment");
          out.unpack(Span(fold.store.parameters).subspan(1), "value");
          out.compute(fold.store.results);
        });
    out.invoke(instance("fold_segments", {shape.tile, kernels::laws_of(out.graph(), fold.combine).commutative}),
               {"team", out.size(fold.element.parameters), out.size(fold.start.parameters),
                out.grain(fmt::format("(16 + {})", out.work(fold.element.results))), out.record(fold.initial),
                only_row(rows), start, store, combine});
  });
}

void write(Writer& out, const Filtering& shape) {
  out.use(prelude::filter);
  const kernels::Filter& filter = *shape.filter;
  const std::string rows = write_source_rows(out, filter.element, filter.fields().size());
  const std::string stores = write_store_rows(out, filter.store, 1);
  const std::string size = out.size(filter.element.parameters);
  const std::string team = fmt::format("{} > {} ? team : Team{{}}", size, out.grain(out.work(filter.element.results)));
  const std::string count =
      call(instance("filter", {shape.chunk.tile, shape.chunk.tiles, out.record_type(filter.fields())}),
           {team, size, only_row(rows), only_row(stores)});
  write_finish(out, filter.finish, out.constant("Record<i64>", "kept", "{" + count + "}"));
}

void write(Writer& out, const SortedRows& shape) {
  out.use(prelude::sort);
  const simplify::Builder b(out.graph());
  const kernels::Sort& sort = *shape.sort;
  const Span fields = sort.element.results;
  const std::string type = out.record_type(fields);
  const Span stored_axes = Span(shape.store.parameters).first(shape.store.parameters.size() - fields.size());
  out.hoist(sort.key.results);
  const std::string rows = write_source_rows(out, shape.element, fields.size(), false);
  const std::string stores = write_store_rows(out, shape.store, stored_axes.size());
  const std::string key = out.lambda("key", fmt::format("const {}& value", type), [&] {
    out.unpack(sort.key.parameters, "value");
    const Value result = sort.key.results.front();
    out.print("return {}({});", ir::name_of(out.graph().type_of(result)), out(result));
  });
  const Values extents = out.graph().extents_of(sort.element.parameters);
  const Value count = sort.has_rows() ? extents.front() : b.index(1);
  const Value longest = b.max(extents.back(), b.min(b.product(extents), b.index(shape.batch)));
  const Value capacity = b.times(b.apply(Op::divide, {b.plus(longest, b.index(15)), b.index(16)}), b.index(16));
  out.need({b.times(b.min(count, out.kernel().workers), capacity), static_cast<std::size_t>(shape.element_bytes)});
  const std::string memory = fmt::format("SortMemory{{workspace, {}, {}}}", out(capacity), shape.element_bytes);
  out.invoke(instance("sort", {type}),
             {"team", out(count), out(extents.back()), out.grain("16.0"), memory, out.space(shape.element.parameters),
              rows, key, out.space(stored_axes), stores});
}

}  // namespace kiln::cpu

// Scans, segmented folds, filters and sorts.
#include <algorithm>

#include <fmt/core.h>

#include "specialise/cpu/bodies.hpp"
#include "specialise/cpu/span.hpp"
#include "specialise/plan/analysis.hpp"
#include "staging/ir/operations.hpp"
#include "staging/passes/algebra.hpp"

namespace kiln::cpu {
namespace {

/// The tiles of a chunk, as template arguments.
std::string chunk_shape(const Writer& out, Span fields) {
  const Index bytes = record_bytes(out.graph(), fields);
  const Index tile = scaled(out.schedule().tile, bytes, 2);
  return fmt::format("{}, {}", tile, std::max<Index>(1, scaled(out.schedule().chunk, bytes, 1) / tile));
}

void write_finish(Writer& out, const ir::Region& finish, std::string_view record) {
  out.unpack(finish.parameters, record);
  out.compute(finish.results);
}

/// The region with new values for its results, in which one parameter stands for something else.
ir::Region with_substitute(ir::Graph& graph, ir::Region region, std::size_t parameter, ir::Value value) {
  region.results = plan::substitute(graph, region.results, Span(region.parameters).subspan(parameter, 1), {&value, 1});
  return region;
}

/// The region with the scanned axis counted from its end.
ir::Region mirrored(ir::Graph& graph, const ir::Region& region) {
  const ir::Value extent = graph.extent_of(region.parameters[1]);
  const ir::Value counter = graph.counter(extent);
  const ir::Value last = passes::apply(graph, ir::Op::subtract, {extent, graph.index(1)});
  ir::Region result = with_substitute(graph, region, 1, passes::apply(graph, ir::Op::subtract, {last, counter}));
  result.parameters[1] = counter;
  return result;
}

/// The region without its inner axis, which is 1 long.
ir::Region without_inner_axis(ir::Graph& graph, const ir::Region& region) {
  ir::Region result = with_substitute(graph, region, 2, graph.index(0));
  result.parameters.erase(result.parameters.begin() + 2);
  return result;
}

void write_scan_lanes(Writer& out, const plan::Scan& scan) {
  out.need(Part::scan_lanes);
  const Span axes = scan.element.parameters;
  const Span fields = scan.combine.results;
  const std::string combine = out.combine(scan.combine);
  const std::string rows = write_source_rows(out, scan.element, fields.size(), false);
  const std::string stores = write_store_rows(out, scan.store, axes.size());
  std::string extents;
  for (const ir::Value axis : axes) extents += out.size({&axis, 1}) + ", ";
  out.line(fmt::format("scan_lanes<{}, {}, {}>(team, {}{}, {}, {}, {});",
                       scaled(2 * out.schedule().tile, record_bytes(out.graph(), fields), 1),
                       out.graph().grouping_matters(scan.combine), out.record_type(fields), extents,
                       out.grain(out.work(scan.element.results)), rows, stores, combine));
}

void write_scan_rows(Writer& out, const plan::Scan& scan) {
  out.need(Part::scan);
  const Span axes = scan.element.parameters;
  const Span fields = scan.combine.results;
  const std::string combine = out.combine(scan.combine);
  const std::string rows = write_source_rows(out, scan.element, fields.size());
  const std::string stores = write_store_rows(out, scan.store, axes.size());
  const std::string count = out.size(axes.first(1));
  const std::string length = out.size(axes.last(1));
  const std::string work =
      out.constant("f64", "work", fmt::format("f64({}) * (8 + {})", length, out.work(scan.element.results)));
  const std::string teams = out.constant(
      "Teams", "teams", fmt::format("divide_team(team, {}, {} / {})", count, work, out.schedule().task_work));
  const auto call = [&](std::string_view initial, std::string_view row) {
    return fmt::format("scan<{}, {}, {}>({}.within, {}, Partial<{}>{{{}}}, {}({}), {}({}), {})",
                       chunk_shape(out, fields), scan.exclusive, out.graph().grouping_matters(scan.combine), teams,
                       length, out.record_type(fields), initial, rows, row, stores, row, combine);
  };
  if (scan.exclusive) {
    write_finish(out, scan.finish, out.constant("auto", "total", call(out.record(scan.initial) + ", true", "0")));
    return;
  }
  const std::string range = out.lambda("range", "i64 begin, i64 end", [&] {
    out.line(fmt::format("for (i64 row = begin; row < end; ++row) {};", call("", "row")));
  });
  out.line(fmt::format("share({}.rows, {}, {}, {});", teams, count, out.grain(fmt::format("(1 + {})", work)), range));
}

}  // namespace

Workspaces write_body(Writer& out, const plan::Scan& scan) {
  ir::Graph& graph = out.growing_graph();
  plan::Scan forward = scan;
  if (scan.backward) {
    forward.element = mirrored(graph, scan.element);
    forward.store = mirrored(graph, scan.store);
  }
  const bool last_axis = known_size(graph, Span(scan.element.parameters).last(1)) == 1;
  if (last_axis) {
    forward.element = without_inner_axis(graph, forward.element);
    forward.store = without_inner_axis(graph, forward.store);
  }
  if (last_axis) {
    write_scan_rows(out, forward);
  } else {
    write_scan_lanes(out, forward);
  }
  return {};
}

Workspaces write_body(Writer& out, const plan::SegmentedFold& fold) {
  out.need(Part::segments);
  const Span fields = fold.combine.results;
  out.block(fmt::format("if ({})", out(fold.guard)), [&] {
    const std::string combine = out.combine(fold.combine);
    const std::string rows = write_source_rows(out, fold.element, fields.size());
    out.hoist(fold.start.results);
    out.hoist(fold.store.results);
    const std::string start = out.lambda("start", "i64 segment", [&] {
      out.define(fold.start.parameters[0], "segment");
      out.line(fmt::format("return {};", out(fold.start.results[0])));
    });
    const std::string store =
        out.lambda("store", fmt::format("i64 segment, const {}& value", out.record_type(fields)), [&] {
          out.define(fold.store.parameters[0], "segment");
          out.unpack(Span(fold.store.parameters).subspan(1), "value");
          out.compute(fold.store.results);
        });
    const std::string size = out.size(fold.element.parameters);
    const std::string segments = out.size(fold.start.parameters);
    const std::string initial = out.record(fold.initial);
    out.line(fmt::format("fold_segments<{}, {}>(team, {}, {}, {}, {}, {}(0), {}, {}, {});",
                         scaled(out.schedule().tile, record_bytes(out.graph(), fields), 4),
                         plan::algebra_of(out.graph(), fold.combine).commutative, size, segments,
                         out.grain(fmt::format("(16 + {})", out.work(fold.element.results))), initial, rows, start,
                         store, combine));
  });
  return {};
}

Workspaces write_body(Writer& out, const plan::Filter& filter) {
  out.need(Part::filter);
  const Span fields = Span(filter.element.results).first(filter.element.results.size() - 1);
  const std::string rows = write_source_rows(out, filter.element, fields.size());
  const std::string stores = write_store_rows(out, filter.store, 1);
  const std::string size = out.size(filter.element.parameters);
  const std::string grain = out.grain(out.work(filter.element.results));
  const std::string kept =
      out.constant("Record<i64>", "kept",
                   fmt::format("{{filter<{}, {}>({} > {} ? team : Team{{}}, {}, {}(0), {}(0))}}",
                               chunk_shape(out, fields), out.record_type(fields), size, grain, size, rows, stores));
  write_finish(out, filter.finish, kept);
  return {};
}

Workspaces write_body(Writer& out, const plan::Sort& sort) {
  out.need(Part::sort);
  ir::Graph& graph = out.growing_graph();
  const Span fields = sort.element.results;
  const std::string type = out.record_type(fields);
  const Index bytes = record_bytes(graph, fields);
  out.hoist(sort.key.results);
  const std::string rows = write_source_rows(out, sort.element, fields.size(), false);
  const std::string stores = write_store_rows(out, sort.store, 1);
  const std::string key = out.lambda("key", fmt::format("const {}& value", type), [&] {
    out.unpack(sort.key.parameters, "value");
    const ir::Value result = sort.key.results[0];
    out.line(fmt::format("return {}({});", ir::name_of(graph.type_of(result)), out(result)));
  });
  const std::string size = out.size(sort.element.parameters);
  out.line(fmt::format("sort<{}, {}>(team, {}, {}, workspace, {}(0), {}, {}(0));",
                       std::max<Index>(1, out.schedule().sort_bytes / bytes), type, size, out.grain("16.0"), rows, key,
                       stores));
  return {{.count = graph.extent_of(sort.element.parameters[0]), .element_bytes = static_cast<std::size_t>(2 * bytes)}};
}

}  // namespace kiln::cpu

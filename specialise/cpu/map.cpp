// Maps: whole-array folds, rows with their folds, blocks that are transposed, and plain index spaces.
#include <algorithm>

#include <fmt/core.h>

#include "specialise/cpu/bodies.hpp"
#include "specialise/cpu/span.hpp"
#include "specialise/cpu/unrolling.hpp"
#include "specialise/plan/analysis.hpp"
#include "staging/ir/operations.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::cpu {
namespace {

/// The threads for some rows, and those for the folds within each.
struct Teams {
  std::string rows;
  std::string within{alone};
};

/// The choice between a team and one thread within rows rests on the sizes alone, as it decides how folds are grouped.
Teams write_teams(Writer& out, const std::string& threads, std::optional<Index> known_rows, std::string_view rows,
                  std::string_view work) {
  if (threads == alone || known_rows.value_or(0) >= out.schedule().few_rows) return {threads};
  const std::string teams = out.constant(
      "Teams", "teams", fmt::format("divide_team({}, {}, {} / {})", threads, rows, work, out.schedule().task_work));
  return {teams + ".rows", teams + ".within"};
}

/// The loads that go down columns as the last axis steps, and along rows as another does.
struct Transposition {
  ir::Value axis = {};
  ir::Values loads;
};

std::optional<Transposition> find_transposition(const Writer& out, Span axes, Span stores) {
  const ir::Graph& graph = out.graph();
  const auto is_long = [&](ir::Value axis) { return graph.bounds(graph.extent_of(axis)).high >= 8; };
  if (axes.size() < 2 || !is_long(axes.back())) return {};
  const ir::Placement placement(graph, stores, [&](ir::Value value) { return out.available(value); });
  for (const ir::Value axis : axes.first(axes.size() - 1)) {
    Transposition found{axis, {}};
    for (const ir::Value value : placement[ir::Placement::outermost].nodes) {
      const Span load(&value, 1);
      if (graph[value].is<ir::Load>() && !Lanes::need_arrays(out, load) &&
          plan::accesses_along(graph, load, axes.back()).strided != 0 &&
          plan::accesses_along(graph, load, axis).contiguous != 0) {
        found.loads.push_back(value);
      }
    }
    constexpr std::size_t most_blocks = 16;
    if (is_long(axis) && !found.loads.empty() && found.loads.size() <= most_blocks) return found;
  }
  return {};
}

/// Writes `body` for each value of `axis` in a block, which it knows as the name that it is given.
void for_each_line(Writer& out, ir::Value axis, std::string_view first, std::string_view count,
                   const std::function<void(const std::string&)>& body) {
  const std::string line = out.fresh("line");
  out.block(fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", line, count), [&] {
    out.define(axis, fmt::format("{} + {}", first, line));
    body(line);
  });
}

void write_transposed(Writer& out, const std::string& threads, Span axes, Span stores, const Transposition& found,
                      const std::string& streaming) {
  out.need(Part::transpose);
  const ir::Graph& graph = out.graph();
  const Index side = record_bytes(graph, found.loads) <= 4 ? 64 : 32;
  ir::Values outer(axes.begin(), axes.end() - 1);
  std::erase(outer, found.axis);
  const std::string block = out.lambda("block", "i64 plane, i64 top, i64 height, i64 left, i64 width", [&] {
    out.unflatten(outer, "plane");
    out.hoist(stores);
    std::vector<std::string> blocks;
    for (const ir::Value load : found.loads) {
      const ir::ScalarType type = graph.type_of(load);
      blocks.push_back(out.fresh("block"));
      out.line(fmt::format("Block<{}, {}> {};", type == ir::ScalarType::boolean ? "u8" : ir::name_of(type), side,
                           blocks.back()));
    }
    for_each_line(out, axes.back(), "left", "width", [&](const std::string& line) {
      Lanes lanes(out, found.axis, "top", "height", side);
      lanes.run(found.loads, [&] {
        for (std::size_t k = 0; k < blocks.size(); ++k) {
          out.line(fmt::format("{}.read[{}][{}] = {};", blocks[k], line, lanes.lane(), out.name(found.loads[k])));
        }
      });
    });
    for (const std::string& name : blocks) out.line(fmt::format("{}.turn(height, width);", name));
    for_each_line(out, found.axis, "top", "height", [&](const std::string& line) {
      Columns columns{axes.back(), "left", "width", {stores.begin(), stores.end()}};
      columns.streaming = streaming;
      columns.prepare = [&](Lanes& lanes) {
        for (std::size_t k = 0; k < blocks.size(); ++k) {
          lanes.hold(found.loads[k], fmt::format("{}.turned[{}][{} - left]", blocks[k], line, lanes.position()));
        }
      };
      write_columns(out, columns);
    });
  });
  // Streamed rows of a block should be whole cache lines, which they are if the first row's are.
  const ir::Node& store = graph[stores.front()];
  const std::string skew =
      streaming.empty()
          ? "0"
          : fmt::format("past_line({}) % {}", out.pointer(store.as<ir::Store>().buffer, store.type.scalar), side);
  const std::string planes = out.size(outer);
  const std::string plane = out.space(ir::Values{found.axis, axes.back()});
  out.line(fmt::format("map_blocks<{}>({}, {}, {}, {}, {}, {});", side, threads, planes, plane, skew,
                       out.grain(out.work(stores)), block));
}

void write_space(Writer& out, const std::string& threads, Span axes, Span stores, const std::string& streaming) {
  const ir::Graph& graph = out.graph();
  const LaneShape shape = choose_lanes(graph, stores, axes.back(), out.schedule());
  if (const std::optional<Transposition> found = shape.folds ? std::nullopt : find_transposition(out, axes, stores)) {
    write_transposed(out, threads, axes, stores, *found, streaming);
    return;
  }
  const std::string work = out.work(stores);
  const Index together = shape.side_by_side ? shape.width : 1;
  Teams teams{threads};
  if (shape.folds) {
    const std::optional<Index> size = known_size(graph, axes);
    teams =
        write_teams(out, threads, size ? std::optional(*size / together) : std::nullopt,
                    fmt::format("pieces({}, {})", out.size(axes), together), fmt::format("{} * {}", together, work));
  }
  const std::string rows = write_rows(out, axes, stores, "", {.threads = teams.within}, [&](Columns columns) {
    columns.streaming = streaming;
    write_columns(out, columns);
  });
  out.line(
      fmt::format("map({}, {}, larger({}, {}), {});", teams.rows, out.space(axes), together, out.grain(work), rows));
}

/// A costly value that one of a row's folds and its stores both compute for each column.
struct Shared {
  ir::Value fold = {};
  ir::Value in_fold = {};
  ir::Value in_stores = {};
};

std::optional<Shared> find_shared(Writer& out, const plan::Rows& rows, Span stores) {
  constexpr Index longest_row = 1 << 14;
  constexpr Index least_cost = 12;
  ir::Graph& graph = out.growing_graph();
  if (rows.columns.size() != 1 || known_size(graph, rows.columns).value_or(ir::max_size) > longest_row) return {};
  const ir::Values stored = varying_with(graph, stores, rows.columns);
  std::optional<Shared> best;
  Index best_cost = least_cost;
  for (const ir::Value fold : rows.folds) {
    const ir::Region& element = graph[fold].regions[0];
    if (element.parameters.size() != 1 || graph.extent_of(element.parameters[0]) != graph.extent_of(rows.columns[0])) {
      continue;
    }
    const ir::Values body = varying_with(graph, element.results, element.parameters);
    const auto is_plain = [&](ir::Value value) { return graph[value].is<ir::Apply, ir::Load, ir::Counter>(); };
    if (!std::ranges::all_of(body, is_plain)) continue;
    const ir::Values twins = plan::substitute(graph, body, element.parameters, rows.columns);
    for (std::size_t k = body.size(); k-- > 0;) {
      if (!std::ranges::binary_search(stored, twins[k]) || !ir::is_floating(graph.type_of(body[k]))) continue;
      const Index cost = plan::cost_of(graph, Span(twins).subspan(k, 1), rows.columns);
      if (cost > best_cost) best = {fold, body[k], twins[k]};
      best_cost = std::max(best_cost, cost);
      break;
    }
  }
  return best;
}

/// Computes the value once for the whole row, into the first-level cache.
void write_shared(Writer& out, const Shared& shared, ir::Value column) {
  const std::string length = out.size({&column, 1});
  const std::string memory = out.fresh("row");
  out.line(fmt::format("alignas(64) {} {}[{} + 1];", out.type(shared.in_stores), memory, length));
  const std::string array = out.constant("auto", "shared", memory);
  Columns columns{column, "0", length, {shared.in_stores}};
  columns.action = [&](const Lanes& lanes, Span values) {
    out.line(fmt::format("{}[{}] = {};", array, lanes.position(), out.name(values[0])));
  };
  write_columns(out, columns);
  out.keep_in(shared.in_fold, array, out.graph()[shared.fold].regions[0].parameters[0]);
  out.keep_in(shared.in_stores, array, column);
}

/// A thread takes whole rows, so that a row is still in its cache when the stores read it again.
void write_folded_rows(Writer& out, const plan::Rows& rows, Span stores, const std::string& streaming) {
  const std::string count = out.size(rows.axes);
  const std::string folds = out.work(rows.folds);
  const std::string work =
      out.constant("f64", "work", fmt::format("{} + 8.0 * f64({})", folds, out.size(rows.columns)));
  const Teams teams = write_teams(out, "team", known_size(out.graph(), rows.axes), count, work);
  const std::optional<Shared> shared = find_shared(out, rows, stores);
  const std::string range = out.lambda("range", "i64 begin, i64 end", [&] {
    out.block("for (i64 row = begin; row < end; ++row)", [&] {
      out.unflatten(rows.axes, "row");
      if (shared) write_shared(out, *shared, rows.columns[0]);
      out.within({.threads = teams.within}, [&] { out.hoist(stores); });
      write_space(out, teams.within, rows.columns, stores, streaming);
      out.forget_kept();
    });
  });
  out.line(fmt::format("share({}, {}, {}, {});", teams.rows, count, out.grain(work), range));
}

void write_map(Writer& out, const plan::Map& map) {
  out.hoist(map.stores);
  const std::string streaming = write_streaming_flag(out, map.stores, map.axes);
  const std::optional<plan::Rows> rows = plan::find_rows(out.graph(), map);
  if (rows && !rows->axes.empty() && !rows->columns.empty()) {
    write_folded_rows(out, *rows, map.stores, streaming);
  } else {
    write_space(out, "team", map.axes, map.stores, streaming);
  }
}

}  // namespace

Workspaces write_body(Writer& out, const plan::Map& map) {
  if (map.axes.empty()) {
    out.compute(map.stores);
  } else if (!map.stores.empty()) {
    ir::Graph& graph = out.growing_graph();
    for (const plan::Map& part : join_rows(graph, unroll_short_axes(graph, map, out.schedule()))) write_map(out, part);
  }
  return {};
}

}  // namespace kiln::cpu

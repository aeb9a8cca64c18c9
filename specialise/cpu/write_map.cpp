// Writes maps.

#include "specialise/cpu/shapes.hpp"
#include "specialise/cpu/span.hpp"

namespace kiln::cpu {
namespace {

/// The threads for some rows, and those for the folds within each.
struct Teams {
  Threads rows;
  Threads within = {};
};

Teams write_teams(Writer& out, const Threads& threads, bool few_rows, std::string_view rows, std::string_view work) {
  if (!threads || !few_rows) return {threads};
  const std::string tasks = fmt::format("{} / {}", work, out.schedule().task_work);
  const std::string teams = out.constant("Teams", "teams", call("divide_team", {*threads, rows, tasks}));
  return {teams + ".rows", teams + ".within"};
}

/// Writes `body` for each value of `axis` in a block, which it knows as the name that it is given.
void for_each_line(Writer& out, Value axis, std::string_view first, std::string_view count,
                   const std::function<void(const std::string&)>& body) {
  const std::string line = out.fresh("line");
  out.block(fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", line, count), [&] {
    out.define(axis, fmt::format("{} + {}", first, line));
    body(line);
  });
}

void write_space(Writer& out, const InBlocks& found, const Threads& threads, Span axes, Span stores,
                 const Streaming& streaming) {
  out.use(prelude::transpose);
  const Graph& graph = out.graph();
  const Index side = found.side;
  Values outer(axes.begin(), axes.end() - 1);
  std::erase(outer, found.axis);
  const std::string block = out.lambda("block", "i64 plane, i64 top, i64 height, i64 left, i64 width", [&] {
    out.unflatten(outer, "plane");
    out.hoist(stores);
    std::vector<std::string> blocks;
    for (const Value load : found.loads) {
      const ScalarType type = graph.type_of(load);
      blocks.push_back(out.fresh("block"));
      out.print("Block<{}, {}> {};", type == ScalarType::boolean ? "u8" : ir::name_of(type), side, blocks.back());
    }
    for_each_line(out, axes.back(), "left", "width", [&](const std::string& line) {
      Lanes lanes(out, found.axis, "top", "height", side);
      lanes.run(found.loads, [&] {
        for (std::size_t k = 0; k < blocks.size(); ++k) {
          out.print("{}.read[{}][{}] = {};", blocks[k], line, lanes.lane(), out.name(found.loads[k]));
        }
      });
    });
    for (const std::string& name : blocks) out.print("{}.turn(height, width);", name);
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
  const Node& store = graph[stores.front()];
  const std::string first = out.pointer(buffer_of(store), store.type.scalar);
  out.invoke(instance("map_blocks", {side}),
             {text_of(threads), out.size(outer), out.space(Values{found.axis, axes.back()}),
              streaming ? fmt::format("past_line({}) % {}", first, side) : "0", out.grain(out.work(stores)), block});
}

void write_space(Writer& out, const InLanes& shape, const Threads& threads, Span axes, Span stores,
                 const Streaming& streaming) {
  const std::string work = out.work(stores);
  const Index together = shape.lanes.together();
  const Teams teams = write_teams(out, threads, shape.few_rows, call("pieces", {out.size(axes), together}),
                                  fmt::format("{} * {}", together, work));
  const std::string rows = write_rows(out, axes, stores, "", {.threads = teams.within}, [&](Columns columns) {
    columns.streaming = streaming;
    write_columns(out, columns);
  });
  out.invoke("map", {text_of(teams.rows), out.space(axes), call("larger", {together, out.grain(work)}), rows});
}

/// Computes the value once for the whole row, into the first-level cache.
void write_shared(Writer& out, const Shared& shared, Value column) {
  const std::string length = out.size({&column, 1});
  const std::string memory = out.fresh("row");
  out.print("alignas(64) {} {}[{} + 1];", out.type(shared.in_stores), memory, length);
  const std::string array = out.constant("auto", "shared", memory);
  Columns columns{column, "0", length, {shared.in_stores}};
  columns.action = [&](const Lanes& lanes, Span values) {
    out.print("{}[{}] = {};", array, lanes.position(), out.name(values[0]));
  };
  write_columns(out, columns);
  out.keep_in(shared.in_fold, array, counters_of(out.graph()[shared.fold]).front());
  out.keep_in(shared.in_stores, array, column);
}

}  // namespace

void write(Writer& out, const Whole& shape) { out.compute(shape.stores); }

void write(Writer& out, const PlainMap& shape) {
  const kernels::Map& map = shape.map;
  out.hoist(map.results);
  const Streaming streaming = write_streaming_flag(out, map.results, map.axes);
  std::visit([&](const auto& space) { write_space(out, space, "team", map.axes, map.results, streaming); },
             shape.space);
}

void write(Writer& out, const FoldedRows& shape) {
  const kernels::Rows& rows = shape.rows;
  const Span stores = shape.map.results;
  out.hoist(stores);
  const Streaming streaming = write_streaming_flag(out, stores, shape.map.axes);
  const std::string count = out.size(rows.axes);
  const std::string folds = out.work(rows.folds);
  const std::string work =
      out.constant("f64", "work", fmt::format("{} + 8.0 * f64({})", folds, out.size(rows.columns)));
  const Teams teams = write_teams(out, "team", shape.few_rows, count, work);
  const std::string range = out.lambda("range", "i64 begin, i64 end", [&] {
    out.block("for (i64 row = begin; row < end; ++row)", [&] {
      out.unflatten(rows.axes, "row");
      if (shape.shared) write_shared(out, *shape.shared, rows.columns.front());
      out.within({.threads = teams.within}, [&] { out.hoist(stores); });
      std::visit([&](const auto& space) { write_space(out, space, teams.within, rows.columns, stores, streaming); },
                 shape.columns);
      if (!shape.shared) return;
      out.forget_kept(shape.shared->in_fold);
      out.forget_kept(shape.shared->in_stores);
    });
  });
  out.invoke("share", {text_of(teams.rows), count, out.grain(work), range});
}

void write(Writer& out, const Versions& shape) {
  const auto conditions = each(shape.short_ones, [&](const auto& version) { return out(version.first); });
  for (std::size_t k = 0; k < conditions.size(); ++k)
    out.block(fmt::format("{}if ({})", k > 0 ? "else " : "", conditions[k]),
              [&] { write(out, shape.short_ones[k].second); });
  out.block("else", [&] {
    for (const auto& part : shape.usual) std::visit([&](const auto& chosen) { write(out, chosen); }, part);
  });
}

}  // namespace kiln::cpu

#include "specialise/cpu/span.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "specialise/cpu/short_axes.hpp"
#include "specialise/cpu/turned_rows.hpp"
#include "specialise/kernels/interior.hpp"

namespace kiln::cpu {
namespace {

/// Edges up to this long are not worth vectors, and rows up to this long not worth telling them apart.
constexpr Index short_edge = 8;

/// Streamed stores wait in strips of this many bytes, short enough to overlap with the loads of the next.
constexpr Index stream_strip_bytes = 512;

bool is_consecutive_store(const Graph& graph, Value value, Value counter) {
  return graph[value].is<ir::Store>() && step_of(graph, offset_of(graph[value]), counter) == 1;
}

/// Writes `body` within a lambda of `first` and `count`, which is the last argument of `call`.
void with_range(Writer& out, std::string_view call, Columns columns, const std::function<void(const Columns&)>& body,
                std::string_view tail = ");") {
  columns.first = out.fresh("first");
  columns.count = out.fresh("count");
  out.block(
      fmt::format("{}[&](i64 {}, i64 {}) KILN_INLINE", call, columns.first, columns.count), [&] { body(columns); },
      tail);
}

/// Declares the address of a load or a store in the first column.
std::string write_place(Writer& out, const Columns& columns, Value access) {
  const Node& node = out.graph()[access];

  const std::string place = out.fresh("place");
  out.print("auto* {} = {};", place, out.pointer(buffer_of(node), node.type.scalar));
  out.block("", [&] {
    out.define(columns.counter, columns.first);
    out.print("{} += {};", place, out(offset_of(node)));
  });
  return place;
}

/// For one load from each buffer that the columns walk through. Not beside a gather, whose misses it would hold up.
void write_read_ahead(Writer& out, const Columns& columns) {
  constexpr Index widest_record = 16;
  const Graph& graph = out.graph();
  const auto at_hand = [&](Value variable) { return variable == columns.counter || out.available(variable); };
  if (accesses_along(graph, columns.values, columns.counter).irregular > 0) return;
  std::set<std::size_t> buffers;
  for (const Value value : varying_with(graph, columns.values, {&columns.counter, 1})) {
    const Node& node = graph[value];
    if (!node.is<ir::Load>() || !std::ranges::all_of(graph.free_variables(offset_of(node)), at_hand)) continue;
    const Index step = step_of(graph, offset_of(node), columns.counter).value_or(0);
    if (step < 1 || step > widest_record || !buffers.insert(node.as<ir::Load>().buffer).second) continue;
    out.print("read_ahead({}, {} * {});", write_place(out, columns, value), step, columns.count);
  }
}

/// Gives the loads of neighbours in one row a common pointer. g++ would keep one for each, and run out of registers.
void share_row_pointers(Writer& out, const Columns& columns, Lanes& lanes) {
  const Graph& graph = out.graph();
  const auto at_hand = [&](Value variable) { return variable == columns.counter || out.available(variable); };
  std::map<std::pair<std::size_t, Value>, std::vector<std::pair<Value, Index>>> rows;
  for (const Value value : varying_with(graph, columns.values, {&columns.counter, 1})) {
    const Node& load = graph[value];
    if (!load.is<ir::Load>() || graph.known(as_load(load).guard) != 1 || graph.can_fail(value) ||
        !std::ranges::all_of(graph.free_variables(value), at_hand) ||
        load.type.scalar != out.kernel().buffers[load.as<ir::Load>().buffer].type ||
        step_of(graph, offset_of(load), columns.counter) != 1) {
      continue;
    }
    const auto [start, shift] = kernels::without_constant(graph, offset_of(load));
    rows[{load.as<ir::Load>().buffer, start}].emplace_back(value, shift);
  }
  for (const auto& [row, loads] : rows) {
    if (loads.size() < 2) continue;
    const std::string place = write_place(out, columns, loads.front().first);
    out.print("KILN_OPAQUE({});", place);
    for (const auto& [load, shift] : loads) {
      lanes.hold(load, fmt::format("{}[{} + {}]", place, lanes.lane(), shift - loads.front().second));
    }
  }
}

/// The conversions of `float16`s that are made for a whole strip at once: see prelude/half_strips.hpp.
struct StripConversions {
  Values widened;  ///< Casts of loads from neighbouring places.
  Values rounded;  ///< Stores of casts, to neighbouring places.

  [[nodiscard]] bool empty() const { return widened.empty() && rounded.empty(); }
};

StripConversions find_strip_conversions(const Writer& out, const Columns& columns) {
  const Graph& graph = out.graph();
  const auto at_hand = [&](Value variable) { return variable == columns.counter || out.available(variable); };
  const auto is_run = [&](Value access) {
    const Value offset = offset_of(graph[access]);
    return graph.type_of(access) == ScalarType::f16 && !graph.can_fail(offset) &&
           std::ranges::all_of(graph.free_variables(offset), at_hand) && step_of(graph, offset, columns.counter) == 1;
  };
  StripConversions found;
  if (graph.bounds(graph.extent_of(columns.counter)).high < short_edge) return found;
  for (const Value value : varying_with(graph, columns.values, {&columns.counter, 1})) {
    if (!graph[value].applies(Op::cast)) continue;
    const Value load = as_unary(graph[value]).operand;
    if (graph[load].is<ir::Load>() && graph.known(as_load(graph[load]).guard) == 1 && is_run(load))
      found.widened.push_back(value);
  }
  std::ranges::copy_if(columns.values, std::back_inserter(found.rounded), [&](Value value) {
    return graph[value].is<ir::Store>() && graph[as_store(graph[value]).value].applies(Op::cast) && is_run(value);
  });
  return found;
}

/// Those whose addresses can be known before the lanes start.
std::vector<ShortRows> rows_to_turn(const Writer& out, const Columns& columns) {
  const auto at_hand = [&](Value variable) { return variable == columns.counter || out.available(variable); };
  return !columns.prepare && std::ranges::all_of(out.graph().free_variables(columns.values), at_hand)
             ? find_short_rows(out.graph(), columns.values, columns.counter)
             : std::vector<ShortRows>();
}

/// How the columns go through their loops.
struct StripPlan {
  Index width = 1;
  bool scalar = false;
  std::vector<ShortRows> rows = {};
  StripConversions conversions = {};
  Values streamed = {};
};

/// Declares an array with a `float` for each lane.
std::string declare_floats(Writer& out, Index width) {
  out.use(prelude::half_strips);
  std::string array = out.fresh("floats");
  out.print("alignas(64) f32 {}[{}];", array, width);
  return array;
}

/// A store whose value the loop puts into an array, from which some lines after the loop take it to its place.
struct LateStore {
  Value value = {};
  std::string array;
  std::vector<std::string> lines = {};
};

/// Nothing, for a value that is neither streamed nor rounded by the strip.
std::optional<LateStore> prepare_late_store(Writer& out, const Columns& strip, const StripPlan& plan, Value store) {
  const Graph& graph = out.graph();
  const bool is_streamed = std::ranges::count(plan.streamed, store) > 0;
  const bool is_rounded = std::ranges::count(plan.conversions.rounded, store) > 0;
  if (!is_streamed && !is_rounded) return std::nullopt;
  const std::string place = write_place(out, strip, store);
  LateStore late = {as_store(graph[store]).value, place};
  if (is_streamed) {
    const std::string stream = out.fresh("stream");
    const std::string flag = strip.streaming.value_or("false");
    out.print("Stream<{}, {}> {};", ir::name_of(graph.type_of(store)), plan.width, stream);
    late.array = out.constant("auto", "target", fmt::format("{}.open({}, {})", stream, flag, place));
    late.lines = {fmt::format("{}.flush({}, {}, {});", stream, flag, place, strip.count)};
  }
  if (is_rounded) {
    const std::string floats = declare_floats(out, plan.width);
    late.lines.insert(late.lines.begin(), call("strip_to_f16", {late.array, floats, strip.count}) + ";");
    late.value = as_unary(graph[late.value]).operand;
    late.array = floats;
  }
  return late;
}

void write_strip(Writer& out, const Columns& strip, const StripPlan& plan) {
  const Graph& graph = out.graph();
  Values values = strip.values;
  std::vector<LateStore> late_stores;
  for (const Value store : strip.values) {
    const std::optional<LateStore> late = prepare_late_store(out, strip, plan, store);
    if (!late) continue;
    late_stores.push_back(*late);
    std::erase(values, store);
    values.push_back(late->value);
    append(values, as_store(graph[store]).anchors);
  }

  Lanes lanes(out, strip.counter, strip.first, strip.count, plan.width);
  share_row_pointers(out, strip, lanes);
  for (const Value cast : plan.conversions.widened) {
    const std::string floats = declare_floats(out, plan.width);
    out.invoke("strip_from_f16", {floats, write_place(out, strip, as_unary(graph[cast]).operand), strip.count});
    lanes.hold(cast, fmt::format("{}[{}]", floats, lanes.lane()));
  }
  if (strip.prepare) strip.prepare(lanes);
  const TurnedRows turned(out, plan.rows, {strip.counter, strip.first, strip.count, lanes.lane(), plan.width});
  if (plan.scalar) lanes.stay_scalar();
  const auto finish_lane = [&] {
    for (const LateStore& late : late_stores) out.print("{}[{}] = {};", late.array, lanes.lane(), out.name(late.value));
    if (strip.action) strip.action(lanes, strip.values);
  };
  lanes.run(values, finish_lane, !late_stores.empty());
  for (const LateStore& late : late_stores) {
    for (const std::string& line : late.lines) out.line(line);
  }
}

void write_uniform(Writer& out, const Columns& columns, bool scalar) {
  const Graph& graph = out.graph();
  out.hoist(columns.values);
  StripPlan plan = {choose_lanes(graph, columns.values, columns.counter, out.schedule()).width, scalar};
  if (!scalar) {
    plan.rows = rows_to_turn(out, columns);
    plan.conversions = find_strip_conversions(out, columns);
    std::ranges::copy_if(columns.values, std::back_inserter(plan.streamed), [&](Value value) {
      return columns.streaming && is_consecutive_store(graph, value, columns.counter);
    });
  }
  const bool arrays = Lanes::need_arrays(out, columns.values) || !plan.rows.empty() || !plan.conversions.empty();
  const auto run = [&](const Columns& strip) { write_strip(out, strip, plan); };
  if (!plan.streamed.empty()) {
    out.use(prelude::stream);
    if (!arrays) plan.width = stream_strip_bytes / kernels::bytes_of(graph, plan.streamed.front());
    const std::string start = write_place(out, columns, plan.streamed.front());
    with_range(out, fmt::format("aligned_strips<{}>({}, {}, {}, ", plan.width, start, columns.first, columns.count),
               columns, run);
  } else if (arrays) {
    with_range(out, fmt::format("strips<{}>({}, {}, ", plan.width, columns.first, columns.count), columns, run);
  } else {
    run(columns);
  }
}

bool has_short_edges(const Graph& graph, const kernels::Interior& interior, Value extent) {
  const ir::Wide before = graph.bounds(interior.begin).high;
  const std::optional<Index> end = graph.known(interior.end);
  const std::optional<Index> length = graph.known(extent);
  // Where the extent is not known, a short edge at the start suggests a stencil, which has one at the end too.
  return before <= short_edge && (end && length ? *length - *end <= short_edge : before > 0);
}

}  // namespace

void write_columns(Writer& out, const Columns& columns) {
  const Value extent = out.graph().extent_of(columns.counter);
  out.hoist(columns.values);
  if (columns.read_ahead) write_read_ahead(out, columns);
  Values outer = out.graph().free_variables(columns.values);
  std::erase_if(outer, [&](Value variable) { return !out.available(variable); });
  const std::optional<kernels::Interior> interior =
      out.graph().bounds(extent).high > short_edge
          ? kernels::find_interior(out.graph(), columns.values, columns.counter, outer)
          : std::nullopt;
  if (!interior) {
    write_uniform(out, columns, false);
    return;
  }
  Columns inner = columns;
  inner.values = interior->values;
  const std::string begin = out(interior->begin);
  const std::string end = out(interior->end);
  with_range(
      out, fmt::format("peel({}, {}, {}, {}, ", columns.first, columns.count, begin, end), inner,
      [&](const Columns& part) { write_uniform(out, part, false); }, ",");
  const bool scalar = has_short_edges(out.graph(), *interior, extent);
  with_range(out, "", columns, [&](const Columns& part) { write_uniform(out, part, scalar); });
}

Streaming write_streaming_flag(Writer& out, Span stores, Span axes) {
  const Graph& graph = out.graph();
  Index bytes = 0;
  for (const Value store : stores) {
    if (is_consecutive_store(graph, store, axes.back())) bytes += static_cast<Index>(ir::size_of(graph.type_of(store)));
  }
  if (bytes == 0) return {};
  const Index least = out.schedule().streaming_bytes / bytes;
  if (known_size(graph, axes).value_or(least) < least) return {};
  // A short row is mostly partial cache lines.
  std::string condition = fmt::format("{} >= {} && {} >= {}", out.size(axes), least, out.size(axes.last(1)),
                                      std::min(least, out.schedule().lanes));
  // A result that replaces an argument is in the cache already.
  const std::vector<kernels::Buffer>& buffers = out.kernel().buffers;
  const auto written = std::ranges::find(buffers, true, &kernels::Buffer::written);
  for (const kernels::Buffer& buffer : buffers) {
    if (!buffer.written && buffer.type == written->type)
      condition += fmt::format(" && {} != {}", written->name, buffer.name);
  }
  return out.constant("bool", "streaming", condition);
}

std::string write_rows(Writer& out, Span axes, Span values, std::string_view last, const Context& context,
                       const std::function<void(Columns)>& body) {
  out.hoist(values);
  const std::string row = out.fresh("row");
  return out.lambda("rows", fmt::format("i64 {}", row), [&] {
    out.within(context, [&] {
      out.unflatten(axes.first(axes.size() - 1), row);
      out.hoist(values);
      const Columns columns{axes.back(), out.fresh("first"), out.fresh("count"), {values.begin(), values.end()}};
      const std::string head = fmt::format("return [=](i64 {}, i64 {}{}{}) KILN_INLINE", columns.first, columns.count,
                                           last.empty() ? "" : ", const auto& ", last);
      out.block(head, [&] { body(columns); }, ";");
    });
  });
}

std::string write_source_rows(Writer& out, const ir::Region& element, std::size_t fields, bool read_ahead) {
  const auto write_version = [&](const ir::Region& version) {
    const std::string sink = out.fresh("sink");
    return write_rows(out, version.parameters, version.results, sink, {}, [&](Columns columns) {
      columns.read_ahead = read_ahead;
      columns.action = [&](const Lanes& lanes, Span values) {
        std::string arguments = out.record(values.first(fields));
        for (const Value other : values.subspan(fields)) {
          if (!out.graph()[other].is<ir::Store>()) arguments += ", " + out.name(other);
        }
        out.print("{}({}, {});", sink, lanes.position(), arguments);
      };
      write_columns(out, columns);
    });
  };
  std::string usual = write_version(element);
  const std::optional<ShortVersion> other = version_for_short_folds(out.graph(), element, out.schedule());
  if (!other) return usual;
  const std::string rows = write_version({other->map.axes, other->map.results});
  return out.constant("auto", "rows", call("either_rows", {out(other->applies), rows, usual}));
}

std::string write_store_rows(Writer& out, const ir::Region& store, std::size_t axes) {
  const Span counters = Span(store.parameters).first(axes);
  const Streaming streaming = write_streaming_flag(out, store.results, counters);
  const std::string source = out.fresh("source");
  return write_rows(out, counters, store.results, source, {}, [&](Columns columns) {
    columns.streaming = streaming;
    columns.prepare = [&](Lanes& lanes) {
      for (std::size_t k = axes; k < store.parameters.size(); ++k) {
        lanes.hold(store.parameters[k], field(call(source, {lanes.position()}), k - axes));
      }
    };
    write_columns(out, columns);
  });
}

}  // namespace kiln::cpu

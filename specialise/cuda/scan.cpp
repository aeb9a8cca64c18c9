// Scans and filters. See prelude/scan.cuh and prelude/column_scan.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "staging/passes/algebra.hpp"

namespace kiln::cuda {
namespace {

using ir::Value;
using ir::Values;

/// How a thread holds its part of a tile, in registers or in shared memory.
Packing choose_tile(Lowering& lowering, const Elements& work, Index words, Index threads) {
  constexpr Index most_elements = 32;
  const Index bytes = std::min(lowering.schedule().scan_bytes, shared_bytes / threads);
  const Index elements = power_below(
      std::min({bytes / (4 * words), lowering.most_copies(cost_of(lowering.graph(), work)), most_elements}));
  Packing packing = choose_width(lowering, work, elements);
  packing.depth = elements / packing.width;
  return shallower_for(packing, lowering.count(work.axes), threads);
}

/// The running total of an operator that rounds has two parts: see `Chain`.
Index status_words(Index element_words, bool rounds) { return rounds ? 2 * element_words : element_words; }

std::string look_back_statuses(Lowering& lowering, const Size& tiles, Index words) {
  return lowering.statuses((tiles * words + ticket_words).only_if(tiles > 1));
}

/// A scan over the element's own counters, which run forwards.
struct Forward {
  Elements element;
  Values prefix;  ///< The variables of `stores`.
  Values stores;
};

Forward forward_of(Lowering& lowering, const plan::Scan& scan) {
  ir::Graph& graph = lowering.graph();
  const Values& counters = scan.element.parameters;
  Forward forward = {{}, {scan.store.parameters.begin() + 3, scan.store.parameters.end()}, {}};
  Values indices;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Size extent = lowering.extent(counters[axis]);
    const bool kept = axis == 1 || extent.known() != 1;
    if (kept) forward.element.axes.push_back(graph.counter(extent.value()));
    const Size index = kept ? lowering.size(forward.element.axes.back()) : lowering.size(0);
    indices.push_back((axis == 1 && scan.backward ? extent + (index + 1) * -1 : index).value());
  }
  forward.element.results = plan::substitute(graph, scan.element.results, counters, indices);
  forward.stores = plan::substitute(graph, scan.store.results, std::span(scan.store.parameters).first(3), indices);
  return forward;
}

/// The element, its stores and one use of the operator: what a thread repeats for each element that it holds.
Elements work_of(ir::Graph& graph, const plan::Scan& scan, const Forward& forward) {
  const Values& fields = forward.element.results;
  Values sides = fields;
  sides.insert(sides.end(), fields.begin(), fields.end());
  const Values combined = plan::substitute(graph, scan.combine.results, scan.combine.parameters, sides);
  Elements work = {forward.element.axes, plan::substitute(graph, forward.stores, forward.prefix, combined)};
  work.results.insert(work.results.end(), fields.begin(), fields.end());
  return work;
}

/// The lambda that stores a pack of prefixes.
std::string declare_pack_stores(Lowering& lowering, Writer& writer, const Forward& forward, Index width,
                                const Yield& yield) {
  ir::Graph& graph = lowering.graph();
  const Elements pack = unroll(graph, {forward.element.axes, forward.stores}, width);
  const std::string_view index = lowering.index_type(lowering.count(pack.axes));
  const std::string parameters = fmt::format("{} position, const kiln::Pack<{}, {}>& pack", index, yield.type(), width);
  return writer.lambda("store", parameters, [&] {
    writer.split(pack.axes, "position", index);
    Values stores;
    for (Index k = 0; k < width; ++k) {
      Values prefix;
      for (const Value field : forward.prefix) prefix.push_back(graph.variable(graph.type_of(field)));
      writer.open(prefix, fmt::format("pack.values[{}]{}", k, yield.tag_type.empty() ? "" : ".value"));
      const auto own = std::span(pack.results).subspan(k * forward.stores.size(), forward.stores.size());
      const Values copy = plan::substitute(graph, own, forward.prefix, prefix);
      stores.insert(stores.end(), copy.begin(), copy.end());
    }
    writer.compute(stores);
  });
}

/// Rows are one long scan that starts afresh at each, so any length of row fills the machine.
void lower_along_rows(Lowering& lowering, const plan::Scan& scan, const Forward& forward) {
  ir::Graph& graph = lowering.graph();
  Elements element = forward.element;
  const bool restarts = element.axes.size() > 1;
  if (restarts) element.results.push_back(lowering.size(element.axes.back()).equals(0).value());
  const Index words = words_of(graph, forward.prefix) + (restarts ? 2 : 0);
  const Index threads = lowering.threads_for((words + 2) / 4, lowering.schedule().threads);
  const Packing packing = choose_tile(lowering, work_of(graph, scan, forward), restarts ? words - 1 : words, threads);
  const Size count = lowering.count(element.axes);
  const Size tiles = count.pieces_of(threads * packing.per_thread()).at_least(scan.exclusive ? 1 : 0);
  const bool rounds = graph.grouping_matters(scan.combine);
  const std::string statuses = look_back_statuses(lowering, tiles, status_words(words, rounds));

  lowering.use(Prelude::scan);
  lowering.launch({"rows", tiles, threads}, [&](Writer& writer) {
    const Yield yield = {writer.declare_record(forward.prefix), forward.prefix.size(), restarts ? "bool" : ""};
    std::string op = writer.declare_operator(scan.combine, plan::algebra_of(graph, scan.combine), yield.record);
    if (restarts) op = fmt::format("kiln::restarting({})", op);
    writer.hoist(forward.stores);
    const std::string store_one = declare_pack_stores(lowering, writer, forward, 1, yield);
    std::string store_wide = store_one;
    if (packing.joins) {
      writer.joining([&] { store_wide = declare_pack_stores(lowering, writer, forward, packing.width, yield); });
    }
    const std::string source = declare_source(lowering, writer, element, packing, yield);
    const std::string finish = writer.declare_stores("finish", scan.finish, yield.type());
    const std::string initial = writer.record(scan.initial);
    writer.print("kiln::scan<{}, {}, {}>({}, {}, {}, {}, {}, {}, {}, {});", threads, scan.exclusive, rounds, op, source,
                 writer.pass("count", count, lowering.index_type(count)), initial, store_wide, store_one, finish,
                 statuses);
  });
}

void lower_along_columns(Lowering& lowering, const plan::Scan& scan, const Forward& forward) {
  constexpr Index longest_run = 16;
  ir::Graph& graph = lowering.graph();
  Values across = forward.element.axes;
  const Value step = across[across.size() - 2];
  std::erase(across, step);
  const Size columns = lowering.count(across);
  const Size steps = lowering.extent(step);
  const Index words = words_of(graph, forward.prefix);
  const Index threads = lowering.threads_for(4 * words, lowering.schedule().threads);
  const Index affordable = lowering.most_copies(cost_of(graph, work_of(graph, scan, forward)));
  const auto longest = static_cast<Index>(std::min<ir::Wide>(steps.most(), longest_run));
  const Index run = std::max<Index>(std::min({lowering.schedule().scan_bytes / (8 * words), affordable, longest}), 1);
  const Size block = lowering.size(threads);
  const Size width = columns.power_above().at_most(32).at_least(block / steps.pieces_of(run).power_above());
  const Size tiles_down = steps.pieces_of(block / width * run);
  const bool rounds = graph.grouping_matters(scan.combine);
  const std::string statuses =
      lowering.statuses((tiles_down * columns * status_words(words, rounds) + ticket_words).only_if(tiles_down > 1));

  lowering.use(Prelude::column_scan);
  lowering.launch({"columns", tiles_down * columns.pieces_of(width), threads}, [&](Writer& writer) {
    const std::string_view index = lowering.index_type(columns.at_least(steps));
    const std::string record = writer.declare_record(forward.prefix);
    const std::string op = writer.declare_operator(scan.combine, plan::algebra_of(graph, scan.combine), record);
    writer.hoist(forward.element.results);
    writer.hoist(forward.stores);
    const std::string place = fmt::format("{0} column, {0} step", index);
    const auto locate = [&] {
      writer.split(across, "column", index);
      writer.define(step, "step");
    };
    const std::string element = writer.lambda("element", place, [&] {
      locate();
      writer.print("return {}{};", record, writer.record(forward.element.results));
    });
    const std::string store = writer.lambda("store", fmt::format("{}, {} prefix", place, record), [&] {
      locate();
      writer.open(forward.prefix, "prefix");
      writer.compute(forward.stores);
    });
    const std::vector<std::string> sizes = {writer.pass("columns", columns, index), writer.pass("steps", steps, index),
                                            writer.pass("tile_width", width)};
    writer.print("kiln::scan_columns<{}, {}, {}>({}, {}, {}, {}, {});", threads, run, rounds, op, join(sizes), element,
                 store, statuses);
  });
}

}  // namespace

void lower(Lowering& lowering, const plan::Scan& scan) {
  const bool contiguous = lowering.extent(scan.element.parameters[2]).known() == 1;
  (contiguous ? lower_along_rows : lower_along_columns)(lowering, scan, forward_of(lowering, scan));
}

void lower(Lowering& lowering, const plan::Filter& filter) {
  const Elements element = {filter.element.parameters, filter.element.results};
  const auto fields = std::span(element.results).first(element.results.size() - 1);
  const Index words = words_of(lowering.graph(), fields);
  const Index threads = lowering.threads_for(4 * words, lowering.schedule().threads);
  const Packing packing = choose_tile(lowering, element, words, threads);
  const Size count = lowering.count(element.axes);
  const Size tiles = count.pieces_of(threads * packing.per_thread()).at_least(1);
  const std::string statuses = look_back_statuses(lowering, tiles, 1);

  lowering.use(Prelude::scan);
  lowering.launch({"tiles", tiles, threads}, [&](Writer& writer) {
    const Yield yield = {writer.declare_record(fields), fields.size(), "bool"};
    const std::string source = declare_source(lowering, writer, element, packing, yield);
    const std::string store = writer.declare_stores("store", filter.store, yield.record);
    const std::string finish =
        writer.lambda("finish", filter.finish.parameters, "", [&] { writer.compute(filter.finish.results); });
    writer.print("kiln::filter<{}>({}, {}, {}, {}, {});", threads, source,
                 writer.pass("count", count, lowering.index_type(count)), store, finish, statuses);
  });
}

}  // namespace kiln::cuda

// Writes maps with folds along their rows. See prelude/team.cuh.
#include "specialise/cuda/shapes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cuda {
namespace {

/// Adds a function that starts by finding its thread's team and row.
void launch_teams(Lowering& lowering, const Teams& shape, const std::function<void(Writer&)>& write_row) {
  const Size shares_rows = shape.parts > 1 && shape.grid.when.value_or(lowering.always());
  const std::string statuses = lowering.statuses(shape.status_words, shares_rows);
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::team);
    writer.invoke("auto team = " + instance("kiln::Team", {shape.grid.threads, shape.across, shape.index}),
                  {writer.pass("rows", lowering.count(shape.rows.axes), shape.index),
                   writer.pass("team_size", shape.size), writer.pass("parts", shape.parts), statuses});
    if (!shape.rows.axes.empty()) writer.print("{} row = team.row();", shape.index);
    writer.split(shape.rows.axes, "row", shape.index);
    write_row(writer);
  });
}

/// The names of a fold's type of element, its operator, and its running result.
struct Accumulator {
  std::string element;
  std::string op;
  std::string result;
  std::size_t fields = 0;
};

Accumulator declare_fold(Writer& writer, const Pass& pass) {
  const auto fold = as_fold(writer.graph()[*pass.fold]);
  Accumulator names = {writer.declare_record(fold.combine.results), {}, writer.fresh("total"), fold.initial.size()};
  names.op = writer.declare_operator(fold.combine, pass.laws, names.element);
  writer.print("{} {} = {};", names.element, names.result, writer.record(fold.initial, ""));
  writer.bind_record(*pass.fold, names.result);
  return names;
}

/// The stores of a row that has no columns. One thread of the team makes them.
void write_row_stores(Writer& writer, const Teams& shape) {
  writer.line("if (!team.leads()) return;");
  writer.compute(shape.stores);
}

void write_streaming(Writer& writer, const Teams& shape) {
  for (std::size_t k = 0; k < shape.passes.size(); ++k) {
    const Pass& pass = shape.passes[k];
    const std::string count = call(shape.index, {writer(pass.count.value())});
    if (!pass.fold) {
      writer.line("if (!team.active()) return;");
      return writer.invoke("kiln::map", {writer.declare_source(pass.elements, pass.packing), count, "team.share()"});
    }
    const Accumulator fold = declare_fold(writer, pass);
    const std::string source = writer.declare_source(pass.elements, pass.packing, {fold.element, fold.fields});
    const bool is_last = k + 1 == shape.passes.size();
    writer.print("if (!{}) return;", call(instance("team.fold", {k, is_last}), {fold.op, source, count, fold.result}));
  }
  write_row_stores(writer, shape);
}

/// In each *round*, the team's threads take neighbouring packs. Every pass is unrolled at the same positions, so the
/// loads that they have in common merge. In the last round, a thread past the row's end loads the last pack again, and
/// does not use it.
void write_resident(const Sizing& sizing, Writer& writer, const Resident& shape) {
  const Index width = shape.packing.width;
  const Index rounds = shape.packing.depth;
  const Index team = *shape.size.known();
  const Index packs = *shape.passes.front().count.known() / width;
  const Size rank = sizing.size(sizing.graph().counter(shape.size.value()));
  writer.define(rank.value(), "team.rank()");
  const auto unrolled = [&](const Pass& pass, Index first_round, Index end_round) {
    Values results;
    for (Index k = first_round * width; k < end_round * width; ++k) {
      const Size position = (rank + (k / width * team)).at_most(packs - 1) * width + (k % width);
      append(results,
             simplify::substitute(sizing.graph(), pass.elements.results, pass.elements.axes, {{position.value()}}));
    }
    return results;
  };
  const Index whole_rounds = packs / team;
  const std::string in_last_round = fmt::format("if (team.rank() < {})", packs % team);
  for (const Pass& pass : shape.passes) {
    if (!pass.fold) {
      writer.line("if (!team.active()) return;");
      writer.compute(unrolled(pass, 0, whole_rounds));
      if (whole_rounds == rounds) return;
      return writer.block(in_last_round, [&] { writer.compute(unrolled(pass, whole_rounds, rounds)); });
    }
    const Values results = unrolled(pass, 0, rounds);
    writer.compute(results);
    const Accumulator fold = declare_fold(writer, pass);
    const std::string own = writer.fresh("own");
    writer.print("auto {} = {}.nothing();", own, fold.op);
    for (Index k = 0; k < rounds * width; ++k) {
      const auto fields = std::span(results).subspan(k * pass.elements.results.size(), fold.fields);
      writer.print("{}{} = {};", k < whole_rounds * width ? "" : in_last_round + " ", own,
                   call(fold.op + ".merge", {own, writer.record(fields, fold.element)}));
    }
    writer.print("{0} = {1}.after({0}, team.combine({1}, {2}));", fold.result, fold.op, own);
  }
  write_row_stores(writer, shape);
}

}  // namespace

void write(Lowering& lowering, const Streamed& shape) {
  launch_teams(lowering, shape, [&](Writer& writer) { write_streaming(writer, shape); });
}

void write(Lowering& lowering, const Resident& shape) {
  launch_teams(lowering, shape, [&](Writer& writer) {
    const std::string resident =
        writer.lambda("resident", "", [&] { writer.joining([&] { write_resident(lowering, writer, shape); }); });
    if (writer.return_if(writer.take_alignment(), call(resident, {}))) write_streaming(writer, shape);
  });
}

void write(Lowering& lowering, const Tiled& shape) {
  const Pass& pass = shape.passes.front();
  const Node& node = lowering.graph()[*pass.fold];
  launch_teams(lowering, shape, [&](Writer& writer) {
    writer.use(prelude::tiles);
    writer.hoist(pass.elements.results);
    const Accumulator fold = declare_fold(writer, pass);
    const std::string fetched = writer.declare_record(shape.loads, "Fetched");
    const std::string fetch = writer.lambda("fetch", pass.elements.axes, "",
                                            [&] { writer.print("return {};", writer.record(shape.loads, fetched)); });
    const std::string parameters = fmt::format("{} fetched, {} total", fetched, fold.element);
    const std::string step = writer.lambda("step", pass.elements.axes, parameters, [&] {
      writer.unpack(shape.loads, "fetched");
      writer.unpack(left_side(as_fold(node).combine), "total");
      writer.combine_next(node);
      writer.print("return {};", writer.record(as_fold(node).combine.results, fold.element));
    });
    writer.invoke(instance("kiln::fold_through_tiles", {shape.grid.threads, shape.unrolled}),
                  {fold.op, writer.pass("count", pass.count, shape.index), fetch, step, fold.result});
    write_row_stores(writer, shape);
  });
}

}  // namespace kiln::cuda

// Segmented folds. See prelude/segments.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "staging/analysis/cost.hpp"

namespace kiln::cuda {

Shapes choose(const Sizing& sizing, const kernels::SegmentedFold& fold) {
  // Each element has a byte that says whether it starts a segment.
  const Index bytes = (4 * sizing.words_of(fold.element.results)) + 1;
  const Index threads = sizing.threads_for(bytes, sizing.schedule().threads);
  const Index cost = sizing.cost_of(elements_of(fold.element)) +
                     analysis::cost_of(sizing.graph(), fold.combine.results, fold.combine.parameters);
  const Index longest =
      std::min({sizing.schedule().segment_run, shared_bytes / (threads * bytes), sizing.most_copies(cost)});
  const Index odd = longest - 1 + (longest % 2);
  const Size work = sizing.count(fold.element.parameters) + sizing.count(fold.start.parameters);
  return {Balanced{
      {.shape = "balanced", .blocks = work.pieces_of(threads * odd).at_least(1), .threads = threads, .roomy = true},
      &fold,
      odd}};
}

void write(Lowering& lowering, const Balanced& shape) {
  const kernels::SegmentedFold& fold = *shape.fold;
  const Size count = lowering.count(fold.element.parameters);
  const Size segments = lowering.count(fold.start.parameters);
  const std::string_view index = lowering.index_type(count + segments);
  const Size tiles = shape.grid.blocks;
  const std::string statuses = lowering.statuses(tiles * lowering.words_of(fold.element.results), tiles > 1);
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::segments);
    writer.print("if (!{}) return;", writer(fold.guard));
    const std::string record = writer.declare_record(fold.element.results);
    const std::string op =
        writer.declare_operator(fold.combine, kernels::laws_of(lowering.graph(), fold.combine), record);
    const std::string source =
        writer.declare_source(elements_of(fold.element), {}, {record, fold.element.results.size()});
    const std::string start = writer.lambda("start", fold.start.parameters, "", [&] {
      writer.print("return {}({});", index, writer(fold.start.results.front()));
    });
    const std::string store = writer.declare_stores("store", fold.store, record);
    writer.invoke(instance("kiln::fold_segments", {shape.grid.threads, shape.run}),
                  {op, source, writer.pass("count", count, index), writer.pass("segments", segments, index),
                   writer.record(fold.initial, ""), start, store, statuses});
  });
}

}  // namespace kiln::cuda

// Segmented folds. See prelude/segments.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"

namespace kiln::cuda {

void lower(Lowering& lowering, const plan::SegmentedFold& fold) {
  const ir::Graph& graph = lowering.graph();
  const Elements element = {fold.element.parameters, fold.element.results};
  const Index words = words_of(graph, element.results);
  // Each element has a byte that says whether it starts a segment.
  const Index bytes = (4 * words) + 1;
  const Index threads = lowering.threads_for(bytes, lowering.schedule().threads);
  const Index cost = cost_of(graph, element) + plan::cost_of(graph, fold.combine.results, fold.combine.parameters);
  const Index longest =
      std::min({lowering.schedule().segment_run, shared_bytes / (threads * bytes), lowering.most_copies(cost)});
  const Index run = longest - 1 + (longest % 2);
  const Size count = lowering.count(element.axes);
  const Size segments = lowering.count(fold.start.parameters);
  const Size tiles = (count + segments).pieces_of(threads * run).at_least(1);
  const std::string statuses = lowering.statuses((tiles * words + ticket_words).only_if(tiles > 1));

  lowering.use(Prelude::segments);
  lowering.launch({.shape = "balanced", .blocks = tiles, .threads = threads, .roomy = true}, [&](Writer& writer) {
    const std::string_view index = lowering.index_type(count + segments);
    writer.print("if (!{}) return;", writer(fold.guard));
    const std::string record = writer.declare_record(element.results);
    const std::string op = writer.declare_operator(fold.combine, plan::algebra_of(graph, fold.combine), record);
    const std::string source = declare_source(lowering, writer, element, {}, {record, element.results.size()});
    const std::string start = writer.lambda("start", fold.start.parameters, "", [&] {
      writer.print("return {}({});", index, writer(fold.start.results[0]));
    });
    const std::string store = writer.declare_stores("store", fold.store, record);
    const std::vector<std::string> arguments = {op,
                                                source,
                                                writer.pass("count", count, index),
                                                writer.pass("segments", segments, index),
                                                writer.record(fold.initial),
                                                start,
                                                store,
                                                statuses};
    writer.print("kiln::fold_segments<{}, {}>({});", threads, run, join(arguments));
  });
}

}  // namespace kiln::cuda

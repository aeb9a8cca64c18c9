// Sorts. See prelude/sort.cuh.
//
// What moves in each pass is an *item*: the element itself if it is narrow, and else its key and its first position.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "staging/ir/operations.hpp"
#include "staging/passes/algebra.hpp"

namespace kiln::cuda {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

constexpr Index radix = 256;

/// Whether two kernels might round differently, as `fast_math` allows them to. The counts of the digits would then not
/// be those of the items, and the sort would write out of bounds.
bool may_round(const ir::Graph& graph, const Values& values) {
  return std::ranges::any_of(graph.reachable(values), [&](Value value) {
    const ir::Node& node = graph[value];
    const bool exact =
        node.applies(Op::select) || node.applies(Op::bit_cast) || node.applies(Op::negate) || node.applies(Op::abs);
    return node.is<ir::Call>() || (node.is<ir::Apply>() && ir::is_floating(node.type.scalar) && !exact);
  });
}

class SortLowering {
 public:
  SortLowering(Lowering& lowering, const plan::Sort& sort)
      : lowering_(lowering),
        graph_(lowering.graph()),
        sort_(sort),
        count_(lowering.count(sort.element.parameters)),
        index_(lowering.index_type(count_)),
        indirect_(words_of(graph_, sort.element.results) > 2 || may_round(graph_, sort.key.results)),
        items_{sort.element.parameters, sort.element.results} {
    if (indirect_) {
      items_.results = plan::substitute(graph_, sort.key.results, sort.key.parameters, sort.element.results);
      const auto type = index_ == "i32" ? ir::ScalarType::i32 : ir::ScalarType::i64;
      items_.results.push_back(passes::cast(graph_, type, items_.axes[0]));
    }
    while (graph_.bounds(sort.key.results[0]).high >> (8 * passes_) > 0) ++passes_;
  }

  void lower() {
    constexpr Index cheap = 16;
    const CudaSchedule& schedule = lowering_.schedule();
    const Index bytes = 4 * words_of(graph_, items_.results);
    const bool kept = may_round(graph_, items_.results) || cost_of(graph_, items_) > cheap;
    const auto enough = static_cast<Index>(std::min<ir::Wide>((count_.most() + radix - 1) / radix, radix));
    const Index run = std::max<Index>(std::min(std::min<Index>(schedule.sort_bytes, 128) / bytes, enough), 1);
    const Size tiles = count_.pieces_of(radix * run);
    const std::string even = lowering_.workspace("even", count_ * (kept || passes_ > 2 ? 1 : 0), bytes, false);
    const std::string odd = lowering_.workspace("odd", count_ * (passes_ > 1 ? 1 : 0), bytes, false);
    const std::string workspace = fmt::format("kiln::SortWorkspace<{}>{{{}}}", passes_,
                                              lowering_.statuses((tiles + passes_) * radix + ticket_words));
    lowering_.use(Prelude::sort);
    count_digits(workspace, kept ? even : "");

    lowering_.launch({"pass", tiles, radix}, [&](Writer& writer) {
      const std::string pass = writer.extra("pass", lowering_.size(0));
      const std::string item = writer.declare_record(items_.results, "Item");
      const std::vector<std::string> arguments = {
          fmt::format("int({})", pass),
          declare_source(lowering_, writer, items_, {}, {item, items_.results.size()}),
          writer.pass("count", count_, index_),
          declare_key(writer, item),
          declare_store(writer, item),
          items_at(even, item),
          items_at(odd, item),
          workspace};
      writer.print("kiln::sort<{}, {}>({});", run, kept, join(arguments));
    });
    for (Index pass = 1; pass < passes_; ++pass) lowering_.launch_again(lowering_.size(pass));
  }

 private:
  static std::string items_at(std::string_view workspace, std::string_view item) {
    return fmt::format("static_cast<kiln::Words<{}>*>(static_cast<void*>({}))", item, workspace);
  }

  void count_digits(std::string_view workspace, std::string_view kept_in) {
    const LongBlocks grid = choose_long_blocks(lowering_, items_);
    lowering_.launch({"digits", grid.blocks, grid.threads}, [&](Writer& writer) {
      const std::string item = writer.declare_record(items_.results, "Item");
      const std::string source = declare_source(lowering_, writer, items_, grid.packing, {item, items_.results.size()});
      const std::string key = declare_key(writer, item);
      const std::string keep = writer.lambda("keep", fmt::format("{} position, {} item", index_, item), [&] {
        if (!kept_in.empty()) writer.print("kiln::store_words({}[position], item);", items_at(kept_in, item));
      });
      writer.print("kiln::count_digits<{}>({}, {}, {}, {}, {});", grid.threads, source,
                   writer.pass("count", count_, index_), key, keep, workspace);
    });
  }

  std::string declare_key(Writer& writer, std::string_view item) const {
    return writer.lambda("key", fmt::format("{} item", item), [&] {
      if (indirect_) return writer.line("return kiln::get<0>(item);");
      writer.open(sort_.key.parameters, "item");
      writer.print("return {};", writer(sort_.key.results[0]));
    });
  }

  std::string declare_store(Writer& writer, std::string_view item) const {
    if (!indirect_) return writer.declare_stores("store", sort_.store, item);
    const std::string element = writer.declare_record(sort_.element.results);
    const std::string store = writer.declare_stores("store", sort_.store, element);
    return writer.lambda("gather", fmt::format("{} position, {} item", index_, item), [&] {
      writer.define(items_.axes[0], "kiln::get<1>(item)");
      writer.print("{}(position, {}{});", store, element, writer.record(sort_.element.results));
    });
  }

  Lowering& lowering_;
  ir::Graph& graph_;
  const plan::Sort& sort_;
  Size count_;
  std::string_view index_;
  bool indirect_;
  Elements items_;
  Index passes_ = 1;
};

}  // namespace

void lower(Lowering& lowering, const plan::Sort& sort) { SortLowering(lowering, sort).lower(); }

}  // namespace kiln::cuda

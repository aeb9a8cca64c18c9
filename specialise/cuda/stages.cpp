// Writes an element function as the `Source` of prelude/source.cuh.
//
// A source has two *stages*: one for a wide pack, and one for a single element. A stage is a lambda that starts its
// loads, and returns another lambda that computes from them.
#include "specialise/cuda/writer.hpp"
#include "specialise/kernels/unrolling.hpp"

namespace kiln::cuda {

std::string Yield::type() const { return tag_type ? instance("kiln::Tagged", {*record, *tag_type}) : *record; }

std::string Writer::declare_stage(std::string_view stem, const Elements& pack, Index width, const Yield& yield) {
  const std::string_view index = sizing_.index_type(sizing_.count(pack.axes));
  const auto finish = [&] {
    compute(pack.results);
    if (!yield.record) return;
    const std::size_t each = pack.results.size() / static_cast<std::size_t>(width);
    std::vector<std::string> elements;
    for (Span rest = pack.results; std::ssize(elements) < width; rest = rest.subspan(each)) {
      const std::string fields = record(rest.first(yield.fields), "");
      elements.push_back(yield.tag_type ? fmt::format("{{{}, {}}}", fields, name(rest[yield.fields])) : fields);
    }
    print("return kiln::Pack<{}, {}>{{{{{}}}}};", yield.type(), width, emit::listed(elements));
  };
  return lambda(stem, fmt::format("{} position", index), [&] {
    split(pack.axes, "position", index);
    compute(leading_loads(graph(), pack));
    block("return [=]() KILN_LAMBDA", finish, ";");
  });
}

std::string Writer::declare_source(const Elements& elements, const Packing& packing, const Yield& yield) {
  use(prelude::source);
  // Without axes there is one element, so nothing would be gained.
  if (!elements.axes.empty()) hoist(elements.results);
  const std::string one = declare_stage("one", elements, 1, yield);
  if (!packing.joins) return constant("auto", "source", call(instance("kiln::source", {packing.depth}), {one}));
  std::string wide;
  joining(
      [&] { wide = declare_stage("wide", kernels::unroll(graph(), elements, packing.width), packing.width, yield); });
  if (elements.axes.size() > 1) require((sizing_.extent(elements.axes.back()) % packing.width).equals(0));
  const std::string function = instance("kiln::source", {packing.width, packing.depth});
  return constant("auto", "source", call(function, {wide, one, all_hold(take_alignment())}));
}

}  // namespace kiln::cuda

// The updates of a permute. See prelude/scatter.hpp.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "specialise/cpu/shapes.hpp"
#include "specialise/cpu/span.hpp"
#include "specialise/kernels/operators.hpp"
#include "staging/simplify/simplify.hpp"

namespace kiln::cpu {
namespace {

void widen_sums(const ir::Builder& b, Updates& shape) {
  const auto operations = kernels::laws_of(b.graph(), shape.original->combine).operations;
  auto& [parameters, results] = shape.widened.combine;
  for (std::size_t k = 0; operations && k < results.size(); ++k) {
    if ((*operations)[k] != Op::add || b.type_of(results[k]) != ScalarType::f32) continue;
    shape.sums.push_back(k);
    Value& element = shape.widened.element.results[k];
    element = b.cast(ScalarType::f64, element);
    const Value left = parameters[k] = b.graph().variable(ScalarType::f64);
    const Value right = parameters[results.size() + k] = b.graph().variable(ScalarType::f64);
    results[k] = b.plus(left, right);
  }
}

/// For each field, the expression of the target's element at `position`.
std::vector<std::string> target_fields(const Writer& out, const kernels::Scatter& scatter) {
  std::vector<std::string> fields;
  for (const kernels::FieldPlace& place : scatter.target) {
    const ScalarType type = out.graph().type_of(scatter.combine.results[fields.size()]);
    fields.push_back(
        fmt::format("{}[position * {} + {}]", out.pointer(place.buffer, type), place.stride, place.offset));
  }
  return fields;
}

std::string write_apply(Writer& out, std::string_view type, const std::vector<std::string>& target,
                        std::string_view combine) {
  return out.lambda("apply", fmt::format("i64 position, const {}& value", type), [&] {
    out.print("const auto next = {}(value, {}{{{}}});", combine, type, fmt::join(target, ", "));
    for (std::size_t k = 0; k < target.size(); ++k) out.print("{} = get<{}>(next);", target[k], k);
  });
}

/// The lambda that says whether the target would lose much of an update.
std::string write_is_slight(Writer& out, std::string_view type, const std::vector<std::string>& target,
                            const std::vector<std::size_t>& sums) {
  return out.lambda("slight", fmt::format("i64 position, const {}& value", type), [&] {
    const std::vector<std::string> tests =
        each(sums, [&](const std::size_t k) { return fmt::format("is_slight(get<{}>(value), {})", k, target[k]); });
    out.print("return {};", fmt::join(tests, " || "));
  });
}

/// The expression of an entry of a thread's copy, before any update.
std::string empty_entry(Writer& out, const ir::Region& combine) {
  const std::string type = out.record_type(combine.results);
  const std::optional<std::vector<ir::Bits>> identity = kernels::laws_of(out.graph(), combine).identity;
  if (!identity) return fmt::format("Partial<{}>{{}}", type);
  Values fields;
  for (std::size_t k = 0; k < identity->size(); ++k) {
    fields.push_back(out.graph().constant(out.graph().type_of(combine.results[k]), (*identity)[k]));
  }
  return fmt::format("Bin<{}>{{{}}}", type, out.record(fields));
}

}  // namespace

Shapes choose(kernels::Kernel& kernel, const CpuSchedule& schedule, const kernels::Scatter& scatter) {
  const simplify::Builder b(kernel.graph);
  Updates shape = {&scatter, scatter, {}};
  widen_sums(b, shape);
  const Index bytes = record_bytes(kernel.graph, shape.widened.combine.results);
  shape.tile = scaled(schedule.lanes, bytes, 16);
  shape.batch = scaled(schedule.lanes, bytes + 8, 4);
  // A copy is worth clearing and merging only if it gets at least as many updates as it has elements.
  const Value updates = b.product(kernel.graph.extents_of(scatter.element.parameters));
  const Value least = b.max(scatter.size, b.index(1 + schedule.task_work / 16));
  const Value copies = b.min(kernel.workers, b.apply(Op::divide, {updates, least}));
  shape.copies = b.zero_unless(b.at_most(scatter.size, b.index(scaled(schedule.private_target, bytes, 2))), copies);
  constexpr Index most_plain_terms = 1024;
  shape.many = b.less(b.index(most_plain_terms), updates);
  return {shape};
}

void write(Writer& out, const Updates& shape) {
  out.use(prelude::scatter);
  Graph& graph = out.graph();
  const simplify::Builder b(graph);
  const kernels::Scatter& scatter = shape.widened;
  const Span fields = scatter.combine.results;

  const std::string type = out.record_type(fields);
  const std::vector<std::string> target = target_fields(out, *shape.original);
  const std::string combine = out.combine(scatter.combine);
  const std::string apply = write_apply(out, type, target, combine);
  const std::string rows = write_source_rows(out, scatter.element, fields.size());
  const bool narrow = graph.bounds(scatter.size).within(ir::range_of(ScalarType::i32));
  const std::string space = out.space(scatter.element.parameters);
  const bool all_equal = graph.free_variables(Span(scatter.element.results).first(fields.size())).empty();
  const std::string source =
      out.constant("auto", "source",
                   call(instance("updates", {shape.tile, type, narrow ? "i32" : "i64", all_equal}), {space, rows}));
  const std::string size = out(scatter.size);
  const std::string grain = out.grain(fmt::format("(16 + {})", out.work(scatter.element.results)));
  const std::string empty = empty_entry(out, scatter.combine);

  // Copies lie at least a cache line apart.
  const Value stride = b.plus(scatter.size, b.index(64));
  out.block(fmt::format("if ({} > 0)", out(shape.copies)), [&] {
    out.invoke("scatter_privately",
               {"team", source, size, grain, "workspace", out(shape.copies), out(stride), empty, apply, combine});
    out.line("return;");
  });
  // An entry has a flag, unless the operator has an identity.
  const auto bytes = static_cast<std::size_t>(record_bytes(graph, fields));
  if (shape.sums.empty()) {
    out.need({b.times(shape.copies, stride), bytes + 8});
    return out.invoke(instance("scatter", {shape.batch, type}), {"team", source, size, grain, apply});
  }
  // `GroupCopies` needs a word for each group of 64 entries, and at most one copy of a group for each update.
  const Value groups = b.apply(Op::divide, {stride, b.index(64)});
  const Value copied = b.min(groups, b.product(graph.extents_of(scatter.element.parameters)));
  const Value entries = b.zero_unless(shape.many, b.plus(groups, b.times(copied, b.index(65))));
  out.need({b.max(b.times(shape.copies, stride), entries), bytes});
  const std::string slight = write_is_slight(out, type, target, shape.sums);
  out.invoke(instance("scatter_sums", {shape.batch}),
             {"team", source, size, grain, out(shape.many), "workspace", empty, slight, apply, combine});
}

}  // namespace kiln::cpu

// The updates of a permute. See prelude/scatter.hpp.
#include <algorithm>

#include <fmt/format.h>

#include "specialise/cpu/bodies.hpp"
#include "specialise/cpu/span.hpp"
#include "specialise/plan/analysis.hpp"
#include "staging/ir/operations.hpp"
#include "staging/passes/algebra.hpp"

namespace kiln::cpu {
namespace {

/// A scatter whose sums of floats are made in double precision, since one place may get millions of updates.
struct Widened {
  plan::Scatter scatter;
  std::vector<std::size_t> sums;  ///< The fields that are wider here than in the target.
};

Widened widen_sums(ir::Graph& graph, const plan::Scatter& original) {
  Widened widened = {original, {}};
  const auto operations = plan::algebra_of(graph, original.combine).operations;
  auto& [parameters, results] = widened.scatter.combine;
  for (std::size_t k = 0; operations && k < results.size(); ++k) {
    if ((*operations)[k] != ir::Op::add || graph.type_of(results[k]) != ir::ScalarType::f32) continue;
    widened.sums.push_back(k);
    ir::Value& element = widened.scatter.element.results[k];
    element = passes::cast(graph, ir::ScalarType::f64, element);
    const ir::Value left = parameters[k] = graph.variable(ir::ScalarType::f64);
    const ir::Value right = parameters[results.size() + k] = graph.variable(ir::ScalarType::f64);
    results[k] = passes::apply(graph, ir::Op::add, {left, right});
  }
  return widened;
}

/// For each field, the expression of the target's element at `position`.
std::vector<std::string> target_fields(const Writer& out, const plan::Scatter& scatter) {
  std::vector<std::string> fields;
  for (const plan::FieldPlace& place : scatter.target) {
    const ir::ScalarType type = out.graph().type_of(scatter.combine.results[fields.size()]);
    fields.push_back(
        fmt::format("{}[position * {} + {}]", out.pointer(place.buffer, type), place.stride, place.offset));
  }
  return fields;
}

std::string write_apply(Writer& out, std::string_view type, const std::vector<std::string>& target,
                        std::string_view combine) {
  return out.lambda("apply", fmt::format("i64 position, const {}& value", type), [&] {
    out.line(fmt::format("const auto next = {}(value, {}{{{}}});", combine, type, fmt::join(target, ", ")));
    for (std::size_t k = 0; k < target.size(); ++k) out.line(fmt::format("{} = get<{}>(next);", target[k], k));
  });
}

/// The lambda that says whether the target would lose much of an update.
std::string write_is_slight(Writer& out, std::string_view type, const std::vector<std::string>& target,
                            const std::vector<std::size_t>& sums) {
  return out.lambda("slight", fmt::format("i64 position, const {}& value", type), [&] {
    std::vector<std::string> tests;
    tests.reserve(sums.size());
    for (const std::size_t k : sums) tests.push_back(fmt::format("is_slight(get<{}>(value), {})", k, target[k]));
    out.line(fmt::format("return {};", fmt::join(tests, " || ")));
  });
}

/// How many copies of the target are worth clearing and merging: at most one for each thread.
ir::Value count_copies(Writer& out, const plan::Scatter& scatter) {
  ir::Graph& graph = out.growing_graph();
  const auto apply = [&](ir::Op op, ir::Values operands) { return passes::apply(graph, op, std::move(operands)); };
  const Index limit = scaled(out.schedule().private_target, record_bytes(graph, scatter.combine.results), 2);
  const ir::Value updates = passes::product(graph, passes::extents_of(graph, scatter.element.parameters));
  const ir::Value least = apply(ir::Op::max, {scatter.size, graph.index(1 + out.schedule().task_work / 16)});
  const ir::Value copies = apply(ir::Op::min, {out.kernel().workers, apply(ir::Op::divide, {updates, least})});
  return apply(ir::Op::select, {apply(ir::Op::less_equal, {scatter.size, graph.index(limit)}), copies, graph.index(0)});
}

/// The expression of an entry of a thread's copy, before any update.
std::string empty_entry(Writer& out, const ir::Region& combine) {
  const std::string type = out.record_type(combine.results);
  const std::optional<std::vector<ir::Bits>> identity = plan::algebra_of(out.graph(), combine).identity;
  if (!identity) return fmt::format("Partial<{}>{{}}", type);
  ir::Values fields;
  for (std::size_t k = 0; k < identity->size(); ++k) {
    fields.push_back(out.growing_graph().constant(out.graph().type_of(combine.results[k]), (*identity)[k]));
  }
  return fmt::format("Bin<{}>{{{}}}", type, out.record(fields));
}

}  // namespace

Workspaces write_body(Writer& out, const plan::Scatter& original) {
  out.need(Part::scatter);
  ir::Graph& graph = out.growing_graph();
  const Widened widened = widen_sums(graph, original);
  const plan::Scatter& scatter = widened.scatter;
  const std::vector<std::size_t>& sums = widened.sums;
  const Span fields = scatter.combine.results;
  const Index bytes = record_bytes(graph, fields);
  const std::string type = out.record_type(fields);
  const std::vector<std::string> target = target_fields(out, original);
  const std::string combine = out.combine(scatter.combine);
  const std::string apply = write_apply(out, type, target, combine);
  const std::string rows = write_source_rows(out, scatter.element, fields.size());
  const bool narrow = graph.bounds(scatter.size).within(ir::range_of(ir::ScalarType::i32));
  const std::string space = out.space(scatter.element.parameters);
  const std::string source = out.constant(
      "auto", "source",
      fmt::format("updates<{}, {}, {}, {}>({}, {})", scaled(out.schedule().lanes, bytes, 16), type,
                  narrow ? "i32" : "i64",
                  free_variables(graph, Span(scatter.element.results).first(fields.size())).empty(), space, rows));
  const std::string size = out(scatter.size);
  const std::string grain = out.grain(fmt::format("(16 + {})", out.work(scatter.element.results)));
  const std::string empty = empty_entry(out, scatter.combine);

  // Copies lie at least a cache line apart.
  ir::Value copies = count_copies(out, scatter);
  const ir::Value stride = passes::apply(graph, ir::Op::add, {scatter.size, graph.index(64)});
  out.block(fmt::format("if ({} > 0)", out(copies)), [&] {
    out.line(fmt::format("scatter_privately(team, {}, {}, {}, workspace, {}, {}, {}, {}, {});", source, size, grain,
                         out.name(copies), out(stride), empty, apply, combine));
    out.line("return;");
  });
  const Index batch = scaled(out.schedule().lanes, bytes + 8, 4);
  if (sums.empty()) {
    out.line(fmt::format("scatter<{}, {}>(team, {}, {}, {}, {});", batch, type, source, size, grain, apply));
  } else {
    const std::string slight = write_is_slight(out, type, target, sums);
    out.line(fmt::format("scatter_sums<{}>(team, {}, {}, {}, workspace, {}, {}, {}, {});", batch, source, size, grain,
                         empty, slight, apply, combine));
    copies = passes::apply(graph, ir::Op::max, {copies, graph.index(1)});
  }
  // An entry has a flag, unless the operator has a neutral element. `scatter_sums` needs a byte for 64 entries.
  const Index flag_bytes = sums.empty() ? 8 : 1;
  return {{.count = passes::apply(graph, ir::Op::multiply, {copies, stride}),
           .element_bytes = static_cast<std::size_t>(bytes + flag_bytes)}};
}

}  // namespace kiln::cpu

#include "specialise/cpu/writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include "specialise/cpu/span.hpp"
#include "specialise/plan/analysis.hpp"
#include "staging/ir/operations.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::cpu {
namespace {

template <class F>
std::string joined(Span values, std::string_view separator, const F& text_of) {
  std::string text;
  for (const ir::Value value : values) {
    if (!text.empty()) text += separator;
    text += text_of(value);
  }
  return text;
}

}  // namespace

Writer::Writer(plan::Kernel& kernel, const Schedule& schedule, std::set<Part>& parts)
    : emit::Writer(kernel, {}), graph_(kernel.graph), schedule_(schedule.cpu), parts_(parts) {}

void Writer::need(Part part) {
  parts_.insert(part);
  if (part != Part::stream && part != Part::waiting) parts_.insert(Part::tile);
  if (part == Part::scan || part == Part::filter || part == Part::scatter) need(Part::waiting);
  if (part == Part::scan_lanes) need(Part::fold_lanes);
}

void Writer::within(Context context, const std::function<void()>& body) {
  std::swap(context_, context);
  body();
  std::swap(context_, context);
}

std::string Writer::lambda(std::string_view stem, std::string_view parameters, const std::function<void()>& body) {
  std::string name = fresh(stem);
  block(fmt::format("const auto {} = [=]({}) KILN_INLINE", name, parameters), [&] { within({}, body); }, ";");
  return name;
}

std::string Writer::constant(std::string_view type, std::string_view stem, std::string_view initialiser) {
  std::string name = fresh(stem);
  line(fmt::format("const {} {} = {};", type, name, initialiser));
  return name;
}

std::string Writer::record_type(Span fields) const {
  return fmt::format("Record<{}>", joined(fields, ", ", [&](ir::Value v) { return ir::name_of(graph().type_of(v)); }));
}

std::string Writer::record(Span fields) {
  compute(fields);
  return fmt::format("{}{{{}}}", record_type(fields), joined(fields, ", ", [&](ir::Value v) { return name(v); }));
}

void Writer::unpack(Span fields, std::string_view record) {
  for (std::size_t k = 0; k < fields.size(); ++k) define(fields[k], fmt::format("get<{}>({})", k, record));
}

std::string Writer::combine(const ir::Region& region) {
  hoist(region.results);
  const Span parameters = region.parameters;
  return lambda("combine", fmt::format("const {0}& left, const {0}& right", record_type(region.results)), [&] {
    unpack(parameters.first(region.results.size()), "left");
    unpack(parameters.last(region.results.size()), "right");
    line(fmt::format("return {};", record(region.results)));
  });
}

std::string Writer::size(Span counters) {
  if (const std::optional<Index> known = known_size(graph(), counters)) return fmt::format("i64({})", *known);
  return joined(counters, " * ", [&](ir::Value counter) {
    // The extent of a nested fold may be negative where its check has failed.
    const ir::Value extent = graph().extent_of(counter);
    return graph().bounds(extent).low < 0 ? fmt::format("larger({}, 0)", (*this)(extent)) : (*this)(extent);
  });
}

std::string Writer::space(Span counters) {
  if (counters.size() <= 1) return fmt::format("Line{{{}}}", size(counters));
  const std::string rows = size(counters.first(counters.size() - 1));
  return fmt::format("Grid{{{}, {}}}", rows, size(counters.last(1)));
}

void Writer::unflatten(Span counters, const std::string& position) {
  std::string rest = position;
  for (std::size_t k = counters.size(); k-- > 1;) {
    const std::string extent = (*this)(graph().extent_of(counters[k]));
    // An empty axis has no positions, but its zero would not compile as a divisor.
    const std::string divisor = graph().known(graph().extent_of(counters[k])) == 0 ? "1" : extent;
    define(counters[k], fmt::format("{} % {}", rest, divisor));
    rest = fmt::format("{} / {}", rest, divisor);
  }
  if (!counters.empty()) define(counters[0], rest);
}

std::string Writer::work(Span values) {
  Index fixed = plan::cost_of(graph(), values);
  std::string loops;
  const ir::Placement placement(graph(), values, [&](ir::Value value) { return available(value); });
  const auto at_hand = [&](ir::Value counter) {
    return std::ranges::all_of(graph().free_variables(graph().extent_of(counter)),
                               [&](ir::Value variable) { return available(variable); });
  };
  for (const ir::Value value : placement[ir::Placement::outermost].nodes) {
    const ir::Node& node = graph()[value];
    if (!node.is<ir::Fold, ir::For>()) continue;
    const Span counters = node.is<ir::For>() ? Span(node.regions[0].parameters).first(1) : node.regions[0].parameters;
    if (known_size(graph(), counters) || !std::ranges::all_of(counters, at_hand)) continue;
    // The length is known when the kernel runs, which is better than the guess in its cost.
    fixed -= plan::cost_of(graph(), std::span(&value, 1));
    ir::Values repeated = node.regions[0].results;
    std::erase_if(repeated, [&](ir::Value result) { return !graph().depends_on(result, node.regions[0].parameters); });
    const std::string steps = size(counters);
    loops += fmt::format(" + f64({}) * {}", steps, work(repeated));
  }
  constexpr Index least = 4;
  return fmt::format("({}.0{})", std::max(fixed, least), loops);
}

std::string Writer::grain(std::string_view work) const {
  return fmt::format("grain({} / {})", schedule_.task_work, work);
}

bool Writer::intercept(ir::Value value) {
  const ir::Node& node = graph()[value];
  if (node.is<ir::Report>() && !context_.failed.empty()) {
    line(fmt::format("{} |= {};", context_.failed, name(node.operands[0])));
    bind(value, name(node.operands[1]));
    return true;
  }
  if (const std::optional<std::string> expression = vector_form(value)) {
    define(value, *expression);
    return true;
  }
  if (!node.is<ir::Fold>()) return false;
  const std::optional<Index> length = known_size(graph(), node.regions[0].parameters);
  if (length && *length <= 1) return false;
  write_fold(value);
  return true;
}

/// Another way to write an operation, where the plain one would keep a loop from vectorising well.
std::optional<std::string> Writer::vector_form(ir::Value value) const {
  const ir::Node& node = graph()[value];
  const auto operand = [&](std::size_t k) { return name(node.operands[k]); };
  const auto is_small = [&](ir::Value v) {
    return graph().type_of(v) == ir::ScalarType::i64 && graph().bounds(v).within(ir::range_of(ir::ScalarType::i32));
  };
  // g++ turns a choice between booleans into branches that it cannot turn back.
  if (node.applies(ir::Op::select) && node.type.scalar == ir::ScalarType::boolean) {
    return fmt::format("({0} & {1}) | (!{0} & {2})", operand(0), operand(1), operand(2));
  }
  // A vector holds half as many 64-bit integers, and before AVX-512 nothing converts them to floats.
  if (node.applies(ir::Op::select) && is_small(value)) {
    return fmt::format("{} ? i32({}) : i32({})", operand(0), operand(1), operand(2));
  }
  if (node.applies(ir::Op::cast) && ir::is_floating(node.type.scalar) && is_small(node.operands[0])) {
    return fmt::format("{}(i32({}))", type(value), operand(0));
  }
  return {};
}

std::string Writer::fold_order(const ir::Node& fold) const {
  const Index bytes = record_bytes(graph(), fold.regions[1].results);
  const ir::Wide longest = graph().bounds(graph().extent_of(fold.regions[0].parameters.back())).high;
  const auto at_most = [&](Index count) { return static_cast<Index>(std::clamp<ir::Wide>(longest, 1, count)); };
  if (!plan::algebra_of(graph(), fold).commutative) {
    return fmt::format("InOrder<{}>", at_most(scaled(schedule_.tile, bytes, 4)));
  }
  const auto width = static_cast<std::uint64_t>(at_most(scaled(schedule_.accumulators, bytes, 4)));
  return fmt::format("AnyOrder<{}, {}>", std::bit_floor(width), schedule_.chain);
}

void Writer::write_fold(ir::Value value) {
  need(Part::fold);
  const ir::Node& fold = graph()[value];
  const ir::Region& element = fold.regions[0];
  const std::size_t fields = fold.field_count();
  const std::string threads = context_.threads;
  const std::string operation = combine(fold.regions[1]);
  const std::string rows = write_source_rows(*this, element, fields, !plan::algebra_of(graph(), fold).commutative);
  const std::string initial = record(Span(fold.operands).last(fields));
  const std::string whole = space(element.parameters);
  const std::string task = threads == alone ? "1" : grain(work(element.results));
  const std::string result = constant("auto", "folded",
                                      fmt::format("fold<{}>({}, {}, {}, {}, {}, {})", fold_order(fold), threads, whole,
                                                  task, initial, rows, operation));
  std::vector<std::string> results;
  results.reserve(fields);
  for (std::size_t k = 0; k < fields; ++k) results.push_back(fmt::format("get<{}>({})", k, result));
  bind_results(value, std::move(results));
}

}  // namespace kiln::cpu

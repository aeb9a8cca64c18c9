#include "specialise/cpu/writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include "specialise/cpu/span.hpp"
#include "specialise/cpu/unrolling.hpp"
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
  if (const auto kept = kept_.find(value); kept != kept_.end()) {
    define(value, fmt::format("{}[{}]", kept->second.array, name(kept->second.counter)));
    return true;
  }
  if (!node.is<ir::Fold>()) return write_for_vectors(value);
  const std::optional<Index> length = known_size(graph(), node.regions[0].parameters);
  if (length && *length <= 1 && !node.as<ir::Fold>().repeated) return false;
  write_fold(value);
  return true;
}

std::string Writer::fold_order(const ir::Region& element, std::size_t fields, bool in_order, bool repeated) const {
  const Index bytes = record_bytes(graph(), Span(element.results).first(fields));
  // One copy of a repeated fold may know more about its length than another does.
  const ir::Wide longest = repeated ? ir::max_size : graph().bounds(graph().extent_of(element.parameters.back())).high;
  const auto at_most = [&](Index count) { return static_cast<Index>(std::clamp<ir::Wide>(longest, 1, count)); };
  if (in_order) return fmt::format("InOrder<{}>", at_most(scaled(schedule_.tile, bytes, 2)));
  const auto width = static_cast<std::uint64_t>(at_most(scaled(schedule_.accumulators, bytes, 4)));
  return fmt::format("AnyOrder<accumulators<{}>({}), {}>", record_type(Span(element.results).first(fields)),
                     std::bit_floor(width), schedule_.chain);
}

void Writer::write_fold(ir::Value value) {
  need(Part::fold);
  const ir::Node& fold = graph()[value];
  const std::size_t fields = fold.field_count();
  const bool repeated = fold.as<ir::Fold>().repeated;
  const std::string threads = repeated ? std::string(alone) : context_.threads;
  const bool in_order = !plan::algebra_of(graph(), fold).commutative;
  const std::string operation = combine(fold.regions[1]);
  std::string result = record(Span(fold.operands).last(fields));
  for (const ir::Region& element :
       in_order && !repeated ? group_elements(graph_, fold) : std::vector{fold.regions[0]}) {
    const std::string rows = write_source_rows(*this, element, fields, in_order);
    const std::string whole = space(element.parameters);
    const std::string task = threads == alone ? "1" : grain(work(element.results));
    result = constant("auto", "folded",
                      fmt::format("fold<{}>({}, {}, {}, {}, {}, {})", fold_order(element, fields, in_order, repeated),
                                  threads, whole, task, result, rows, operation));
  }
  std::vector<std::string> results;
  results.reserve(fields);
  for (std::size_t k = 0; k < fields; ++k) results.push_back(fmt::format("get<{}>({})", k, result));
  bind_results(value, std::move(results));
}

void Writer::keep_in(ir::Value value, std::string array, ir::Value counter) {
  kept_[value] = {std::move(array), counter};
}

}  // namespace kiln::cpu

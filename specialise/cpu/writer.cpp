#include "specialise/cpu/writer.hpp"

#include <algorithm>
#include <utility>

#include "specialise/cpu/rewrites.hpp"
#include "specialise/cpu/span.hpp"
#include "specialise/kernels/unrolling.hpp"
#include "staging/analysis/cost.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::cpu {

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

std::string Writer::shared_struct(std::string_view stem, const std::function<void(Writer&)>& members) {
  Writer inside(kernel(), schedule_, common_);
  members(inside);
  return common_.structs.try_emplace(inside.text(), fmt::format("{}{}", stem, common_.structs.size())).first->second;
}

std::string Writer::combine(const ir::Region& region) {
  hoist(region.results);

  return lambda("combine", fmt::format("const {0}& left, const {0}& right", record_type(region.results)),
                [&] { write_combine(region); });
}

std::string Writer::size(Span counters) {
  if (const std::optional<Index> known = known_size(graph(), counters)) return fmt::format("i64({})", *known);
  const auto extents = each(counters, [&](Value counter) {
    // The extent of a nested fold may be negative where its check has failed.
    const Value extent = graph().extent_of(counter);
    return graph().bounds(extent).low < 0 ? fmt::format("larger({}, 0)", (*this)(extent)) : (*this)(extent);
  });
  return emit::listed(extents, " * ");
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

std::string Writer::work(Span values, Span variables) {
  Index fixed = analysis::cost_of(graph(), values, variables);
  std::string loops;
  const ir::Placement placement(graph(), values, [&](Value value) { return available(value); });
  const auto at_hand = [&](Value counter) {
    return std::ranges::all_of(graph().free_variables(graph().extent_of(counter)),
                               [&](Value variable) { return available(variable); });
  };
  for (const Value value : placement[ir::Placement::outermost].nodes) {
    const Node& node = graph()[value];
    if (!node.is<ir::Fold, ir::For>() || (!variables.empty() && !graph().depends_on(value, variables))) continue;
    const Span counters = counters_of(node);
    const ir::Region& step = node.is<ir::For>() ? as_loop(node).step : as_fold(node).element;
    if (known_size(graph(), counters) || !std::ranges::all_of(counters, at_hand)) continue;
    // The length is known when the kernel runs, which is better than the guess in its cost.
    fixed -= analysis::cost_of(graph(), std::span(&value, 1), variables);
    Values repeated = step.results;
    std::erase_if(repeated, [&](Value result) { return !graph().depends_on(result, step.parameters); });
    const std::string steps = size(counters);
    loops += fmt::format(" + f64({}) * {}", steps, work(repeated, step.parameters));
  }
  constexpr Index least = 4;
  return fmt::format("({}.0{})", std::max(fixed, least), loops);
}

std::string Writer::grain(std::string_view work) const {
  return fmt::format("grain({} / {})", schedule_.task_work, work);
}

bool Writer::intercept(Value value) {
  const Node& node = graph()[value];
  if (node.is<ir::Report>() && context_.failed) {
    print("{} |= {};", *context_.failed, name(as_report(node).failed));
    bind(value, name(as_report(node).value));
    return true;
  }
  if (const auto kept = kept_.find(value); kept != kept_.end()) {
    define(value, fmt::format("{}[{}]", kept->second.array, (*this)(kept->second.counter)));
    return true;
  }
  if (!node.is<ir::Fold>()) return write_for_vectors(value);
  const std::optional<Index> length = known_size(graph(), counters_of(node));
  if (length && *length <= 1 && !node.as<ir::Fold>().repeated) return false;
  write_fold(value);
  return true;
}

void Writer::write_fold(Value value) {
  use(prelude::fold);
  const Node& node = graph()[value];
  const auto fold = as_fold(node);
  const bool repeated = node.as<ir::Fold>().repeated;
  const Threads threads = repeated ? Threads{} : context_.threads;
  const bool in_order = choose_fold(graph(), node, schedule_).in_order;
  const std::string operation = combine(fold.combine);
  std::string result = record(fold.initial);
  const bool groups =
      !repeated && (in_order || kernels::neighbours_sharing_work(graph(), kernels::elements_of(fold.element)) > 1);
  for (const ir::Region& element : groups ? group_elements(graph(), node) : std::vector{fold.element}) {
    const Index width = choose_fold(graph(), node, schedule_, &element).width;
    const std::string accumulators = call(instance("accumulators", {record_type(fold.initial)}), {width});
    const std::string order =
        in_order ? instance("InOrder", {width}) : instance("AnyOrder", {accumulators, schedule_.chain});
    const std::string rows = write_source_rows(*this, element, fold.initial.size(), in_order);
    result = constant(
        "auto", "folded",
        call(instance("fold", {order}), {text_of(threads), space(element.parameters),
                                         threads ? grain(work(element.results)) : "1", result, rows, operation}));
  }
  bind_record(value, result);
}

void Writer::keep_in(Value value, std::string array, Value counter) { kept_[value] = {std::move(array), counter}; }

}  // namespace kiln::cpu

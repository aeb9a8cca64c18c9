#include "specialise/cpu/lanes.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "specialise/cpu/unrolling.hpp"
#include "specialise/plan/analysis.hpp"
#include "staging/ir/operations.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::cpu {
namespace {

using ir::Placement;

bool has_results(const ir::Node& node) { return node.is<ir::Fold, ir::For, ir::While, ir::Cond, ir::Call>(); }

/// Values of the types of a node's results.
Span results_of(const ir::Graph& graph, const ir::Node& node) {
  return (node.is<ir::Call>() ? graph[node.operands[0]] : node).regions.back().results;
}

/// The outermost nodes that break vectors, or are branches that hold such nodes.
std::unordered_set<ir::Value> find_breaks(const ir::Graph& graph, const Placement& placement) {
  std::unordered_set<ir::Value> breaks;
  for (std::size_t block = 0; block < placement.size(); ++block) {
    std::size_t top = block;
    while (placement[top].parent != Placement::outermost) top = placement[top].parent;
    for (const ir::Value value : placement[block].nodes) {
      if (breaks_vectors(graph, graph[value]))
        breaks.insert(top == Placement::outermost ? value : placement[top].owner);
    }
  }
  return breaks;
}

/// The values, with each `Store` replaced by what it stores and where.
ir::Values without_stores(const ir::Graph& graph, Span values) {
  ir::Values result;
  for (const ir::Value value : values) {
    const Span parts = graph[value].is<ir::Store>() ? Span(graph[value].operands) : Span(&value, 1);
    result.insert(result.end(), parts.begin(), parts.end());
  }
  return result;
}

/// Whether a lane may run the branch that it does not take. A `While` there ends at once, and other loops would not.
bool can_take_both(const ir::Graph& graph, ir::Value cond, const std::function<bool(ir::Value)>& given) {
  return std::ranges::all_of(uses_until(graph, {&cond, 1}, given), [&](ir::Value value) {
    const ir::Node& node = graph[value];
    if (given(value)) return true;
    return node.is<ir::While>() ? can_speculate(graph, node.regions[0])
                                : !node.is<ir::Report>() && !breaks_vectors(graph, node);
  });
}

/// Which of a loop's results some node of the graph takes.
std::vector<bool> wanted_results(const ir::Graph& graph, ir::Value loop) {
  std::vector<bool> wanted(graph[loop].regions[0].results.size());
  for (std::size_t later = ir::index_of(loop); later < graph.size(); ++later) {
    const ir::Node& node = graph[static_cast<ir::Value>(later)];
    if (node.is<ir::Project>() && node.operands[0] == loop) wanted[node.as<ir::Project>().result] = true;
  }
  return wanted;
}

bool has_store(const ir::Graph& graph, Span values) {
  return std::ranges::any_of(values, [&](ir::Value value) { return graph[value].is<ir::Store>(); });
}

}  // namespace

Lanes::Lanes(Writer& writer, ir::Value counter, std::string first, std::string count, Index width)
    : writer_(&writer),
      counter_(counter),
      first_(std::move(first)),
      count_(std::move(count)),
      width_(width),
      lane_(writer.fresh("lane")) {
  hold(counter, position());
}

bool Lanes::need_arrays(const Writer& writer, Span values) {
  const ir::Graph& graph = writer.graph();
  const bool stores = has_store(graph, values);
  const auto available = [&](ir::Value value) { return writer.available(value); };
  return std::ranges::any_of(uses_until(graph, values, available), [&](ir::Value value) {
    return !available(value) && (breaks_vectors(graph, graph[value]) || (stores && graph[value].is<ir::Report>()));
  });
}

std::string Lanes::position() const { return fmt::format("{} + {}", first_, lane_); }

void Lanes::hold(ir::Value value, std::string expression) { held_[value] = {std::move(expression)}; }

void Lanes::hold_results(ir::Value value, std::vector<std::string> expressions) {
  held_[value] = std::move(expressions);
}

bool Lanes::given(ir::Value value) const { return held_.contains(value) || writer_->available(value); }

bool Lanes::varies(ir::Value value) const {
  return std::ranges::any_of(writer_->graph().free_variables(value), [&](ir::Value v) { return held_.contains(v); });
}

bool Lanes::reports(Span values) const {
  const ir::Graph& graph = writer_->graph();
  return std::ranges::any_of(uses_until(graph, values, [&](ir::Value v) { return given(v) || !graph.can_fail(v); }),
                             [&](ir::Value value) { return graph[value].is<ir::Report>() && !given(value); });
}

void Lanes::run(Span values, const std::function<void()>& action, bool overwrites) {
  const ir::Graph& graph = writer_->graph();
  writer_->hoist(values);
  write_loops(values);
  if (!scalar_ && (overwrites || has_store(graph, values))) {
    ir::Values failing = without_stores(graph, values);
    std::erase_if(failing, [&](ir::Value value) { return !reports(std::span(&value, 1)); });
    keep(failing);
  }
  each(values, action);
}

void Lanes::loop(Span values, bool vectorised, const std::function<void()>& body) {
  Writer& out = *writer_;
  const ir::Graph& graph = out.graph();
  if (vectorised && !scalar_) out.line("KILN_INDEPENDENT");
  out.block(fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", lane_, count_), [&] {
    if (!vectorised || scalar_) out.line("KILN_SCALAR;");
    // Variables too, as the writer hoists only what has all its variables bound.
    ir::Values needed = uses_until(graph, values, [&](ir::Value value) { return given(value); });
    std::ranges::copy(free_variables(graph, values), std::back_inserter(needed));
    for (const ir::Value value : needed) {
      const auto held = held_.find(value);
      if (held == held_.end() || out.available(value)) continue;
      if (!has_results(graph[value])) {
        out.define(value, held->second.front());
        continue;
      }
      std::vector<std::string> names;
      for (const ir::Value like : results_of(graph, graph[value])) {
        names.push_back(out.constant(out.type(like), "held", held->second[names.size()]));
      }
      out.bind_results(value, std::move(names));
    }
    Context context = out.context();
    context.scalar = !vectorised || scalar_;
    out.within(std::move(context), body);
  });
}

void Lanes::each(Span values, const std::function<void()>& action) {
  Writer& out = *writer_;
  const auto body = [&] {
    out.compute(values);
    action();
  };
  if (scalar_ || !reports(values)) {
    loop(values, true, body);
    return;
  }
  const std::string failed = out.fresh("failed");
  out.line(fmt::format("i32 {} = 0;", failed));
  out.within({.failed = failed}, [&] { loop(values, true, body); });
  out.block(fmt::format("if (__builtin_expect({} != 0, 0))", failed), [&] {
    const ir::Values checked = without_stores(out.graph(), values);
    loop(checked, false, [&] { out.compute(checked); });
  });
}

/// Gives the expression of a lane's entry in a new array.
std::string Lanes::declare(ir::ScalarType type) {
  writer_->need(Part::tile);
  const std::string array = writer_->fresh("lanes");
  writer_->line(fmt::format("alignas(64) Held<{}>::Type {}[{}];", ir::name_of(type), array, width_));
  return fmt::format("{}[{}]", array, lane_);
}

std::vector<std::string> Lanes::copy(Span values) {
  std::vector<std::string> entries;
  entries.reserve(values.size());
  for (const ir::Value value : values) entries.push_back(declare(writer_->graph().type_of(value)));
  if (values.empty()) return entries;
  each(values, [&] {
    for (std::size_t k = 0; k < values.size(); ++k) {
      writer_->line(fmt::format("{} = {};", entries[k], writer_->name(values[k])));
    }
  });
  return entries;
}

void Lanes::keep(Span values) {
  const std::vector<std::string> entries = copy(values);
  for (std::size_t k = 0; k < values.size(); ++k) hold(values[k], entries[k]);
}

void Lanes::write_loops(Span values) {
  const ir::Graph& graph = writer_->graph();
  const Placement placement(graph, values, [&](ir::Value value) { return given(value); });
  const std::unordered_set<ir::Value> breaks = find_breaks(graph, placement);
  std::unordered_set<ir::Value> pending;
  for (const ir::Value value : placement[Placement::outermost].nodes) {
    const ir::Node& node = graph[value];
    if (!breaks.contains(value)) {
      // Indices are computed anew in each loop, where the compiler must see that they are consecutive.
      const bool is_index = node.type.scalar == ir::ScalarType::i64 && step_of(graph, value, counter_) > 0;
      const bool is_held = node.is<ir::Project>() && held_.contains(node.operands[0]);
      if (!breaks.empty() && !is_index && !is_held && !has_results(node) && !node.is<ir::Store, ir::Function>()) {
        pending.insert(value);
      }
      continue;
    }
    ir::Values live = uses_until(graph, values, [&](ir::Value use) { return given(use) || pending.contains(use); });
    std::erase_if(live, [&](ir::Value use) { return !pending.contains(use); });
    keep(live);
    pending.clear();

    const auto uniform = [&](Span parts) {
      return std::ranges::none_of(parts, [&](ir::Value v) { return varies(v); });
    };
    if (node.is<ir::Fold>() && uniform(Span(node.operands).first(node.regions[0].parameters.size())) &&
        uniform(node.regions[1].results) && folds_side_by_side(graph, node, counter_)) {
      write_fold(value);
    } else if (node.is<ir::For>() && (!varies(node.operands[0]) || can_speculate(graph, node.regions[0]))) {
      write_for(value);
    } else if (node.is<ir::While>() && can_speculate(graph, node.regions[0])) {
      write_while(value);
    } else if (node.is<ir::Cond>() && can_take_both(graph, value, [&](ir::Value use) { return given(use); })) {
      write_both_branches(value);
    } else {
      write_one_by_one(value);
    }
  }
}

void Lanes::write_fold(ir::Value value) {
  Writer& out = *writer_;
  out.need(Part::fold_lanes);
  const ir::Node& fold = out.graph()[value];
  const Span initial = Span(fold.operands).last(fold.field_count());
  const std::string totals = out.fresh("totals");
  out.line(fmt::format("Tile<{}, {}> {};", out.record_type(initial), width_, totals));
  each(initial, [&] { out.line(fmt::format("{}.set({}, {});", totals, lane_, out.record(initial))); });
  const std::string combine = out.combine(fold.regions[1]);
  for (const ir::Region& element : group_elements(out.growing_graph(), fold)) {
    write_steps(element, initial.size(), totals, combine);
  }
  std::vector<std::string> results;
  results.reserve(initial.size());
  for (std::size_t k = 0; k < initial.size(); ++k) results.push_back(fmt::format("get<{}>({}[{}])", k, totals, lane_));
  hold_results(value, std::move(results));
}

void Lanes::write_steps(const ir::Region& element, std::size_t fields, std::string_view totals,
                        std::string_view combine) {
  Writer& out = *writer_;
  const std::string threads = out.context().threads;
  const std::string grain =
      threads == alone ? "1" : out.grain(fmt::format("({} * {})", count_, out.work(element.results)));
  const std::string step = out.fresh("step");
  const std::string sink = out.fresh("sink");
  const std::string head = fmt::format("fold_lanes<{}>({}, {}, {}, {}, {}, [{}](i64 {}, const auto& {}) KILN_INLINE",
                                       out.schedule().chain, threads, out.size(element.parameters), grain, count_,
                                       totals, threads == alone ? '&' : '=', step, sink);
  const auto body = [&] {
    out.unflatten(element.parameters, step);
    Lanes(*this).run(element.results, [&] {
      out.line(fmt::format("{}({}, {});", sink, lane_, out.record(Span(element.results).first(fields))));
    });
  };
  out.block(head, [&] { out.within({}, body); }, fmt::format(", {});", combine));
}

void Lanes::write_for(ir::Value value) {
  Writer& out = *writer_;
  const ir::Node& node = out.graph()[value];
  const ir::Region& step = node.regions[0];
  const std::vector<std::string> state = copy(Span(node.operands).subspan(1));
  const Span count = Span(node.operands).first(1);
  const bool uneven = varies(count[0]);
  std::string longest;
  std::string own;
  if (uneven) {
    own = copy(count).front();
    longest = out.fresh("longest");
    out.line(fmt::format("i64 {} = 0;", longest));
    loop({}, true, [&] { out.line(fmt::format("{0} = larger({0}, {1});", longest, own)); });
  } else {
    longest = out(count[0]);
  }
  const std::string done = out.fresh("done");
  out.block(fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", done, longest), [&] {
    Lanes inner = *this;
    if (uneven) {
      inner.hold(step.parameters[0], done);
    } else {
      out.define(step.parameters[0], done);
    }
    for (std::size_t k = 0; k < state.size(); ++k) inner.hold(step.parameters[k + 1], state[k]);
    const auto assign = [&] {
      for (std::size_t k = 0; k < state.size(); ++k) {
        const std::string next = out.name(step.results[k]);
        out.line(uneven ? fmt::format("{0} = {1} < {2} ? {3} : {0};", state[k], done, own, next)
                        : fmt::format("{} = {};", state[k], next));
      }
    };
    inner.run(step.results, assign, true);
  });
  hold_results(value, state);
}

void Lanes::write_while(ir::Value value) {
  Writer& out = *writer_;
  const ir::Graph& graph = out.graph();
  const ir::Region& step = graph[value].regions[0];
  const std::vector<std::string> state = copy(graph[value].operands);
  const std::vector<bool> wanted = wanted_results(graph, value);
  // Asking whether any lane still runs costs as much as a short step, so several go between two questions.
  const std::size_t size = varying_with(graph, step.results, step.parameters).size();
  const std::size_t steps = std::clamp<std::size_t>(128 / std::max<std::size_t>(size, 1), 1, 4);
  const std::string running = out.fresh("running");
  const auto take_steps = [&] {
    const auto is_condition = [&](std::size_t k) {
      return graph.type_of(step.parameters[k]) == ir::ScalarType::boolean;
    };
    const auto held_type = [&](std::size_t k) { return is_condition(k) ? "i32" : out.type(step.parameters[k]); };
    std::vector<std::string> locals;
    for (std::size_t k = 0; k < state.size(); ++k) {
      locals.push_back(out.fresh("local"));
      out.line(fmt::format("{} {} = {}{};", held_type(k), locals[k], is_condition(k) ? "-" : "", state[k]));
    }
    const auto take_step = [&] {
      for (std::size_t k = 0; k < state.size(); ++k) {
        is_condition(k) ? out.define_mask(step.parameters[k], locals[k]) : out.define(step.parameters[k], locals[k]);
      }
      out.compute(step.results);
      const std::string active = out.mask(step.parameters[0]);
      out.line(fmt::format("{} = {} & {};", locals[0], active, out.mask(step.results[0])));
      // A finished lane keeps only what is wanted. The rest runs on, which takes the choice out of its chain.
      for (std::size_t k = 1; k < state.size(); ++k) {
        const std::string next = is_condition(k) ? out.mask(step.results[k]) : out.name(step.results[k]);
        out.line(wanted[k] ? fmt::format("{0} = choose<{1}>({2}, {3}, {0});", locals[k], held_type(k), active, next)
                           : fmt::format("{} = {};", locals[k], next));
      }
    };
    for (std::size_t taken = 0; taken < steps; ++taken) out.block("", take_step);
    for (std::size_t k = 0; k < state.size(); ++k) {
      out.line(fmt::format("{} = {}{};", state[k], is_condition(k) ? "-" : "", locals[k]));
    }
    out.line(fmt::format("{} |= {};", running, state[0]));
  };
  out.block(fmt::format("for (i32 {0} = 1; {0} != 0;)", running), [&] {
    out.line(fmt::format("{} = 0;", running));
    loop(step.results, true, take_steps);
  });
  hold_results(value, state);
}

void Lanes::write_both_branches(ir::Value value) {
  ir::Graph& graph = writer_->growing_graph();
  const ir::Node& cond = graph[value];
  ir::Values chosen;
  for (std::size_t k = 0; k < cond.regions[0].results.size(); ++k) {
    const ir::Values operands = {cond.operands[0], cond.regions[0].results[k], cond.regions[1].results[k]};
    chosen.push_back(graph.add(graph.application(ir::Op::select, operands)));
  }
  write_loops(chosen);
  hold_results(value, copy(chosen));
}

void Lanes::write_one_by_one(ir::Value value) {
  Writer& out = *writer_;
  std::vector<std::string> entries;
  for (const ir::Value like : results_of(out.graph(), out.graph()[value])) {
    entries.push_back(declare(out.graph().type_of(like)));
  }
  loop(std::span(&value, 1), false, [&] {
    out.compute(std::span(&value, 1));
    for (std::size_t k = 0; k < entries.size(); ++k) {
      out.line(fmt::format("{} = {};", entries[k], out.result_name(value, k)));
    }
  });
  hold_results(value, std::move(entries));
}

}  // namespace kiln::cpu

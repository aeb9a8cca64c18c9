#include "specialise/cpu/lanes.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "specialise/cpu/products.hpp"
#include "specialise/cpu/rewrites.hpp"
#include "staging/ir/builder.hpp"
#include "staging/ir/fields.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::cpu {
namespace {

using ir::Placement;

bool has_results(const Node& node) { return has_several_results(node) && !node.is<ir::Function>(); }

/// Values of the types of a node's results.
Span results_of(const Graph& graph, const Node& node) { return fields_of(graph, node).regions.back().region->results; }

/// The outermost nodes that break vectors, or are branches that hold such nodes.
std::unordered_set<Value> find_breaks(const Graph& graph, const Placement& placement) {
  std::unordered_set<Value> breaks;
  for (std::size_t block = 0; block < placement.size(); ++block) {
    std::size_t top = block;
    while (placement[top].parent != Placement::outermost) top = placement[top].parent;
    for (const Value value : placement[block].nodes) {
      if (breaks_vectors(graph, graph[value]))
        breaks.insert(top == Placement::outermost ? value : placement[top].owner);
    }
  }
  return breaks;
}

/// The values, with each `Store` replaced by what it stores and where.
Values without_stores(const Graph& graph, Span values) {
  Values result;
  for (const Value value : values) {
    const Span parts = graph[value].is<ir::Store>() ? Span(graph[value].operands) : Span(&value, 1);
    result.insert(result.end(), parts.begin(), parts.end());
  }
  return result;
}

/// Whether a lane may run the branch that it does not take. A `While` there ends at once, and other loops would not.
bool can_take_both(const Graph& graph, Value cond, const std::function<bool(Value)>& given) {
  return std::ranges::all_of(uses_until(graph, {&cond, 1}, given), [&](Value value) {
    const Node& node = graph[value];
    if (given(value)) return true;
    return node.is<ir::While>() ? can_speculate(graph, as_loop(node).step)
                                : !node.is<ir::Report>() && !breaks_vectors(graph, node);
  });
}

/// Which of a loop's results some node of the graph takes.
std::vector<bool> wanted_results(const Graph& graph, Value loop) {
  std::vector<bool> wanted(as_loop(graph[loop]).state.size());
  for (std::size_t later = index_of(loop); later < graph.size(); ++later) {
    const Node& node = graph[static_cast<Value>(later)];
    if (node.is<ir::Project>() && as_project(node).whole == loop) wanted[node.as<ir::Project>().result] = true;
  }
  return wanted;
}

bool adds_one(const Graph& graph, Value sum, Value to) {
  const Node& node = graph[sum];
  const auto is_one = [&](Value operand) { return graph.known(operand) == 1; };
  return node.applies(Op::add) && std::ranges::count(node.operands, to) == 1 &&
         std::ranges::any_of(node.operands, is_one);
}

bool has_store(const Graph& graph, Span values) {
  return std::ranges::any_of(values, [&](Value value) { return graph[value].is<ir::Store>(); });
}

}  // namespace

Lanes::Lanes(Writer& writer, Value counter, std::string first, std::string count, Index width)
    : writer_(&writer),
      counter_(counter),
      first_(std::move(first)),
      count_(std::move(count)),
      width_(width),
      lane_(writer.fresh("lane")) {
  hold(counter, position());
}

bool Lanes::need_arrays(const Writer& writer, Span values) {
  const Graph& graph = writer.graph();
  const bool stores = has_store(graph, values);
  const auto available = [&](Value value) { return writer.available(value); };
  return std::ranges::any_of(uses_until(graph, values, available), [&](Value value) {
    return !available(value) && (breaks_vectors(graph, graph[value]) || (stores && graph[value].is<ir::Report>()));
  });
}

std::string Lanes::position() const { return fmt::format("{} + {}", first_, lane_); }

void Lanes::hold(Value value, std::string expression) { held_[value] = {std::move(expression)}; }

bool Lanes::given(Value value) const { return held_.contains(value) || writer_->available(value); }

bool Lanes::varies(Value value) const {
  return std::ranges::any_of(writer_->graph().free_variables(value), [&](Value v) { return held_.contains(v); });
}

bool Lanes::reports(Span values) const {
  const Graph& graph = writer_->graph();
  return std::ranges::any_of(uses_until(graph, values, [&](Value v) { return given(v) || !graph.can_fail(v); }),
                             [&](Value value) { return graph[value].is<ir::Report>() && !given(value); });
}

void Lanes::run(Span values, const std::function<void()>& action, bool overwrites) {
  const Graph& graph = writer_->graph();
  writer_->hoist(values);
  write_loops(values);
  if (!scalar_ && (overwrites || has_store(graph, values))) {
    Values failing = without_stores(graph, values);
    std::erase_if(failing, [&](Value value) { return !reports(std::span(&value, 1)); });
    keep(failing);
  }
  each(values, action);
}

void Lanes::loop(Span values, bool vectorised, const std::function<void()>& body) {
  Writer& out = *writer_;
  const bool scalar = !vectorised || scalar_;
  if (!scalar) out.line("KILN_INDEPENDENT");
  out.block(fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", lane_, count_), [&] {
    if (scalar) out.line("KILN_SCALAR;");
    enter(values, scalar, body);
  });
}

/// Writes `body` for one lane, in which all that is held for `values` is available.
void Lanes::enter(Span values, bool scalar, const std::function<void()>& body) {
  Writer& out = *writer_;
  const Graph& graph = out.graph();
  // Variables too, as the writer hoists only what has all its variables bound.
  Values needed = uses_until(graph, values, [&](Value value) { return given(value); });
  std::ranges::copy(graph.free_variables(values), std::back_inserter(needed));
  for (const Value value : needed) {
    const auto held = held_.find(value);
    if (held == held_.end() || out.available(value)) continue;
    if (!has_results(graph[value])) {
      out.define(value, held->second.front());
      continue;
    }
    std::vector<std::string> names;
    for (const Value like : results_of(graph, graph[value])) {
      names.push_back(out.constant(out.type(like), "held", held->second[names.size()]));
    }
    out.bind_results(value, std::move(names));
  }
  Context context = out.context();
  context.scalar = scalar;
  out.within(std::move(context), body);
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
  out.print("i32 {} = 0;", failed);
  out.within({.failed = failed}, [&] { loop(values, true, body); });
  out.block(fmt::format("if (__builtin_expect({} != 0, 0))", failed), [&] {
    const Values checked = without_stores(out.graph(), values);
    loop(checked, false, [&] { out.compute(checked); });
  });
}

/// Declares an array like each value, and gives the expressions of a lane's entries.
std::vector<std::string> Lanes::declare(Span like) {
  return ir::each(like, [&](Value value) {
    writer_->use(prelude::tile);
    const std::string array = writer_->fresh("lanes");
    writer_->print("alignas(64) Held<{}>::Type {}[{}];", ir::name_of(writer_->graph().type_of(value)), array, width_);
    return fmt::format("{}[{}]", array, lane_);
  });
}

std::vector<std::string> Lanes::copy(Span values) {
  std::vector<std::string> entries = declare(values);
  if (values.empty()) return entries;
  each(values, [&] {
    for (std::size_t k = 0; k < values.size(); ++k) {
      writer_->print("{} = {};", entries[k], writer_->name(values[k]));
    }
  });
  return entries;
}

void Lanes::keep(Span values) {
  const std::vector<std::string> entries = copy(values);
  for (std::size_t k = 0; k < values.size(); ++k) hold(values[k], entries[k]);
}

void Lanes::write_loops(Span values) {
  const Graph& graph = writer_->graph();
  const Placement placement(graph, values, [&](Value value) { return given(value); });
  const std::unordered_set<Value> breaks = find_breaks(graph, placement);
  std::unordered_set<Value> pending;
  for (const Value value : placement[Placement::outermost].nodes) {
    const Node& node = graph[value];
    if (!breaks.contains(value)) {
      // Indices are computed anew in each loop, where the compiler must see that they are consecutive.
      const bool is_index = node.type.scalar == ScalarType::i64 && step_of(graph, value, counter_) > 0;
      const bool is_held = node.is<ir::Project>() && held_.contains(as_project(node).whole);
      if (!breaks.empty() && !is_index && !is_held && !has_results(node) && !node.is<ir::Store, ir::Function>()) {
        pending.insert(value);
      }
      continue;
    }
    Values live = uses_until(graph, values, [&](Value use) { return given(use) || pending.contains(use); });
    std::erase_if(live, [&](Value use) { return !pending.contains(use); });
    keep(live);
    pending.clear();

    const auto uniform = [&](Span parts) { return std::ranges::none_of(parts, [&](Value v) { return varies(v); }); };
    if (node.is<ir::Fold>() && uniform(as_fold(node).extents) && uniform(as_fold(node).combine.results) &&
        folds_side_by_side(graph, node, counter_)) {
      write_fold(value);
    } else if (node.is<ir::For>() && (!varies(as_for(node).count) || can_speculate(graph, as_loop(node).step))) {
      write_for(value);
    } else if (node.is<ir::While>() && can_speculate(graph, as_loop(node).step)) {
      write_while(value);
    } else if (node.is<ir::For, ir::While>() && is_search(graph, node)) {
      write_search(value);
    } else if (node.is<ir::Cond>() && can_take_both(graph, value, [&](Value use) { return given(use); })) {
      write_both_branches(value);
    } else {
      write_one_by_one(value);
    }
  }
}

void Lanes::write_fold(Value value) {
  Writer& out = *writer_;
  out.use(prelude::fold_lanes);
  const Node& fold = out.graph()[value];
  const Span initial = as_fold(fold).initial;
  const std::string totals = out.fresh("totals");
  out.print("Tile<{}, {}> {};", out.record_type(initial), width_, totals);
  each(initial, [&] { out.print("{}.set({}, {});", totals, lane_, out.record(initial)); });
  const std::string combine = out.combine(as_fold(fold).combine);
  const auto varies_here = [&](Value variable) { return variable != counter_ && held_.contains(variable); };
  if (folds_a_product(out.graph(), fold, counter_) &&
      std::ranges::none_of(out.graph().free_variables(value), varies_here)) {
    write_fold_of_product(out, fold, {this, counter_, count_, width_, totals, combine});
  } else if (std::ranges::any_of(varying_with(out.graph(), as_fold(fold).element.results, counters_of(fold)),
                                 [&](Value x) { return out.is_kept(x); })) {
    write_steps(as_fold(fold).element, initial.size(), totals, combine);
  } else {
    for (const ir::Region& element : group_elements(out.graph(), fold))
      write_steps(element, initial.size(), totals, combine);
  }
  held_[value] = emit::fields(fmt::format("{}[{}]", totals, lane_), initial.size());
}

void Lanes::write_steps(const ir::Region& element, std::size_t fields, std::string_view totals,
                        std::string_view combine) {
  Writer& out = *writer_;
  const Threads threads = out.context().threads;
  const std::string grain = threads ? out.grain(fmt::format("({} * {})", count_, out.work(element.results))) : "1";
  const std::string step = out.fresh("step");
  const std::string sink = out.fresh("sink");
  // A lambda that other threads run takes copies, which the compiler can keep in registers.
  const std::string head =
      fmt::format("{}({}, [{}](i64 {}, const auto& {}) KILN_INLINE", instance("fold_lanes", {out.schedule().chain}),
                  emit::listed(std::vector<std::string>{text_of(threads), out.size(element.parameters), grain, count_,
                                                        std::string(totals)}),
                  threads ? '=' : '&', step, sink);
  const auto body = [&] {
    out.unflatten(element.parameters, step);
    Lanes(*this).run(element.results,
                     [&] { out.print("{}({}, {});", sink, lane_, out.record(Span(element.results).first(fields))); });
  };
  out.block(head, [&] { out.within({}, body); }, fmt::format(", {});", combine));
}

void Lanes::write_for(Value value) {
  Writer& out = *writer_;
  const Node& node = out.graph()[value];
  const auto parts = as_loop(node);
  const ir::Region& step = parts.step;
  const std::vector<std::string> state = copy(parts.initial);
  const Span count(&as_for(node).count, 1);
  const bool uneven = varies(count[0]);
  std::string longest;
  std::string own;
  if (uneven) {
    own = copy(count).front();
    longest = out.fresh("longest");
    out.print("i64 {} = 0;", longest);
    loop({}, true, [&] { out.print("{0} = larger({0}, {1});", longest, own); });
  } else {
    longest = out(count[0]);
  }
  const std::string done = out.fresh("done");
  out.block(fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", done, longest), [&] {
    Lanes inner = *this;
    if (uneven) {
      inner.hold(as_for(node).counter, done);
    } else {
      out.define(as_for(node).counter, done);
    }
    for (std::size_t k = 0; k < state.size(); ++k) inner.hold(parts.state[k], state[k]);
    const auto assign = [&] {
      for (std::size_t k = 0; k < state.size(); ++k) {
        const std::string next = out.name(step.results[k]);
        out.line(uneven ? fmt::format("{0} = {1} < {2} ? {3} : {0};", state[k], done, own, next)
                        : fmt::format("{} = {};", state[k], next));
      }
    };
    inner.run(step.results, assign, true);
  });
  held_[value] = state;
}

void Lanes::write_while(Value value) {
  Writer& out = *writer_;
  const Graph& graph = out.graph();
  const ir::Region& step = as_loop(graph[value]).step;
  const std::vector<std::string> state = copy(graph[value].operands);
  // Asking whether any lane still runs costs as much as a short step, so several go between two questions.
  const std::size_t size = varying_with(graph, step.results, step.parameters).size();
  const std::size_t steps = std::clamp<std::size_t>(128 / std::max<std::size_t>(size, 1), 1, 4);
  const std::string running = out.fresh("running");
  if (steps < 4) {
    write_steps_of_while(value, state, steps, running);
  } else {
    // With a constant count of lanes, the state of a short step stays in registers.
    Lanes full = *this;
    full.count_ = std::to_string(width_);
    out.block(fmt::format("if ({} == {})", count_, width_),
              [&] { full.write_steps_of_while(value, state, steps, running); });
    out.block("else", [&] { write_steps_of_while(value, state, 1, running); });
  }
  held_[value] = state;
}

/// Takes `steps` steps in all lanes, over and over, until none runs.
void Lanes::write_steps_of_while(Value value, const std::vector<std::string>& state, std::size_t steps,
                                 std::string_view running) {
  Writer& out = *writer_;
  const Graph& graph = out.graph();
  const ir::Region& step = as_loop(graph[value]).step;
  std::vector<bool> chosen = wanted_results(graph, value);
  std::vector<std::size_t> tallies;
  for (std::size_t k = 1; k < state.size(); ++k) {
    if (!chosen[k] || !adds_one(graph, step.results[k], step.parameters[k])) continue;
    chosen[k] = false;
    tallies.push_back(k);
  }
  const auto take_steps = [&] {
    const auto is_condition = [&](std::size_t k) { return graph.type_of(step.parameters[k]) == ScalarType::boolean; };
    const auto held_type = [&](std::size_t k) { return is_condition(k) ? "i32" : out.type(step.parameters[k]); };
    std::vector<std::string> locals;
    for (std::size_t k = 0; k < state.size(); ++k) {
      locals.push_back(out.fresh("local"));
      out.print("{} {} = {}{};", held_type(k), locals[k], is_condition(k) ? "-" : "", state[k]);
    }
    const auto take_step = [&] {
      for (std::size_t k = 0; k < state.size(); ++k) {
        is_condition(k) ? out.define_mask(step.parameters[k], locals[k]) : out.define(step.parameters[k], locals[k]);
      }
      const std::string active = out.mask(as_while(graph[value]).going);
      // A mask is -1 or 0, so a count of steps that subtracts it stops with its lane.
      for (const std::size_t k : tallies)
        out.define(step.results[k], call(instance("kiln::subtract", {held_type(k)}), {locals[k], active}));
      out.compute(step.results);
      out.print("{} = {} & {};", locals[0], active, out.mask(as_while(graph[value]).goes_on));
      // A lane that has finished must keep the values that are used after the loop, so each step chooses between the
      // old and the new. The other values just go on changing: a choice in them would make every step wait longer.
      for (std::size_t k = 1; k < state.size(); ++k) {
        const std::string next = is_condition(k) ? out.mask(step.results[k]) : out.name(step.results[k]);
        out.line(chosen[k] ? fmt::format("{0} = choose<{1}>({2}, {3}, {0});", locals[k], held_type(k), active, next)
                           : fmt::format("{} = {};", locals[k], next));
      }
    };
    for (std::size_t taken = 0; taken < steps; ++taken) out.block("", take_step);
    for (std::size_t k = 0; k < state.size(); ++k) {
      out.print("{} = {}{};", state[k], is_condition(k) ? "-" : "", locals[k]);
    }
    out.print("{} |= {};", running, state[0]);
  };
  out.block(fmt::format("for (i32 {0} = 1; {0} != 0;)", running), [&] {
    out.print("{} = 0;", running);
    loop(step.results, true, take_steps);
  });
}

/// The lanes that still run are kept in a list, and take one step each in turn. Neither the list nor the step's choices
/// need a branch, so the processor runs ahead through many lanes, and waits for all their loads at once.
void Lanes::write_search(Value value) {
  Writer& out = *writer_;
  const Node& node = out.graph()[value];
  const auto parts = as_loop(node);
  const bool counted = node.is<ir::For>();
  const std::vector<std::string> state = copy(parts.initial);
  const std::string steps = counted ? copy({&as_for(node).count, 1}).front() : "";
  const std::string list = out.fresh("list");
  const std::string listed = out.fresh("listed");
  const std::string done = out.fresh("done");
  const auto list_if_running = [&](std::string_view taken) {
    out.print("{}[{}] = i32({});", list, listed, lane_);
    out.print("{} += {};", listed, counted ? fmt::format("{} < {}", taken, steps) : state.front());
  };
  out.print("i32 {}[{}];", list, width_);
  out.print("i64 {} = 0;", listed);
  loop({}, false, [&] { list_if_running("0"); });

  Lanes inner = *this;
  if (counted) inner.hold(as_for(node).counter, done);
  for (std::size_t k = 0; k < state.size(); ++k) inner.hold(parts.state[k], state[k]);
  out.block(fmt::format("for (i64 {0} = 0; {1} > 0; ++{0})", done, listed), [&] {
    const std::string running = out.constant("i64", "running", listed);
    const std::string entry = out.fresh("entry");
    out.print("{} = 0;", listed);
    out.block(fmt::format("for (i64 {0} = 0; {0} < {1}; ++{0})", entry, running), [&] {
      out.print("const i64 {} = {}[{}];", lane_, list, entry);
      inner.enter(parts.step.results, false, [&] {
        out.compute(parts.step.results);
        for (std::size_t k = 0; k < state.size(); ++k) out.print("{} = {};", state[k], out.name(parts.step.results[k]));
      });
      list_if_running(done + " + 1");
    });
  });
  held_[value] = state;
}

void Lanes::write_both_branches(Value value) {
  const auto [condition, yes, no] = as_cond(writer_->graph()[value]);
  const Values chosen = ir::Builder(writer_->graph()).select(condition, yes.results, no.results);
  write_loops(chosen);
  held_[value] = copy(chosen);
}

void Lanes::write_one_by_one(Value value) {
  Writer& out = *writer_;
  std::vector<std::string> entries = declare(results_of(out.graph(), out.graph()[value]));
  loop(std::span(&value, 1), false, [&] {
    out.compute(std::span(&value, 1));
    for (std::size_t k = 0; k < entries.size(); ++k) {
      out.print("{} = {};", entries[k], out.result_name(value, k));
    }
  });
  held_[value] = std::move(entries);
}

}  // namespace kiln::cpu

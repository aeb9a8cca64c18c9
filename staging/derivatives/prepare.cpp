#include "staging/derivatives/prepare.hpp"

#include <algorithm>
#include <map>
#include <range/v3/view/zip.hpp>
#include <unordered_set>

#include "staging/ir/fields.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::derivatives {
namespace {

void carry(Node& loop, Value initial, Value variable, Value next) {
  loop.operands.push_back(initial);
  loop.regions.front().parameters.push_back(variable);
  loop.regions.front().results.push_back(next);
}

/// Whether a condition is `part`, or is ANDed together from it and others before or after it.
bool requires_part(const Graph& graph, Value condition, Value part) {
  for (; condition != part && graph[condition].applies(Op::logical_and); condition = as_binary(graph[condition]).left) {
    if (as_binary(graph[condition]).right == part) return true;
  }
  return condition == part;
}

/// A copy of a loop that prints nothing. The function itself still prints its lines, once.
Value without_prints(const Builder& b, Value loop) {
  Values prints = b.graph().holds<ir::Print>() ? b.graph().reachable({&loop, 1}) : Values{};
  std::erase_if(prints, [&](Value x) { return !b.graph()[x].is<ir::Print>(); });
  const auto changed = users_of(b.graph(), {&loop, 1}, prints, [](Value /*value*/) { return false; });
  const auto silence = [](Value /*original*/, const Node& node) {
    return node.is<ir::Print>() ? std::optional(as_print(node).earlier) : std::nullopt;
  };
  Copy copy(b);
  copy.run({&loop, 1}, [&](Value x) { return changed.contains(x); }, silence);
  return copy(loop);
}

/// Makes a `While` stop after this count of steps, whatever its own condition says.
void stop_after(const Builder& b, Node& loop, Value count) {
  const Value done = b.graph().variable(ScalarType::i64);
  const Value after = b.plus(done, b.index(1));
  carry(loop, b.index(0), done, after);
  as_while(loop).starts = b.less(b.index(0), count);
  as_while(loop).goes_on = b.less(after, count);
}

/// A `For` of n steps, as about √n blocks of as many steps. Reverse mode then stores the state before each block, and
/// that before each step of one block at a time.
Node in_blocks(const Builder& b, const Node& loop) {
  const auto [initial, state, step] = as_loop(loop);
  const Value count = b.max(as_for(loop).count, b.index(0));
  const Value root = b.cast(ScalarType::i64, b.apply(Op::sqrt, {b.cast(ScalarType::f64, count)}));
  const Value length = b.plus(root, b.index(1));
  const Value block = b.graph().counter(b.apply(Op::divide, {b.plus(count, root), length}));
  const Value start = b.times(block, length);
  const Value within = b.graph().counter(b.min(length, b.minus(count, start)));
  const auto fresh = [&](Value x) { return variable_like(b, x); };
  const Values outer = each(state, fresh);
  const Values inner = each(state, fresh);
  const Values next = instantiate(b, step.results, bound(step.parameters, joined({b.plus(start, within)}, inner)));
  const Value steps = b.for_loop(within, outer, inner, next);
  std::size_t k = 0;
  const Values after = each(state, [&](Value x) { return result_like(b, steps, k++, x); });
  return {ir::For{}, {}, joined({b.graph().extent_of(block)}, to_values(initial)), {{joined({block}, outer), after}}};
}

/// Gives a loop's arrays fixed extents. An extent that may change becomes plain state, beside arrays that are as large
/// as it ever gets.
class ShapeFixer {
 public:
  /// `is_kept` tells whether the extent at some position of the state is known to stay as it is.
  ShapeFixer(const Builder& b, const Node& loop, const std::function<bool(std::size_t)>& is_kept) : b_(b), loop_(loop) {
    const auto [initial, state, step] = as_loop(loop);
    Values extents;
    for (const Value variable : state) append(extents, b.graph()[variable].extents());
    Node measuring = loop;
    std::vector<std::size_t> changing;
    for (std::size_t k = 0; k < state.size(); ++k) {
      if (std::ranges::count(extents, state[k]) == 0) continue;
      extents_[state[k]] = {initial[k], initial[k], b.boolean(true)};
      if (is_kept(k)) continue;
      changing.push_back(k);
      for (const Op op : {Op::min, Op::max}) {
        const Value extreme = b.graph().variable(ScalarType::i64);
        carry(measuring, initial[k], extreme, b.apply(op, {extreme, step.results[k]}));
      }
    }
    // Often the extents are the same after all, once sizes are known. `bind_sizes` then drops this loop.
    const Value measured = changing.empty() ? Value{} : add_renewed(b, std::move(measuring));
    for (std::size_t next = state.size(); const std::size_t k : changing) {
      const Value least = b.graph().project(measured, next++, ScalarType::i64);
      const Value most = b.graph().project(measured, next++, ScalarType::i64);
      extents_[state[k]] = {initial[k], most, b.equal(least, most)};
    }
  }

  [[nodiscard]] Node fixed_loop() const {
    if (extents_.empty()) return loop_;
    const auto [initial, state, step] = as_loop(loop_);
    Node fixed = loop_;
    const auto parts = as_loop(fixed);
    for (Value& variable : parts.state) {
      const auto capacity = [&](Value x) { return extents_.contains(x) ? extents_.at(x).capacity : x; };
      variable = b_.graph().variable(b_.type_of(variable), each(shape_of(b_, variable), capacity));
    }
    const Values next = instantiate(b_, step.results, bound(state, unpadded(parts.state)));
    for (std::size_t k = 0; k < state.size(); ++k) {
      parts.initial[k] = fitted(b_, initial[k], shape_of(b_, parts.state[k]));
      parts.step.results[k] = fitted(b_, next[k], shape_of(b_, parts.state[k]));
    }
    return fixed;
  }

  /// The original's state, from that of the fixed loop.
  [[nodiscard]] Values unpadded(Span padded) const {
    std::map<Value, Value> seen;
    const auto as_seen = [&](Value x) { return seen.contains(x) ? seen.at(x) : x; };
    return each(ranges::views::zip(as_loop(loop_).state, padded), [&](const auto& pair) {
      const auto [variable, value] = pair;
      const auto extent = extents_.find(variable);
      if (extent == extents_.end()) return fitted(b_, value, each(shape_of(b_, variable), as_seen));
      return seen[variable] = b_.select(extent->second.is_constant, extent->second.initial, value);
    });
  }

 private:
  struct Extent {
    Value initial;
    Value capacity;
    Value is_constant;
  };

  const Builder& b_;
  const Node& loop_;
  std::map<Value, Extent> extents_;
};

/// Of the elements of an assignment that go to one place, drops all but the last.
void drop_overwritten(const Builder& b, Node& permute) {
  const auto [element, combine, defaults, position] = as_permute(permute);
  const Values extents = b.graph().extents_of(defaults.parameters);
  const Value number = b.flatten(element.parameters, as_collective(permute).extents);
  const Region later =
      b.combine({&number, 1}, [&](const Values& x, const Values& y) { return Values{b.max(x[0], y[0])}; });
  const Region none = b.region(extents, [&](const Values& /*at*/) { return Values{b.index(-1)}; });
  const Value winners = b.permute(renewed(b, {element.parameters, {number, position}}), later, none);
  const Value winner = b.read(b.graph().project(winners, 0, ScalarType::i64, extents), b.unflatten(position, extents),
                              b.at_most(b.index(0), position));
  position = b.select(b.equal(winner, number), position, b.index(-1));
}

class Preparer {
 public:
  Preparer(Builder& b, Value first, Span inputs, Span outputs) : b_(b), graph_(b.graph()), copy_(b) {
    reached_.insert(inputs.begin(), inputs.end());
    const Values values = ir::walk(outputs, [&](Value value, const auto& visit) {
      if (value < first || std::ranges::count(inputs, value) > 0) return;
      graph_[value].for_each_use(visit);
      note_regions(value);
    });
    for (const Value value : values) {
      if (value < first || std::ranges::count(inputs, value) > 0) continue;
      const Node& node = graph_[value];
      node.for_each_use([&](Value used) {
        for (auto* marked : {&reached_, &failing_, &changed_}) {
          if (marked->contains(used)) marked->insert(value);
        }
      });
      if (is_removed_check(value)) failing_.insert(value);
      if (failing_.contains(value) || node.is<ir::Print>() || needs_plain_form(value)) changed_.insert(value);
    }
  }

  Prepared run(Span outputs) {
    copy_.run(
        outputs, [&](Value value) { return changed_.contains(value); },
        [&](Value original, Node& node) { return rewrite(original, node); });
    return {copy_(outputs), each(outputs, [&](Value x) { return failing_.contains(x); })};
  }

 private:
  /// Any variable may come to hold an input, as the state of a loop does.
  void note_regions(Value value) {
    const Node& node = graph_[value];
    const bool is_inner = node.is_collective() || node.is<ir::Function>() || lies_in_element(value);
    for (const Region& region : node.regions) {
      if (is_inner) of_elements_.insert(region.parameters.begin(), region.parameters.end());
      for (const Value parameter : region.parameters) {
        if (ir::is_floating(graph_.type_of(parameter))) reached_.insert(parameter);
      }
    }
    if (!node.is<ir::Hint>() || node.regions.empty() || node.regions.front().parameters.empty()) return;
    const Region& region = node.regions.front();
    if (as_hint(node).role == ir::Hint::Role::checkpoint) {
      append(checkpoint_parameters_, region.parameters);
      append(around_checkpoints_, graph_.free_variables(value));
      return;
    }
    // The user's own rule has no original that would find its faults, so it keeps its checks.
    ir::walk(region.results, [&](Value part, const auto& visit) {
      if (part < region.parameters.front()) return;
      in_own_rule_.insert(part);
      graph_[part].for_each_use(visit);
    });
  }

  [[nodiscard]] bool lies_in_element(Value value) const {
    return b_.scope().in_element ||
           std::ranges::any_of(graph_.free_variables(value), [&](Value x) { return of_elements_.contains(x); });
  }

  /// The host makes a requirement before all else, and the passes rely on it.
  [[nodiscard]] bool is_removed_check(Value value) const {
    return graph_[value].is<ir::Check>() && !in_own_rule_.contains(value) &&
           (!b_.tracer().is_required(value) || changed_.contains(value));
  }

  [[nodiscard]] bool may_be_active(Value value) const {
    const auto is_floating = [&](Value x) { return ir::is_floating(graph_.type_of(x)); };
    return reached_.contains(value) && std::ranges::any_of(graph_[value].regions.front().results, is_floating);
  }

  [[nodiscard]] bool is_checkpointed(Value loop) const {
    const auto is_used = [&](Value x) { return std::ranges::count(around_checkpoints_, x) > 0; };
    return graph_.depends_on(loop, checkpoint_parameters_) ||
           std::ranges::any_of(as_loop(graph_[loop]).step.parameters, is_used);
  }

  [[nodiscard]] bool needs_plain_form(Value value) const {
    const Node& node = graph_[value];
    if (node.is<ir::For, ir::While>())
      return may_be_active(value) && (graph_.has_arrays(node.operands) || is_checkpointed(value));
    if (!node.is<ir::Permute>() || node.as<ir::Permute>().distinct || !overwrites(as_permute(node).combine))
      return false;
    const auto may_repeat = [&](Value extent) { return graph_.bounds(extent).high > 1; };
    return may_be_active(value) && std::ranges::any_of(as_collective(node).extents, may_repeat);
  }

  std::optional<Value> rewrite(Value original, Node& node) {
    b_.move_to(node.location);
    if (node.is<ir::Check>() && !in_own_rule_.contains(original)) {
      const auto [site, holds, checked, details] = as_check(node);
      const bool is_zero_anyway =
          graph_[checked].is<ir::Read>() && requires_part(graph_, as_read(graph_[checked]).guard, holds);
      return is_zero_anyway ? checked : b_.zero_unless(holds, checked);
    }
    if (node.applies(Op::select) && as_select(node).yes == as_select(node).no) return as_select(node).yes;
    if (node.is<ir::Print>()) return as_print(node).earlier;
    if (node.is<ir::Permute>() && needs_plain_form(original)) drop_overwritten(b_, node);
    if (!node.is<ir::For, ir::While>()) return std::nullopt;

    // Poison ends a `While`. Without it the loop might run for ever, so the original has to tell when to stop.
    if (node.is<ir::While>() && failing_.contains(original)) {
      const Values& outer = graph_.free_variables(original);
      const Value checked = without_prints(b_, instantiate(b_, original, bound(outer, copy_(outer))));
      if (!may_be_active(original)) return checked;
      stop_after(b_, node, count_steps(b_, graph_[checked]));
    }
    if (!needs_plain_form(original)) return std::nullopt;
    return copy_.replace_results(original, plain_loop(original, node));
  }

  Values plain_loop(Value original, const Node& node) const {
    const auto before = as_loop(graph_[original]);
    const ShapeFixer fixer(b_, node, [&](std::size_t k) {
      return unchecked(b_, before.step.results[k]) == before.state[k] ||
             b_.tracer().extents.shared(before.state[k], before.step.results[k]) == before.state[k];
    });
    Node loop = fixer.fixed_loop();
    if (is_checkpointed(original) && loop.is<ir::While>() && !lies_in_element(original)) {
      const Value count = count_steps(b_, loop);
      loop.kind = ir::For{};
      loop.operands.insert(loop.operands.begin(), count);
      Values& parameters = loop.regions.front().parameters;
      parameters.insert(parameters.begin(), graph_.counter(count));
    }
    if (is_checkpointed(original) && loop.is<ir::For>()) loop = in_blocks(b_, loop);
    const Value added = b_.add(loop);
    std::size_t k = 0;
    return fixer.unpadded(each(as_loop(loop).state, [&](Value x) { return result_like(b_, added, k++, x); }));
  }

  Builder& b_;
  Graph& graph_;
  Copy copy_;
  std::unordered_set<Value> reached_;  ///< Uses an input, or may.
  std::unordered_set<Value> failing_;  ///< Uses a check that is removed.
  std::unordered_set<Value> changed_;
  std::unordered_set<Value> in_own_rule_;
  std::unordered_set<Value> of_elements_;  ///< The variables that may differ between the elements of some function.
  Values checkpoint_parameters_;
  Values around_checkpoints_;  ///< The variables that checkpoints use.
};

}  // namespace

Prepared prepare(Builder& b, Value first, Span inputs, Span outputs) {
  return Preparer(b, first, inputs, outputs).run(outputs);
}

Value count_steps(const Builder& b, Node loop) {
  const Value done = b.graph().variable(ScalarType::i64);
  carry(loop, b.index(0), done, b.plus(done, b.index(1)));
  const std::size_t last = loop.operands.size() - 1;
  return b.graph().project(add_renewed(b, std::move(loop)), last, ScalarType::i64);
}

bool overwrites(const Region& combine) { return std::ranges::equal(combine.results, left_side(combine)); }

}  // namespace kiln::trace::derivatives

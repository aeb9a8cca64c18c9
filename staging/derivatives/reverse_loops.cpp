// A loop is differentiated in one of two ways.
//
// In general it is recorded (see recording.hpp), and a second loop goes through its steps backwards. That one's state
// is the cotangent of the first one's, and the sums so far for the values from outside that the step uses.
//
// A loop over a few scalars, such as one path of a Monte Carlo sum, needs no tape. It carries the derivatives of its
// state by each of those scalars along with it, in registers, and the cotangents are multiplied by that Jacobian at the
// end.
#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/derivatives/forward.hpp"
#include "staging/derivatives/partials.hpp"
#include "staging/derivatives/reverse.hpp"
#include "staging/ir/fields.hpp"
#include "staging/trace/loops.hpp"
#include "staging/trace/updates.hpp"

namespace kiln::trace::derivatives {
namespace {

constexpr std::size_t largest_jacobian = 64;

/// In an element function, each element would need sums of its own that are as large as the array which they all share.
/// So a term that touches only a part of such an array is left for after the loop, with its amounts on a tape.
bool is_left_for_later(const Builder& b, const Term& term, Value array, const TracedLoop& back,
                       const Values& elements) {
  const Graph& graph = b.graph();
  const auto is_uneven = [&](Value extent) { return !element_counters(b, extent).empty(); };
  const bool is_ragged = std::ranges::any_of(shape_of(b, array), is_uneven);
  const bool is_shared = std::ranges::any_of(elements, [&](Value i) { return !graph.depends_on(array, i); });
  const bool is_part = std::ranges::any_of(
      term.indices, [&](Value i) { return graph.depends_on(i, joined(elements, {*back.counter})); });
  const auto varies = [&](Value extent) {
    return is_uneven(extent) || graph.depends_on(extent, joined(back.state, {*back.counter}));
  };
  const auto needs_state = [&](Value x) { return graph.depends_on(x, back.state); };
  return (is_ragged || (is_shared && is_part)) && term.counters.size() < max_rank &&
         std::ranges::none_of(graph.extents_of(term.counters), varies) &&
         std::ranges::none_of(joined(term.indices, {term.guard}), needs_state);
}

}  // namespace

Values Reverse::captured_by(const Node& loop) const {
  Values inner = as_loop(loop).step.parameters;
  Values captured;
  ir::walk(as_loop(loop).step.results, [&](Value value, const auto& visit) {
    if (!active_(value)) return;
    if (!graph_.depends_on(value, inner)) return captured.push_back(value);
    graph_[value].for_each_use(visit);
    for (const Region& region : graph_[value].regions) append(inner, region.parameters);
  });
  return captured;
}

bool Reverse::chooses_in(Span outputs) const {
  bool chooses = false;
  ir::walk(outputs, [&](Value value, const auto& visit) {
    if (!active_(value) || waiting_.contains(value)) return;
    chooses = chooses || drops_operand(graph_, graph_[value]) || graph_[value].is<ir::Cond, ir::Filter>();
    graph_[value].for_each_use(visit);
  });
  return chooses;
}

bool Reverse::suits_jacobian(Value loop) const {
  const Node& node = graph_[loop];
  const Values captured = captured_by(node);
  const auto count_active = [&](Span values) {
    return static_cast<std::size_t>(std::ranges::count_if(values, std::cref(active_)));
  };
  return !graph_.has_arrays(joined(captured, node.operands)) && std::ranges::none_of(captured, [&](Value x) {
    return has_several_results(graph_[x]);
  }) && (captured.size() + count_active(as_loop(node).initial)) * count_active(as_loop(node).state) <= largest_jacobian;
}

/// Makes the outputs use recorded loops, so that each runs forwards just once.
void Reverse::record_loops(const Values& nodes, Values& outputs) {
  Values loops = nodes;
  std::erase_if(loops, [&](Value x) { return !graph_[x].is<ir::For, ir::While>() || suits_jacobian(x); });
  if (loops.empty()) return;
  const auto changed = users_of(graph_, outputs, loops, [&](Value value) { return waiting_.contains(value); });
  Copy copy(b_);
  const auto record = [&](Value original, const Node& node) -> std::optional<Value> {
    if (!std::ranges::binary_search(loops, original)) return std::nullopt;
    b_.move_to(node.location);
    Recording recording(b_, node, in_element_);
    const Values last = recording.last_state();
    recordings_.emplace(recording.node(), std::move(recording));
    return copy.replace_results(original, last);
  };
  copy.run(outputs, [&](Value value) { return changed.contains(value); }, record);
  outputs = copy(outputs);
}

void Reverse::visit_by_jacobian(Value value, const Givens& givens) {
  const auto [initial, state, step] = as_loop(graph_[value]);
  std::vector<std::size_t> moving;
  for (std::size_t k = 0; k < state.size(); ++k) {
    if (active_.of_field(value, k)) moving.push_back(k);
  }
  const Values captured = captured_by(graph_[value]);
  Values sources = captured;
  std::ranges::copy_if(initial, std::back_inserter(sources), std::cref(active_));
  ir::sort_uniquely(sources);

  const bool has_choice = chooses_in(step.results);
  Node widened = graph_[value];
  for (const Value source : sources) {
    Forward forward(b_);
    for (const Value x : captured) forward.seed(x, x == source ? std::optional(b_.number(x, 1)) : std::nullopt);
    for (const std::size_t k : moving) {
      forward.seed(state[k], widened.regions.front().parameters.emplace_back(variable_like(b_, state[k])));
      widened.operands.push_back(b_.number(state[k], initial[k] == source ? 1 : 0));
    }
    append(widened.regions.front().results,
           forward.tangents(each(moving, [&, &step = step](std::size_t k) { return step.results[k]; })));
  }
  const Value jacobian = add_renewed(b_, std::move(widened));
  // A source that only a branch of the step uses has no place in the sweep around the loop, so they get one of their
  // own.
  Values outputs;
  Givens products;
  for (std::size_t next = state.size(); const Value source : sources) {
    for (const std::size_t k : moving) {
      const Value slope = result_like(b_, jacobian, next++, state[k]);
      if (!givens[k]) continue;
      const auto [cotangent, is_chosen] = givens[k].value();
      outputs.push_back(source);
      products.emplace_back(
          Given{b_.cast(b_.type_of(source), protected_product(b_, cotangent, slope)), is_chosen || has_choice});
    }
  }
  descend(outputs, products);
}

void Reverse::visit_recorded(Value value, const Givens& givens) {
  Recording recording = std::move(recordings_.extract(value).mapped());
  const Values last = recording.last_state();
  const Value r = loop_counter(b_, recording.count());
  const Value t = b_.minus(b_.minus(recording.count(), b_.index(1)), r);
  TracedLoop back = {r, {}, {}, {}};
  const auto carry = [&](Value initial) {
    back.carry(initial, variable_like(b_, initial), {});
    return back.state.size() - 1;
  };

  // The state before the step, and the cotangent of that after it.
  Values state;
  std::map<std::size_t, std::size_t> positions;
  for (std::size_t k = 0; k < last.size(); ++k) {
    const std::size_t undone = recording.is_undone(k) ? carry(last[k]) : 0;
    const Value before = recording.before(k, t, recording.is_undone(k) ? back.state[undone] : Value{});
    if (recording.is_undone(k)) back.next[undone] = before;
    state.push_back(ir::is_floating(b_.type_of(before)) ? leaf(before, active_.of_field(value, k)) : before);
    if (active_.of_field(value, k))
      positions[k] =
          carry(givens[k] ? fitted(b_, givens[k].value().value, shape_of(b_, last[k])) : zeros_like(b_, last[k]));
  }
  Values next = recording.replay(t, state);
  active_.analyse(next);
  // A choice in any step makes zeros in the cotangents of all earlier ones.
  bool is_chosen =
      chooses_in(next) || std::ranges::any_of(givens, [](const auto& given) { return given && given->is_chosen; });
  Givens carried(last.size());
  for (const auto& [k, position] : positions) carried[k] = {back.state[position], is_chosen};

  std::map<Value, Value> sums;
  const auto start = [&](Value array) -> std::optional<Value> {
    if (std::ranges::count(state, array) > 0) return std::nullopt;
    return sums[array] = variable_like(b_, array);
  };
  steps_.push_back(r);
  Cotangents found = sweep(next, carried, {.start = start});
  for (const auto& [k, position] : positions) {
    const Cotangent before = found[state[k]];
    found.erase(state[k]);
    is_chosen = is_chosen || before.is_chosen;
    back.next[position] = total(b_, state[k], before, steps_);
  }

  const Values elements = element_counters(b_, value);
  std::vector<std::pair<Value, std::size_t>> summed;
  std::vector<std::tuple<Value, Term, std::size_t>> later;
  for (auto& [target, cotangent] : found) {
    std::erase_if(cotangent.terms, [&, target = target](const Term& term) {
      if (!is_left_for_later(b_, term, target, back, elements)) return false;
      const Values extents = graph_.extents_of(term.counters);
      const auto blank = [&](const Values& /*at*/) { return b_.number(term.amount, 0); };
      const std::size_t tape = carry(tabulated(b_, joined({recording.count()}, extents), blank));
      const PortValues amounts = {extents, tabulated(b_, {term.counters, {term.amount}})};
      back.next[tape] = with_slice(b_, {shape_of(b_, back.state[tape]), {back.state[tape]}}, r, amounts).fields.front();
      later.emplace_back(target, term, tape);
      return true;
    });
    if (is_array(b_, target) && cotangent.terms.empty() && cotangent.whole == sums.at(target)) continue;
    const Value sum = is_array(b_, target) ? sums.at(target) : variable_like(b_, target);
    if (!is_array(b_, target)) cotangent.whole = b_.plus(sum, cotangent.whole.value());
    // An array goes on from the sum that there is so far, so that a loop within a loop also adds in place.
    const auto so_far = is_array(b_, target) ? std::exchange((*table_)[target].whole, std::nullopt) : std::nullopt;
    back.carry(so_far ? *so_far : zeros_like(b_, target), sum, total(b_, target, cotangent, steps_));
    summed.emplace_back(target, back.state.size() - 1);
  }
  steps_.pop_back();

  const Value loop = b_.for_loop(r, back.initial, back.state, back.next);
  const auto result = [&](std::size_t position) { return result_like(b_, loop, position, back.state[position]); };
  for (const auto& [target, position] : summed) add(target, Given{result(position), found.at(target).is_chosen});
  for (const auto& [k, position] : positions)
    add(as_loop(graph_[value]).initial[k], Given{result(position), is_chosen});
  for (const auto& [target, term, tape] : later) {
    const Value step = graph_.counter(recording.count());
    const Values counters = joined({step}, term.counters);
    const Term whole = {counters, instantiate(b_, term.guard, {{r, step}}), instantiate(b_, term.indices, {{r, step}}),
                        b_.read(result(tape), counters)};
    add(target, {{}, {whole}, found.at(target).is_chosen});
  }
}

}  // namespace kiln::trace::derivatives

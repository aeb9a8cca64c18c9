#include "staging/derivatives/recording.hpp"

#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/derivatives/hints.hpp"
#include "staging/derivatives/prepare.hpp"
#include "staging/ir/placement.hpp"
#include "staging/trace/shapes.hpp"
#include "staging/trace/updates.hpp"

namespace kiln::trace::derivatives {
namespace {

/// The loop as a `For` whose count is the same for all elements of the element functions around it, since their tapes
/// must have one shape. An element that has taken its own steps keeps its state through the rest.
Node with_even_count(const Builder& b, const Node& loop) {
  const auto [initial, state, step] = as_loop(loop);
  const Value own = loop.is<ir::For>() ? b.max(as_for(loop).count, b.index(0)) : count_steps(b, loop);
  const Value t = b.graph().counter(longest(b, own, element_counters(b, own)));
  const Value is_own = b.graph().extent_of(t) == own ? b.boolean(true) : b.less(t, own);
  const Values variables = each(state, [&](Value x) { return variable_like(b, x); });
  Values next = instantiate(b, step.results,
                            bound(step.parameters, loop.is<ir::For>() ? joined({t}, variables) : variables, is_own));
  for (auto&& [after, before] : ranges::views::zip(next, variables)) {
    if (b.graph().known(is_own) == 1) break;
    after = tabulated(b, shape_of(b, before), [&, after = after, before = before](const Values& at) {
      const Value stepped = element_at(b, after, at);
      return b.select(is_own, stepped, element_at(b, before, at));
    });
  }
  return {ir::For{}, {}, joined({b.graph().extent_of(t)}, to_values(initial)), {{joined({t}, variables), next}}};
}

/// An extent without the conditions under which it is zero.
Value without_guards(const Builder& b, Value extent) {
  while (b.graph()[extent].applies(Op::select) && as_select(b.graph()[extent]).no == b.index(0))
    extent = as_select(b.graph()[extent]).yes;
  return extent;
}

/// A length for the tapes. The last block of a loop under `checkpoint` may be short, but can use those of the others.
Value room_for(const Builder& b, Value count) {
  const Node& node = b.graph()[count];
  if (!node.applies(Op::min) && !node.applies(Op::max)) return count;
  const auto [left, right] = as_binary(node);
  if (node.applies(Op::max)) return b.max(room_for(b, left), right);
  return b.graph().free_variables(left).size() < b.graph().free_variables(right).size() ? left : count;
}

/// Whether a value of a loop's state may decide how many steps a loop within its step takes.
bool steers_inner_loop(const Graph& graph, const Node& loop, Value variable) {
  bool steers = false;
  ir::walk(as_loop(loop).step.results, [&](Value value, const auto& visit) {
    if (!graph.depends_on(value, variable)) return;
    steers = steers || graph[value].is<ir::While>() || graph[value].is<ir::Counter>();
    graph[value].for_each_use(visit);
  });
  return steers;
}

Value updated_array(const Graph& graph, Value array) {
  return graph.copied_by(as_permute(*graph.maker_of<ir::Permute>(array)).defaults)[as_project(graph[array]).result];
}

}  // namespace

Recording::Recording(const Builder& b, const Node& loop, bool in_element)
    : b_(b), loop_(with_even_count(b, loop)), taping_(loop_) {
  const Span state = as_loop(loop_).state;
  for (std::size_t k = 0; k < state.size(); ++k) {
    // The tapes of an inner loop are sized for all elements beforehand, which takes the state of any step at any time.
    const bool can_undo = !in_element || !steers_inner_loop(b.graph(), loop_, state[k]);
    updates_.push_back(
        each(can_undo ? chain_of_updates(k) : Values{}, [&](Value array) { return record_update(array); }));
    if (!is_undone(k)) taped_[state[k]] = record(state[k]);
  }
  record_products();
  node_ = add_renewed(b, taping_);
}

/// The arrays from the next state back to the present one, if only updates whose sizes are known beforehand make them.
Values Recording::chain_of_updates(std::size_t k) const {
  const Graph& graph = b_.graph();
  const auto [initial, state, step] = as_loop(loop_);
  Values chain;
  for (Value array = step.results[k]; array != state[k]; array = updated_array(graph, array)) {
    const Node* const update = graph.maker_of<ir::Permute>(array);
    if (update == nullptr || graph.copied_by(as_permute(*update).defaults).empty()) return {};
    for (const Value extent : as_collective(*update).extents) {
      if (graph.depends_on(extent, state) || !element_counters(b_, without_guards(b_, extent)).empty()) return {};
    }
    chain.push_back(array);
  }
  return chain;
}

Recording::Update Recording::record_update(Value array) {
  const Graph& graph = b_.graph();
  const Node& update = *graph.maker_of<ir::Permute>(array);
  const Values extents = to_values(as_collective(update).extents);
  const Values capacity =
      each(extents, [&](Value x) { return longest(b_, without_guards(b_, x), counters_of(loop_)); });
  const Value position = as_permute(update).position;
  const auto logged = [&](const Values& at) {
    const Value exists = is_within(b_, at, extents);
    const Value place = instantiate(b_, position, bound(counters_of(update), at, exists));
    const Value is_written =
        update.as<ir::Permute>().distinct ? exists : b_.both(exists, b_.at_most(b_.index(0), place));
    return Values{b_.read(updated_array(graph, array), b_.unflatten(place, shape_of(b_, array)), is_written), place};
  };
  const auto part = [&](std::size_t field) {
    return record(tabulated(b_, capacity, [&](const Values& at) { return logged(at)[field]; }));
  };
  const std::size_t overwritten = part(0);
  return {array, overwritten, graph.depends_on(position, as_loop(loop_).state) ? std::optional(part(1)) : std::nullopt};
}

void Recording::record_products() {
  const Graph& graph = b_.graph();
  const Region& step = as_loop(loop_).step;
  const auto varies = [&](Value x) { return graph.depends_on(x, step.parameters); };
  const auto is_uneven = [&](Value extent) { return varies(extent) || !element_counters(b_, extent).empty(); };
  const ir::Placement placement(graph, step.results, std::not_fn(varies));
  for (const Value value : placement[ir::Placement::outermost].nodes) {
    const Node* const generate = graph.maker_of<ir::Generate>(value);
    const Value element =
        generate != nullptr ? as_collective(*generate).element.results[as_project(graph[value]).result] : value;
    const bool is_product = graph.maker_of<ir::Contraction, ir::Fold>(element) != nullptr;
    if (is_product && graph[value].type.rank < max_rank && std::ranges::none_of(graph[value].extents(), is_uneven))
      taped_[value] = record(value);
  }
}

/// Adds a tape for a value of the step, and gives its position in the state.
std::size_t Recording::record(Value value) {
  const Values own = shape_of(b_, value);
  const Values extents = joined({room_for(b_, count())}, own);
  if (extents.size() > max_rank)
    b_.reject("a loop's arrays need one more axis for their derivative, and have none to spare");
  const Value blank = tabulated(b_, extents, [&](const Values& /*at*/) { return b_.number(value, 0); });
  const Value tape = variable_like(b_, blank);
  taping_.operands.push_back(blank);
  Region& step = taping_.regions.front();
  step.parameters.push_back(tape);
  step.results.push_back(with_slice(b_, {extents, {tape}}, as_for(loop_).counter, {own, {value}}).fields.front());
  return step.results.size() - 1;
}

Value Recording::tape(std::size_t position) const {
  return result_like(b_, node_, position, as_loop(taping_).state[position]);
}

Value Recording::slice(std::size_t position, Value t) const {
  const Value array = tape(position);
  return tabulated(b_, to_values(b_.graph()[array].extents().subspan(1)),
                   [&](const Values& at) { return b_.read(array, joined({t}, at)); });
}

Values Recording::last_state() const {
  std::size_t k = 0;
  return each(as_loop(loop_).state, [&](Value /*variable*/) { return tape(k++); });
}

Value Recording::before(std::size_t k, Value t, Value after) {
  if (!is_undone(k)) return slice(taped_.at(as_loop(loop_).state[k]), t);
  const Bindings at_this_step = {{as_for(loop_).counter, t}};
  for (const auto& [array, overwritten, positions] : updates_[k]) {
    restored_[array] = after;
    const Node& update = *b_.graph().maker_of<ir::Permute>(array);
    const auto element = [&, overwritten = overwritten, positions = positions](const Values& at) {
      Bindings bindings = bound(counters_of(update), at);
      append(bindings, at_this_step);
      const Value place = positions ? b_.read(tape(*positions), joined({t}, at))
                                    : instantiate(b_, as_permute(update).position, bindings);
      return Values{b_.read(tape(overwritten), joined({t}, at)), place};
    };
    const Region elements = b_.region(instantiate(b_, as_collective(update).extents, at_this_step), element);
    const Region overwrite = b_.combine({&after, 1}, [](const Values& fresh, const Values& /*old*/) { return fresh; });
    const ir::Permute kind = {.distinct = update.as<ir::Permute>().distinct && !positions};
    after = result_like(b_, b_.permute(elements, overwrite, b_.elements_of({shape_of(b_, after), {after}}), kind), 0,
                        after);
  }
  return after;
}

Values Recording::replay(Value t, const Values& state) const {
  const Region& step = as_loop(loop_).step;
  Copy copy(b_);
  for (const auto& [parameter, value, valid] : bound(step.parameters, joined({t}, state)))
    copy.replace(parameter, value);
  const auto read_if_kept = [&](Value original, const Node& node) -> std::optional<Value> {
    if (restored_.contains(original)) return like(b_, restored_.at(original), b_.add(node));
    if (taped_.contains(original)) return like(b_, slice(taped_.at(original), t), b_.add(node));
    return std::nullopt;
  };
  copy.run(step.results, [&](Value x) { return b_.graph().depends_on(x, step.parameters); }, read_if_kept);
  return copy(step.results);
}

}  // namespace kiln::trace::derivatives

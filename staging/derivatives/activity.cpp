#include "staging/derivatives/activity.hpp"

#include <algorithm>

#include "staging/analysis/flow.hpp"
#include "staging/derivatives/partials.hpp"
#include "staging/ir/fields.hpp"

namespace kiln::trace::derivatives {

void Activity::declare(Value value, bool active) {
  known_[value] = active;
  if (active) oldest_ = std::min(value, oldest_.value_or(value));
}

bool Activity::operator()(Value value) const {
  const auto found = known_.find(value);
  return found != known_.end() && found->second;
}

bool Activity::of_field(Value node, std::size_t field) const {
  return std::ranges::any_of(sources_of_result(node, field), std::cref(*this));
}

Values Activity::sources_of_result(Value whole, std::size_t result) const {
  const Node& node = graph_[whole];
  if (node.is<ir::Call, ir::Contraction, ir::LibraryCall, ir::Hint>()) return {whole};
  return analysis::field_sources(graph_, {whole, result % fields_of(graph_, node).count});
}

Values Activity::sources_of(Value value) const {
  const Node& node = graph_[value];
  if (!has_several_results(node) && !ir::is_floating(node.type.scalar)) return {};
  Values uses;
  node.for_each_use([&](Value used) { uses.push_back(used); });
  return ir::match<Values>(
      node, [&](const ir::Apply& kind) { return is_stepped(kind.op) ? Values{} : uses; },
      [&](const ir::Project&) { return sources_of_result(as_project(node).whole, as_project(node).result); },
      [&](const ir::Hint& hint) {
        // What a checkpoint captures counts too.
        const Values sources = to_values(as_hint(node).sources);
        return hint.role == ir::Hint::Role::checkpoint ? joined(sources, node.regions.front().results) : sources;
      },
      [&](ir::AnyOf<ir::Read, ir::Check, ir::Collective, ir::Cond, ir::Loop, ir::Function, ir::Call, ir::Contraction,
                    ir::LibraryCall>) { return uses; },
      [](ir::AnyOf<ir::Leaf, ir::Usable, ir::Print, ir::Report, ir::Load, ir::Store>) { return Values{}; });
}

// A loop's state may become active only in a later step, so one pass in order is not enough. This spreads activity from
// each source to its users until nothing changes.
Values Activity::analyse(Span roots) {
  Values fresh;
  std::unordered_multimap<Value, Value> users;
  Values pending;
  const auto link = [&](const Values& sources, Value user) {
    for (const Value source : sources) users.emplace(source, user);
    if (std::ranges::any_of(sources, std::cref(*this))) pending.push_back(user);
  };
  ir::walk(roots, [&](Value value, const auto& visit) {
    if (!oldest_ || (value < *oldest_ && graph_.free_variables(value).empty())) return;
    if (!known_.emplace(value, false).second) return;
    const Node& node = graph_[value];
    fresh.push_back(value);
    link(sources_of(value), value);
    node.for_each_use(visit);
    if (!node.is_collective() && !node.is<ir::For, ir::While>()) return;
    for (std::size_t field = 0; field < fields_of(graph_, node).count; ++field) {
      for (const Value variable : analysis::field_variables(graph_, {value, field})) {
        link(sources_of_result(value, field), variable);
        visit(variable);
      }
    }
  });
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (std::exchange(known_[value], true)) continue;
    for (auto [user, last] = users.equal_range(value); user != last; ++user) pending.push_back(user->second);
  }
  std::erase_if(fresh, std::not_fn(std::cref(*this)));
  std::ranges::reverse(fresh);
  return fresh;
}

}  // namespace kiln::trace::derivatives

// `permute` and `ignore`.
//
// No integer is set aside for `ignore`: each is a position or a fault. It is traced as a `Check` that always fails,
// which `permute` finds among the choices that lead to its index, and turns into a condition.
#include <map>

#include "staging/trace/combine.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

constexpr std::string_view misused_ignore = "`ignore` is not a number; choose it within the index function of permute";

bool is_ignore(const ir::Node& node) {
  return node.is<ir::Check>() && node.as<ir::Check>().site.message == misused_ignore;
}

/// The condition and the two sides, if the value is a choice.
Values as_choice(const ir::Graph& graph, Value value) {
  const ir::Node& node = graph[value];
  if (node.applies(Op::select)) return node.operands;
  if (!node.is<ir::Project>() || !graph[node.operands[0]].is<ir::Cond>()) return {};
  const ir::Node& cond = graph[node.operands[0]];
  const std::size_t k = node.as<ir::Project>().result;
  return {cond.operands[0], cond.regions[0].results[k], cond.regions[1].results[k]};
}

struct Target {
  Value kept;
  std::optional<Value> index;  ///< Nothing if it is never kept.
};

/// The choices and casts that lead to `index`, each as if it were always kept.
std::map<Value, Target> find_choices(const Builder& b, Value index) {
  std::map<Value, Target> targets;
  for (Values pending = {index}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!targets.emplace(value, Target{b.boolean(true), value}).second) continue;
    const Values choice = as_choice(b.graph(), value);
    if (!choice.empty()) pending.insert(pending.end(), {choice[1], choice[2]});
    if (b.graph()[value].applies(Op::cast)) pending.push_back(b.graph()[value].operands[0]);
  }
  return targets;
}

Target choose(const Builder& b, Value condition, const Target& first, const Target& second) {
  const Value always = b.boolean(true);
  const Value never = b.boolean(false);
  Value kept = condition;
  if (first.kept == never && second.kept == always) {
    kept = b.negation(condition);
  } else if (first.kept != always || second.kept != never) {
    kept = b.select(condition, first.kept, second.kept);
  }
  if (first.index && second.index) return {kept, b.select(condition, *first.index, *second.index)};
  return {kept, first.index ? first.index : second.index};
}

Target separate_ignore(const Builder& b, Value index) {
  std::map<Value, Target> targets = find_choices(b, index);
  const auto may_drop = [&](Value value) { return targets.at(value).kept != b.boolean(true); };
  for (auto& [value, target] : targets) {
    const ir::Node& node = b.graph()[value];
    const Values choice = as_choice(b.graph(), value);
    if (is_ignore(node)) {
      target = {b.boolean(false), std::nullopt};
    } else if (!choice.empty() && (may_drop(choice[1]) || may_drop(choice[2]))) {
      target = choose(b, choice[0], targets.at(choice[1]), targets.at(choice[2]));
    } else if (node.applies(Op::cast) && may_drop(node.operands[0])) {
      target = targets.at(node.operands[0]);
      if (target.index) target.index = b.cast(node.type.scalar, *target.index);
    }
  }
  return targets.at(index);
}

/// The row-major position for the user's indices, or -1. A failed check also gives -1, so that nothing is written.
Value target_position(const Builder& b, Values indices, const Values& extents) {
  Value kept = b.boolean(true);
  for (Value& index : indices) {
    const Target target = separate_ignore(b, index);
    kept = b.both(kept, target.kept);
    index = target.index.value_or(b.index(0));
  }
  IndexCheck check(b);
  const Value position = position_of(b, check.add_all(indices, extents), extents);
  return b.select(b.both(kept, check.checked(b.boolean(true))), position, b.index(-1));
}

}  // namespace

Staged ignored(ScalarType type, Location where) {
  const Builder b("ignore", where);
  return b.wrap_element(
      {b.check(ir::Site::Kind::fault, std::string(misused_ignore), b.boolean(false), b.graph().constant(type, 0), {})});
}

Staged permute(const Staged& defaults, const Staged& xs, Body f, Body op, Location where) {
  const Builder b("permute", where);
  const PortValues target = b.open(defaults);
  const PortValues source = b.open(xs);
  const ir::Region elements = b.region(source.extents, [&](const Values& at) {
    const Value position = target_position(b, b.call_on_indices(f, at), target.extents);
    return joined(b.read(source, at), {position});
  });
  const Value node =
      b.add({ir::Permute{},
             {},
             joined(source.extents, target.extents),
             {elements, combine_region(b, target.fields, users_operator(b, op)), elements_of(b, target)}});
  return b.wrap(b.project(node, target.fields, target.extents));
}

}  // namespace kiln::trace

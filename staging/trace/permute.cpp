// `permute` and `ignore`.
//
// No integer is set aside for `ignore`: each is a position or a fault. It is traced as a `Check` that always fails,
// which `permute` finds among the choices that lead to its index, and turns into a condition.
#include <map>

#include "staging/trace/builder.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

constexpr std::string_view misused_ignore = "`ignore` is not a number; choose it within the index function of permute";

bool is_ignore(const Node& node) { return node.is<ir::Check>() && node.as<ir::Check>().site.message == misused_ignore; }

struct Choice {
  Value condition, yes, no;
};

/// The value as a choice between two others, if it is a `select` or a result of a branch.
std::optional<Choice> as_choice(const Graph& graph, Value value) {
  const Node& node = graph[value];
  if (node.applies(Op::select)) return Choice{as_select(node).condition, as_select(node).yes, as_select(node).no};
  const Node* const cond = graph.maker_of<ir::Cond>(value);
  if (cond == nullptr) return std::nullopt;
  const auto [condition, yes, no] = as_cond(*cond);
  return Choice{condition, yes.results[as_project(node).result], no.results[as_project(node).result]};
}

struct Target {
  Value kept;
  std::optional<Value> index;  ///< Nothing if it is never kept.
};

/// The choices and casts that lead to `index`, each as if it were always kept.
std::map<Value, Target> find_choices(const Builder& b, Value index) {
  std::map<Value, Target> targets;
  ir::walk({&index, 1}, [&](Value value, const auto& visit) {
    targets.emplace(value, Target{b.boolean(true), value});
    if (const auto choice = as_choice(b.graph(), value))
      std::ranges::for_each(std::array{choice->yes, choice->no}, visit);
    if (b.graph()[value].applies(Op::cast)) visit(as_unary(b.graph()[value]).operand);
  });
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
    const Node& node = b.graph()[value];
    const auto choice = as_choice(b.graph(), value);
    if (is_ignore(node)) {
      target = {b.boolean(false), std::nullopt};
    } else if (choice && (may_drop(choice->yes) || may_drop(choice->no))) {
      target = choose(b, choice->condition, targets.at(choice->yes), targets.at(choice->no));
    } else if (node.applies(Op::cast) && may_drop(as_unary(node).operand)) {
      target = targets.at(as_unary(node).operand);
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
  const Value position = b.flatten(check.add_all(indices, extents), extents);
  return b.select(b.both(kept, check.checked(b.boolean(true))), position, b.index(-1));
}

}  // namespace

Staged ignored(ScalarType type, Location where) {
  const Builder b("ignore", where);
  return b.wrap_element({b.check(b.site(ir::Site::Kind::fault, std::string(misused_ignore)), b.boolean(false),
                                 b.graph().constant(type, 0), {})});
}

Staged permute(const Staged& defaults, const Staged& xs, Body f, Body op, Location where) {
  const Builder b("permute", where);
  const PortValues target = b.open(defaults);
  const PortValues source = b.open(xs);
  const ir::Region elements = b.region(source.extents, [&](const Values& at) {
    const Value position = target_position(b, b.run_on_indices(f, at), target.extents);
    return joined(b.read(source, at), {position});
  });
  const ir::Region combine = b.combine(target.fields, b.users_operator(op));
  const Value node = b.permute(elements, combine, b.elements_of(target));
  return b.wrap(b.project(node, target.fields, target.extents));
}

}  // namespace kiln::trace

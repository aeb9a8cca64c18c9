#include "staging/ir/builder.hpp"

#include <range/v3/view/zip.hpp>

#include "staging/ir/operations.hpp"

namespace kiln::ir {
namespace {

std::optional<Value> folded(Graph& graph, const Node& node) {
  Operands bits = {};
  for (auto* next = bits.data(); const Value operand : node.operands) {
    if (!graph[operand].is<Constant>() || node.is_by_target()) return std::nullopt;
    *next++ = graph[operand].as<Constant>().bits;
  }
  const auto evaluate = describe(node.as<Apply>().op).evaluate;
  return graph.constant(node.type.scalar, evaluate(graph.type_of(as_binary(node).left), node.type.scalar, bits));
}

}  // namespace

std::optional<Value> trivial_value(Graph& graph, const Node& node) {
  if (node.is<Check>() && graph.known(as_check(node).condition) == 1) return as_check(node).value;
  if (!node.is<Apply>()) return std::nullopt;
  if (const auto constant = folded(graph, node)) return constant;
  const auto [a, b] = as_binary(node);
  if (node.applies(Op::select) && graph.known(a)) return graph.known(a) != 0 ? as_select(node).yes : b;
  const bool ignores_one = node.applies(Op::logical_and) || node.applies(Op::multiply);
  if (!ignores_one && !node.applies(Op::logical_or) && !node.applies(Op::add)) return std::nullopt;
  const Index neutral = ignores_one ? 1 : 0;
  if (graph.known(a) == neutral) return b;
  // `false && b` and `true || b` do not look at `b`. `0 * b` does, and must keep its poison.
  if (graph.known(b) == neutral || (node.chooses() && graph.known(a))) return a;
  return std::nullopt;
}

Value Builder::add(Node node) const {
  const std::optional<Value> trivial = trivial_value(graph_, node);
  return trivial ? *trivial : graph_.add(std::move(node));
}

Value Builder::add_copy(Node node) const {
  if (node.is<Counter>()) return graph_.counter(as_unary(node).operand);
  if (node.is<Variable>()) return graph_.variable(node.type.scalar, std::move(node.operands));
  return add(std::move(node));
}

Value Builder::number(Value like, double value) const {
  const ScalarType type = type_of(like);
  return graph_.constant(type, describe(Op::cast).evaluate(ScalarType::f64, type, {to_bits(value)}));
}

Values Builder::computable(Span xs) const {
  return each(xs, [&](Value x) { return computable(x); });
}

Values Builder::select(Value condition, const Values& a, const Values& b) const {
  Values chosen;
  for (const auto& [yes, no] : ranges::views::zip(a, b)) chosen.push_back(select(condition, yes, no));
  return chosen;
}

Values Builder::plain_product(const Values& x, const Values& y) const {
  if (x.size() == 1 && y.size() == 1) return {times(x[0], y[0])};
  if (x.size() == 1) return {times(x[0], y[0]), times(x[0], y[1])};
  if (y.size() == 1) return {times(x[0], y[0]), times(x[1], y[0])};
  return {minus(times(x[0], y[0]), times(x[1], y[1])), plus(times(x[0], y[1]), times(x[1], y[0]))};
}

Value Builder::product(Span extents) const {
  Value size = index(1);
  for (const Value extent : extents) size = times(size, extent);
  return size;
}

Value Builder::flatten(Span indices, Span extents) const {
  Value position = index(0);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    position = plus(axis > 0 ? times(position, extents[axis]) : position, indices[axis]);
  }
  return position;
}

Values Builder::unflatten(Value position, Span extents) const {
  Values indices(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 1;) {
    indices[axis] = apply(Op::modulo, {position, extents[axis]});
    position = apply(Op::divide, {position, extents[axis]});
  }
  if (!indices.empty()) indices[0] = position;
  return indices;
}

Values Builder::counters(Span extents) const {
  return each(extents, [&](Value extent) { return graph_.counter(extent); });
}

Values Builder::variables_like(Span like) const {
  return each(like, [&](Value value) { return graph_.variable(type_of(value)); });
}

Region Builder::region(Span extents, const ElementFunction& f) const {
  const Values indices = counters(extents);
  return {indices, f(indices)};
}

Region Builder::elements_of(const PortValues& xs) const {
  return region(xs.extents, [&](const Values& at) { return read(xs, at); });
}

Region Builder::combine(Span like, const Operator& op) const {
  const Values left = variables_like(like);
  const Values right = variables_like(like);
  return {joined(left, right), op(left, right)};
}

Value Builder::read(Value array, Span indices, std::optional<Value> guard) const {
  return add({Read{}, {type_of(array)}, joined({array, guard ? *guard : boolean(true)}, to_values(indices))});
}

Values Builder::read(const PortValues& xs, const Values& indices, std::optional<Value> guard) const {
  return each(xs.fields, [&](Value array) { return read(array, indices, guard); });
}

PortValues Builder::project(Value node, Span like, const Values& extents, std::size_t first) const {
  return {extents, each(like, [&](Value field) { return graph_.project(node, first++, type_of(field), extents); })};
}

Value Builder::collective(Kind kind, const Values& more_operands, std::vector<Region> regions, Location where) const {
  Values operands = joined(graph_.extents_of(regions.front().parameters), more_operands);
  return add({std::move(kind), {}, std::move(operands), std::move(regions), where});
}

PortValues Builder::generate(const Values& extents, const ElementFunction& f, Location where, Generate kind) const {
  const Region element = region(extents, f);
  if (extents.empty()) return {{}, element.results};
  return project(collective(kind, {}, {element}, where), element.results, extents);
}

Value Builder::cast_each(ScalarType to, Value xs, Location where) const {
  if (type_of(xs) == to || graph_[xs].type.rank == 0) return cast(to, xs);
  const auto element = [&](const Values& at) { return Values{cast(to, read(xs, at))}; };
  return generate(to_values(graph_[xs].extents()), element, where).fields.front();
}

Values Builder::fold(const Fold& kind, Region element, const Values& initial, Region combine, Location where) const {
  return project(collective(kind, initial, {std::move(element), std::move(combine)}, where), initial).fields;
}

PortValues Builder::spell_out(const Node& contraction, Generate result) const {
  const auto& kind = contraction.as<Contraction>();
  const auto parts = as_contraction(contraction);
  const auto factor = [&](Span fields, const std::vector<std::size_t>& axes, const Values& indices) {
    return computable(read({{}, to_values(fields)}, each(axes, [&](std::size_t k) { return indices[k]; })));
  };
  const ScalarType type = type_of(parts.left.front());
  const Values zeros(parts.left.size(), zero(computed_as(type)));
  const auto sum = [&](const Values& x, const Values& y) {
    return each(ranges::views::zip(x, y), [&](const auto& sides) { return plus(sides.first, sides.second); });
  };
  const auto element = [&](const Values& outer) {
    const Region products = region(parts.extents.last(kind.summed), [&](const Values& inner) {
      const Values left = factor(parts.left, kind.left, joined(outer, inner));
      return plain_product(left, factor(parts.right, kind.right, joined(outer, inner)));
    });
    const Values totals = fold({.commutative = true}, products, zeros, combine(zeros, sum), contraction.location);
    return each(totals, [&](Value total) { return cast(type, total); });
  };
  return generate(to_values(parts.extents.first(kind.rank)), element, contraction.location, result);
}

Value Builder::scan(const Scan& kind, Region element, const Values& initial, Region combine) const {
  return collective(kind, initial, {std::move(element), std::move(combine)});
}

Value Builder::segmented_fold(Region element, const Values& initial, Region combine, Region start, Value guard) const {
  const Values operands = joined({graph_.extent_of(start.parameters.front()), guard}, initial);
  return collective(SegmentedFold{}, operands, {std::move(element), std::move(combine), std::move(start)});
}

Value Builder::permute(Region element, Region combine, Region defaults, Permute kind) const {
  const Values extents = graph_.extents_of(defaults.parameters);
  return collective(kind, extents, {std::move(element), std::move(combine), std::move(defaults)});
}

Value Builder::filter(Region element) const { return collective(Filter{}, {}, {std::move(element)}); }

Value Builder::sort(Region element, Region key) const {
  return collective(Sort{}, {}, {std::move(element), std::move(key)});
}

Value Builder::cond(Value condition, Values yes, Values no) const {
  return add({Cond{}, {}, {condition}, {{{}, std::move(yes)}, {{}, std::move(no)}}});
}

Value Builder::for_loop(Value counter, const Values& initial, const Values& state, Values next) const {
  return add({For{}, {}, joined({graph_.extent_of(counter)}, initial), {{joined({counter}, state), std::move(next)}}});
}

Value Builder::while_loop(Values initial, Values state, Values next) const {
  return add({While{}, {}, std::move(initial), {{std::move(state), std::move(next)}}});
}

Value Builder::call(Value function, Value guard, const Values& arguments) const {
  return add({Call{}, {}, joined({function, guard}, arguments)});
}

Value Builder::library_call(LibraryCall kind, const LibraryParts& parts, Location where) const {
  Values operands = flattened(parts.arguments);
  for (const Values& extents : parts.result_extents) append(operands, extents);
  return add({std::move(kind), {}, std::move(operands), {}, where});
}

Value Builder::check(Site site, Value condition, Value value, const Values& details) const {
  return add({Check{std::move(site)}, {type_of(value)}, joined({condition, value}, details)});
}

Value Builder::report(const Report& kind, Value failed, Value value, const Values& anchors, Values details) const {
  return add({kind, {type_of(value)}, joined({failed, value}, anchors), {{{}, std::move(details)}}});
}

Value Builder::load(std::size_t buffer, ScalarType type, Value guard, Value offset) const {
  return add({Load{buffer}, {type}, {guard, offset}});
}

Value Builder::store(std::size_t buffer, Value offset, Value value, const Values& anchors) const {
  return add({Store{buffer}, {type_of(value)}, joined({offset, value}, anchors)});
}

}  // namespace kiln::ir

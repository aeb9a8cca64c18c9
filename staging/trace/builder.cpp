#include "staging/trace/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "staging/trace/staged.hpp"

namespace kiln::trace {
namespace {

Tracer& current_tracer(std::string_view name, Location where) {
  if (Tracer* tracer = Tracer::current()) return *tracer;
  reject(fmt::format("{}: no staged function is being traced on this thread; move this operation into one", name),
         where);
}

/// The operand that a node is sure to give, poison included.
std::optional<Value> shortcut(const ir::Graph& graph, const ir::Node& node) {
  const Values& x = node.operands;
  const auto is = [&](std::size_t k, Index constant) { return graph.known(x[k]) == constant; };
  if (node.is<ir::Check>() && is(0, 1)) return x[1];
  if (!node.is<ir::Apply>()) return std::nullopt;
  switch (const Op op = node.as<ir::Apply>().op) {
    case Op::select:
      if (graph.known(x[0])) return is(0, 1) ? x[1] : x[2];
      break;
    case Op::logical_and:
    case Op::logical_or: {
      const Index neutral = op == Op::logical_and ? 1 : 0;
      if (is(0, neutral)) return x[1];
      if (is(0, 1 - neutral) || is(1, neutral)) return x[0];
      break;
    }
    case Op::add:
    case Op::multiply: {
      const Index neutral = op == Op::multiply ? 1 : 0;
      if (is(0, neutral)) return x[1];
      if (is(1, neutral)) return x[0];
      break;
    }
    default:
      break;
  }
  return std::nullopt;
}

std::optional<ir::Bits> folded(const ir::Graph& graph, const ir::Node& node) {
  if (!node.is<ir::Apply>()) return std::nullopt;
  ir::Operands bits = {};
  for (std::size_t k = 0; k < node.operands.size(); ++k) {
    const ir::Node& operand = graph[node.operands[k]];
    if (!operand.is<ir::Constant>()) return std::nullopt;
    bits.at(k) = operand.as<ir::Constant>().bits;
  }
  return ir::describe(node.as<ir::Apply>().op).evaluate(graph.type_of(node.operands[0]), node.type.scalar, bits);
}

Value open_term(ir::Graph& graph, const Term& term, const Values& extents) {
  if (const auto* value = std::get_if<Value>(&term.source)) return *value;
  if (const auto* constant = std::get_if<ir::Constant>(&term.source)) return graph.constant(term.type, constant->bits);
  return graph.add({std::get<ir::Literal>(term.source), {term.type, static_cast<int>(extents.size())}, extents});
}

}  // namespace

Builder::Builder(std::string_view name, Location where)
    : name_(name), where_(resolve(where)), tracer_(current_tracer(name, where)) {}

void Builder::reject(std::string_view problem) const { trace::reject(fmt::format("{}: {}", name_, problem), where_); }

Ports Builder::open_all(const Staged& x) const {
  require_in_scope(x, where_);
  Ports ports;
  for (const PortTerms& terms : x.data().ports) {
    PortValues& port = ports.emplace_back();
    for (const Term& extent : terms.extents) port.extents.push_back(open_term(graph(), extent, {}));
    for (const Term& field : terms.fields) port.fields.push_back(open_term(graph(), field, port.extents));
  }
  return ports;
}

Staged Builder::wrap(const Ports& ports) const {
  Staged::Data data = {.ports = {}, .scope = 0, .made = where_};
  const auto term = [&](Value value) -> Term {
    const ir::Node& node = graph()[value];
    if (node.is<ir::Constant>()) return {node.type.scalar, node.as<ir::Constant>()};
    data.scope = tracer_.scopes.back().serial;
    return {node.type.scalar, value};
  };
  for (const PortValues& port : ports) {
    PortTerms& terms = data.ports.emplace_back();
    std::ranges::transform(port.extents, std::back_inserter(terms.extents), term);
    std::ranges::transform(port.fields, std::back_inserter(terms.fields), term);
  }
  return Staged(std::move(data));
}

Scope Builder::scope() const {
  Scope inner = tracer_.scopes.back();
  inner.location = where_;
  return inner;
}

Scope Builder::element_scope() const {
  Scope inner = scope();
  inner.in_element = true;
  return inner;
}

Scope Builder::guarded(Scope inner, Value condition) const {
  inner.reached = both(inner.reached, condition);
  if (!inner.in_element) inner.reached_outside = inner.reached;
  return inner;
}

Ports Builder::call(const Scope& scope, Body f, const std::vector<Ports>& arguments) const {
  const Entered entered(tracer_, scope);
  List staged;
  for (const Ports& argument : arguments) staged.push_back(wrap(argument));
  return open_all(f(staged));
}

Values Builder::call(Body f, const std::vector<Values>& arguments) const {
  std::vector<Ports> elements;
  elements.reserve(arguments.size());
  for (const Values& fields : arguments) elements.push_back({PortValues{{}, fields}});
  return call(element_scope(), f, elements).front().fields;
}

Values Builder::call_on_indices(Body f, const Values& indices) const {
  std::vector<Values> arguments;
  for (const Value i : indices) arguments.push_back({i});
  return call(f, arguments);
}

Value Builder::add(ir::Node node) const {
  if (graph().size() >= max_operations) {
    reject(fmt::format("the program has more than the limit of {} operations; use a staged loop", max_operations));
  }
  if (const auto bits = folded(graph(), node)) return graph().constant(node.type.scalar, *bits);
  if (const auto operand = shortcut(graph(), node)) return *operand;
  if (node.location.line == 0) node.location = where_;
  if (tracer_.scopes.back().in_element && !node.regions.empty()) tracer_.has_nested_regions = true;
  return graph().add(std::move(node));
}

Value Builder::convert(Op op, ScalarType to, Value x) const {
  return type_of(x) == to ? x : add({ir::Apply{op}, {to}, {x}});
}

Value Builder::number(Value like, double value) const {
  const ScalarType type = type_of(like);
  return graph().constant(type, ir::describe(Op::cast).evaluate(ScalarType::f64, type, {ir::to_bits(value)}));
}

Values Builder::select(Value condition, const Values& a, const Values& b) const {
  Values chosen;
  for (std::size_t k = 0; k < a.size(); ++k) chosen.push_back(select(condition, a[k], b[k]));
  return chosen;
}

Value Builder::to_index(Value x) const {
  if (type_of(x) == ScalarType::u64) {
    x = apply(Op::min, {x, graph().constant(ScalarType::u64, std::numeric_limits<Index>::max())});
  }
  return cast(ScalarType::i64, x);
}

Values Builder::to_indices(Values xs) const {
  for (Value& x : xs) x = to_index(x);
  return xs;
}

Value Builder::check(ir::Site::Kind kind, std::string message, Value condition, Value value,
                     const Values& details) const {
  ir::Site site = {kind, std::move(message), where_.line == 0 ? "(unknown)" : where_.file, where_.line};
  return add({ir::Check{std::move(site)}, {type_of(value)}, joined({condition, value}, details)});
}

Values Builder::read(const PortValues& xs, const Values& indices, std::optional<Value> guard) const {
  Values fields;
  for (const Value array : xs.fields) {
    fields.push_back(add({ir::Read{}, {type_of(array)}, joined({array, guard ? *guard : boolean(true)}, indices)}));
  }
  return fields;
}

ir::Region Builder::region(const Values& extents, const ElementFunction& f) const {
  Values counters;
  for (const Value extent : extents) counters.push_back(graph().counter(extent));
  return {counters, f(counters)};
}

PortValues Builder::project(Value node, const Values& like, const Values& extents, std::size_t first) const {
  PortValues port = {extents, {}};
  for (const Value field : like) port.fields.push_back(graph().project(node, first++, type_of(field), extents));
  return port;
}

PortValues Builder::generate(const Values& extents, const ElementFunction& f) const {
  const ir::Region element = region(extents, f);
  if (extents.empty()) return {{}, element.results};
  return project(add({ir::Generate{}, {}, extents, {element}}), element.results, extents);
}

Values joined(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

}  // namespace kiln::trace

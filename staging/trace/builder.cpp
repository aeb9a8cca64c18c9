#include "staging/trace/builder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "staging/trace/effects.hpp"
#include "staging/trace/staged.hpp"

namespace kiln::trace {
namespace {

Tracer& current_tracer(std::string_view name, Location where) {
  if (Tracer* tracer = Tracer::current()) return *tracer;
  reject(fmt::format("{}: no staged function is being traced on this thread; move this operation into one", name),
         where);
}

Value open_term(Graph& graph, const Term& term, const Values& extents) {
  if (const auto* value = std::get_if<Value>(&term.source)) return *value;
  if (const auto* constant = std::get_if<ir::Constant>(&term.source)) return graph.constant(term.type, constant->bits);
  return graph.add({std::get<ir::Literal>(term.source), {term.type, static_cast<int>(extents.size())}, extents});
}

}  // namespace

Builder::Builder(std::string_view name, Location where) : Builder(name, where, current_tracer(name, where)) {}

Builder::Builder(std::string_view name, Location where, Tracer& tracer)
    : ir::Builder(tracer.program.graph), name_(name), where_(resolve(where)), tracer_(tracer) {}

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
    const Node& node = graph()[value];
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
  inner.is_element_function = false;
  return inner;
}

Scope Builder::element_scope() const {
  Scope inner = scope();
  inner.in_element = inner.is_element_function = true;
  return inner;
}

Scope Builder::loop_scope() const {
  Scope around = scope();
  around.reached = around.reached_outside;
  return around;
}

Scope Builder::guarded(Scope inner, Value condition) const {
  inner.reached = both(inner.reached, condition);
  if (!inner.in_element) inner.reached_outside = inner.reached;
  return inner;
}

Ports Builder::run(const Scope& scope, Body f, const std::vector<Ports>& arguments) const {
  const auto call = [&] {
    const Entered entered(tracer_, scope);
    const List staged = each(arguments, [&](const Ports& argument) { return wrap(argument); });
    return open_all(f(staged));
  };
  if (!scope.is_element_function) return call();
  const auto [results, effects] = recorded(*this, call);
  if (!asserts(*this, effects) && !effects.lines) return results;

  // The parameters of the region that is being built are those that the arguments use, and that are new in this scope.
  Values given;
  for (const Ports& argument : arguments) append(given, flattened(argument));
  Values parameters = graph().free_variables(given);
  std::erase_if(parameters, [&](Value variable) { return index_of(variable) < tracer_.scopes.back().earlier_nodes; });
  repeat_effects(*this, effects, parameters);
  return results;
}

Values Builder::run(Body f, const std::vector<Values>& arguments) const {
  const auto as_ports = [](const Values& fields) { return Ports{{{}, fields}}; };
  return run(element_scope(), f, each(arguments, as_ports)).front().fields;
}

Values Builder::run_on_indices(Body f, const Values& indices) const {
  return run(f, each(indices, [](Value i) { return Values{i}; }));
}

Value Builder::add(Node node) const {
  if (graph().size() >= max_operations) {
    reject(fmt::format("the program has more than the limit of {} operations; use a staged loop", max_operations));
  }

  if (node.location.line == 0) node.location = where_;
  if (tracer_.scopes.back().in_element && !node.regions.empty()) tracer_.has_nested_regions = true;
  return ir::Builder::add(std::move(node));
}

ir::Site Builder::site(ir::Site::Kind kind, std::string message) const {
  return {kind, std::move(message), where_.line == 0 ? "(unknown)" : where_.file, where_.line};
}

PortValues Builder::contract(const Node& contraction) const {
  const auto [extents, left, right] = as_contraction(contraction);
  return project(add(contraction), left, to_values(extents.first(contraction.as<ir::Contraction>().rank)));
}

Value Builder::to_index(Value x) const {
  if (type_of(x) == ScalarType::u64) {
    x = apply(Op::min, {x, graph().constant(ScalarType::u64, std::numeric_limits<Index>::max())});
  }
  return cast(ScalarType::i64, x);
}

Values Builder::to_indices(const Values& xs) const {
  return each(xs, [&](Value x) { return to_index(x); });
}

}  // namespace kiln::trace

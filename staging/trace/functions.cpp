// `subroutine` and `foreign`.
#include <fmt/format.h>

#include <algorithm>

#include "staging/trace/effects.hpp"

namespace kiln::trace {
namespace {

/// The name goes into generated code as it is.
bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_letter_or_digit = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, is_letter_or_digit);
}

/// Nothing if it prints or requires, which a `Function` cannot do.
std::optional<Value> trace_function(const Builder& b, ir::Function function, Body f,
                                    const std::vector<Values>& arguments) {
  ir::Region body;
  std::vector<Ports> parameters;
  for (const Values& argument : arguments) {
    const Values fields = b.variables_like(argument);
    body.parameters = joined(std::move(body.parameters), fields);
    parameters.push_back({PortValues{{}, fields}});
  }
  // Each call has its own guard, so the body must not keep the conditions of the first.
  Scope scope = b.element_scope();
  scope.reached = scope.reached_outside = b.boolean(true);
  scope.is_element_function = false;
  const auto [results, effects] = recorded(b, [&] { return b.run(scope, f, parameters); });
  if (asserts(b, effects) || effects.lines) return std::nullopt;
  body.results = results.front().fields;
  return b.add({std::move(function), {}, {}, {body}});
}

Staged call_function(const Builder& b, const FunctionKey& key, ir::Function function, Body f, const List& arguments) {
  const std::vector<Values> elements = each(arguments, [&](const Staged& argument) { return b.open(argument).fields; });

  // A function that has captured variables is valid only for as long as the scope in which it was traced.
  Tracer& tracer = b.tracer();
  const auto full_key = std::tuple(key.type, key.serial,
                                   fmt::format("{} {} {}", function.foreign_name, function.foreign_source, key.state));
  const auto known = tracer.functions.find(full_key);
  if (known == tracer.functions.end() || !tracer.is_open(known->second.scope)) {
    const bool is_foreign = !function.foreign_name.empty();
    const std::optional<Value> traced = trace_function(b, std::move(function), f, elements);
    if (!traced && is_foreign) b.reject("the fallback cannot print or require, since the CUDA source would not");
    if (!traced) return f(arguments);
    const Scope& owner = b.graph().free_variables(*traced).empty() ? tracer.scopes.front() : tracer.scopes.back();
    tracer.functions[full_key] = {*traced, owner.serial};
  }

  const Value callee = tracer.functions[full_key].function;
  Values fields;
  for (const Values& element : elements) append(fields, element);
  return b.wrap(b.project(b.call(callee, b.scope().reached, fields), as_function(b.graph()[callee]).body.results));
}

}  // namespace

Staged call_subroutine(const FunctionKey& key, Body f, const List& arguments, Location where) {
  return call_function(Builder("subroutine", where), key, {}, f, arguments);
}

Staged call_foreign(const FunctionKey& key, std::string_view name, std::string_view cuda_source, Body fallback,
                    const List& arguments, Location where) {
  const Builder b("foreign", where);
  if (!is_identifier(name)) b.reject(fmt::format("the name \"{}\" is not an identifier", name));
  return call_function(b, key, {std::string(name), std::string(cuda_source)}, fallback, arguments);
}

}  // namespace kiln::trace

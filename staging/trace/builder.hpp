// Adds the nodes of one operation of the language to the current trace.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "staging/ir/float_mode.hpp"
#include "staging/ir/operations.hpp"
#include "staging/trace/tracer.hpp"

namespace kiln::trace {

using ir::Op;
using ir::PortValues;
using ir::ScalarType;
using ir::Value;
using ir::Values;

using Ports = std::vector<PortValues>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// From indices to an element's fields.
using ElementFunction = std::function<Values(const Values& indices)>;

class Builder {
 public:
  /// `name` is the operation's, for messages.
  Builder(std::string_view name, Location where);

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] Tracer& tracer() const { return tracer_; }
  [[nodiscard]] ir::Graph& graph() const { return tracer_.program.graph; }
  [[nodiscard]] ScalarType type_of(Value value) const { return graph().type_of(value); }
  [[noreturn]] void reject(std::string_view problem) const;

  // ---- Between `Staged` and the graph ----

  Ports open_all(const Staged& x) const;
  PortValues open(const Staged& x) const { return open_all(x).front(); }
  Value open_scalar(const Staged& x) const { return open(x).fields.front(); }
  [[nodiscard]] Staged wrap(const Ports& ports) const;
  [[nodiscard]] Staged wrap(const PortValues& port) const { return wrap(Ports{port}); }
  [[nodiscard]] Staged wrap_element(const Values& fields) const { return wrap(PortValues{{}, fields}); }

  // ---- The user's functions ----

  /// A scope for one of this operation's functions, reached wherever the operation is.
  [[nodiscard]] Scope scope() const;
  [[nodiscard]] Scope element_scope() const;

  /// The same scope, reached only where `condition` holds too.
  [[nodiscard]] Scope guarded(Scope inner, Value condition) const;

  Ports call(const Scope& scope, Body f, const std::vector<Ports>& arguments) const;

  /// Calls an element function on elements.
  Values call(Body f, const std::vector<Values>& arguments) const;

  /// Calls an element function with each index as an argument.
  Values call_on_indices(Body f, const Values& indices) const;

  // ---- Nodes. Constants are folded. ----

  Value add(ir::Node node) const;
  Value apply(Op op, Values operands) const { return add(graph().application(op, std::move(operands))); }
  Value convert(Op op, ScalarType to, Value x) const;
  Value cast(ScalarType to, Value x) const { return convert(Op::cast, to, x); }
  Value index(Index value) const { return graph().index(value); }
  Value boolean(bool value) const { return graph().boolean(value); }

  /// A constant with the type of `like`.
  Value number(Value like, double value) const;

  Value plus(Value a, Value b) const { return apply(Op::add, {a, b}); }
  Value minus(Value a, Value b) const { return apply(Op::subtract, {a, b}); }
  Value times(Value a, Value b) const { return apply(Op::multiply, {a, b}); }
  Value equal(Value a, Value b) const { return apply(Op::equal, {a, b}); }
  Value less(Value a, Value b) const { return apply(Op::less, {a, b}); }
  Value at_most(Value a, Value b) const { return apply(Op::less_equal, {a, b}); }
  Value both(Value a, Value b) const { return apply(Op::logical_and, {a, b}); }
  Value either(Value a, Value b) const { return apply(Op::logical_or, {a, b}); }
  Value negation(Value a) const { return apply(Op::logical_not, {a}); }
  Value select(Value condition, Value a, Value b) const { return apply(Op::select, {condition, a, b}); }
  Values select(Value condition, const Values& a, const Values& b) const;

  /// An integer of any type as an `Index`, saturated.
  Value to_index(Value x) const;
  Values to_indices(Values xs) const;

  Value check(ir::Site::Kind kind, std::string message, Value condition, Value value, const Values& details) const;

  /// An element's fields. Where `guard` holds, the indices must be in range.
  Values read(const PortValues& xs, const Values& indices, std::optional<Value> guard = {}) const;

  /// A region with a counter for each extent.
  ir::Region region(const Values& extents, const ElementFunction& f) const;

  /// The results of a node from `first` on, with the scalar types of `like`.
  PortValues project(Value node, const Values& like, const Values& extents, std::size_t first = 0) const;

  /// An array, or without extents just the element.
  PortValues generate(const Values& extents, const ElementFunction& f) const;

 private:
  ir::DefaultFloatMode float_mode_;  ///< For the constants that are folded.
  std::string_view name_;
  Location where_;
  Tracer& tracer_;
};

/// `a` and then `b`.
Values joined(Values a, const Values& b);

}  // namespace kiln::trace

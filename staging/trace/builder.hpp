// Adds the nodes of one operation of the language, such as `sum`, to the current trace.
//
// It is an `ir::Builder` that also knows the operation's name and the user's line, turns the user's `Staged` handles
// into values of the graph and back, and runs the user's own functions to see what they build.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "staging/ir/builder.hpp"
#include "staging/ir/float_mode.hpp"
#include "staging/trace/tracer.hpp"

namespace kiln::trace {

using ir::ElementFunction;
using ir::Operator;
using ir::PortValues;

using Ports = std::vector<PortValues>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

class Builder final : public ir::Builder {
 public:
  /// `name` is the operation's, for messages.
  Builder(std::string_view name, Location where);

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] Tracer& tracer() const { return tracer_; }

  /// Gives the nodes that follow, and any rejection, this line of the user's.
  void move_to(Location where) { where_ = where.line == 0 ? where_ : where; }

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

  /// The scope around a loop over arrays. That may leave its element function, so it cannot use the conditions there.
  [[nodiscard]] Scope loop_scope() const;

  /// The same scope, reached only where `condition` holds too.
  [[nodiscard]] Scope guarded(Scope inner, Value condition) const;

  Ports run(const Scope& scope, Body f, const std::vector<Ports>& arguments) const;

  /// Runs an element function on elements.
  Values run(Body f, const std::vector<Values>& arguments) const;

  /// Runs an element function with each index as an argument.
  Values run_on_indices(Body f, const Values& indices) const;

  [[nodiscard]] Operator users_operator(Body op) const {
    return [this, op](const Values& left, const Values& right) { return run(op, {left, right}); };
  }

  // ---- Nodes ----

  Value add(Node node) const override;

  /// The site of a check that this operation makes.
  [[nodiscard]] ir::Site site(ir::Site::Kind kind, std::string message) const;

  /// The arrays of a `Contraction`.
  PortValues contract(const Node& contraction) const;

  /// An integer of any type as an `Index`, saturated.
  Value to_index(Value x) const;
  Values to_indices(const Values& xs) const;

 private:
  Builder(std::string_view name, Location where, Tracer& tracer);

  ir::DefaultFloatMode float_mode_;  ///< For the constants that are folded.
  std::string_view name_;
  Location where_;
  Tracer& tracer_;
};

}  // namespace kiln::trace

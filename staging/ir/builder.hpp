// Makes nodes in a graph. Tracing, the passes and the back ends all build through this.
//
// It puts operands and regions in their places, and works out types. By itself it simplifies only what is plain to see,
// such as `2 + 3` or `x * 1`, so that a traced program stays close to what the user wrote. `simplify::Builder` adds all
// other rules, and `trace::Builder` adds the user's file and line.
#pragma once

#include <functional>
#include <optional>

#include "staging/ir/graph.hpp"

namespace kiln::ir {

/// From indices to the fields of the element there.
using ElementFunction = std::function<Values(const Values& indices)>;

/// From the fields of two elements to those of one.
using Operator = std::function<Values(const Values& left, const Values& right)>;

/// The node's value, if its operands are constants or make it give one of them, poison included.
std::optional<Value> trivial_value(Graph& graph, const Node& node);

class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  [[nodiscard]] Graph& graph() const { return graph_; }
  [[nodiscard]] ScalarType type_of(Value value) const { return graph_.type_of(value); }

  /// Adds a node, or gives a simpler value that means the same. All else here comes through this.
  virtual Value add(Node node) const;

  /// Adds the copy of a node, whose operands and regions are copies already. A counter or a variable becomes a new one.
  Value add_copy(Node node) const;

  // ---- Scalars ----

  Value index(Index value) const { return graph_.index(value); }
  Value boolean(bool value) const { return graph_.boolean(value); }
  Value zero(ScalarType type) const { return graph_.constant(type, 0); }

  /// A constant with the type of `like`.
  Value number(Value like, double value) const;

  /// An operation that is not a conversion.
  Value apply(Op op, Values operands) const { return add(graph_.application(op, std::move(operands))); }
  Value convert(Op op, ScalarType to, Value x) const { return type_of(x) == to ? x : add({Apply{op}, {to}, {x}}); }
  Value cast(ScalarType to, Value x) const { return convert(Op::cast, to, x); }

  /// Halves as `float`s, and all else as it is.
  Value computable(Value x) const { return cast(computed_as(type_of(x)), x); }
  Values computable(Span xs) const;

  Value plus(Value a, Value b) const { return apply(Op::add, {a, b}); }
  Value minus(Value a, Value b) const { return apply(Op::subtract, {a, b}); }
  Value times(Value a, Value b) const { return apply(Op::multiply, {a, b}); }
  Value min(Value a, Value b) const { return apply(Op::min, {a, b}); }
  Value max(Value a, Value b) const { return apply(Op::max, {a, b}); }
  Value equal(Value a, Value b) const { return apply(Op::equal, {a, b}); }
  Value less(Value a, Value b) const { return apply(Op::less, {a, b}); }
  Value at_most(Value a, Value b) const { return apply(Op::less_equal, {a, b}); }
  Value both(Value a, Value b) const { return apply(Op::logical_and, {a, b}); }
  Value either(Value a, Value b) const { return apply(Op::logical_or, {a, b}); }
  Value negation(Value a) const { return apply(Op::logical_not, {a}); }
  Value select(Value condition, Value a, Value b) const { return apply(Op::select, {condition, a, b}); }
  Values select(Value condition, const Values& a, const Values& b) const;
  Value zero_unless(Value condition, Value x) const { return select(condition, x, zero(type_of(x))); }

  /// The product of two numbers, each real (one field) or complex (two), by the textbook's formula. Like BLAS, it takes
  /// no care of infinities.
  Values plain_product(const Values& x, const Values& y) const;

  // ---- Shapes and positions ----

  /// The product of extents; 1 for none.
  Value product(Span extents) const;

  /// The row-major position of `indices` among `extents`, and the indices of such a position.
  Value flatten(Span indices, Span extents) const;
  Values unflatten(Value position, Span extents) const;

  // ---- Regions ----

  /// A new counter for each extent, and a new variable with the scalar type of each value.
  Values counters(Span extents) const;
  Values variables_like(Span like) const;

  /// A region with a counter for each extent.
  Region region(Span extents, const ElementFunction& f) const;

  /// The region that reads each element of an array.
  Region elements_of(const PortValues& xs) const;

  /// The region of an operator on elements whose fields have the scalar types of `like`.
  Region combine(Span like, const Operator& op) const;

  // ---- Arrays ----

  /// Where the guard holds, or without one everywhere, the indices must be in range.
  Value read(Value array, Span indices, std::optional<Value> guard = {}) const;
  Values read(const PortValues& xs, const Values& indices, std::optional<Value> guard = {}) const;

  /// The results of a node from `first` on, with the scalar types of `like`.
  PortValues project(Value node, Span like, const Values& extents = {}, std::size_t first = 0) const;

  /// An array, or without extents just the element.
  PortValues generate(const Values& extents, const ElementFunction& f, Location where = {}, Generate kind = {}) const;

  /// An array of one field, or a scalar, with each element cast to this type.
  Value cast_each(ScalarType to, Value xs, Location where = {}) const;

  /// The fields of a fold's result.
  Values fold(const Fold& kind, Region element, const Values& initial, Region combine, Location where = {}) const;

  /// The node of a `Contraction`, which is not yet added.
  [[nodiscard]] static Node contraction(Contraction kind, const Values& extents, const Values& left,
                                        const Values& right) {
    return {std::move(kind), {}, joined(joined(extents, left), right)};
  }

  /// The arrays of a `Contraction`, as a `Generate` whose elements are folds. The node need not have been added.
  PortValues spell_out(const Node& contraction, Generate result = {}) const;

  // ---- The other nodes with several results. Each gives the node, for `project`. ----

  Value scan(const Scan& kind, Region element, const Values& initial, Region combine) const;
  Value segmented_fold(Region element, const Values& initial, Region combine, Region start, Value guard) const;
  Value permute(Region element, Region combine, Region defaults, Permute kind = {}) const;
  Value filter(Region element) const;
  Value sort(Region element, Region key) const;
  Value cond(Value condition, Values yes, Values no) const;
  Value for_loop(Value counter, const Values& initial, const Values& state, Values next) const;
  Value while_loop(Values initial, Values state, Values next) const;
  Value call(Value function, Value guard, const Values& arguments) const;
  Value library_call(LibraryCall kind, const LibraryParts& parts, Location where = {}) const;

  // ---- Faults and memory ----

  Value check(Site site, Value condition, Value value, const Values& details) const;
  Value report(const Report& kind, Value failed, Value value, const Values& anchors, Values details) const;
  Value load(std::size_t buffer, ScalarType type, Value guard, Value offset) const;
  Value store(std::size_t buffer, Value offset, Value value, const Values& anchors) const;

 private:
  Value collective(Kind kind, const Values& more_operands, std::vector<Region> regions, Location where = {}) const;

  Graph& graph_;
};

}  // namespace kiln::ir

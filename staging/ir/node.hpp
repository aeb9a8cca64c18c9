// The intermediate representation (IR): a traced function as a graph of nodes. `sum(xs * ys)` is, in outline:
//
//   %n  = argument 0 : i64            %xs = argument 1 : f32[%n]
//   %m  = argument 2 : i64            %ys = argument 3 : f32[%m]
//   %k  = check (%n == %m), %n        "*: shapes [{}] and [{}] differ"
//   %p  = generate [%k] (%i) { read %xs[%i] * read %ys[%i] }
//   %s  = fold [%k] from 0 (%j) { read %p[%j] } by (%a, %b) { %a + %b }
//
// Each line is a *node*, and its name is a `Value`. A node has a *kind*, which this file lists; *operands*, which are
// the values that it takes; and *regions*, which are the functions in braces. parts.hpp names each kind's operands and
// regions, and builder.hpp makes nodes.
//
// A value is a scalar, or an array of one scalar type. An array of tuples is one array for each *field* of the tuple.
// An *extent*, the length of an axis, is an ordinary i64 value, so two arrays with equal shapes have the same values
// for their extents.
//
// No node but `Print` has a side effect, and each comes after everything that it uses. A node does not belong to a
// region. It may be computed anywhere that the variables which it uses exist, and placement.hpp chooses where. For that
// to be safe, no node may crash or run for ever when it is computed needlessly. So a node that could, such as a read,
// takes the condition under which the user's program reaches it as an operand, its *guard*, and does nothing where that
// is false.
//
// A failed `Check` does not stop the program either. It gives zero, marked as *poison*. The mark passes from operands
// to results, and can lie in single elements of an array. `select`, `logical_and`, `logical_or` and `Cond` pass on only
// the poison of what they choose. Poison becomes an error when it reaches a result of the program.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <kiln/detail/signature.hpp>

#include "staging/ir/lists.hpp"
#include "staging/ir/site.hpp"

namespace kiln::ir {

/// A node with several results has no type of its own. Each result is taken by a `Project`, which has one.
struct Type {
  ScalarType scalar = ScalarType::boolean;
  int rank = 0;

  bool operator==(const Type&) const = default;
};

/// A function within a node. Each `Counter` and `Variable` is a parameter of exactly one region.
struct Region {
  Values parameters;
  Values results;

  bool operator==(const Region&) const = default;
};

/// Two kinds without attributes are equal. The others say so themselves.
template <class K>
  requires std::is_empty_v<K>
bool operator==(const K& /*left*/, const K& /*right*/) {
  return true;
}

// ---- Leaves: values that are given, and not computed. Those that are arrays have their extents as operands. ----

struct Constant {
  Bits bits = 0;
  bool operator==(const Constant&) const = default;
};

/// An input of the program or the kernel.
struct Argument {
  std::size_t position = 0;
  bool is_extent = false;  ///< Lies between 0 and `max_size`.
  bool operator==(const Argument&) const = default;
};

/// A constant array of densely packed scalars. Its extents are constants.
struct Literal {
  std::shared_ptr<const std::vector<std::byte>> bytes;
  bool operator==(const Literal&) const = default;
};

/// A region's parameter that runs from 0 up to an extent, exclusive. The serial only tells counters apart.
struct Counter {
  std::size_t serial = 0;
  bool operator==(const Counter&) const = default;
};

/// Any other parameter of a region. If it is an array, its extents may be earlier parameters of the same region.
struct Variable {
  std::size_t serial = 0;
  bool operator==(const Variable&) const = default;
};

// ---- Scalars ----

/// A scalar operation, such as `add` or `select`, on its operands.
struct Apply {
  Op op = Op::add;
  /// Whether the target decides how this rounds, so that neither constant folding nor the host may compute it. Only
  /// `settle_rounding` sets it: on a function such as `sin`; on a `multiply` that its one reader adds without rounding
  /// it first; and on the `fma` that those two then become.
  bool by_target = false;
  bool operator==(const Apply&) const = default;
};

/// An element of an array, or zero where the guard is false. Where the guard is true, the indices must be in range.
struct Read {};

/// Its value if its condition holds, and else poison. The *details* are the numbers that the error's message shows.
/// Poison in the condition takes precedence over the check's own, and poison in the details is ignored.
struct Check {
  Site site;
  bool operator==(const Check&) const = default;
};

/// One result of a node that has several, as all those below but `Usable`, `Print`, `Report`, `Load` and `Store` do.
struct Project {
  std::size_t result = 0;
  bool operator==(const Project&) const = default;
};

// ---- Collectives: operations on whole arrays.
//
// None takes an array as an operand. Each has a region, its *element*, from a counter for each axis to the fields of
// the element there. Fusion therefore has only to inline one element function in another. Most also have an operator,
// *combine*, from the fields of a left and a right element to those of one. It must be associative.
//
// If an array's extent is poison, its users get that poison through the extent, and not through the array. ----

/// The array of its elements. It has a result for each field.
struct Generate {
  std::string_view stored_because = {};  ///< Why fusion did not inline it, for reports.
  /// Whether it is a product of matrices. Fusion inlines one only where a back end can still tile it.
  bool is_product = false;
  bool operator==(const Generate&) const = default;
};

/// The initial fields combined with all elements, in row-major order. Poison in an extent spoils all results. In a
/// kernel, the element may give `Store`s after its fields.
struct Fold {
  bool commutative = false;  ///< Known from its origin, even if `combine` does not show it.
  /// Whether fusion has made several copies of this floating fold. They must agree bit for bit, so a back end groups
  /// the elements of such a fold in one way only, wherever it stands.
  bool repeated = false;
  bool operator==(const Fold&) const = default;
};

/// The running folds along an axis, as an array for each field. An *exclusive* scan, which only a vector can have,
/// starts from initial fields, leaves each element out of its own result, and gives the total's fields after the
/// arrays. A backward scan meets the elements from last to first; what it has met is still `combine`'s left element.
struct Scan {
  std::size_t axis = 0;
  bool exclusive = false;
  bool backward = false;
  bool operator==(const Scan&) const = default;
};

/// A fold of each *segment*, a run of neighbouring elements. Its region `start` gives a segment's first position. Where
/// the guard is true, starts ascend from 0 and the last segment ends with the elements. Where it is false, the results
/// are unspecified. Poison in the guard, the count of elements or a start spoils all results.
struct SegmentedFold {};

/// Starts from an array of `defaults`, and combines each element into one place of it, the new element on the left. The
/// element's last result is that place, as a row-major position, or -1 for none. Poison in a position, or in an extent
/// of the elements, spoils all results.
///
/// An *update*, `xs.at(...) = v`, is a permute whose defaults are the elements of `xs`. Poison that spoils all
/// of `xs` spoils all of the result.
struct Permute {
  /// Whether each element has a place of its own, never -1, and just replaces what is there. Its kernel is then a map.
  bool distinct = false;
  bool operator==(const Permute&) const = default;
};

/// The elements whose last result is true, as an array for each field, and then their count. Poison in the extent or in
/// a decision spoils the count.
struct Filter {};

/// The elements in the order of their keys, and equal ones in their own order. The region `key` takes an element's
/// fields to an unsigned integer; it is cheap, and never makes poison. Poison in any element spoils all results.
///
/// A traced sort has one axis. Lifting gives it more, and each row along the last one is then sorted by itself.
struct Sort {};

// ---- Control.
//
// Outside element functions, results and state may be arrays. Their extents are then earlier results or state, or
// values from outside. Poison in a condition or a count ends a loop, and spoils all results. ----

/// The results of one of two regions.
struct Cond {};

/// The state after a count of steps. The step takes a counter and the state, and gives the next state.
struct For {};

/// Steps for as long as the first value of its state, a condition, is true. The loop may be moved out of a branch that
/// held it. So that it cannot then run for ever, the branch's condition is ANDed into that value's initial one.
struct While {};

/// A scalar function, for `Call`s alone. On CUDA, `foreign_name` stands in for the body if it is set.
struct Function {
  std::string foreign_name;
  std::string foreign_source;
  bool operator==(const Function&) const = default;
};

/// A `Function`'s results for some arguments, or zeros where the guard is false.
struct Call {};

// ---- Work that a library may do. Of these only a `Contraction` can lie inside an element function. ----

/// Sums of the products of two arrays' elements, which are real (one field) or complex (two).
///
/// Its indices are numbered: first those of the result's axes, and then those that are summed over. `left` and `right`
/// say which index runs along each axis of the two arrays. `matrix_product` is c[i, j] = the sum of a[i, k] b[k, j].
struct Contraction {
  std::size_t rank = 0;
  std::size_t summed = 0;
  std::vector<std::size_t> left;
  std::vector<std::size_t> right;
  bool operator==(const Contraction&) const = default;
};

inline Contraction matrix_product() { return {.rank = 2, .summed = 1, .left = {0, 2}, .right = {2, 1}}; }

struct LibraryName {
  std::string name;
  std::optional<std::size_t> users = {};  ///< Its position in `Program::libraries`; none for one of kiln's own.
  bool operator==(const LibraryName&) const = default;
};

/// Whether a library can be used on the target. A call with a fallback is a `Cond` on this, which `bind_sizes` decides.
/// In the interpreter it is false.
struct Usable {
  LibraryName library;
  bool operator==(const Usable&) const = default;
};

/// The arrays that a library computes, one for each field of each of its results. Any poison spoils them all.
struct LibraryCall {
  LibraryName library;
  Signature signature;
  bool has_fallback = false;
  bool operator==(const LibraryCall&) const = default;
};

// ---- Printing ----

/// Writes a line, unless an operand is poison. It takes the count of lines so far and then the details, and gives the
/// next count. That chain orders the lines, and keeps each inside its loops. It never lies in an element function.
struct Print {
  Site site;
  bool operator==(const Print&) const = default;
};

// ---- Derivatives ----

/// Gives its first operands as they are, and says how to differentiate them (see derivatives/hints.hpp). Only a trace
/// holds hints: they are taken out before the interpreter or a pass sees the program.
struct Hint {
  enum class Role : std::uint8_t {
    input,       ///< Changes nothing. It gives a value a new name, by which to differentiate.
    constant,    ///< Has no derivative.
    like,        ///< Has the derivative of its second operand.
    product,     ///< Is the product of its second and third operands, but zero wherever the second is.
    custom,      ///< Its region takes the other operands and its results' cotangents, and gives those operands'.
    checkpoint,  ///< Its region takes the other operands, and computes its results again.
  };

  Role role = Role::input;
  std::size_t results = 1;
  std::size_t serial = 0;  ///< Tells inputs apart.
  bool operator==(const Hint&) const = default;
};

// ---- Effects, which only the compiler makes.
//
// An effect must happen once for each step of the loops around it, even if its value is the same in all steps. So it
// also has *anchors*: unused operands that name variables of those loops, and so keep it inside them. ----

/// Gives its value, and raises an error if `failed` is true. Its region gives the number of a site, and the details.
struct Report {
  std::size_t serial = 0;
  std::optional<std::size_t> check = {};  ///< Which check for faults it stands for; none if it is about shapes.
  bool operator==(const Report&) const = default;
};

/// A scalar from a kernel's buffer, or zero where the guard is false. Offsets count in units of the scalar's type.
struct Load {
  std::size_t buffer = 0;
  bool operator==(const Load&) const = default;
};

/// Writes a value to a kernel's buffer, and gives it.
struct Store {
  std::size_t buffer = 0;
  bool operator==(const Store&) const = default;
};

using Kind = std::variant<Constant, Argument, Literal, Counter, Variable, Apply, Read, Check, Project, Generate, Fold,
                          Scan, SegmentedFold, Permute, Filter, Sort, Cond, For, While, Function, Call, Contraction,
                          Usable, LibraryCall, Print, Report, Load, Store, Hint>;

struct Node {
  Kind kind;
  Type type = {};
  Values operands = {};
  std::vector<Region> regions = {};
  Location location = {};  ///< The user's file and line. It plays no part in whether two nodes are equal.

  template <class... Kinds>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Kinds>(kind) || ...);
  }

  template <class K>
  [[nodiscard]] const K& as() const {
    return std::get<K>(kind);
  }

  [[nodiscard]] bool applies(Op op) const { return is<Apply>() && as<Apply>().op == op; }

  /// Whether it is an operation whose first operand decides which of the others count.
  [[nodiscard]] bool chooses() const {
    return applies(Op::select) || applies(Op::logical_and) || applies(Op::logical_or);
  }

  [[nodiscard]] bool is_by_target() const { return is<Apply>() && as<Apply>().by_target; }

  [[nodiscard]] bool is_collective() const { return is<Generate, Fold, Scan, SegmentedFold, Permute, Filter, Sort>(); }

  /// The extents of an array value, which are always its last operands.
  [[nodiscard]] Span extents() const { return std::span(operands).last(static_cast<std::size_t>(type.rank)); }

  /// Calls `f` with each operand and each result of a region.
  template <class F>
  void for_each_use(F&& f) const {
    for (const Value operand : operands) f(operand);
    for (const Region& region : regions) {
      for (const Value result : region.results) f(result);
    }
  }
};

// ---- Doing something for each kind ----

/// As the parameter of a case of `match`, this takes any of these kinds.
template <class... Kinds>
struct AnyOf {
  template <class K>
    requires(std::convertible_to<K, Kinds> || ...)
  AnyOf(const K& /*kind*/) {}
};

using Leaf = AnyOf<Constant, Argument, Literal, Counter, Variable>;
using Collective = AnyOf<Generate, Fold, Scan, SegmentedFold, Permute, Filter, Sort>;
using Loop = AnyOf<For, While>;
/// The kinds that have one result, and so a type.
using Single = AnyOf<Leaf, Apply, Read, Check, Project, Usable, Print, Report, Load, Store>;

template <class... Functions>
struct Cases : Functions... {
  using Functions::operator()...;
};

template <class F, class Variant>
inline constexpr bool takes_each = false;
template <class F, class... Kinds>
inline constexpr bool takes_each<F, std::variant<Kinds...>> = (std::invocable<F, const Kinds&> && ...);

/// Calls the one of `cases` that takes the node's kind:
///
///   match<int>(node, [](const Fold& fold) { ... }, [](AnyOf<Leaf, Apply>) { ... }, ...)
///
/// Use this, and not a chain of `is`, wherever every kind needs an answer. It compiles only if each kind has a case, so
/// whoever adds a kind is shown all those places. Do not write a case that takes `auto`.
template <class Result = void, class... Functions>
  requires takes_each<Cases<Functions...>, Kind>
Result match(const Node& node, Functions... cases) {
  return std::visit<Result>(Cases<Functions...>{cases...}, node.kind);
}

}  // namespace kiln::ir

// The intermediate representation. `sum(xs * ys)` is, in outline:
//
//   %n  = argument 0 : i64            %xs = argument 1 : f32[%n]
//   %m  = argument 2 : i64            %ys = argument 3 : f32[%m]
//   %k  = check (%n == %m), %n        "*: shapes [{}] and [{}] differ"
//   %p  = generate [%k] (%i) { read %xs[%i] * read %ys[%i] }
//   %s  = fold [%k] from 0 (%j) { read %p[%j] } by (%a, %b) { %a + %b }
//
// Values are scalars, or arrays of one scalar type: compound elements are flattened while tracing. An extent is an
// ordinary i64 value, so shapes are symbolic and equal shapes are equal values.
//
// The graph is pure, and a node comes after everything that it uses. A node does not belong to a region: it may be
// computed wherever the variables that it uses are bound, and `placement.hpp` chooses where. That is sound because
// every node is total. What must not happen unconditionally takes its condition as an operand, its *guard*.
//
// A failed `Check` gives zero, marked as *poison*. Poison is data. It passes from operands to results, and lies in
// single elements of arrays; `select`, `logical_and`, `logical_or` and `Cond` pass on only what they choose. It is an
// error only when it reaches one of the program's results, or when the check is one of its requirements.
#pragma once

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

#include "staging/ir/site.hpp"

namespace kiln::runtime {
class Library;
}

namespace kiln::ir {

using Values = std::vector<Value>;

constexpr std::size_t index_of(Value value) { return static_cast<std::size_t>(value); }

/// A node with several results has no type of its own; its `Project`s have.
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

// ---- Leaves. The last `rank` operands of every array value are its extents. ----

struct Constant {
  Bits bits = 0;
  bool operator==(const Constant&) const = default;
};

/// An input of the program or the kernel. Operands: extents.
struct Argument {
  std::size_t position = 0;
  bool is_extent = false;  ///< Lies between 0 and `max_size`.
  bool operator==(const Argument&) const = default;
};

/// A constant array of densely packed scalars. Operands: extents, all constant.
struct Literal {
  std::shared_ptr<const std::vector<std::byte>> bytes;
  bool operator==(const Literal&) const = default;
};

/// A parameter that runs from 0 up to its one operand, exclusive.
struct Counter {
  std::size_t serial = 0;
  bool operator==(const Counter&) const = default;
};

/// Any other parameter. Operands: extents, which may be earlier parameters of the same region.
struct Variable {
  std::size_t serial = 0;
  bool operator==(const Variable&) const = default;
};

// ---- Scalars ----

/// A scalar operation. Operands: its own.
struct Apply {
  Op op = Op::add;
  /// Whether the target decides how this rounds, so that neither constant folding nor the host may compute it. Only
  /// `settle_rounding` sets it: on a function such as `sin`; on a `multiply` that its one reader adds without rounding
  /// it first; and on the `fma` that those two then become.
  bool by_target = false;
  bool operator==(const Apply&) const = default;
};

/// Operands: array, guard, indices. Zero where the guard is false; where it is true the indices must be in range.
struct Read {
  bool operator==(const Read&) const = default;
};

/// Operands: condition, value, details (i64). The value if the condition holds, else poison. Poison in the condition
/// comes first; poison in the details is ignored.
struct Check {
  Site site;
  bool operator==(const Check&) const = default;
};

/// One result of the nodes below. Operands: that node, extents.
struct Project {
  std::size_t result = 0;
  bool operator==(const Project&) const = default;
};

// ---- Collectives. The first region, `element`, takes a `Counter` for each axis and gives an element's fields.
// The second, `combine`, takes the fields of a left and then a right element, and is associative.
// Poison in the extents of an array reaches its users through those extents, not through the array. ----

/// Operands: extents. Regions: element. Results: an array for each field.
struct Generate {
  std::string_view stored_because = {};  ///< Set by fusion on those that it leaves, for reports.
  bool operator==(const Generate&) const = default;
};

/// Operands: extents, initial fields. Regions: element, combine. Results: the fields. Poison in an extent spoils all.
/// In a kernel, `element` may give `Store`s after the fields.
struct Fold {
  bool commutative = false;  ///< Known from its origin, even if `combine` does not show it.
  /// Whether fusion has made several copies of this floating fold. They must agree bit for bit, so a back end groups
  /// the elements of such a fold in one way only, wherever it stands.
  bool repeated = false;
  bool operator==(const Fold&) const = default;
};

/// Operands: extents, and initial fields if exclusive. Regions: element, combine. Results: an array for each field,
/// then the total's fields if exclusive, which only a vector can be. A backward scan meets the elements from last
/// to first, and what it has met so far is still `combine`'s left element.
struct Scan {
  std::size_t axis = 0;
  bool exclusive = false;
  bool backward = false;
  bool operator==(const Scan&) const = default;
};

/// Operands: count of elements, count of segments, guard, initial fields. Regions: element, combine, start (a
/// segment's `Counter` to its first position). Results: an array for each field. Where the guard is true, starts
/// ascend from 0 and the last segment ends with the elements; where it is false the results are unspecified.
/// Poison in the guard, the count of elements or a start spoils all.
struct SegmentedFold {
  bool operator==(const SegmentedFold&) const = default;
};

/// Operands: the source's extents, the target's extents. Regions: element (whose last result is a row-major position
/// in the target, or -1 for none), combine (new element, old element), defaults (the target's `Counter`s to fields).
/// Results: an array for each field. Poison in a source extent or a position spoils all.
struct Permute {
  bool operator==(const Permute&) const = default;
};

/// Operands: extent. Regions: element (whose last result says whether to keep it). Results: an array for each field,
/// then their length. Poison in the extent or in a decision spoils the length.
struct Filter {
  bool operator==(const Filter&) const = default;
};

/// A stable sort. Operands: extent. Regions: element, key (fields to an unsigned integer; cheap, and never poison by
/// itself). Results: an array for each field. Poison in any element spoils all.
struct Sort {
  bool operator==(const Sort&) const = default;
};

// ---- Control. Results and state may be arrays only outside element functions; their extents are then earlier
// results or state, or values from outside. Poison in a condition or count ends a loop, and spoils all results. ----

/// Operands: condition. Regions: then, else, without parameters.
struct Cond {
  bool operator==(const Cond&) const = default;
};

/// Operands: count, initial state. Regions: step (a `Counter` and the state, to the state). Results: the state.
struct For {
  bool operator==(const For&) const = default;
};

/// Operands: initial state. Regions: step (state to state). Results: the state. It steps while the state's first
/// value is true. That value starts false wherever the user's program would not have reached the loop.
struct While {
  bool operator==(const While&) const = default;
};

/// A scalar function, for `Call`s alone. Regions: body. On CUDA, `foreign_name` stands in for the body if it is set.
struct Function {
  std::string foreign_name;
  std::string foreign_source;
  bool operator==(const Function&) const = default;
};

/// Operands: function, guard, arguments. Results: the function's, or zeros where the guard is false.
struct Call {
  bool operator==(const Call&) const = default;
};

// ---- Functions from outside. One with a fallback is a `Cond` on `Usable`, which `bind_sizes` decides. ----

struct LibraryName {
  std::string name;
  std::shared_ptr<runtime::Library> handle;  ///< Null for one of kiln's own, which the name stands for.
  bool operator==(const LibraryName&) const = default;
};

/// Whether the library can be used on the target. It never can in the interpreter.
struct Usable {
  LibraryName library;
  bool operator==(const Usable&) const = default;
};

/// Operands: each argument's extents and fields, then each result's extents. Results: the arrays of all results'
/// fields. Only outside element functions. Any poison spoils all.
struct LibraryCall {
  LibraryName library;
  Signature signature;
  bool has_fallback = false;
  bool operator==(const LibraryCall&) const = default;

  [[nodiscard]] std::size_t result_count() const {
    std::size_t count = 0;
    for (const Port& port : signature.results) count += port.fields.size();
    return count;
  }
};

// ---- Made by the compiler ----

/// Raises an error if `failed`, and gives `value`. Operands: failed, value, anchors (variables that keep it inside
/// their regions). Regions: details, without parameters (the site's number, then its details, all i64).
struct Report {
  std::size_t serial = 0;
  std::optional<std::size_t> check = {};  ///< Which check for faults it stands for; none if it is about shapes.
  bool operator==(const Report&) const = default;
};

/// Operands: guard, offset (in units of its own type). Zero where the guard is false.
struct Load {
  std::size_t buffer = 0;
  bool operator==(const Load&) const = default;
};

/// Operands: offset (in units of the value's type), value, anchors. Its type is the value's.
struct Store {
  std::size_t buffer = 0;
  bool operator==(const Store&) const = default;
};

using Kind = std::variant<Constant, Argument, Literal, Counter, Variable, Apply, Read, Check, Project, Generate, Fold,
                          Scan, SegmentedFold, Permute, Filter, Sort, Cond, For, While, Function, Call, Usable,
                          LibraryCall, Report, Load, Store>;

struct Node {
  Kind kind;
  Type type = {};
  Values operands = {};
  std::vector<Region> regions = {};
  Location location = {};  ///< Not part of a node's identity.

  template <class... Kinds>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Kinds>(kind) || ...);
  }

  template <class K>
  [[nodiscard]] const K& as() const {
    return std::get<K>(kind);
  }

  [[nodiscard]] bool applies(Op op) const { return is<Apply>() && as<Apply>().op == op; }

  [[nodiscard]] bool is_by_target() const { return is<Apply>() && as<Apply>().by_target; }

  [[nodiscard]] bool is_collective() const { return is<Generate, Fold, Scan, SegmentedFold, Permute, Filter, Sort>(); }

  /// The extents of an array value.
  [[nodiscard]] std::span<const Value> extents() const {
    return std::span(operands).last(static_cast<std::size_t>(type.rank));
  }

  /// The count of fields in a collective's elements.
  [[nodiscard]] std::size_t field_count() const {
    if (is<Generate, Sort>()) return regions[0].results.size();
    return is<Filter>() ? regions[0].results.size() - 1 : regions[1].results.size();
  }

  /// Calls `f` with each operand and each result of a region.
  template <class F>
  void for_each_use(F&& f) const {
    for (const Value operand : operands) f(operand);
    for (const Region& region : regions) {
      for (const Value result : region.results) f(result);
    }
  }
};

}  // namespace kiln::ir
